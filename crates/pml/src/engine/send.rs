//! Sending.
//!
//! A message is matched by its first frame, so those leave through each peer's backlog in the order of the calls. A
//! short message with nothing before it skips the backlog and needs no request.

use super::credit::{Account, Standing};
use super::faults::failure_of;
use super::peers::Link;
use super::{Engine, Errand, Work};
use crate::transports::Route;
use crate::wire::{self, Address, Announcement, Control, Plane, Refusal};
use crate::{ContextId, Mode, Request, Status};
use keel_base::{Result, error};
use keel_btl::{Header, Offer, Payload, Peer, Transport};
use keel_datatype::Buffer;

/// Frames of pulled data that go to one peer before arriving frames get their turn.
const STREAM_BURST: usize = 8;

/// Where a message goes.
#[derive(Clone, Copy)]
pub(crate) struct Destination {
    /// The sender's context.
    pub context: ContextId,
    pub rank: usize,
    pub address: Address,
}

#[derive(Clone, Copy)]
pub(crate) struct Outgoing {
    pub(super) peer: Peer,
    pub(super) address: Address,
    pub(super) stage: Stage,
    sent: usize,
    pub(super) offer: Option<Offer>,
    pub(super) withdrawal: Option<Withdrawal>,
}

impl Outgoing {
    pub(super) fn plane_and_tag(&self) -> (Plane, i32) {
        (self.address.plane, self.address.envelope.tag())
    }

    /// Makes the message eager, if there is credit for it.
    fn pay(&mut self, account: &mut Account, len: usize) -> bool {
        let is_covered = account.covers(len);
        if is_covered {
            account.spend(len);
            self.stage = Stage::Eager;
        }
        is_covered
    }

    #[inline(always)]
    fn send_eager_piece(&mut self, transport: &mut dyn Transport, buffer: &Buffer) -> Option<bool> {
        let (address, is_first) = (self.address, self.sent == 0);
        self.send_piece(transport, buffer, buffer.len(), |is_last| match (is_first, is_last) {
            (true, true) => address.header(wire::WHOLE),
            (false, true) => address.header(wire::LAST_PART),
            (_, false) => address.header(wire::PART),
        })
    }

    /// Sends the next piece of a message's first `len` bytes, and says whether it was the last. `None` for lack of room.
    #[inline(always)]
    fn send_piece(
        &mut self,
        transport: &mut dyn Transport,
        buffer: &Buffer,
        len: usize,
        header: impl Fn(bool) -> Header,
    ) -> Option<bool> {
        let piece = transport.piece_len(self.peer, buffer, self.sent, len);
        let is_last = self.sent + piece == len;
        transport.send(self.peer, header(is_last), Payload::part(buffer, self.sent, piece)).then(|| {
            self.sent += piece;
            is_last
        })
    }
}

/// Why the receiver has been asked to discard an announcement.
#[derive(Clone, Copy)]
pub(super) enum Withdrawal {
    Cancelled,
    Interrupted(Refusal),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Stage {
    /// Eager if there is credit when its turn comes.
    MayBeEager,
    /// Its credit is spent.
    Eager,
    MustAnnounce,
    Announced,
    Streaming {
        receive: Request,
        len: usize,
    },
    /// It has failed because no receive can match it. A cancel can still turn that into success.
    Undeliverable,
}

/// How far a pump got with one message.
#[derive(PartialEq, Eq)]
enum Step {
    Sent,
    NoRoom,
    Idle,
}

impl Engine {
    /// Sends a contiguous message as one frame, if everything allows.
    #[inline(always)]
    pub fn send_at_once(&mut self, to: Destination, buffer: &Buffer) -> bool {
        let Some(peer) = self.state.contexts.known_peer(to.context, to.rank) else { return false };
        let (state, len) = (&mut self.state.peers[peer], buffer.len());
        let Some(link) = &state.link else { return false };
        let Some(bytes) = Payload::part(buffer, 0, len).contiguous() else { return false };
        let sent = len <= link.whole_limit
            && state.account.covers(len)
            && state.backlog.is_empty()
            && self.transports.send(link.route, peer, to.address.header(wire::WHOLE), bytes);
        if sent {
            state.account.spend(len);
        }
        sent
    }

    pub fn start_send(&mut self, to: Destination, buffer: Buffer, mode: Mode) -> Result<Request> {
        let (peer, link) = match self.resolve(to) {
            // A fault is for the completion to report.
            Err(fault) if fault.is_fault() => {
                let request = self.state.slots.insert(to.context, buffer, Work::Matched);
                self.state.slots.fail(request, Status::EMPTY, fault);
                return Ok(request);
            }
            resolved => resolved?,
        };
        let is_short = buffer.len() <= link.limits.eager;
        let stage = if is_short && mode == Mode::Standard { Stage::MayBeEager } else { Stage::MustAnnounce };
        let mut outgoing = Outgoing { peer, address: to.address, stage, sent: 0, offer: None, withdrawal: None };
        let lacks_credit = is_short && !self.state.peers[peer].account.covers(buffer.len());
        if stage == Stage::MayBeEager && self.send_unqueued(&mut outgoing, link, &buffer) {
            return Ok(Request::COMPLETE);
        }
        let request = self.state.slots.insert(to.context, buffer, Work::Send(outgoing));
        self.state.in_flight += 1;
        self.state.peers[peer].backlog.push_back(request);
        self.state.schedule_pump(peer);
        if lacks_credit {
            // It may have come already.
            self.transports.poll(&mut self.state);
        }
        self.run_errands();
        let slot = &self.state.slots[request];
        if slot.is_complete && slot.error.is_none() {
            self.state.slots.vacate(request);
            return Ok(Request::COMPLETE);
        }
        Ok(request)
    }

    /// Sends an eager message that has nothing before it, as far as there is room, and says whether that was all of it.
    fn send_unqueued(&mut self, send: &mut Outgoing, link: Link, buffer: &Buffer) -> bool {
        let state = &mut self.state.peers[send.peer];
        let is_clear = state.backlog.is_empty() && !state.is_closed && link.route != Route::Loopback;
        if !is_clear || !send.pay(&mut state.account, buffer.len()) {
            return false;
        }
        let transport = self.transports.get(link.route);
        std::iter::from_fn(|| send.send_eager_piece(transport, buffer)).any(|is_last| is_last)
    }

    fn resolve(&mut self, Destination { context: id, rank, address }: Destination) -> Result<(Peer, Link)> {
        let known = self.state.contexts.known_peer(id, rank);
        if let Some((peer, Some(link))) = known.map(|peer| (peer, self.state.peers[peer].link)) {
            return Ok((peer, link));
        }
        let context = &mut self.state.contexts[id];
        let name = context.members.get(rank).ok_or_else(|| error!(Rank, "the communicator has no rank {rank}"))?;
        let peer = self.state.peers.number(name);
        if let Some(refusal) = context.health.refusal(address.plane, address.envelope.tag()) {
            return Err(refusal.error());
        } else if self.state.peers[peer].has_failed {
            return Err(failure_of(name));
        } else if !context.health.is_broken && !context.health.is_revoked {
            context.remember_peer(rank, peer);
        }
        Ok((peer, self.connect(peer)?))
    }

    /// Sends what is queued for a peer, as far as there is room, and says whether that was anything.
    pub(super) fn pump(&mut self, peer: Peer) -> bool {
        let is_gone = self.state.peers[peer].is_closed || self.state.peers[peer].has_failed;
        let Some(link) = (!is_gone).then(|| self.link_or_lose(peer)).flatten() else {
            self.state.peers[peer].is_pump_scheduled = false;
            self.state.abandon_queues(peer);
            return true;
        };
        let (mut busy, mut burst) = (false, 0..STREAM_BURST);
        loop {
            let mut step = self.send_control(peer, link);
            if step == Step::Idle {
                step = self.send_from_notes(peer, link);
            }
            if step == Step::Idle {
                step = self.send_from_backlog(peer, link);
            }
            if step == Step::Idle && !self.state.peers[peer].streams.is_empty() {
                step = if burst.next().is_some() { self.send_from_stream(peer, link) } else { Step::NoRoom };
            }
            match step {
                Step::Sent => busy = true,
                Step::NoRoom => break self.state.errands.push_back(Errand::Pump(peer)),
                Step::Idle => break self.state.peers[peer].is_pump_scheduled = false,
            }
        }
        busy
    }

    fn send_control(&mut self, peer: Peer, link: Link) -> Step {
        let queue = &mut self.state.peers[peer].control;
        let Some((header, words)) = queue.front().map(|control| control.encode()) else { return Step::Idle };
        if !self.transports.get(link.route).send(peer, header, Payload::bytes(words.as_flattened())) {
            return Step::NoRoom;
        }
        queue.pop_front();
        Step::Sent
    }

    fn send_from_notes(&mut self, peer: Peer, link: Link) -> Step {
        let notes = &mut self.state.peers[peer].notes;
        let Some((kind, note)) = notes.front_mut() else { return Step::Idle };
        let len = note.len().min(link.limits.payload);
        let header = Header((*kind).into(), (len == note.len()).into());
        if !self.transports.get(link.route).send(peer, header, Payload::bytes(&note[..len])) {
            return Step::NoRoom;
        }
        note.drain(..len);
        notes.pop_front_if(|(_, note)| note.is_empty());
        Step::Sent
    }

    fn send_from_backlog(&mut self, peer: Peer, link: Link) -> Step {
        let state = &mut self.state.peers[peer];
        let Some(&request) = state.backlog.front() else {
            if !std::mem::take(&mut state.is_owed_farewell) {
                return Step::Idle;
            }
            state.control.push_back(Control::NoMore);
            return Step::Sent;
        };
        let slot = &mut self.state.slots[request];
        let (Work::Send(send), len) = (&mut slot.work, slot.buffer.len()) else {
            unreachable!("a backlog holds sends")
        };
        if send.stage == Stage::MayBeEager && !send.pay(&mut state.account, len) {
            match state.account.standing {
                Standing::Refused => send.stage = Stage::MustAnnounce,
                Standing::AwaitsAnswer => return Step::Idle,
                Standing::MayAsk => {
                    state.control.push_back(state.account.ask(len));
                    return Step::Sent;
                }
            }
        }
        let transport = self.transports.get(link.route);
        if send.stage == Stage::MustAnnounce {
            if send.offer.is_none() && len > link.limits.payload {
                send.offer = transport.offer(peer, &slot.buffer);
            }
            let words = Announcement { send: request, len, offer: send.offer }.encode();
            if !transport.send(peer, send.address.header(wire::ANNOUNCE), Payload::bytes(words.as_flattened())) {
                return Step::NoRoom;
            }
            send.stage = Stage::Announced;
            state.backlog.pop_front();
            return Step::Sent;
        }
        let Some(is_last) = send.send_eager_piece(transport, &slot.buffer) else { return Step::NoRoom };
        if is_last {
            self.state.peers[peer].backlog.pop_front();
            self.state.finish_send(request, Status::EMPTY);
        }
        Step::Sent
    }

    fn send_from_stream(&mut self, peer: Peer, link: Link) -> Step {
        let request = self.state.peers[peer].streams[0];
        if let Some(&mut Outgoing { stage: Stage::Streaming { receive, len }, offer, .. }) =
            self.state.outgoing(request)
        {
            let slot = &mut self.state.slots[request];
            let Work::Send(send) = &mut slot.work else { unreachable!("only sends are pulled") };
            match send.send_piece(self.transports.get(link.route), &slot.buffer, len, |_| wire::data_header(receive)) {
                None => return Step::NoRoom,
                Some(false) => return Step::Sent,
                // With an offer out, the receiver may still be reading the buffer.
                Some(true) if offer.is_some() => {}
                Some(true) => self.state.finish_send(request, Status::EMPTY),
            }
        }
        self.state.peers[peer].streams.pop_front();
        Step::Sent
    }
}
