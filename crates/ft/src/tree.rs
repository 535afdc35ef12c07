//! The tree that an agreement runs on, mended around the members that are out.
//!
//! Ranks are laid out as a heap. A member's parent is its nearest ancestor that is still in, or else the lowest rank
//! that is, which is the root. So a member keeps its parent for as long as that stays in.

pub(crate) struct Tree<F> {
    pub size: usize,
    pub arity: usize,
    pub is_out: F,
}

impl<F: Fn(usize) -> bool> Tree<F> {
    /// The parent that a rank has while nobody is out.
    pub fn first_parent(&self, rank: usize) -> Option<usize> {
        Some(rank.checked_sub(1)? / self.arity)
    }

    pub fn parent(&self, rank: usize) -> Option<usize> {
        let ancestors = std::iter::successors(self.first_parent(rank), |&rank| self.first_parent(rank));
        ancestors.chain(0..rank).find(|&rank| !(self.is_out)(rank))
    }

    pub fn children(&self, rank: usize) -> Vec<usize> {
        let (mut children, mut to_visit) = (Vec::new(), vec![if self.parent(rank).is_some() { rank } else { 0 }]);
        while let Some(next) = to_visit.pop() {
            if next == rank || (self.is_out)(next) {
                to_visit.extend((next * self.arity + 1..self.size).take(self.arity));
            } else {
                children.push(next);
            }
        }
        children
    }
}
