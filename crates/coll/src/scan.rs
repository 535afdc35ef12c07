//! Prefix reductions, by recursive doubling: after step `k` a rank has reduced the 2^k operands that end with its own.

use crate::data::Span;
use crate::reduction::Partial;
use crate::scratch::Scratch;
use crate::{Collective, Part, Reduction};

/// `MPI_Scan`, within one group.
pub struct Scan(pub Reduction);

/// `MPI_Exscan`, within one group. The first rank's output is left alone.
pub struct Exscan(pub Reduction);

impl Collective for Scan {
    async fn play(&self, part: &Part<'_>) {
        part.scan(&self.0, 0, self.0.input()).await;
    }
}

impl Collective for Exscan {
    /// Every input moves up one rank, and all ranks but the first scan what they got.
    async fn play(&self, part: &Part<'_>) {
        let (of, rank) = (&self.0, part.rank());
        let mut scratch = Scratch::new();
        let in_place = of.input().address == of.output().address;
        let shifted = if in_place && rank > 0 { of.vector_in(part, &mut scratch) } else { of.output() };
        let send = (rank + 1 < part.size()).then(|| (of.input().buffer(), rank + 1));
        part.relay(send, (rank > 0).then(|| (shifted.buffer(), rank - 1))).await;
        if rank > 0 {
            part.scan(of, 1, shifted).await;
        }
    }
}

impl Part<'_> {
    /// Scans the `input` of the ranks from `first` on.
    async fn scan(&self, of: &Reduction, first: usize, input: Span<'_>) {
        let rank = self.rank();
        let mut spare = Scratch::new();
        let mut partial = Partial::new(self, of, input, of.output(), &mut spare);
        for distance in self.doublings() {
            let send = (rank + distance < self.size()).then(|| (partial.value().buffer(), rank + distance));
            let receives = rank >= first + distance;
            self.relay(send, receives.then(|| (partial.landing().buffer(), rank - distance))).await;
            if receives {
                partial.absorb(self, true);
            }
        }
        partial.settle(self);
    }
}
