//! How a failed job is reported: its first cause, once, with a status that is never 0.

use super::*;

#[track_caller]
fn ends(run: Run, status: i32, cause: &str) -> Outcome {
    let outcome = run.fails_with(&["mpiexec: ", cause]);
    assert_eq!(outcome.status.code(), Some(status), "{outcome}");
    outcome
}

#[test]
fn a_failing_rank_ends_the_job_and_its_last_line_is_kept() {
    for (way, status, cause) in [
        (["abort", "7"], 7, "rank 1: MPI_Abort was called with error code 7"),
        (["abort", "256"], 1, "error code 256"),
        (["abort", "0"], 1, "error code 0"),
        (["exit", "3"], 3, "rank 1 exited with status 3"),
        (["exit", "0"], 1, "rank 1 exited without calling MPI_Finalize"),
        (["fork", "0"], 1, "rank 1 exited without calling MPI_Finalize"),
        (["signal", "9"], 137, "rank 1 was killed by signal 9"),
    ] {
        assert_eq!(ends(job("launch/fail", 3).args(way), status, cause).stdout, "last words\n");
    }
}

#[test]
fn an_abort_by_every_rank_is_reported_once() {
    ends(job("launch/fail", 8).args(["all-abort", "5"]), 5, "MPI_Abort");
}

#[test]
fn a_singleton_that_aborts_says_so_itself() {
    let outcome = Run::new(compile("launch/fail")).args(["all-abort", "256"]).fails_with(&["error code 256"]);
    assert_eq!(outcome.status.code(), Some(1));
}

#[test]
fn a_wrapper_cannot_hide_a_failure() {
    for text in [r#""$@"; true"#, r#""$@"; sleep 1000"#] {
        let wrapped = |way| script(2, text).arg(compile("launch/fail")).args(way);
        ends(wrapped(["exit", "3"]), 1, "rank 1 exited without calling MPI_Finalize");
        ends(wrapped(["abort", "7"]), 7, "rank 1: MPI_Abort");
    }
}

#[test]
fn a_death_is_blamed_rather_than_the_abort_that_it_provokes() {
    ends(job("launch/bystander", 2), 137, "rank 1 was killed by signal 9");
    let lingering = script(2, r#""$1"; sleep 1000"#).arg(compile("launch/bystander"));
    ends(lingering, 1, "rank 1 exited without calling MPI_Finalize");
}

#[test]
fn a_failure_outside_mpi_counts_too() {
    ends(script(3, "[ $KEEL_RANK != 2 ] || exit 4; sleep 1000"), 4, "rank 2 exited with status 4");
    let afterwards = script(2, r#""$1"; [ $KEEL_RANK = 1 ] || exit 6; sleep 0.1; echo finished"#);
    let outcome = ends(afterwards.arg(compile("launch/world")), 6, "rank 0 exited with status 6");
    assert!(outcome.stdout.ends_with("finished\n"), "{outcome}");
}

#[test]
fn a_timeout_ends_even_ranks_that_ignore_signals() {
    let outcome = ends(job("launch/wait", 2).options(["--timeout", "0.3"]), 110, "--timeout of 0.3 s");
    await_states(&pids_in(&outcome.stdout), "Z");
    job("launch/world", 2).options(["--timeout", "1000"]).succeeds();
}

#[test]
fn what_a_rank_leaves_running_is_ended() {
    let outcome = script(2, "setsid sleep 1000 >/dev/null 2>&1 & echo pid $!; sleep 1000 & echo pid $!").succeeds();
    assert_eq!(pids_in(&outcome.stdout).len(), 4);
    await_states(&pids_in(&outcome.stdout), "Z");
}
