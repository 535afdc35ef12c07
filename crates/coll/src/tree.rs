//! A binomial tree with any root, in which every subtree is a run of consecutive ranks.
//!
//! Aligned runs of 1, 2, 4 and more ranks merge in pairs. A run is headed by the root if it holds the root, and
//! otherwise by its first rank. So a reduction meets its operands in rank order whatever the root, and a gather or
//! scatter never has to rotate its data.

use crate::part::powers_of_two_below;
use std::ops::Range;

/// The tree as one rank sees it.
#[derive(Clone, Copy)]
pub(crate) struct Tree {
    rank: usize,
    size: usize,
    root: usize,
    /// The width of the widest run that this rank heads.
    width: usize,
}

impl Tree {
    #[inline]
    pub fn new(rank: usize, size: usize, root: usize) -> Self {
        let width = match rank ^ root {
            0 => size.next_power_of_two(),
            difference => 1 << difference.ilog2().min(rank.trailing_zeros()),
        };
        Self { rank, size, root, width }
    }

    #[inline]
    pub fn parent(self) -> Option<usize> {
        let merged = self.run(self.rank, 2 * self.width);
        (self.rank != self.root).then_some(if merged.contains(&self.root) { self.root } else { merged.start })
    }

    /// The ranks of this subtree.
    #[inline]
    pub fn ranks(self) -> Range<usize> {
        self.run(self.rank, self.width)
    }

    /// The subtrees of the children, nearest first. Each child is the first rank of its subtree.
    #[inline]
    pub fn children(self) -> impl DoubleEndedIterator<Item = Range<usize>> {
        powers_of_two_below(self.width).filter_map(move |width| {
            let ranks = self.run(self.rank ^ width, width);
            (!ranks.is_empty()).then_some(ranks)
        })
    }

    /// Where some ranks stand within this subtree.
    #[inline]
    pub fn places(self, ranks: Range<usize>) -> Range<usize> {
        let first = self.ranks().start;
        ranks.start - first..ranks.end - first
    }

    #[inline]
    fn run(self, member: usize, width: usize) -> Range<usize> {
        let start = member & !(width - 1);
        start..self.size.min(start + width)
    }
}

#[cfg(test)]
mod tests {
    use super::Tree;

    /// Checks a subtree, and returns its depth.
    fn check(rank: usize, size: usize, root: usize) -> u32 {
        let tree = Tree::new(rank, size, root);
        let (mut merged, mut depth) = (rank..rank + 1, 0);
        for ranks in tree.children() {
            let child = Tree::new(ranks.start, size, root);
            assert_eq!((child.parent(), child.ranks()), (Some(rank), ranks.clone()));
            assert!(ranks.end == merged.start || ranks.start == merged.end, "operands must be neighbours");
            merged = merged.start.min(ranks.start)..merged.end.max(ranks.end);
            depth = depth.max(1 + check(ranks.start, size, root));
        }
        assert_eq!(merged, tree.ranks());
        depth
    }

    #[test]
    fn every_root_reaches_every_rank_in_order_and_in_logarithmic_depth() {
        for size in 1..=70 {
            for root in 0..size {
                let top = Tree::new(root, size, root);
                assert_eq!((top.parent(), top.ranks()), (None, 0..size));
                assert!(check(root, size, root) <= size.next_power_of_two().ilog2());
            }
        }
    }
}
