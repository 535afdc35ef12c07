//! Sending.
//!
//! A message is matched by its first frame, so those leave through each peer's backlog in the order of the calls. A
//! short message with nothing before it skips the backlog and needs no request.

use super::credit::{Standing, cost};
use super::peers::Link;
use super::{Engine, Errand, State, Work};
use crate::wire::{self, Address, Announcement, Control};
use crate::{ContextId, Mode, Request, Status};
use keel_base::{Members, Result, error};
use keel_btl::{Header, Offer, Payload, Peer};
use keel_datatype::Buffer;

/// Frames of pulled data that go to one peer before arriving frames get their turn.
const STREAM_BURST: usize = 8;
/// A message is cut into this many pieces, where the transport's limits allow, so that both ends copy side by side.
const PIECES: usize = 4;

/// Where a message goes.
#[derive(Clone, Copy)]
pub(crate) struct Destination<'a> {
    /// The sender's context.
    pub context: ContextId,
    pub members: &'a Members,
    pub rank: usize,
    pub address: Address,
}

#[derive(Clone, Copy)]
pub(crate) struct Outgoing {
    peer: Peer,
    address: Address,
    stage: Stage,
    sent: usize,
    offer: Option<Offer>,
    is_cancelled: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Stage {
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
    pub fn send_at_once(&mut self, to: Destination<'_>, buffer: &Buffer) -> bool {
        let Some(peer) = self.state.contexts.known_peer(to.context, to.rank) else { return false };
        let (state, len) = (&mut self.state.peers[peer], buffer.len());
        let Some(link) = &state.link else { return false };
        let sent = buffer.contiguous().is_some()
            && len <= link.whole_limit
            && cost(len) <= state.account.credit
            && state.backlog.is_empty()
            && self.transports.send(link.route, peer, to.address.header(wire::WHOLE), Payload::part(buffer, 0, len));
        if sent {
            state.account.credit -= cost(len);
        }
        sent
    }

    pub fn start_send(&mut self, to: Destination<'_>, buffer: Buffer, mode: Mode) -> Result<Request> {
        let peer = self.resolve(to)?;
        let is_short = buffer.len() <= self.connect(peer)?.limits.eager;
        let stage = if is_short && mode == Mode::Standard { Stage::MayBeEager } else { Stage::MustAnnounce };
        let outgoing = Outgoing { peer, address: to.address, stage, sent: 0, offer: None, is_cancelled: false };
        if self.state.peers[peer].account.credit < cost(buffer.len()) && is_short {
            // The credit may have come already.
            self.transports.poll(&mut self.state);
        }
        let request = self.state.slots.insert(to.context, buffer, Work::Send(outgoing));
        self.state.in_flight += 1;
        self.state.peers[peer].backlog.push_back(request);
        self.state.schedule_pump(peer);
        self.run_errands();
        let slot = &self.state.slots[request];
        if slot.is_complete && slot.error.is_none() {
            self.state.slots.vacate(request);
            return Ok(Request::COMPLETE);
        }
        Ok(request)
    }

    fn resolve(&mut self, Destination { context, members, rank, .. }: Destination<'_>) -> Result<Peer> {
        if let Some(peer) = self.state.contexts.known_peer(context, rank) {
            return Ok(peer);
        }
        let name = members.get(rank).ok_or_else(|| error!(Rank, "there is no rank {rank} among {}", members.len()))?;
        let peer = self.state.peers.number(name);
        self.state.contexts.remember_peer(context, members.len(), rank, peer);
        Ok(peer)
    }

    /// Sends what is queued for a peer, as far as there is room, and says whether that was anything.
    pub(super) fn pump(&mut self, peer: Peer) -> bool {
        if self.state.peers[peer].is_closed {
            self.state.peers[peer].is_pump_scheduled = false;
            self.state.abandon_queues(peer);
            return true;
        }
        let link = self.link_to(peer);
        let (mut busy, mut burst) = (false, 0..STREAM_BURST);
        loop {
            let mut step = self.send_control(peer, link);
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

    fn send_from_backlog(&mut self, peer: Peer, link: Link) -> Step {
        let state = &mut self.state.peers[peer];
        let Some(&request) = state.backlog.front() else { return Step::Idle };
        let slot = &mut self.state.slots[request];
        let (Work::Send(send), len) = (&mut slot.work, slot.buffer.len()) else {
            unreachable!("a backlog holds sends")
        };
        if send.stage == Stage::MayBeEager {
            let account = &mut state.account;
            match (account.credit.checked_sub(cost(len)), account.standing) {
                (Some(left), _) => (account.credit, send.stage) = (left, Stage::Eager),
                (None, Standing::Refused) => send.stage = Stage::MustAnnounce,
                (None, Standing::AwaitsAnswer) => return Step::Idle,
                (None, Standing::MayAsk) => {
                    account.standing = Standing::AwaitsAnswer;
                    state.control.push_back(Control::Ask { shortfall: cost(len) - account.credit });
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
        let (address, is_first) = (send.address, send.sent == 0);
        let header = |is_last| match (is_first, is_last) {
            (true, true) => address.header(wire::WHOLE),
            (false, true) => address.header(wire::LAST_PART),
            (_, false) => address.header(wire::PART),
        };
        let Some(is_last) = self.send_piece(request, link, len, header) else { return Step::NoRoom };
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
            match self.send_piece(request, link, len, |_| wire::data_header(receive)) {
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

    /// Sends the next piece of a message's first `len` bytes, and says whether it was the last. `None` for lack of room.
    fn send_piece(
        &mut self,
        request: Request,
        link: Link,
        len: usize,
        header: impl Fn(bool) -> Header,
    ) -> Option<bool> {
        let slot = &mut self.state.slots[request];
        let Work::Send(send) = &mut slot.work else { unreachable!("only sends have pieces") };
        let transport = self.transports.get(link.route);
        let size = (len / PIECES).next_multiple_of(64).clamp(link.limits.payload, transport.largest_payload(send.peer));
        let piece = size.min(len - send.sent);
        let is_last = send.sent + piece == len;
        transport.send(send.peer, header(is_last), Payload::part(&slot.buffer, send.sent, piece)).then(|| {
            send.sent += piece;
            is_last
        })
    }
}

impl State {
    /// A send that has not completed. Frames may name one that has.
    fn outgoing(&mut self, request: Request) -> Option<&mut Outgoing> {
        match &mut self.slots.find(request).filter(|slot| !slot.is_complete)?.work {
            Work::Send(send) => Some(send),
            _ => None,
        }
    }

    fn finish_send(&mut self, request: Request, status: Status) {
        if let Some(&mut Outgoing { peer, offer: Some(offer), .. }) = self.outgoing(request) {
            self.errands.push_back(Errand::Withdraw(peer, offer));
        }
        self.in_flight -= 1;
        self.slots.complete(request, status);
    }

    pub(super) fn on_pull(&mut self, request: Request, receive: Request, len: usize) {
        if let Some(send) = self.outgoing(request) {
            send.stage = Stage::Streaming { receive, len };
            let peer = send.peer;
            self.peers[peer].streams.push_back(request);
            self.schedule_pump(peer);
        }
    }

    pub(super) fn on_done(&mut self, request: Request) {
        if self.outgoing(request).is_some() {
            self.finish_send(request, Status::EMPTY);
        }
    }

    pub(super) fn on_discarded(&mut self, request: Request) {
        let Some(send) = self.outgoing(request) else { return };
        if send.is_cancelled {
            return self.finish_send(request, Status::CANCELLED);
        }
        send.stage = Stage::Undeliverable;
        let (peer, tag) = (send.peer, send.address.envelope.tag());
        let (name, slot) = (self.peers[peer].name, &mut self.slots[request]);
        slot.error = Some(error!(
            Other,
            "{name} finalized or freed the communicator without receiving a message of {} bytes with tag {tag}; \
             every send needs a matching receive",
            slot.buffer.len()
        ));
        self.finish_send(request, Status::EMPTY);
    }

    pub(super) fn cancel_send(&mut self, request: Request) {
        let slot = &mut self.slots[request];
        let Work::Send(send) = &mut slot.work else { return };
        let Outgoing { peer, address, .. } = *send;
        match send.stage {
            Stage::Undeliverable => (slot.error, slot.status) = (None, Status::CANCELLED),
            _ if slot.is_complete || send.is_cancelled => {}
            Stage::MayBeEager | Stage::MustAnnounce => {
                self.peers[peer].backlog.retain(|&other| other != request);
                self.finish_send(request, Status::CANCELLED);
                self.schedule_pump(peer);
            }
            Stage::Announced => {
                send.is_cancelled = true;
                self.tell(peer, Control::Cancel { send: request, address });
            }
            Stage::Eager | Stage::Streaming { .. } => {}
        }
    }

    pub(super) fn on_closed(&mut self, peer: Peer) {
        self.peers[peer].is_closed = true;
        self.abandon_queues(peer);
        if self.in_flight > 0 {
            let to_peer = self.slots.pending().filter(|(_, work)| matches!(work, Work::Send(it) if it.peer == peer));
            let requests: Vec<_> = to_peer.map(|(request, _)| request).collect();
            requests.into_iter().for_each(|request| self.on_discarded(request));
        }
    }

    /// A short message to a closed peer succeeds, as it would have a moment before the close.
    fn abandon_queues(&mut self, peer: Peer) {
        let state = &mut self.peers[peer];
        state.control.clear();
        state.streams.clear();
        for request in std::mem::take(&mut state.backlog) {
            match self.outgoing(request).map(|send| send.stage) {
                Some(Stage::MayBeEager | Stage::Eager) => self.finish_send(request, Status::EMPTY),
                _ => self.on_discarded(request),
            }
        }
    }
}
