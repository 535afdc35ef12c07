//! The transport's state, and its side of the [`Transport`] contract. The work is in the files beside this one.

mod accesses;
mod buffers;
mod connections;
mod datagrams;
mod endings;
mod frames;
mod opening;
mod progress;
mod sleep;

pub use opening::open;

use crate::address::Address;
use crate::flow::Flow;
use crate::handshake::Handshake;
use crate::ibv::{CompletionQueue, Device, Path, ReliablePair, Rights, Route};
use crate::pinning::Pins;
use accesses::Accesses;
use buffers::Buffers;
use connections::Remote;
use datagrams::Datagrams;
use keel_base::{Error, ProcessName, Result};
use keel_btl::{Access, Header, Limits, Offer, Payload, Peer, Sink, Site, Start, Transport, Wakeup};
use keel_datatype::Buffer;
use opening::Config;
use progress::Batch;
use rustc_hash::FxHashMap;
use sleep::Alarm;
use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

/// The `verbs` transport of one process. Its queue pairs come first, and so are dropped before the memory they use.
pub struct Verbs {
    datagrams: Datagrams,
    links: Links,
    buffers: Buffers,
    pins: Pins,
    completions: Arc<CompletionQueue>,
    completion_depth: u32,
    batch: Batch,
    alarm: Alarm,
    device: Arc<Device>,
    site: Arc<dyn Site>,
    config: Config,
    address: Address,
    /// The local half of every path.
    path: Path,
    opened: Instant,
    /// Kept from `reaches` for the `connect` that follows it.
    last_lookup: RefCell<Option<Remote>>,
    /// The peers whose handshake is under way.
    calling: Vec<Peer>,
    /// The peers with an access that is not yet posted whole.
    streaming: Vec<Peer>,
    reports: VecDeque<Report>,
    /// Set when `is_flushed` has found frames whose arrival no completion will tell of.
    wants_markers: Cell<bool>,
    /// Why nothing works any more.
    breakdown: Option<Error>,
    idle_polls: u32,
    last_probe: Instant,
    counters: Counters,
}

/// A connection. One that has ended stays, because destroying its pair could lose the receive buffers it has taken.
struct Link {
    pair: ReliablePair,
    flow: Flow,
    phase: Phase,
    handshake: Handshake,
    first_sequence: u32,
    route: Route,
    remote: Remote,
    accesses: Accesses,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Phase {
    Connecting,
    Up,
    Ended,
}

#[derive(Default)]
struct Links {
    by_peer: Vec<Option<Box<Link>>>,
    by_pair: FxHashMap<u32, Peer>,
    /// Peers that failed or were forgotten before they had a link.
    written_off: Vec<Peer>,
}

impl Links {
    #[inline(always)]
    fn get(&mut self, peer: Peer) -> Option<&mut Link> {
        self.by_peer.get_mut(peer.index())?.as_deref_mut()
    }

    #[inline(always)]
    fn up(&mut self, peer: Peer) -> Option<&mut Link> {
        self.get(peer).filter(|link| link.phase == Phase::Up)
    }

    fn is_connecting(&mut self, peer: Peer) -> bool {
        self.get(peer).is_some_and(|link| link.phase == Phase::Connecting)
    }

    fn iter(&self) -> impl Iterator<Item = &Link> {
        self.by_peer.iter().flatten().map(|link| &**link)
    }

    fn peers(&self) -> Vec<Peer> {
        self.by_pair.values().copied().collect()
    }
}

/// What the next poll has to tell.
enum Report {
    Accessed { token: u64, succeeded: bool },
    Closed(Peer),
    Failed(Peer, Error),
}

#[derive(Default)]
struct Counters {
    inline_frames: u64,
    copied_frames: u64,
    credit_messages: u64,
    send_completions: u64,
    rdma_bytes: u64,
    copied_rdma_bytes: u64,
    stray_datagrams: u64,
}

impl Transport for Verbs {
    fn limits(&self) -> Limits {
        let Config { payload, eager_limit: eager, .. } = self.config;
        Limits { payload, eager, fetch_delay: Duration::ZERO, needs_fence: true }
    }

    fn description(&self) -> String {
        self.address.to_string()
    }

    fn reaches(&self, name: ProcessName) -> Result<()> {
        self.look_up(name).map(|remote| *self.last_lookup.borrow_mut() = Some(remote))
    }

    fn connect(&mut self, peer: Peer, name: ProcessName) -> Result<()> {
        self.ensure_link(peer, name)?;
        self.repeat_greetings();
        Ok(())
    }

    #[inline]
    fn send(&mut self, peer: Peer, header: Header, payload: Payload<'_>) -> bool {
        self.send_frame(peer, header, payload)
    }

    #[inline]
    fn poll(&mut self, sink: &mut dyn Sink) -> bool {
        self.progress(sink)
    }

    fn wakeup(&self) -> Wakeup<'_> {
        Wakeup::Descriptor(self.alarm.descriptor())
    }

    fn prepare_to_sleep(&mut self) -> bool {
        self.settle()
    }

    fn offer(&mut self, _: Peer, buffer: &Buffer) -> Option<Offer> {
        if buffer.len() < self.config.rdma_threshold { None } else { self.open_memory(buffer, Rights::RemoteRead) }
    }

    fn expose(&mut self, buffer: &Buffer) -> Option<Offer> {
        self.open_memory(buffer, Rights::All)
    }

    fn withdraw(&mut self, offer: Offer) {
        self.close_memory(offer);
    }

    fn access(&mut self, access: Access) -> Start {
        self.start_access(access)
    }

    fn forget(&mut self, peer: Peer) {
        self.end(peer);
        self.continue_accesses();
    }

    fn counters(&self, report: &mut dyn FnMut(&str, u64)) {
        report("connections", self.links.by_pair.len() as u64);
        report("inline_frames", self.counters.inline_frames);
        report("copied_frames", self.counters.copied_frames);
        report("credit_messages", self.counters.credit_messages);
        report("send_completions", self.counters.send_completions);
        report("reposts", self.buffers.reposts);
        report("registrations", self.pins.registrations);
        report("rdma_bytes", self.counters.rdma_bytes);
        report("copied_rdma_bytes", self.counters.copied_rdma_bytes);
        report("stray_datagrams", self.counters.stray_datagrams);
    }

    fn is_flushed(&self) -> bool {
        self.wants_markers.set(self.links.iter().any(|link| link.flow.needs_marker()));
        self.links.iter().all(|link| link.flow.is_flushed())
    }

    fn close(&mut self) {
        self.say_goodbye();
    }
}
