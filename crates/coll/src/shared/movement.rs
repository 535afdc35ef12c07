//! The collectives that only move data: writers copy it into the table, and readers copy it out.

use super::steps::INLINE;
use super::table::{BUFFERS, LINE, Table, put};
use crate::data::Span;
use crate::part::Fit;
use crate::{Blocks, Part};
use keel_base::Result;
use keel_datatype::Buffer;

impl Table {
    #[inline(always)]
    pub(crate) fn barrier(&self, part: &Part<'_>) {
        self.call(part, || self.steps.meet());
    }

    /// Half a barrier: only a rank that `waits` is held until all have arrived.
    pub(crate) fn fan_in(&self, part: &Part<'_>, waits: bool) {
        self.call(part, || {
            let step = self.steps.next();
            self.steps.post();
            if waits { self.steps.await_all(step) } else { Ok(()) }
        });
    }

    pub(crate) fn broadcast(&self, part: &Part<'_>, data: &Buffer, root: usize) {
        match self.steps.rank == root {
            true => self.call(part, || self.hand_out(&part.unless_failed(data.clone()))),
            false => self.call(part, || self.pick_up(part, data, root)),
        }
    }

    fn hand_out(&self, data: &Buffer) -> Result<()> {
        for offset in (0..data.len().max(1)).step_by(self.piece_len(data.len())) {
            let step = self.claim(data.len())?;
            self.put_for_all(data, offset, self.piece(self.steps.rank, step, data.len()));
            self.announce(step, data.len());
            self.steps.post();
        }
        Ok(())
    }

    fn pick_up(&self, part: &Part<'_>, room: &Buffer, root: usize) -> Result<()> {
        let len = self.announced(root, self.steps.await_root(root)?);
        part.received(Ok(len), root, room.len(), Fit::Exact);
        for offset in (0..len.max(1)).step_by(self.piece_len(len)) {
            let step = self.steps.await_root(root)?;
            self.steps.post();
            if !part.has_failed() {
                self.get(root, self.piece(root, step, len), offset, len, room);
            }
        }
        Ok(())
    }

    /// Without `own`, this rank's block is filled already.
    pub(crate) fn allgather(&self, part: &Part<'_>, own: Option<&Buffer>, blocks: &Blocks) {
        let (rank, own_block) = (self.steps.rank, blocks.get(self.steps.rank));
        let data = own.unwrap_or(&own_block);
        let place = |from, _, step, len| self.piece(from, step, len);
        let write = |step, index: usize| {
            self.put_for_all(data, index * self.piece_len(data.len()), place(rank, rank, step, data.len()))
        };
        self.call(part, || self.exchange(part, data.len(), write, place, blocks));
        own.inspect(|own| part.copy(own, &own_block));
    }

    /// Whether a buffer has room for a line to each other rank.
    #[inline]
    pub(crate) fn serves_alltoall(&self) -> bool {
        (self.size() - 1) * LINE <= self.buffer_size
    }

    /// For equal blocks. Without `send` they are swapped in place.
    pub(crate) fn alltoall(&self, part: &Part<'_>, send: Option<&Blocks>, receive: &Blocks) {
        let (rank, others, data) = (self.steps.rank, self.size() - 1, send.unwrap_or(receive));
        let (len, share) = (data.get(rank).len(), self.buffer_size / others / LINE * LINE);
        let index = |own: usize, other: usize| other - usize::from(other > own);
        let place = |from, to, step: u64, len: usize| match len.saturating_mul(others) <= INLINE {
            true => self.inline(from, step).piece(index(from, to), len),
            // Two ranks swap places each time round, and so write to lines that they were the last to read.
            false if (step as usize / BUFFERS).is_multiple_of(2) => {
                self.buffer(from, step).piece(index(from, to), share)
            }
            false => self.buffer(to, step).piece(index(to, from), share),
        };
        let write = |step, index: usize| {
            for peer in (1..=others).map(|distance| part.after(distance)) {
                put(&data.get(peer), index * share, place(rank, peer, step, len));
            }
        };
        self.call(part, || self.exchange(part, len, write, place, receive));
        send.inspect(|send| part.copy(&send.get(rank), &receive.get(rank)));
    }

    /// In each step, every rank writes the next piece of its `len` bytes for each peer, and then reads theirs. A piece
    /// lies in, and is as long as, the `place` for its sender, its receiver, the step and the sender's length.
    #[inline(always)]
    fn exchange(
        &self,
        part: &Part<'_>,
        len: usize,
        write: impl Fn(u64, usize),
        place: impl Fn(usize, usize, u64, usize) -> Span<'static>,
        rooms: &Blocks,
    ) -> Result<()> {
        let rank = self.steps.rank;
        for index in 0.. {
            // In an alltoall each peer has a block of its own.
            let step = self.claim(len.saturating_mul(self.size() - 1))?;
            write(step, index);
            self.announce(step, len);
            self.steps.meet()?;
            let mut goes_on = len > (index + 1) * place(rank, part.after(1), step, len).count;
            for peer in (1..self.size()).map(|distance| part.before(distance)) {
                let (len, room) = (self.announced(peer, step), rooms.get(peer));
                let place = place(peer, rank, step, len);
                part.received(Ok(len), peer, room.len(), Fit::AtMost);
                self.get(peer, place, index * place.count, len, &room);
                goes_on |= len > (index + 1) * place.count;
            }
            if !goes_on {
                break;
            }
        }
        Ok(())
    }

    /// Where a rank puts one piece of `len` bytes that all others read.
    #[inline(always)]
    fn piece(&self, rank: usize, step: u64, len: usize) -> Span<'static> {
        self.room(rank, step, len).piece(0, self.piece_len(len))
    }
}
