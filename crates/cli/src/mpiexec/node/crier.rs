//! Tells a host's ranks who has died. A rank has at most one answer on its way, so one that is stopped holds nobody up.

use keel_bootstrap::protocol::{self, Answer, MAX_TEXT};
use std::collections::HashMap;
use std::os::fd::OwnedFd;

const MOST_IN_AN_ANSWER: usize = MAX_TEXT / size_of::<u32>();

#[derive(Default)]
pub struct Crier {
    /// In the order that this host heard of them.
    dead: Vec<u32>,
    /// By the rank's place on this host.
    listeners: HashMap<usize, Listener>,
}

struct Listener {
    socket: OwnedFd,
    /// How many deaths it has been told of.
    told: usize,
    is_waiting: bool,
}

impl Crier {
    pub fn has_announced(&self, rank: u32) -> bool {
        self.dead.contains(&rank)
    }

    /// Serves [`Request::Listen`](protocol::Request::Listen).
    pub fn listen(&mut self, place: usize, socket: Option<OwnedFd>) {
        if let Some(socket) = socket {
            let mut listener = Listener { socket, told: 0, is_waiting: true };
            listener.tell(&self.dead);
            self.listeners.insert(place, listener);
        } else if let Some(listener) = self.listeners.get_mut(&place) {
            listener.is_waiting = true;
            listener.tell_any_news(&self.dead);
        }
    }

    pub fn announce(&mut self, ranks: &[u32]) {
        let news: Vec<_> = ranks.iter().filter(|&&rank| !self.has_announced(rank)).collect();
        self.dead.extend(news);
        self.listeners.values_mut().for_each(|listener| listener.tell_any_news(&self.dead));
    }
}

impl Listener {
    fn tell_any_news(&mut self, dead: &[u32]) {
        if self.is_waiting && self.told < dead.len() {
            self.tell(dead);
        }
    }

    fn tell(&mut self, dead: &[u32]) {
        let ranks: Vec<_> = dead[self.told..].iter().copied().take(MOST_IN_AN_ANSWER).collect();
        (self.told, self.is_waiting) = (self.told + ranks.len(), false);
        // A rank that has gone needs no news.
        let _ = protocol::send(&self.socket, &Answer::Dead { ranks }, &[]);
    }
}
