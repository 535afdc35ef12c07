//! One process's membership of one group: its revoke and its agreements.
//!
//! Leaving is one more agreement, which nobody waits for. Until it is decided the member still passes revokes on and
//! answers latecomers. After that every survivor has left too, so the group is forgotten, and whoever still speaks of it
//! is told that it is [`Gone`](Body::Gone). They then go on as if the speaker were dead.

use crate::agreement::Agreements;
use crate::broadcast::Broadcast;
use crate::tree::Tree;
use crate::{Ballot, Body, Message, Output};
use keel_base::{Members, ProcessName};
use std::collections::{BTreeSet, VecDeque};
use std::sync::Arc;

/// What one process calls a group. It never uses a key twice, so a late message cannot reach another group.
pub type Key = u64;

/// The members of a group, in an order that they all share.
#[derive(Clone, Debug)]
pub struct Roster {
    /// The processes.
    pub members: Members,
    /// The key of each, or one for them all.
    pub keys: Arc<[Key]>,
    /// Some may give up their key without ever joining.
    pub may_have_absentees: bool,
}

impl Roster {
    fn address(&self, rank: usize) -> (ProcessName, Key) {
        (self.members.get(rank).expect("ranks come from the roster"), *self.keys.get(rank).unwrap_or(&self.keys[0]))
    }
}

pub(crate) struct Group {
    roster: Roster,
    rank: usize,
    /// Live members that do not have the group.
    gone: BTreeSet<usize>,
    revoke: Option<Broadcast>,
    has_left: bool,
    pub agreements: Agreements,
}

impl Group {
    pub fn new(roster: Roster, name: ProcessName) -> Self {
        let rank = roster.members.rank_of(name).expect("a process joins only groups that it is in");
        Self { roster, rank, gone: BTreeSet::new(), revoke: None, has_left: false, agreements: Agreements::default() }
    }

    pub fn leave(&mut self) {
        if !std::mem::replace(&mut self.has_left, true) {
            self.agreements.propose(Ballot::default());
        }
    }

    pub fn is_over(&self) -> bool {
        self.has_left && self.agreements.is_idle()
    }

    pub fn revoke(&mut self, outputs: &mut VecDeque<Output>) {
        if self.revoke.is_none() {
            self.revoke = Some(Broadcast::default());
            outputs.push_back(Output::Revoked(self.key()));
        }
    }

    pub fn handle(&mut self, sender: ProcessName, body: Body, outputs: &mut VecDeque<Output>) {
        let Some(from) = self.roster.members.rank_of(sender) else { return };
        match body {
            Body::Revoke => self.revoke(outputs),
            Body::Vote { number, ballot } => self.agreements.handle_request(from, number, Some(ballot)),
            Body::Ask { number } => self.agreements.handle_request(from, number, None),
            Body::Decision { number, ballot } => self.agreements.handle_decision(from, number, ballot),
            Body::Gone => drop(self.gone.insert(from)),
        }
    }

    /// Does all that has become possible.
    pub fn advance(&mut self, arity: usize, dead: &BTreeSet<ProcessName>, outputs: &mut VecDeque<Output>) {
        let (members, gone, key) = (&self.roster.members, &self.gone, self.key());
        let is_out = |rank| gone.contains(&rank) || members.get(rank).is_some_and(|name| dead.contains(&name));
        let tree = Tree { size: members.len(), arity, is_out };
        self.agreements.advance(self.rank, &tree, self.roster.may_have_absentees, |ballot| {
            ballot.failed.extend(dead.iter().filter_map(|&name| members.rank_of(name)));
            ballot.has_absentees |= !gone.is_empty();
        });

        let mut outbox = std::mem::take(&mut self.agreements.outbox);
        let audience = self.revoke.iter_mut().flat_map(|revoke| revoke.audience(self.rank, members.len(), is_out));
        outbox.extend(audience.map(|rank| (rank, Body::Revoke)));
        if self.is_over() {
            // They wait in an agreement that this member will never be in.
            outbox.extend(self.agreements.waiting().map(|rank| (rank, Body::Gone)));
            self.agreements.decided.pop();
        }
        for (rank, body) in outbox.into_iter().filter(|&(rank, _)| !is_out(rank)) {
            let (to, their_key) = self.roster.address(rank);
            outputs.push_back(Output::Send { to, message: Message::Group { to: their_key, from: key, body } });
        }
        outputs.extend(self.agreements.decided.drain(..).map(|decision| Output::Decided { key, decision }));
    }

    fn key(&self) -> Key {
        self.roster.address(self.rank).1
    }
}
