//! The contract between a transport and the layer above it.

use crate::{Access, Header, Offer, Payload, Start};
use keel_base::{Error, ProcessName, Result};
use keel_datatype::Buffer;
use std::os::fd::BorrowedFd;
use std::time::Duration;

/// A message is cut in so many where the limits allow, so that both ends copy side by side.
const FEWEST_PIECES: usize = 4;
/// A piece of this length stays in the cache between its two copies.
const USUAL_PIECE: usize = 32 << 10;
/// With this many, the wait for the first piece no longer counts, and longer ones save frames.
const MOST_PIECES: usize = 128;

/// The upper layer's number for a process. Numbers are dense and given at first contact, so they index small tables.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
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
    /// Whether every process must reach a fence before any of them closes this transport. A job that opens a transport
    /// between hosts has that fence in any case.
    pub needs_fence: bool,
}

/// How a transport ends its process's sleep.
#[derive(Clone, Copy, Debug)]
pub enum Wakeup<'a> {
    /// It rings the process's doorbell itself, or has nothing to say to a sleeper.
    Doorbell,
    /// This descriptor becomes readable. Another thread polls it and never reads it. Several go behind one epoll.
    Descriptor(BorrowedFd<'a>),
    /// It cannot, so its process takes short naps.
    Never,
}

/// Takes what a transport finds when it is polled.
pub trait Sink {
    /// The number for a process that has made contact: the same that [`Transport::connect`] gets, before or after.
    fn admit(&mut self, name: ProcessName) -> Peer;

    /// Takes a frame. False asks the transport to leave this peer's later frames for the next poll, if it can.
    fn receive(&mut self, peer: Peer, header: Header, payload: &[u8]) -> bool;

    /// An access is over: its effect is in place at both ends, and the transport no longer touches its memory. After a
    /// failed get the bytes must travel in frames.
    fn accessed(&mut self, token: u64, succeeded: bool);

    /// The peer has closed its end in good order. Every frame that it sent has been received.
    fn closed(&mut self, peer: Peer);

    /// The connection with the peer could not be made, or ended without its closing. The transport has forgotten the
    /// peer, as in [`Transport::forget`].
    fn failed(&mut self, peer: Peer, cause: Error);
}

/// Carries frames between this process and its peers.
///
/// Frames from one process to another arrive whole, once, and in the order sent; a transport holds back those that its
/// network delivers early. No method waits for a peer. One thread at a time calls a transport, though not always the
/// same one. Both processes of a pair use the same transport.
pub trait Transport: Send {
    /// The limits, which never change.
    fn limits(&self) -> Limits;

    /// The device, provider or interfaces in use, in a few words for a report.
    fn description(&self) -> String {
        String::new()
    }

    /// Whether this transport can serve that process, or else why not. It makes no contact, and the answer must be the
    /// one that the other process would give: let it follow from the two published addresses alone.
    fn reaches(&self, name: ProcessName) -> Result<()>;

    /// Prepares to talk to a process that it reaches. Called once, before the first frame, offer or access for that
    /// peer, which may have made contact already or be doing so now.
    fn connect(&mut self, peer: Peer, name: ProcessName) -> Result<()>;

    /// The payload that the next frame to this peer may have. Never less than [`Limits::payload`].
    fn largest_payload(&self, _peer: Peer) -> usize {
        self.limits().payload
    }

    /// The length of the next piece of a buffer's first `len` bytes, of which `sent` have gone.
    fn piece_len(&self, peer: Peer, _buffer: &Buffer, sent: usize, len: usize) -> usize {
        let ideal = (len / FEWEST_PIECES).min(USUAL_PIECE).max(len / MOST_PIECES).next_multiple_of(64);
        ideal.clamp(self.limits().payload, self.largest_payload(peer)).min(len - sent)
    }

    /// Copies a frame and starts it on its way, or holds it until the connection is up. False if there is no room:
    /// poll, then try again. Room comes back whenever both ends poll. A frame to a peer that is gone is dropped.
    fn send(&mut self, peer: Peer, header: Header, payload: Payload<'_>) -> bool;

    /// Reports what has happened, and says whether anything has. Undoing [`Self::prepare_to_sleep`] counts, since
    /// another thread may be asleep.
    fn poll(&mut self, sink: &mut dyn Sink) -> bool;

    /// How it wakes a sleeper, which never changes. A sleeper also polls once a second, which serves for time-outs.
    fn wakeup(&self) -> Wakeup<'_> {
        Wakeup::Doorbell
    }

    /// Sees to it that the [`Wakeup`] comes when a poll would have work, or when a refused frame or access would find
    /// room, and not before. False if that is so already.
    fn prepare_to_sleep(&mut self) -> bool;

    /// Lets a peer get from contiguous memory until the offer is withdrawn. `None` if that cannot be done now, as under
    /// a low limit on locked memory: the bytes then travel in frames.
    fn offer(&mut self, _peer: Peer, _buffer: &Buffer) -> Option<Offer> {
        None
    }

    /// Whether getting an offered message into this buffer may beat its frames in spite of [`Limits::fetch_delay`], so
    /// that both ways are worth timing. It is asked once for each message.
    fn may_prefer_to_get(&mut self, _into: &Buffer) -> bool {
        false
    }

    /// Opens contiguous memory to every operation of every peer until the offer is withdrawn. `None` if it cannot.
    fn expose(&mut self, _buffer: &Buffer) -> Option<Offer> {
        None
    }

    /// Ends an offer of either kind, before its memory goes back to the user. Its accesses are over or their peers
    /// forgotten, and from now on nothing touches the memory.
    fn withdraw(&mut self, _offer: Offer) {}

    /// Starts an access. It may need the peer to poll, so a transport without RDMA can serve it too: that is how a
    /// stream moves a long message between two users' buffers with no copy of its own.
    fn access(&mut self, _access: Access) -> Start {
        Start::Refused
    }

    /// [`access`](Self::access) for a get that the peer should rather carry out itself, if it polls soon. That too is
    /// worth timing where a transport [may prefer to get](Self::may_prefer_to_get).
    fn delegate_get(&mut self, get: Access) -> Start {
        self.access(get)
    }

    /// Drops all that is kept for a peer that has died, and stops waiting for it. Later polls report each access to it
    /// once its memory is free.
    fn forget(&mut self, _peer: Peer) {}

    /// Names and values of what it has counted since it was opened.
    fn counters(&self, _report: &mut dyn FnMut(&str, u64)) {}

    /// Whether every frame sent so far will arrive even if this process exits now.
    fn is_flushed(&self) -> bool {
        true
    }

    /// Tells the peers that this end is gone. It is only dropped afterwards. Between hosts, no process closes before
    /// all of its job are flushed and those of other jobs have all that they need, and each polls until then.
    fn close(&mut self) {}
}
