//! Finds deaths by heartbeats. The ranks form a ring, in which each watches the nearest live one before it, so each sends
//! one signal a period however large the job is.
//!
//! Signals may be lost. Only time in which this detector was itself running counts as silence, so a job that is stopped
//! and resumed loses nobody.

use std::collections::{BTreeSet, VecDeque};
use std::time::Duration;

/// What detectors send each other.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Signal {
    /// The sender lives.
    Beat,
    /// The sender is the receiver's watcher now, and wants its beats.
    Watch,
    /// The receiver has been declared dead.
    Expel,
}

/// What a [`Detector`] wants done.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    /// Send a signal to a rank.
    Send(usize, Signal),
    /// This rank has been silent for the whole timeout. Tell everyone.
    Declare(usize),
    /// Others have declared this process dead, so it must end.
    End,
}

/// One rank's detector. Times are measured from any fixed moment.
pub struct Detector {
    rank: usize,
    size: usize,
    period: Duration,
    timeout: Duration,
    dead: BTreeSet<usize>,
    /// Who gets the beats.
    watcher: Option<usize>,
    watched: Option<usize>,
    silence: Duration,
    last_tick: Duration,
    actions: VecDeque<Action>,
}

impl Detector {
    /// The detector of one of `size` ranks. All must start within `timeout` of each other.
    pub fn new(rank: usize, size: usize, period: Duration, timeout: Duration, now: Duration) -> Self {
        let (dead, actions, silence) = Default::default();
        let mut detector =
            Self { rank, size, period, timeout, dead, watcher: None, watched: None, silence, last_tick: now, actions };
        (detector.watcher, detector.watched) = (detector.nearest(1..size), detector.nearest((1..size).rev()));
        detector
    }

    /// The rank whose death this one is to notice. Without heartbeats, it is the one to ask the kernel about.
    pub fn watched(&self) -> Option<usize> {
        self.watched
    }

    /// When [`poll`](Self::poll) is next due, if nothing comes.
    pub fn deadline(&self) -> Duration {
        self.last_tick + self.period
    }

    /// The next thing to do.
    pub fn poll(&mut self, now: Duration) -> Option<Action> {
        if now >= self.deadline() {
            self.last_tick = now;
            self.tick();
        }
        self.actions.pop_front()
    }

    /// Takes in a signal.
    pub fn handle_signal(&mut self, from: usize, signal: Signal) {
        match signal {
            Signal::Expel if self.dead.contains(&from) => {}
            _ if self.dead.contains(&from) => self.actions.push_back(Action::Send(from, Signal::Expel)),
            Signal::Expel => self.actions.push_back(Action::End),
            Signal::Beat if self.watched == Some(from) => self.silence = Duration::ZERO,
            Signal::Beat => {}
            Signal::Watch => {
                self.watcher = Some(from);
                self.actions.push_back(Action::Send(from, Signal::Beat));
            }
        }
    }

    /// Takes in a death that was found in another way.
    pub fn handle_failure(&mut self, rank: usize) {
        self.dead.insert(rank);
        if self.watcher == Some(rank) {
            self.watcher = self.nearest(1..self.size);
        }
        if self.watched == Some(rank) {
            (self.watched, self.silence) = (self.nearest((1..self.size).rev()), Duration::ZERO);
            self.actions.extend(self.watched.map(|watched| Action::Send(watched, Signal::Watch)));
        }
    }

    /// Counts as one period, however late it comes.
    fn tick(&mut self) {
        self.actions.extend(self.watcher.map(|watcher| Action::Send(watcher, Signal::Beat)));
        let Some(watched) = self.watched else { return };
        if self.silence >= self.timeout {
            self.actions.push_back(Action::Declare(watched));
            return self.handle_failure(watched);
        }
        if self.silence > self.period {
            self.actions.push_back(Action::Send(watched, Signal::Watch));
        }
        self.silence += self.period;
    }

    fn nearest(&self, distances: impl Iterator<Item = usize>) -> Option<usize> {
        distances.map(|distance| (self.rank + distance) % self.size).find(|rank| !self.dead.contains(rank))
    }
}
