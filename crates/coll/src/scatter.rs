//! Scatter: straight from the root, or for many small and equal blocks down a tree.

use crate::broadcast::LEADER;
use crate::data::Span;
use crate::part::Fit;
use crate::scratch::Scratch;
use crate::tree::Tree;
use crate::{Collective, Hub, Part, Role};
use keel_datatype::Buffer;

/// `MPI_Scatter` and `MPI_Scatterv`.
pub struct Scatter {
    /// Where this rank receives, or at the root what it hands out.
    pub role: Role<Hub, Buffer>,
    /// Whether all ranks know the blocks to be of one length.
    pub equal: bool,
}

impl Collective for Scatter {
    async fn play(&self, part: &Part<'_>) {
        match &self.role {
            Role::Root(hub) => match hub.bundled(part) {
                Some((all, _)) if part.is_inter() => part.send(all.buffer(), LEADER).await,
                Some((all, count)) => {
                    let tree = Tree::new(part.rank(), part.size(), part.rank());
                    part.scatter_subtree(tree, all, count, hub.own.as_ref()).await;
                }
                None => {
                    part.direct(Fit::AtMost, |peer| Some(hub.blocks.get(peer)), |peer| hub.own_for(part, peer)).await
                }
            },
            Role::Member { root, data } if self.equal && part.tuning().bundles(part.size(), data.len()) => {
                let local = part.local();
                let tree = Tree::new(part.rank(), part.size(), if part.is_inter() { LEADER } else { *root });
                let mut scratch = Scratch::new();
                let bundle = scratch.bytes(part, tree.ranks().len() * data.len());
                match tree.parent() {
                    Some(parent) => local.receive(bundle.buffer(), parent).await,
                    None => part.receive(bundle.buffer(), *root).await,
                }
                local.scatter_subtree(tree, bundle, data.len(), Some(data)).await;
            }
            Role::Member { root, data } => part.receive_direct(data.clone(), *root).await,
            Role::Idle => {}
        }
    }
}

impl Part<'_> {
    /// Hands out `bundle`, which holds the blocks of this rank's subtree, `count` elements each.
    async fn scatter_subtree(&self, tree: Tree, bundle: Span<'_>, count: usize, own: Option<&Buffer>) {
        let data = |ranks| bundle.blocks(tree.places(ranks), count).buffer();
        for child in tree.children().rev() {
            self.send(data(child.clone()), child.start).await;
        }
        if let Some(own) = own {
            self.copy(&data(self.rank()..self.rank() + 1), own);
        }
    }
}
