//! What is agreed on. Ballots can be merged in any order and any number of times, so one that takes a second route
//! after a death does no harm.

use std::collections::{BTreeMap, BTreeSet};

/// One member's contribution, or those of several. Ranks are places in the group's [`Roster`](crate::Roster).
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Ballot {
    /// The bits that every contributor has set.
    pub flags: u64,
    /// The members that some contributor knows to be dead. A decision has each dead one that did not contribute.
    pub failed: BTreeSet<usize>,
    /// The deaths that every contributor has acknowledged.
    pub acknowledged: BTreeSet<usize>,
    /// A live member did not contribute, because it never joined the group.
    pub has_absentees: bool,
    /// What single contributors want all to know.
    pub entries: BTreeMap<usize, Vec<u64>>,
}

impl Ballot {
    pub(crate) fn merge(&mut self, other: Self) {
        self.flags &= other.flags;
        self.failed.extend(other.failed);
        self.acknowledged.retain(|rank| other.acknowledged.contains(rank));
        self.has_absentees |= other.has_absentees;
        self.entries.extend(other.entries);
    }
}
