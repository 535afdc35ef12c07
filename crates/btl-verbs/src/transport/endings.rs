//! How connections end: by a goodbye, a failed request or an asynchronous event. Each end is reported once.

use super::connections::between;
use super::{Phase, Report, Verbs};
use crate::ibv::{Completion, Event, Span};
use crate::tag::{Kind, Tag};
use keel_base::{Error, error};
use keel_btl::{Operation, Peer};
use std::fmt::Display;
use std::time::{Duration, Instant};

/// How long a closing process waits for its goodbyes to be acknowledged. Only a dead peer makes it wait that long.
const GOODBYE_WAIT: Duration = Duration::from_secs(2);
/// How often a process that waits for credit checks that its peer is still there.
const PROBE_INTERVAL: Duration = Duration::from_secs(1);

impl Verbs {
    /// Stops all traffic with a peer, and frees what it holds. False if that has been done before.
    #[cold]
    pub(super) fn end(&mut self, peer: Peer) -> bool {
        let Some(link) = self.links.get(peer) else {
            let is_news = !self.links.written_off.contains(&peer);
            self.links.written_off.extend(is_news.then_some(peer));
            return is_news;
        };
        if std::mem::replace(&mut link.phase, Phase::Ended) == Phase::Ended {
            return false;
        }
        // This fails only for a pair that was never joined or a device that is gone, and neither has traffic.
        link.pair.halt().ok();
        link.flow.abandon(&mut self.buffers.free);
        let accesses = std::mem::take(&mut link.accesses);
        self.abandon_accesses(accesses);
        self.calling.retain(|&other| other != peer);
        true
    }

    pub(super) fn lose(&mut self, peer: Peer, cause: Error) {
        if self.end(peer) {
            self.reports.push_back(Report::Failed(peer, cause));
        }
    }

    /// Ends a link with an error that names both ends.
    #[cold]
    pub(super) fn fail(&mut self, peer: Peer, cause: impl Display) {
        if let Some(link) = self.links.get(peer) {
            let cause = between(&self.address, &link.remote.address, cause);
            self.lose(peer, cause);
        }
    }

    /// Something that all connections share has failed.
    #[cold]
    pub(super) fn break_down(&mut self, cause: impl Display) {
        let cause = self.breakdown.get_or_insert(error!(Other, "verbs on {}: {cause}", self.address)).clone();
        self.links.peers().into_iter().for_each(|peer| self.lose(peer, cause.clone()));
    }

    #[cold]
    pub(super) fn on_failure(&mut self, completion: &Completion) {
        let cause = completion.cause();
        match Tag::of(completion.id) {
            Tag::Send(peer, _) | Tag::Piece(peer, _) if completion.timed_out() => self.fail(
                peer,
                format_args!(
                    "{cause}. The peer has died, or the network has stopped carrying its packets; on a congested one, \
                     raise btl_verbs_ack_timeout"
                ),
            ),
            Tag::Send(peer, _) | Tag::Piece(peer, _) => self.fail(peer, cause),
            Tag::Arrival(buffer) => {
                self.recycle(buffer);
                self.fail_pair(completion.pair, &cause);
            }
            Tag::DatagramArrival(_) | Tag::DatagramSend(_) => {
                self.break_down(format_args!("a datagram failed: {cause}"))
            }
        }
    }

    fn fail_pair(&mut self, number: u32, cause: &str) {
        if let Some(&peer) = self.links.by_pair.get(&number) {
            self.fail(peer, cause);
        }
    }

    /// Finds the trouble that no completion would bring.
    #[cold]
    pub(super) fn look_for_trouble(&mut self) {
        self.idle_polls = 0;
        self.read_events();
        if self.last_probe.elapsed() >= PROBE_INTERVAL {
            self.last_probe = Instant::now();
            self.links.peers().into_iter().for_each(|peer| self.probe(peer));
        }
    }

    /// A write of no bytes needs no key and no receive buffer, so a live peer's device answers it by itself.
    fn probe(&mut self, peer: Peer) {
        let Some(link) = self.links.up(peer).filter(|link| link.flow.needs_probe()) else { return };
        let (id, nothing) = (Tag::Send(peer, link.flow.post(true)).to_id(), Span { address: 0, len: 0, key: 0 });
        // SAFETY: it names no memory.
        let posted = unsafe { link.pair.access(id, Operation::Put, nothing, nothing) };
        self.check_post(peer, posted);
    }

    fn read_events(&mut self) {
        while let Some(event) = self.device.next_event() {
            match event {
                Event::PairFailed { number, cause } => self.fail_pair(number, &cause),
                Event::DeviceFailed { cause } => self.break_down(cause),
                // Connections ride out a short loss. After a longer one, their requests fail.
                Event::PortDown { number } if number == self.path.port.into() => {
                    self.site.notice(&format!("the link of {} has gone down", self.address));
                }
                Event::PortDown { .. } => {}
            }
        }
    }

    /// A pair that is destroyed drops what it has not sent, so each goodbye is seen through: until the peer's device
    /// acknowledges it, or the peer's own goodbye shows that it is not needed.
    pub(super) fn say_goodbye(&mut self) {
        let mut waiting = self.links.peers();
        waiting.iter().for_each(|&peer| self.send_bare(peer, Kind::Goodbye, true));
        let deadline = Instant::now() + GOODBYE_WAIT;
        while !waiting.is_empty() && Instant::now() < deadline {
            if !self.has_completions() {
                std::thread::yield_now();
            }
            while let Some(completion) = self.next_completion() {
                self.on_last_completion(&completion);
            }
            waiting.retain(|&peer| self.links.up(peer).is_some_and(|link| !link.flow.is_idle()));
        }
    }

    fn on_last_completion(&mut self, completion: &Completion) {
        match Tag::of(completion.id) {
            _ if !completion.succeeded() => self.on_failure(completion),
            Tag::Send(peer, retires) | Tag::Piece(peer, retires) => {
                if let Some(link) = self.links.up(peer) {
                    link.flow.on_completion(retires, &mut self.buffers.free);
                }
            }
            Tag::Arrival(buffer) => {
                self.recycle(buffer);
                if let Some((Kind::Goodbye, _)) = Kind::of(completion.note())
                    && let Some(&peer) = self.links.by_pair.get(&completion.pair)
                {
                    self.end(peer);
                }
            }
            Tag::DatagramArrival(_) | Tag::DatagramSend(_) => {}
        }
    }
}
