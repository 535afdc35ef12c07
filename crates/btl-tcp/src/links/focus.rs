//! Which sockets a poll looks at.
//!
//! Asking epoll and then reading is two system calls. So while one peer does all the talking, most polls read its socket
//! at once and look at no other. All are still looked at with each tick of the kernel's clock, so a program that seldom
//! calls MPI loses nothing.
//!
//! After a long streak that socket leaves the epoll set, whose upkeep delays each arrival by some hundred nanoseconds.

use rustix::time::{ClockId, clock_gettime};

/// Reads in a row from one link that make it the favourite.
const STREAK: u32 = 4;
/// Reads in a row that repay the two system calls of leaving the epoll set and coming back.
const LONG_STREAK: u32 = 32;
/// One poll in this many looks at all sockets.
const PERIOD: u32 = 16;

#[derive(Default)]
pub(super) struct Focus {
    link: usize,
    streak: u32,
    polls_left: u32,
    widened_at: i64,
}

impl Focus {
    /// Says whether the link's streak is long.
    #[inline]
    pub fn note_arrival(&mut self, link: usize) -> bool {
        self.streak = if link == self.link { LONG_STREAK.min(self.streak + 1) } else { 1 };
        self.link = link;
        self.streak == LONG_STREAK
    }

    /// Makes the next poll look at all sockets, and a long streak start anew.
    pub fn widen(&mut self) {
        self.streak = self.streak.min(STREAK);
        self.polls_left = 0;
    }

    /// The only link that this poll needs to read, if there is one.
    #[inline]
    pub fn favourite(&mut self) -> Option<usize> {
        if self.streak < STREAK {
            return None;
        }
        let tick = clock_gettime(ClockId::MonotonicCoarse).tv_nsec;
        let is_narrow = self.polls_left > 0 && tick == self.widened_at;
        (self.polls_left, self.widened_at) = (if is_narrow { self.polls_left } else { PERIOD } - 1, tick);
        is_narrow.then_some(self.link)
    }
}
