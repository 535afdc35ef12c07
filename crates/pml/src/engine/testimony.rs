//! The engine's state in the terms that explain a hang. All of it is read off what the protocol keeps anyway.
//!
//! Where it cannot tell who must act, it says so, and mpiexec then takes the wait for one that may end by itself.

use super::labels::Purpose;
use super::send::Stage;
use super::{Persistent, Readiness, State, Work};
use crate::matching::Pattern;
use crate::partitioned::UNUSED_TAG;
use crate::wire::Plane;
use crate::witness::Awaited;
use crate::{ContextId, Request};
use keel_base::ProcessName;
use keel_bootstrap::testimony::{Balance, Need, Peers, Scope, ScopeKind, Testimony, Unmatched, What, runs_of};
use keel_btl::Peer;
use rustc_hash::FxHashMap;
use std::collections::{BTreeMap, BTreeSet};

/// The most requests, and the most envelopes of unmatched messages, that are told of.
pub(crate) const MOST_TOLD: usize = 256;
const UNKNOWN: Need = Need { scope: None, what: What::Other, peers: Peers::Unknown };

impl State {
    /// A request that tells one wait from the thread's earlier ones.
    pub fn mark_of(&mut self, awaited: Awaited<'_>) -> Option<Request> {
        match awaited {
            Awaited::One(request) | Awaited::Task(request, _) => self.run_of(request),
            Awaited::All(requests) => requests.iter().rev().find_map(|&request| self.run_of(request)),
            _ => None,
        }
    }

    fn run_of(&mut self, request: Request) -> Option<Request> {
        match self.slots.find(request)?.work {
            Work::Persistent(Persistent { active, .. }) => active,
            _ => Some(request),
        }
    }

    /// All but the question, the times and the threads.
    pub fn testimony(&mut self, call: &'static str, awaited: Awaited<'_>) -> Testimony {
        let is_any_enough = matches!(awaited, Awaited::Any(_));
        let requests = match &awaited {
            Awaited::One(request) => std::slice::from_ref(request),
            Awaited::All(requests) | Awaited::Any(requests) => requests,
            _ => &[],
        };
        let mut pending = Vec::new();
        for &request in requests {
            match self.slots.readiness(request) {
                Readiness::Pending => pending.extend(self.run_of(request)),
                // It has completed since a test looked.
                Readiness::Complete if is_any_enough => pending.push(Request::COMPLETE),
                _ => {}
            }
        }
        let mut clerk = Clerk::new(self);
        let mut needs = match awaited {
            Awaited::Message(context, pattern) => vec![clerk.receive(context, pattern)],
            Awaited::Task(task, root) => clerk.needs_of_task(task, Purpose { call, root }),
            Awaited::Neighbours(context, obstruction) => {
                let (mut what, names) = obstruction();
                if let What::Collective { call: started_by, .. } = &mut what {
                    *started_by = call.into();
                }
                let peers = if names.is_empty() { Peers::Unknown } else { Peers::All { runs: runs_of(names) } };
                vec![Need { scope: clerk.scope(context), what, peers }]
            }
            Awaited::Unknown => vec![UNKNOWN],
            _ => pending.iter().take(MOST_TOLD).flat_map(|&request| clerk.needs_of(request)).collect(),
        };
        if pending.len() > MOST_TOLD {
            needs.push(clerk.summary_of(&pending[MOST_TOLD..], is_any_enough));
        }
        let (unmatched, more_unmatched) = clerk.unmatched();
        let is_under_way = |work: &Work| match work {
            Work::Send(send) => send.stage != Stage::Announced || send.withdrawal.is_some(),
            work => matches!(work, Work::Matched | Work::Rendezvous(_) | Work::Access),
        };
        Testimony {
            question: 0,
            call: call.into(),
            is_polling: false,
            waited_ms: 0,
            quiet_ms: 0,
            needs,
            is_any_enough,
            movers: clerk.movers(),
            has_collective_under_way: clerk
                .awaited_by
                .keys()
                .any(|&task| clerk.is_collective(Request::from_bits(task))),
            threads: 0,
            is_closing: clerk.state.is_closing(),
            is_moving: !clerk.state.errands.is_empty()
                || !clerk.state.slots.runnable.is_empty()
                || clerk.state.slots.pending().any(|(_, work)| is_under_way(work)),
            unmatched,
            more_unmatched,
            balances: clerk.state.balances(),
            scopes: clerk.scopes.into_iter().map(|(_, scope)| scope).collect(),
        }
    }

    /// Credit accounts for every eager message, and each announcement that is unmatched adds one.
    fn balances(&self) -> Vec<Balance> {
        let mut books: Vec<_> = self.peers.all().map(|peer| self.balance_with(peer)).collect();
        for (_, work) in self.slots.pending() {
            if let Work::Send(send) = work {
                let Balance { sent, .. } = &mut books[send.peer.index()];
                *sent = sent.wrapping_add((send.stage == Stage::Announced).into());
            }
        }
        let queues = self.contexts.all().flat_map(|(_, context)| &context.planes);
        for (_, arrival) in queues.flat_map(|queues| queues.unexpected.iter()) {
            let Balance { received, .. } = &mut books[arrival.peer.index()];
            *received = received.wrapping_add(arrival.body.data().is_err().into());
        }
        books.retain(|balance| balance.sent != 0 || balance.received != 0);
        books
    }
}

/// Takes down one testimony.
struct Clerk<'a> {
    state: &'a State,
    scopes: Vec<(ContextId, Scope)>,
    /// The pending requests that each task would be woken by, under the task's bits.
    awaited_by: FxHashMap<u64, Vec<Request>>,
}

impl<'a> Clerk<'a> {
    fn new(state: &'a State) -> Self {
        let mut awaited_by = FxHashMap::<_, Vec<_>>::default();
        for (request, _) in state.slots.pending() {
            let waiter = state.slots[request].waiter;
            if waiter != Request::NULL {
                awaited_by.entry(waiter.to_bits()).or_default().push(request);
            }
        }
        Self { state, scopes: Vec::new(), awaited_by }
    }

    fn whole_of(&self, id: ContextId) -> ContextId {
        self.state.contexts[id].label.whole.unwrap_or(id)
    }

    fn is_window(&self, id: ContextId) -> bool {
        self.state.contexts[self.whole_of(id)].label.kind == Some(ScopeKind::Window)
    }

    /// One on a thread's stack does not count, since that thread tells of it.
    fn is_collective(&self, task: Request) -> bool {
        !self.state.purposes.of(task).call.is_empty()
    }

    fn scope(&mut self, id: ContextId) -> Option<u32> {
        let id = self.whole_of(id);
        if let Some(place) = self.scopes.iter().position(|&(known, _)| known == id) {
            return Some(place as u32);
        }
        let context = &self.state.contexts[id];
        let scope = Scope {
            key: (context.members.get(0)?, context.label.first),
            name: context.label.name.clone(),
            kind: context.label.kind.clone().unwrap_or(ScopeKind::Intra),
            members: runs_of(context.members.iter()),
        };
        self.scopes.push((id, scope));
        Some(self.scopes.len() as u32 - 1)
    }

    fn only(&self, peer: Peer) -> Peers {
        Peers::All { runs: vec![(self.state.peers[peer].name, 1)] }
    }

    fn senders(&self, context: ContextId, pattern: Pattern) -> Peers {
        let members = &self.state.contexts[context].members;
        match pattern.source() {
            Some(rank) => Peers::All { runs: runs_of(members.get(rank)) },
            None => Peers::Any { runs: runs_of(members.iter()) },
        }
    }

    fn peers_of(&self, request: Request) -> Peers {
        let slot = &self.state.slots[request];
        match &slot.work {
            // A partitioned send waits in this way for its own program's MPI_Pready.
            Work::Posted { plane: Plane::Partitions, pattern, .. } if pattern.tag() == UNUSED_TAG => {
                Peers::All { runs: vec![(self.state.job.name(), 1)] }
            }
            Work::Posted { pattern, .. } => self.senders(slot.context, *pattern),
            Work::Send(send) => self.only(send.peer),
            Work::Rendezvous(incoming) => self.only(incoming.peer),
            _ => Peers::Unknown,
        }
    }

    fn receive(&mut self, context: ContextId, pattern: Pattern) -> Need {
        let what = What::Receive { tag: Some(pattern.tag()).filter(|&tag| tag >= 0) };
        Need { scope: self.scope(context), what, peers: self.senders(context, pattern) }
    }

    /// One need in the place of many. If they are receives and any is enough, so is any of their senders.
    fn summary_of(&self, requests: &[Request], is_any_enough: bool) -> Need {
        let slots = &self.state.slots;
        let is_receive = |&request: &Request| matches!(slots[request].work, Work::Posted { .. });
        let senders = |&request| match self.peers_of(slots.tenant(request).filter(is_receive)?) {
            Peers::All { runs } | Peers::Any { runs } => Some(runs),
            Peers::Unknown => None,
        };
        let peers = match requests.iter().map(senders).collect::<Option<BTreeSet<_>>>() {
            Some(runs) if is_any_enough => Peers::Any { runs: runs.into_iter().flatten().collect() },
            _ => Peers::Unknown,
        };
        Need { scope: None, what: What::Untold { count: requests.len() as u64 }, peers }
    }

    fn needs_of(&mut self, request: Request) -> Vec<Need> {
        match self.state.slots.tenant(request).map(|request| &self.state.slots[request].work) {
            Some(Work::Task(_)) => self.needs_of_task(request, self.state.purposes.of(request)),
            Some(&Work::External(None)) => self.needs_of_flush(request),
            Some(_) => vec![self.need_of_transfer(request, Purpose { call: "", root: None })],
            None => vec![UNKNOWN],
        }
    }

    fn needs_of_flush(&mut self, flush: Request) -> Vec<Need> {
        let slots = &self.state.slots;
        let is_pending = |&send: &Request| slots.tenant(send) == Some(send) && !slots[send].is_complete;
        let sends = self.state.purposes.sends_of(flush).iter().copied().filter(is_pending);
        let needs: Vec<_> = sends.flat_map(|send| self.needs_of(send)).collect();
        if needs.is_empty() { vec![UNKNOWN] } else { needs }
    }

    fn needs_of_task(&mut self, task: Request, purpose: Purpose) -> Vec<Need> {
        let transfers = self.awaited_by.get(&task.to_bits()).cloned().unwrap_or_default();
        let mut needs = Vec::new();
        for request in transfers {
            match self.state.slots[request].work {
                Work::Task(_) => needs.extend(self.needs_of_task(request, purpose)),
                _ => needs.push(self.need_of_transfer(request, purpose)),
            }
        }
        if needs.is_empty() || needs.iter().any(|need| need.peers == Peers::Unknown) { vec![UNKNOWN] } else { needs }
    }

    fn need_of_transfer(&mut self, request: Request, Purpose { call, root }: Purpose) -> Need {
        let slot = &self.state.slots[request];
        let (plane, what) = match &slot.work {
            Work::Posted { plane, pattern, .. } => (*plane, self.receive(slot.context, *pattern).what),
            Work::Send(send) => {
                let (plane, tag) = send.plane_and_tag();
                (plane, What::Send { tag, bytes: slot.buffer.len() as u64 })
            }
            Work::Rendezvous(_) => (Plane::User, What::Other),
            _ => return UNKNOWN,
        };
        let context = &self.state.contexts[slot.context];
        let what = match plane {
            Plane::User if !self.is_window(slot.context) => what,
            Plane::Internal => {
                What::Collective { call: call.into(), root: root.and_then(|root| context.members.get(root)) }
            }
            _ => What::Other,
        };
        Need { scope: self.scope(slot.context), what, peers: self.peers_of(request) }
    }

    fn movers(&self) -> Vec<Vec<(ProcessName, u32)>> {
        let runs = self.awaited_by.values().flatten().filter_map(|&request| match self.peers_of(request) {
            Peers::All { runs } | Peers::Any { runs } => Some(runs),
            Peers::Unknown => None,
        });
        runs.collect::<BTreeSet<_>>().into_iter().collect()
    }

    fn unmatched(&mut self) -> (Vec<Unmatched>, u64) {
        let (mut kinds, mut more) = (BTreeMap::new(), 0);
        for (id, context) in self.state.contexts.all().filter(|&(id, _)| !self.is_window(id)) {
            for (envelope, arrival) in context.planes[Plane::User as usize].unexpected.iter() {
                let kind = (id.to_bits(), self.state.peers[arrival.peer].name, envelope.tag());
                if kinds.len() < MOST_TOLD || kinds.contains_key(&kind) {
                    let (count, bytes) = kinds.entry(kind).or_default();
                    *count += 1;
                    *bytes += arrival.body.len() as u64;
                } else {
                    more += 1;
                }
            }
        }
        let told = kinds.into_iter().filter_map(|((id, source, tag), (count, bytes))| {
            Some(Unmatched { scope: self.scope(ContextId::from_bits(id))?, source, tag, count, bytes })
        });
        (told.collect(), more)
    }
}
