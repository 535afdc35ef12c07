//! One-sided access, by RDMA.
//!
//! An access goes in pieces: each is registered while those before it are on the wire, and deregistered as it ends.
//! A short piece, or one whose memory cannot be registered, is copied through a send buffer instead. A connection posts
//! one access at a time, and its pieces complete in order, so an access is over when its last piece is.

use super::{Report, Verbs};
use crate::flow::DEPTH;
use crate::ibv::{Rights, Span};
use crate::tag::Tag;
use keel_btl::{Access, Offer, Operation, Peer, Start};
use keel_datatype::Buffer;
use std::collections::VecDeque;

/// Leaves half the send queue to frames.
const MOST_PIECES: usize = DEPTH as usize / 2;
/// No more is registered while this many pieces are under way.
const PIPELINE: usize = 4;

/// The accesses of one connection.
#[derive(Default)]
pub(super) struct Accesses {
    /// The one that is not yet posted whole.
    rest: Option<Rest>,
    pieces: VecDeque<Piece>,
}

struct Rest {
    access: Access,
    posted: usize,
    /// Its memory could not be registered.
    must_copy: bool,
}

struct Piece {
    /// The memory that the device uses.
    span: Span,
    backing: Backing,
    /// The access that it is the last of.
    token: Option<u64>,
}

#[derive(Clone, Copy)]
enum Backing {
    Registration,
    /// A send buffer, and the address in the user's memory that its bytes go to.
    Buffer(Option<usize>),
}

impl Verbs {
    /// An offer is the address, and both keys of the registration.
    pub(super) fn open_memory(&mut self, buffer: &Buffer, rights: Rights) -> Option<Offer> {
        let start = buffer.contiguous().filter(|_| !buffer.is_empty())?;
        // SAFETY: the caller opens this memory to its peers until it withdraws the offer.
        let keys = unsafe { self.pins.hold(start, buffer.len(), rights) }?;
        Some(Offer([start as u64, u64::from(keys.local) << 32 | u64::from(keys.remote)]))
    }

    pub(super) fn close_memory(&mut self, Offer([_, keys]): Offer) {
        self.pins.release((keys >> 32) as u32);
    }

    pub(super) fn start_access(&mut self, access: Access) -> Start {
        let peer = access.peer;
        let Some(link) = self.links.up(peer) else {
            return if self.links.is_connecting(peer) { Start::Busy } else { Start::Refused };
        };
        let is_atomic = !matches!(access.operation, Operation::Get | Operation::Put);
        if is_atomic && !(self.address.has_atomics && link.remote.address.has_atomics) {
            return Start::Refused;
        }
        if link.accesses.rest.is_some() {
            return Start::Busy;
        }
        link.accesses.rest = Some(Rest { access, posted: 0, must_copy: false });
        if self.post_pieces(peer) {
            self.streaming.push(peer);
        }
        Start::Started
    }

    /// Goes on with the accesses that were waiting for room.
    #[inline(never)]
    pub(super) fn continue_accesses(&mut self) {
        let mut streaming = std::mem::take(&mut self.streaming);
        streaming.retain(|&peer| self.post_pieces(peer));
        self.streaming = streaming;
    }

    /// Posts as many as there is room for, and says whether any are left.
    fn post_pieces(&mut self, peer: Peer) -> bool {
        loop {
            let Some(link) = self.links.up(peer) else { return false };
            let Accesses { rest: Some(rest), pieces } = &mut link.accesses else { return false };
            let Access { offer: Offer([base, keys]), offset, ref local, operation, token, .. } = rest.access;
            let start = local.contiguous().expect("an access is contiguous").wrapping_add(rest.posted);
            let (left, is_put) = (local.len() - rest.posted, operation == Operation::Put);
            let copies = rest.must_copy || left <= self.config.payload;
            if !link.flow.has_room() || pieces.len() >= if copies { MOST_PIECES } else { PIPELINE } {
                return true;
            }
            let (span, backing) = if copies {
                let Some(buffer) = self.buffers.free.pop() else { return true };
                let span = self.buffers.pool.span(buffer, left.min(self.config.payload));
                if is_put {
                    // SAFETY: the buffer was free, and the bytes lie in the access's memory.
                    unsafe { span.start().copy_from_nonoverlapping(start, span.len as usize) };
                }
                self.counters.copied_rdma_bytes += u64::from(span.len);
                (span, Backing::Buffer((!is_put).then_some(start as usize)))
            } else {
                let (len, rights) =
                    (left.min(self.config.piece), if is_put { Rights::None } else { Rights::LocalWrite });
                // SAFETY: the memory is the transport's until the access is reported, and the keys are released first.
                match unsafe { self.pins.hold(start, len, rights) } {
                    Some(keys) => {
                        (Span { address: start as u64, len: len as u32, key: keys.local }, Backing::Registration)
                    }
                    // The pieces under way may be what fills the limit.
                    None if !pieces.is_empty() => return true,
                    None => {
                        rest.must_copy = true;
                        continue;
                    }
                }
            };
            let remote = Span { address: base + (offset + rest.posted) as u64, len: span.len, key: keys as u32 };
            let is_last = span.len as usize == left;
            rest.posted += span.len as usize;
            pieces.push_back(Piece { span, backing, token: is_last.then_some(token) });
            link.accesses.rest.take_if(|_| is_last);
            self.counters.rdma_bytes += u64::from(span.len);
            let id = Tag::Piece(peer, link.flow.post(true)).to_id();
            // SAFETY: the piece keeps its memory until it has completed or its pair has been halted.
            let posted = unsafe { link.pair.access(id, operation, span, remote) };
            self.check_post(peer, posted);
        }
    }

    /// The oldest piece has succeeded.
    pub(super) fn on_piece(&mut self, peer: Peer) {
        if let Some(piece) = self.links.up(peer).and_then(|link| link.accesses.pieces.pop_front()) {
            self.finish_piece(piece, true);
        }
    }

    /// Fails the accesses of a pair that has been halted.
    pub(super) fn abandon_accesses(&mut self, Accesses { rest, pieces }: Accesses) {
        pieces.into_iter().for_each(|piece| self.finish_piece(piece, false));
        self.reports.extend(rest.map(|rest| Report::Accessed { token: rest.access.token, succeeded: false }));
    }

    fn finish_piece(&mut self, Piece { span, backing, token }: Piece, succeeded: bool) {
        match backing {
            Backing::Registration => self.pins.release(span.key),
            Backing::Buffer(destination) => {
                if let Some(destination) = destination.filter(|_| succeeded) {
                    // SAFETY: the device has filled the buffer, and the access has not been reported yet.
                    unsafe { span.start().copy_to_nonoverlapping(destination as *mut u8, span.len as usize) };
                }
                self.buffers.free.push(span.address);
            }
        }
        self.reports.extend(token.map(|token| Report::Accessed { token, succeeded }));
    }
}
