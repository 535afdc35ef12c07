//! Tells a rank from the programs that it starts, which inherit the variables of its launcher.
//!
//! A rank listens, for as long as it lives, on an abstract socket that is named after those variables. Nothing is ever
//! sent there, and the environment stays as it is: changing it is not safe beside other threads.

use super::client::digest;
use rustix::io::Errno;
use rustix::net::sockopt::socket_peercred;
use rustix::net::{AddressFamily, SocketAddrUnix, SocketFlags, SocketType, bind, connect, listen, socket_with};
use rustix::process::geteuid;
use std::env;
use std::os::fd::OwnedFd;

const VARIABLES: &str = "PMI_FD PMI_PORT PMI_ID PMI_RANK PMI_SIZE PMIX_NAMESPACE PMIX_RANK PMIX_SERVER_URI2 \
                         SLURM_JOB_ID SLURM_STEP_ID SLURM_PROCID";

/// Marks this process as the rank that its environment describes.
pub(super) fn take() {
    let listener = socket().and_then(|socket| {
        bind(&socket, &address()?)?;
        listen(&socket, libc::SOMAXCONN)?;
        Ok(socket)
    });
    // The rank itself can do without it.
    std::mem::forget(listener);
}

/// Whether a process of this user is that rank already.
pub(super) fn is_taken() -> bool {
    let holder = socket().and_then(|socket| {
        connect(&socket, &address()?)?;
        socket_peercred(&socket)
    });
    // The queue fills if a rank starts thousands of programs.
    holder.map_or_else(|cause| cause == Errno::AGAIN, |holder| holder.uid == geteuid())
}

fn socket() -> Result<OwnedFd, Errno> {
    socket_with(AddressFamily::UNIX, SocketType::STREAM, SocketFlags::CLOEXEC | SocketFlags::NONBLOCK, None)
}

fn address() -> Result<SocketAddrUnix, Errno> {
    let values: Vec<_> = VARIABLES.split_whitespace().map(env::var_os).collect();
    // Hydra's variables may be alike in two jobs, but it gives each rank a session.
    let is_ambiguous = env::var_os("PMI_FD").is_some() && env::var_os("PMI_JOBID").is_none();
    // SAFETY: `getsid` has no preconditions. It gives 0 for a session outside the PID namespace.
    let session = is_ambiguous.then(|| unsafe { libc::getsid(0) });
    SocketAddrUnix::new_abstract_name(format!("keel-rank-{:x}", digest((values, session))).as_bytes())
}
