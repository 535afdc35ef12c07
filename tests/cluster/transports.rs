//! Which transports are chosen between hosts.

use crate::*;

#[test]
fn the_report_has_a_line_for_each_pair_of_hosts() {
    let outcome = on(THREE_HOSTS).arg("--report-transports").arg(compile("launch/world")).succeeds();
    let pairs: Vec<_> = outcome.stderr.lines().filter(|line| line.contains("between node")).collect();
    assert!(pairs.len() == 3 && pairs.iter().all(|line| line.contains("): tcp")), "{outcome}");
    for pair in ["node1 and node2", "node1 and node3", "node2 and node3"] {
        assert!(pairs.iter().any(|line| line.contains(pair)), "{outcome}");
    }
}

#[test]
fn hosts_with_no_network_between_them_are_an_error_with_the_cure() {
    on("node1,node2").mca("btl", "self,shm").arg(compile("launch/world")).fails_with(&["add tcp to the parameter btl"]);
}

#[test]
fn falling_back_to_tcp_beside_an_rdma_device_is_said_once() {
    let script = r#"mount -t tmpfs tmpfs /sys/class && mkdir -p /sys/class/infiniband/x && exec "$0""#;
    for (btl, times) in [("", 1), ("self,shm,tcp", 0)] {
        let run = on(THREE_HOSTS).mca("btl", btl).args(["unshare", "--mount", "sh", "-c", script]);
        let outcome = run.arg(compile("launch/world")).succeeds();
        assert_eq!(outcome.stderr.matches("talk over TCP although").count(), times, "{outcome}");
    }
}

#[test]
fn a_plug_in_that_was_not_asked_for_and_cannot_serve_is_passed_over() {
    let folder = plug_in("tests/programs/transports/btl_probe.c");
    let run = |fault| {
        let run = on("node1,node2").mca("mca_base_component_path", folder.path().to_str().unwrap());
        run.env("PROBE", fault).arg("--report-transports").arg(compile("launch/world")).succeeds()
    };
    let outcome = run("no device for rank 1");
    assert!(outcome.stderr.contains("(ranks 0 and 1): tcp") && outcome.stderr.contains("not unix: "), "{outcome}");
    let outcome = run("newer");
    assert_eq!(outcome.stderr.matches("ignoring a plug-in").count(), 1, "{outcome}");
}
