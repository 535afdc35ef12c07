//! What nodes say to each other, and its form as bytes: little-endian 64-bit words, each list after its length.

use crate::{Ballot, Key};
use keel_base::ProcessName;

/// A message between two nodes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Message {
    /// This process is dead.
    Notice(ProcessName),
    /// It concerns one group.
    Group {
        /// The receiver's key.
        to: Key,
        /// The sender's key.
        from: Key,
        /// What it says.
        body: Body,
    },
}

/// What one member of a group tells another. Agreements are numbered from 0.
#[derive(Clone, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "the fields are the same throughout")]
pub enum Body {
    /// The group is revoked.
    Revoke,
    /// The sender does not have the group, and never will.
    Gone,
    /// The sender wants the decision.
    Ask { number: u64 },
    /// The sender wants the decision, and this is the ballot of its subtree.
    Vote { number: u64, ballot: Ballot },
    /// The agreement has ended.
    Decision { number: u64, ballot: Ballot },
}

const NOTICE: u64 = 0;
const REVOKE: u64 = 1;
const GONE: u64 = 2;
const ASK: u64 = 3;
const VOTE: u64 = 4;
const DECISION: u64 = 5;

impl Message {
    /// Its bytes.
    pub fn encode(&self) -> Vec<u8> {
        let words = match *self {
            Self::Notice(name) => vec![NOTICE, name.job.into(), name.index.into()],
            Self::Group { to, from, ref body } => match *body {
                Body::Revoke => vec![REVOKE, to, from],
                Body::Gone => vec![GONE, to, from],
                Body::Ask { number } => vec![ASK, to, from, number],
                Body::Vote { number, ref ballot } => with_ballot(vec![VOTE, to, from, number], ballot),
                Body::Decision { number, ref ballot } => with_ballot(vec![DECISION, to, from, number], ballot),
            },
        };
        words.into_iter().flat_map(u64::to_le_bytes).collect()
    }

    /// The message that these bytes are, if they are one.
    pub fn decode(bytes: &[u8]) -> Option<Self> {
        let mut words = Words(bytes);
        let (kind, to, from) = (words.next()?, words.next()?, words.next()?);
        let group = |body| Self::Group { to, from, body };
        let message = match kind {
            NOTICE => Self::Notice(ProcessName { job: to.try_into().ok()?, index: from.try_into().ok()? }),
            REVOKE => group(Body::Revoke),
            GONE => group(Body::Gone),
            ASK => group(Body::Ask { number: words.next()? }),
            VOTE => group(Body::Vote { number: words.next()?, ballot: words.ballot()? }),
            DECISION => group(Body::Decision { number: words.next()?, ballot: words.ballot()? }),
            _ => return None,
        };
        words.0.is_empty().then_some(message)
    }
}

fn with_ballot(mut words: Vec<u64>, ballot: &Ballot) -> Vec<u64> {
    words.extend([ballot.flags, ballot.has_absentees.into()]);
    for ranks in [&ballot.failed, &ballot.acknowledged] {
        words.push(ranks.len() as u64);
        words.extend(ranks.iter().map(|&rank| rank as u64));
    }
    words.push(ballot.entries.len() as u64);
    for (&rank, entry) in &ballot.entries {
        words.extend([rank as u64, entry.len() as u64]);
        words.extend(entry);
    }
    words
}

/// The bytes that have yet to be read.
struct Words<'a>(&'a [u8]);

impl Words<'_> {
    fn next(&mut self) -> Option<u64> {
        let (word, rest) = self.0.split_first_chunk()?;
        self.0 = rest;
        Some(u64::from_le_bytes(*word))
    }

    fn rank(&mut self) -> Option<usize> {
        self.next()?.try_into().ok()
    }

    fn list<T, List: FromIterator<T>>(&mut self, item: impl Fn(&mut Self) -> Option<T>) -> Option<List> {
        (0..self.next()?).map(|_| item(self)).collect()
    }

    fn ballot(&mut self) -> Option<Ballot> {
        Some(Ballot {
            flags: self.next()?,
            has_absentees: self.next()? != 0,
            failed: self.list(Self::rank)?,
            acknowledged: self.list(Self::rank)?,
            entries: self.list(|words| Some((words.rank()?, words.list(Self::next)?)))?,
        })
    }
}
