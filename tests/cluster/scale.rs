//! What a rank pays does not depend on the peers that it never talks to.

use crate::*;

/// The most that a calling rank has of allocations, heap bytes, shared bytes and descriptors, with four ranks a host.
fn cost(hosts: usize) -> [u64; 4] {
    let names: Vec<_> = (1..=hosts).map(|number| format!("node{number}")).collect();
    // mpiexec has a host of its own, so that all ranks start alike.
    let run = Run::new("on-host").arg("node17").arg(mpiexec_path()).args(["-N", "4", "-H", &names.join(",")]);
    let outcome = run.mca("launch_fan_out", "4").arg(compile("cluster/cost")).succeeds();
    assert_eq!(outcome.stdout.lines().count(), 2 * hosts);
    let column = |at| outcome.stdout.lines().map(move |line| line.split(' ').nth(at).unwrap().parse().unwrap());
    std::array::from_fn(|at| column(at).max().unwrap())
}

#[test]
fn a_rank_among_64_on_16_hosts_costs_what_one_among_8_does() {
    let (few, many) = (cost(2), cost(16));
    println!("allocations, heap bytes, shared bytes and descriptors: {few:?} among 8 ranks, {many:?} among 64");
    // Longer names and numbers may take a little more: less than an allocation a further host, or a word a further rank.
    let allowances = [14 - 1, 56 * 8 - 1, 0, 0];
    assert!((0..4).all(|at| few[at] > 0 && many[at] <= few[at] + allowances[at]), "{few:?} became {many:?}");
}
