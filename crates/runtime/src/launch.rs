//! The parameters of mpiexec. They are declared here because ranks read the same files and must know their names.

use keel_mca::Param;
use std::time::Duration;

/// What starts a command on another host.
pub static AGENT: Param<String> = Param::text(
    "launch_agent",
    "",
    "The command, with its options, that mpiexec reaches other hosts through, as it would through ssh. If it is empty, \
     srun inside a Slurm allocation and ssh elsewhere.",
)
.aliases(&["plm_rsh_agent", "plm_ssh_agent"]);

/// The width of the tree of daemons.
pub static FAN_OUT: Param<i64> = Param::integer(
    "launch_fan_out",
    32,
    1..=4096,
    "How many hosts mpiexec, and each host's daemon in turn, starts daemons on.",
);

/// How long a daemon may take to greet.
pub static START_TIMEOUT: Param<Duration> =
    Param::seconds("launch_start_timeout", Duration::from_secs(60), "How long logging in to a host may take.");

/// How long a daemon may be silent.
pub static LINK_TIMEOUT: Param<Duration> = Param::seconds(
    "launch_link_timeout",
    Duration::from_secs(15),
    "How long the link to a host's daemon may be silent before that host counts as lost.",
);
