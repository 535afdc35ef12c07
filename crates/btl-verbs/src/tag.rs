//! The two words that a completion carries: the id of its request, and the note of the message that it brings.

use crate::flow::Retires;
use keel_btl::Peer;

/// What a request was for. The top byte of an id says which; an address has zero there.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tag {
    /// A message has come into the buffer at this address.
    Arrival(u64),
    Send(Peer, Retires),
    /// The oldest piece of an access to this peer.
    Piece(Peer, Retires),
    DatagramArrival(u64),
    DatagramSend(u64),
}

impl Tag {
    #[inline(always)]
    pub fn to_id(self) -> u64 {
        let (kind, rest) = match self {
            Self::Arrival(address) => (0, address),
            Self::Send(peer, retires) => (1, u64::from(retires) << 32 | u64::from(peer.0)),
            Self::Piece(peer, retires) => (2, u64::from(retires) << 32 | u64::from(peer.0)),
            Self::DatagramArrival(address) => (3, address),
            Self::DatagramSend(address) => (4, address),
        };
        kind << 56 | rest
    }

    #[inline(always)]
    pub fn of(id: u64) -> Self {
        let rest = id << 8 >> 8;
        let (peer, retires) = (Peer(rest as u32), (rest >> 32) as Retires);
        match id >> 56 {
            0 => Self::Arrival(rest),
            1 => Self::Send(peer, retires),
            2 => Self::Piece(peer, retires),
            3 => Self::DatagramArrival(rest),
            _ => Self::DatagramSend(rest),
        }
    }
}

/// What a message is. Only a frame has bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Frame = 1,
    Credit,
    Goodbye,
}

impl Kind {
    /// The note of such a message, which also returns credit.
    #[inline(always)]
    pub fn note(self, credit: u32) -> u32 {
        credit << 8 | self as u32
    }

    #[inline(always)]
    pub fn of(note: u32) -> Option<(Self, u32)> {
        let kind = [Self::Frame, Self::Credit, Self::Goodbye].into_iter().find(|&kind| kind as u8 == note as u8)?;
        Some((kind, note >> 8))
    }
}
