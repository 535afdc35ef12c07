//! The contract between a transport and the layer above it.

use crate::{Header, Payload};
use keel_base::{Error, ProcessName, Result};
use keel_datatype::Buffer;
use std::time::Duration;

/// The upper layer's number for a process. Numbers are dense and given at first contact, so they index small tables.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Peer(pub u32);

impl Peer {
    /// The number, as an index.
    #[inline(always)]
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// What a transport can do, and how it is best used.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// The payload that any frame to any peer may have: 64 bytes or more.
    pub payload: usize,
    /// The longest message to send before its receiver has asked for it.
    pub eager: usize,
    /// How long a receiver lets a sender's stream stall before it fetches the data itself. Zero means that fetching
    /// is the faster way, and is tried first.
    pub fetch_delay: Duration,
    /// Whether every process must reach a fence before any of them closes this transport.
    pub needs_fence: bool,
}

/// What a peer needs in order to fetch from a buffer. Only the transport that made it can read it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Offer(pub [u64; 2]);

/// A copy out of a peer's buffer that needs nothing from the peer.
pub struct Fetch {
    /// The process that made the offer.
    pub peer: Peer,
    /// The buffer to copy from.
    pub offer: Offer,
    /// Where in that buffer to start.
    pub offset: usize,
    /// The contiguous memory to fill.
    pub into: Buffer,
    /// Comes back in [`Sink::fetched`].
    pub token: u64,
}

/// Takes what a transport finds when it is polled.
pub trait Sink {
    /// The number for a process that has made contact.
    fn admit(&mut self, name: ProcessName) -> Peer;

    /// Takes a frame. False asks the transport to leave this peer's later frames for the next poll, if it can.
    fn receive(&mut self, peer: Peer, header: Header, payload: &[u8]) -> bool;

    /// A fetch is over, and the transport no longer touches its memory. After a failure the bytes must travel in frames.
    fn fetched(&mut self, token: u64, succeeded: bool);

    /// The peer has closed its end in good order. Every frame that it sent has been received.
    fn closed(&mut self, peer: Peer);

    /// The connection with the peer is lost.
    fn failed(&mut self, peer: Peer, cause: Error);
}

/// Carries frames between this process and its peers.
///
/// Frames from one process to another arrive whole, once, and in the order sent. No method blocks. One thread at a time
/// calls a transport, though not always the same one.
pub trait Transport: Send {
    /// The limits, which never change.
    fn limits(&self) -> Limits;

    /// Whether this transport can serve that process.
    fn reaches(&self, name: ProcessName) -> bool;

    /// Prepares to send to a process that it reaches. Called once, before the first frame.
    fn connect(&mut self, peer: Peer, name: ProcessName) -> Result<()>;

    /// The payload that the next frame to this peer may have. Never less than [`Limits::payload`].
    fn largest_payload(&self, _peer: Peer) -> usize {
        self.limits().payload
    }

    /// Copies a frame and starts it on its way. False if there is no room: poll, then try again. Room comes back
    /// whenever the peer polls.
    fn send(&mut self, peer: Peer, header: Header, payload: Payload<'_>) -> bool;

    /// Reports what has happened, and says whether anything has.
    fn poll(&mut self, sink: &mut dyn Sink) -> bool;

    /// Sees to it that the process's doorbell rings when a poll would find something, or when a refused frame would
    /// find room. False if that is so already.
    fn prepare_to_sleep(&mut self) -> bool;

    /// Lets a peer fetch from contiguous memory until the offer is withdrawn. `None` if this transport cannot.
    fn offer(&mut self, _peer: Peer, _buffer: &Buffer) -> Option<Offer> {
        None
    }

    /// Ends an offer.
    fn withdraw(&mut self, _offer: Offer) {}

    /// Starts a fetch, whose end a later poll reports. False if it cannot be done.
    fn fetch(&mut self, _fetch: Fetch) -> bool {
        false
    }

    /// Whether every frame sent so far will arrive even if this process exits now.
    fn is_flushed(&self) -> bool {
        true
    }

    /// Tells the peers that this end is gone. Nothing is called afterwards.
    fn close(&mut self) {}
}
