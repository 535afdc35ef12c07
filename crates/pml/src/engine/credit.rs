//! Flow control: the memory that unexpected messages take is bounded, and frames are still always drained.
//!
//! A sender spends credit on each eager message. The receiver hands it back on arrival while less than half of its
//! limit is in use, and otherwise when enough has been received. The senders' windows add up to the other half. A
//! sender that runs dry asks. If it is refused it announces its messages, so their data stays with it, yet they can
//! still be received in any order.

use super::State;
use crate::wire::Control;
use keel_bootstrap::testimony::Balance;
use keel_btl::Peer;

/// What keeping a message takes beside its data.
const OVERHEAD: usize = 128;
/// Enough that credit returns before a sender at full speed runs dry.
const LARGEST_WINDOW: usize = 4 << 20;
/// The first window between two jobs. Neither knows the other's size or limit, and both ends must start from the same.
const FOREIGN_WINDOW: usize = 64 << 10;

#[inline(always)]
fn cost(len: usize) -> usize {
    len + OVERHEAD
}

/// The receiving side's books for all peers.
pub(super) struct Budget {
    stored: usize,
    threshold: usize,
    first_window: usize,
    /// What windows may still grow by.
    spare: usize,
    /// Peers whose credit is held back.
    starved: Vec<Peer>,
}

impl Budget {
    pub fn new(limit: usize, peers: usize) -> Self {
        let first_window = (limit / 4 / peers).min(LARGEST_WINDOW);
        let spare = limit / 2 - first_window * peers;
        Self { stored: 0, threshold: limit / 2, first_window, spare, starved: Vec::new() }
    }

    pub fn first_window(&self) -> usize {
        self.first_window
    }

    pub fn store(&mut self, len: usize) {
        self.stored += cost(len);
    }

    fn has_room(&self) -> bool {
        self.stored < self.threshold
    }
}

/// Both directions with one peer.
pub(super) struct Account {
    /// What this process may still send.
    credit: usize,
    pub standing: Standing,
    window: usize,
    /// What the peer has spent and not been given back.
    owed: usize,
    is_starved: bool,
}

/// What a sender does when it lacks credit.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Standing {
    MayAsk,
    AwaitsAnswer,
    Refused,
}

impl Account {
    pub fn new(window: usize) -> Self {
        Self { credit: window, standing: Standing::MayAsk, window, owed: 0, is_starved: false }
    }

    pub fn for_another_job() -> Self {
        Self::new(FOREIGN_WINDOW)
    }

    #[inline(always)]
    pub fn covers(&self, len: usize) -> bool {
        cost(len) <= self.credit
    }

    #[inline(always)]
    pub fn spend(&mut self, len: usize) {
        self.credit -= cost(len);
    }

    /// The request for what a message that is not covered lacks.
    pub fn ask(&mut self, len: usize) -> Control {
        self.standing = Standing::AwaitsAnswer;
        Control::Ask { shortfall: cost(len) - self.credit }
    }
}

impl State {
    /// Books an eager message that has arrived.
    #[inline(always)]
    pub(super) fn charge(&mut self, peer: Peer, len: usize) {
        let account = &mut self.peers[peer].account;
        account.owed += cost(len);
        if account.owed >= account.window / 4 {
            self.repay(peer);
        }
    }

    /// Books the end of a stored message.
    #[inline]
    pub(super) fn unstore(&mut self, len: usize) {
        self.budget.stored -= cost(len);
        if !self.budget.starved.is_empty() && self.budget.has_room() {
            for peer in std::mem::take(&mut self.budget.starved) {
                self.peers[peer].account.is_starved = false;
                self.repay(peer);
            }
        }
    }

    #[cold]
    fn repay(&mut self, peer: Peer) {
        let account = &mut self.peers[peer].account;
        if self.budget.has_room() {
            let bytes = std::mem::take(&mut account.owed);
            self.tell(peer, Control::Grant { bytes });
        } else if !std::mem::replace(&mut account.is_starved, true) {
            self.budget.starved.push(peer);
        }
    }

    /// While no message and no grant is on its way, a sender's credit and its receiver's debt add up to the window.
    pub(super) fn balance_with(&self, peer: Peer) -> Balance {
        let (name, Account { credit, window, owed, .. }) = (self.peers[peer].name, &self.peers[peer].account);
        let first = if self.is_foreign(name) { FOREIGN_WINDOW } else { self.budget.first_window };
        let (sent, received) = (first.wrapping_sub(*credit), (first + owed).wrapping_sub(*window));
        Balance { peer: name, sent: sent as u64, received: received as u64 }
    }

    /// Takes back what the window of another job's process has grown by, now that it has ended.
    pub(super) fn close_account(&mut self, peer: Peer) {
        let window = std::mem::replace(&mut self.peers[peer].account.window, FOREIGN_WINDOW);
        self.budget.spare += window - FOREIGN_WINDOW;
    }

    /// A peer that has to ask gets a larger window while there is memory to spare.
    pub(super) fn on_ask(&mut self, peer: Peer, shortfall: usize) {
        let account = &mut self.peers[peer].account;
        let doubling = account.window.min(LARGEST_WINDOW.saturating_sub(account.window));
        let growth = doubling.max(shortfall.saturating_sub(account.owed)).min(self.budget.spare);
        if self.budget.has_room() {
            self.budget.spare -= growth;
            account.window += growth;
            account.owed += growth;
        }
        let suffices = self.budget.has_room() && account.owed >= shortfall;
        self.repay(peer);
        if !suffices {
            self.tell(peer, Control::Refuse);
        }
    }

    /// Takes credit, or with `None` a refusal.
    pub(super) fn on_grant(&mut self, peer: Peer, bytes: Option<usize>) {
        let state = &mut self.peers[peer];
        state.account.credit += bytes.unwrap_or(0);
        state.account.standing = if bytes.is_some() { Standing::MayAsk } else { Standing::Refused };
        if !state.backlog.is_empty() {
            self.schedule_pump(peer);
        }
    }
}
