//! The protocol, as single-threaded code.
//!
//! A transport is borrowed while it delivers, so a frame's handler cannot send. Handlers change the [`State`] and leave
//! an [`Errand`]; the [`Engine`] runs the errands once the transport has returned.

mod access;
mod bonds;
mod contest;
mod contexts;
mod credit;
mod faults;
mod finalizing;
mod labels;
mod mail;
mod peers;
mod receive;
mod rendezvous;
mod send;
mod send_end;
mod slots;
mod testimony;

pub(crate) use access::label_of;
pub(crate) use contexts::{Arrival, COMMON_CONTEXT, SELF_CONTEXT, WORLD_CONTEXT};
pub(crate) use faults::doubt;
pub use faults::{FIRST_RECOVERY_TAG, FIRST_SUBSET_TAG};
pub(crate) use labels::Purpose;
pub use mail::Event;
pub(crate) use send::Destination;
pub(crate) use slots::{Persistent, Readiness, Task, Work};
pub(crate) use testimony::MOST_TOLD;

use crate::transports::{Route, Transports};
use crate::wire::{self, Address, Announcement, Control};
use crate::{Request, Status};
use bonds::Bonds;
use contexts::Contexts;
use credit::Budget;
use finalizing::Farewells;
use keel_base::{Error, ProcessName, error};
use keel_bootstrap::Job;
use keel_btl::{Header, Offer, Peer, Sink};
use keel_sync::Progress;
use labels::Purposes;
use mail::Mail;
use peers::Peers;
use rendezvous::Watch;
use slots::Slots;
use std::collections::VecDeque;
use std::sync::Arc;

pub(crate) struct Engine {
    pub transports: Transports,
    pub state: State,
}

pub(crate) struct State {
    pub slots: Slots,
    pub contexts: Contexts,
    peers: Peers,
    budget: Budget,
    errands: VecDeque<Errand>,
    watch: Watch,
    /// Sends, and matched receives, whose buffers are still in use.
    in_flight: usize,
    /// No receive will be posted any more.
    finalizing: bool,
    farewells: Farewells,
    bonds: Bonds,
    /// The processes known to be dead, in the order that this became known.
    pub failures: Vec<ProcessName>,
    pub mail: Mail,
    pub purposes: Purposes,
    job: Arc<Job>,
}

enum Errand {
    /// Send what is queued for a peer.
    Pump(Peer),
    /// Get the data of a receive that has matched an announcement.
    Acquire(Request),
    Withdraw(Peer, Offer),
    /// Tell the transports of a dead peer.
    Forget(Peer),
    /// Judge the end of a process of another job.
    Mourn(Peer),
    TendBonds,
}

impl Engine {
    pub fn new(transports: Transports, job: Arc<Job>, unexpected_limit: usize) -> Self {
        let budget = Budget::new(unexpected_limit, job.size());
        let state = State {
            slots: Slots::default(),
            contexts: Contexts::new(),
            peers: Peers::new(budget.first_window()),
            budget,
            errands: VecDeque::new(),
            watch: Watch::default(),
            in_flight: 0,
            finalizing: false,
            farewells: Farewells::default(),
            bonds: Bonds::default(),
            failures: Vec::new(),
            mail: Mail::default(),
            purposes: Purposes::default(),
            job,
        };
        Self { transports, state }
    }

    /// Withdraws a request if that is still possible. Either way it will complete.
    pub fn cancel(&mut self, request: Request) {
        let slot = &self.state.slots[request];
        match slot.work {
            Work::Posted { plane, pattern, .. } if !slot.is_complete => {
                self.state.contexts.own_queue(slot.context, plane).posted.cancel(pattern, request);
                self.state.slots.complete(request, Status::CANCELLED);
            }
            Work::Send(_) => self.state.cancel_send(request),
            _ => {}
        }
        self.run_errands();
    }

    /// Runs each errand, and those that it leaves, until only blocked ones remain. Says whether any got anywhere.
    #[inline(never)]
    pub fn run_errands(&mut self) -> bool {
        let (mut busy, mut again) = (false, true);
        while std::mem::take(&mut again) {
            for _ in 0..self.state.errands.len() {
                match self.state.errands.pop_front() {
                    Some(Errand::Pump(peer)) => {
                        busy |= self.pump(peer);
                        // With itself a process is both ends, so it finishes the exchange now. Programs count on that.
                        if self.state.peers[peer].link.is_some_and(|link| link.route == Route::Loopback) {
                            again |= self.transports.poll_loopback(&mut self.state);
                        }
                    }
                    Some(Errand::Acquire(request)) => {
                        if self.acquire(request) {
                            (busy, again) = (true, true);
                        } else {
                            self.state.errands.push_back(Errand::Acquire(request));
                        }
                    }
                    Some(Errand::Withdraw(peer, offer)) => self.transport_to(peer).withdraw(offer),
                    Some(Errand::Forget(peer)) => self.forget(peer),
                    Some(Errand::Mourn(peer)) => {
                        self.mourn(peer);
                        (busy, again) = (true, true);
                    }
                    Some(Errand::TendBonds) => busy |= self.tend_bonds_as_errand(),
                    None => break,
                }
            }
        }
        busy
    }
}

impl Progress for Engine {
    #[inline(always)]
    fn poll(&mut self) -> bool {
        let mut busy = self.transports.poll(&mut self.state);
        if !self.state.errands.is_empty() {
            busy |= self.run_errands();
        }
        if !self.state.watch.is_empty() {
            busy |= self.take_over_stalled_stream();
        }
        busy
    }

    fn prepare_to_sleep(&mut self) -> bool {
        !self.state.turn_down_if_due() && self.state.watch.is_empty() && self.transports.prepare_to_sleep()
    }

    fn is_crowded(&self) -> bool {
        self.state.job.is_crowded()
    }
}

impl State {
    #[inline(never)]
    fn receive_other(&mut self, peer: Peer, header: Header, payload: &[u8]) -> Option<bool> {
        let address = Address::of(header);
        match wire::kind(header) {
            _ if self.peers[peer].has_failed => {}
            kind @ (wire::NOTE | wire::LETTER) => self.on_note(peer, kind, payload, header.1 != 0),
            wire::GREETING => {}
            wire::LEFT => self.on_left(peer, header),
            wire::PART => return Some(self.on_part(peer, address, payload, false)),
            wire::LAST_PART => return Some(self.on_part(peer, address, payload, true)),
            wire::ANNOUNCE => self.on_announcement(peer, address, Announcement::decode(payload)?),
            wire::DATA => self.on_data(Request::from_bits(header.1), payload),
            _ => match Control::decode(header, payload)? {
                Control::Pull { send, receive, len } => self.on_pull(send, receive, len),
                Control::Done { send } => self.on_done(send),
                Control::Cancel { send, address } => self.on_cancel(peer, send, address),
                Control::Discarded { send, why } => self.adopt_refusal(send, why),
                Control::Revoke { address } => drop(self.revoke(address.context)),
                Control::Ask { shortfall } => self.on_ask(peer, shortfall),
                Control::Grant { bytes } => self.on_grant(peer, Some(bytes)),
                Control::AnyMore => self.on_any_more(peer),
                Control::NoMore => self.on_no_more(peer),
                Control::Refuse => self.on_grant(peer, None),
            },
        }
        Some(true)
    }
}

impl Sink for State {
    fn admit(&mut self, name: ProcessName) -> Peer {
        self.peers.number(name)
    }

    #[inline(always)]
    fn receive(&mut self, peer: Peer, header: Header, payload: &[u8]) -> bool {
        if wire::kind(header) == wire::WHOLE {
            return self.on_whole(peer, Address::of(header), payload);
        }
        self.receive_other(peer, header, payload).unwrap_or_else(|| {
            self.lose(peer, error!(Intern, "it sent a frame that this version of Keel does not know"));
            false
        })
    }

    fn accessed(&mut self, token: u64, succeeded: bool) {
        self.on_accessed(Request::from_bits(token), succeeded);
    }

    fn closed(&mut self, peer: Peer) {
        if self.is_foreign(self.peers[peer].name) { self.on_end_abroad(peer, None) } else { self.on_closed(peer) }
    }

    fn failed(&mut self, peer: Peer, cause: Error) {
        self.lose(peer, cause);
    }
}
