//! One process's side of every protocol but detection. It keeps one record of the dead for all its groups.

use crate::broadcast::Broadcast;
use crate::group::Group;
use crate::{Ballot, Body, Key, Message, Roster};
use keel_base::{Members, ProcessName};
use std::collections::{BTreeMap, BTreeSet, VecDeque};

/// What a [`Node`] wants done, or has to tell.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Output {
    /// Send a message.
    Send {
        /// The receiver.
        to: ProcessName,
        /// The message.
        message: Message,
    },
    /// A process has been declared dead. It comes once for each, and may name this very process.
    Failed(ProcessName),
    /// A group has been revoked. It comes once.
    Revoked(Key),
    /// The oldest open agreement of a group has ended.
    Decided {
        /// The group.
        key: Key,
        /// What every survivor gets.
        decision: Ballot,
    },
    /// Every survivor has left a group, and nothing is kept of it.
    Dissolved(Key),
}

/// The protocols' state in one process.
pub struct Node {
    name: ProcessName,
    world: Members,
    arity: usize,
    dead: BTreeSet<ProcessName>,
    notices: BTreeMap<ProcessName, Broadcast>,
    next_key: Key,
    /// Keys that have not joined a group yet, with what has come for them.
    reserved: BTreeMap<Key, Vec<(ProcessName, Message)>>,
    groups: BTreeMap<Key, Group>,
    outputs: VecDeque<Output>,
}

impl Node {
    /// The node of `name`, one of `world`. `arity`, the width of the agreement's tree, is the same for all.
    pub fn new(name: ProcessName, world: Members, arity: usize) -> Self {
        Self {
            name,
            world,
            arity,
            dead: BTreeSet::new(),
            notices: BTreeMap::new(),
            next_key: 0,
            reserved: BTreeMap::new(),
            groups: BTreeMap::new(),
            outputs: VecDeque::new(),
        }
    }

    /// The next thing to do.
    pub fn poll(&mut self) -> Option<Output> {
        self.outputs.pop_front()
    }

    /// A key for a group to come, counted from 0. Others may use it as soon as they know it.
    pub fn reserve(&mut self) -> Key {
        self.reserved.insert(self.next_key, Vec::new());
        self.next_key += 1;
        self.next_key - 1
    }

    /// Gives a reserved key its group.
    pub fn join(&mut self, key: Key, roster: Roster) {
        self.groups.insert(key, Group::new(roster, self.name));
        self.end_reservation(key);
    }

    /// Gives up a key, joined or not. Agreements that have been started still end.
    pub fn leave(&mut self, key: Key) {
        self.end_reservation(key);
        self.update(key, |group, _| group.leave());
    }

    /// Revokes a group for all its members.
    pub fn revoke(&mut self, key: Key) {
        self.update(key, Group::revoke);
    }

    /// Enters the group's next agreement.
    pub fn agree(&mut self, key: Key, ballot: Ballot) {
        self.update(key, |group, _| group.agreements.propose(ballot));
    }

    /// Takes in a death that every survivor will hear of anyway.
    pub fn handle_failure(&mut self, name: ProcessName) {
        if !self.dead.contains(&name) {
            self.outputs.push_back(Output::Failed(name));
            self.handle_departure(name);
        }
    }

    /// Takes in a death, and sees to it that every survivor hears of it.
    pub fn spread_failure(&mut self, name: ProcessName) {
        self.notices.entry(name).or_default();
        self.handle_failure(name);
        self.pass_notices_on();
    }

    /// Stops counting on a process that has ended in good order.
    pub fn handle_departure(&mut self, name: ProcessName) {
        if self.dead.insert(name) {
            self.pass_notices_on();
            for key in self.groups.keys().copied().collect::<Vec<_>>() {
                self.update(key, |_, _| ());
            }
        }
    }

    /// Takes in a message. One from a process known to be dead is ignored: its last words may contradict the survivors.
    pub fn handle_message(&mut self, sender: ProcessName, message: Message) {
        match message {
            _ if self.dead.contains(&sender) => {}
            Message::Notice(name) => self.spread_failure(name),
            Message::Group { to, .. } if let Some(early) = self.reserved.get_mut(&to) => early.push((sender, message)),
            Message::Group { to, body, .. } if self.groups.contains_key(&to) => {
                self.update(to, |group, outputs| group.handle(sender, body, outputs));
            }
            Message::Group { body: Body::Gone | Body::Decision { .. }, .. } => {}
            Message::Group { to, from, .. } => {
                let message = Message::Group { to: from, from: to, body: Body::Gone };
                self.outputs.push_back(Output::Send { to: sender, message });
            }
        }
    }

    /// How many keys and agreements something is kept for.
    pub fn footprint(&self) -> usize {
        self.reserved.len() + self.groups.values().map(|group| 1 + group.agreements.footprint()).sum::<usize>()
    }

    fn end_reservation(&mut self, key: Key) {
        for (sender, message) in self.reserved.remove(&key).unwrap_or_default() {
            self.handle_message(sender, message);
        }
    }

    fn update(&mut self, key: Key, change: impl FnOnce(&mut Group, &mut VecDeque<Output>)) {
        let Some(group) = self.groups.get_mut(&key) else { return };
        change(group, &mut self.outputs);
        group.advance(self.arity, &self.dead, &mut self.outputs);
        if group.is_over() {
            self.groups.remove(&key);
            self.outputs.push_back(Output::Dissolved(key));
        }
    }

    fn pass_notices_on(&mut self) {
        let rank = self.world.rank_of(self.name).expect("a process is in its own world");
        let is_dead = |rank| self.world.get(rank).is_some_and(|name| self.dead.contains(&name));
        for (&name, broadcast) in &mut self.notices {
            let audience = broadcast.audience(rank, self.world.len(), is_dead);
            let audience = audience.into_iter().filter_map(|rank| self.world.get(rank));
            self.outputs.extend(audience.map(|to| Output::Send { to, message: Message::Notice(name) }));
        }
    }
}
