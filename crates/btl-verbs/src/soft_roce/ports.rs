//! The choice of device, port and GID.

use super::*;
use std::process::Command;

fn choice(pairs: Pairs<'_>) -> String {
    let opened = open(MemorySite::job(1).remove(0), &settings(pairs));
    opened.map_or_else(|cause| cause.to_string(), |verbs| verbs.description())
}

fn shell(script: &str) {
    let status = Command::new("/bin/sh").args(["-ec", script]).env("PATH", "/usr/bin:/usr/sbin:/bin:/sbin").status();
    assert!(status.unwrap().success(), "{script}");
}

/// `rxe1`, on a dummy link whose routable address is entry 2 of its table.
struct SecondDevice;

impl SecondDevice {
    fn new() -> Self {
        shell("ip link add roce1 type dummy; ip link set roce1 up; ip address add 169.254.0.1/16 dev roce1");
        let device = Self;
        shell("ip address add 198.51.100.1/24 dev roce1; rdma link add rxe1 type rxe netdev roce1");
        device
    }
}

impl Drop for SecondDevice {
    fn drop(&mut self) {
        shell("rdma link delete rxe1; ip link delete roce1");
    }
}

#[test]
fn parameters_choose_or_say_what_is_wrong() {
    let (include, exclude, gid) = ("btl_verbs_if_include", "btl_verbs_if_exclude", "btl_verbs_gid_index");
    let default = "localhost rxe0:1 GID 1 (RoCE v2 over IPv4, 192.0.2.1)";
    assert_eq!(choice(&[]), default);
    assert_eq!(choice(&[(include, "mlx5_0, RXE0:1"), (exclude, "rxe0:2")]), default);
    assert_says(&choice(&[(gid, "0")]), &["GID 0 (RoCE v2 over IPv6, fe80:"]);
    assert_says(&choice(&[(gid, "9")]), &["btl_verbs_gid_index is 9", "1 (192.0.2.1)"]);
    assert_says(&choice(&[(include, "mlx5_0")]), &["rxe0:1: btl_verbs_if_include is \"mlx5_0\""]);
    assert_says(&choice(&[(include, "rxe0:2")]), &["rxe0:1: btl_verbs_if_include is \"rxe0:2\""]);
    assert_says(&choice(&[(include, "rxe0:one")]), &["\"rxe0:one\"; write DEVICE or DEVICE:PORT"]);
    assert_says(&choice(&[(exclude, "rxe0")]), &["rxe0:1: btl_verbs_if_exclude names it"]);
}

#[test]
fn each_device_gets_its_own_routable_gid_and_a_dead_link_is_passed_over() {
    let _second = SecondDevice::new();
    let second_first: Pairs<'_> = &[("btl_verbs_if_include", "rxe1,rxe0")];
    assert_says(&choice(second_first), &["rxe1:1 GID 2 (RoCE v2 over IPv4, 198.51.100.1)"]);
    let mut job = Job::new(&[second_first]);
    shell("ip link set roce1 down");
    job.poll_until(|nodes| !nodes[0].site.notices().is_empty());
    assert_says(&job.0[0].site.notices()[0], &["rxe1:1", "has gone down"]);
    assert_says(&choice(second_first), &["rxe0:1"]);
    assert_says(&choice(&[("btl_verbs_if_include", "rxe1")]), &["rxe1:1: its link is not active"]);
}

#[test]
fn ends_that_cannot_talk_are_both_named() {
    let mut job = Job::new(&[&[], &[("btl_verbs_gid_index", "0")], &[("btl_verbs_frame_size", "4k")]]);
    assert_says(&job.0[0].connect(1).unwrap_err().to_string(), &["192.0.2.1", "fe80:", "different networks"]);
    assert_says(&job.0[0].connect(2).unwrap_err().to_string(), &["btl_verbs_frame_size is 8192", "4096"]);
}
