//! The order of `MPI_Finalize`, with and without the fence.

use keel_tests::*;

const FENCE: &str = "btl_shm_finalize_fence";

#[test]
fn destructors_run_first_and_may_use_mpi() {
    passes("finalize/destructors", &[1, 3]);
}

#[test]
fn without_the_fence_a_sender_finalizes_alone() {
    let folder = scratch();
    job("finalize/early_sender", 2).arg(folder.path().join("finalized")).succeeds();
}

#[test]
fn with_the_fence_a_sender_waits_for_its_peers() {
    let folder = scratch();
    job("finalize/early_sender", 2).mca(FENCE, "true").arg(folder.path().join("finalized")).arg("fenced").succeeds();
}

#[test]
fn unfinished_sends_arrive() {
    for fence in ["false", "true"] {
        job("finalize/unfinished_sends", 4).mca(FENCE, fence).succeeds();
    }
}

#[test]
fn the_fence_makes_progress() {
    job("finalize/progress_in_fence", 2).mca(FENCE, "true").succeeds();
}

#[test]
fn a_freed_requests_failure_is_returned_and_holds_nobody_up() {
    job("finalize/failed_request", 2).mca(FENCE, "true").succeeds();
}

#[test]
fn a_singleton_passes_the_fence() {
    Run::new(compile("finalize/destructors")).env(&format!("KEEL_MCA_{FENCE}"), "true").succeeds();
}
