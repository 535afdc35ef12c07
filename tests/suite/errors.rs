//! Error handlers, codes, bad handles, and what a fatal error prints.

use keel_tests::*;

#[test]
fn an_error_reaches_the_right_handler() {
    passes("errors/handlers", &[2]);
}

#[test]
fn codes_carry_messages_and_classes() {
    passes("errors/codes", &[1]);
}

#[test]
fn no_handle_crashes() {
    passes("errors/handles", &[1]);
}

#[test]
fn a_fatal_error_is_printed_once_a_job() {
    for (mistake, message) in [
        ("communicator-before-init", "MPI_Comm_rank: called before MPI_Init"),
        ("group-before-init", "MPI_Group_size: called before MPI_Init"),
        ("level", "MPI_Init_thread: required is 7"),
        ("errors-abort", "MPI_Comm_remote_group: comm is no inter-communicator"),
        ("no-object", "MPI_Group_size: group is MPI_GROUP_NULL (MPI_ERR_GROUP)"),
        ("own-code", "the mesh is tangled"),
        ("after-finalize", "MPI_Comm_rank: called after MPI_Finalize"),
        ("finalize-again", "MPI_Finalize: called after MPI_Finalize"),
        ("init-again", "MPI_Init: called after MPI_Finalize"),
    ] {
        job("errors/fatal", 3).arg(mistake).fails_with(&[message]);
    }
}

#[test]
fn a_fatal_error_keeps_buffered_output_and_exits_with_its_class() {
    let outcome = job("errors/fatal", 1).arg("argument").fails_with(&["MPI_Comm_size: size is NULL (MPI_ERR_ARG)"]);
    assert!(outcome.stdout.contains("said before the error"), "{outcome}");
    assert_eq!(outcome.status.code(), Some(13), "{outcome}");
}

#[test]
fn abort_gives_the_job_its_code() {
    for run in [job("errors/fatal", 3), Run::new(compile("errors/fatal"))] {
        let outcome = run.arg("abort").fails_with(&["MPI_Abort"]);
        assert_eq!(outcome.status.code(), Some(42), "{outcome}");
    }
}
