//! The buffers that messages arrive in, shared by all peers.
//!
//! A provider may release a multi-receive buffer while a long message is still being written into it. So a
//! buffer is posted again only when its messages leave no hole, and another takes its place meanwhile.

use crate::fabric::{Block, Completion, Context, Contexts, Endpoint, Failure, Use};
use crate::quirks;
use crate::transport::Task;
use std::ops::Range;

/// Multi-receive buffers that are posted at a time.
const POSTED: usize = 4;
/// A gap below this is a provider's padding: no message so short is overtaken.
const PADDING: usize = 128;

/// The parts of a buffer that completed messages cover.
#[derive(Default)]
pub struct Coverage {
    end: usize,
    beyond_a_hole: Vec<Range<usize>>,
}

impl Coverage {
    #[inline]
    pub fn add(&mut self, range: Range<usize>) {
        if range.start >= self.end + PADDING {
            return self.beyond_a_hole.push(range);
        }
        self.end = self.end.max(range.end);
        while let Some(at) = self.beyond_a_hole.iter().position(|range| range.start < self.end + PADDING) {
            self.end = self.end.max(self.beyond_a_hole.swap_remove(at).end);
        }
    }

    pub fn has_hole(&self) -> bool {
        !self.beyond_a_hole.is_empty()
    }
}

struct Buffer {
    block: Block,
    context: Context,
    coverage: Coverage,
    /// It counts among those that are sure to take further messages.
    is_relied_on: bool,
    is_released: bool,
    /// Its messages are known to reach at least this far by the time that it is released.
    full_at: usize,
}

impl Buffer {
    fn is_idle(&self) -> bool {
        self.is_released && !self.coverage.has_hole() && self.coverage.end >= self.full_at
    }
}

pub struct Inbox {
    buffers: Vec<Buffer>,
    idle: Vec<usize>,
    /// How many more should be posted.
    shortfall: usize,
    buffer_size: usize,
    full_at: usize,
    is_multi: bool,
}

impl Inbox {
    /// Posts about `space` bytes for messages of up to `largest`, or less where that much cannot be registered.
    pub fn open(
        endpoint: &mut Endpoint,
        tasks: &mut Contexts<Task>,
        largest: usize,
        mut space: usize,
    ) -> Result<Self, Failure> {
        let is_multi = endpoint.provider.wants.multi_receive;
        loop {
            let (count, buffer_size) = if is_multi {
                (POSTED, (space / POSTED).max(2 * largest))
            } else {
                ((space / largest).max(2), largest)
            };
            let shortfall = count.min(endpoint.provider.most_receives());
            let full_at =
                if is_multi && quirks::releases_early(&endpoint.provider) { buffer_size - largest + 1 } else { 0 };
            let mut inbox = Self { full_at, buffers: Vec::new(), idle: Vec::new(), shortfall, buffer_size, is_multi };
            match (0..shortfall).try_for_each(|_| inbox.grow(endpoint, tasks)) {
                Ok(()) => return Ok(inbox),
                Err(failure) if failure.lacks_memory() && space > largest => space /= 2,
                Err(failure) => return Err(failure),
            }
        }
    }

    fn grow(&mut self, endpoint: &Endpoint, tasks: &mut Contexts<Task>) -> Result<(), Failure> {
        let (block, index) = (endpoint.allocate(self.buffer_size, Use::Own)?, self.buffers.len());
        let context = tasks.take(Task::Receive { buffer: index });
        self.buffers.push(Buffer {
            block,
            context,
            coverage: Coverage::default(),
            is_relied_on: false,
            is_released: false,
            full_at: 0,
        });
        self.idle.push(index);
        Ok(())
    }

    /// Posts buffers in place of those that are used up. Whatever stops it, the next poll tries again.
    #[inline]
    pub fn replenish(&mut self, endpoint: &mut Endpoint, tasks: &mut Contexts<Task>) -> Result<(), Failure> {
        while self.shortfall > 0 {
            let Some(&index) = self.idle.last() else {
                self.grow(endpoint, tasks)?;
                continue;
            };
            let buffer = &mut self.buffers[index];
            // SAFETY: the block outlives the endpoint, and only completed messages are read from it.
            unsafe { endpoint.receive(buffer.block.whole, buffer.context) }?;
            (buffer.coverage.end, buffer.is_relied_on, buffer.is_released) = (0, true, false);
            buffer.full_at = self.full_at;
            self.idle.pop();
            self.shortfall -= 1;
        }
        Ok(())
    }

    /// Books a completion, and returns its message, which stays in place until the next [`Self::replenish`].
    #[inline]
    pub fn complete(&mut self, index: usize, completion: &Completion) -> Option<*const [u8]> {
        let buffer = &mut self.buffers[index];
        let whole = buffer.block.whole;
        let offset = if self.is_multi { completion.start.addr().wrapping_sub(whole.start.addr()) } else { 0 };
        let has_message = completion.has_message && offset <= whole.len && completion.len <= whole.len - offset;
        let was_idle = buffer.is_idle();
        if has_message {
            buffer.coverage.add(offset..offset + completion.len);
        }
        buffer.is_released |= completion.releases_buffer || !self.is_multi;
        // A failure may have ended the buffer without saying so.
        if (buffer.is_released || completion.failure.is_some()) && std::mem::take(&mut buffer.is_relied_on) {
            self.shortfall += 1;
        }
        if completion.failure.is_some() && completion.releases_buffer {
            buffer.full_at = 0;
        }
        if buffer.is_idle() && !was_idle {
            self.idle.push(index);
        }
        let message = std::ptr::slice_from_raw_parts(whole.start.wrapping_add(offset).cast_const(), completion.len);
        (has_message && completion.failure.is_none()).then_some(message)
    }
}
