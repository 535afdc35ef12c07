//! The messages. Each is five little-endian words and a payload.
//!
//! | word | holds |
//! |---|---|
//! | 0 | the receiver's pass, without which nothing else is read |
//! | 1 | the sender's name |
//! | 2 | the kind, the message's number, and the number that the sender expects next |
//! | 3, 4 | the upper layer's header, or the first words of a note |

use crate::fabric::Remote;
use keel_base::ProcessName;
use keel_btl::{Header, Operation, Secret};
use smallvec::{SmallVec, smallvec};

/// What leads every payload.
pub const OVERHEAD: usize = 40;

pub const FRAME: u16 = 0;
const ACKNOWLEDGE: u16 = 1;
const PROBE: u16 = 2;
const GOODBYE: u16 = 3;
const FETCH_ADD: u16 = 4;
const COMPARE_SWAP: u16 = 5;
const OLD_VALUE: u16 = 6;
const NO_SUCH_WORD: u16 = 7;
const MAILBOX: u16 = 8;

/// Folds a secret into a word. Whoever sees a pass has not learnt the secret, which other listeners use too.
pub fn pass(secret: &Secret) -> u64 {
    secret.as_chunks().0.iter().fold(0, |pass, &word| pass ^ u64::from_le_bytes(word))
}

/// What every message says of itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Prefix {
    pub sender: ProcessName,
    pub number: u16,
    /// Acknowledges every message before this one, in the other direction.
    pub expected: u16,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Body<'a> {
    Frame(Header, &'a [u8]),
    Note(Note),
}

/// What the two transports say to each other.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Note {
    /// Only carries its prefix. It alone takes no number.
    Acknowledge,
    /// Asks for an acknowledgement.
    Probe,
    Goodbye,
    /// Where the receiver may write its short frames from now on.
    Mailbox(Remote),
    /// An atomic operation, where the provider has none.
    Atomic {
        ticket: u64,
        memory: Remote,
        offset: u64,
        operation: Operation,
    },
    /// Its answer: `None` if the word is not exposed.
    Old {
        ticket: u64,
        value: Option<u64>,
    },
}

impl Prefix {
    #[inline]
    pub fn encode(self, pass: u64, kind: u16, Header(first, second): Header) -> [[u8; 8]; OVERHEAD / 8] {
        let sender = u64::from(self.sender.job) << 32 | u64::from(self.sender.index);
        let numbers = u64::from(kind) | u64::from(self.number) << 16 | u64::from(self.expected) << 32;
        [pass, sender, numbers, first, second].map(u64::to_le_bytes)
    }
}

impl Note {
    /// Its kind, header and payload.
    pub fn encode(self) -> (u16, Header, SmallVec<[[u8; 8]; 4]>) {
        let bare = |kind, header: [u64; 2]| (kind, header.into(), smallvec![]);
        match self {
            Self::Acknowledge => bare(ACKNOWLEDGE, [0; 2]),
            Self::Probe => bare(PROBE, [0; 2]),
            Self::Goodbye => bare(GOODBYE, [0; 2]),
            Self::Mailbox(Remote { key, address }) => bare(MAILBOX, [key, address]),
            Self::Old { ticket, value: Some(value) } => bare(OLD_VALUE, [ticket, value]),
            Self::Old { ticket, value: None } => bare(NO_SUCH_WORD, [ticket, 0]),
            Self::Atomic { ticket, memory, offset, operation } => {
                let (swaps, [operand, expected]) = operands(operation);
                let words = [memory.key, memory.address, operand, expected].map(u64::to_le_bytes);
                (if swaps { COMPARE_SWAP } else { FETCH_ADD }, Header(ticket, offset), words.into())
            }
        }
    }

    fn decode(kind: u16, header: [u64; 2], payload: &[u8]) -> Option<Self> {
        let [ticket, word] = header;
        Some(match (kind, payload.as_chunks()) {
            (ACKNOWLEDGE, ([], [])) => Self::Acknowledge,
            (PROBE, ([], [])) => Self::Probe,
            (GOODBYE, ([], [])) => Self::Goodbye,
            (MAILBOX, ([], [])) => Self::Mailbox(Remote { key: header[0], address: header[1] }),
            (OLD_VALUE, ([], [])) => Self::Old { ticket, value: Some(word) },
            (NO_SUCH_WORD, ([], [])) => Self::Old { ticket, value: None },
            (FETCH_ADD | COMPARE_SWAP, (&[key, address, operand, expected], [])) => {
                let [key, address, new, expected] = [key, address, operand, expected].map(u64::from_le_bytes);
                let operation =
                    if kind == FETCH_ADD { Operation::FetchAdd(new) } else { Operation::CompareSwap { expected, new } };
                Self::Atomic { ticket, memory: Remote { key, address }, offset: word, operation }
            }
            _ => return None,
        })
    }
}

/// Whether an atomic operation swaps, then its operand and what it compares with.
pub fn operands(operation: Operation) -> (bool, [u64; 2]) {
    match operation {
        Operation::FetchAdd(addend) => (false, [addend, 0]),
        Operation::CompareSwap { expected, new } => (true, [new, expected]),
        Operation::Get | Operation::Put => unreachable!("a copy is not atomic"),
    }
}

/// `None` for anything but a well-formed message that carries this pass.
#[inline]
pub fn decode(pass: u64, bytes: &[u8]) -> Option<(Prefix, Body<'_>)> {
    let (words, payload) = bytes.split_first_chunk::<OVERHEAD>()?;
    let [shown, sender, numbers, first, second] = std::array::from_fn(|at| u64::from_le_bytes(words.as_chunks().0[at]));
    if shown != pass {
        return None;
    }
    let sender = ProcessName { job: (sender >> 32) as u32, index: sender as u32 };
    let prefix = Prefix { sender, number: (numbers >> 16) as u16, expected: (numbers >> 32) as u16 };
    let body = match numbers as u16 {
        FRAME => Body::Frame(Header(first, second), payload),
        kind => Body::Note(Note::decode(kind, [first, second], payload)?),
    };
    Some((prefix, body))
}
