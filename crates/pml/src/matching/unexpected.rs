//! Messages that wait for a receive.

use super::chains::{Chains, Links};
use super::{CLASSES, Envelope, Pattern};
use slab::Slab;

/// The last class accepts everything, so the order of arrival is its index.
const INDEXED_CLASSES: usize = CLASSES - 1;

/// Messages in the order of arrival. Each class of pattern has an index of the oldest ones, as far as searches with
/// that class have gone.
pub struct Unexpected<T> {
    oldest: Option<usize>,
    messages: Slab<Node<T>>,
    arrivals: Links,
    indexes: [Index; INDEXED_CLASSES],
}

struct Node<T> {
    envelope: Envelope,
    is_indexed: [bool; INDEXED_CLASSES],
    message: T,
}

#[derive(Default)]
struct Index {
    chains: Chains,
    /// The oldest message that is not in the chains.
    frontier: Option<usize>,
}

impl<T> Default for Unexpected<T> {
    fn default() -> Self {
        Self { oldest: None, messages: Slab::new(), arrivals: Links::default(), indexes: Default::default() }
    }
}

impl<T> Unexpected<T> {
    /// Whether no message waits.
    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.oldest.is_none()
    }

    /// How many entries it has taken memory for.
    pub fn room(&self) -> usize {
        self.messages.capacity()
    }

    /// Adds the newest message.
    #[inline(always)]
    pub fn push(&mut self, envelope: Envelope, message: T) -> &mut T {
        let node = self.messages.insert(Node { envelope, is_indexed: Default::default(), message });
        self.arrivals.append(self.oldest, node);
        self.oldest.get_or_insert(node);
        for index in &mut self.indexes {
            index.frontier.get_or_insert(node);
        }
        &mut self.messages[node].message
    }

    /// The oldest message that `pattern` accepts.
    pub fn peek(&mut self, pattern: Pattern) -> Option<(Envelope, &T)> {
        let node = self.find(pattern)?;
        Some((self.messages[node].envelope, &self.messages[node].message))
    }

    /// Removes the oldest message that `pattern` accepts.
    #[inline(always)]
    pub fn take(&mut self, pattern: Pattern) -> Option<(Envelope, T)> {
        let node = self.find(pattern)?;
        self.remove(node)
    }

    /// The messages, in no order.
    pub fn iter(&self) -> impl Iterator<Item = (Envelope, &T)> {
        self.messages.iter().map(|(_, node)| (node.envelope, &node.message))
    }

    /// Removes the messages that `chosen` picks.
    pub fn extract(&mut self, chosen: impl Fn(Envelope, &T) -> bool) -> Vec<T> {
        let nodes: Vec<_> =
            self.messages.iter().filter(|(_, node)| chosen(node.envelope, &node.message)).map(|(at, _)| at).collect();
        nodes.into_iter().filter_map(|node| self.remove(node)).map(|(_, message)| message).collect()
    }

    #[inline(always)]
    fn find(&mut self, pattern: Pattern) -> Option<usize> {
        let oldest = self.oldest?;
        if pattern.accepts(self.messages[oldest].envelope) {
            return Some(oldest);
        }
        let class = pattern.class();
        let index = &mut self.indexes[class];
        if let Some(node) = index.chains.first(pattern) {
            return Some(node);
        }
        loop {
            let at = index.frontier?;
            let node = &mut self.messages[at];
            if pattern.accepts(node.envelope) {
                return Some(at);
            }
            node.is_indexed[class] = true;
            index.chains.append(node.envelope.pattern(class), at);
            index.frontier = self.arrivals.after(oldest, at);
        }
    }

    #[inline(always)]
    fn remove(&mut self, at: usize) -> Option<(Envelope, T)> {
        let oldest = self.oldest?;
        let Node { envelope, is_indexed, message } = self.messages.remove(at);
        let next = self.arrivals.after(oldest, at);
        for (class, index) in self.indexes.iter_mut().enumerate() {
            if is_indexed[class] {
                index.chains.remove(at);
            } else if index.frontier == Some(at) {
                index.frontier = next;
            }
        }
        self.oldest = self.arrivals.remove(oldest, at);
        Some((envelope, message))
    }
}
