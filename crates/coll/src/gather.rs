//! Gather: straight to the root, or for many small and equal blocks up a tree.

use crate::broadcast::LEADER;
use crate::data::Span;
use crate::part::Fit;
use crate::scratch::Scratch;
use crate::tree::Tree;
use crate::{Collective, Hub, Part, Role};
use keel_datatype::Buffer;

/// `MPI_Gather` and `MPI_Gatherv`.
pub struct Gather {
    /// What this rank sends, or at the root where it all goes.
    pub role: Role<Hub, Buffer>,
    /// Whether all ranks know the blocks to be of one length.
    pub equal: bool,
}

impl Collective for Gather {
    async fn play(&self, part: &Part<'_>) {
        match &self.role {
            Role::Root(hub) => match hub.bundled(part) {
                Some((all, _)) if part.is_inter() => part.receive(all.buffer(), LEADER).await,
                Some((all, count)) => part.gather_subtree(part.rank(), hub.own.as_ref(), all, count).await,
                None => {
                    part.direct(Fit::AtMost, |peer| hub.own_for(part, peer), |peer| Some(hub.blocks.get(peer))).await
                }
            },
            Role::Member { root, data } if self.equal && part.tuning().bundles(part.size(), data.len()) => {
                let mut scratch = Scratch::new();
                let top = if part.is_inter() { LEADER } else { *root };
                let bundle = part.local().gather_bundle(top, data, &mut scratch).await;
                if part.rank() == top {
                    part.send(bundle, *root).await;
                }
            }
            Role::Member { root, data } => part.send(data.clone(), *root).await,
            Role::Idle => {}
        }
    }
}

impl Hub {
    /// All blocks and the number of elements in each, if they travel through a tree.
    #[inline]
    pub(crate) fn bundled(&self, part: &Part<'_>) -> Option<(Span<'_>, usize)> {
        self.blocks.as_equal().filter(|(all, count)| part.tuning().bundles(part.peers(), count * all.datatype.size()))
    }

    /// The root's own data, as the only one of its side in a direct exchange.
    #[inline]
    pub(crate) fn own_for(&self, part: &Part<'_>, peer: usize) -> Option<Buffer> {
        self.own.as_ref().filter(|_| peer == part.rank()).cloned()
    }
}

impl Part<'_> {
    /// Gathers equal blocks in scratch space. The result at the root is all of them, packed.
    pub(crate) async fn gather_bundle(&self, root: usize, own: &Buffer, scratch: &mut Scratch) -> Buffer {
        let ranks = Tree::new(self.rank(), self.size(), root).ranks();
        let bundle = scratch.bytes(self, ranks.len() * own.len());
        self.gather_subtree(root, Some(own), bundle, own.len()).await;
        bundle.buffer()
    }

    /// Fills `bundle` with the blocks of this rank's subtree, `count` elements each, and passes it up.
    async fn gather_subtree(&self, root: usize, own: Option<&Buffer>, bundle: Span<'_>, count: usize) {
        let tree = Tree::new(self.rank(), self.size(), root);
        let room = |ranks| bundle.blocks(tree.places(ranks), count).buffer();
        if let Some(own) = own {
            self.copy(own, &room(self.rank()..self.rank() + 1));
        }
        for child in tree.children() {
            self.receive(room(child.clone()), child.start).await;
        }
        if let Some(parent) = tree.parent() {
            self.send(bundle.buffer(), parent).await;
        }
    }
}
