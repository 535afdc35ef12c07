//! How far the process has come in MPI's life cycle. The phase only moves forward.

use keel_base::{Error, Result, error};
use std::sync::atomic::{AtomicU8, Ordering};

static PHASE: AtomicU8 = AtomicU8::new(Phase::Uninitialized as u8);

/// A stage of the life cycle.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    /// `MPI_Init` has not finished.
    Uninitialized,
    /// All of MPI is usable. This lasts through the attribute destructors that `MPI_Finalize` runs.
    Running,
    /// `MPI_Finalize` has closed the transports, or is about to.
    Finalized,
}

impl Phase {
    /// The phase now.
    pub fn current() -> Self {
        [Self::Uninitialized, Self::Running, Self::Finalized][usize::from(PHASE.load(Ordering::Acquire))]
    }

    /// Makes this the current phase, and publishes all that was set up for it.
    pub fn enter(self) {
        PHASE.store(self as u8, Ordering::Release);
    }
}

/// Fails before `MPI_Init` and after `MPI_Finalize`.
#[inline]
pub fn ensure_running() -> Result<()> {
    if PHASE.load(Ordering::Acquire) == Phase::Running as u8 { Ok(()) } else { Err(not_running()) }
}

#[cold]
#[inline(never)]
fn not_running() -> Error {
    match Phase::current() {
        Phase::Finalized => error!(Other, "called after MPI_Finalize"),
        _ => error!(Other, "called before MPI_Init; call MPI_Init or MPI_Init_thread first"),
    }
}
