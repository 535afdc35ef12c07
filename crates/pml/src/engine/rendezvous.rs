//! Getting the data of an announced message.
//!
//! The sender can stream it from the front, which keeps two cores copying but needs the sender to be inside MPI. Or the
//! receiver can fetch it, or delegate that copy to the sender. The transport says which to try first, or has them timed.
//! If a stream stalls, the receiver fetches slices from the back until the two meet, so a sender that goes off to compute
//! does not hold it up.

use super::contest::{Contest, Way};
use super::faults::failure_of;
use super::{Engine, Errand, State, Work};
use crate::matching::Envelope;
use crate::wire::{Announcement, Control};
use crate::{Request, Status};
use keel_btl::{Access, Offer, Operation, Peer, Start};
use keel_datatype::Buffer;
use rustc_hash::FxHashMap;
use std::collections::VecDeque;
use std::time::Instant;

/// What is fetched before a stalled stream gets another chance.
const SLICE: usize = 512 << 10;

#[derive(Clone, Copy)]
pub(crate) struct Incoming {
    pub(super) peer: Peer,
    envelope: Envelope,
    announcement: Announcement,
    /// The bytes from `streamed` up to `fetched_from` are missing.
    streamed: usize,
    fetched_from: usize,
    /// Where the fetch that is under way starts.
    fetching: Option<usize>,
    is_pulled: bool,
    /// How and when it started, if it is part of a contest.
    timed: Option<(Way, Instant)>,
}

/// The pulled receives that could be fetched instead, and what is known of which way is faster.
#[derive(Default)]
pub(super) struct Watch {
    receives: VecDeque<Request>,
    silent_since: Option<Instant>,
    /// By peer, and by the binary logarithm of the length.
    contests: FxHashMap<(usize, u32), Contest>,
}

impl Watch {
    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.receives.is_empty()
    }

    fn contest(&mut self, peer: Peer, len: usize) -> &mut Contest {
        self.contests.entry((peer.index(), len.ilog2())).or_default()
    }

    fn forget(&mut self, request: Request) {
        // Streams end in the order that they began in, so this is nearly always the first.
        if let Some(at) = self.receives.iter().position(|&other| other == request) {
            self.receives.remove(at);
        }
    }
}

impl Engine {
    /// False if the transport has no room for it now.
    pub(super) fn acquire(&mut self, request: Request) -> bool {
        let Some(&mut incoming) = self.state.incoming(request) else { return true };
        let Some(link) = self.link_or_lose(incoming.peer) else { return true };
        let way = if link.limits.fetch_delay.is_zero() { Way::Fetch } else { self.choose(request, incoming) };
        if way == Way::Stream {
            self.state.watch.receives.push_back(request);
            self.state.watch.silent_since = None;
        } else {
            match self.fetch(request, usize::MAX, way) {
                Start::Started => return true,
                Start::Busy => return false,
                Start::Refused => {}
            }
        }
        self.state.pull(request);
        true
    }

    /// The way to try first, where the transport usually favours a stream. A fetch that is refused ends in one too.
    fn choose(&mut self, request: Request, incoming: Incoming) -> Way {
        let Some((_, room)) = self.fetchable(request, &incoming, 0) else { return Way::Fetch };
        if !self.transport_to(incoming.peer).may_prefer_to_get(&room) {
            return Way::Stream;
        }
        let way = self.state.watch.contest(incoming.peer, incoming.announcement.len).way();
        let timed = Some((way, Instant::now()));
        self.state.slots[request].work = Work::Rendezvous(Incoming { timed, ..incoming });
        way
    }

    /// The sender's offer and the missing part of the receive's buffer from `offset`, if that can be fetched.
    fn fetchable(&self, request: Request, incoming: &Incoming, offset: usize) -> Option<(Offer, Buffer)> {
        let (offer, start) = incoming.announcement.offer.zip(self.state.slots[request].buffer.contiguous())?;
        // SAFETY: the range lies in the receive's buffer, which stays in use until any fetch is over.
        Some((offer, unsafe { Buffer::from_raw(start.add(offset), incoming.fetched_from - offset) }))
    }

    #[inline(never)]
    pub(super) fn take_over_stalled_stream(&mut self) -> bool {
        let request = self.state.watch.receives[0];
        let Some(&mut Incoming { peer, fetching: None, .. }) = self.state.incoming(request) else { return false };
        let now = Instant::now();
        let silence = now - *self.state.watch.silent_since.get_or_insert(now);
        let is_stalled = silence > self.transport_to(peer).limits().fetch_delay;
        if is_stalled && self.fetch(request, SLICE, Way::Fetch) == Start::Refused {
            self.state.watch.forget(request);
        }
        is_stalled
    }

    /// Starts to fetch the last missing bytes, `most` at most.
    fn fetch(&mut self, request: Request, most: usize, way: Way) -> Start {
        let Some(&mut incoming) = self.state.incoming(request) else { return Start::Refused };
        let (peer, offset) = (incoming.peer, incoming.fetched_from.saturating_sub(most).max(incoming.streamed));
        let Some((offer, local)) = self.fetchable(request, &incoming, offset) else { return Start::Refused };
        let access = Access { peer, offer, offset, local, operation: Operation::Get, token: request.to_bits() };
        let transport = self.transport_to(peer);
        let started = if way == Way::Delegate { transport.delegate_get(access) } else { transport.access(access) };
        self.state.slots[request].work =
            Work::Rendezvous(Incoming { fetching: (started == Start::Started).then_some(offset), ..incoming });
        started
    }
}

impl State {
    /// A receive that has not completed. Data may still come for one that has.
    fn incoming(&mut self, request: Request) -> Option<&mut Incoming> {
        match &mut self.slots.find(request).filter(|slot| !slot.is_complete)?.work {
            Work::Rendezvous(incoming) => Some(incoming),
            _ => None,
        }
    }

    pub(super) fn accept(&mut self, request: Request, peer: Peer, envelope: Envelope, announcement: Announcement) {
        let slot = &mut self.slots[request];
        let fetched_from = announcement.len.min(slot.buffer.len());
        let incoming = Incoming {
            peer,
            envelope,
            announcement,
            streamed: 0,
            fetched_from,
            fetching: None,
            is_pulled: false,
            timed: None,
        };
        slot.work = Work::Rendezvous(incoming);
        self.in_flight += 1;
        if !self.finish_if_over(request) {
            self.errands.push_back(Errand::Acquire(request));
        }
    }

    fn pull(&mut self, receive: Request) {
        if let Some(incoming) = self.incoming(receive).filter(|incoming| !incoming.is_pulled) {
            incoming.is_pulled = true;
            let Incoming { peer, announcement, fetched_from: len, .. } = *incoming;
            self.tell(peer, Control::Pull { send: announcement.send, receive, len });
        }
    }

    pub(super) fn on_data(&mut self, request: Request, payload: &[u8]) {
        self.watch.silent_since = None;
        let Some(incoming) = self.incoming(request) else { return };
        let (peer, offset, total) = (incoming.peer, incoming.streamed, incoming.announcement.len);
        incoming.streamed += payload.len();
        self.peers[peer].unloader.store(payload, &self.slots[request].buffer, offset, total);
        self.finish_if_over(request);
    }

    pub(super) fn on_fetched(&mut self, request: Request, succeeded: bool) {
        let Some(incoming) = self.incoming(request) else { return };
        match incoming.fetching.take() {
            Some(start) if succeeded => incoming.fetched_from = start,
            _ => {
                self.watch.forget(request);
                self.pull(request);
            }
        }
        self.finish_if_over(request);
    }

    /// Fails the receives from a dead peer. One that is being fetched fails when the transport has let go of it.
    pub(super) fn abandon_rendezvous(&mut self, peer: Peer) {
        let from_peer =
            self.slots.pending().filter(|(_, work)| matches!(work, Work::Rendezvous(it) if it.peer == peer));
        for request in from_peer.map(|(request, _)| request).collect::<Vec<_>>() {
            self.finish_if_over(request);
        }
    }

    fn finish_if_over(&mut self, request: Request) -> bool {
        if let Some(&mut Incoming { peer, fetching: None, .. }) = self.incoming(request)
            && self.peers[peer].has_failed
        {
            self.watch.forget(request);
            self.in_flight -= 1;
            self.slots.fail(request, Status::EMPTY, failure_of(self.peers[peer].name));
            return true;
        }
        let whole = self.incoming(request).filter(|it| it.fetching.is_none() && it.streamed >= it.fetched_from);
        let Some(&mut Incoming { peer, envelope, announcement, is_pulled, timed, .. }) = whole else { return false };
        if let Some((way, start)) = timed {
            self.watch.contest(peer, announcement.len).record(way, announcement.len, start, Instant::now());
        }
        if announcement.offer.is_some() {
            self.watch.forget(request);
        }
        if announcement.offer.is_some() || !is_pulled {
            self.tell(peer, Control::Done { send: announcement.send });
        }
        self.in_flight -= 1;
        self.finish_receive(request, envelope, announcement.len);
        true
    }
}
