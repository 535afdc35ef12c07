//! Running one job through mpiexec, and collecting what its ranks report.

use crate::catalog::Level;
use crate::interruption;
use crate::progress::Progress;
use crate::protocol::{Event, Plan, Step};
use crate::results::{Measurement, Variant};
use anyhow::{Context, Result};
use keel_mca::{Settings, Sources};
use keel_pml::monitoring::NO_PROFILES;
use keel_present::{bytes, printable};
use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

/// More would not fit in one argument.
const MOST_STEPS: usize = 1000;

/// The options that say how jobs are started.
#[derive(clap::Args)]
#[command(next_help_heading = "Starting the ranks")]
pub struct Placement {
    /// Start this many ranks [default: 2, or one for each slot of the given hosts]
    #[arg(short = 'n', long, value_name = "N", value_parser = clap::value_parser!(u32).range(2..))]
    ranks: Option<u32>,
    /// Deal this many ranks to each host
    #[arg(short = 'N', long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    ranks_per_host: Option<u32>,
    /// Run on these hosts [default: those of the Slurm allocation, or this one]
    #[arg(short = 'H', long, visible_alias = "hosts", value_name = "HOST[:SLOTS],...")]
    host: Option<String>,
    /// Run on the hosts in this file
    #[arg(long, value_name = "FILE", conflicts_with = "host")]
    pub hostfile: Option<PathBuf>,
    /// Set a parameter for every job
    #[arg(long, num_args = 2, value_names = ["NAME", "VALUE"], allow_hyphen_values = true)]
    mca: Vec<String>,
    /// Show no progress
    #[arg(short, long)]
    quiet: bool,
    /// More options for mpiexec, such as `-- --bind-to core --timeout 60`
    #[arg(last = true, value_name = "MPIEXEC_OPTIONS")]
    more: Vec<OsString>,
}

pub struct Launcher {
    prefix: PathBuf,
    options: Vec<OsString>,
    parameters: Vec<(String, String)>,
    budget: Duration,
    pub progress: Progress,
}

/// All that a job has reported, however it ended.
#[derive(Default)]
pub struct Harvest {
    /// By rank.
    pub hosts: BTreeMap<usize, String>,
    /// A component and its description.
    pub route: Option<(String, String)>,
    pub measurements: Vec<Measurement>,
    pub skipped: Vec<(Step, String)>,
    pub failure: Option<String>,
}

impl Launcher {
    /// With `is_survey`, a job has by default one rank on each host, or on each CPU of a single one.
    pub fn new(prefix: &Path, placement: &Placement, budget: Duration, is_survey: bool) -> Self {
        let Placement { ranks, ranks_per_host, host, hostfile, mca, quiet, more } = placement;
        let has_hosts = host.is_some() || hostfile.is_some();
        let usual: &[&str] = match (ranks.or(*ranks_per_host), is_survey) {
            (None, true) if has_hosts || std::env::var_os("SLURM_JOB_ID").is_some() => &["-N", "1"],
            (None, true) if keel_bootstrap::usable_cpus() > 1 => &[],
            (None, _) if !has_hosts => &["-n", "2", "--map-by", "node"],
            _ => &[],
        };
        let given = [
            ("-n", ranks.map(|count| count.to_string().into())),
            ("-N", ranks_per_host.map(|count| count.to_string().into())),
            ("--host", host.clone().map(OsString::from)),
            ("--hostfile", hostfile.clone().map(OsString::from)),
        ];
        let given = given.into_iter().filter_map(|(flag, value)| Some([flag.into(), value?])).flatten();
        let options = usual.iter().map(OsString::from).chain(given).chain(more.iter().cloned()).collect();
        let parameters = mca.chunks(2).map(|pair| (pair[0].clone(), pair[1].clone())).collect();
        Self { prefix: prefix.into(), options, parameters, budget, progress: Progress::new(*quiet) }
    }

    pub fn sources(&self) -> Sources {
        Sources::of_process(Some(&self.prefix))
    }

    /// The settings that a job would have with these further parameters.
    pub fn settings(&self, more: &[(&str, &str)]) -> Result<Settings> {
        let common = self.parameters.iter().map(|(name, value)| (name.as_str(), value.as_str()));
        Ok(Settings::load(keel_runtime::registry(), &self.sources().with_options(common.chain(more.iter().copied())))?)
    }

    /// Without steps, a job only tells where it runs and over what.
    pub fn run(&mut self, variant: &Variant, level: Level, steps: &[Step]) -> Harvest {
        let mut harvest = Harvest::default();
        for steps in steps.chunks(MOST_STEPS).chain(steps.is_empty().then_some(steps)) {
            let plan = Plan { level, budget: self.budget, steps: steps.into() };
            if let Err(cause) = self.run_job(variant, &plan, &mut harvest) {
                harvest.failure.get_or_insert(format!("{cause:#}"));
                break;
            }
        }
        harvest
    }

    fn run_job(&mut self, variant: &Variant, plan: &Plan, harvest: &mut Harvest) -> Result<()> {
        let mpiexec = self.prefix.join("bin/mpiexec");
        let parameters = self.parameters.iter().map(|(name, value)| (name, value)).chain(&variant.parameters);
        let (output, its_input) = std::io::pipe()?;
        let mut child = Command::new(&mpiexec)
            .args(parameters.flat_map(|(name, value)| ["--mca", name, value]))
            .args(NO_PROFILES.iter().flat_map(|(name, value)| ["--mca", name, value]))
            .args(&self.options)
            .arg(self.prefix.join("bin/keel"))
            .args(["bench-rank", &serde_json::to_string(plan)?])
            .stdin(Stdio::null())
            .stdout(its_input.try_clone()?)
            .stderr(its_input)
            .spawn()
            .with_context(|| format!("cannot start {}", mpiexec.display()))?;

        let (mut begun, mut last_words) = (0, None);
        interruption::shared_with(&child, || {
            for line in BufReader::new(output).split(b'\n').map_while(Result::ok) {
                let line = String::from_utf8_lossy(&line);
                match Event::in_line(&line) {
                    Some(Event::Began { step }) => {
                        let Step { test, size, .. } = plan.steps[step];
                        self.progress.begin(&format!("{test} of {}", bytes(size as u64)));
                        begun += 1;
                    }
                    Some(event) => harvest.record(event, &variant.name, plan),
                    // Once a rank has given the cause, mpiexec can add only that it has ended.
                    None if harvest.failure.is_some() || interruption::status().is_some() => {}
                    None => self.progress.say(last_words.insert(printable(&line))),
                }
            }
        });
        self.progress.pass_over(plan.steps.len().saturating_sub(begun));
        let status = child.wait()?;
        anyhow::ensure!(status.success(), last_words.unwrap_or_else(|| format!("mpiexec has ended with {status}")));
        Ok(())
    }
}

impl Harvest {
    fn record(&mut self, event: Event, variant: &str, plan: &Plan) {
        match event {
            Event::Joined { rank, host } => drop(self.hosts.insert(rank, host)),
            Event::Routed { component, description } => self.route = Some((component, description)),
            Event::Measured { step, ranks, pair, times } => {
                let Step { test, size, .. } = plan.steps[step];
                let (variant, level) = (variant.into(), plan.level);
                self.measurements.push(Measurement { variant, level, test, size, ranks, pair, times });
            }
            Event::Skipped { step, reason } => self.skipped.push((plan.steps[step], reason)),
            Event::Failed { cause } => drop(self.failure.get_or_insert(cause)),
            Event::Began { .. } => {}
        }
    }
}
