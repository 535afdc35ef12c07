//! Running a probe, alone or as a job, for a bounded time.
//!
//! A probe answers in lines of JSON. Other output, such as a library's chatter, is passed over.

use crate::{installation, mpiexec};
use anyhow::{Context, Result, ensure};
use keel_mca::{Origin, Settings, Sources};
use keel_pml::monitoring::NO_PROFILES;
use keel_runtime::launch::START_TIMEOUT;
use rustix::process::{Signal, set_parent_process_death_signal};
use serde_json::Value;
use std::io::{self, BufRead, BufReader, Read};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread;
use std::time::{Duration, Instant};

const MOST_AT_ONCE: usize = 64;
const MOST_OUTPUT: u64 = 64 << 20;
const LONGEST_CAUSE: usize = 1000;
const TICK: Duration = Duration::from_millis(100);
const MOST_SECONDS: f64 = 86400.0;
/// A trial must not outlive a rank, nor bury its cause of failure in reports.
const OVERRIDES: [(&str, &str); 5] = [
    ("pml", ""),
    ("pml_monitoring_enable", "0"),
    ("mpi_ft_enable", "false"),
    ("btl_base_report", "false"),
    ("btl_base_counters", "false"),
];

/// The user's options that hold for every probe.
#[derive(clap::Args)]
pub struct Terms {
    /// Set a parameter, as for mpiexec
    #[arg(long, num_args = 2, value_names = ["NAME", "VALUE"], allow_hyphen_values = true)]
    mca: Vec<String>,
    /// How long one login, or one trial of a transport, may take
    #[arg(long, value_name = "SECONDS", default_value = "20", value_parser = seconds, overrides_with = "timeout")]
    timeout: Duration,
}

fn seconds(text: &str) -> Result<Duration> {
    let seconds = text.trim().parse().ok().filter(|seconds| (0.1..=MOST_SECONDS).contains(seconds));
    seconds.map(Duration::from_secs_f64).with_context(|| format!("give a number from 0.1 to {MOST_SECONDS}"))
}

/// What came of a probe.
#[derive(Default)]
pub struct Outcome {
    pub answers: Vec<Value>,
    /// What its ranks had to tell the user.
    pub notices: Vec<String>,
    pub failure: Option<String>,
}

impl Outcome {
    /// The texts that its answers give under a key.
    pub fn texts<'a>(&'a self, key: &'a str) -> impl Iterator<Item = &'a str> {
        self.answers.iter().filter_map(move |answer| answer[key].as_str())
    }
}

pub struct Errands {
    pub prefix: PathBuf,
    terms: Terms,
}

impl Errands {
    pub fn new(terms: Terms) -> Result<Self> {
        Ok(Self { prefix: installation::prefix()?, terms })
    }

    pub fn sources(&self) -> Sources {
        Sources::of_process(Some(&self.prefix)).with_options(self.terms.mca.chunks(2).map(|it| (&it[0], &it[1])))
    }

    /// What a job that the user started here would have.
    pub fn settings(&self) -> keel_base::Result<Settings> {
        Settings::load(keel_runtime::registry(), &self.sources())
    }

    fn mca_options(&self) -> impl Iterator<Item = &str> {
        self.terms.mca.chunks(2).flat_map(|pair| ["--mca", &pair[0], &pair[1]])
    }

    /// The words that give a probe these terms.
    pub fn handed_on(&self) -> Vec<String> {
        let timeout = format!("--timeout={}", self.terms.timeout.as_secs_f64());
        self.mca_options().map(String::from).chain([timeout]).collect()
    }

    /// Runs a probe on this host, with no launcher.
    pub fn alone(&self, probe: &[&str]) -> Outcome {
        let mut command = Command::new(self.prefix.join("bin/keel"));
        attend(command.arg("probe").args(probe).args(self.handed_on()), self.terms.timeout)
    }

    /// Runs a probe as a job, with a rank for each entry of `hosts`, for the time of so many `steps`.
    pub fn job(
        &self,
        settings: &Settings,
        hosts: &[&str],
        mca: &[(&str, &str)],
        probe: &[&str],
        steps: u32,
    ) -> Outcome {
        let keel = self.prefix.join("bin/keel");
        let mut command = Command::new(&keel);
        command.arg0("mpiexec").args(["--bind-to", "none", "--wdir", "/"]).args(self.mca_options());
        command.args(hosts.iter().flat_map(|host| ["--host", host]));
        command.args(OVERRIDES.iter().chain(&NO_PROFILES).chain(mca).flat_map(|(name, value)| ["--mca", name, value]));
        let mut login = settings.get(&START_TIMEOUT);
        if *settings.origin(&START_TIMEOUT) == Origin::Default {
            login = self.terms.timeout;
            command.args(["--mca", "launch_start_timeout", &login.as_secs_f64().to_string()]);
        }
        let login = if hosts.iter().all(|&host| host == "localhost") { Duration::ZERO } else { login };
        let limit = login.saturating_add(self.terms.timeout * steps);
        let mut outcome = attend(command.arg(&keel).arg("probe").args(probe), limit);
        outcome.notices.retain(|notice| !settings.notices().contains(notice));
        outcome
    }
}

enum Line {
    Output(String),
    Error(String),
}

fn attend(command: &mut Command, limit: Duration) -> Outcome {
    let (mut outcome, mut complaints) = (Outcome::default(), Vec::new());
    let ending = watch(command, limit, |line| match line {
        Line::Output(text) => outcome.answers.extend(serde_json::from_str(&text).ok()),
        Line::Error(text) => match text.strip_prefix("keel: ") {
            Some(notice) => outcome.notices.push(notice.into()),
            None => complaints.push(text),
        },
    });
    // mpiexec's verdict, where there is one, says more than what came before it.
    let verdict = complaints.iter().position(|line| line.starts_with("mpiexec: "));
    let said = complaints[verdict.unwrap_or(0)..].iter().map(|line| line.trim_start_matches("mpiexec: ").trim());
    let mut said = said.collect::<Vec<_>>().join("; ");
    said.truncate(said.floor_char_boundary(LONGEST_CAUSE));
    outcome.failure = ending.err().map(|cause| match verdict {
        Some(_) => said,
        None if said.is_empty() => format!("{cause:#}"),
        None => format!("{cause:#}: {said}"),
    });
    outcome
}

/// Hands on the command's lines until it ends. The error is how it failed.
fn watch(command: &mut Command, limit: Duration, mut take: impl FnMut(Line)) -> Result<()> {
    // SAFETY: between fork and exec this makes only a system call.
    unsafe { command.pre_exec(|| Ok(set_parent_process_death_signal(Some(Signal::KILL))?)) };
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().context("cannot start a probe")?;
    let (lines, inbox) = mpsc::channel();
    let (output, errors) = child.stdout.take().zip(child.stderr.take()).context("the probe has no pipes")?;
    forward(output, Line::Output, lines.clone())?;
    forward(errors, Line::Error, lines)?;
    let mut waited = Duration::ZERO;
    let status = loop {
        let start = Instant::now();
        match inbox.recv_timeout(TICK) {
            Ok(line) => take(line),
            Err(RecvTimeoutError::Disconnected) if let Some(status) = child.try_wait()? => break status,
            Err(_) => thread::sleep(Duration::from_millis(1)),
        }
        // Time in which the doctor and its probes were stopped, as by Ctrl-Z, does not count.
        waited += start.elapsed().min(TICK);
        if waited > limit {
            // It is not waited for, since a process that is stuck in a driver does not die.
            child.kill()?;
            anyhow::bail!("it did not finish in {} s (--timeout)", limit.as_secs_f64());
        }
    };
    if let Some(signal) = status.signal() {
        anyhow::bail!("it was killed by {}", mpiexec::describe_signal(signal));
    }
    ensure!(status.success(), "it ended with {status}");
    Ok(())
}

fn forward(stream: impl Read + Send + 'static, wrap: fn(String) -> Line, to: Sender<Line>) -> io::Result<()> {
    let lines = BufReader::new(stream.take(MOST_OUTPUT)).split(b'\n').map_while(Result::ok);
    let mut lines = lines.map(move |line| wrap(String::from_utf8_lossy(&line).into_owned()));
    thread::Builder::new().spawn(move || lines.try_for_each(|line| to.send(line))).map(drop)
}

/// Maps `items` in order, many at a time.
pub fn in_parallel<T: Sync, R: Send>(items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    let next = AtomicUsize::new(0);
    let share = || {
        let places = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        places.map_while(|at| Some((at, work(items.get(at)?)))).collect::<Vec<_>>()
    };
    let mut results = thread::scope(|scope| {
        // With fewer threads than asked for, it only takes longer.
        let helpers =
            (1..items.len().min(MOST_AT_ONCE)).flat_map(|_| thread::Builder::new().spawn_scoped(scope, share));
        let (helpers, mut results) = (helpers.collect::<Vec<_>>(), share());
        results.extend(helpers.into_iter().flat_map(|helper| helper.join().expect("a panic ends the process")));
        results
    });
    results.sort_by_key(|&(at, _)| at);
    results.into_iter().map(|(_, result)| result).collect()
}
