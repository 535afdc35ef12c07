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
/// The usual kernel keeps a tie.
const INTERLEAVED_HANDICAP: f32 = 1.03;

/// Makes a series of like copies, such as all those into one ring, with the kernel that has lately been the fastest.
pub struct Copier {
    /// What the time of bypassing the caches is multiplied by, if that is allowed.
    uncached_handicap: Option<f32>,
    winner: Kernel,
    term: u16,
    until_trials: u16,
    trials: u16,
    /// Seconds a byte, by kernel.
    best: [f32; Kernel::ALL.len()],
}

impl Copier {
    /// For data that this core is about to use.
    pub const FOR_OWN_USE: Self = Self::new(None);
    /// For data that another core is about to read, which takes it longer from memory than from a near cache.
    pub const FOR_ANOTHER_CORE: Self = Self::new(Some(2.));
    /// For data that would leave the caches before it is read.
    pub const FOR_MEMORY: Self = Self::new(Some(1.));

    const fn new(uncached_handicap: Option<f32>) -> Self {
        Self { uncached_handicap, winner: Kernel::Usual, term: 0, until_trials: 0, trials: 0, best: [0.; _] }
    }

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

    /// [`Buffer::copy_from`].
    #[inline(always)]
    pub fn copy_buffer(&mut self, from: &Buffer, to: &Buffer) {
        let len = from.len().min(to.len());
        match from.contiguous().zip(to.contiguous()).filter(|(from, to)| from.addr().abs_diff(to.addr()) >= len) {
            // SAFETY: both hold `len` bytes and lie apart, and their makers answer for the memory.
            Some((from, to)) => unsafe { self.copy(from, to, len) },
            None => to.copy_from(from),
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
            return (Kernel::ALL[usize::from(self.trials / TRIALS)], true);
        }
        self.until_trials -= 1;
        (self.winner, false)
    }

    fn record(&mut self, kernel: Kernel, cost: f32) {
        let best = &mut self.best[kernel as usize];
        *best = if self.trials.is_multiple_of(TRIALS) { cost } else { best.min(cost) };
        self.trials += 1;
        let handicaps = [1., INTERLEAVED_HANDICAP].into_iter().chain(self.uncached_handicap);
        if usize::from(self.trials / TRIALS) == handicaps.clone().count() {
            let costs = handicaps.zip(self.best).map(|(handicap, best)| handicap * best).zip(Kernel::ALL);
            let (_, winner) = costs.min_by(|a, b| a.0.total_cmp(&b.0)).expect("there are kernels");
            let term = if winner == self.winner { 2 * self.term } else { 0 };
            let term = term.clamp(*TERM.start(), *TERM.end());
            (self.winner, self.term, self.until_trials, self.trials) = (winner, term, term, 0);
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
                copier.record(kernel, costs[kernel as usize] + if nth % 5 == 0 { 100. } else { 0. });
            }
            made[kernel as usize] += 1;
        }
        made
    }

    #[test]
    fn the_fastest_kernel_makes_nearly_all_copies_and_a_change_is_followed() {
        let mut copier = Copier::FOR_ANOTHER_CORE;
        assert!(shares(&mut copier, [2.2, 2.19, 4.3])[Kernel::Usual as usize] > 9_900);
        assert!(shares(&mut copier, [9.7, 9.7, 3.7])[Kernel::Uncached as usize] > 8_800);
        assert!(shares(&mut copier, [3.7, 2.8, 3.4])[Kernel::Interleaved as usize] > 8_800);
    }

    #[test]
    fn the_gain_that_bypassing_the_caches_needs_depends_on_the_reader() {
        let bypasses = |costs| {
            let copiers = [Copier::FOR_OWN_USE, Copier::FOR_ANOTHER_CORE, Copier::FOR_MEMORY];
            copiers.map(|mut copier| shares(&mut copier, costs)[Kernel::Uncached as usize] > 5_000)
        };
        assert_eq!(bypasses([3., 3., 2.3]), [false, false, true]);
        assert_eq!(bypasses([9.7, 9.7, 2.3]), [false, true, true]);
    }

    #[test]
    fn trials_and_terms_copy_exactly() {
        let mut copier = Copier::FOR_ANOTHER_CORE;
        // SAFETY: the ranges are valid and apart.
        assert_copies_exactly(|from, to, len| unsafe { copier.copy(from, to, len) });
    }
}
