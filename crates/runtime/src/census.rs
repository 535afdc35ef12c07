//! Counts the communicators, so that a program that leaks them gets a message before it runs out of memory.

use keel_base::{Result, ensure};
use keel_mca::Param;
use std::sync::atomic::{AtomicUsize, Ordering};

pub(crate) static LIMIT: Param<i64> = Param::integer(
    "mpi_max_communicators",
    1_000_000,
    2..=8_000_000,
    "How many communicators a process may have at once, the predefined ones included.",
);

static ALIVE: AtomicUsize = AtomicUsize::new(0);

/// Makes its owner count for as long as it lives.
pub(crate) struct Counted(());

impl Counted {
    pub(crate) fn new() -> Self {
        ALIVE.fetch_add(1, Ordering::Relaxed);
        Self(())
    }
}

impl Drop for Counted {
    fn drop(&mut self) {
        ALIVE.fetch_sub(1, Ordering::Relaxed);
    }
}

/// Fails if there are `limit` communicators already. Those still being made do not count.
pub(crate) fn ensure_room(limit: usize) -> Result<()> {
    ensure!(
        ALIVE.load(Ordering::Relaxed) < limit,
        Other,
        "this process has {limit} communicators; free some with MPI_Comm_free, or raise mpi_max_communicators"
    );
    Ok(())
}
