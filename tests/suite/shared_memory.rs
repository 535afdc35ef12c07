//! The shared-memory transport under its settings, and on hosts that get in its way.

use keel_tests::*;

/// Two ranks of a program, each behind the same shell command, which ends by running `"$@"`.
fn behind(script: &str, program: &str) -> Run {
    tool("mpiexec").args(["-n", "2", "sh", "-c", script, "sh"]).arg(compile(program))
}

#[test]
fn every_protocol_setting_delivers() {
    for (name, value) in [
        ("btl", "shm"),
        ("btl_shm_eager_limit", "0"),
        ("btl_shm_eager_limit", "4m"),
        ("btl_shm_fragment_size", "1k"),
        ("btl_shm_fragment_size", "1m"),
        ("btl_shm_ring_size", "20000"),
        ("btl_shm_growth_limit", "0"),
        ("btl_shm_huge_pages", "false"),
        ("btl_shm_single_copy", "always"),
        ("btl_shm_single_copy", "never"),
        ("pml_sleep_after", "0"),
    ] {
        job("point_to_point/sizes", 2).mca(name, value).succeeds();
    }
}

#[test]
fn mixed_messages_that_cross_arrive_whole_and_in_order() {
    for (name, value) in
        [("huge_pages", "false"), ("fragment_size", "1025"), ("ring_size", "16k"), ("eager_limit", "4m")]
    {
        job("shared_memory/mixed", 2).mca(&format!("btl_shm_{name}"), value).succeeds();
    }
}

#[test]
fn many_ranks_on_few_cpus_talk_to_all() {
    job("point_to_point/ordering", 12).succeeds();
}

#[test]
fn a_selection_that_reaches_nobody_is_one_error() {
    job("point_to_point/sizes", 3).mca("btl", "self").fails_with(&["no selected transport reaches", "add shm"]);
}

#[test]
fn a_single_copy_can_exceed_two_gibibytes() {
    job("point_to_point/huge", 2).mca("btl_shm_single_copy", "always").succeeds();
}

#[test]
fn a_message_arrives_while_its_sender_is_elsewhere() {
    passes("shared_memory/absent_sender", &[2]);
}

#[test]
fn busy_buffers_keep_every_byte_whoever_copies() {
    for single_copy in ["auto", "always"] {
        job("shared_memory/busy_buffers", 2).mca("btl_shm_single_copy", single_copy).succeeds();
    }
}

#[test]
fn denied_system_calls_leave_the_data_right() {
    for ranks in ["start", "1", "3"] {
        for single_copy in ["auto", "always"] {
            job("shared_memory/denied", 2).arg(ranks).mca("btl_shm_single_copy", single_copy).succeeds();
        }
    }
}

#[test]
fn a_helper_that_dies_is_missed_where_single_copies_are_denied() {
    let run = job("shared_memory/dying_helper", 2).mca("btl_shm_single_copy", "always");
    let outcome = run.mca("mpi_ft_enable", "true").succeeds();
    assert_eq!(outcome.stdout, "survived\n", "{outcome}");
}

/// With no pages to move first, the ways of copying are tried from the first message on.
fn delegated_copy_meets(mishap: &str) -> Run {
    job("shared_memory/delegated", 2).arg(mishap).mca("btl_shm_huge_pages", "false").mca("btl_shm_eager_limit", "128k")
}

#[test]
fn a_copy_that_is_left_to_the_sender_brings_every_byte() {
    for mishap in ["none", "truncation", "denial", "cancel"] {
        delegated_copy_meets(mishap).succeeds();
    }
    delegated_copy_meets("revoke").mca("mpi_ft_enable", "true").succeeds();
}

#[test]
fn a_sender_that_dies_amid_its_copy_fails_the_receive_or_the_job() {
    let outcome = delegated_copy_meets("death").mca("mpi_ft_enable", "true").succeeds();
    assert_eq!(outcome.stdout, "survived\n", "{outcome}");
    delegated_copy_meets("death").fails_with(&["rank 1 was killed by signal 9"]);
}

#[test]
fn a_waiting_rank_sleeps() {
    passes("shared_memory/sleeping", &[2]);
}

#[test]
fn a_forked_child_harms_nobody() {
    passes("shared_memory/fork", &[2]);
}

#[test]
fn a_pid_from_another_namespace_is_not_trusted() {
    let script = r#"exec unshare --user --map-root-user --pid --fork "$@""#;
    behind(script, "shared_memory/twins").env("KEEL_MCA_btl_shm_single_copy", "always").succeeds();
}

#[test]
fn a_full_dev_shm_does_not_matter() {
    let script = r#"exec unshare --user --map-root-user --mount sh -c \
        'mount -t tmpfs -o size=4k tiny /dev/shm && head -c 4096 /dev/zero > /dev/shm/full && exec "$@"' sh "$@""#;
    behind(script, "point_to_point/sizes").succeeds();
}

#[test]
fn rings_stay_small_where_they_cannot_grow() {
    behind(r#"ulimit -f 800 && exec "$@""#, "point_to_point/sizes").succeeds();
}

#[test]
fn too_little_shared_memory_is_an_error_that_gives_the_bytes() {
    behind(r#"ulimit -f 1 && exec "$@""#, "point_to_point/sizes").fails_with(&["bytes of shared memory", "ulimit -f"]);
}
