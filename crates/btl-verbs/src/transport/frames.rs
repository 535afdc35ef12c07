//! Sending and receiving on a connection. Each frame is one work request.
//!
//! A frame is refused until its connection is up. Holding it instead would let its send return with the frame still
//! here, and with no thread to move it while the caller computes.

use super::buffers::HEADER;
use super::{Link, Phase, Report, Verbs};
use crate::flow::Retires;
use crate::ibv::{Completion, Span, Work};
use crate::tag::{Kind, Tag};
use keel_btl::{Header, Payload, Peer, Sink};
use std::io;

impl Link {
    #[inline(always)]
    fn work(&mut self, peer: Peer, kind: Kind, retires: Retires, is_inline: bool) -> Work {
        let (id, note) = (Tag::Send(peer, retires).to_id(), kind.note(self.flow.take_owed()));
        Work { id, note, is_signalled: retires > 0, is_inline }
    }
}

impl Verbs {
    #[inline(always)]
    pub(super) fn send_frame(&mut self, peer: Peer, header: Header, payload: Payload<'_>) -> bool {
        let Some(link) = self.links.up(peer) else { return !self.links.is_connecting(peer) };
        if !link.flow.admits_frame() {
            return false;
        }
        let len = HEADER + payload.len();
        let posted = if let Some(bytes) = payload.contiguous().filter(|_| len <= self.config.inline_limit) {
            let retires = link.flow.post_frame(None, false);
            let work = link.work(peer, Kind::Frame, retires, true);
            let words: [u64; 2] = header.into();
            let parts = [Span::unregistered(&words), Span::unregistered(bytes)];
            self.counters.inline_frames += 1;
            // SAFETY: an inline send has copied its bytes when it returns.
            unsafe { link.pair.send(work, &parts[..1 + usize::from(!bytes.is_empty())]) }
        } else {
            assert!(payload.len() <= self.config.payload);
            let Some(buffer) = self.buffers.free.pop() else { return false };
            let retires = link.flow.post_frame(Some(buffer), self.buffers.are_scarce());
            let work = link.work(peer, Kind::Frame, retires, false);
            let span = self.buffers.pool.span(buffer, len);
            self.counters.copied_frames += 1;
            // SAFETY: the buffer was free, is aligned and holds a frame. The flow keeps it until the send is retired.
            unsafe {
                span.start().cast::<Header>().write(header);
                payload.write_to(span.start().add(HEADER));
                link.pair.send(work, &[span])
            }
        };
        self.check_post(peer, posted);
        true
    }

    /// Sends a message without bytes. The send queue must have room.
    #[inline(never)]
    pub(super) fn send_bare(&mut self, peer: Peer, kind: Kind, must_signal: bool) {
        let Some(link) = self.links.up(peer) else { return };
        let retires = link.flow.post(must_signal);
        let work = link.work(peer, kind, retires, false);
        self.counters.credit_messages += u64::from(kind == Kind::Credit);
        // SAFETY: it names no memory.
        let posted = unsafe { link.pair.send(work, &[]) };
        self.check_post(peer, posted);
    }

    #[inline(always)]
    pub(super) fn check_post(&mut self, peer: Peer, posted: io::Result<()>) {
        if let Err(cause) = posted {
            self.fail(peer, format_args!("cannot post a work request: {cause}"));
        }
    }

    /// Gives every connection whose last frames asked for no completion a request that does.
    #[cold]
    pub(super) fn send_markers(&mut self) {
        for peer in self.links.peers() {
            if self.links.up(peer).is_some_and(|link| link.flow.needs_marker()) {
                self.send_bare(peer, Kind::Credit, true);
            }
        }
    }

    /// A signalled request has succeeded.
    pub(super) fn on_retired(&mut self, peer: Peer, retires: Retires) {
        let Some(link) = self.links.up(peer) else { return };
        self.counters.send_completions += 1;
        link.flow.on_completion(retires, &mut self.buffers.free);
        if link.flow.returns_credit() {
            self.send_bare(peer, Kind::Credit, false);
        }
    }

    /// Hands over what has come into a receive buffer, and says whether the sink wants more.
    #[inline(always)]
    pub(super) fn on_arrival(&mut self, buffer: u64, completion: &Completion, sink: &mut dyn Sink) -> bool {
        let Some(&peer) = self.links.by_pair.get(&completion.pair) else { return true };
        if self.links.is_connecting(peer) {
            self.bring_up(peer);
        }
        let Some(link) = self.links.get(peer).filter(|link| link.phase == Phase::Up) else { return true };
        let kind = Kind::of(completion.note()).filter(|&(_, credit)| link.flow.on_credit(credit));
        // SAFETY: the device has finished with the buffer, which is posted again only after this call.
        let bytes = unsafe { self.buffers.pool.span(buffer, completion.len as usize).bytes() };
        match (kind, bytes.split_first_chunk::<HEADER>()) {
            (Some((Kind::Frame, _)), Some((header, payload))) => {
                let header = Header::from([0, 1].map(|at| u64::from_ne_bytes(header.as_chunks().0[at])));
                let wants_more = sink.receive(peer, header, payload);
                link.flow.on_frame();
                if link.flow.returns_credit() {
                    self.send_bare(peer, Kind::Credit, false);
                }
                return wants_more;
            }
            (Some((Kind::Credit, _)), None) => {}
            (Some((Kind::Goodbye, _)), None) => {
                self.end(peer);
                self.reports.push_back(Report::Closed(peer));
            }
            _ => self.fail(peer, "the peer sent a malformed message"),
        }
        true
    }
}
