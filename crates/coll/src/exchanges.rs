//! What a collective means to move between ranks, whichever algorithm moves it. Monitoring counts this.
//!
//! Of a collective that has a root only the root counts, and no rank counts what it keeps for itself.

use crate::{
    Allgather, Allreduce, Alltoall, Barrier, Broadcast, Exscan, Gather, Reduce, ReduceScatter, Role, Scan, Scatter,
    Team,
};
use keel_pml::monitoring::Flow;

/// A collective as monitoring sees it.
pub trait Exchanges {
    /// Who sends to whom.
    const FLOW: Flow;

    /// Whether this rank counts it.
    fn is_counted(&self) -> bool {
        true
    }

    /// The bytes that this rank exchanges with another, if it has to do with that one.
    fn bytes_with(&self, team: &Team, peer: usize) -> Option<usize>;
}

impl Team {
    /// Tells monitoring, if it is on, that the program has started a collective.
    #[inline(always)]
    pub fn count(&self, collective: &impl Exchanges) {
        if self.channel().is_monitored() {
            self.count_exchanges(collective);
        }
    }

    #[cold]
    fn count_exchanges<C: Exchanges>(&self, collective: &C) {
        if collective.is_counted() {
            let others = (0..self.peers()).filter(|&peer| self.is_inter() || peer != self.rank());
            let exchanges = others.filter_map(|peer| Some((peer, collective.bytes_with(self, peer)?)));
            self.channel().count_collective(C::FLOW, &exchanges.collect::<Vec<_>>());
        }
    }
}

impl<AtRoot, Elsewhere> Role<AtRoot, Elsewhere> {
    fn at_root(&self) -> Option<&AtRoot> {
        if let Self::Root(data) = self { Some(data) } else { None }
    }
}

macro_rules! rooted {
    ($($type:ty: $flow:ident, $role:tt, |$data:ident, $peer:pat_param| $bytes:expr;)*) => {$(
        impl Exchanges for $type {
            const FLOW: Flow = Flow::$flow;

            fn is_counted(&self) -> bool {
                self.$role.at_root().is_some()
            }

            fn bytes_with(&self, _: &Team, $peer: usize) -> Option<usize> {
                self.$role.at_root().map(|$data| $bytes)
            }
        }
    )*};
}

rooted! {
    Broadcast: OneToAll, 0, |data, _| data.len();
    Scatter: OneToAll, role, |hub, peer| hub.blocks.get(peer).len();
    Gather: AllToOne, role, |hub, peer| hub.blocks.get(peer).len();
    Reduce: AllToOne, 0, |reduction, _| reduction.input().len();
}

macro_rules! unrooted {
    ($($type:ty: |$this:pat_param, $team:pat_param, $peer:pat_param| $bytes:expr;)*) => {$(
        impl Exchanges for $type {
            const FLOW: Flow = Flow::AllToAll;

            fn bytes_with(&self, $team: &Team, $peer: usize) -> Option<usize> {
                let $this = self;
                $bytes
            }
        }
    )*};
}

unrooted! {
    Barrier: |_, _, _| Some(0);
    Allreduce: |Self(reduction), _, _| Some(reduction.input().len());
    Scan: |Self(reduction), team, peer| (peer > team.rank()).then(|| reduction.input().len());
    Exscan: |Self(reduction), team, peer| (peer > team.rank()).then(|| reduction.input().len());
    Alltoall: |all, _, peer| Some(all.send.as_ref().unwrap_or(&all.receive).get(peer).len());
    Allgather: |all, team, _| Some(all.own.as_ref().map_or_else(|| all.blocks.get(team.rank()).len(), |own| own.len()));
    ReduceScatter: |all, team, peer| {
        let input = all.reduction.input();
        // How the other group divides the vector is not known here.
        let share = if team.is_inter() { input.share(peer, team.peers()) } else { input.slice(all.shares.of(peer)) };
        Some(share.len())
    };
}
