//! Memory that a busy peer writes its shortest messages into, which spares the receiver a completion for each.
//!
//! A message lies at the end of the slot that its number selects, and its length is the slot's last byte. So this is
//! only for providers that write from front to back, and only while they are polled. The window of unacknowledged
//! messages keeps a slot from being written before it has been read.

use crate::fabric::{Block, Endpoint, Remote, Use};
use crate::sequence::WINDOW;

const SLOT: usize = 128;

/// The longest message that fits.
pub const LARGEST: usize = SLOT - 1;

fn end_of_slot(number: u16) -> usize {
    (usize::from(number % WINDOW) + 1) * SLOT
}

/// Appends the length to a message, and says where in a peer's mailbox to write the two.
#[inline]
pub fn seal(message: &mut Vec<u8>, number: u16, mailbox: Remote) -> Remote {
    message.push(message.len() as u8);
    Remote { address: mailbox.address.wrapping_add((end_of_slot(number) - message.len()) as u64), ..mailbox }
}

/// The receiving end, for one peer.
pub struct Mailbox(Block);

impl Mailbox {
    pub fn open(endpoint: &Endpoint) -> Option<Self> {
        endpoint.allocate(usize::from(WINDOW) * SLOT, Use::Exposed).ok().map(Self)
    }

    /// What the peer must know.
    pub fn remote(&self) -> Remote {
        self.0.remote()
    }

    fn slot(&self, number: u16) -> *mut [u8; SLOT] {
        self.0.whole.part(end_of_slot(number) - SLOT, SLOT).start.cast()
    }

    /// Whether the message with this number has come.
    #[inline]
    pub fn holds(&self, number: u16) -> bool {
        // SAFETY: the slot lies in the block, which is written only inside calls of the provider.
        unsafe { (*self.slot(number))[LARGEST] != 0 }
    }

    /// Empties a slot into `copy`, and returns the message.
    #[inline]
    pub fn take<'a>(&mut self, number: u16, copy: &'a mut [u8; SLOT]) -> &'a [u8] {
        // SAFETY: as above.
        *copy = unsafe { self.slot(number).replace([0; SLOT]) };
        &copy[LARGEST.saturating_sub(copy[LARGEST].into())..LARGEST]
    }
}
