//! The `keel` command and its subcommands.

use crate::{info, mpiexec};
use anyhow::Result;
use clap::Parser;
use std::ffi::OsString;
use std::process::ExitCode;

/// Inspects Keel, an MPI library. Compile programs with mpicc and run them with mpiexec.
#[derive(Parser)]
#[command(name = "keel", version)]
enum Keel {
    /// Show components and parameters, with the value and the origin of each
    Info(info::Options),
    /// Look after this host's ranks for the mpiexec that started this command
    #[command(hide = true)]
    Daemon,
}

/// Runs the subcommand that `args` name.
pub fn run(args: Vec<OsString>) -> Result<ExitCode> {
    match Keel::parse_from(["keel".into()].into_iter().chain(args)) {
        Keel::Info(options) => info::run(&options)?,
        Keel::Daemon => mpiexec::serve_as_daemon()?,
    }
    Ok(ExitCode::SUCCESS)
}
