//! The library's own detector. Each rank keeps a line to the nearest live rank before it, and so every rank has a watcher.
//!
//! The kernel tells of a process that has ended, and of a host that no longer answers keepalive. With heartbeats, a rank
//! that has fallen silent counts too. Whatever may wait on the network has a thread of its own, so the beats go on.

use super::super::supervisor::{Supervisor, Witness};
use super::contact::{Contact, Line, Reach};
use super::inquest::{self, Census};
use crate::faults::params::Pulse;
use keel_base::{ProcessName, Result, error};
use keel_bootstrap::Job;
use keel_bootstrap::wire::Wire;
use keel_ft::{Action, Detector, Signal};
use keel_os::fork::ClosedOnFork;
use rustix::event::{EventfdFlags, PollFd, PollFlags, Timespec, eventfd, poll};
use rustix::io::Errno;
use rustix::process::pidfd_send_signal;
use std::collections::{BTreeSet, VecDeque};
use std::net::TcpListener;
use std::os::fd::{AsFd, OwnedFd};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};
use std::{io, thread};

/// Callers that have yet to greet. Beyond that many, the oldest is dropped.
const MOST_STRANGERS: usize = 64;

pub enum Input {
    /// The supervisor knows of this death.
    Dead(u32),
    /// A transport has lost this rank.
    Lost(u32),
    Called(u32, Reach),
    /// A suspect has ended, or will before it does anything else.
    Gone(u32),
    /// The host of a suspect does not answer.
    Silent(u32),
    Counted(u32, Census),
    Stop,
}

#[derive(Clone)]
pub struct Mailbox(Arc<(Mutex<VecDeque<Input>>, OwnedFd)>);

impl Mailbox {
    pub fn post(&self, input: Input) {
        self.0.0.lock().unwrap().push_back(input);
        rustix::io::write(&self.0.1, &1u64.to_ne_bytes()).expect("an eventfd counts further than this");
    }

    fn take(&self) -> VecDeque<Input> {
        // It fails if nothing was posted.
        let _ = rustix::io::read(&self.0.1, &mut [0; 8]);
        std::mem::take(&mut self.0.0.lock().unwrap())
    }
}

/// The rank that this one watches.
struct Ward {
    rank: u32,
    /// `None` while it is being called, and once the line has broken.
    line: Option<Line>,
    process: Option<OwnedFd>,
}

pub struct Ring {
    job: Arc<Job>,
    supervisor: &'static Supervisor,
    pulse: Pulse,
    has_heartbeats: bool,
    detector: Detector,
    start: Instant,
    own: Contact,
    listener: ClosedOnFork<TcpListener>,
    callers: Vec<Line>,
    ward: Option<Ward>,
    /// The ranks that are dead, or that an inquest is held on.
    given_up: BTreeSet<u32>,
    /// The silent ranks that wait for the census which is being taken.
    awaiting_census: Vec<u32>,
    mailbox: Mailbox,
}

impl Ring {
    /// Waits for all ranks, which must all live until the launcher has been told to tolerate deaths.
    pub fn form(job: &Arc<Job>, pulse: Pulse, has_heartbeats: bool, supervisor: &'static Supervisor) -> Result<Self> {
        let cannot_start = |cause: io::Error| error!(Other, "cannot start the failure detector: {cause}");
        let (own, listener) = Contact::open(job.host_members().len() < job.size()).map_err(cannot_start)?;
        let bell = eventfd(0, EventfdFlags::CLOEXEC | EventfdFlags::NONBLOCK).map_err(|it| cannot_start(it.into()))?;
        job.heedless_launcher().expect("the caller has looked").exchange_contacts(&own.encode())?;
        let mut ring = Self {
            job: Arc::clone(job),
            supervisor,
            pulse,
            has_heartbeats,
            detector: Detector::new(job.name().index as usize, job.size(), pulse.period, pulse.timeout, Duration::ZERO),
            start: Instant::now(),
            own,
            listener: ClosedOnFork::new(listener),
            callers: Vec::new(),
            ward: None,
            given_up: BTreeSet::new(),
            awaiting_census: Vec::new(),
            mailbox: Mailbox(Arc::new((Mutex::default(), bell))),
        };
        let rank = ring.detector.watched().expect("the job has another rank") as u32;
        let contact = ring.contact(rank)?;
        let cause = match contact.call(pulse.timeout) {
            Reach::Silent(cause) => cause,
            Reach::Refused => io::ErrorKind::ConnectionRefused.into(),
            connected => {
                ring.ward = Some(Ward { rank, line: None, process: None });
                ring.mailbox.post(Input::Called(rank, connected));
                return Ok(ring);
            }
        };
        Err(error!(
            Other,
            "the failure detector cannot reach rank {rank} on {}: {cause}. Hosts must reach each other's TCP ports by \
             their names; if they cannot, start the job with Keel's mpiexec",
            contact.host
        ))
    }

    pub fn mailbox(&self) -> Mailbox {
        self.mailbox.clone()
    }

    pub fn run(mut self) {
        if let Err(cause) = self.serve() {
            self.job.abort(1, &format!("the failure detector cannot go on: {cause}"));
        }
    }

    fn serve(&mut self) -> Result<()> {
        loop {
            for input in self.mailbox.take() {
                match input {
                    Input::Stop => return Ok(()),
                    Input::Dead(rank) => self.give_up(rank),
                    Input::Lost(rank) => self.suspect(rank)?,
                    Input::Called(rank, reach) => self.on_called(rank, reach)?,
                    Input::Gone(rank) => self.declare(rank, "its host says so"),
                    Input::Silent(rank) => self.take_census(rank)?,
                    Input::Counted(rank, census) => self.on_census(rank, &census)?,
                }
            }
            self.listen()?;
            self.beat()?;
            self.follow_the_ring()?;
            self.sleep().map_err(|cause| error!(Other, "{cause}"))?;
        }
    }

    fn contact(&self, rank: u32) -> Result<Contact> {
        let bytes = self.job.heedless_launcher().expect("the ring was formed under one").contact_of(rank)?;
        Contact::decode(&bytes).ok_or_else(|| error!(Other, "rank {rank} runs another version of Keel"))
    }

    fn aside(&self, errand: impl FnOnce() -> Input + Send + 'static) -> Result<()> {
        let mailbox = self.mailbox();
        let thread = thread::Builder::new().spawn(move || mailbox.post(errand()));
        thread.map(drop).map_err(|cause| error!(Other, "cannot start a thread: {cause}"))
    }

    fn sleep(&self) -> io::Result<()> {
        let ward =
            self.ward.iter().flat_map(|it| it.line.iter().map(AsFd::as_fd).chain(it.process.iter().map(AsFd::as_fd)));
        let watched = [self.mailbox.0.1.as_fd(), self.listener.get().as_fd()].into_iter().chain(ward);
        let watched = watched.chain(self.callers.iter().map(AsFd::as_fd));
        let mut watched: Vec<_> = watched.map(|it| PollFd::from_borrowed_fd(it, PollFlags::IN)).collect();
        let limit = self.detector.deadline().saturating_sub(self.start.elapsed());
        let limit = Timespec::try_from(limit).ok().filter(|_| self.has_heartbeats);
        Ok(rustix::io::retry_on_intr(|| poll(&mut watched, limit.as_ref())).map(drop)?)
    }

    fn listen(&mut self) -> Result<()> {
        match self.listener.get().accept() {
            Ok((stream, _)) => self.callers.extend(Line::accepted(stream)),
            Err(cause) if Errno::from_io_error(&cause) == Some(Errno::MFILE) => return Err(error!(Other, "{cause}")),
            Err(_) => {}
        }
        let mut signals = Vec::new();
        let mut hear = |line: &mut Line| {
            let heard = line.receive(&self.own)?;
            signals.extend(line.rank.into_iter().flat_map(|rank| heard.iter().map(move |&signal| (rank, signal))));
            io::Result::Ok(())
        };
        self.callers.retain_mut(|line| hear(line).is_ok());
        let breach = self.ward.as_mut().and_then(|ward| Some((ward.rank, hear(ward.line.as_mut()?).err()?)));
        if self.callers.iter().filter(|line| line.rank.is_none()).count() > MOST_STRANGERS {
            self.callers.remove(self.callers.iter().position(|line| line.rank.is_none()).expect("there are many"));
        }
        for (rank, signal) in signals {
            if signal == Signal::Expel && !self.given_up.contains(&rank) {
                self.supervisor.expel();
            }
            self.detector.handle_signal(rank as usize, signal);
        }
        let has_ended = |process| poll(&mut [PollFd::new(process, PollFlags::IN)], Some(&Timespec::default())) == Ok(1);
        match (&self.ward, breach) {
            (Some(Ward { rank, process: Some(process), .. }), _) if has_ended(process) => {
                self.declare(*rank, "its process has ended");
                Ok(())
            }
            (_, Some((rank, cause))) if cause.kind() == io::ErrorKind::ConnectionReset => self.suspect(rank),
            (_, Some((rank, _))) => self.take_census(rank),
            _ => Ok(()),
        }
    }

    fn beat(&mut self) -> Result<()> {
        // Without heartbeats the detector's time stands still, and it only says whom to watch.
        let now = if self.has_heartbeats { self.start.elapsed() } else { Duration::ZERO };
        while let Some(action) = self.detector.poll(now) {
            match action {
                Action::Send(rank, signal) => {
                    let lines = self.callers.iter().chain(self.ward.iter().flat_map(|ward| &ward.line));
                    lines.filter(|line| line.rank == Some(rank as u32)).for_each(|line| line.send(signal));
                }
                Action::Declare(rank) => self.take_census(rank as u32)?,
                Action::End => self.supervisor.expel(),
            }
        }
        Ok(())
    }

    fn follow_the_ring(&mut self) -> Result<()> {
        let rank = self.detector.watched().map(|rank| rank as u32);
        if rank == self.ward.as_ref().map(|ward| ward.rank) {
            return Ok(());
        }
        self.ward = rank.map(|rank| Ward { rank, line: None, process: None });
        let Some(rank) = rank else { return Ok(()) };
        let (contact, patience) = (self.contact(rank)?, self.pulse.timeout);
        self.aside(move || Input::Called(rank, contact.call(patience)))
    }

    fn on_called(&mut self, rank: u32, reach: Reach) -> Result<()> {
        if self.ward.as_ref().is_none_or(|ward| ward.rank != rank) {
            return Ok(());
        }
        let contact = self.contact(rank)?;
        match (reach, contact.process(&self.own).transpose()) {
            (Reach::Refused, _) => self.declare(rank, "its host says so"),
            (_, Err(cause)) if Errno::from_io_error(&cause) == Some(Errno::SRCH) => {
                self.declare(rank, "its process has ended");
            }
            (Reach::Silent(_), _) => self.take_census(rank)?,
            (Reach::Connected(stream), process) => {
                let line = Line::called(stream, (rank, &contact), self.job.name().index);
                let Ok(line) = line.and_then(|line| line.keep_alive(self.pulse)) else { return self.suspect(rank) };
                line.send(Signal::Watch);
                self.ward = Some(Ward { rank, line: Some(line), process: process.ok().flatten() });
            }
        }
        Ok(())
    }

    /// A connection with the rank has broken. It must go, whether or not that was because it has died.
    fn suspect(&mut self, rank: u32) -> Result<()> {
        if self.given_up.contains(&rank) {
            return Ok(());
        }
        self.give_up(rank);
        self.expel(rank, Input::Silent)
    }

    fn expel(&self, rank: u32, if_silent: fn(u32) -> Input) -> Result<()> {
        let (contact, own_rank, patience) = (self.contact(rank)?, self.job.name().index, self.pulse.timeout);
        self.aside(
            move || {
                if inquest::expel(rank, &contact, own_rank, patience) { Input::Gone(rank) } else { if_silent(rank) }
            },
        )
    }

    fn take_census(&mut self, rank: u32) -> Result<()> {
        // One that is only stopped could write to this host's shared memory when it resumes, before it reads that it must end.
        if let Some(process) =
            self.ward.as_ref().filter(|ward| ward.rank == rank).and_then(|ward| ward.process.as_ref())
        {
            let _ = pidfd_send_signal(process, rustix::process::Signal::KILL);
        }
        self.give_up(rank);
        self.awaiting_census.push(rank);
        if self.awaiting_census.len() > 1 {
            return Ok(());
        }
        let contacts = (0..self.job.size() as u32).map(|rank| self.contact(rank)).collect::<Result<Vec<_>>>()?;
        let patience = self.pulse.timeout;
        self.aside(move || Input::Counted(rank, Census::take(&contacts, patience)))
    }

    fn on_census(&mut self, cause: u32, census: &Census) -> Result<()> {
        if !census.lets_this_side_go_on() {
            self.end_this_side(census);
        }
        census.silent.iter().for_each(|&rank| self.declare(rank, "its host does not answer"));
        for rank in std::mem::take(&mut self.awaiting_census).into_iter().filter(|it| !census.silent.contains(it)) {
            // The others fell silent later, perhaps after their hosts had been called.
            self.expel(rank, if rank == cause { Input::Gone } else { Input::Silent })?;
        }
        Ok(())
    }

    fn end_this_side(&self, census: &Census) -> ! {
        let (own_rank, ours, theirs) = (self.job.name().index, census.answering.len(), census.silent.len());
        self.supervisor
            .log(0, format_args!("is among {ours} ranks that have lost touch with {theirs}, so its side ends"));
        for &rank in census.answering.iter().filter(|&&rank| rank != own_rank) {
            self.contact(rank).iter().for_each(|it| _ = inquest::expel(rank, it, own_rank, Duration::ZERO));
        }
        self.supervisor.expel()
    }

    fn give_up(&mut self, rank: u32) {
        self.given_up.insert(rank);
        self.detector.handle_failure(rank as usize);
    }

    fn declare(&mut self, rank: u32, cause: &str) {
        self.give_up(rank);
        self.supervisor.report_death(ProcessName { index: rank, ..self.job.name() }, Witness::ThisProcess, cause);
    }
}
