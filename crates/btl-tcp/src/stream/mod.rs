//! The bytes of a connection: a series of records, each a head of three little-endian words and perhaps a body.
//!
//! The first word holds the kind in its low byte and a length above it.

mod inbox;
mod outbox;

pub(crate) use inbox::{Arrival, Inbox, Spares};
pub(crate) use outbox::Outbox;

use keel_btl::Header;

pub(crate) const HEAD: usize = 24;
pub(crate) const LARGEST_PAYLOAD: usize = 64 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Record {
    /// The body is the payload.
    Frame { header: Header, len: usize },
    /// Asks for offered memory. Gets are answered in order.
    Get { offer: u64, offset: usize, len: usize },
    /// The body is what the oldest get asked for.
    Data { len: usize },
    /// The oldest get named no offered memory.
    Denied,
    /// The sender is closing in good order.
    Goodbye,
}

impl Record {
    #[inline]
    pub fn encode(self) -> [u8; HEAD] {
        let (kind, len, [second, third]) = match self {
            Self::Frame { header, len } => (1, len, header.into()),
            Self::Get { offer, offset, len } => (2, len, [offer, offset as u64]),
            Self::Data { len } => (3, len, [0; 2]),
            Self::Denied => (4, 0, [0; 2]),
            Self::Goodbye => (5, 0, [0; 2]),
        };
        let mut head = [0; HEAD];
        head.copy_from_slice([(len as u64) << 8 | kind, second, third].map(u64::to_le_bytes).as_flattened());
        head
    }

    #[inline]
    pub fn decode(head: &[u8; HEAD]) -> Option<Self> {
        let [first, second, third] = std::array::from_fn(|at| u64::from_le_bytes(head.as_chunks().0[at]));
        match (first as u8, (first >> 8) as usize) {
            (1, len @ ..=LARGEST_PAYLOAD) => Some(Self::Frame { header: Header(second, third), len }),
            (2, len) => Some(Self::Get { offer: second, offset: third as usize, len }),
            (3, len) => Some(Self::Data { len }),
            (4, 0) => Some(Self::Denied),
            (5, 0) => Some(Self::Goodbye),
            _ => None,
        }
    }
}
