//! `mpiexec`: a front end that faces the user, and a node daemon that looks after a host's ranks.
//!
//! The two share nothing but the [`messages`] on a [`link`]. The daemon ends every process of the job when that link
//! closes, so nothing is left however the front end dies. With several hosts, a tree of [`relay`]s stands between them.

mod front;
mod hosts;
mod link;
mod messages;
mod node;
mod options;
#[cfg(test)]
mod properties;
mod relay;
mod signals;
mod tree;

pub use relay::serve_as_daemon;

use anyhow::{Context, Result};
use keel_mca::{Settings, Sources};
use messages::{Plan, Program};
use options::{Options, Parsed};
use std::ffi::OsString;
use std::process::ExitCode;

pub fn run(args: Vec<OsString>) -> Result<ExitCode> {
    match options::parse(args)? {
        Parsed::Text(text) => {
            print!("{text}");
            Ok(ExitCode::SUCCESS)
        }
        Parsed::Job(options) => {
            let placement = hosts::place(&options)?;
            let starts_here = placement.starts_here;
            front::run(&plan(&options, placement)?, starts_here, &options)
        }
    }
}

fn plan(options: &Options, placement: hosts::Placement) -> Result<Plan> {
    let prefix = crate::installation::prefix()?;
    let here = std::env::current_dir().context("cannot find the working directory")?;
    let (mut programs, mut notices, mut tree) = (Vec::new(), Vec::new(), None);
    let mut is_tolerant = false;
    for (program, ranks) in options.programs.iter().zip(placement.counts) {
        let mut environment = [&options.environment[..], &program.environment].concat();
        let sources = Sources::new(Some(&prefix), std::env::vars_os().chain(environment.iter().cloned()));
        let settings = Settings::load(keel_runtime::registry(), &sources.with_options(options.parameters.clone()))?;
        for notice in settings.notices() {
            if !notices.contains(notice) {
                eprintln!("keel: {notice}");
                notices.push(notice.clone());
            }
        }
        environment.extend(settings.handoff().map(|(name, value)| (name.into(), value.into())));
        let directory =
            program.directory.as_ref().or(options.directory.as_ref()).map_or(here.clone(), |it| here.join(it));
        is_tolerant |= settings.get(&keel_runtime::faults::params::ENABLE);
        if tree.is_none() {
            tree = Some(tree::settle(&settings, &prefix)?);
        }
        programs.push(Program { command: program.command.clone(), directory: directory.into(), environment, ranks });
    }
    let random = || node::random().context("cannot get random bytes for the job's secret");
    Ok(Plan {
        job: keel_bootstrap::new_job_id()?,
        secret: (random()?, random()?),
        origin: here.into(),
        programs,
        binding: options.binding.clone(),
        slots: placement.slots,
        hosts: placement.hosts,
        tree: tree.context("no program to run")?,
        is_tolerant,
    })
}
