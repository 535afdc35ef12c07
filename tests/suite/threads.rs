//! `MPI_THREAD_MULTIPLE`. The loom models in `keel-sync` and `keel-btl-shm` cover weakly ordered CPUs.

use keel_tests::*;

#[test]
fn threads_communicate_at_once() {
    passes("threads/concurrent", &[1, 2, 3]);
}

#[test]
fn threads_that_sleep_at_every_wait_are_woken() {
    job("threads/concurrent", 2).mca("pml_spin_count", "0").mca("pml_sleep_after", "0").succeeds();
}

#[test]
fn one_thread_completes_what_another_waits_for() {
    passes("threads/handoff", &[1]);
}
