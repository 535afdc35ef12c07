//! The transport's thread. It makes connections, writes what the caller left behind, and looks for dead hosts.
//!
//! It never waits for the links' lock: a caller that holds it is doing the same work. It reads no frames.

use crate::links::Links;
use crate::setup::{Outcome, Setup, Target};
use crate::socket::Bell;
use keel_base::ProcessName;
use std::io;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{Arc, Mutex};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

/// The pause between two visits to full sockets, which doubles while they stay full.
const SHORTEST_PAUSE: Duration = Duration::from_millis(2);
const LONGEST_PAUSE: Duration = Duration::from_millis(64);

pub(crate) enum Order {
    Dial(Target),
    Forget(ProcessName),
    /// A socket is full. Visit until none is.
    Visit,
    Stop,
}

/// One end of a queue between the threads, and the bell that goes with it.
pub(crate) struct Queue<End> {
    end: End,
    pub bell: Arc<Bell>,
}

pub(crate) type Poster<T> = Queue<Sender<T>>;
pub(crate) type Collector<T> = Queue<Receiver<T>>;

pub(crate) fn queue<T>() -> rustix::io::Result<(Poster<T>, Collector<T>)> {
    let ((sender, receiver), bell) = (channel(), Arc::new(Bell::new()?));
    Ok((Queue { end: sender, bell: Arc::clone(&bell) }, Queue { end: receiver, bell }))
}

impl<T> Poster<T> {
    pub fn post(&self, item: T) {
        // It fails only once the transport is closed.
        _ = self.end.send(item);
        self.bell.ring();
    }
}

impl<T> Collector<T> {
    pub fn next(&self) -> Option<T> {
        self.end.try_recv().ok()
    }
}

pub(crate) struct Courier {
    pub setup: Setup,
    pub links: Arc<Mutex<Links>>,
    pub orders: Collector<Order>,
    pub outcomes: Poster<Outcome>,
    pub timeout: Duration,
}

impl Courier {
    pub fn start(self) -> io::Result<JoinHandle<()>> {
        keel_os::thread::spawn_without_signals("keel-tcp", move || self.run())
    }

    fn run(mut self) {
        let check_interval = self.timeout / 8;
        let (mut next_check, mut next_visit, mut pause) = (Instant::now() + check_interval, None, SHORTEST_PAUSE);
        loop {
            for outcome in self.setup.advance(&self.orders.bell, next_visit.unwrap_or(next_check)) {
                self.outcomes.post(outcome);
                next_visit = Some(Instant::now());
            }
            let now = Instant::now();
            self.orders.bell.silence();
            while let Some(order) = self.orders.next() {
                match order {
                    Order::Dial(target) => self.setup.dial(target),
                    Order::Forget(name) => self.setup.settle(name),
                    Order::Visit => (next_visit, pause) = (next_visit.or(Some(now + SHORTEST_PAUSE)), SHORTEST_PAUSE),
                    Order::Stop => return,
                }
            }
            if now < next_visit.unwrap_or(next_check) {
                continue;
            }
            let Ok(mut links) = self.links.try_lock() else {
                next_visit = Some(now + SHORTEST_PAUSE);
                continue;
            };
            let mut has_changed = links.deputize();
            if next_check <= now {
                has_changed |= links.check_hosts(self.timeout);
                next_check = now + check_interval;
            }
            pause = if has_changed { SHORTEST_PAUSE } else { LONGEST_PAUSE.min(pause * 2) };
            next_visit = links.needs_visits().then_some(now + pause);
            drop(links);
            if has_changed {
                // A sleeper may have been waiting for just this.
                self.outcomes.bell.ring();
            }
        }
    }
}
