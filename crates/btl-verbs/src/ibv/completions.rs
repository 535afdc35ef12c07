//! The completion queue, and the descriptor that announces its entries to a sleeper.

use super::{Device, Owned, check, sys, text};
use std::io;
use std::os::fd::BorrowedFd;
use std::ptr::null_mut;
use std::sync::Arc;

/// The end of a work request: `struct ibv_wc`. After a failure only `id` and `pair` mean anything.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Completion {
    pub id: u64,
    status: u32,
    _opcode: u32,
    _vendor_error: u32,
    pub len: u32,
    note: u32,
    pub pair: u32,
    _origin: [u32; 4],
}

impl Completion {
    #[inline(always)]
    pub fn succeeded(&self) -> bool {
        self.status == 0
    }

    /// The word that came beside a message's bytes.
    #[inline(always)]
    pub fn note(&self) -> u32 {
        u32::from_be(self.note)
    }

    /// Whether the other device stopped acknowledging packets.
    pub fn timed_out(&self) -> bool {
        self.status == sys::RETRIES_EXCEEDED
    }

    pub fn cause(&self) -> String {
        // SAFETY: the library names any status with a static string.
        unsafe { text(sys::ibv_wc_status_str(self.status)) }
    }
}

pub struct CompletionQueue {
    pub(super) queue: Owned,
    channel: Owned,
    pub(super) device: Arc<Device>,
}

impl CompletionQueue {
    pub fn new(device: &Arc<Device>, depth: u32) -> io::Result<Arc<Self>> {
        let context = device.context.raw;
        // SAFETY: the context and the channel are live.
        let (queue, channel) = unsafe {
            let channel = Owned::new(sys::ibv_create_comp_channel(context), sys::ibv_destroy_comp_channel)?;
            let queue = sys::ibv_create_cq(context, depth as i32, null_mut(), channel.raw, 0);
            (Owned::new(queue, sys::ibv_destroy_cq)?, channel)
        };
        let queue = Self { queue, channel, device: Arc::clone(device) };
        rustix::io::ioctl_fionbio(queue.descriptor(), true)?;
        Ok(Arc::new(queue))
    }

    pub fn resize(&self, depth: u32) -> io::Result<()> {
        // SAFETY: the queue is live.
        check(unsafe { sys::ibv_resize_cq(self.queue.raw, depth as i32) })
    }

    /// Fills the start of `batch`, and says how much of it. `None` if the queue is broken.
    #[inline(always)]
    pub fn poll(&self, batch: &mut [Completion]) -> Option<usize> {
        // SAFETY: the queue is live, and writes no more entries than it is asked for.
        usize::try_from(unsafe { sys::keel_ibv_poll(self.queue.raw, batch.len() as i32, batch.as_mut_ptr()) }).ok()
    }

    /// Silences the descriptor until the next entry is added. Those already there do not count, so poll afterwards.
    pub fn arm(&self) -> io::Result<()> {
        // SAFETY: the queue is live, and its channel does not block.
        check(unsafe { sys::keel_ibv_arm(self.queue.raw) })
    }

    pub fn descriptor(&self) -> BorrowedFd<'_> {
        // SAFETY: the descriptor is open for as long as the channel.
        unsafe { BorrowedFd::borrow_raw(sys::keel_ibv_channel_descriptor(self.channel.raw)) }
    }
}
