//! How a waiter passes the time: it spins, then yields its CPU, then sleeps.
//!
//! A yield to another waiter comes back in a microsecond. A yield to a process that computes comes back after that
//! process's whole time slice, whereas a sleeper that is woken preempts it. So after a slow yield, waiters go straight
//! to sleep for a while.

use crate::primitive;
use keel_os::seat::Seat;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

/// About the shortest time slice that Linux gives.
const SLOW_YIELD: Duration = Duration::from_micros(700);
/// The time without yields, as a multiple of the slow one. It starts small, since one slow yield may be chance, and
/// doubles while they recur.
const ABSTINENCE: std::ops::RangeInclusive<u64> = 1..=64;
/// Timing a yield adds a tenth to its cost. So after a quick one this many go untimed, if none has been slow for `CALM`.
const UNTIMED_YIELDS: u32 = 3;
const CALM: Duration = Duration::from_millis(50);
/// Between a waiter's returns to its seat. A move takes some tens of microseconds, and the kernel may undo each one.
const SEATING: Duration = Duration::from_millis(4);

/// How long a waiter goes on polling after the last sign of life.
#[derive(Clone, Copy, Debug)]
pub struct Patience {
    /// Polls before it starts to yield between them.
    pub spins: u32,
    /// Time spent yielding before it sleeps.
    pub yielding: Duration,
}

/// What a process's waiters have learnt about yielding. It is only advice, so races on it do no harm.
pub(crate) struct Experience {
    origin: Instant,
    /// Nanoseconds from the origin.
    abstain_until: AtomicU64,
    factor: AtomicU64,
    untimed_left: AtomicU32,
    /// Where a waiter belongs while it yields.
    pub seat: Option<Seat>,
    /// Nanoseconds from the origin.
    last_seating: AtomicU64,
}

impl Default for Experience {
    fn default() -> Self {
        Self {
            origin: Instant::now(),
            abstain_until: 0.into(),
            factor: (*ABSTINENCE.start()).into(),
            untimed_left: 0.into(),
            seat: None,
            last_seating: 0.into(),
        }
    }
}

impl Experience {
    fn now(&self) -> u64 {
        self.origin.elapsed().as_nanos() as u64
    }

    /// Says whether it was time for that.
    fn return_to_seat(&self, now: u64) -> bool {
        let is_due = |_: &Seat| now > self.last_seating.load(Relaxed) + SEATING.as_nanos() as u64;
        let Some(seat) = self.seat.filter(is_due) else { return false };
        self.last_seating.store(now, Relaxed);
        seat.take();
        true
    }

    fn record_slow_yield(&self, start: u64, end: u64) {
        let (lost, factor) = (end - start, self.factor.load(Relaxed));
        let recurs = start < self.abstain_until.load(Relaxed) + lost * factor;
        let factor = if recurs { (factor * 2).min(*ABSTINENCE.end()) } else { *ABSTINENCE.start() };
        self.factor.store(factor, Relaxed);
        self.abstain_until.store(end + (lost * factor).min(Duration::from_secs(1).as_nanos() as u64), Relaxed);
    }
}

/// What one waiter has used up of its patience.
#[derive(Clone, Copy, Default)]
pub(crate) struct Idleness {
    spins: u32,
    yielding_since: Option<u64>,
}

impl Idleness {
    /// Lets a moment pass, unless it is time to sleep.
    #[inline(always)]
    pub fn pause(&mut self, patience: Patience, experience: &Experience) -> bool {
        if self.spins < patience.spins {
            self.spins += 1;
            // Besides sparing the core, the pause lets a writer keep the line that it has claimed.
            primitive::spin_loop();
            return true;
        }
        self.give_way(patience.yielding, experience)
    }

    /// The time since it began to yield.
    #[inline(always)]
    pub fn duration(self, experience: &Experience) -> Duration {
        Duration::from_nanos(self.yielding_since.map_or(0, |since| experience.now() - since))
    }

    #[cold]
    fn give_way(&mut self, limit: Duration, experience: &Experience) -> bool {
        if let Some(left) = experience.untimed_left.load(Relaxed).checked_sub(1) {
            experience.untimed_left.store(left, Relaxed);
            primitive::yield_now();
            return true;
        }
        let start = experience.now();
        let waited = Duration::from_nanos(start - *self.yielding_since.get_or_insert(start));
        if waited >= limit || start < experience.abstain_until.load(Relaxed) {
            return false;
        }
        if !experience.return_to_seat(start) {
            primitive::yield_now();
        }
        let end = experience.now();
        if Duration::from_nanos(end - start) >= SLOW_YIELD {
            experience.record_slow_yield(start, end);
        } else if end > experience.abstain_until.load(Relaxed) + CALM.as_nanos() as u64 {
            experience.untimed_left.store(UNTIMED_YIELDS, Relaxed);
        }
        true
    }
}
