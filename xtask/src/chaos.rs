//! `cargo xtask chaos`: the suite's test of random deaths, with many seeds and on every test bed.

use crate::install;
use crate::workspace::{capture, cargo, root, test_program};
use anyhow::{Context, Result, bail, ensure};
use std::ffi::OsString;
use std::ops::Range;
use std::process::Command;

/// Each with its number of runs.
const SETTINGS: [(&str, u64); 7] =
    [("shm", 1000), ("tcp", 200), ("ofi", 200), ("verbs", 20), ("kill-host", 20), ("cut-host", 20), ("srun", 20)];
/// A cluster has a host to lose for each run, and no more than this many.
const RUNS_ON_A_CLUSTER: u64 = 20;

/// Takes `[SETTING...] [--seed FIRST] [--runs N]`.
pub fn command(words: &[OsString]) -> Result<()> {
    let (mut chosen, mut first, mut runs) = (Vec::new(), 0, None);
    let mut words = words.iter().map(|word| word.to_string_lossy());
    while let Some(word) = words.next() {
        let mut number =
            || words.next().and_then(|it| it.parse::<u32>().ok()).with_context(|| format!("{word} needs a number"));
        match SETTINGS.iter().find(|(name, _)| *name == word) {
            Some(&setting) => chosen.push(setting),
            None if word == "--seed" => first = number()?.into(),
            None if word == "--runs" => runs = Some(number()?.into()),
            None => bail!("{word} is not --seed, --runs or one of {}", SETTINGS.map(|(name, _)| name).join(", ")),
        }
    }
    let prefix = install::in_target()?;
    let messages = capture(&mut cargo(
        "test --no-run --message-format json-render-diagnostics --package keel-tests --test suite",
    ))?;
    let suite = test_program(&messages, "suite")?;
    let mut failed = Vec::new();
    for &(setting, usual_runs) in if chosen.is_empty() { &SETTINGS[..] } else { &chosen } {
        let end = first + runs.unwrap_or(usual_runs);
        let most = if setting.ends_with("-host") { RUNS_ON_A_CLUSTER } else { u32::MAX.into() };
        for start in (first..end).step_by(most as usize) {
            let mut test = on_its_test_bed(setting, start..end.min(start + most));
            for (name, value) in [("KEEL_TEST_PREFIX=", &prefix), ("CARGO_MANIFEST_DIR=", &root().join("tests"))] {
                test.arg([name.as_ref(), value.as_os_str()].into_iter().collect::<OsString>());
            }
            let status = test.arg(&suite).args(["chaos::", "--quiet", "--nocapture"]).current_dir(root()).status()?;
            failed.extend((!status.success()).then_some(setting));
        }
    }
    ensure!(failed.is_empty(), "chaos has failed on {}", failed.join(", "));
    Ok(())
}

/// A command line that ends in the variables of an `env`.
fn on_its_test_bed(setting: &str, seeds: Range<u64>) -> Command {
    let bed = |name| Command::new(root().join("tests/testbeds").join(name));
    // On a test bed, jobs must stay in the network namespace that it has made.
    let staying = ["env", "KEEL_TEST_LAUNCHER=env"];
    let mut command = match setting {
        "verbs" => bed("with-soft-roce"),
        "kill-host" | "cut-host" | "srun" => bed("with-cluster"),
        _ => Command::new("env"),
    };
    match setting {
        "verbs" => command.env("SOFT_ROCE_TIMEOUT", (600 + 30 * (seeds.end - seeds.start)).to_string()).args(staying),
        "kill-host" | "cut-host" => command.args(["--hosts", &(2 + seeds.end - seeds.start).to_string()]).args(staying),
        "srun" => {
            command.arg("--slurm").args(staying).arg("KEEL_TEST_MPIEXEC=srun -N3 --overcommit --mpi=pmi2 --no-kill")
        }
        _ => &mut command,
    };
    command.arg(format!("KEEL_TEST_CHAOS={setting} {} {}", seeds.start, seeds.end));
    command
}
