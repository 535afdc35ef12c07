//! The parameters of fault tolerance. A build without it has them too, read-only.

use super::component::WHY_ABSENT;
use keel_mca::{Declared, Param};
use std::time::Duration;

/// Whether the job outlives its dead ranks.
pub static ENABLE: Param<bool> = Param::flag(
    "mpi_ft_enable",
    false,
    "Whether the job outlives its dead ranks. `mpiexec --with-ft ulfm` sets it. Without it, a death ends the job.",
)
.fixed(WHY_ABSENT);

/// How much is reported.
pub static VERBOSE: Param<i64> = Param::integer(
    "mpi_ft_verbose",
    0,
    0..=100,
    "From 1, each rank reports each death and revoke on standard error. From 2, each agreement too.",
)
.fixed(WHY_ABSENT);

/// Whether the library looks for deaths itself.
pub static DETECTOR: Param<bool> = Param::flag(
    "mpi_ft_detector",
    true,
    "Whether the library looks for dead ranks itself, under a launcher that does not report them.",
)
.fixed(WHY_ABSENT);

/// Whether its detector has a thread.
pub static DETECTOR_THREAD: Param<bool> = Param::flag(
    "mpi_ft_detector_thread",
    false,
    "Whether the library's detector has a thread that exchanges heartbeats. Without it, silence is never taken for death.",
)
.fixed(WHY_ABSENT);

/// The time between heartbeats.
pub static DETECTOR_PERIOD: Param<Duration> =
    Param::seconds("mpi_ft_detector_period", Duration::from_secs(1), "The time between heartbeats.").fixed(WHY_ABSENT);

/// The silence that counts as death.
pub static DETECTOR_TIMEOUT: Param<Duration> = Param::seconds(
    "mpi_ft_detector_timeout",
    Duration::from_secs(10),
    "How long heartbeats must be missing before their sender is declared dead.",
)
.fixed(WHY_ABSENT);

/// Those that mean nothing without [`ENABLE`].
pub(super) static DEPENDENT: [&dyn Declared; 5] =
    [&VERBOSE, &DETECTOR, &DETECTOR_THREAD, &DETECTOR_PERIOD, &DETECTOR_TIMEOUT];
