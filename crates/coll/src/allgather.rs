//! Allgather: directly among few ranks; among many, by Bruck's algorithm for small blocks and a ring for large ones.

use crate::broadcast::LEADER;
use crate::part::Fit;
use crate::scratch::Scratch;
use crate::{Blocks, Collective, Part};
use keel_datatype::Buffer;

/// `MPI_Allgather` and `MPI_Allgatherv`.
pub struct Allgather {
    /// What this rank sends, unless that is in place in its own block.
    pub own: Option<Buffer>,
    /// Where each peer's data goes.
    pub blocks: Blocks,
}

impl Collective for Allgather {
    async fn play(&self, part: &Part<'_>) {
        match &self.own {
            Some(own) if part.is_inter() => Box::pin(part.allgather_between_groups(own, &self.blocks)).await,
            own => part.allgather(Fit::AtMost, own.as_ref(), |rank| self.blocks.get(rank)).await,
        }
    }
}

impl Part<'_> {
    /// Fills every rank's `block` within one group. Without `own`, this rank's is filled already.
    pub(crate) async fn allgather(&self, fit: Fit, own: Option<&Buffer>, block: impl Fn(usize) -> Buffer) {
        let (rank, size) = (self.rank(), self.size());
        if size <= self.tuning().direct_ranks {
            let data = |_| Some(own.map_or_else(|| block(rank), Buffer::clone));
            return self.direct(fit, data, |peer| (peer != rank || own.is_some()).then(|| block(peer))).await;
        }
        if let Some(own) = own {
            self.copy(own, &block(rank));
        }
        let total: usize = (0..size).map(|rank| block(rank).len()).sum();
        if self.tuning().bundles(size, total / size) {
            self.allgather_by_bruck(total, block).await;
        } else {
            self.pass_round_ring(block, None).await;
        }
    }

    /// A rank packs its own block and those after it in a row, and doubles the row in each step.
    async fn allgather_by_bruck(&self, total: usize, block: impl Fn(usize) -> Buffer) {
        let mut scratch = Scratch::new();
        let row = scratch.bytes(self, total);
        let start = |place| (0..place).map(|distance| block(self.after(distance)).len()).sum();
        self.copy(&block(self.rank()), &row.slice(0..start(1)).buffer());
        for held in self.doublings() {
            let wanted = held.min(self.size() - held);
            let (data, room) = (row.slice(0..start(wanted)), row.slice(start(held)..start(held + wanted)));
            self.exchange(data.buffer(), self.before(held), room.buffer(), self.after(held)).await;
        }
        let mut offset = start(1);
        for distance in 1..self.size() {
            let room = block(self.after(distance));
            self.copy(&row.slice(offset..offset + room.len()).buffer(), &room);
            offset += room.len();
        }
    }

    /// Each rank starts with its own block, and passes on the one that it got last. A rank that is `complete` from the
    /// start is sent nothing, so its memory is only read.
    pub(crate) async fn pass_round_ring(&self, block: impl Fn(usize) -> Buffer, complete: Option<usize>) {
        let (next, previous) = (self.after(1), self.before(1));
        for step in 1..self.size() {
            let send = (complete != Some(next)).then(|| (block(self.before(step - 1)), next));
            let receive = (complete != Some(self.rank())).then(|| (block(self.before(step)), previous));
            self.relay(send, receive).await;
        }
    }

    async fn allgather_between_groups(&self, own: &Buffer, blocks: &Blocks) {
        // Both groups must choose alike, so the choice looks at both.
        let (ranks, block_len) = (self.size().max(self.peers()), own.len().max(blocks.get(0).len()));
        match blocks.as_equal() {
            Some((all, _)) if self.tuning().bundles(ranks, block_len) => {
                let mut scratch = Scratch::new();
                let bundle = self.local().gather_bundle(LEADER, own, &mut scratch).await;
                self.swap_through_leaders(bundle, &all.buffer()).await;
            }
            _ => self.direct(Fit::AtMost, |_| Some(own.clone()), |peer| Some(blocks.get(peer))).await,
        }
    }
}
