//! The buffers that frames are copied through, shared by all connections. Each is known by its address.

use crate::ibv::{Device, Pool, SharedQueue, Span};
use keel_btl::Header;
use std::io;
use std::sync::Arc;

pub const HEADER: usize = size_of::<Header>();
const FEWEST_RECEIVES: usize = 4;
const FEWEST_SENDS: usize = 2;

pub struct Buffers {
    pub queue: Arc<SharedQueue>,
    pub pool: Pool,
    size: usize,
    pub receives: usize,
    sends: usize,
    /// The send buffers that no request holds.
    pub free: Vec<u64>,
    /// Receive buffers that have been read, and wait to be posted together.
    spent: Vec<Span>,
    batch: usize,
    pub reposts: u64,
}

impl Buffers {
    /// Halves the number of receive buffers until all fit the budget and can be registered.
    pub fn new(device: &Arc<Device>, payload: usize, wanted: usize, budget: usize) -> io::Result<Self> {
        let size = (HEADER + payload).next_multiple_of(64);
        let mut receives = wanted;
        let (pool, sends) = loop {
            let (sends, is_last_try) = ((receives / 4).max(FEWEST_SENDS), receives / 2 < FEWEST_RECEIVES);
            let len = (receives + sends) * size;
            match (len <= budget || is_last_try).then(|| Pool::new(device, len)) {
                Some(Ok(pool)) => break (pool, sends),
                Some(Err(cause)) if is_last_try => return Err(cause),
                _ => receives /= 2,
            }
        };
        let queue = SharedQueue::new(device, receives as u32)?;
        let (free, batch) = (pool.parts(size).take(sends).collect(), (receives / 4).min(SharedQueue::LONGEST_BATCH));
        let spent = Vec::with_capacity(batch);
        let mut buffers = Self { queue, pool, size, receives, sends, free, spent, batch, reposts: 0 };
        buffers.pool.parts(size).skip(sends).try_for_each(|address| buffers.recycle(address))?;
        Ok(Self { reposts: 0, ..buffers })
    }

    /// Whether a send that takes a buffer now must ask for a completion. Since it must once half are taken, connections
    /// that have fallen silent can never hold them all.
    #[inline(always)]
    pub fn are_scarce(&self) -> bool {
        self.free.len() * 2 < self.sends
    }

    /// Takes back a receive buffer that has been read.
    #[inline(always)]
    pub fn recycle(&mut self, address: u64) -> io::Result<()> {
        self.spent.push(self.pool.span(address, self.size));
        if self.spent.len() < self.batch { Ok(()) } else { self.repost() }
    }

    #[inline(never)]
    fn repost(&mut self) -> io::Result<()> {
        self.reposts += 1;
        // SAFETY: nothing looks at a receive buffer again before its completion.
        let posted = unsafe { self.queue.receive(&self.spent) };
        self.spent.clear();
        posted
    }
}
