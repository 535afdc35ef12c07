//! Making connections: the lookup, the queue pair, and the I/O of the handshake.

use super::opening::{cannot, completions_for, random};
use super::{Accesses, Link, Phase, Verbs};
use crate::address::Address;
use crate::flow::{DEPTH, Flow};
use crate::greeting::Greeting;
use crate::handshake::Handshake;
use crate::ibv::{Endpoint, Path, ReliablePair, Route};
use keel_base::{Error, ProcessName, Result, error};
use keel_btl::{Peer, Secret, Sink};
use std::fmt::Display;
use std::time::Duration;

/// What the launcher knows of a peer.
pub(super) struct Remote {
    pub name: ProcessName,
    pub address: Address,
    secret: Secret,
}

/// An error that names both ends.
pub(super) fn between(own: &Address, other: &Address, cause: impl Display) -> Error {
    error!(Other, "verbs from {own} to {other}: {cause}")
}

fn path_to(own: Path, other: &Address) -> Path {
    Path {
        gid: other.gid.octets(),
        lid: other.lid,
        mtu: own.mtu.min(other.mtu),
        reads: own.reads.min(other.reads),
        is_global: own.is_global || other.needs_gid,
        ..own
    }
}

impl Verbs {
    pub(super) fn look_up(&self, name: ProcessName) -> Result<Remote> {
        if let Some(remote) = self.last_lookup.take().filter(|remote| remote.name == name) {
            return Ok(remote);
        }
        let contact = self.site.contact(name)?;
        let address = Address::decode(&contact.address).ok_or_else(|| {
            error!(Other, "{name} has another version of the verbs transport; install one everywhere")
        })?;
        self.address.reaches(&address)?;
        Ok(Remote { name, address, secret: contact.secret })
    }

    /// Makes a link unless the peer has one or is gone.
    pub(super) fn ensure_link(&mut self, peer: Peer, name: ProcessName) -> Result<()> {
        if self.links.get(peer).is_some() || self.links.written_off.contains(&peer) {
            return Ok(());
        }
        self.breakdown.clone().map_or(Ok(()), Err)?;
        let remote = self.look_up(name)?;
        let route = Route::new(&self.device, &path_to(self.path, &remote.address)).map_err(|cause| {
            let cure = "choose ends that reach each other with btl_verbs_if_include and btl_verbs_gid_index";
            between(&self.address, &remote.address, format_args!("there is no route: {cause}; {cure}"))
        })?;
        self.grow_completions();
        let pair = ReliablePair::new(&self.completions, &self.buffers.queue, DEPTH, self.config.inline_limit as u32);
        let link = Link {
            pair: pair.map_err(cannot("make a verbs queue pair"))?,
            flow: Flow::new(self.address.window, remote.address.window),
            phase: Phase::Connecting,
            handshake: Handshake::NEW,
            first_sequence: random(24).map_err(cannot("get a random number"))?,
            route,
            remote,
            accesses: Accesses::default(),
        };
        self.links.by_peer.resize_with(self.links.by_peer.len().max(peer.index() + 1), || None);
        self.links.by_pair.insert(link.pair.number, peer);
        self.links.by_peer[peer.index()] = Some(Box::new(link));
        self.calling.push(peer);
        Ok(())
    }

    /// A queue that cannot grow still serves: it takes many connections that fail at once to overrun it, and the device
    /// reports that.
    fn grow_completions(&mut self) {
        let (connections, most) = (self.links.by_pair.len() as u32 + 1, self.device.capacity.completions);
        let depth = completions_for(&self.buffers, connections.next_power_of_two()).min(most);
        if depth > self.completion_depth && self.completions.resize(depth).is_ok() {
            self.completion_depth = depth;
        }
    }

    fn greet(&mut self, peer: Peer) {
        let Some(link) = self.links.get(peer) else { return };
        let endpoint = Endpoint { number: link.pair.number, sequence: link.first_sequence };
        let greeting = Greeting { from: self.site.name(), to: link.remote.name, step: link.handshake.step(), endpoint };
        let bytes = greeting.seal(&link.remote.secret);
        // SAFETY: links stay until the transport is dropped, and its datagram pair goes first.
        if let Err(cause) = unsafe { self.datagrams.send(&bytes, &link.route, &link.remote.address) } {
            self.fail(peer, format_args!("cannot send a datagram: {cause}"));
        }
    }

    /// Sends the greetings that are due.
    #[inline(never)]
    pub(super) fn repeat_greetings(&mut self) {
        let now = self.opened.elapsed();
        // Backwards, since a peer that fails leaves the list.
        for at in (0..self.calling.len()).rev() {
            let peer = self.calling[at];
            let Some(Link { handshake, remote, .. }) = self.links.get(peer) else { continue };
            let before = handshake.silence();
            if !handshake.greets(now) {
                continue;
            }
            let has_passed = |limit: Duration| before < limit && limit <= handshake.silence();
            let silent_for = |limit: Duration| {
                format!(
                    "no answer in {limit:?}. Either that process has not been in an MPI call, or these ends do not \
                     reach each other: see btl_verbs_if_include and btl_verbs_gid_index"
                )
            };
            if has_passed(self.config.connect_timeout) {
                self.fail(peer, silent_for(self.config.connect_timeout));
                continue;
            }
            if has_passed(self.config.connect_notice) {
                let silence = between(&self.address, &remote.address, silent_for(self.config.connect_notice));
                self.site.notice(&format!("still waiting for {silence}"));
            }
            self.greet(peer);
        }
    }

    /// How long until a greeting is due.
    pub(super) fn next_greeting(&mut self) -> Option<Duration> {
        let due = self.calling.iter().filter_map(|&peer| self.links.get(peer)?.handshake.due()).min()?;
        Some(due.saturating_sub(self.opened.elapsed()))
    }

    #[inline(never)]
    pub(super) fn on_datagram(&mut self, slot: u64, len: usize, sink: &mut dyn Sink) {
        let datagram = match self.datagrams.take(slot, len) {
            Ok(datagram) => datagram,
            Err(cause) => return self.break_down(format_args!("cannot post a datagram buffer: {cause}")),
        };
        match datagram.and_then(|bytes| Greeting::unseal(&bytes, self.site.name(), &self.site.secret())) {
            Some(greeting) => self.on_greeting(sink.admit(greeting.from), greeting),
            None => self.counters.stray_datagrams += 1,
        }
    }

    fn on_greeting(&mut self, peer: Peer, greeting: Greeting) {
        if let Err(cause) = self.ensure_link(peer, greeting.from) {
            return self.lose(peer, cause);
        }
        let Some(link) = self.links.get(peer).filter(|link| link.phase != Phase::Ended) else { return };
        let reaction = link.handshake.on_greeting(greeting.step, self.opened.elapsed());
        if reaction.joins {
            let path = path_to(self.path, &link.remote.address);
            if let Err(cause) = link.pair.join(&path, self.config.partition, link.first_sequence, greeting.endpoint) {
                return self.fail(peer, format_args!("cannot connect the queue pairs: {cause}"));
            }
        }
        if link.handshake.is_done() {
            self.bring_up(peer);
        }
        if reaction.replies {
            self.greet(peer);
        }
    }

    /// The peer is known to have joined the pairs.
    #[cold]
    pub(super) fn bring_up(&mut self, peer: Peer) {
        if let Some(link) = self.links.get(peer).filter(|link| link.phase == Phase::Connecting) {
            link.handshake.on_frame();
            link.phase = Phase::Up;
            self.calling.retain(|&other| other != peer);
        }
    }
}
