//! The links of one process, as a transport.
//!
//! Only the rings of peers that have spoken lately are polled. The others are parked until their writer knocks, so the
//! cost of a poll does not grow with the job. Going to sleep is parking them all.

use crate::attention::fence_after_raising;
use crate::cells::Cells;
use crate::config::Config;
use crate::inbound::Inbound;
use crate::memory::HostMemory;
use crate::outbound::{Allowance, Outbound};
use crate::ring::INLINE;
use crate::segment::{Host, Segment};
use crate::single_copy::{Share, SingleCopy};
use keel_base::{ProcessName, Result, ensure, error};
use keel_btl::{Access, Header, Limits, Offer, Operation, Payload, Peer, Sink, Start, Transport};
use keel_datatype::Buffer;
use keel_mca::Settings;
use keel_sync::Doorbell;
use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed};

/// Polls between two rounds of chores: some tens of microseconds of spinning.
const POLLS_BETWEEN_CHORES: u32 = 4096;
/// Polling this many idle rings costs less than parking and waking them.
const ALWAYS_POLLED: usize = 8;
const IS_CONNECTED: &str = "a peer is connected before it is sent to";

/// One process's end of the shared-memory transport.
pub struct Shm {
    segment: Arc<Segment>,
    /// By peer number.
    outbound: Vec<Option<Outbound>>,
    /// By peer number.
    cells: Vec<Cells>,
    polled: Vec<Inbound>,
    /// Every writer that has knocked, by its place among the members. `None` if its link is polled or has failed.
    parked: HashMap<usize, Option<Inbound>>,
    /// The peers that this process sends to and has not seen close, with their places among the members.
    open_peers: Vec<(Peer, usize)>,
    /// [`Segment::closed_members`] when none of those had closed.
    closed_before: u64,
    /// Whether a link may be waiting for room.
    has_refused: bool,
    polls_until_chores: u32,
    single_copy: SingleCopy,
    allowance: Allowance,
    config: Config,
}

impl Shm {
    /// Joins the host's segment. It waits for nobody.
    pub fn open(host: Host, settings: &Settings) -> Result<Self> {
        let (crowded, launcher_pid) = (host.crowded, host.launcher_pid);
        let config = Config::new(settings, crowded);
        let segment = Arc::new(Segment::open(host)?);
        let facts = &segment.own_mailbox().facts.0;
        // Crowded ranks sleep often, and a barrier each time would cost more than fencing every frame.
        facts.uses_barrier.store(!crowded && segment.members.len() > 1 && keel_os::barrier::join_host(), Relaxed);
        let single_copy = SingleCopy::new(!crowded, config.huge_pages);
        if config.single_copy {
            single_copy.introduce(&facts.identity, launcher_pid);
        }
        Ok(Self {
            segment,
            outbound: Vec::new(),
            cells: Vec::new(),
            polled: Vec::new(),
            parked: HashMap::new(),
            open_peers: Vec::new(),
            closed_before: 0,
            has_refused: false,
            polls_until_chores: POLLS_BETWEEN_CHORES,
            single_copy,
            allowance: Allowance { ring_size: config.ring_size as u32, bytes_left: config.growth_limit },
            config,
        })
    }

    /// The doorbell that peers ring for this process.
    pub fn doorbell(&self) -> Arc<dyn AsRef<Doorbell> + Send + Sync> {
        self.segment.clone()
    }

    /// The memory that the transport's rings lie in.
    pub fn memory(&self) -> HostMemory {
        HostMemory(Arc::clone(&self.segment))
    }

    /// [`Transport::poll`] for a sink of known type, which is then inlined into the loop over frames.
    #[inline(always)]
    pub fn poll_into<S: Sink + ?Sized>(&mut self, sink: &mut S) -> bool {
        self.polls_until_chores -= 1;
        let mut busy = false;
        if self.polls_until_chores == 0 || self.segment.has_knock() || !self.single_copy.is_idle() {
            busy = self.attend(sink);
        }
        if self.polled.iter().any(Inbound::has_frame) {
            self.drain(sink);
            busy = true;
        }
        busy
    }

    /// [`Transport::send`], with the way of a payload that fits its slot inlined.
    #[inline(always)]
    pub fn send_bytes(&mut self, peer: Peer, header: Header, bytes: &[u8]) -> bool {
        let link = self.outbound[peer.index()].as_mut().expect(IS_CONNECTED);
        bytes.len() <= INLINE && link.push(&self.segment, header, Payload::bytes(bytes)).is_ok()
            || self.send(peer, header, Payload::bytes(bytes))
    }

    #[inline(never)]
    fn drain<S: Sink + ?Sized>(&mut self, sink: &mut S) {
        let mut at = 0;
        while let Some(link) = self.polled.get_mut(at) {
            if link.has_frame() {
                let drained = link.drain(&self.segment, &mut self.cells, sink);
                self.outbound[link.peer.index()].iter_mut().for_each(Outbound::expect_to_answer);
                if let Err(cause) = drained {
                    sink.failed(link.peer, cause);
                    self.polled.swap_remove(at);
                }
            }
            at += 1;
        }
    }

    #[cold]
    fn attend<S: Sink + ?Sized>(&mut self, sink: &mut S) -> bool {
        let mut busy = self.single_copy.advance(&self.segment, sink);
        self.answer_knocks(sink);
        SingleCopy::help(&self.segment);
        if self.polls_until_chores == 0 {
            self.polls_until_chores = POLLS_BETWEEN_CHORES;
            busy |= self.report_closed_peers(sink);
            if self.polled.len() > ALWAYS_POLLED {
                self.park(|link| !std::mem::take(&mut link.lively));
            }
        }
        busy
    }

    fn answer_knocks<S: Sink + ?Sized>(&mut self, sink: &mut S) {
        if !self.segment.has_knock() {
            return;
        }
        for writer in self.segment.door(self.segment.own).answer() {
            if let Some(parked) = self.parked.get_mut(&writer) {
                self.polled.extend(parked.take());
            } else if let Some(name) = self.segment.members.get(writer) {
                self.parked.insert(writer, None);
                let peer = sink.admit(name);
                self.make_place_for(peer);
                match Inbound::open(&self.segment, writer, peer) {
                    Ok(link) => self.polled.push(link),
                    Err(cause) => sink.failed(peer, cause),
                }
            }
        }
    }

    /// Stops polling the chosen links, except those that turn out to have a frame. Its fence serves any raised flag.
    fn park(&mut self, choose: impl FnMut(&mut Inbound) -> bool) {
        let chosen: Vec<_> = self.polled.extract_if(.., choose).collect();
        if chosen.is_empty() && !self.has_refused {
            return;
        }
        chosen.iter().for_each(Inbound::turn_away);
        fence_after_raising(self.segment.own_mailbox().facts.0.uses_barrier.load(Relaxed));
        for link in chosen {
            if link.has_frame() {
                self.polled.push(link);
            } else {
                self.parked.insert(link.writer, Some(link));
            }
        }
    }

    fn start_single_copy(&mut self, fetch: Access, senders: Share) -> Start {
        let mut links = self.polled.iter().chain(self.parked.values().flatten());
        let link = links
            .find(|link| link.peer == fetch.peer)
            .filter(|_| self.config.single_copy && fetch.operation == Operation::Get);
        let started = link.is_some_and(|link| self.single_copy.start(&self.segment, link.writer, fetch, senders));
        if started { Start::Started } else { Start::Refused }
    }

    fn refused_links(&mut self) -> impl Iterator<Item = &mut Outbound> {
        self.outbound.iter_mut().flatten().filter(|link| link.refused)
    }

    fn make_place_for(&mut self, peer: Peer) {
        let len = self.outbound.len().max(peer.index() + 1);
        self.outbound.resize_with(len, || None);
        self.cells.resize_with(len, Cells::default);
    }

    fn first_closed_peer(&mut self) -> Option<usize> {
        let closed = Some(self.segment.closed_members()).filter(|&closed| closed != self.closed_before)?;
        let is_closed = |&(_, member): &(Peer, usize)| self.segment.mailbox(member).facts.0.closed.load(Acquire);
        let first = self.open_peers.iter().position(is_closed);
        if first.is_none() {
            self.closed_before = closed;
        }
        first
    }

    fn report_closed_peers<S: Sink + ?Sized>(&mut self, sink: &mut S) -> bool {
        let before = self.open_peers.len();
        while let Some(at) = self.first_closed_peer() {
            let (peer, member) = self.open_peers.swap_remove(at);
            self.answer_knocks(sink);
            while self.polled.iter().any(|link| link.writer == member && link.has_frame()) {
                self.drain(sink);
            }
            sink.closed(peer);
        }
        self.open_peers.len() < before
    }
}

impl Transport for Shm {
    fn limits(&self) -> Limits {
        self.config.limits
    }

    fn reaches(&self, name: ProcessName) -> Result<()> {
        ensure!(self.segment.members.rank_of(name).is_some(), Other, "it serves only processes on one host");
        Ok(())
    }

    fn connect(&mut self, peer: Peer, name: ProcessName) -> Result<()> {
        let member = self.segment.members.rank_of(name).ok_or_else(|| error!(Intern, "{name} is on another host"))?;
        self.make_place_for(peer);
        self.outbound[peer.index()] = Some(Outbound::open(&self.segment, member)?);
        self.open_peers.push((peer, member));
        self.closed_before = 0;
        Ok(())
    }

    fn largest_payload(&self, peer: Peer) -> usize {
        let link = self.outbound[peer.index()].as_ref().expect(IS_CONNECTED);
        link.largest_payload().min(self.config.fragment_size)
    }

    fn piece_len(&self, peer: Peer, buffer: &Buffer, sent: usize, len: usize) -> usize {
        let link = self.outbound[peer.index()].as_ref().expect(IS_CONNECTED);
        link.turns.piece_len(buffer.typical_run(), sent, len).min(self.largest_payload(peer))
    }

    #[inline(never)]
    fn send(&mut self, peer: Peer, header: Header, payload: Payload<'_>) -> bool {
        let link = self.outbound[peer.index()].as_mut().expect(IS_CONNECTED);
        let (segment, cells) = (&self.segment, &mut self.cells[peer.index()]);
        if let Err(lack) = link.push_anywhere(segment, cells, header, &payload)
            && !link.make_room_and_push(segment, &mut self.allowance, cells, lack, header, &payload)
        {
            self.has_refused = true;
            return false;
        }
        if payload.len() > INLINE {
            let mut way_back = self.polled.iter().filter(|link| link.peer == peer);
            let is_last = payload.following() == 0;
            if !is_last && link.turns.has_answered {
                way_back.clone().for_each(Inbound::look_ahead);
            }
            link.turns.on_sent(is_last, || way_back.any(Inbound::has_frame));
        }
        true
    }

    fn poll(&mut self, sink: &mut dyn Sink) -> bool {
        self.poll_into(sink)
    }

    fn prepare_to_sleep(&mut self) -> bool {
        if self.has_refused {
            self.has_refused = self.refused_links().inspect(|link| link.ask_for_room()).count() > 0;
        }
        self.park(|_| true);
        let has_room = self.has_refused && self.refused_links().any(Outbound::has_new_room);
        let has_closed_peer = self.first_closed_peer().is_some();
        if has_closed_peer {
            self.polls_until_chores = 1;
        }
        self.polled.is_empty()
            && self.single_copy.can_sleep(&self.segment)
            && !(has_room || has_closed_peer || self.segment.has_knock())
    }

    fn offer(&mut self, _: Peer, buffer: &Buffer) -> Option<Offer> {
        let start = buffer.contiguous().filter(|_| self.config.single_copy)?;
        self.single_copy.carry(buffer);
        Some(Offer([start as u64, 0]))
    }

    fn may_prefer_to_get(&mut self, into: &Buffer) -> bool {
        self.single_copy.carry(into)
    }

    fn access(&mut self, fetch: Access) -> Start {
        self.start_single_copy(fetch, Share::Half)
    }

    fn delegate_get(&mut self, fetch: Access) -> Start {
        self.start_single_copy(fetch, Share::All)
    }

    fn counters(&self, report: &mut dyn FnMut(&str, u64)) {
        report("shared_copies", self.single_copy.shared_copies);
    }

    fn forget(&mut self, peer: Peer) {
        self.single_copy.forget(peer);
        self.outbound.get_mut(peer.index()).map(Option::take);
        self.cells.get_mut(peer.index()).map(std::mem::take);
        self.open_peers.retain(|&(other, _)| other != peer);
        self.polled.retain(|link| link.peer != peer);
        self.parked.values_mut().for_each(|parked| drop(parked.take_if(|link| link.peer == peer)));
    }

    fn close(&mut self) {
        self.segment.close();
    }
}
