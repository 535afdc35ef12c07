//! Two hosts with a cable between them. Each test runs again in a process with a network namespace of its own, which is
//! the first host; the second is a namespace of one thread.

use super::*;
use rustix::thread::{UnshareFlags, gettid, unshare_unsafe};
use std::io::Write;
use std::process::Command;
use std::{env, io, thread};

const INSIDE: &str = "KEEL_TEST_OWN_NETWORK";

/// False in the outer process, once the inner one has passed.
fn is_in_own_network() -> bool {
    if env::var_os(INSIDE).is_some() {
        run("ip link set lo up");
        return true;
    }
    let works =
        |flags: &&str| Command::new("unshare").args([flags, "ip", "link"]).output().is_ok_and(|it| it.status.success());
    let Some(flags) = ["-n", "-nr"].into_iter().find(works) else {
        let lack = "the tests of TCP between hosts need `unshare`, `ip` and the right to make a network namespace\n";
        assert!(env::var_os("CI").is_none(), "{lack}");
        // Written directly, because the test runner hides what `eprintln!` says in a test that passes.
        write!(io::stderr(), "NOT RUN: {lack}").unwrap();
        return false;
    };
    let mut inner = Command::new("unshare");
    inner.arg(flags).arg(env::current_exe().unwrap()).args(["--exact", thread::current().name().unwrap()]);
    let report = String::from_utf8(inner.env(INSIDE, "").output().unwrap().stdout).unwrap();
    assert!(report.contains("ok. 1 passed"), "{report}");
    false
}

/// In the calling thread's namespace.
fn run(script: &str) {
    assert!(Command::new("sh").args(["-ec", script]).status().unwrap().success(), "{script}");
}

/// Each script configures one host, whose end of the cable is `eth0`. `dead NAME ADDRESS` adds one that leads nowhere.
fn hosts(scripts: [&str; 2], pairs: &[(&str, &str)]) -> [Rank; 2] {
    let (sites, first) = (MemorySite::job(2), gettid().as_raw_nonzero());
    let open = |index: usize| {
        let dead = "dead() { ip link add $1 type veth peer name $1x; ip addr add $2 dev $1; ip link set $1 up; ip link set $1x up; }";
        run(&format!("{dead}; ip link set lo up; ip link set eth0 up; {}", scripts[index]));
        Rank::open(&sites[index], pairs)
    };
    let second = thread::scope(|scope| {
        let second = scope.spawn(|| {
            // SAFETY: the table of descriptors, which is what makes `unshare` unsafe, stays as it is.
            unsafe { unshare_unsafe(UnshareFlags::NEWNET) }.unwrap();
            run(&format!("ip link add eth0 type veth peer name eth0 netns {first}"));
            open(1)
        });
        second.join().unwrap()
    });
    [open(0), second]
}

const PLAIN: [&str; 2] = ["ip addr add 10.1.0.1/24 dev eth0", "ip addr add 10.1.0.2/24 dev eth0"];
/// The second host's first address is swallowed on the way, and the same bridge address is on both.
const TANGLED: [&str; 2] = [
    "dead docker0 172.17.0.1/16; dead ib0 10.9.0.1/24; ip neigh add 10.9.0.2 lladdr 2:0:0:0:0:9 dev ib0; \
     ip addr add 10.1.0.1/24 dev eth0",
    "dead docker0 172.17.0.1/16; dead ib0 10.9.0.2/24; dead lab0 10.7.0.2/24; ip addr add 10.1.0.2/24 dev eth0",
];

#[test]
fn hosts_with_only_ipv6_connect() {
    if is_in_own_network() {
        let scripts = [1, 2].map(|host| format!("ip -4 addr flush lo; ip addr add fd00::{host}/64 dev eth0 nodad"));
        let [mut first, mut second] = hosts([&scripts[0], &scripts[1]], &[]);
        assert_eq!(second.tcp.description(), "eth0 fd00::2/64");
        first.tell(&mut second, 1);
        second.tell(&mut first, 0);
    }
}

#[test]
fn the_one_interface_that_routes_is_found_without_waiting_for_the_others() {
    if is_in_own_network() {
        let order = ("btl_tcp_if_include", "docker0, lab0, ib0, 10.1.0.0/16");
        let [mut first, mut second] = hosts(TANGLED, &[order, ("btl_tcp_timeout", "3600")]);
        first.tell(&mut second, 1);
    }
}

#[test]
fn a_failure_to_connect_names_every_address_and_the_cure() {
    if is_in_own_network() {
        let port = ("btl_tcp_port_min", "5000");
        let [mut first, _second] = hosts(TANGLED, &[("btl_tcp_if_exclude", "eth0"), port, IMPATIENT]);
        first.send(1, 8);
        first.fails_with(&[
            "10.9.0.2:5000: Connection timed out",
            "10.7.0.2:5000: Network is unreachable",
            "172.17.0.1:5000: another process answers there",
            "btl_tcp_if_include",
        ]);
    }
}

/// Cuts the cable after `prepare`, in both directions and so that no error comes back.
fn is_found_dead(prepare: fn(&mut Rank), afterwards: fn(&mut Rank)) {
    if is_in_own_network() {
        let [mut first, mut second] = hosts(PLAIN, &[IMPATIENT]);
        first.tell(&mut second, 1);
        prepare(&mut first);
        run("echo 8 > /proc/sys/net/ipv4/conf/eth0/arp_ignore; ip link set eth0 address 2:0:0:0:0:8");
        run("ip neigh replace 10.1.0.2 lladdr 2:0:0:0:0:9 dev eth0");
        afterwards(&mut first);
        first.fails_with(&["its host has stopped answering", "btl_tcp_timeout"]);
    }
}

#[test]
fn a_dead_host_is_found_on_an_idle_connection() {
    is_found_dead(|_| {}, |_| {});
}

#[test]
fn a_dead_host_is_found_with_data_in_flight() {
    is_found_dead(|_| {}, |rank| assert!(rank.send(1, 8)));
}

#[test]
fn a_dead_host_is_found_when_its_window_was_full() {
    is_found_dead(|rank| assert!(rank.flood(1) > 0), |_| {});
}

#[test]
fn ranks_share_a_range_of_ports_until_it_runs_out() {
    if is_in_own_network() {
        let (sites, range) = (MemorySite::job(3), [("btl_tcp_port_min_v4", "5000"), ("btl_tcp_port_range_v4", "2")]);
        let _ranks = [0, 1].map(|index| Rank::open(&sites[index], &range));
        assert_eq!(sites[0].contact(sites[1].name()).unwrap().address, b"127.0.0.1:5001");
        let error = crate::open(sites[2].clone(), &settings(&range)).err().unwrap().to_string();
        assert!(error.starts_with("no port from 5000 to 5001 is free"), "{error}");
    }
}
