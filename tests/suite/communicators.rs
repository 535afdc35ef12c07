//! Making and freeing communicators.

use keel_tests::*;

#[test]
fn intra_communicators() {
    passes("communicators/intra", &[1, 2, 5]);
}

#[test]
fn inter_communicators() {
    passes("communicators/inter", &[2, 5, 8]);
}

#[test]
fn nonblocking_duplicates() {
    passes("communicators/nonblocking", &[1, 2, 5]);
}

#[test]
fn threads_make_communicators_at_once() {
    passes("communicators/threads", &[1, 3]);
}

#[test]
fn reaching_the_limit_fails_every_rank() {
    job("communicators/exhaustion", 3).mca("mpi_max_communicators", "70000").arg("70000").succeeds();
}
