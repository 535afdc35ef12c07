//! Payload buffers that pass back and forth between two processes.
//!
//! Writing to a line that another core has read means taking it from that core first, but a line that this core has
//! just read is already here. So whoever receives a payload in a cell keeps the cell, and sends its own next payload to
//! that peer in it. Cells are never asked for or given back: a process that holds none uses its ring's data area. The
//! frame that names a cell also hands it over, so a cell has one owner and needs no ordering of its own.
//!
//! Between distant cores this brings the latency of 4 KiB from 0.92 µs to 0.68, and an exchange of 64 KiB from 5.2 µs
//! to 4.1.

use crate::segment::Segment;
use keel_base::Result;
use keel_os::mapping::Mapping;

pub(crate) const CELL: usize = 32 << 10;
/// Enough for the pieces of one eager message.
const CELLS_IN_BLOCK: u64 = 4;
pub(crate) const BLOCK: usize = CELLS_IN_BLOCK as usize * CELL;

/// The offset of a block in the segment, and the number of a cell in the block.
pub(crate) type CellName = [u64; 2];

#[derive(Clone, Copy)]
pub(crate) struct Cell {
    pub name: CellName,
    pub start: *mut u8,
}

// SAFETY: the memory belongs to no thread.
unsafe impl Send for Cell {}

/// The cells of one pair, as one of the two sees them.
#[derive(Default)]
pub(crate) struct Cells {
    /// Newest last, since that is the likeliest to be in the cache.
    pub held: Vec<Cell>,
    /// Each of the two makes one block at most.
    blocks: Vec<(u64, Mapping)>,
}

impl Cells {
    /// Adds this process's block.
    pub fn make(&mut self, segment: &Segment) -> Result<()> {
        let block = segment.allocate(BLOCK)?;
        (0..CELLS_IN_BLOCK).try_for_each(|number| self.take_over(segment, [block, number]).map(drop))
    }

    /// Becomes the holder of a cell, and returns its first byte.
    #[inline]
    pub fn take_over(&mut self, segment: &Segment, name @ [block, number]: CellName) -> Result<*mut u8> {
        assert!(number < CELLS_IN_BLOCK, "a frame names a cell that does not exist");
        let mapping = match self.blocks.iter().find(|&&(offset, _)| offset == block) {
            Some((_, mapping)) => mapping,
            None => &self.blocks.push_mut((block, segment.map(block, BLOCK)?)).1,
        };
        let start = mapping.start().as_ptr().wrapping_add(number as usize * CELL);
        self.held.push(Cell { name, start });
        Ok(start)
    }
}
