//! What this process keeps for each process that it has had contact with.

use super::credit::Account;
use super::receive::Partial;
use super::{Engine, Errand, State};
use crate::Request;
use crate::transports::Route;
use crate::wire::Control;
use keel_base::{Error, ProcessName, Result};
use keel_btl::{Limits, Peer, Transport, Unloader};
use rustc_hash::FxHashMap;
use std::collections::VecDeque;
use std::ops::{Index, IndexMut};

pub(super) struct PeerState {
    pub name: ProcessName,
    /// Chosen when the first frame is sent.
    pub link: Option<Link>,
    pub account: Account,
    /// Sends whose first frame, or whose eager data, has yet to go, in the order that they must match in.
    pub backlog: VecDeque<Request>,
    /// Sends that the peer has pulled. One that ended meanwhile is skipped.
    pub streams: VecDeque<Request>,
    pub control: VecDeque<Control>,
    /// Each with its kind of frame.
    pub notes: VecDeque<(u8, Vec<u8>)>,
    pub arriving_note: Vec<u8>,
    pub is_pump_scheduled: bool,
    /// The eager message that is arriving in pieces.
    pub partial: Option<Partial>,
    pub unloader: Unloader,
    /// It waits to hear that the backlog is empty for good.
    pub is_owed_farewell: bool,
    pub is_closed: bool,
    pub has_failed: bool,
    /// Why the transports lost it, if it belongs to another job.
    pub ending: Option<Error>,
}

#[derive(Clone, Copy)]
pub(super) struct Link {
    pub route: Route,
    /// The longest message that is eager and one frame.
    pub whole_limit: usize,
    pub limits: Limits,
}

pub(super) struct Peers {
    states: Vec<PeerState>,
    numbers: FxHashMap<ProcessName, Peer>,
    first_window: usize,
}

impl Peers {
    pub fn new(first_window: usize) -> Self {
        Self { states: Vec::new(), numbers: FxHashMap::default(), first_window }
    }

    pub fn all(&self) -> impl Iterator<Item = Peer> + use<> {
        (0..self.states.len() as u32).map(Peer)
    }

    pub fn number(&mut self, name: ProcessName) -> Peer {
        *self.numbers.entry(name).or_insert_with(|| {
            self.states.push(PeerState {
                name,
                link: None,
                account: Account::new(self.first_window),
                backlog: VecDeque::new(),
                streams: VecDeque::new(),
                control: VecDeque::new(),
                is_pump_scheduled: false,
                partial: None,
                unloader: Unloader::default(),
                is_owed_farewell: false,
                is_closed: false,
                has_failed: false,
                ending: None,
                notes: VecDeque::new(),
                arriving_note: Vec::new(),
            });
            Peer(self.states.len() as u32 - 1)
        })
    }
}

impl Index<Peer> for Peers {
    type Output = PeerState;

    #[inline(always)]
    fn index(&self, peer: Peer) -> &PeerState {
        &self.states[peer.index()]
    }
}

impl IndexMut<Peer> for Peers {
    #[inline(always)]
    fn index_mut(&mut self, peer: Peer) -> &mut PeerState {
        &mut self.states[peer.index()]
    }
}

impl Engine {
    pub(super) fn connect(&mut self, peer: Peer) -> Result<Link> {
        let state = &mut self.state.peers[peer];
        if let Some(link) = state.link {
            return Ok(link);
        }
        let (route, limits) = self.transports.connect(peer, state.name)?;
        Ok(*state.link.insert(Link { route, whole_limit: limits.payload.min(limits.eager), limits }))
    }

    /// The name of the transport that has carried this process's frames to another.
    pub fn transport_used_for(&self, name: ProcessName) -> Option<&'static str> {
        let peer = *self.state.peers.numbers.get(&name)?;
        self.transports.name_of(self.state.peers[peer].link?.route)
    }

    /// The link for a frame whose failure no caller could be told of.
    pub(super) fn link_or_lose(&mut self, peer: Peer) -> Option<Link> {
        self.connect(peer).map_err(|cause| self.state.lose(peer, cause)).ok()
    }

    pub(super) fn transport_to(&mut self, peer: Peer) -> &mut dyn Transport {
        self.transports.get(self.state.peers[peer].link.expect("offers and fetches follow a connection").route)
    }
}

impl State {
    pub(super) fn tell(&mut self, peer: Peer, control: Control) {
        self.peers[peer].control.push_back(control);
        self.schedule_pump(peer);
    }

    pub(super) fn schedule_pump(&mut self, peer: Peer) {
        if !std::mem::replace(&mut self.peers[peer].is_pump_scheduled, true) {
            self.errands.push_back(Errand::Pump(peer));
        }
    }
}
