//! Circular lists of numbered nodes, alone and in a hash table.

use super::Pattern;
use rustc_hash::FxHashMap;
use std::collections::hash_map::Entry;

/// The links of any number of lists. A list is known by its first node, and a node is in one list at most.
#[derive(Default)]
pub(super) struct Links(Vec<Link>);

#[derive(Clone, Copy, Default)]
struct Link {
    previous: u32,
    next: u32,
}

impl Links {
    /// Adds `node` at the end of the list that starts at `first`, or makes it a list of its own.
    #[inline]
    pub fn append(&mut self, first: Option<usize>, node: usize) {
        if self.0.len() <= node {
            self.0.resize((node + 1).next_power_of_two(), Link::default());
        }
        let (previous, next) = first.map_or((node, node), |first| (self.0[first].previous as usize, first));
        self.0[node] = Link { previous: previous as u32, next: next as u32 };
        self.0[previous].next = node as u32;
        self.0[next].previous = node as u32;
    }

    /// Takes `node` out of the list that starts at `first`, and returns where that list starts now.
    #[inline]
    pub fn remove(&mut self, first: usize, node: usize) -> Option<usize> {
        let Link { previous, next } = self.0[node];
        self.0[previous as usize].next = next;
        self.0[next as usize].previous = previous;
        (next as usize != node).then_some(if node == first { next as usize } else { first })
    }

    /// The node after `node` in the list that starts at `first`.
    #[inline]
    pub fn after(&self, first: usize, node: usize) -> Option<usize> {
        Some(self.0[node].next as usize).filter(|&next| next != first)
    }
}

/// A first-in, first-out list for each pattern.
#[derive(Default)]
pub(super) struct Chains {
    firsts: FxHashMap<Pattern, u32>,
    links: Links,
}

impl Chains {
    pub fn first(&self, pattern: Pattern) -> Option<usize> {
        self.firsts.get(&pattern).map(|&first| first as usize)
    }

    /// The nodes of a list, from both ends inwards.
    pub fn outside_in(&self, pattern: Pattern) -> impl Iterator<Item = usize> {
        let links = &self.links.0;
        let ends = self.first(pattern).map(|first| [first, links[first].previous as usize]);
        let inwards = |&[front, back]: &[usize; 2]| {
            let next = links[front].next as usize;
            (front != back && next != back).then(|| [next, links[back].previous as usize])
        };
        std::iter::successors(ends, inwards).flatten()
    }

    pub fn append(&mut self, pattern: Pattern, node: usize) {
        let first = *self.firsts.entry(pattern).or_insert(node as u32) as usize;
        self.links.append((first != node).then_some(first), node);
    }

    pub fn remove(&mut self, pattern: Pattern, node: usize) {
        if let Entry::Occupied(mut chain) = self.firsts.entry(pattern) {
            match self.links.remove(*chain.get() as usize, node) {
                Some(first) => chain.insert(first as u32),
                None => chain.remove(),
            };
        }
    }
}
