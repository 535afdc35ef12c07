//! The datagram pair that greetings travel on. Any of them may be lost, so one that finds no buffer is dropped.

use super::opening::random;
use crate::address::Address;
use crate::greeting::Greeting;
use crate::ibv::{CompletionQueue, DatagramPair, Device, Pool, Route, Span};
use crate::tag::Tag;
use std::io;
use std::sync::Arc;

/// The device puts this many bytes of network header before each datagram.
const NETWORK_HEADER: usize = 40;
const SLOT: usize = 128;
/// A datagram that overran its buffer would stop the pair. So all receives end in one area that holds the largest.
const OVERFLOW: usize = 4096;

pub struct Datagrams {
    pair: DatagramPair,
    pool: Pool,
    overflow: Span,
    free: Vec<u64>,
    pub key: u32,
}

impl Datagrams {
    /// The buffers for each direction, which shrink with the others under a low limit.
    pub fn depth(frame_buffers: usize) -> usize {
        frame_buffers.clamp(16, 128)
    }

    pub fn new(
        device: &Arc<Device>,
        completions: &Arc<CompletionQueue>,
        depth: usize,
        port: u8,
        partition: u16,
    ) -> io::Result<Self> {
        // A key with the top bit set is privileged.
        let key = random(31)?;
        let pair = DatagramPair::new(completions, depth as u32, port, partition, key)?;
        let pool = Pool::new(device, 2 * depth * SLOT + OVERFLOW)?;
        let slots: Vec<_> = pool.parts(SLOT).collect();
        let overflow = pool.span(slots[2 * depth], OVERFLOW);
        let datagrams = Self { pair, pool, overflow, free: slots[..depth].to_vec(), key };
        slots[depth..2 * depth].iter().try_for_each(|&slot| datagrams.listen(slot))?;
        Ok(datagrams)
    }

    pub fn number(&self) -> u32 {
        self.pair.number
    }

    fn listen(&self, slot: u64) -> io::Result<()> {
        // SAFETY: nothing reads the slot before its completion, or the overflow area at all.
        unsafe { self.pair.receive(Tag::DatagramArrival(slot).to_id(), [self.pool.span(slot, SLOT), self.overflow]) }
    }

    /// What has arrived in a slot, if it is as long as a greeting. The slot then listens again.
    pub fn take(&mut self, slot: u64, len: usize) -> io::Result<Option<Vec<u8>>> {
        let bytes = self.pool.span(slot + NETWORK_HEADER as u64, Greeting::LEN);
        // SAFETY: the slot's request has completed.
        let datagram = (len == NETWORK_HEADER + Greeting::LEN).then(|| unsafe { bytes.bytes() }.to_vec());
        self.listen(slot).map(|()| datagram)
    }

    /// # Safety
    /// The route must outlive this pair.
    pub unsafe fn send(&mut self, bytes: &[u8], route: &Route, to: &Address) -> io::Result<()> {
        assert!(bytes.len() <= SLOT);
        let Some(slot) = self.free.pop() else { return Ok(()) };
        let span = self.pool.span(slot, bytes.len());
        // SAFETY: the slot was free, holds the bytes, and is free again only after the completion.
        unsafe {
            span.start().copy_from_nonoverlapping(bytes.as_ptr(), bytes.len());
            self.pair.send(Tag::DatagramSend(slot).to_id(), span, route, to.datagram_pair, to.datagram_key)
        }
    }

    pub fn on_sent(&mut self, slot: u64) {
        self.free.push(slot);
    }
}
