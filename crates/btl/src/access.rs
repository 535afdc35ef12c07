//! One-sided access: reading, writing and atomically changing memory that a peer has opened to this process.

use crate::Peer;
use keel_datatype::Buffer;

/// What a peer needs in order to access some memory. Only the transport that made it can read it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Offer(pub [u64; 2]);

/// What an access does. An atomic one works on an aligned word in the target's byte order, and leaves its old value in
/// the eight bytes of [`Access::local`]. It is atomic only among those of the same transport, never with the CPU's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operation {
    /// Copies from the peer.
    Get,
    /// Copies to the peer.
    Put,
    /// Adds, and wraps around.
    FetchAdd(u64),
    /// Stores one value if the word holds another.
    CompareSwap {
        /// What the word must hold.
        expected: u64,
        /// What it then becomes.
        new: u64,
    },
}

/// An operation on a peer's memory. It is not ordered with frames or with other accesses until it is reported.
pub struct Access {
    /// The process that made the offer.
    pub peer: Peer,
    /// Its memory.
    pub offer: Offer,
    /// Where in that memory to start.
    pub offset: usize,
    /// This process's side: contiguous, not empty, and of any length, which the transport splits as it must.
    pub local: Buffer,
    /// What to do.
    pub operation: Operation,
    /// Comes back in [`Sink::accessed`](crate::Sink::accessed).
    pub token: u64,
}

/// The answer to [`Transport::access`](crate::Transport::access).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Start {
    /// A later poll reports its end.
    Started,
    /// There is no room now: poll, then try again.
    Busy,
    /// It cannot be done, and the bytes must travel in frames.
    Refused,
}
