//! Reductions with a predefined operation, straight out of the memory that the other ranks have written.
//!
//! They combine in the order that messages would, so whether there is a table changes no bit of a result.

use super::table::{BUFFERS, LINE, Table};
use crate::Part;
use crate::data::Span;
use crate::order::Order;
use crate::part::Fit;
use crate::reduction::Operand;
use crate::scratch::Scratch;
use keel_base::Result;
use keel_datatype::Copier;
use std::cell::RefCell;

/// A rank reduces all of a vector up to this long itself, which takes one step instead of two.
const WHOLE: usize = 4 << 10;
/// Unless the other ranks' vectors add up to more than this.
const ALL_WHOLE: usize = 32 << 10;
/// A piece has this much for each rank, if the vector and the buffer allow. All ranks are equally busy, so shorter pieces
/// would overlap nothing, and their steps can treble the time of 64 KiB.
const USUAL_SHARE: usize = 16 << 10;

impl Table {
    /// Ranks that give a place for the `result` get it.
    #[inline(always)]
    pub(crate) fn reduce(&self, part: &Part<'_>, of: Operand<'_>, order: Order, result: Option<Span<'_>>) {
        let extent = of.input.extent();
        if extent <= WHOLE.min(self.buffer_size) && extent * (self.size() - 1) <= ALL_WHOLE {
            self.call(part, || self.reduce_whole(part, of, order, result));
        } else {
            self.call(part, || self.reduce_by_shares(part, of, order, result));
        }
    }

    #[inline(always)]
    fn reduce_whole(&self, part: &Part<'_>, of: Operand<'_>, order: Order, result: Option<Span<'_>>) -> Result<()> {
        let (rank, input) = (self.steps.rank, of.input);
        let extent = input.extent();
        let step = self.claim(extent)?;
        let posted = |rank| self.room(rank, step, extent).holding(input);
        part.copy_alike(input, posted(rank));
        self.announce(step, if part.has_failed() { 0 } else { input.len() });
        let Some(result) = result else {
            self.steps.post();
            return Ok(());
        };
        self.steps.meet()?;
        self.check_lengths(part, step, input.len());
        let mut spare = Scratch::new();
        let spare = order.spare(part, of, &mut spare);
        order.combine(part, of, |peer| if peer == rank { input } else { posted(peer) }, spare, result);
        Ok(())
    }

    /// A piece of the vector takes three steps, which overlap with those of the next pieces: all ranks put theirs on the
    /// table, each reduces one share, and all fetch the results. A share's result replaces the next rank's operand, whose
    /// lines its writer has just read.
    #[inline(never)]
    fn reduce_by_shares(&self, part: &Part<'_>, of: Operand<'_>, order: Order, result: Option<Span<'_>>) -> Result<()> {
        let (rank, size, input, first) = (self.steps.rank, self.size(), of.input, self.steps.next());
        let element = input.datatype.extent().unsigned_abs();
        let piece_len = self.piece_len(input.extent()).max(size * USUAL_SHARE).min(self.buffer_size);
        let count = (piece_len / element).min(input.count);
        let (pieces, share) =
            (input.count.div_ceil(count), count.div_ceil(size).next_multiple_of(LINE.div_ceil(element)));
        let posted =
            |peer, index: usize| self.buffer(peer % size, first + index as u64).holding(input.piece(index, count));
        let copy_share = |copiers: &[RefCell<Copier>], from: Span<'_>, to: Span<'_>, owner: usize| {
            if !part.has_failed() {
                let [from, to] = [from.piece(owner, share).buffer(), to.piece(owner, share).buffer()];
                copiers[owner].borrow_mut().copy_buffer(&from, &to);
            }
        };
        let others = (1..size).map(|distance| (rank + distance) % size);
        let mut spare = Scratch::new();
        let spare = order.spare(part, of.with(input.piece(0, share)), &mut spare);
        for index in 0..pieces + 1 + usize::from(result.is_some()) {
            if index < pieces {
                let step = self.steps.claim(BUFFERS)?;
                for owner in others.clone() {
                    copy_share(&self.copiers_to, input.piece(index, count), posted(rank, index), owner);
                }
                self.announce(step, if part.has_failed() { 0 } else { input.len() });
            }
            if index > 0 {
                self.steps.await_all(first + index as u64 - 1)?;
            }
            if index == 1 && !self.check_lengths(part, first, input.len()) {
                break;
            }
            if let Some((result, index)) = result.zip(index.checked_sub(2)) {
                for owner in others.clone() {
                    copy_share(&self.copiers_from, posted(owner + 1, index), result.piece(index, count), owner);
                }
            }
            if let Some(index) = index.checked_sub(1).filter(|&index| index < pieces) {
                let whole = |peer| if peer == rank { input.piece(index, count) } else { posted(peer, index) };
                let home = posted(rank + 1, index);
                order.combine(part, of, |peer| whole(peer).piece(rank, share), spare, home.piece(rank, share));
                result.inspect(|result| {
                    part.copy_alike(home.piece(rank, share), result.piece(index, count).piece(rank, share))
                });
            }
            if index <= pieces {
                self.steps.post();
            }
        }
        Ok(())
    }

    /// Whether every rank has announced `len` bytes. All who ask get the same answer, unless `len` is zero.
    #[inline(always)]
    fn check_lengths(&self, part: &Part<'_>, step: u64, len: usize) -> bool {
        for peer in (0..self.size()).filter(|&peer| peer != self.steps.rank) {
            part.received(Ok(self.announced(peer, step)), peer, len, Fit::Exact);
        }
        !part.has_failed()
    }
}
