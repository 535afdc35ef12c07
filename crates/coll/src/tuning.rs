//! The `coll` framework, and the thresholds between algorithms. Every rank of a job must have the same values.
//!
//! A default that cites no measurement is an estimate from the algorithms' counts of messages and bytes.

use keel_mca::{Component, Framework, Param, Settings};

/// The ways to run collectives.
pub static FRAMEWORK: Framework = Framework::new("coll", "Collective operations.");

/// The algorithms of this crate, which work over any transport.
pub static COMPONENT: Component = Component::new(&FRAMEWORK, "p2p", 10, "Collectives made of point-to-point messages.")
    .params(&[
        &DIRECT_RANKS,
        &WINDOW,
        &SMALL_BLOCK,
        &ALLTOALL_SMALL_BLOCK,
        &BCAST_SMALL_SHARE,
        &REDUCE_SMALL_SHARE,
        &ALLREDUCE_SMALL,
    ]);

const fn limit(name: &'static str, default: usize, help: &'static str) -> Param<usize> {
    Param::size(name, default, 0..=1 << 40, help)
}

static DIRECT_RANKS: Param<i64> = Param::integer(
    "coll_p2p_direct_ranks",
    8,
    1..=i32::MAX as i64,
    "Up to this many ranks, a gather, scatter, allgather or alltoall sends each block straight to its receiver.",
);
static WINDOW: Param<i64> =
    Param::integer("coll_p2p_window", 32, 1..=4096, "How many peers a rank exchanges blocks with at a time.");
static SMALL_BLOCK: Param<usize> = limit(
    "coll_p2p_small_block",
    2 << 10,
    "Up to this block size, a gather, scatter or allgather among many ranks takes a logarithmic number of steps.",
);
static ALLTOALL_SMALL_BLOCK: Param<usize> = limit(
    "coll_p2p_alltoall_small_block",
    256,
    "Up to this block size, an alltoall among many ranks takes a logarithmic number of steps.",
);
static BCAST_SMALL_SHARE: Param<usize> = limit(
    "coll_p2p_bcast_small_share",
    128 << 10,
    "Up to this size divided by the ranks, a broadcast goes down a tree; above it, pieces go round a ring.",
);
static REDUCE_SMALL_SHARE: Param<usize> = limit(
    "coll_p2p_reduce_small_share",
    16 << 10,
    "Above this size divided by the ranks, each rank of a commutative reduction collects and reduces one share.",
);
// Between two ranks on shared memory, whole vectors of doubles were faster up to 16 KiB, and halves from 32 KiB on.
static ALLREDUCE_SMALL: Param<usize> = limit(
    "coll_p2p_allreduce_small",
    16 << 10,
    "Up to this size, an allreduce exchanges whole vectors; above it, the ranks divide the work.",
);

/// The values of the component's parameters.
#[derive(Clone, Copy, Debug)]
pub struct Tuning {
    pub(crate) direct_ranks: usize,
    pub(crate) window: usize,
    pub(crate) small_block: usize,
    pub(crate) alltoall_small_block: usize,
    pub(crate) bcast_small_share: usize,
    pub(crate) reduce_small_share: usize,
    pub(crate) allreduce_small: usize,
}

impl Tuning {
    /// Reads the parameters.
    pub fn new(settings: &Settings) -> Self {
        Self {
            direct_ranks: settings.get(&DIRECT_RANKS) as usize,
            window: settings.get(&WINDOW) as usize,
            small_block: settings.get(&SMALL_BLOCK),
            alltoall_small_block: settings.get(&ALLTOALL_SMALL_BLOCK),
            bcast_small_share: settings.get(&BCAST_SMALL_SHARE),
            reduce_small_share: settings.get(&REDUCE_SMALL_SHARE),
            allreduce_small: settings.get(&ALLREDUCE_SMALL),
        }
    }

    /// Whether blocks of this length are so many and so small that it pays to bundle and forward them.
    #[inline]
    pub(crate) fn bundles(&self, ranks: usize, block_len: usize) -> bool {
        ranks > self.direct_ranks && block_len <= self.small_block
    }
}
