//! Payload memory that passes back and forth between two processes.
//!
//! Writing to a line that another core has read means taking it from that core first, but a line that this core has
//! just read is already here. So whoever receives a payload in a cell keeps the cell, and sends its own next payload to
//! that peer in it. Cells are never asked for: a process that holds none, or whose ring has yet to grow, uses the
//! ring's data area. The frame that names a cell also hands it over, so a cell has one owner and needs no ordering.
//!
//! A cell is cut from a block to fit, and joins its neighbours when it is received. So the pieces of a message lie
//! in a row, where the CPU's prefetcher follows them. Between distant cores, cells bring 4 KiB from 0.92 µs to 0.6, and
//! their lying in a row brings 64 KiB from 4.1 µs to 3. Mixed sizes break the rows up. Then each process gives back what
//! it holds of the other's block, which joins up again at home.

use crate::ring::LINE;
use crate::segment::Segment;
use keel_base::Result;
use keel_os::mapping::Mapping;
use keel_os::prefetch;

/// How much of a cell is prefetched. Between distant cores that takes a twentieth off an exchange of 64 KiB.
const EARLY_BYTES: usize = 16 * LINE;

/// A message's last cell takes along this much more. The CPU prefetches past the end of a copy, and would take lines
/// from the next cell while the other core fills it. That makes an exchange of 16 KiB a third slower.
pub(crate) const GAP: usize = 8 << 10;
/// Shorter messages gain more from lying in a row.
const GAP_FROM: usize = 1 << 10;

/// Where a cell is, in words that both processes understand.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub(crate) struct CellName {
    /// In the segment.
    block_offset: u64,
    block_len: u32,
    /// In the block.
    start: u32,
    end: u32,
}

/// Whole lines of one block.
#[derive(Clone, Copy)]
struct Run {
    block: usize,
    start: usize,
    end: usize,
}

impl Run {
    fn len(self) -> usize {
        self.end - self.start
    }
}

/// What has come of looking for a cell.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Given {
    Cell,
    Nothing,
    /// Nothing, though there could be if the blocks were whole.
    Fragments,
}

struct Block {
    offset: u64,
    len: usize,
    is_own: bool,
    mapping: Mapping,
}

impl Block {
    fn name_of(&self, run: Run) -> CellName {
        CellName { block_offset: self.offset, block_len: self.len as u32, start: run.start as u32, end: run.end as u32 }
    }
}

/// The cells of one pair, as one of the two sees them.
#[derive(Default)]
pub(crate) struct Cells {
    /// Newest last, since that is the likeliest to be in the cache. No two touch.
    held: Vec<Run>,
    /// Each of the two makes one when its ring grows.
    blocks: Vec<Block>,
}

impl Cells {
    /// Adds a block of this process's own.
    pub fn make(&mut self, segment: &Segment, len: usize) -> Result<()> {
        let block = self.map(segment, segment.allocate(len)?, len)?;
        self.blocks[block].is_own = true;
        self.held.push(Run { block, start: 0, end: len });
        Ok(())
    }

    /// Becomes the holder of a cell that has `len` bytes in it, and returns its first byte.
    #[inline(always)]
    pub fn take_over(&mut self, segment: &Segment, name: CellName, len: usize) -> Result<*mut u8> {
        let block = match self.blocks.iter().position(|block| block.offset == name.block_offset) {
            Some(block) => block,
            None => self.map(segment, name.block_offset, name.block_len as usize)?,
        };
        let run = Run { block, start: name.start as usize, end: name.end as usize };
        assert!(
            run.start + len <= run.end && run.end <= self.blocks[block].len,
            "a frame names a cell that does not exist"
        );
        let start = self.blocks[block].mapping.start().as_ptr().wrapping_add(run.start);
        // These are under way while the books are kept and the message is matched. The next to write them is this core.
        (0..len.min(EARLY_BYTES)).step_by(LINE).for_each(|at| prefetch::to_write(start.wrapping_add(at)));
        self.hold(run);
        Ok(start)
    }

    #[inline(always)]
    fn hold(&mut self, mut run: Run) {
        let block = run.block;
        self.held.retain(|held| {
            let touches = held.block == block && (held.end == run.start || held.start == run.end);
            if touches {
                run = Run { block, start: run.start.min(held.start), end: run.end.max(held.end) };
            }
            !touches
        });
        self.held.push(run);
    }

    /// Lends `send` a cell of `len` bytes, if there is one, and gives it away if that says that it has been sent. A run
    /// with room for the `following` pieces too is preferred.
    #[inline(always)]
    pub fn give_away(&mut self, len: usize, following: usize, send: impl FnOnce(CellName, *mut u8) -> bool) -> Given {
        let len = len.next_multiple_of(LINE);
        let gap = if len + following >= GAP_FROM { GAP } else { 0 };
        let newest_of = |len| self.held.iter().rposition(|run| run.len() >= len);
        let at = match newest_of(len + following + gap) {
            None if self.is_fragmented_for(len + following + gap) => return Given::Fragments,
            whole => whole.or_else(|| newest_of(len)),
        };
        let Some(at) = at else { return Given::Nothing };
        let run = &mut self.held[at];
        let block = &self.blocks[run.block];
        let end = run.end.min(run.start + len + if following == 0 { gap } else { 0 });
        if !send(block.name_of(Run { end, ..*run }), block.mapping.start().as_ptr().wrapping_add(run.start)) {
            return Given::Nothing;
        }
        run.start = end;
        if run.len() == 0 {
            self.held.remove(at);
        } else if following > 0 {
            // The next piece goes beside this one.
            self.held[at..].rotate_left(1);
        }
        Given::Cell
    }

    /// Offers `send` each run of the peer's block, and gives it back if that says that it has been sent.
    #[cold]
    pub fn give_back(&mut self, mut send: impl FnMut(CellName) -> bool) {
        let blocks = &self.blocks;
        self.held.retain(|run| blocks[run.block].is_own || !send(blocks[run.block].name_of(*run)));
    }

    fn is_fragmented_for(&self, len: usize) -> bool {
        let fits_a_block = self.blocks.iter().any(|block| block.len >= len);
        let holds_part_of_peers = self.held.iter().any(|run| !self.blocks[run.block].is_own);
        fits_a_block && (holds_part_of_peers || self.held.iter().map(|run| run.len()).sum::<usize>() >= len)
    }

    #[cold]
    fn map(&mut self, segment: &Segment, offset: u64, len: usize) -> Result<usize> {
        self.blocks.push(Block { offset, len, is_own: false, mapping: segment.map(offset, len)? });
        Ok(self.blocks.len() - 1)
    }
}
