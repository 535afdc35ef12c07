//! The registered slots that messages too long to inject leave from.
//!
//! Their number follows the need, so that a peer that is not polling cannot take them all from the others.

use crate::fabric::{Block, Endpoint, Failure, Local, Use};

/// Slots that are registered together.
const SLOTS_IN_A_BLOCK: usize = 4;

pub struct Outbox {
    blocks: Vec<Block>,
    free: Vec<Local>,
    slot_size: usize,
}

impl Outbox {
    pub fn open(endpoint: &Endpoint, largest: usize) -> Result<Self, Failure> {
        let mut outbox = Self { blocks: Vec::new(), free: Vec::new(), slot_size: largest.next_multiple_of(64) };
        outbox.grow(endpoint).map(|()| outbox)
    }

    fn grow(&mut self, endpoint: &Endpoint) -> Result<(), Failure> {
        let block = endpoint.allocate(SLOTS_IN_A_BLOCK * self.slot_size, Use::Own)?;
        self.free.extend((0..SLOTS_IN_A_BLOCK).map(|at| block.whole.part(at * self.slot_size, self.slot_size)));
        self.blocks.push(block);
        Ok(())
    }

    /// A slot, aligned to a cache line. `None` if all are in use and no more memory can be had.
    pub fn take(&mut self, endpoint: &Endpoint) -> Option<Local> {
        if self.free.is_empty() {
            self.grow(endpoint).ok()?;
        }
        self.free.pop()
    }

    pub fn put_back(&mut self, slot: Local) {
        self.free.push(slot);
    }
}
