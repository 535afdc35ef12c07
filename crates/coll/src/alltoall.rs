//! Alltoall: pairwise, or for many small and equal blocks by Bruck's algorithm.

use crate::part::Fit;
use crate::scratch::Scratch;
use crate::{Blocks, Collective, Part};
use keel_datatype::Buffer;

/// `MPI_Alltoall`, `MPI_Alltoallv` and `MPI_Alltoallw`.
pub struct Alltoall {
    /// What goes to each peer, unless that is in place where the peer's data will go.
    pub send: Option<Blocks>,
    /// Where each peer's data goes.
    pub receive: Blocks,
}

impl Collective for Alltoall {
    async fn play(&self, part: &Part<'_>) {
        let (receive, tuning) = (&self.receive, part.tuning());
        if part.size() > tuning.direct_ranks
            && !part.is_inter()
            && receive.as_equal().is_some()
            && receive.get(0).len() <= tuning.alltoall_small_block
        {
            part.alltoall_by_bruck(self.send.as_ref().unwrap_or(receive), receive).await;
        } else if let Some(send) = &self.send {
            part.direct(Fit::AtMost, |peer| message(send, peer), |peer| message(receive, peer)).await;
        } else {
            part.alltoall_in_place(receive).await;
        }
    }
}

/// A peer's block, if it takes a message. A sparse exchange pays only for the blocks that hold data.
#[inline]
fn message(blocks: &Blocks, peer: usize) -> Option<Buffer> {
    Some(blocks.get(peer)).filter(|block| !block.is_empty() || blocks.as_equal().is_some())
}

impl Part<'_> {
    /// A block is filed under the distance that it has to go, and makes one hop for each bit of that distance.
    async fn alltoall_by_bruck(&self, send: &Blocks, receive: &Blocks) {
        let (size, len) = (self.size(), receive.get(0).len());
        let mut scratch = Scratch::new();
        // The file takes `size` slots. At most half of them hop at once, which takes as many again for both ways.
        let space = scratch.bytes(self, 2 * size * len);
        let slots = |first, count| space.blocks(first..first + count, len).buffer();
        let (outgoing, incoming) = (size, size + size / 2);
        for distance in 0..size {
            self.copy(&send.get(self.after(distance)), &slots(distance, 1));
        }
        for hop in self.doublings() {
            let hopping = (hop..size).filter(move |distance| distance & hop != 0).enumerate();
            for (index, distance) in hopping.clone() {
                self.copy(&slots(distance, 1), &slots(outgoing + index, 1));
            }
            let count = hopping.clone().count();
            self.exchange(slots(outgoing, count), self.after(hop), slots(incoming, count), self.before(hop)).await;
            for (index, distance) in hopping {
                self.copy(&slots(incoming + index, 1), &slots(distance, 1));
            }
        }
        for distance in 0..size {
            self.copy(&slots(distance, 1), &receive.get(self.before(distance)));
        }
    }

    /// Ranks whose sum is the step swap their blocks, so one block of scratch space is enough.
    async fn alltoall_in_place(&self, blocks: &Blocks) {
        let (rank, size) = (self.rank(), self.size());
        let mut scratch = Scratch::new();
        for step in 0..size {
            let peer = (step + size - rank) % size;
            if let Some(block) = message(blocks, peer).filter(|_| peer != rank) {
                let saved = scratch.bytes(self, block.len()).buffer();
                self.copy(&block, &saved);
                self.exchange(saved, peer, block, peer).await;
            }
        }
    }
}
