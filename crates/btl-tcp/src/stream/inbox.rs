//! Turning what a socket yields, in pieces of any size, into records.
//!
//! Frames are handed on from where they were read. The answer to a get is read straight into the memory that waits for
//! it. A connection holds a buffer only while part of a record lies in it, so an idle peer costs none.

use super::{HEAD, LARGEST_PAYLOAD, Record};
use keel_btl::{Header, store};
use keel_datatype::Buffer;
use std::collections::VecDeque;
use std::io::IoSliceMut;

const CAPACITY: usize = 2 * (HEAD + LARGEST_PAYLOAD);
/// While an answer may come next, no more than this is read past the current record, since it would have to be copied.
const LOOK_AHEAD: usize = 512;
const MOST_SPARES: usize = 4;

/// Buffers that no connection needs now.
pub(crate) type Spares = Vec<Box<[u8]>>;

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Arrival<'a> {
    Frame(Header, &'a [u8]),
    Get {
        offer: u64,
        offset: usize,
        len: usize,
    },
    Answer {
        token: u64,
        succeeded: bool,
    },
    Goodbye,
    /// Nothing after it can be trusted.
    Garbage,
}

#[derive(Default)]
pub(crate) struct Inbox {
    buffer: Box<[u8]>,
    start: usize,
    end: usize,
    /// The gets that have not been answered in full, oldest first: the token, and where the bytes go.
    gets: VecDeque<(u64, Buffer)>,
    /// How much of the oldest one's answer has come, once its head has.
    answered: Option<usize>,
}

impl Inbox {
    /// `memory` is contiguous.
    pub fn expect(&mut self, token: u64, memory: Buffer) {
        self.gets.push_back((token, memory));
    }

    /// The tokens of the gets that will never be answered.
    pub fn abandon(self) -> impl Iterator<Item = u64> {
        self.gets.into_iter().map(|(token, _)| token)
    }

    /// Calls `read` once, with room for at least a byte. [`Self::next`] must have returned `None` since the last time.
    #[inline]
    pub fn fill<E>(
        &mut self,
        spares: &mut Spares,
        read: impl FnOnce(&mut [IoSliceMut<'_>]) -> Result<usize, E>,
    ) -> Result<usize, E> {
        if self.buffer.is_empty() {
            self.buffer = spares.pop().unwrap_or_else(|| vec![0; CAPACITY].into());
        } else if self.start > CAPACITY / 2 {
            self.buffer.copy_within(self.start..self.end, 0);
            (self.start, self.end) = (0, self.end - self.start);
        }
        let limit = if self.gets.is_empty() { CAPACITY } else { CAPACITY.min(self.end_of_record() + LOOK_AHEAD) };
        let room = IoSliceMut::new(&mut self.buffer[self.end..limit]);
        let (Some(answered), Some((_, memory))) = (&mut self.answered, self.gets.front()) else {
            return read(&mut [room]).inspect(|count| self.end += count);
        };
        let (start, missing) = (memory.contiguous().expect("a get's memory is contiguous"), memory.len() - *answered);
        // SAFETY: the range lies in the memory of a get, which is the transport's until the get is reported.
        let rest = unsafe { std::slice::from_raw_parts_mut(start.add(*answered), missing) };
        let count = read(&mut [IoSliceMut::new(rest), room])?;
        *answered += count.min(missing);
        self.end += count.saturating_sub(missing);
        Ok(count)
    }

    fn head(&self) -> Option<&[u8; HEAD]> {
        self.buffer[self.start..self.end].first_chunk()
    }

    fn end_of_record(&self) -> usize {
        match self.head().and_then(Record::decode) {
            Some(Record::Frame { len, .. }) => self.start + HEAD + len,
            _ => self.end,
        }
    }

    /// The next record that has come in full.
    #[inline]
    pub fn next(&mut self) -> Option<Arrival<'_>> {
        if self.answered.is_some() {
            return self.continue_answer();
        }
        let (record, body) = (Record::decode(self.head()?), self.start + HEAD);
        if let Some(Record::Frame { header, len }) = record {
            let payload = self.buffer[body..self.end].get(..len)?;
            self.start = body + len;
            return Some(Arrival::Frame(header, payload));
        }
        self.start = body;
        match (record, self.gets.front()) {
            (Some(Record::Get { offer, offset, len }), _) => Some(Arrival::Get { offer, offset, len }),
            (Some(Record::Data { len }), Some((_, memory))) if len == memory.len() => {
                self.answered = Some(0);
                self.continue_answer()
            }
            (Some(Record::Denied), Some(_)) => self.finish_get(false),
            (Some(Record::Goodbye), _) => Some(Arrival::Goodbye),
            _ => Some(Arrival::Garbage),
        }
    }

    fn continue_answer(&mut self) -> Option<Arrival<'static>> {
        let (answered, (_, memory)) = self.answered.as_mut().zip(self.gets.front())?;
        let count = (self.end - self.start).min(memory.len() - *answered);
        store(&self.buffer[self.start..][..count], memory, *answered);
        self.start += count;
        *answered += count;
        if *answered == memory.len() { self.finish_get(true) } else { None }
    }

    fn finish_get(&mut self, succeeded: bool) -> Option<Arrival<'static>> {
        self.answered = None;
        self.gets.pop_front().map(|(token, _)| Arrival::Answer { token, succeeded })
    }

    /// Gives the buffer back if nothing is left in it.
    #[inline]
    pub fn release(&mut self, spares: &mut Spares) {
        if self.start == self.end && !self.buffer.is_empty() {
            (self.start, self.end) = (0, 0);
            spares.push(std::mem::take(&mut self.buffer));
            spares.truncate(MOST_SPARES);
        }
    }
}
