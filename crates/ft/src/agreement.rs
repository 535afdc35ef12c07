//! Early-returning agreement: ballots are merged up a [`Tree`], and the root's decision comes down it. A member is done
//! as soon as it has the decision, and from then on only answers those who ask.
//!
//! A decision goes only to members that have asked for it, and nothing is taken from a member known to be out. So whoever
//! holds one got it through its live ancestors, and a new root, which hears from every orphan before it decides, finds
//! any decision that a survivor holds or can still get.
//!
//! A member starts an agreement only when it has decided the one before. Once it decides, every survivor therefore has
//! the previous decision, and only the latest needs keeping.

use crate::tree::Tree;
use crate::{Ballot, Body};
use std::collections::{BTreeMap, BTreeSet, VecDeque};

/// The sequence of agreements of one group, as one member sees it.
#[derive(Default)]
pub(crate) struct Agreements {
    /// How many are decided, which is the number of the current one.
    number: u64,
    latest: Option<Ballot>,
    /// This member's ballots for the current agreement and those after it.
    own: VecDeque<Ballot>,
    rounds: BTreeMap<u64, Round>,
    /// Messages to send, by rank.
    pub outbox: Vec<(usize, Body)>,
    /// Decisions that have yet to be reported.
    pub decided: Vec<Ballot>,
}

#[derive(Default)]
struct Round {
    ballots: BTreeMap<usize, Ballot>,
    /// Who is to get the decision.
    waiting: BTreeSet<usize>,
    asked: BTreeSet<usize>,
    sent_to: Option<usize>,
}

impl Agreements {
    pub fn propose(&mut self, ballot: Ballot) {
        self.own.push_back(ballot);
    }

    pub fn is_idle(&self) -> bool {
        self.own.is_empty()
    }

    /// How many agreements something is kept for.
    pub fn footprint(&self) -> usize {
        self.rounds.len() + usize::from(self.latest.is_some())
    }

    /// Those who wait for a decision that this member does not have.
    pub fn waiting(&self) -> impl Iterator<Item = usize> {
        self.rounds.values().flat_map(|round| round.waiting.iter().copied())
    }

    /// `from` wants the decision, and may have brought the ballot of its subtree.
    pub fn handle_request(&mut self, from: usize, number: u64, ballot: Option<Ballot>) {
        if number >= self.number {
            let round = self.rounds.entry(number).or_default();
            round.waiting.insert(from);
            round.ballots.extend(ballot.map(|ballot| (from, ballot)));
        } else if number + 1 == self.number {
            self.outbox.extend(self.latest.clone().map(|ballot| (from, Body::Decision { number, ballot })));
        }
    }

    pub fn handle_decision(&mut self, from: usize, number: u64, decision: Ballot) {
        if number == self.number {
            self.rounds.entry(number).or_default().waiting.remove(&from);
            self.decide(decision);
        }
    }

    /// Does all that has become possible. `asks_all` is for a group where a child may never speak unasked. `complete` adds
    /// to a ballot who is out.
    pub fn advance(
        &mut self,
        rank: usize,
        tree: &Tree<impl Fn(usize) -> bool>,
        asks_all: bool,
        complete: impl Fn(&mut Ballot),
    ) {
        while let Some(own) = self.own.front() {
            let number = self.number;
            let round = self.rounds.entry(number).or_default();
            let mut silent = tree.children(rank);
            silent.retain(|child| !round.ballots.contains_key(child));
            for &child in &silent {
                // An adopted child may have had the decision from its late parent.
                if (asks_all || tree.first_parent(child) != Some(rank)) && round.asked.insert(child) {
                    self.outbox.push((child, Body::Ask { number }));
                }
            }
            let parent = tree.parent(rank);
            if !silent.is_empty() || parent.is_some() && parent == round.sent_to {
                return;
            }
            let mut ballot = own.clone();
            round.ballots.values().for_each(|other| ballot.merge(other.clone()));
            complete(&mut ballot);
            round.sent_to = parent;
            match parent {
                Some(parent) => return self.outbox.push((parent, Body::Vote { number, ballot })),
                None => self.decide(ballot),
            }
        }
    }

    fn decide(&mut self, decision: Ballot) {
        let number = self.number;
        let waiting = self.rounds.remove(&number).unwrap_or_default().waiting;
        self.outbox.extend(waiting.into_iter().map(|to| (to, Body::Decision { number, ballot: decision.clone() })));
        self.own.pop_front();
        self.number += 1;
        self.latest = Some(decision.clone());
        self.decided.push(decision);
    }
}
