//! The numbers of the messages between two processes, which give order, flow control and proof of arrival.
//!
//! Providers need not complete receives in the order sent, even those that match in it, and most would queue messages
//! for an absent receiver without bound. Numbers wrap; all that are in use lie within [`SPAN`] of each other.

use rustc_hash::FxHashMap;

/// The messages that may be unacknowledged before the next frame is refused.
pub const WINDOW: u16 = 256;
/// A probe and a goodbye may go beyond the window.
const SPAN: u16 = WINDOW + 2;

/// One direction, as its sender sees it.
#[derive(Default)]
pub struct Sent {
    /// The number of the next message.
    pub next: u16,
    acknowledged: u16,
}

impl Sent {
    pub fn unacknowledged(&self) -> u16 {
        self.next.wrapping_sub(self.acknowledged)
    }

    pub fn has_room(&self) -> bool {
        self.unacknowledged() < WINDOW
    }

    pub fn advance(&mut self) {
        self.next = self.next.wrapping_add(1);
    }

    /// Takes the number that the receiver expects. An acknowledgement that a later one has overtaken is ignored.
    pub fn acknowledge(&mut self, expected: u16) {
        if self.next.wrapping_sub(expected) < self.unacknowledged() {
            self.acknowledged = expected;
        }
    }
}

/// One direction, as its receiver sees it.
#[derive(Default)]
pub struct Received {
    /// The number of the next message to deliver.
    pub expected: u16,
    /// What the sender was last told of it.
    told: u16,
    early: FxHashMap<u16, Box<[u8]>>,
}

impl Received {
    /// Whether it is this message's turn. If not, it is kept until [`Self::next_early`] returns it.
    #[inline]
    pub fn admit(&mut self, number: u16, message: &[u8]) -> bool {
        let ahead = number.wrapping_sub(self.expected);
        if ahead == 0 {
            self.expected = number.wrapping_add(1);
        } else if ahead < SPAN {
            self.early.insert(number, message.into());
        }
        ahead == 0
    }

    /// A message that came early, and whose turn it now is.
    #[inline]
    pub fn next_early(&mut self) -> Option<Box<[u8]>> {
        let message = if self.early.is_empty() { None } else { self.early.remove(&self.expected) }?;
        self.expected = self.expected.wrapping_add(1);
        Some(message)
    }

    /// Whether the sender should hear from this end before it runs out of room.
    pub fn is_overdue(&self) -> bool {
        self.expected.wrapping_sub(self.told) >= WINDOW / 2
    }

    /// A message in the other direction has carried `expected`.
    pub fn mark_told(&mut self) {
        self.told = self.expected;
    }
}
