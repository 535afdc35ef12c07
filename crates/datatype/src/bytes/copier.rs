//! Choosing a copying kernel by timing them all.
//!
//! Writing to lines that another core has read means taking them from it. Between near cores that is twice as fast as
//! writing to memory, and between far ones it can be three times as slow. Reading differs likewise, by less. The CPU does
//! not tell which holds, and a hypervisor may move the cores.

use super::copy_bytes;
use super::kernels::Kernel;
use crate::Buffer;
use std::time::Instant;

/// A shorter copy is over before its stores are, so it cannot be timed.
const SHORTEST_TIMED: usize = 4 << 10;
/// A kernel is judged by the best of this many copies, which passes over interruptions and page faults.
const TRIALS: u16 = 3;
/// The copies between two rounds of trials. They double for as long as the winner stays the same.
const TERM: std::ops::RangeInclusive<u16> = 16..=1024;
/// What each kernel's time is multiplied by. Bypassing the caches also costs whoever reads the data next.
const HANDICAPS: [f32; Kernel::ALL.len()] = [1., 1.03, 1.2];

/// Makes a series of like copies, such as all those into one ring, with the kernel that has lately been the fastest.
#[derive(Default)]
pub struct Copier<const MAY_BYPASS_CACHES: bool> {
    winner: Kernel,
    term: u16,
    until_trials: u16,
    trials: u16,
    /// Seconds a byte, by kernel.
    best: [f32; Kernel::ALL.len()],
}

impl<const MAY_BYPASS_CACHES: bool> Copier<MAY_BYPASS_CACHES> {
    const KERNELS: &[Kernel] = if MAY_BYPASS_CACHES { &Kernel::ALL } else { &[Kernel::Usual, Kernel::Interleaved] };

    /// Copies `len` bytes.
    ///
    /// # Safety
    /// As for [`std::ptr::copy_nonoverlapping`].
    #[inline(always)]
    pub unsafe fn copy(&mut self, from: *const u8, to: *mut u8, len: usize) {
        // SAFETY: the caller's promise.
        unsafe { if len < SHORTEST_TIMED { copy_bytes(from, to, len) } else { self.copy_long(from, to, len) } }
    }

    /// [`Buffer::pack`].
    ///
    /// # Safety
    /// The same.
    #[inline(always)]
    pub unsafe fn pack(&mut self, buffer: &Buffer, offset: usize, to: *mut u8, len: usize) {
        // SAFETY: the caller's promise.
        unsafe {
            match buffer.contiguous() {
                Some(start) => self.copy(start.wrapping_add(offset), to, len),
                None => buffer.pack(offset, to, len),
            }
        }
    }

    /// [`Buffer::unpack`].
    ///
    /// # Safety
    /// The same.
    #[inline(always)]
    pub unsafe fn unpack(&mut self, buffer: &Buffer, offset: usize, from: *const u8, len: usize) {
        // SAFETY: the caller's promise.
        unsafe {
            match buffer.contiguous() {
                Some(start) => self.copy(from, start.wrapping_add(offset), len),
                None => buffer.unpack(offset, from, len),
            }
        }
    }

    #[inline(never)]
    unsafe fn copy_long(&mut self, from: *const u8, to: *mut u8, len: usize) {
        let (kernel, is_trial) = self.next();
        let start = is_trial.then(Instant::now);
        // SAFETY: the caller's promise.
        unsafe { kernel.copy(from, to, len) };
        if let Some(start) = start {
            self.record(kernel, start.elapsed().as_secs_f32() / len as f32);
        }
    }

    /// The kernel for the next copy, and whether its cost is to be recorded.
    fn next(&mut self) -> (Kernel, bool) {
        if self.until_trials == 0 {
            return (Self::KERNELS[usize::from(self.trials / TRIALS)], true);
        }
        self.until_trials -= 1;
        (self.winner, false)
    }

    fn record(&mut self, kernel: Kernel, cost: f32) {
        let best = &mut self.best[kernel as usize];
        *best = if self.trials.is_multiple_of(TRIALS) { cost } else { best.min(cost) };
        self.trials += 1;
        if usize::from(self.trials / TRIALS) == Self::KERNELS.len() {
            let cost = |kernel: &Kernel| self.best[*kernel as usize] * HANDICAPS[*kernel as usize];
            let winner = Self::KERNELS.iter().copied().min_by(|a, b| cost(a).total_cmp(&cost(b))).unwrap_or_default();
            let term = if winner == self.winner { 2 * self.term } else { 0 }.clamp(*TERM.start(), *TERM.end());
            *self = Self { winner, term, until_trials: term, ..Self::default() };
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::tests::assert_copies_exactly;
    use super::*;

    /// How many of 10,000 copies each kernel makes, given their costs. Every fifth is interrupted.
    fn shares<const B: bool>(copier: &mut Copier<B>, costs: [f32; 3]) -> [usize; 3] {
        let mut made = [0; 3];
        for nth in 0..10_000 {
            let (kernel, is_trial) = copier.next();
            if is_trial {
                copier.record(kernel, costs[kernel as usize] + if nth % 5 == 0 { 100. } else { 0. });
            }
            made[kernel as usize] += 1;
        }
        made
    }

    #[test]
    fn the_fastest_kernel_makes_nearly_all_copies_and_a_change_is_followed() {
        let mut copier = Copier::<true>::default();
        assert!(shares(&mut copier, [2.2, 2.2, 4.3])[Kernel::Usual as usize] > 9_900);
        assert!(shares(&mut copier, [9.7, 9.7, 3.7])[Kernel::Uncached as usize] > 8_800);
        assert!(shares(&mut copier, [3.7, 2.8, 3.4])[Kernel::Interleaved as usize] > 8_800);
    }

    #[test]
    fn a_slight_gain_does_not_unseat_the_usual_kernel() {
        assert!(shares(&mut Copier::<true>::default(), [3., 2.95, 2.6])[Kernel::Usual as usize] > 9_900);
    }

    #[test]
    fn caches_are_bypassed_only_where_that_is_allowed() {
        assert_eq!(shares(&mut Copier::<false>::default(), [9.7, 9.7, 3.7])[Kernel::Uncached as usize], 0);
    }

    #[test]
    fn trials_and_terms_copy_exactly() {
        let mut copier = Copier::<true>::default();
        // SAFETY: the ranges are valid and apart.
        assert_copies_exactly(|from, to, len| unsafe { copier.copy(from, to, len) });
    }
}
