//! Named orderings. The two ends of a synchronization use one constant, so each atomic names its partner.

use crate::primitive;
use std::sync::atomic::Ordering;

/// One happens-before edge of a protocol, or one pair of fences.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Edge(pub &'static str);

impl Edge {
    /// The ordering of the store that the edge starts at.
    #[inline(always)]
    pub fn release(self) -> Ordering {
        if self.holds() { Ordering::Release } else { Ordering::Relaxed }
    }

    /// The ordering of the load that the edge ends at.
    #[inline(always)]
    pub fn acquire(self) -> Ordering {
        Ordering::Acquire
    }

    /// Stands between a store and a load. Of two threads that do so, at least one sees the other's store.
    #[inline(always)]
    pub fn fence(self) {
        self.perform(|| primitive::fence(Ordering::SeqCst));
    }

    /// A [`fence`](Self::fence) that is free, because its partner is one of the two below.
    #[inline(always)]
    pub fn light_fence(self) {
        self.perform(primitive::light_fence);
    }

    /// The partner of light fences in this process.
    pub fn fence_threads(self) {
        self.perform(primitive::fence_threads);
    }

    /// The partner of light fences in processes that have joined the host's barrier.
    pub fn fence_host(self) {
        self.perform(primitive::fence_host);
    }

    #[inline(always)]
    fn perform(self, fence: impl FnOnce()) {
        if self.holds() {
            fence();
        }
    }

    #[inline(always)]
    fn holds(self) -> bool {
        std::cfg_select! {
            loom => { !crate::model::is_weakened(self) }
            _ => { true }
        }
    }
}
