//! What this process keeps for each process that it has had contact with.

use super::credit::Account;
use super::receive::Partial;
use super::{Engine, Errand, State};
use crate::Request;
use crate::transports::Route;
use crate::wire::Control;
use keel_base::{Error, ProcessName, Result};
use keel_btl::{Limits, Peer, Transport};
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
    pub is_pump_scheduled: bool,
    /// The eager message that is arriving in pieces.
    pub partial: Option<Partial>,
    pub is_closed: bool,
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
                is_closed: false,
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
        let route = self.transports.choose(state.name)?;
        let transport = self.transports.get(route);
        transport.connect(peer, state.name)?;
        let limits = transport.limits();
        Ok(*state.link.insert(Link { route, whole_limit: limits.payload.min(limits.eager), limits }))
    }

    /// The link for an answer. No caller could be told if there is none.
    pub(super) fn link_to(&mut self, peer: Peer) -> Link {
        self.connect(peer).unwrap_or_else(|cause| self.state.lose(peer, &cause))
    }

    pub(super) fn transport_to(&mut self, peer: Peer) -> &mut dyn Transport {
        let route = self.link_to(peer).route;
        self.transports.get(route)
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

    /// Ends the job: receives that wait for this peer would otherwise wait for ever.
    #[cold]
    pub(super) fn lose(&self, peer: Peer, cause: &Error) -> ! {
        let message = format!("lost the connection with {}: {cause}", self.peers[peer].name);
        self.job.abort(cause.class() as i32, &message)
    }
}
