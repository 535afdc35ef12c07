//! The frames of the protocol.
//!
//! ```text
//! eager        Whole ->                            or  Part -> ... Part -> LastPart ->
//! rendezvous   Announce ->  <- Pull  Data -> ...   or  Announce ->  (the receiver fetches)  <- Done
//! ```
//!
//! The low byte of a header's first word is the kind. The rest of the header belongs to the kind.

use crate::Request;
use crate::matching::Envelope;
use keel_btl::{Header, Offer};

/// Names one of a process's contexts: a slot, and a generation that tells it from the slot's earlier tenants.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ContextId(u64);

impl ContextId {
    const SLOT_BITS: u32 = 24;
    pub(crate) const SLOTS: usize = 1 << Self::SLOT_BITS;

    pub(crate) const fn first_in(slot: usize) -> Self {
        Self(slot as u64)
    }

    #[inline(always)]
    pub(crate) fn slot(self) -> usize {
        self.0 as usize % Self::SLOTS
    }

    pub(crate) fn successor(self) -> Self {
        Self::from_bits(self.0 + Self::SLOTS as u64)
    }

    /// The id as a number for a peer.
    pub fn to_bits(self) -> u64 {
        self.0
    }

    /// An id from a peer.
    pub fn from_bits(bits: u64) -> Self {
        Self(bits % (1 << 54))
    }
}

/// Messages match only within their plane.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Plane {
    User,
    /// The library's own, which the failure of any member breaks.
    Internal,
    /// What pairs a partitioned send with its receive.
    Pairing,
    Partitions,
}

impl Plane {
    pub const ALL: [Self; 4] = [Self::User, Self::Internal, Self::Pairing, Self::Partitions];
}

/// All that decides which receive gets a message.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Address {
    pub context: ContextId,
    pub plane: Plane,
    pub envelope: Envelope,
}

impl Address {
    #[inline(always)]
    pub fn header(self, kind: u8) -> Header {
        Header(self.context.0 << 10 | (self.plane as u64) << 8 | u64::from(kind), self.envelope.0)
    }

    #[inline(always)]
    pub fn of(Header(first, envelope): Header) -> Self {
        let plane = match first >> 8 & 3 {
            0 => Plane::User,
            1 => Plane::Internal,
            2 => Plane::Pairing,
            _ => Plane::Partitions,
        };
        Self { context: ContextId(first >> 10), plane, envelope: Envelope(envelope) }
    }
}

#[inline(always)]
pub(crate) fn kind(header: Header) -> u8 {
    header.0 as u8
}

/// An address and a whole message.
pub(crate) const WHOLE: u8 = 0;
/// An address and a piece of an eager message. No other message from this sender comes before the last piece.
pub(crate) const PART: u8 = 1;
pub(crate) const LAST_PART: u8 = 2;
/// An address and an [`Announcement`].
pub(crate) const ANNOUNCE: u8 = 3;
/// The receiver's request and the next piece of what it pulled.
pub(crate) const DATA: u8 = 4;
const PULL: u8 = 5;
const DONE: u8 = 6;
const CANCEL: u8 = 7;
const DISCARDED: u8 = 8;
const ASK: u8 = 9;
const GRANT: u8 = 10;
const REFUSE: u8 = 11;
const ANY_MORE: u8 = 12;
const NO_MORE: u8 = 13;
const REVOKE: u8 = 15;
/// Whether it is the last, and a piece of a supervisor's note.
pub(crate) const NOTE: u8 = 14;
/// Like a note, but for whichever thread asks for it.
pub(crate) const LETTER: u8 = 32;
/// Nothing. It makes the lifeline to a process of another job.
pub(crate) const GREETING: u8 = 33;
/// The sender's and the receiver's contexts of a bond that the sender has left.
pub(crate) const LEFT: u8 = 34;

pub(crate) fn left_header(senders: ContextId, receivers: ContextId) -> Header {
    Header(senders.0 << 8 | u64::from(LEFT), receivers.0)
}

/// The sender's context and the receiver's.
pub(crate) fn read_left(Header(first, second): Header) -> [ContextId; 2] {
    [first >> 8, second].map(ContextId::from_bits)
}

pub(crate) fn data_header(receive: Request) -> Header {
    Header(DATA.into(), receive.to_bits())
}

/// The payload of a frame that carries numbers.
pub(crate) type Words = [[u8; 8]; 5];

fn read_words(payload: &[u8]) -> Option<[u64; 5]> {
    let (words, []) = payload.as_chunks() else { return None };
    Some(Words::try_from(words).ok()?.map(u64::from_le_bytes))
}

/// A message whose data stays with the sender until a receive matches it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Announcement {
    pub send: Request,
    pub len: usize,
    /// With an offer, the sender waits for [`Control::Done`] even after it has streamed everything.
    pub offer: Option<Offer>,
}

impl Announcement {
    pub fn encode(self) -> Words {
        let [first, second] = self.offer.map_or([0; 2], |offer| offer.0);
        [self.send.to_bits(), self.len as u64, self.offer.is_some().into(), first, second].map(u64::to_le_bytes)
    }

    pub fn decode(payload: &[u8]) -> Option<Self> {
        let [send, len, has_offer, first, second] = read_words(payload)?;
        let offer = (has_offer != 0).then_some(Offer([first, second]));
        Some(Self { send: Request::from_bits(send), len: len as usize, offer })
    }
}

/// Why no receive will match an announcement.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Refusal {
    Unwanted,
    Revoked,
    /// It belongs to a collective, and a member has failed.
    Broken,
    /// The context is gone, and some fault has happened, which may or may not be why.
    Abandoned,
}

/// The frames that are not matched, and so may overtake those that wait to be sent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Control {
    /// Stream the first `len` bytes of an announced message.
    Pull { send: Request, receive: Request, len: usize },
    /// The receiver needs no more of an announced message.
    Done { send: Request },
    /// Discard this announcement unless it has been matched.
    Cancel { send: Request, address: Address },
    /// No receive will ever match this announcement.
    Discarded { send: Request, why: Refusal },
    /// The context of this address is revoked. Only a process that has no supervisor says so.
    Revoke { address: Address },
    /// The sender lacks this much credit for its next eager message.
    Ask { shortfall: usize },
    /// Credit for this many more bytes.
    Grant { bytes: usize },
    /// No credit for now: announce instead.
    Refuse,
    /// The sender is finalizing with a receive still posted.
    AnyMore,
    /// The answer: the sender is finalizing too, and has sent all its messages.
    NoMore,
}

impl Control {
    pub fn encode(self) -> (Header, Words) {
        let plain = |kind: u8| Header(kind.into(), 0);
        let (header, [first, second, third]) = match self {
            Self::Pull { send, receive, len } => (plain(PULL), [send.to_bits(), receive.to_bits(), len as u64]),
            Self::Done { send } => (plain(DONE), [send.to_bits(), 0, 0]),
            Self::Cancel { send, address } => (address.header(CANCEL), [send.to_bits(), 0, 0]),
            Self::Discarded { send, why } => (plain(DISCARDED), [send.to_bits(), 0, why as u64]),
            Self::Revoke { address } => (address.header(REVOKE), [0; 3]),
            Self::Ask { shortfall } => (plain(ASK), [0, 0, shortfall as u64]),
            Self::Grant { bytes } => (plain(GRANT), [0, 0, bytes as u64]),
            Self::AnyMore => (plain(ANY_MORE), [0; 3]),
            Self::NoMore => (plain(NO_MORE), [0; 3]),
            Self::Refuse => (plain(REFUSE), [0; 3]),
        };
        (header, [first, second, third, 0, 0].map(u64::to_le_bytes))
    }

    pub fn decode(header: Header, payload: &[u8]) -> Option<Self> {
        let [send, receive, amount, ..] = read_words(payload)?;
        let (send, receive, amount) = (Request::from_bits(send), Request::from_bits(receive), amount as usize);
        Some(match kind(header) {
            PULL => Self::Pull { send, receive, len: amount },
            DONE => Self::Done { send },
            CANCEL => Self::Cancel { send, address: Address::of(header) },
            DISCARDED => Self::Discarded {
                send,
                why: [Refusal::Unwanted, Refusal::Revoked, Refusal::Broken, Refusal::Abandoned][amount.min(3)],
            },
            REVOKE => Self::Revoke { address: Address::of(header) },
            ASK => Self::Ask { shortfall: amount },
            GRANT => Self::Grant { bytes: amount },
            ANY_MORE => Self::AnyMore,
            NO_MORE => Self::NoMore,
            REFUSE => Self::Refuse,
            _ => return None,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn whatever_decodes_survives_a_round_trip(
            kind in 0..17u64,
            words in any::<[u64; 2]>(),
            payload in prop::collection::vec(any::<u8>(), 39..=41),
        ) {
            let header = Header(words[0] << 8 | kind, words[1]);
            prop_assert_eq!(Address::of(header).header(kind as u8), header);
            let control = Control::decode(header, &payload);
            let is_control = matches!(kind as u8, PULL..=NO_MORE | REVOKE);
            prop_assert_eq!(control.is_some(), payload.len() == 40 && is_control);
            let encoded = control.map(Control::encode);
            prop_assert_eq!(encoded.and_then(|(header, words)| Control::decode(header, words.as_flattened())), control);
            let announcement = Announcement::decode(&payload);
            prop_assert_eq!(announcement.and_then(|it| Announcement::decode(it.encode().as_flattened())), announcement);
        }
    }
}
