//! All connections of a process, behind one epoll descriptor that wakes a sleeper whenever a poll has work.

mod focus;
mod link;
pub(crate) mod offers;

use crate::courier::{Collector, Order, Poster};
use crate::setup::{Outcome, Target};
use crate::socket;
use crate::stream::{Record, Spares};
use focus::Focus;
use keel_base::{ProcessName, Result, error};
use keel_btl::{Access, Header, Operation, Payload, Peer, Sink, Start};
use link::{Ending, Link, State, explain_end};
use offers::Offers;
use rustc_hash::FxHashMap;
use rustix::event::epoll::{self, EventData, EventFlags};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::Errno;
use std::collections::VecDeque;
use std::mem::MaybeUninit;
use std::os::fd::OwnedFd;
use std::sync::Arc;
use std::time::{Duration, Instant};

/// Marks the courier's bell among the links' numbers.
const BELL: u64 = u64::MAX;
/// A dying process closes its sockets before its launcher hears of it. The launcher knows the cause, so it goes first.
const FAILURE_DELAY: Duration = Duration::from_millis(500);
/// The most that closing waits for the peers' kernels to acknowledge the last bytes.
const LINGER: Duration = Duration::from_secs(5);

/// Looks up how to reach a process.
pub(crate) type Locate = Box<dyn Fn(ProcessName) -> Result<Target> + Send>;

pub(crate) struct Links {
    links: Vec<Link>,
    by_name: FxHashMap<ProcessName, usize>,
    /// Good for the peers that have been introduced.
    by_peer: Vec<usize>,
    pub offers: Offers,
    epoll: Arc<OwnedFd>,
    focus: Focus,
    /// The one open link that is not in the epoll set. Every poll reads it.
    unwatched: Option<usize>,
    locate: Locate,
    pub orders: Poster<Order>,
    outcomes: Collector<Outcome>,
    /// How many links are watched for room to write.
    stuck: usize,
    is_courier_visiting: bool,
    /// What the sink has yet to hear: gets that have failed, and the links that have, each with the time to tell.
    failed_gets: Vec<u64>,
    failures: VecDeque<(Instant, usize, keel_base::Error)>,
    spares: Spares,
    scratch: Vec<u8>,
}

impl Links {
    pub fn new(
        epoll: Arc<OwnedFd>,
        locate: Locate,
        orders: Poster<Order>,
        outcomes: Collector<Outcome>,
    ) -> Result<Self, Errno> {
        epoll::add(&epoll, &outcomes.bell, EventData::new_u64(BELL), EventFlags::IN)?;
        Ok(Self {
            links: Vec::new(),
            by_name: FxHashMap::default(),
            by_peer: Vec::new(),
            offers: Offers::default(),
            epoll,
            focus: Focus::default(),
            unwatched: None,
            locate,
            orders,
            outcomes,
            stuck: 0,
            is_courier_visiting: false,
            failed_gets: Vec::new(),
            failures: VecDeque::new(),
            spares: Spares::new(),
            scratch: Vec::new(),
        })
    }

    fn named(&mut self, name: ProcessName) -> usize {
        *self.by_name.entry(name).or_insert_with(|| {
            self.links.push(Link::new(name));
            self.links.len() - 1
        })
    }

    pub fn introduce(&mut self, peer: Peer, name: ProcessName) {
        let at = self.named(name);
        self.links[at].peer = Some(peer);
        self.by_peer.resize(self.by_peer.len().max(peer.index() + 1), usize::MAX);
        self.by_peer[peer.index()] = at;
    }

    /// The peer's link, dialled if need be. `None` if it is gone.
    #[inline]
    fn link_to(&mut self, peer: Peer) -> Option<usize> {
        let at = self.by_peer[peer.index()];
        if let State::Unconnected = self.links[at].state {
            self.links[at].state = State::Dialling;
            match (self.locate)(self.links[at].name) {
                Ok(target) => self.orders.post(Order::Dial(target)),
                Err(cause) => self.fail(at, cause),
            }
        }
        (!matches!(self.links[at].state, State::Gone)).then_some(at)
    }

    #[inline]
    pub fn send(&mut self, peer: Peer, header: Header, payload: Payload<'_>) -> bool {
        let Some(at) = self.link_to(peer) else { return true };
        let link = &mut self.links[at];
        if link.outbox.is_full() {
            return false;
        }
        link.send(header, payload, &mut self.scratch);
        self.flush(at);
        true
    }

    pub fn access(&mut self, Access { peer, offer, offset, local, operation, token }: Access) -> Start {
        if operation != Operation::Get {
            return Start::Refused;
        }
        let Some(at) = self.link_to(peer) else { return Start::Refused };
        let link = &mut self.links[at];
        if link.outbox.is_full() {
            return Start::Busy;
        }
        link.outbox.copy(&Record::Get { offer: offer.0[0], offset, len: local.len() }.encode());
        link.inbox.expect(token, local);
        self.flush(at);
        Start::Started
    }

    /// Writes what waits for a link, sees to it that the rest follows, and says whether anything went.
    #[inline]
    fn flush(&mut self, at: usize) -> bool {
        let link = &mut self.links[at];
        if link.outbox.is_empty() && !link.is_stuck {
            return false;
        }
        let has_written = link.flush();
        let is_stuck = !link.outbox.is_empty();
        if is_stuck {
            self.watch_all();
        }
        let link = &mut self.links[at];
        let Some(socket) = link.socket().filter(|_| is_stuck != link.is_stuck) else { return has_written };
        let events = if is_stuck { EventFlags::IN | EventFlags::OUT } else { EventFlags::IN };
        epoll::modify(&self.epoll, socket, EventData::new_u64(at as u64), events).expect("an open link is watched");
        link.is_stuck = is_stuck;
        self.stuck = if is_stuck { self.stuck + 1 } else { self.stuck - 1 };
        if is_stuck && !std::mem::replace(&mut self.is_courier_visiting, true) {
            self.orders.post(Order::Visit);
        }
        has_written
    }

    #[inline]
    pub fn poll(&mut self, sink: &mut dyn Sink) -> bool {
        let busy = match self.focus.favourite().filter(|_| self.stuck == 0) {
            Some(at) => self.receive(at, sink),
            None => self.poll_all(sink) | self.unwatched.is_some_and(|at| self.receive(at, sink)),
        };
        busy | (!(self.failed_gets.is_empty() && self.failures.is_empty()) && self.report_failures(sink))
    }

    fn poll_all(&mut self, sink: &mut dyn Sink) -> bool {
        let mut events = [MaybeUninit::uninit(); 64];
        let Ok((events, _)) = epoll::wait(&self.epoll, &mut events, Some(&Timespec::default())) else { return false };
        for &epoll::Event { flags, data, .. } in events.iter() {
            if data.u64() == BELL {
                self.outcomes.bell.silence();
                self.take_outcomes();
            } else if flags == EventFlags::OUT || !self.receive(data.u64() as usize, sink) {
                self.flush(data.u64() as usize);
            }
        }
        !events.is_empty()
    }

    /// If anything came, it also writes what waits, which includes the answers to gets.
    #[inline]
    fn receive(&mut self, at: usize, sink: &mut dyn Sink) -> bool {
        match self.links[at].receive(sink, &self.offers, &mut self.spares) {
            Ok(false) => return false,
            Ok(true) => {
                if self.focus.note_arrival(at) && self.stuck == 0 {
                    self.unwatch(at);
                } else if self.unwatched.is_some() {
                    self.watch_all();
                }
                self.flush(at);
            }
            Err(Ending::Closed) => {
                self.end(at);
                self.report_failures(sink);
                let peer = self.links[at].number(sink);
                sink.closed(peer);
            }
            Err(Ending::Failed(cause)) => self.fail(at, cause),
        }
        true
    }

    /// This undoes `prepare_to_sleep`, so only a poll that has found something may do it.
    #[inline]
    fn unwatch(&mut self, at: usize) {
        if self.unwatched.is_none() && self.links[at].socket().is_some_and(|it| epoll::delete(&self.epoll, it).is_ok())
        {
            self.unwatched = Some(at);
        }
    }

    fn watch_all(&mut self) {
        self.focus.widen();
        if let Some(at) = self.unwatched.take() {
            self.watch(at);
        }
    }

    fn watch(&mut self, at: usize) {
        let add = |socket| epoll::add(&self.epoll, socket, EventData::new_u64(at as u64), EventFlags::IN);
        if let Some(Err(cause)) = self.links[at].socket().map(add) {
            self.fail(at, error!(Other, "cannot watch its socket: {cause}"));
        }
    }

    fn take_outcomes(&mut self) -> bool {
        let mut has_any = false;
        while let Some((name, outcome)) = self.outcomes.next() {
            has_any = true;
            let at = self.named(name);
            if !matches!(self.links[at].state, State::Gone) {
                match outcome {
                    Ok(socket) => self.links[at].state = State::Open(socket),
                    Err(cause) => self.fail(at, cause),
                }
                self.watch(at);
                self.flush(at);
            }
        }
        has_any
    }

    #[cold]
    fn fail(&mut self, at: usize, cause: keel_base::Error) {
        self.end(at);
        self.failures.push_back((Instant::now() + FAILURE_DELAY, at, cause));
    }

    #[cold]
    fn report_failures(&mut self, sink: &mut dyn Sink) -> bool {
        let mut busy = !self.failed_gets.is_empty();
        self.failed_gets.drain(..).for_each(|token| sink.accessed(token, false));
        while let Some((_, at, cause)) = self.failures.pop_front_if(|(due, ..)| *due <= Instant::now()) {
            let peer = self.links[at].number(sink);
            sink.failed(peer, cause);
            busy = true;
        }
        busy
    }

    fn end(&mut self, at: usize) {
        let link = &mut self.links[at];
        if let State::Open(socket) = std::mem::replace(&mut link.state, State::Gone) {
            // Closing alone does neither while a forked child holds the socket too.
            _ = epoll::delete(&self.epoll, &socket);
            _ = rustix::net::shutdown(&socket, rustix::net::Shutdown::Write);
        }
        self.stuck -= usize::from(std::mem::take(&mut link.is_stuck));
        link.outbox = Default::default();
        self.failed_gets.extend(std::mem::take(&mut link.inbox).abandon());
    }

    pub fn forget(&mut self, peer: Peer) {
        if let Some(at) = self.links.iter().position(|link| link.peer == Some(peer)) {
            self.end(at);
            self.failures.retain(|&(_, failed, _)| failed != at);
            self.orders.post(Order::Forget(self.links[at].name));
        }
    }

    pub fn prepare_to_sleep(&mut self) -> bool {
        self.watch_all();
        let has_events = poll(&mut [PollFd::new(&self.epoll, PollFlags::IN)], Some(&Timespec::default())) != Ok(0);
        !has_events && self.failed_gets.is_empty()
    }

    /// A failure that has not been reported stands for frames that will never arrive.
    pub fn is_flushed(&self) -> bool {
        self.failures.is_empty() && self.links.iter().all(|link| link.outbox.is_empty())
    }

    /// The courier's part of a poll, which needs no sink. Says whether anything has changed.
    pub fn deputize(&mut self) -> bool {
        let has_outcomes = self.take_outcomes();
        (0..self.links.len()).fold(has_outcomes, |has_changed, at| self.flush(at) | has_changed)
    }

    /// After false, the courier is told when that changes.
    pub fn needs_visits(&mut self) -> bool {
        self.is_courier_visiting = self.stuck > 0;
        self.is_courier_visiting
    }

    /// Fails the links whose hosts are silent for the second time: at the first, an answer may be on its way.
    pub fn check_hosts(&mut self, timeout: Duration) -> bool {
        let failures = self.failures.len();
        for at in 0..self.links.len() {
            let link = &mut self.links[at];
            let is_silent = link.socket().is_some_and(|socket| socket::is_unanswered(socket, timeout));
            if std::mem::replace(&mut link.is_suspect, is_silent) && is_silent {
                self.fail(at, explain_end(Some(Errno::TIMEDOUT)));
            }
        }
        self.failures.len() > failures
    }

    pub fn connection_count(&self) -> usize {
        self.links.iter().filter(|link| matches!(link.state, State::Open(_) | State::Gone)).count()
    }

    /// Says goodbye on every connection. A closed socket answers late bytes with a reset and drops what it has not
    /// delivered, so each stays open until the peer's kernel has everything, or the peer has closed too.
    pub fn close(&mut self) {
        self.take_outcomes();
        self.links.iter_mut().for_each(|link| link.outbox.copy(&Record::Goodbye.encode()));
        let (deadline, mut discarded) = (Instant::now() + LINGER, vec![0; 64 << 10]);
        while self.links.iter().any(|link| link.socket().is_some()) {
            for at in 0..self.links.len() {
                let link = &mut self.links[at];
                link.flush();
                let is_over = link.socket().is_some_and(|socket| {
                    !matches!(rustix::io::read(socket, &mut discarded[..]), Ok(1..) | Err(Errno::AGAIN))
                        || link.outbox.is_empty() && socket::is_acknowledged(socket)
                });
                if is_over || Instant::now() > deadline {
                    self.end(at);
                }
            }
            std::thread::sleep(Duration::from_micros(200));
        }
    }
}
