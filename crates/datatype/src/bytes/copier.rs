//! Choosing a copying kernel by timing them all.
//!
//! Writing to lines that another core has read means taking them from it. Between near cores that is twice as fast as
//! writing to memory, and between far ones it can be three times as slow. The CPU does not tell which holds, and a
//! hypervisor may move the cores.

use super::copy_bytes;
use super::kernels::Kernel;
use std::time::Instant;

/// A shorter copy is over before its stores are, so it cannot be timed.
const SHORTEST_TIMED: usize = 4 << 10;
/// A kernel is judged by the best of this many copies, which passes over interruptions and page faults.
const TRIALS: usize = 3;
/// The copies between two rounds of trials. They double for as long as the winner stays the same.
const TERM: std::ops::RangeInclusive<usize> = 16..=1024;
/// The usual kernel leaves the data where its reader finds it soonest, so another must take less than this of its time.
const MARGIN: f32 = 0.85;

/// Makes a series of like copies, such as all those into one ring, with the kernel that has lately been the fastest.
#[derive(Default)]
pub struct Copier {
    winner: Kernel,
    term: usize,
    until_trials: usize,
    trials: usize,
    /// Seconds a byte, by kernel.
    best: [f32; Kernel::ALL.len()],
}

impl Copier {
    /// Copies `len` bytes.
    ///
    /// # Safety
    /// As for [`std::ptr::copy_nonoverlapping`].
    #[inline(always)]
    pub unsafe fn copy(&mut self, from: *const u8, to: *mut u8, len: usize) {
        // SAFETY: the caller's promise.
        unsafe { if len < SHORTEST_TIMED { copy_bytes(from, to, len) } else { self.copy_long(from, to, len) } }
    }

    #[inline(never)]
    unsafe fn copy_long(&mut self, from: *const u8, to: *mut u8, len: usize) {
        let (kernel, is_trial) = self.next();
        let start = is_trial.then(Instant::now);
        // SAFETY: the caller's promise.
        unsafe { kernel.copy(from, to, len) };
        if let Some(start) = start {
            self.record(start.elapsed().as_secs_f32() / len as f32);
        }
    }

    /// The kernel for the next copy, and whether its cost is to be recorded.
    fn next(&mut self) -> (Kernel, bool) {
        let Some(left) = self.until_trials.checked_sub(1) else { return (Kernel::ALL[self.trials / TRIALS], true) };
        self.until_trials = left;
        (self.winner, false)
    }

    fn record(&mut self, cost: f32) {
        let best = &mut self.best[self.trials / TRIALS];
        *best = if self.trials.is_multiple_of(TRIALS) { cost } else { best.min(cost) };
        self.trials = (self.trials + 1) % (TRIALS * Kernel::ALL.len());
        if self.trials == 0 {
            let cost = |kernel| self.best[kernel as usize] * if kernel == Kernel::Usual { MARGIN } else { 1. };
            let winner = Kernel::ALL.into_iter().min_by(|&a, &b| cost(a).total_cmp(&cost(b))).unwrap_or_default();
            let term = if winner == self.winner { 2 * self.term } else { 0 };
            self.term = term.clamp(*TERM.start(), *TERM.end());
            (self.winner, self.until_trials) = (winner, self.term);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::tests::assert_copies_exactly;
    use super::*;

    /// How many of 10,000 copies each kernel makes, given their costs. Every fifth is interrupted.
    fn shares(copier: &mut Copier, costs: [f32; 3]) -> [usize; 3] {
        let mut made = [0; 3];
        for nth in 0..10_000 {
            let (kernel, is_trial) = copier.next();
            if is_trial {
                copier.record(costs[kernel as usize] + if nth % 5 == 0 { 100. } else { 0. });
            }
            made[kernel as usize] += 1;
        }
        made
    }

    #[test]
    fn the_fastest_kernel_makes_nearly_all_copies_and_a_change_is_followed() {
        let mut copier = Copier::default();
        assert!(shares(&mut copier, [2.2, 2.2, 4.3])[Kernel::Usual as usize] > 9_900);
        assert!(shares(&mut copier, [9.7, 9.7, 3.7])[Kernel::Uncached as usize] > 8_800);
        assert!(shares(&mut copier, [3.7, 2.8, 3.4])[Kernel::Prefetching as usize] > 8_800);
    }

    #[test]
    fn a_slight_gain_does_not_unseat_the_usual_kernel() {
        assert!(shares(&mut Copier::default(), [3., 2.9, 2.8])[Kernel::Usual as usize] > 9_900);
    }

    #[test]
    fn trials_and_terms_copy_exactly() {
        let mut copier = Copier::default();
        // SAFETY: the ranges are valid and apart.
        assert_copies_exactly(|from, to, len| unsafe { copier.copy(from, to, len) });
    }
}
