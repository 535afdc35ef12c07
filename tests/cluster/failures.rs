//! Hosts that cannot be started on, and hosts that are lost. Each ends the job with one cause, and leaves no process.

use crate::*;
use rustix::process::{Pid, Signal, kill_process};
use std::fs;
use std::thread::sleep;
use std::time::{Duration, Instant};

/// Long enough for a loaded machine.
const LINK_TIMEOUT: u64 = 4;

/// The processes of a host, but for its own, with their names.
fn guests_of(host: &str) -> Vec<(Pid, String)> {
    let pids = Run::new("ip").args(["netns", "pids", host]).succeeds().stdout;
    let named =
        |pid: &str| Some((Pid::from_raw(pid.parse().ok()?)?, fs::read_to_string(format!("/proc/{pid}/comm")).ok()?));
    pids.lines().filter_map(named).filter(|(_, name)| !["sshd\n", "sleep\n"].contains(&&**name)).collect()
}

#[track_caller]
fn await_emptiness(hosts: &[&str]) {
    let deadline = Instant::now() + Duration::from_secs(60);
    while let left @ [_, ..] = &*hosts.iter().flat_map(|host| guests_of(host)).collect::<Vec<_>>() {
        assert!(Instant::now() < deadline, "these are left: {left:?}");
        sleep(Duration::from_millis(50));
    }
}

/// A rank that waits on each host, whose daemons form a chain from mpiexec on the first.
fn chain(hosts: &[&str]) -> Running {
    let run = Run::new("on-host").arg(hosts[0]).arg(mpiexec_path()).args(["-H", &hosts.join(",")]);
    let run = run.mca("launch_fan_out", "1").mca("launch_link_timeout", &LINK_TIMEOUT.to_string());
    let mut running = run.arg(compile("launch/wait")).arg("until signalled").spawn();
    running.wait_for_output(|output| output.matches("pid").count() == hosts.len());
    running
}

#[track_caller]
fn ends_with(running: Running, cause: &str, hosts: &[&str]) {
    let outcome = running.finish();
    assert!(!outcome.status.success() && outcome.stderr.matches("mpiexec: ").count() == 1, "{outcome}");
    assert!(outcome.stderr.contains(cause), "expected {cause:?} from {outcome}");
    await_emptiness(hosts);
}

#[test]
fn a_lost_daemon_link_or_host_ends_the_job() {
    let hosts = ["node18", "node19", "node20"];
    let running = chain(&hosts);
    running.signal(Signal::KILL);
    await_emptiness(&hosts);

    // The node daemon is forked by the relay, so it has the later pid.
    for (victim, cause) in [(0, "lost host node19: "), (1, "lost host node19: its node daemon has died")] {
        let running = chain(&hosts);
        let daemons: Vec<_> = guests_of("node19").into_iter().filter(|(_, name)| name == "keel\n").collect();
        kill_process(daemons[victim].0, Signal::KILL).unwrap();
        ends_with(running, cause, &hosts);
    }

    let running = chain(&hosts);
    Run::new("cut-host").arg("node20").succeeds();
    ends_with(running, &format!("lost host node20: nothing came from it for {LINK_TIMEOUT} s"), &hosts);

    let running = chain(&hosts[..2]);
    Run::new("kill-host").arg("node19").succeeds();
    ends_with(running, "lost host node19", &hosts);
}

#[test]
fn a_job_survives_being_stopped_for_longer_than_the_timeout() {
    let hosts = ["node21", "node22"];
    let mut running = chain(&hosts);
    let everyone: Vec<_> = hosts.iter().flat_map(|host| guests_of(host)).map(|(pid, _)| pid).collect();
    for (stopped, round) in [&[Pid::from_child(&running.child)][..], &everyone].into_iter().zip(1..) {
        stopped.iter().for_each(|&pid| kill_process(pid, Signal::STOP).unwrap());
        sleep(Duration::from_secs(LINK_TIMEOUT + 2));
        stopped.iter().for_each(|&pid| kill_process(pid, Signal::CONT).unwrap());
        running.signal(Signal::USR1);
        running.wait_for_output(|output| output.matches("got 10").count() == round * hosts.len());
    }
    running.signal(Signal::TERM);
    ends_with(running, "ended by signal 15", &hosts);
}

#[test]
fn a_job_survives_a_reader_that_pauses_for_longer_than_the_timeout() {
    let script = format!(
        r#""$0" -H node2,node3 --mca launch_link_timeout {LINK_TIMEOUT} head -c 9000000 /dev/zero | (sleep {}; wc -c)"#,
        LINK_TIMEOUT + 2
    );
    let outcome = Run::new("sh").args(["-c", &script]).arg(mpiexec_path()).succeeds();
    assert_eq!((&*outcome.stdout, &*outcome.stderr), ("18000000\n", ""));
}

#[test]
fn the_rank_that_failed_is_blamed_and_not_a_peer_that_noticed() {
    for (way, code, cause, status) in
        [("signal", "11", "rank 1 was killed by signal 11", 139), ("abort", "7", "rank 1: MPI_Abort", 7)]
    {
        let run = on("node1,node2,node3").arg(compile("launch/fail")).args([way, code]);
        let outcome = run.fails_with(&["mpiexec: ", cause]);
        assert_eq!((outcome.status.code(), &*outcome.stdout), (Some(status), "last words\n"));
    }
    let outcome = on("node2").arg("no-such-program").fails_with(&["on node2: cannot start no-such-program"]);
    assert_eq!(outcome.status.code(), Some(127));
}

#[test]
fn a_host_that_cannot_be_logged_in_to_is_named_with_the_reason() {
    let fails = |run: Run, reason| run.arg("true").fails_with(&["mpiexec: ", "cannot start the daemon on", reason]);
    fails(on("node1,node2,nowhere").mca("launch_fan_out", "1"), "Could not resolve hostname nowhere");
    fails(on("node2").mca("launch_agent", "no-such-agent"), "cannot run no-such-agent");
    let stuck = on("node2").mca("launch_agent", r#"sh -c 'exec ssh "$0" cat'"#).mca("launch_start_timeout", "1");
    fails(stuck, "no answer in 1 s (launch_start_timeout)");
    Run::new("cut-host").arg("node23").succeeds();
    fails(on("node23"), "connect to host node23");
}

#[test]
fn a_prompt_is_an_error_even_on_a_terminal() {
    // Without the test bed's known hosts, ssh wants to ask whether to trust this one.
    let agent = "ssh -o BatchMode=no -o GlobalKnownHostsFile=/dev/null";
    let run = Run::new("script").args(["-qec", r#""$MPIEXEC" -H node2 true"#, "/dev/null"]);
    let outcome = run.env("MPIEXEC", mpiexec_path()).env("KEEL_MCA_launch_agent", agent).output();
    assert_eq!(outcome.status.code(), Some(1), "{outcome}");
    assert!(outcome.stdout.contains("cannot start the daemon on node2: Host key verification failed"), "{outcome}");
}

#[test]
fn a_host_with_no_keel_or_another_one_is_named() {
    let bin = prefix().join("bin");
    let change = |script| Run::new("on-host").args(["node24", "sh", "-ec", script]).arg(&bin).succeeds();
    change(r#"mount -t tmpfs tmpfs "$0""#);
    on("node2,node24").arg("true").fails_with(&["cannot start the daemon on node24", "No such file or directory"]);
    change(r#"printf '%s\n' '#!/bin/sh' "printf '\\0keel daemon 0.0.0/0\\n'; cat" >"$0/keel"; chmod +x "$0/keel""#);
    on("node2,node24").arg("true").fails_with(&["on node24: it has Keel 0.0.0/0", "install the same version"]);
}
