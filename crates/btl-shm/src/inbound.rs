//! The receiving end of the link from one process.

use crate::cells::Cells;
use crate::ring::{INLINE, Popped, Reader, Shape};
use crate::segment::Segment;
use keel_base::Result;
use keel_btl::{Header, Peer, Sink};
use keel_os::mapping::Mapping;
use std::sync::atomic::Ordering::Relaxed;

/// Frames taken from one peer before the others get their turn.
const BATCH: usize = 64;
/// After this many frames in a row the reader is behind, and fetches slots `BURST_LEAD` ahead. That takes a sixth off a
/// burst of 8 between near cores, and a tenth off one of 64 between distant ones.
const BURST_FROM: usize = 2;
const BURST_LEAD: u32 = 4;

pub(crate) struct Inbound {
    reader: Reader,
    pub peer: Peer,
    pub writer: usize,
    /// Whether the writer's barrier reaches this process, which then need not fence.
    covered: bool,
    /// A frame has come since this was last cleared.
    pub lively: bool,
    mapping: Mapping,
}

impl Inbound {
    /// Opens the link from a process that has knocked.
    pub fn open(segment: &Segment, writer: usize, peer: Peer) -> Result<Self> {
        let first = segment.map_ring(segment.first_ring(writer, segment.own).load(Relaxed), Shape::FIRST)?;
        let covered = segment.shares_barrier_with(writer);
        Ok(Self { reader: Reader::new(first.ring), peer, writer, covered, lively: true, mapping: first.mapping })
    }

    #[inline(always)]
    pub fn has_frame(&self) -> bool {
        self.reader.has_frame()
    }

    /// Starts to fetch the line that the next frame will be in.
    pub fn look_ahead(&self) {
        self.reader.look_ahead(0);
    }

    /// Asks the writer to knock after its next frame.
    pub fn turn_away(&self) {
        self.reader.ring.control().reader_away.raise();
    }

    /// Hands a batch of frames to the sink. After an error the link is useless.
    #[inline(always)]
    pub fn drain<S: Sink + ?Sized>(&mut self, segment: &Segment, cells: &mut [Cells], sink: &mut S) -> Result<()> {
        self.lively = true;
        let peer = self.peer;
        for taken in 0..BATCH {
            if taken >= BURST_FROM {
                self.reader.look_ahead(BURST_LEAD);
            }
            let popped = self.reader.pop(
                #[inline(always)]
                |header, payload| (sink.receive(peer, header, payload), payload.len() > INLINE),
            );
            match popped {
                Popped::Frame((true, false)) => {}
                // The writer of a long message may be waiting for just this room.
                Popped::Frame((true, true)) => self.reader.publish(),
                Popped::Frame((false, _)) | Popped::Nothing => break,
                Popped::InCell(_, name, 0) => _ = cells[peer.index()].take_over(segment, name, 0)?,
                Popped::InCell(header, name, len) => {
                    let start = cells[peer.index()].take_over(segment, name, len)?;
                    self.reader.look_ahead(0);
                    // SAFETY: the cell is this process's now, and holds the payload.
                    if !sink.receive(peer, header, unsafe { std::slice::from_raw_parts(start, len) }) {
                        break;
                    }
                }
                Popped::Forward(successor) => self.move_to(segment, successor)?,
            }
        }
        self.reader.publish();
        if self.reader.ring.control().writer_waiting.take(self.covered) {
            segment.mailbox(self.writer).bell.ring();
        }
        Ok(())
    }

    #[cold]
    fn move_to(&mut self, segment: &Segment, Header(offset, shape): Header) -> Result<()> {
        let next = segment.map_ring(offset, Shape { slots: (shape >> 32) as u32, data: shape as u32 })?;
        (self.reader, self.mapping) = (Reader::new(next.ring), next.mapping);
        Ok(())
    }
}
