//! Receives that wait for a message.

use super::chains::Chains;
use super::{CLASSES, Envelope, Pattern};
use slab::Slab;
use std::collections::VecDeque;

/// Receives in the order of posting. Every one that has been passed over is older than every one in `fresh`.
pub struct Posted<T> {
    fresh: VecDeque<(Pattern, T)>,
    /// Each with its place in the order of posting.
    passed_over: Slab<(u64, T)>,
    index: Chains,
    indexed_by_class: [usize; CLASSES],
    ever_passed_over: u64,
}

impl<T> Default for Posted<T> {
    fn default() -> Self {
        Self {
            fresh: VecDeque::new(),
            passed_over: Slab::new(),
            index: Chains::default(),
            indexed_by_class: [0; CLASSES],
            ever_passed_over: 0,
        }
    }
}

impl<T: Copy + PartialEq> Posted<T> {
    /// Whether no receive waits.
    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.fresh.is_empty() && self.passed_over.is_empty()
    }

    /// How many entries it has taken memory for.
    pub fn room(&self) -> usize {
        self.fresh.capacity() + self.passed_over.capacity()
    }

    /// Adds the newest receive.
    #[inline(always)]
    pub fn push(&mut self, pattern: Pattern, receive: T) {
        self.fresh.push_back((pattern, receive));
    }

    /// Removes the oldest receive that accepts `envelope`.
    #[inline(always)]
    pub fn take(&mut self, envelope: Envelope) -> Option<T> {
        if self.passed_over.is_empty() {
            let &(pattern, receive) = self.fresh.front()?;
            if pattern.accepts(envelope) {
                self.fresh.pop_front();
                return Some(receive);
            }
        }
        self.search(envelope)
    }

    /// Removes a given receive.
    pub fn cancel(&mut self, pattern: Pattern, receive: T) {
        while let Some((pattern, receive)) = self.fresh.pop_front() {
            self.pass_over(pattern, receive);
        }
        let node = self.index.outside_in(pattern).find(|&node| self.passed_over[node].1 == receive);
        node.map(|node| self.unindex(pattern, node));
    }

    #[inline(never)]
    fn search(&mut self, envelope: Envelope) -> Option<T> {
        let patterns = (0..CLASSES).filter(|&class| self.indexed_by_class[class] > 0).map(|c| envelope.pattern(c));
        let candidates = patterns.filter_map(|pattern| Some((pattern, self.index.first(pattern)?)));
        if let Some((pattern, node)) = candidates.min_by_key(|&(_, node)| self.passed_over[node].0) {
            return Some(self.unindex(pattern, node));
        }
        loop {
            let (pattern, receive) = self.fresh.pop_front()?;
            if pattern.accepts(envelope) {
                return Some(receive);
            }
            self.pass_over(pattern, receive);
        }
    }

    fn pass_over(&mut self, pattern: Pattern, receive: T) {
        self.ever_passed_over += 1;
        self.index.append(pattern, self.passed_over.insert((self.ever_passed_over, receive)));
        self.indexed_by_class[pattern.class()] += 1;
    }

    fn unindex(&mut self, pattern: Pattern, node: usize) -> T {
        self.index.remove(node);
        self.indexed_by_class[pattern.class()] -= 1;
        self.passed_over.remove(node).1
    }
}
