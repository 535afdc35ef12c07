//! The one word that a process sleeps on.
//!
//! A sleeper takes a ticket, looks for work once more, and sleeps on the ticket. A waker publishes work, then rings.
//! Either the sleeper sees the work, or the waker sees the ticket and voids it.

use crate::Edge;
use crate::primitive::Futex;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

/// Between taking a ticket and the last look, and between publishing work and ringing.
pub(crate) const TICKET: Edge = Edge("doorbell ticket");

/// Set while a ticket is out. Ringing adds one, which clears it and counts the ring in the bits above.
const EXPECTED: u32 = 1;

/// Wakes the threads of one process. Zeroed memory, shared between processes or not, is a valid doorbell.
#[derive(Default)]
#[repr(transparent)]
pub struct Doorbell(Futex);

/// Leave to sleep until the next ring.
pub(crate) struct Ticket(u32);

impl Doorbell {
    /// Wakes whoever sleeps here or is about to. It makes no system call if nobody is.
    pub fn ring(&self) {
        TICKET.fence();
        let word = self.0.word.load(Relaxed);
        // A waker that loses this race leaves the waking to the winner.
        if word & EXPECTED != 0 && self.0.word.compare_exchange(word, word.wrapping_add(1), Relaxed, Relaxed).is_ok() {
            self.0.wake_all();
        }
    }

    pub(crate) fn ticket(&self) -> Ticket {
        let ticket = Ticket(self.0.word.fetch_or(EXPECTED, Relaxed) | EXPECTED);
        TICKET.fence();
        ticket
    }

    pub(crate) fn sleep(&self, ticket: Ticket, limit: Duration) {
        self.0.wait(ticket.0, limit);
    }
}
