//! Reduce-scatter: pairwise, or as an allreduce where that takes fewer steps or rank order must be kept.

use crate::broadcast::LEADER;
use crate::data::Span;
use crate::part::Fit;
use crate::reduction::Partial;
use crate::scratch::Scratch;
use crate::{Collective, Part, Reduction};
use std::ops::Range;

/// `MPI_Reduce_scatter` and `MPI_Reduce_scatter_block`.
pub struct ReduceScatter {
    /// The whole vector. Its output has room for this rank's share only.
    pub reduction: Reduction,
    /// How the result is divided among the caller's own group.
    pub shares: Shares,
}

/// How a vector is divided among ranks.
pub enum Shares {
    /// Each gets this many elements.
    Equal(usize),
    /// Where each one's share starts, and then where the last one ends.
    Bounds(Vec<usize>),
}

impl Shares {
    /// The elements that a rank gets.
    #[inline]
    pub fn of(&self, rank: usize) -> Range<usize> {
        match self {
            Self::Equal(count) => rank * count..(rank + 1) * count,
            Self::Bounds(bounds) => bounds[rank]..bounds[rank + 1],
        }
    }
}

impl Collective for ReduceScatter {
    async fn play(&self, part: &Part<'_>) {
        let Self { reduction: of, shares } = self;
        let own = shares.of(part.rank());
        let output = of.output().slice(0..own.len());
        if part.is_inter() {
            return Box::pin(self.between_groups(part, output)).await;
        }
        let mut scratch = Scratch::new();
        if of.goes_by_shares(part) || of.is_commutative() && part.size() <= part.tuning().direct_ranks {
            // In place, the output lies over shares that are yet to be sent.
            let in_place = output.address == of.input().address;
            let home = if in_place { scratch.elements(part, output.count, output.datatype) } else { output };
            part.reduce_own_share(of, |rank| of.input().slice(shares.of(rank)), home).await;
            if in_place {
                part.copy(&home.buffer(), &output.buffer());
            }
        } else {
            let result = of.vector_in(part, &mut scratch);
            part.allreduce(of, result).await;
            part.copy(&result.slice(own).buffer(), &output.buffer());
        }
    }
}

impl ReduceScatter {
    async fn between_groups(&self, part: &Part<'_>, output: Span<'_>) {
        let (mut ours, mut theirs) = (Scratch::new(), Scratch::new());
        let local = part.local();
        let Some(ours) = part.reduce_to_leader(&self.reduction, &mut ours).await else {
            return local.receive(output.buffer(), LEADER).await;
        };
        let theirs = self.reduction.vector_in(part, &mut theirs);
        part.exchange(ours.buffer(), LEADER, theirs.buffer(), LEADER).await;
        let data = |rank| Some(theirs.slice(self.shares.of(rank)).buffer());
        local.direct(Fit::Exact, data, |rank| (rank == LEADER).then(|| output.buffer())).await;
    }
}

impl Part<'_> {
    /// Sends every other rank its `share` of the input, and reduces what they send into `home`. Each byte travels once.
    /// The operands come round the group and not in rank order, so the operation must commute.
    pub(crate) async fn reduce_own_share<'a>(&self, of: &Reduction, share: impl Fn(usize) -> Span<'a>, home: Span<'_>) {
        let mut spare = Scratch::new();
        let mut partial = Partial::new(self, of, share(self.rank()), home, &mut spare);
        for distance in 1..self.size() {
            let (to, from) = (self.after(distance), self.before(distance));
            self.exchange(share(to).buffer(), to, partial.landing().buffer(), from).await;
            partial.absorb(self, true);
        }
        partial.settle(self);
    }
}
