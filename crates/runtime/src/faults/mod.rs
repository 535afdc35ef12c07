//! Fault tolerance. A supervisor drives the protocols of `keel-ft` over the PML's notes, and each communicator has a seat
//! with it. When fault tolerance is off there is neither.
//!
//! This is the one place that knows whether the build has it. Without the feature `ft`, types that have no values stand
//! in for those of `present`, and the compiler drops every branch that holds one.

#[cfg_attr(feature = "ft", path = "present/mod.rs")]
#[cfg_attr(not(feature = "ft"), path = "absent.rs")]
mod component;
pub mod params;
mod recovery;

pub(crate) use component::{Claim, Seat, Supervisor};
pub use recovery::Agreed;

use crate::Communicator;
use keel_base::{Result, ensure};
use keel_bootstrap::Job;
use keel_mca::{Origin, Settings};
use keel_pml::Pml;
use std::sync::Arc;

/// Starts the supervisor if it is asked for, and seats `MPI_COMM_WORLD` and `MPI_COMM_SELF`.
pub(crate) fn start(
    job: &Arc<Job>,
    pml: &'static Pml,
    settings: &Settings,
    predefined: &mut [Communicator; 2],
) -> Result<Option<&'static Supervisor>> {
    ensure!(
        job.is_tolerant().is_none_or(|is_tolerant| is_tolerant == settings.get(&params::ENABLE)),
        Other,
        "mpi_ft_enable is not the same for this rank as for the job; give it to mpiexec, for all ranks"
    );
    if settings.get(&params::ENABLE) {
        return Supervisor::start(job, pml, settings, predefined).map(Some);
    }
    for param in params::DEPENDENT.into_iter().filter(|&param| *settings.origin(param) != Origin::Default) {
        job.notice(&format!("{} has no effect without `mpiexec --with-ft ulfm` (mpi_ft_enable)", param.spec().name));
    }
    Ok(None)
}
