//! What ties this process to those of other jobs, which share no launcher and no final fence with it.
//!
//! A channel with such peers is a bond. Each end leaves it by itself, once the channel is given up and its operations
//! are over, and tells the other. When both have, every message on it has been received, so either may exit. The end
//! of a process is a failure while a bond with it lasts, and nothing after that.
//!
//! These words travel on the lifeline, ahead of the news that their sender has ended.

use super::credit::Account;
use super::faults::failure_of;
use super::{Engine, Errand, Event, State, Work};
use crate::{ContextId, wire};
use keel_base::{Error, Members, ProcessName, Result, error};
use keel_btl::{Header, Payload, Peer};
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::VecDeque;

#[derive(Default)]
pub(super) struct Bonds {
    by_context: FxHashMap<ContextId, Bond>,
    /// Who has left a context whose channel this process has yet to make.
    early: Vec<Leaver>,
    unsent: VecDeque<(Peer, Header)>,
    /// The processes of other jobs that have been met, and have not ended.
    acquaintances: FxHashSet<Peer>,
    is_tending_scheduled: bool,
    /// No bond will be made any more.
    are_last: bool,
}

#[derive(Clone, Copy)]
struct Leaver {
    peer: Peer,
    ours: ContextId,
    theirs: ContextId,
}

struct Bond {
    /// Each with its own context.
    peers: Vec<(Peer, ContextId)>,
    /// Those that have neither left nor ended.
    staying: FxHashSet<Peer>,
    stage: Stage,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Stage {
    Held,
    /// It waits for its operations.
    Leaving,
    Left,
}

impl Bond {
    fn binds(&self, peer: Peer) -> bool {
        match self.stage {
            Stage::Left => self.staying.contains(&peer),
            Stage::Held | Stage::Leaving => self.peers.iter().any(|&(other, _)| other == peer),
        }
    }
}

impl Engine {
    /// Takes in a passport, and watches its process from now on.
    pub fn meet(&mut self, name: ProcessName, passport: &[u8]) -> Result<()> {
        if self.transports.learn(name, passport)? {
            let peer = self.state.peers.number(name);
            self.state.peers[peer].account = Account::for_another_job();
            self.state.bonds.acquaintances.insert(peer);
            self.transports.lifeline().connect(peer, name)?;
            self.state.bonds.unsent.push_back((peer, Header(wire::GREETING.into(), 0)));
            self.tend_bonds();
        }
        if self.state.is_foreign(name) { self.transports.choose(name).map(drop) } else { Ok(()) }
    }

    /// Makes a bond of a new channel, if it leads to another job. `ids` is as for [`Channel::new`](crate::Channel::new).
    pub fn bind(&mut self, context: ContextId, members: &Members, ids: &[ContextId]) {
        if !self.transports.is_abroad() {
            return;
        }
        let state = &mut self.state;
        let mut peers = Vec::new();
        for (rank, name) in members.iter().enumerate() {
            if state.is_foreign(name) {
                peers.push((state.peers.number(name), *ids.get(rank).unwrap_or(&ids[0])));
            }
        }
        let (mut staying, ended): (FxHashSet<_>, FxHashSet<_>) =
            peers.iter().map(|&(peer, _)| peer).partition(|peer| state.bonds.acquaintances.contains(peer));
        state.bonds.early.extract_if(.., |it| it.ours == context).for_each(|it| _ = staying.remove(&it.peer));
        if !peers.is_empty() {
            state.bonds.by_context.insert(context, Bond { peers, staying, stage: Stage::Held });
        }
        ended.into_iter().for_each(|peer| state.fail_abroad(peer));
    }

    /// Leaves a context's bond as soon as its operations are over.
    pub fn leave_bond(&mut self, context: ContextId) {
        let unanswered: Vec<_> = self.state.bonds.early.extract_if(.., |it| it.ours == context).collect();
        unanswered.into_iter().for_each(|leaver| self.state.disown(leaver));
        if let Some(bond) = self.state.bonds.by_context.get_mut(&context).filter(|bond| bond.stage == Stage::Held) {
            bond.stage = Stage::Leaving;
            self.tend_bonds();
        }
    }

    /// Leaves every bond now, whatever is still posted. Returns the processes that they bind.
    pub fn leave_all_bonds(&mut self) -> Vec<ProcessName> {
        let State { bonds, peers, .. } = &mut self.state;
        let mut bound = Vec::new();
        for (&context, bond) in &mut bonds.by_context {
            bound.extend(bond.peers.iter().filter(|it| bond.binds(it.0)).map(|it| peers[it.0].name));
            leave(context, bond, &mut bonds.unsent);
        }
        self.tend_bonds();
        bound
    }

    /// Moves the bonds on, and says whether any did. It comes back as an errand while something is blocked.
    fn tend_bonds(&mut self) -> bool {
        let (mut busy, count) = (false, self.state.bonds.by_context.len());
        let leaving = self.state.bonds.by_context.iter().filter(|(_, bond)| bond.stage == Stage::Leaving);
        let (ready, blocked): (Vec<_>, Vec<_>) = leaving.map(|(&id, _)| id).partition(|&id| self.state.is_idle(id));
        let Bonds { by_context, unsent, acquaintances, .. } = &mut self.state.bonds;
        for context in ready {
            by_context.get_mut(&context).into_iter().for_each(|bond| leave(context, bond, unsent));
            busy = true;
        }
        unsent.retain(|&(peer, header)| {
            let is_done =
                !acquaintances.contains(&peer) || self.transports.lifeline().send(peer, header, Payload::bytes(&[]));
            busy |= is_done;
            !is_done
        });
        by_context.retain(|_, bond| bond.stage != Stage::Left || !bond.staying.is_empty());
        busy |= by_context.len() < count;
        if !blocked.is_empty() || !unsent.is_empty() {
            self.state.schedule_tending();
        }
        if self.state.bonds.are_last {
            self.forsake_the_unbound();
        }
        busy
    }

    pub(super) fn tend_bonds_as_errand(&mut self) -> bool {
        self.state.bonds.is_tending_scheduled = false;
        self.tend_bonds()
    }

    pub(super) fn part_for_good(&mut self) {
        self.state.bonds.are_last = true;
        self.forsake_the_unbound();
    }

    /// Those that are no longer bound may not be in MPI again for hours, and need nothing from this process.
    fn forsake_the_unbound(&mut self) {
        let Bonds { by_context, acquaintances, .. } = &self.state.bonds;
        let is_due = |&peer: &Peer| !self.state.peers[peer].is_closed && !by_context.values().any(|it| it.binds(peer));
        for peer in acquaintances.iter().copied().filter(is_due).collect::<Vec<_>>() {
            self.transports.forsake(peer);
            self.state.on_closed(peer);
        }
    }

    /// Judges the end of a process of another job, once its last words are in.
    pub(super) fn mourn(&mut self, peer: Peer) {
        if !self.state.bonds.acquaintances.contains(&peer) {
            return;
        }
        self.transports.catch_up(&mut self.state);
        let state = &mut self.state;
        if state.bonds.by_context.values().any(|bond| bond.binds(peer)) {
            state.fail_abroad(peer);
        } else {
            state.on_closed(peer);
        }
        self.forget(peer);
    }

    /// Drops what is kept for a process that has ended.
    pub(super) fn forget(&mut self, peer: Peer) {
        self.transports.iter().for_each(|transport| transport.forget(peer));
        let state = &mut self.state;
        if state.bonds.acquaintances.remove(&peer) {
            state.bonds.by_context.values_mut().for_each(|bond| _ = bond.staying.remove(&peer));
            state.close_account(peer);
            self.tend_bonds();
        }
    }
}

fn leave(context: ContextId, bond: &mut Bond, unsent: &mut VecDeque<(Peer, Header)>) {
    if std::mem::replace(&mut bond.stage, Stage::Left) != Stage::Left {
        unsent.extend(bond.peers.iter().map(|&(peer, theirs)| (peer, wire::left_header(context, theirs))));
    }
}

impl State {
    pub(super) fn is_foreign(&self, name: ProcessName) -> bool {
        name.job != self.job.name().job
    }

    /// Whether no operation on a context is under way.
    pub fn is_idle(&self, context: ContextId) -> bool {
        let is_under_way = |work: &Work| !matches!(work, Work::Persistent(_));
        !self.slots.pending().any(|(request, work)| self.slots[request].context == context && is_under_way(work))
    }

    pub fn is_bound(&self, context: ContextId) -> bool {
        self.bonds.by_context.contains_key(&context)
    }

    /// Whether a bond that this process has left still lasts.
    pub fn is_parting(&self) -> bool {
        self.bonds.by_context.values().any(|bond| bond.stage == Stage::Left) || !self.bonds.unsent.is_empty()
    }

    /// Fails if one of these has, unless the program has asked to outlive such things.
    pub fn ensure_alive(&self, mut names: impl Iterator<Item = ProcessName>) -> Result<()> {
        let dead = names.find(|name| !self.mail.is_supervised && self.failures.contains(name));
        dead.map(failure_of).map_or(Ok(()), Err)
    }

    pub(super) fn on_left(&mut self, peer: Peer, header: Header) {
        let [theirs, ours] = wire::read_left(header);
        if let Some(bond) = self.bonds.by_context.get_mut(&ours) {
            bond.staying.remove(&peer);
            if bond.staying.is_empty() {
                self.schedule_tending();
            }
        } else if self.contexts.find(ours).is_some() {
            self.bonds.early.push(Leaver { peer, ours, theirs });
        } else {
            self.disown(Leaver { peer, ours, theirs });
        }
    }

    /// Releases a peer from a bond that this process never made, as when a death has failed a constructor here alone.
    fn disown(&mut self, Leaver { peer, ours, theirs }: Leaver) {
        self.bonds.unsent.push_back((peer, wire::left_header(ours, theirs)));
        self.schedule_tending();
    }

    /// A transport says that a process of another job has ended: in good order, or else for this cause.
    #[cold]
    pub(super) fn on_end_abroad(&mut self, peer: Peer, cause: Option<Error>) {
        let ending = &mut self.peers[peer].ending;
        *ending = ending.take().or(cause);
        self.errands.push_back(Errand::Mourn(peer));
    }

    /// This job can go on without that process, so it is for the program's error handlers to end it.
    fn fail_abroad(&mut self, peer: Peer) {
        let name = self.peers[peer].name;
        let cause =
            self.peers[peer].ending.clone().unwrap_or_else(|| error!(Other, "it has gone without disconnecting"));
        if !self.bury(peer) {
            return;
        }
        if self.mail.is_supervised {
            self.report(Event::Lost { name, cause });
        } else {
            self.job.notice(&format!("lost the connection with {name}: {cause}"));
        }
    }

    fn schedule_tending(&mut self) {
        if !std::mem::replace(&mut self.bonds.is_tending_scheduled, true) {
            self.errands.push_back(Errand::TendBonds);
        }
    }
}
