//! Collective operations.

use keel_tests::*;

const RANK_COUNTS: &[usize] = &[1, 2, 3, 5, 8];

/// Thresholds that give a few ranks and a few words the algorithms of a large job. 16 words are small, and 18 are not.
const LOW_THRESHOLDS: &[(&str, &str)] = &[
    ("coll", "p2p"),
    ("coll_p2p_direct_ranks", "1"),
    ("coll_p2p_window", "2"),
    ("coll_p2p_small_block", "64"),
    ("coll_p2p_alltoall_small_block", "64"),
    ("coll_p2p_bcast_small_share", "64"),
    ("coll_p2p_reduce_small_share", "1k"),
    ("coll_p2p_allreduce_small", "8"),
];

/// A name, and the messages that the algorithm takes among six ranks: in all, and between two hosts of three.
type Algorithm = (&'static str, [usize; 2]);

const ALGORITHMS: &[(&str, &[Algorithm])] = &[
    ("barrier", &[("hierarchical", [10, 2]), ("dissemination", [18, 10]), ("tree", [10, 4])]),
    ("bcast", &[("hierarchical", [5, 1]), ("tree", [5, 2]), ("ring", [30, 8])]),
    ("gather", &[("hierarchical", [5, 1]), ("direct", [5, 3]), ("tree", [5, 2])]),
    ("scatter", &[("hierarchical", [5, 1]), ("direct", [5, 3]), ("tree", [5, 2])]),
    ("allgather", &[("hierarchical", [10, 2]), ("direct", [30, 18]), ("bruck", [18, 10]), ("ring", [30, 10])]),
    ("alltoall", &[("hierarchical", [10, 2]), ("direct", [30, 18]), ("bruck", [18, 10])]),
    ("reduce", &[("hierarchical", [5, 1]), ("tree", [5, 2]), ("shares", [35, 21])]),
    ("allreduce", &[("hierarchical", [10, 2]), ("doubling", [12, 6]), ("halving", [20, 10]), ("shares", [60, 36])]),
    ("reduce_scatter", &[("hierarchical", [10, 2]), ("shares", [30, 18]), ("allreduce", [10, 2])]),
    ("scan", &[("hierarchical", [13, 1]), ("doubling", [11, 5])]),
];
const HIERARCHICAL: usize = 0;
const FLAT: [usize; 3] = [1, 2, 3];

/// Forces the algorithm in this column of [`ALGORITHMS`] on every call, or the last of a call that has fewer.
fn forced(column: usize, job: Run) -> Run {
    ALGORITHMS.iter().fold(job, |job, (call, algorithms)| {
        job.mca(&format!("coll_p2p_{call}_algorithm"), algorithms[column.min(algorithms.len() - 1)].0)
    })
}

fn with_leaders(ranks_each: usize, job: Run) -> Run {
    job.mca("coll_p2p_ranks_per_leader", &ranks_each.to_string())
}

/// Gives every communicator shared memory at its first call.
fn sharing(job: Run) -> Run {
    job.mca("coll_shm_after", "0")
}

/// For a program that counts on one host and on shared memory, whatever the suite's variables say.
fn on_this_host(program: &str, ranks: usize) -> Run {
    sharing(Run::job_on_this_host(&compile(program), ranks))
}

fn passes_by_every_algorithm(program: &str) {
    for column in FLAT {
        for ranks in [1, 2, 3, 6] {
            forced(column, job(program, ranks)).succeeds();
        }
    }
    for (ranks, ranks_each) in [(3, 2), (7, 3)] {
        forced(HIERARCHICAL, with_leaders(ranks_each, job(program, ranks))).succeeds();
    }
    // With such buffers a few words take many steps.
    sharing(with_leaders(3, job(program, 7))).env("DEAL_RANKS", "1").mca("coll_shm_buffer_size", "8k").succeeds();
    sharing(job(program, 3)).mca("coll_shm_buffer_size", "8k").succeeds();
}

fn passes_with_low_thresholds(program: &str, rank_counts: &[usize]) {
    for &ranks in rank_counts {
        LOW_THRESHOLDS.iter().fold(job(program, ranks), |job, (name, value)| job.mca(name, value)).succeeds();
    }
}

#[test]
fn data_moves_right() {
    passes("collectives/movement", RANK_COUNTS);
    // More than `coll_p2p_direct_ranks`, also in one group of an inter-communicator.
    passes("collectives/movement", &[13]);
}

#[test]
fn data_moves_right_by_the_algorithms_for_many_ranks() {
    passes_with_low_thresholds("collectives/movement", &[2, 3, 5, 8]);
}

#[test]
fn reductions_match_a_loop_in_rank_order() {
    passes("collectives/reductions", RANK_COUNTS);
}

#[test]
fn reductions_match_by_the_algorithms_for_many_ranks() {
    passes_with_low_thresholds("collectives/reductions", &[2, 3, 5, 7, 8]);
}

#[test]
fn data_moves_right_by_every_algorithm() {
    passes_by_every_algorithm("collectives/movement");
}

#[test]
fn reductions_match_by_every_algorithm() {
    passes_by_every_algorithm("collectives/reductions");
}

#[test]
fn a_barrier_holds_by_every_algorithm() {
    passes_by_every_algorithm("collectives/barrier");
}

#[test]
fn the_algorithm_that_is_forced_runs_and_between_hosts_leaders_are_the_default() {
    for &(call, algorithms) in ALGORITHMS {
        for &(name, messages) in [("auto", algorithms[HIERARCHICAL].1)].iter().chain(algorithms) {
            let mpiexec = with_leaders(3, tool("mpiexec")).mca(&format!("coll_p2p_{call}_algorithm"), name);
            assert_eq!(messages_of(call, mpiexec, "aaabbb"), messages, "{call} by {name}");
        }
    }
}

#[test]
fn within_one_level_all_algorithms_give_the_same_bits() {
    for ranks in [3, 6, 7] {
        let job = || on_this_host("collectives/same_bits", ranks);
        let jobs = FLAT.iter().map(|&column| forced(column, job())).chain([job()]);
        let digests: Vec<_> = jobs.map(|job| job.succeeds().stdout).collect();
        assert!(!digests[0].is_empty() && digests.iter().all(|digest| *digest == digests[0]), "{digests:?}");
    }
}

#[test]
fn leaders_give_the_same_bits_in_every_run() {
    let job = || with_leaders(3, job("collectives/same_bits", 7));
    assert_eq!(sharing(job()).succeeds().stdout, job().mca("coll", "p2p").succeeds().stdout);
}

#[test]
fn in_shared_memory_a_call_takes_no_message_but_those_that_set_it_up() {
    // On each host, two broadcasts and an allgather among three.
    const SETTING_UP: usize = 2 * (2 + 2 + 6);
    for (call, between_hosts) in [("barrier", 2), ("bcast", 1), ("reduce", 1), ("allreduce", 2)] {
        let messages = messages_of(call, sharing(with_leaders(3, tool("mpiexec"))), "aaabbb");
        assert_eq!(messages, [SETTING_UP + between_hosts, between_hosts], "{call}");
    }
    for call in ["barrier", "bcast", "reduce", "allreduce", "allgather", "alltoall"] {
        assert_eq!(messages_of(call, sharing(tool("mpiexec")), "aaa"), [SETTING_UP / 2, 0], "{call}");
    }
}

#[test]
fn shared_memory_is_used_with_care() {
    for ranks in [2, 5, 10] {
        on_this_host("collectives/shared", ranks).succeeds();
    }
    let sleepy = on_this_host("collectives/shared", 4).mca("pml_spin_count", "0").mca("pml_sleep_after", "0");
    sleepy.succeeds();
}

#[test]
fn a_death_or_a_revoke_ends_calls_in_shared_memory() {
    for (ranks, ranks_each, victim) in [(2, 2, "1"), (4, 4, "0"), (5, 3, "3"), (5, 3, "1")] {
        let job = with_leaders(ranks_each, on_this_host("collectives/shared_faults", ranks));
        let outcome = job.options(["--with-ft", "ulfm"]).arg(victim).succeeds();
        assert_eq!(outcome.stdout, "survived\n".repeat(ranks - 1), "{}", outcome.stderr);
    }
}

#[test]
fn a_barrier_holds_every_rank() {
    passes("collectives/barrier", RANK_COUNTS);
}

#[test]
fn an_allreduce_gives_the_same_bits_everywhere_and_every_time() {
    passes("collectives/same_bits", &[2, 3, 5, 8]);
}

#[test]
fn nonblocking_calls_are_independent() {
    passes("collectives/outstanding", RANK_COUNTS);
    passes_with_low_thresholds("collectives/outstanding", &[5]);
}

#[test]
fn persistent_calls_start_in_any_order_and_outlive_their_arguments() {
    passes("collectives/persistent", &[1, 2, 5]);
}

#[test]
fn threads_run_collectives_at_once() {
    passes("collectives/threads", &[3]);
}

#[test]
fn bad_arguments_are_named() {
    passes("collectives/bad_arguments", &[2]);
}

#[test]
fn an_error_on_one_rank_leaves_no_rank_waiting() {
    passes("collectives/mismatch", &[2, 3, 5, 8]);
    job("collectives/mismatch", 5).mca("coll_p2p_direct_ranks", "1").succeeds();
    with_leaders(2, job("collectives/mismatch", 5)).succeeds();
    for ranks_each in [2, 5] {
        sharing(with_leaders(ranks_each, job("collectives/mismatch", 5))).succeeds();
    }
}

#[test]
fn counts_and_displacements_have_64_bits() {
    passes("collectives/large", &[2]);
}
