//! How often a network is polled.
//!
//! Polling a socket is a system call, which takes longer than a whole message through shared memory. So a network sits
//! out most polls while it is quiet and shared memory is not, or if it has never been used. It is still polled at each
//! tick of the kernel's clock, so a program that seldom calls MPI loses nothing.

use rustix::time::{ClockId, clock_gettime};

/// A resting network takes one poll in this many: every few microseconds of spinning.
const PERIOD: u32 = 256;
/// For how many polls activity is remembered, the network's own and that within the host.
const MEMORY: u32 = 256;

#[derive(Default)]
pub(super) struct Pace {
    was_used: bool,
    /// Polls left until the last activity is forgotten.
    lively: u32,
    lively_locally: u32,
    skips_left: u32,
    polled_at: i64,
}

/// Changes every few milliseconds, and takes a few nanoseconds to read.
pub(super) fn clock_tick() -> i64 {
    clock_gettime(ClockId::MonotonicCoarse).tv_nsec
}

impl Pace {
    /// The network has been given something to do, or has found something.
    #[inline]
    pub fn note_activity(&mut self) {
        (self.was_used, self.lively) = (true, MEMORY);
    }

    #[inline]
    pub fn note_local_activity(&mut self) {
        self.lively_locally = MEMORY;
    }

    pub fn make_due(&mut self) {
        self.skips_left = 0;
    }

    /// Whether the network takes part in this poll.
    #[inline]
    pub fn is_due(&mut self, clock_tick: impl FnOnce() -> i64) -> bool {
        let rests = self.lively == 0 && (self.lively_locally > 0 || !self.was_used);
        self.lively = self.lively.saturating_sub(1);
        self.lively_locally = self.lively_locally.saturating_sub(1);
        if !rests {
            return true;
        }
        let now = clock_tick();
        let is_due = self.skips_left == 0 || now != self.polled_at;
        (self.skips_left, self.polled_at) = (if is_due { PERIOD } else { self.skips_left } - 1, now);
        is_due
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn polls_taken(pace: &mut Pace, polls: u32, before_each: fn(&mut Pace)) -> u32 {
        let takes = |_: &u32| {
            before_each(pace);
            pace.is_due(|| 0)
        };
        (0..polls).filter(takes).count() as u32
    }

    #[test]
    fn a_network_rests_only_while_it_is_unused_or_outshone() {
        let mut pace = Pace::default();
        assert_eq!(polls_taken(&mut pace, 10 * PERIOD, |_| {}), 10);
        pace.note_activity();
        assert_eq!(polls_taken(&mut pace, MEMORY, Pace::note_local_activity), MEMORY);
        assert_eq!(polls_taken(&mut pace, 10 * PERIOD, Pace::note_local_activity), 10);
        polls_taken(&mut pace, MEMORY, |_| {});
        assert_eq!(polls_taken(&mut pace, 10 * PERIOD, |_| {}), 10 * PERIOD);
    }

    #[test]
    fn a_resting_network_is_polled_after_a_pause_or_a_sleep() {
        let mut pace = Pace::default();
        assert_eq!([1, 1, 2, 2].map(|tick| pace.is_due(|| tick)), [true, false, true, false]);
        pace.make_due();
        assert!(pace.is_due(|| 2));
    }
}
