//! Queue pairs, and the receive queue that the reliable ones share.
//!
//! Whoever posts a span must leave its memory to the device until that request, or a later one of the same send queue,
//! has completed. That is the condition of every `unsafe` method here.

use super::{CompletionQueue, Device, Owned, Rights, Span, check, sys};
use keel_btl::Operation;
use std::io;
use std::ptr::null_mut;
use std::sync::Arc;

/// The way from a port of this host to another port.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Path {
    pub gid: [u8; 16],
    pub lid: u16,
    pub port: u8,
    pub gid_index: u8,
    pub service_level: u8,
    pub traffic_class: u8,
    pub mtu: u8,
    pub reads: u8,
    pub ack_timeout: u8,
    /// Whether packets carry the two GIDs.
    pub is_global: bool,
}

/// A reliable pair's number, and the sequence number of its first packet.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Endpoint {
    pub number: u32,
    pub sequence: u32,
}

/// A path, resolved for datagrams.
pub struct Route {
    handle: Owned,
    _device: Arc<Device>,
}

impl Route {
    /// On RoCE this asks the kernel for the next hop, so it fails if there is none.
    pub fn new(device: &Arc<Device>, path: &Path) -> io::Result<Self> {
        // SAFETY: the domain is live.
        let handle = Owned::new(unsafe { sys::keel_ibv_create_route(device.domain.raw, path) }, sys::ibv_destroy_ah)?;
        Ok(Self { handle, _device: Arc::clone(device) })
    }
}

pub struct SharedQueue {
    queue: Owned,
    _device: Arc<Device>,
}

impl SharedQueue {
    /// The most buffers that one call takes.
    pub const LONGEST_BATCH: usize = 32;

    pub fn new(device: &Arc<Device>, depth: u32) -> io::Result<Arc<Self>> {
        // SAFETY: the domain is live.
        let queue = Owned::new(unsafe { sys::keel_ibv_create_shared(device.domain.raw, depth) }, sys::ibv_destroy_srq)?;
        Ok(Arc::new(Self { queue, _device: Arc::clone(device) }))
    }

    /// Each buffer's completion has its address as the id.
    pub unsafe fn receive(&self, buffers: &[Span]) -> io::Result<()> {
        // SAFETY: the queue is live, and the caller vouches for the memory.
        check(unsafe { sys::keel_ibv_receive_shared(self.queue.raw, buffers.as_ptr(), buffers.len()) })
    }
}

/// Without a shared queue, a datagram pair.
fn create(queue: &CompletionQueue, shared: Option<&SharedQueue>, depth: u32, inline: u32) -> io::Result<(Owned, u32)> {
    let (domain, shared, mut number) = (queue.device.domain.raw, shared.map_or(null_mut(), |it| it.queue.raw), 0);
    // SAFETY: the domain and both queues are live.
    let raw = unsafe { sys::keel_ibv_create_pair(domain, queue.queue.raw, shared, depth, inline, &mut number) };
    Ok((Owned::new(raw, sys::ibv_destroy_qp)?, number))
}

pub struct DatagramPair {
    pub number: u32,
    pair: Owned,
    _completions: Arc<CompletionQueue>,
}

impl DatagramPair {
    /// The device drops datagrams that do not carry `key`.
    pub fn new(queue: &Arc<CompletionQueue>, depth: u32, port: u8, partition: u16, key: u32) -> io::Result<Self> {
        let (pair, number) = create(queue, None, depth, 0)?;
        // SAFETY: the pair is live.
        check(unsafe { sys::keel_ibv_start_datagrams(pair.raw, port, partition, key) })?;
        Ok(Self { number, pair, _completions: Arc::clone(queue) })
    }

    pub unsafe fn receive(&self, id: u64, parts: [Span; 2]) -> io::Result<()> {
        // SAFETY: the pair is live, and the caller vouches for the memory.
        check(unsafe { sys::keel_ibv_receive_datagram(self.pair.raw, id, &parts) })
    }

    /// The route too must outlive the request, which always has a completion.
    pub unsafe fn send(&self, id: u64, bytes: Span, route: &Route, number: u32, key: u32) -> io::Result<()> {
        // SAFETY: the pair is live, and the caller vouches for the memory and the route.
        check(unsafe { sys::keel_ibv_send_datagram(self.pair.raw, id, &bytes, route.handle.raw, number, key) })
    }
}

/// How to post a send.
#[derive(Clone, Copy)]
pub struct Work {
    pub id: u64,
    /// Arrives in the receiver's completion.
    pub note: u32,
    /// Whether it has a completion even if it succeeds.
    pub is_signalled: bool,
    /// Whether the call copies the bytes, which then need no registration.
    pub is_inline: bool,
}

pub struct ReliablePair {
    pub number: u32,
    pair: Owned,
    _shared: Arc<SharedQueue>,
    completions: Arc<CompletionQueue>,
}

impl ReliablePair {
    pub fn new(queue: &Arc<CompletionQueue>, shared: &Arc<SharedQueue>, depth: u32, inline: u32) -> io::Result<Self> {
        let (pair, number) = create(queue, Some(shared), depth, inline)?;
        Ok(Self { number, pair, _shared: Arc::clone(shared), completions: Arc::clone(queue) })
    }

    /// Makes it ready to receive from a peer's pair, and to send to it.
    pub fn join(&self, path: &Path, partition: u16, own_sequence: u32, peer: Endpoint) -> io::Result<()> {
        let rights = Rights::All.bits(&self.completions.device) & !sys::LOCAL_WRITE;
        let Endpoint { number, sequence } = peer;
        // SAFETY: the pair is live.
        check(unsafe { sys::keel_ibv_join(self.pair.raw, path, partition, rights, own_sequence, number, sequence) })
    }

    /// Stops all traffic. Every request that is under way completes, as a failure.
    pub fn halt(&self) -> io::Result<()> {
        // SAFETY: the pair is live.
        check(unsafe { sys::keel_ibv_halt(self.pair.raw) })
    }

    /// Sends two spans at most, none of them empty.
    #[inline(always)]
    pub unsafe fn send(&self, work: Work, parts: &[Span]) -> io::Result<()> {
        let flags = (u32::from(work.is_signalled) * sys::SIGNALLED) | (u32::from(work.is_inline) * sys::INLINE);
        let count = parts.len() as i32;
        // SAFETY: the pair is live, and the caller vouches for the memory.
        check(unsafe { sys::keel_ibv_send(self.pair.raw, work.id, parts.as_ptr(), count, work.note, flags) })
    }

    /// The request always has a completion.
    pub unsafe fn access(&self, id: u64, operation: Operation, local: Span, remote: Span) -> io::Result<()> {
        let (opcode, operand, replacement) = match operation {
            Operation::Get => (sys::READ, 0, 0),
            Operation::Put => (sys::WRITE, 0, 0),
            Operation::FetchAdd(addend) => (sys::FETCH_ADD, addend, 0),
            Operation::CompareSwap { expected, new } => (sys::COMPARE_SWAP, expected, new),
        };
        let request =
            sys::Request { id, remote_address: remote.address, operand, replacement, opcode, remote_key: remote.key };
        // SAFETY: the pair is live, and the caller vouches for the memory.
        check(unsafe { sys::keel_ibv_access(self.pair.raw, &request, &local) })
    }
}
