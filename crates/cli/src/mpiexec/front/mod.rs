//! The front end: it relays input, output and signals, and decides how the job has ended.
//!
//! Whatever can block has a thread of its own and reports to one loop, so a stuck terminal never delays Ctrl-C.

mod input;
mod output;
mod toll;
mod verdict;

use super::link::Link;
use super::messages::{Order, Plan, Report};
use super::options::Options;
use super::signals::{self, Arrivals};
use super::{node, relay};
use anyhow::{Context, Result};
use libc::{SIGCONT, SIGHUP, SIGINT, SIGKILL, SIGPIPE, SIGQUIT, SIGSTOP, SIGTERM, SIGTSTP, SIGTTIN, SIGUSR1, SIGUSR2};
use output::Printer;
use rustix::process::{Pid, WaitOptions, waitpid};
use std::collections::HashSet;
use std::io;
use std::process::ExitCode;
use std::sync::mpsc::{self, Sender};
use std::time::{Duration, Instant};
use verdict::{Cause, Verdict};

const RELAYED: [i32; 8] = [SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2, SIGTSTP, SIGCONT];
/// For the other ranks of a job that has failed.
const GRACE_AFTER_FAILURE_MS: u32 = 1000;
/// For ranks that the user has signalled, which may want to save their state.
const GRACE_AFTER_SIGNAL_MS: u32 = 5000;
/// How long a job that was cut short waits for its last output to be read.
const LAST_OUTPUT: Duration = Duration::from_secs(1);
/// As Open MPI: `ETIMEDOUT`.
const TIMED_OUT: u8 = 110;

enum Event {
    /// `None` when the daemon's link closes.
    Report(Option<Report>),
    Signal(i32),
    Input(Box<[u8]>),
    Shown(u32),
    CannotShow(io::Error),
    AllShown,
}

struct Front {
    daemon: Link,
    daemon_pid: Pid,
    printer: Printer,
    input_taken: Sender<()>,
    verdict: Verdict,
    notices: HashSet<String>,
    is_ending: bool,
    is_finished: bool,
    /// The user or the clock has ended the job, and wants the prompt back.
    is_cut_short: bool,
    fatal_signal: Option<i32>,
}

/// `starts_here` says that the plan's first host is this one.
pub fn run(plan: &Plan, starts_here: bool, options: &Options) -> Result<ExitCode> {
    let relayed: Vec<_> = RELAYED.into_iter().filter(|&signal| !signals::is_ignored(signal)).collect();
    // With SIGTTIN blocked, reading the terminal from the background fails instead of stopping the job.
    signals::block_only(&[&relayed[..], &[SIGTTIN]].concat());
    let verdict = Verdict::new(plan.size(), plan.is_tolerant);
    let (daemon_pid, socket) = node::fork(|socket| match plan.hosts.len() {
        1 if starts_here => node::serve(plan, socket),
        _ => relay::serve_as_root(plan, starts_here, socket),
    })
    .context("cannot start the node daemon")?;

    let (events, inbox) = mpsc::channel();
    let (reports, signalled, arrivals) = (events.clone(), events.clone(), Arrivals::of(&relayed)?);
    std::thread::Builder::new()
        .spawn(move || while arrivals.next().is_ok_and(|signal| signalled.send(Event::Signal(signal)).is_ok()) {})?;
    let mut front = Front {
        daemon: Link::open(socket.try_clone()?, socket, move |report| drop(reports.send(Event::Report(report))))?,
        daemon_pid,
        printer: Printer::start(options.tag_output, events.clone())?,
        input_taken: input::start(events)?,
        verdict,
        notices: HashSet::new(),
        is_ending: false,
        is_finished: false,
        is_cut_short: false,
        fatal_signal: None,
    };
    let mut deadline = options.timeout.and_then(|limit| Instant::now().checked_add(limit));
    loop {
        let patience = deadline.map_or(Duration::MAX, |deadline| deadline.saturating_duration_since(Instant::now()));
        let giving_up = front.is_finished && front.is_cut_short;
        match inbox.recv_timeout(if giving_up { LAST_OUTPUT } else { patience }) {
            Ok(Event::AllShown) => break,
            Ok(event) => front.handle(event),
            Err(_) if giving_up => break,
            Err(_) => {
                deadline = None;
                front.time_out(options.timeout.unwrap_or_default());
            }
        }
    }
    let _ = waitpid(Some(daemon_pid), WaitOptions::empty());
    Ok(front.conclude())
}

impl Front {
    fn handle(&mut self, event: Event) {
        match event {
            Event::Report(Some(report)) => self.on_report(report),
            Event::Report(None) if !self.is_finished => {
                node::kill_remains(self.daemon_pid);
                self.verdict.fail(Cause::new(1, "the node daemon has died, and the ranks with it"));
                self.on_report(Report::Finished);
            }
            Event::Report(None) | Event::AllShown => {}
            Event::Signal(signal) => self.on_signal(signal),
            Event::Input(bytes) => self.daemon.send(&Order::Input { bytes }),
            Event::Shown(bytes) => self.daemon.send(&Order::Shown { bytes }),
            // As for any command in a pipeline whose reader has gone.
            Event::CannotShow(error) if error.kind() == io::ErrorKind::BrokenPipe => {
                self.verdict.fail(Cause::silent(128 + SIGPIPE as u8));
            }
            Event::CannotShow(error) => self.verdict.fail(Cause::new(1, format!("cannot write the output: {error}"))),
        }
        self.announce_deaths();
        if self.verdict.is_hopeless() {
            self.end(SIGTERM, GRACE_AFTER_FAILURE_MS);
        }
    }

    fn announce_deaths(&mut self) {
        let Some(toll) = &mut self.verdict.toll else { return };
        if !toll.unburied.is_empty() {
            self.daemon.send(&Order::Bury { ranks: std::mem::take(&mut toll.unburied) });
        }
        toll.obituaries.drain(..).for_each(|text| self.printer.remark(format!("mpiexec: {text}")));
    }

    fn on_report(&mut self, report: Report) {
        match report {
            Report::Output { rank, stream, bytes } => self.printer.output(rank, stream, bytes),
            Report::InputTaken => drop(self.input_taken.send(())),
            Report::Notice { text } => {
                if self.notices.insert(text.clone()) {
                    self.printer.remark(format!("keel: {text}"));
                }
            }
            Report::Joined { rank } => self.verdict.joined(rank),
            Report::Finalized { rank } => self.verdict.finalized(rank),
            Report::Lost { rank } => self.verdict.lost(rank),
            Report::Severed { ranks, reason } => self.verdict.severed(&ranks, reason),
            Report::Accused { rank, accuser } => {
                if self.verdict.condemns(rank, accuser) {
                    self.daemon.send(&Order::Expel { rank, accuser });
                }
            }
            Report::Ended { rank, how } => self.verdict.ended(rank, how),
            Report::Aborted { rank, code, reason } => self.verdict.aborted(rank, code, &reason),
            Report::Failed { status, reason } => self.verdict.fail(Cause::new(status, reason)),
            Report::Fenced { cards } => self.daemon.send(&Order::Release { cards }),
            Report::Finished => {
                self.is_finished = true;
                self.verdict.look_for_survivor();
                self.printer.finish();
            }
        }
    }

    fn on_signal(&mut self, signal: i32) {
        match signal {
            SIGUSR1 | SIGUSR2 | SIGCONT => self.daemon.send(&Order::Signal { number: signal }),
            SIGTSTP => {
                self.daemon.send(&Order::Signal { number: SIGSTOP });
                signals::suffer(SIGSTOP);
            }
            _ if self.is_cut_short => self.daemon.send(&Order::End { signal: SIGKILL, grace_ms: 0 }),
            _ => {
                self.is_cut_short = true;
                self.fatal_signal = self.verdict.cause().is_none().then_some(signal);
                self.verdict.fail(Cause::new(128 + signal as u8, format!("ended by {}", signals::describe(signal))));
                self.end(signal, GRACE_AFTER_SIGNAL_MS);
            }
        }
    }

    fn time_out(&mut self, limit: Duration) {
        self.is_cut_short = true;
        let message = format!("the job was ended when its --timeout of {} s had passed", limit.as_secs_f64());
        self.verdict.fail(Cause::new(TIMED_OUT, message));
        self.end(SIGTERM, GRACE_AFTER_FAILURE_MS);
    }

    fn end(&mut self, signal: i32, grace_ms: u32) {
        if !std::mem::replace(&mut self.is_ending, true) {
            self.daemon.send(&Order::End { signal, grace_ms });
        }
    }

    fn conclude(self) -> ExitCode {
        let Some(cause) = self.verdict.cause() else { return ExitCode::SUCCESS };
        if let Some(message) = &cause.message {
            output::last_words(&format!("mpiexec: {message}\n"));
        }
        // A shell stops its script only if the command itself dies of the interrupt.
        if self.fatal_signal == Some(SIGINT) {
            signals::suffer(SIGINT);
        }
        ExitCode::from(cause.status)
    }
}
