//! A job of nodes on a simulated network, where one seed decides every delay.
//!
//! A process crashes between any two of its outputs. What it had sent may still arrive, before or after the news of its
//! death, or be lost from some message on.

use keel_base::{Members, ProcessName};
use keel_ft::{Ballot, Message, Node, Output, Roster};
use std::collections::{BTreeMap, BTreeSet, HashMap};

/// SplitMix64.
pub struct Random(pub u64);

impl Random {
    pub fn below(&mut self, limit: usize) -> usize {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        ((mixed ^ mixed >> 31) % limit as u64) as usize
    }
}

/// What the processes do.
#[derive(Clone, Debug, Default)]
pub struct Plan {
    pub size: usize,
    pub arity: usize,
    /// None for a network where everything takes one round.
    pub seed: Option<u64>,
    pub agreements: usize,
    pub revoker: Option<usize>,
    /// Gives up its key without joining.
    pub absentee: Option<usize>,
    /// The ranks from this one on never leave the group.
    pub first_stayer: usize,
    /// Only one survivor is told of each death, and spreads it.
    pub has_single_witness: bool,
    /// Each victim, and how many steps it takes.
    pub crashes: Vec<(usize, usize)>,
}

/// A message about to be delivered, which a planted bug may change or drop.
pub struct Delivery {
    pub from: usize,
    pub to: usize,
    pub message: Message,
    pub had_sender_left: bool,
    pub is_sender_known_dead: bool,
}

pub type Bug = fn(Delivery) -> Option<Delivery>;

pub struct Process {
    pub node: Node,
    pub is_dead: bool,
    pub steps: usize,
    pub decisions: Vec<Ballot>,
    pub failures: Vec<usize>,
    pub revokes: usize,
    pub sent: usize,
    pub largest_footprint: usize,
    calls: usize,
    has_left: bool,
}

enum Event {
    Call,
    Message { from: usize, bytes: Vec<u8>, had_sender_left: bool },
    Death(usize),
}

pub struct World {
    pub plan: Plan,
    pub processes: Vec<Process>,
    /// When a process last learned something.
    pub last_news: usize,
    now: usize,
    random: Option<Random>,
    /// By time, then by order of scheduling.
    events: BTreeMap<(usize, usize), (usize, Event)>,
    scheduled: usize,
    last_arrivals: HashMap<(usize, usize), usize>,
    cut_links: BTreeSet<(usize, usize)>,
}

const KEY: u64 = 0;
/// In larger jobs only the flags tell who contributed, since a list of all in each would take quadratic time.
pub const LARGEST_WITH_ENTRIES: usize = 64;

fn name(rank: usize) -> ProcessName {
    ProcessName { job: 1, index: rank as u32 }
}

pub fn flags_of(rank: usize, agreement: usize) -> u64 {
    !(1 << ((rank + agreement) % 64))
}

impl World {
    /// Runs a plan until nothing more happens.
    pub fn run(plan: Plan, bug: Bug) -> Self {
        let process = |rank| {
            let mut node = Node::new(name(rank), Members::run(name(0), plan.size as u32), plan.arity);
            assert_eq!(node.reserve(), KEY);
            let (is_dead, steps, decisions, failures, revokes, sent, largest_footprint, calls, has_left) =
                Default::default();
            Process { node, is_dead, steps, decisions, failures, revokes, sent, largest_footprint, calls, has_left }
        };
        let (processes, random) = ((0..plan.size).map(process).collect(), plan.seed.map(Random));
        let (last_news, now, events, scheduled, last_arrivals, cut_links) = Default::default();
        let mut world = Self { plan, processes, last_news, now, random, events, scheduled, last_arrivals, cut_links };
        (0..world.plan.size).for_each(|rank| world.schedule(rank, Event::Call));
        while let Some(((now, _), (rank, event))) = world.events.pop_first() {
            world.now = now;
            if world.step(rank) {
                world.handle(rank, event, bug);
                world.drain(rank);
            }
        }
        world
    }

    pub fn survivors(&self) -> impl Iterator<Item = (usize, &Process)> {
        self.processes.iter().enumerate().filter(|(_, process)| !process.is_dead)
    }

    fn handle(&mut self, rank: usize, event: Event, bug: Bug) {
        match event {
            Event::Call => self.call(rank),
            Event::Death(victim) if self.plan.has_single_witness => {
                self.processes[rank].node.spread_failure(name(victim))
            }
            Event::Death(victim) => self.processes[rank].node.handle_failure(name(victim)),
            Event::Message { from, bytes, had_sender_left } => {
                if self.processes[from].is_dead && self.random.as_mut().is_some_and(|random| random.below(4) == 0) {
                    self.cut_links.insert((from, rank));
                }
                let message = Message::decode(&bytes).expect("a message survives encoding");
                let is_sender_known_dead = self.processes[rank].failures.contains(&from);
                let delivery = Delivery { from, to: rank, message, had_sender_left, is_sender_known_dead };
                if let Some(delivery) = bug(delivery).filter(|_| !self.cut_links.contains(&(from, rank))) {
                    self.processes[rank].node.handle_message(name(delivery.from), delivery.message);
                }
            }
        }
    }

    /// The program's next call. It starts each agreement, and leaves, without waiting for the one before.
    fn call(&mut self, rank: usize) {
        let (plan, process) = (&self.plan, &mut self.processes[rank]);
        let agreement = process.calls;
        process.calls += 1;
        if plan.absentee == Some(rank) {
            return process.node.leave(KEY);
        }
        if agreement == 0 {
            let members = Members::run(name(0), plan.size as u32);
            process.node.join(KEY, Roster { members, keys: [KEY].into(), may_have_absentees: plan.absentee.is_some() });
            if plan.revoker == Some(rank) {
                process.node.revoke(KEY);
            }
        }
        if agreement < plan.agreements {
            let entries =
                (plan.size <= LARGEST_WITH_ENTRIES).then(|| (rank, vec![agreement as u64])).into_iter().collect();
            let acknowledged = process.failures.iter().copied().collect();
            process
                .node
                .agree(KEY, Ballot { flags: flags_of(rank, agreement), acknowledged, entries, ..Ballot::default() });
            self.schedule(rank, Event::Call);
        } else if rank < plan.first_stayer {
            process.has_left = true;
            process.node.leave(KEY);
        }
    }

    fn drain(&mut self, rank: usize) {
        while let Some(output) = self.processes[rank].node.poll().filter(|_| self.step(rank)) {
            let process = &mut self.processes[rank];
            process.largest_footprint = process.largest_footprint.max(process.node.footprint());
            if !matches!(output, Output::Send { .. }) {
                self.last_news = self.now;
            }
            match output {
                Output::Send { to, message } => {
                    process.sent += 1;
                    let event =
                        Event::Message { from: rank, bytes: message.encode(), had_sender_left: process.has_left };
                    self.schedule(to.index as usize, event);
                }
                Output::Failed(victim) => process.failures.push(victim.index as usize),
                Output::Revoked(_) => process.revokes += 1,
                Output::Decided { decision, .. } => process.decisions.push(decision),
                Output::Dissolved(_) => {}
            }
        }
    }

    /// Whether a process lives to take one more step.
    fn step(&mut self, rank: usize) -> bool {
        let process = &mut self.processes[rank];
        if !process.is_dead && self.plan.crashes.contains(&(rank, process.steps)) {
            process.is_dead = true;
            // A watcher that takes over finds again whatever the dead one had found.
            let is_news =
                |&other: &usize| other == rank || self.plan.has_single_witness && self.processes[other].is_dead;
            let victims: Vec<_> = (0..self.plan.size).filter(is_news).collect();
            victims.into_iter().for_each(|victim| self.announce(victim));
        }
        let process = &mut self.processes[rank];
        process.steps += usize::from(!process.is_dead);
        !process.is_dead
    }

    fn announce(&mut self, victim: usize) {
        let size = self.plan.size;
        let living = (1..size).map(|distance| (victim + distance) % size).filter(|&rank| !self.processes[rank].is_dead);
        let witnesses: Vec<_> = living.take(if self.plan.has_single_witness { 1 } else { size }).collect();
        witnesses.into_iter().for_each(|rank| self.schedule(rank, Event::Death(victim)));
    }

    fn schedule(&mut self, rank: usize, event: Event) {
        // Delays of very different lengths let one chain of messages overtake a single other.
        let delay = self.random.as_mut().map_or(usize::from(!matches!(event, Event::Call)), |random| {
            let scale = 1 << (3 * random.below(4));
            random.below(scale)
        });
        let mut time = self.now + delay;
        if let Event::Message { from, .. } = event {
            let last = self.last_arrivals.entry((from, rank)).or_default();
            *last = time.max(*last);
            time = *last;
        }
        self.scheduled += 1;
        self.events.insert((time, self.scheduled), (rank, event));
    }
}
