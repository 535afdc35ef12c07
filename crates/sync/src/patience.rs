//! How a waiter passes the time: it spins, then yields its CPU, then sleeps.

use crate::primitive;
use std::time::{Duration, Instant};

/// How long a waiter goes on polling after the last sign of life.
#[derive(Clone, Copy, Debug)]
pub struct Patience {
    /// Polls before it starts to yield between them.
    pub spins: u32,
    /// Time spent yielding before it sleeps.
    pub yielding: Duration,
}

/// What one waiter has used up of its patience.
#[derive(Default)]
pub(crate) struct Idleness {
    spins: u32,
    yielding_since: Option<Instant>,
}

impl Idleness {
    /// Lets a moment pass, unless it is time to sleep.
    #[inline(always)]
    pub fn pause(&mut self, patience: Patience) -> bool {
        if self.spins < patience.spins {
            self.spins += 1;
            primitive::spin_loop();
            return true;
        }
        self.give_way(patience.yielding)
    }

    #[cold]
    fn give_way(&mut self, limit: Duration) -> bool {
        let now = Instant::now();
        let patient = now - *self.yielding_since.get_or_insert(now) < limit;
        if patient {
            primitive::yield_now();
        }
        patient
    }
}
