//! Posting receives, and matching what arrives.

use super::contexts::{Arrival, Body};
use super::faults::failure_of;
use super::{Engine, State, Work};
use crate::matching::{Envelope, Pattern, Unexpected};
use crate::wire::{Address, Announcement, Control, Plane, Refusal};
use crate::{ContextId, Request, Status};
use keel_base::error;
use keel_btl::{Payload, Peer, store};
use keel_datatype::Buffer;

/// An eager message of which some pieces have come.
pub(super) enum Partial {
    Matched {
        request: Request,
        len: usize,
    },
    /// It joins the unexpected messages only when it is whole. Its sender sends nothing else before then.
    Unmatched(Vec<u8>),
}

impl Engine {
    #[inline(always)]
    pub fn start_receive(&mut self, context: ContextId, plane: Plane, pattern: Pattern, buffer: Buffer) -> Request {
        let request = self.state.slots.insert(context, buffer, Work::Posted { plane, pattern, is_stalled: false });
        let queues = self.state.contexts.own_queue(context, plane);
        if queues.unexpected.is_empty() && !queues.is_afflicted {
            queues.posted.push(pattern, request);
        } else {
            self.match_or_post(request, context, plane, pattern);
        }
        request
    }

    #[inline(never)]
    fn match_or_post(&mut self, request: Request, context: ContextId, plane: Plane, pattern: Pattern) {
        let queues = self.state.contexts.own_queue(context, plane);
        if let Some((envelope, arrival)) = queues.unexpected.take(pattern) {
            self.receive_arrival(request, envelope, arrival);
        } else if !queues.is_afflicted {
            queues.posted.push(pattern, request);
        } else if let Some(error) = self.state.obstacle_to_receiving(context, plane, pattern) {
            self.state.slots.fail(request, Status::EMPTY, error);
        } else {
            self.state.contexts.own_queue(context, plane).posted.push(pattern, request);
            self.state.stall_if_in_doubt(request);
        }
    }

    #[inline(always)]
    pub fn receive_arrival(&mut self, request: Request, envelope: Envelope, Arrival { peer, body }: Arrival) {
        match body.data() {
            Ok(data) => {
                self.state.deliver(request, envelope, data);
                self.state.unstore(data.len());
            }
            Err(announcement) => self.state.accept(request, peer, envelope, announcement),
        }
        if !self.state.errands.is_empty() {
            self.run_errands();
        }
    }

    pub fn release_context(&mut self, context: ContextId) {
        for arrival in self.state.contexts.release(context) {
            self.state.discard(arrival, self.state.indifference());
        }
        self.leave_bond(context);
    }
}

impl State {
    /// Returns false after the last posted receive, since later frames would only be copied aside.
    #[inline(always)]
    pub(super) fn on_whole(&mut self, peer: Peer, address: Address, payload: &[u8]) -> bool {
        let matched = self.match_posted(address);
        match matched {
            Some((request, _)) => self.deliver(request, address.envelope, payload),
            None => self.keep_copy(peer, address, payload),
        }
        self.charge(peer, payload.len());
        matched.is_none_or(|(_, more_posted)| more_posted)
    }

    /// Returns false after a message has been completed, for the same reason.
    pub(super) fn on_part(&mut self, peer: Peer, address: Address, payload: &[u8], is_last: bool) -> bool {
        let (request, offset) = match self.peers[peer].partial {
            Some(Partial::Matched { request, len }) => (request, len),
            _ => match self.match_posted(address) {
                Some((request, _)) => (request, self.adopt_partial(peer, request)),
                None => {
                    self.keep_part(peer, address, payload, is_last);
                    return true;
                }
            },
        };
        let len = offset + payload.len();
        self.peers[peer].partial = (!is_last).then_some(Partial::Matched { request, len });
        self.peers[peer].unloader.store(payload, &self.slots[request].buffer, offset, len);
        if is_last {
            self.in_flight -= 1;
            self.finish_receive(request, address.envelope, len);
            self.charge(peer, len);
        }
        !is_last
    }

    /// Gives a receive the pieces that came before it was posted, and says how long they are.
    fn adopt_partial(&mut self, peer: Peer, request: Request) -> usize {
        self.slots[request].work = Work::Matched;
        self.in_flight += 1;
        let Some(Partial::Unmatched(start)) = &self.peers[peer].partial else { return 0 };
        store(start, &self.slots[request].buffer, 0);
        start.len()
    }

    #[inline(never)]
    fn keep_part(&mut self, peer: Peer, address: Address, payload: &[u8], is_last: bool) {
        let mut bytes = match self.peers[peer].partial.take() {
            Some(Partial::Unmatched(start)) => start,
            _ => Vec::new(),
        };
        Payload::bytes(payload).append_to(&mut bytes);
        if is_last {
            let len = bytes.len();
            bytes.shrink_to_fit();
            self.keep(address, Arrival { peer, body: Body::Long(bytes) });
            self.charge(peer, len);
        } else {
            self.peers[peer].partial = Some(Partial::Unmatched(bytes));
        }
    }

    pub(super) fn on_announcement(&mut self, peer: Peer, address: Address, announcement: Announcement) {
        match self.match_posted(address) {
            Some((request, _)) => self.accept(request, peer, address.envelope, announcement),
            None => self.keep(address, Arrival { peer, body: Body::Announced(announcement) }),
        }
    }

    pub(super) fn on_cancel(&mut self, peer: Peer, send: Request, address: Address) {
        let Some(queues) = self.contexts.queue_for(address) else { return };
        let is_it = |_, it: &Arrival| it.peer == peer && it.body.data().is_err_and(|announced| announced.send == send);
        for arrival in queues.unexpected.extract(is_it) {
            self.discard(arrival, Refusal::Unwanted);
        }
    }

    pub(super) fn abandon_partial(&mut self, peer: Peer) {
        if let Some(Partial::Matched { request, .. }) = self.peers[peer].partial.take() {
            self.in_flight -= 1;
            self.slots.fail(request, Status::EMPTY, failure_of(self.peers[peer].name));
        }
    }

    /// The receive that a message matches, and whether others remain posted beside it.
    #[inline(always)]
    fn match_posted(&mut self, address: Address) -> Option<(Request, bool)> {
        let posted = &mut self.contexts.queue_for(address)?.posted;
        Some((posted.take(address.envelope)?, !posted.is_empty()))
    }

    #[inline(never)]
    fn keep_copy(&mut self, peer: Peer, address: Address, payload: &[u8]) {
        if let Ok(queue) = self.waiting_room(address) {
            queue.push(address.envelope, Arrival { peer, body: Body::EMPTY }).body.fill(payload);
            self.budget.store(payload.len());
        }
    }

    fn keep(&mut self, address: Address, arrival: Arrival) {
        if let Ok(data) = arrival.body.data() {
            self.budget.store(data.len());
        }
        match self.waiting_room(address) {
            Ok(queue) => _ = queue.push(address.envelope, arrival),
            Err(why) => self.discard(arrival, why),
        }
    }

    /// Where a message waits for its receive, unless none can come.
    #[inline(always)]
    fn waiting_room(&mut self, address: Address) -> Result<&mut Unexpected<Arrival>, Refusal> {
        let indifference = self.indifference();
        let context = self.contexts.find(address.context).ok_or(indifference)?;
        match context.health.refusal(address.plane, address.envelope.tag()) {
            Some(why) => Err(why),
            None if self.farewells.turns_down => Err(indifference),
            None => Ok(&mut context.planes[address.plane as usize].unexpected),
        }
    }

    /// What a sender is told of a context that is gone. After a fault, its revoke may be on the way to that sender.
    pub(super) fn indifference(&self) -> Refusal {
        if self.slots.faults == 0 { Refusal::Unwanted } else { Refusal::Abandoned }
    }

    pub(super) fn discard(&mut self, Arrival { peer, body }: Arrival, why: Refusal) {
        match body.data() {
            Ok(data) => self.unstore(data.len()),
            Err(Announcement { send, .. }) => self.tell(peer, Control::Discarded { send, why }),
        }
    }

    #[inline(always)]
    fn deliver(&mut self, request: Request, envelope: Envelope, data: &[u8]) {
        let buffer = &self.slots[request].buffer;
        if let Some(start) = buffer.contiguous().filter(|_| buffer.plainly_holds(data.len())) {
            // SAFETY: the buffer holds the data, and is valid until the receive completes.
            unsafe { Payload::bytes(data).write_to(start) };
            self.slots.complete(request, Status::of(envelope, data.len()));
        } else {
            self.deliver_with_checks(request, envelope, data);
        }
    }

    #[inline(never)]
    fn deliver_with_checks(&mut self, request: Request, envelope: Envelope, data: &[u8]) {
        store(data, &self.slots[request].buffer, 0);
        self.finish_with_checks(request, envelope, data.len());
    }

    /// Completes a receive whose message had `len` bytes.
    #[inline(always)]
    pub(super) fn finish_receive(&mut self, request: Request, envelope: Envelope, len: usize) {
        if self.slots[request].buffer.plainly_holds(len) {
            self.slots.complete(request, Status::of(envelope, len));
        } else {
            self.finish_with_checks(request, envelope, len);
        }
    }

    /// The same where the buffer has gaps or is too short.
    #[cold]
    fn finish_with_checks(&mut self, request: Request, envelope: Envelope, len: usize) {
        let (source, buffer) = (envelope.source(), &self.slots[request].buffer);
        let (room, status) = (buffer.len(), Status::of(envelope, len.min(buffer.len())));
        let error = if len > room {
            error!(
                Truncate,
                "the message from rank {source} has {len} bytes, but the receive buffer holds {room}; receive a larger \
                 count"
            )
        } else if buffer.splits_element(len) {
            error!(
                Type,
                "the message from rank {source} has {len} bytes, which end inside an element of the receive's \
                 datatype; send and receive the same basic types"
            )
        } else {
            return self.slots.complete(request, status);
        };
        self.slots.fail(request, status, error);
    }
}
