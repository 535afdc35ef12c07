//! The sending end of the link to one process.

use crate::cells::{Cells, Given};
use crate::pieces::Turns;
use crate::ring::{INLINE, Lack, Shape, Writer};
use crate::segment::{Segment, ring_len};
use keel_base::Result;
use keel_btl::{Header, Payload};
use keel_os::mapping::Mapping;
use std::sync::atomic::Ordering::Relaxed;

/// A ring grows by this factor, so that the ones it leaves behind waste a seventh at most.
const GROWTH: u32 = 8;
const MOST_SLOTS: u32 = 2048;
/// Each lap costs the writer a cache miss on the reader's position. A ring that has done this many is worth growing.
const BUSY_LAPS: u32 = 32;
/// Holds the longest message that is eager by default, and the gap behind it.
const LARGEST_BLOCK: usize = 384 << 10;
const BLOCK_STEP: usize = 64 << 10;
/// A block of cells takes no more than this share of the allowance.
const BLOCKS_AHEAD: usize = 64;

/// How far the rings of this process may still grow.
pub(crate) struct Allowance {
    pub ring_size: u32,
    pub bytes_left: usize,
}

impl Allowance {
    /// The size of the next block of cells. They shrink to nothing, so that the rings of many peers can still grow.
    fn cell_block(&self) -> usize {
        (self.bytes_left / BLOCKS_AHEAD / BLOCK_STEP * BLOCK_STEP).min(LARGEST_BLOCK).min(self.ring_size as usize)
    }
}

pub(crate) struct Outbound {
    writer: Writer,
    /// Whether the reader's barrier reaches this process, which then need not fence.
    covered: bool,
    /// The last frame found no room.
    pub refused: bool,
    pub reader: usize,
    pub turns: Turns,
    /// Laps that ended for lack of slots, and for lack of data space.
    laps: [u32; 2],
    mapping: Mapping,
}

impl Outbound {
    pub fn open(segment: &Segment, reader: usize) -> Result<Self> {
        let first = segment.create_ring(Shape::FIRST)?;
        first.ring.control().reader_away.raise();
        segment.first_ring(segment.own, reader).store(first.offset, Relaxed);
        let writer = Writer::new(first.ring);
        Ok(Self {
            writer,
            covered: false,
            refused: false,
            reader,
            turns: Turns::default(),
            laps: [0; 2],
            mapping: first.mapping,
        })
    }

    pub fn largest_payload(&self) -> usize {
        self.writer.ring.shape().largest_payload()
    }

    /// Whether payloads have outgrown the first ring.
    #[inline(always)]
    fn has_grown(&self) -> bool {
        self.writer.ring.shape().data > Shape::FIRST.data
    }

    /// Sends a frame if the room already known allows.
    #[inline(always)]
    pub fn push(&mut self, segment: &Segment, header: Header, payload: Payload<'_>) -> Result<(), Lack> {
        self.writer.push(header, payload)?;
        self.notify(segment);
        Ok(())
    }

    /// The same, but a payload that does not fit its slot goes in a cell if this process holds one.
    #[inline(always)]
    pub fn push_anywhere(
        &mut self,
        segment: &Segment,
        cells: &mut Cells,
        header: Header,
        payload: &Payload<'_>,
    ) -> Result<(), Lack> {
        // The first ring keeps pieces short, and would never grow if the peer's cells did its work.
        if payload.len() > INLINE && self.has_grown() && self.push_in_cell(segment, cells, header, *payload) {
            return Ok(());
        }
        self.push(segment, header, *payload)
    }

    #[inline(always)]
    fn push_in_cell(&mut self, segment: &Segment, cells: &mut Cells, header: Header, payload: Payload<'_>) -> bool {
        let given = cells.give_away(
            payload.len(),
            payload.following(),
            #[inline(always)]
            |cell, start| {
                // SAFETY: the cell is as long as the payload, and nobody else uses it.
                unsafe { self.writer.push_in(cell, start, header, payload) }.is_ok()
            },
        );
        match given {
            Given::Cell => self.notify(segment),
            Given::Fragments => self.give_back(segment, cells),
            Given::Nothing => {}
        }
        given == Given::Cell
    }

    #[cold]
    fn give_back(&mut self, segment: &Segment, cells: &mut Cells) {
        cells.give_back(|cell| self.writer.push_empty(cell).is_ok());
        self.notify(segment);
    }

    /// Sends a frame that [`push`](Self::push) had no room for, if the reader has moved on or the ring can grow.
    #[cold]
    pub fn make_room_and_push(
        &mut self,
        segment: &Segment,
        allowance: &mut Allowance,
        cells: &mut Cells,
        lack: Lack,
        header: Header,
        payload: &Payload<'_>,
    ) -> bool {
        self.covered = segment.shares_barrier_with(self.reader);
        self.writer.refresh();
        let sent = self.push_anywhere(segment, cells, header, payload).is_ok();
        let was_first = !self.has_grown();
        let laps = &mut self.laps[lack as usize];
        *laps = laps.saturating_add(1);
        // Room for payloads that the reader keeps up without would only take up more of the cache.
        let is_busy = *laps >= BUSY_LAPS && (lack == Lack::Slots || was_first);
        let grew = (!sent || is_busy) && self.grow(segment, allowance, lack);
        // A pair is worth cells once its payloads have outgrown the first ring.
        if grew
            && was_first
            && lack == Lack::Data
            && let block @ 1.. = allowance.cell_block()
            && cells.make(segment, block).is_ok()
        {
            allowance.bytes_left -= block;
        }
        self.refused = !(sent || grew && self.push(segment, header, *payload).is_ok());
        !self.refused
    }

    /// A frame has come from the reader, so an answer is likely. Its line can travel while the caller works on it,
    /// which takes 20 to 30 ns off the latency of a short message.
    #[inline(always)]
    pub fn expect_to_answer(&mut self) {
        self.turns.has_answered = true;
        self.writer.claim_next_slot();
    }

    /// Asks the reader to ring when it next makes room.
    pub fn ask_for_room(&self) {
        self.writer.ring.control().writer_waiting.raise();
    }

    /// Whether room has come since the refusal.
    pub fn has_new_room(&mut self) -> bool {
        self.refused = !self.writer.refresh();
        !self.refused
    }

    #[inline(always)]
    fn notify(&mut self, segment: &Segment) {
        if self.writer.ring.control().reader_away.take(self.covered) {
            self.knock(segment);
        }
    }

    #[cold]
    fn knock(&mut self, segment: &Segment) {
        self.covered = segment.shares_barrier_with(self.reader);
        segment.door(self.reader).knock(segment.own);
    }

    fn grow(&mut self, segment: &Segment, allowance: &mut Allowance, lack: Lack) -> bool {
        let now = self.writer.ring.shape();
        let shape = match lack {
            Lack::Slots => Shape { slots: (now.slots * GROWTH).min(MOST_SLOTS), ..now },
            Lack::Data => Shape { data: (now.data * GROWTH).min(allowance.ring_size), ..now },
        };
        let Some(left) = allowance.bytes_left.checked_sub(ring_len(shape)).filter(|_| shape != now) else {
            return false;
        };
        let Ok(next) = segment.create_ring(shape) else {
            // The rings that exist still work, only slower.
            allowance.bytes_left = 0;
            return false;
        };
        allowance.bytes_left = left;
        self.writer.forward(Header(next.offset, u64::from(shape.slots) << 32 | u64::from(shape.data)));
        self.notify(segment);
        (self.writer, self.mapping, self.laps) = (Writer::new(next.ring), next.mapping, [0; 2]);
        true
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cells_leave_enough_for_the_rings_of_many_peers() {
        let mut allowance = Allowance { ring_size: 1 << 20, bytes_left: 32 << 20 };
        let grown = ring_len(Shape { data: Shape::FIRST.data * GROWTH, ..Shape::FIRST });
        let mut blocks = Vec::new();
        while let Some(left) = allowance.bytes_left.checked_sub(grown) {
            allowance.bytes_left = left;
            blocks.push(allowance.cell_block());
            allowance.bytes_left -= allowance.cell_block();
        }
        assert!(blocks.len() >= 80 && blocks[..12] == [LARGEST_BLOCK; 12], "{blocks:?}");
    }
}
