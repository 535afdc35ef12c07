//! Jobs over TCP. The tests of `keel-btl-tcp` cover hosts with several interfaces, IPv6 and dead hosts.

use keel_tests::*;

fn over_tcp(program: &str, ranks: usize) -> Run {
    job(program, ranks).mca("btl", "self,tcp")
}

#[test]
fn one_host_uses_tcp_only_without_shared_memory() {
    let footprint =
        |btl| job("transports/footprint", 2).mca("btl", btl).mca("pml_sleep_after", "0").mca("pml_spin_count", "0");
    assert_eq!(footprint("self,shm,tcp").succeeds().stdout, "threads: 0, listeners: none\n");
    assert_eq!(footprint("^shm").arg("1").succeeds().stdout, "threads: 2, listeners: some\n");
}

#[test]
fn messages_arrive() {
    for (program, ranks) in [("sizes", 2), ("ordering", 3), ("cancel", 2), ("flood", 4), ("send_first", 2)] {
        over_tcp(&format!("point_to_point/{program}"), ranks).succeeds();
    }
    over_tcp("point_to_point/unreceived", 2).arg("waited").succeeds();
}

#[test]
fn collectives_work() {
    over_tcp("collectives/movement", 5).succeeds();
}

#[test]
fn threads_that_sleep_at_every_wait_are_woken() {
    over_tcp("threads/concurrent", 2).mca("pml_spin_count", "0").mca("pml_sleep_after", "0").succeeds();
}

#[test]
fn finalize_delivers_unfinished_sends() {
    over_tcp("finalize/unfinished_sends", 4).succeeds();
    over_tcp("finalize/progress_in_fence", 2).succeeds();
}

#[test]
fn messages_arrive_from_a_sender_that_seldom_calls() {
    let folder = scratch();
    over_tcp("tcp/seldom_sender", 2).arg(folder.path().join("arrived")).succeeds();
}

#[test]
fn stray_callers_do_no_harm() {
    assert_eq!(over_tcp("tcp/strays", 4).succeeds().stderr, "");
}

#[test]
fn the_limit_on_descriptors_is_named_at_either_end() {
    for rank in ["0", "1"] {
        let folder = scratch();
        let run = over_tcp("tcp/no_descriptors", 2).arg(rank).arg(folder.path().join("ready"));
        run.fails_with(&["the limit of 64 open files", "ulimit -n"]);
    }
}
