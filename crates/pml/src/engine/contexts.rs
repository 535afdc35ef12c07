//! The matching state of each communicator.
//!
//! A process numbers its contexts by itself and tells its peers, so making one takes no agreement. A slot's generation
//! changes when it is given up, so a late message cannot reach the next tenant.

use super::faults::Health;
use super::labels::Label;
use crate::matching::{Posted, Unexpected};
use crate::wire::{Address, Announcement, Plane};
use crate::{ContextId, Request};
use keel_base::{Members, ProcessName, Result, ensure};
use keel_btl::{Payload, Peer};
use std::ops::{Index, IndexMut};

pub(crate) const WORLD_CONTEXT: ContextId = ContextId::first_in(0);
pub(crate) const SELF_CONTEXT: ContextId = ContextId::first_in(1);
/// Where processes meet to make a communicator that has no parent.
pub(crate) const COMMON_CONTEXT: ContextId = ContextId::first_in(2);

const SHORT: usize = 40;
const FEW_ENTRIES: usize = 16;

/// A message that came before its receive.
pub(crate) struct Arrival {
    pub peer: Peer,
    pub body: Body,
}

/// With a shorter tag it would be moved in parts that straddle those of the last move, which stalls the CPU.
#[repr(u64)]
pub(crate) enum Body {
    Short { len: usize, bytes: [u8; SHORT] },
    Long(Vec<u8>),
    Announced(Announcement),
}

impl Body {
    pub const EMPTY: Self = Self::Short { len: 0, bytes: [0; SHORT] };

    /// Gives an empty body its data where it lies, since moving bytes that have just been written stalls the CPU too.
    #[inline(always)]
    pub fn fill(&mut self, payload: &[u8]) {
        match self {
            Self::Short { len, bytes } if payload.len() <= SHORT => {
                *len = payload.len();
                // SAFETY: the payload fits.
                unsafe { Payload::bytes(payload).write_to(bytes.as_mut_ptr()) }
            }
            _ => {
                let mut bytes = Vec::new();
                Payload::bytes(payload).append_to(&mut bytes);
                *self = Self::Long(bytes);
            }
        }
    }

    /// The data, or the announcement that stands for it.
    pub fn data(&self) -> Result<&[u8], Announcement> {
        match self {
            Self::Short { len, bytes } => Ok(&bytes[..*len]),
            Self::Long(bytes) => Ok(bytes),
            Self::Announced(announcement) => Err(*announcement),
        }
    }

    pub fn len(&self) -> usize {
        self.data().map_or_else(|announcement| announcement.len, <[u8]>::len)
    }
}

#[derive(Default)]
pub(crate) struct Queues {
    pub posted: Posted<Request>,
    pub unexpected: Unexpected<Arrival>,
    /// The context is revoked, or a member has failed.
    pub is_afflicted: bool,
}

impl Queues {
    /// Whether another context could start with them, and they hold little memory.
    fn is_like_new(&self) -> bool {
        let is_unused = self.posted.is_empty() && self.unexpected.is_empty() && !self.is_afflicted;
        is_unused && self.posted.room() + self.unexpected.room() <= FEW_ENTRIES
    }
}

pub(crate) struct Context {
    id: ContextId,
    /// The processes that its ranks name. None before its channel is made.
    pub members: Members,
    pub health: Health,
    pub label: Box<Label>,
    /// By rank: one more than the peer's number, or zero before the first send. Zeros cost no memory until touched.
    peers: Vec<u32>,
    pub planes: [Queues; Plane::ALL.len()],
}

pub(crate) struct Contexts {
    slots: Vec<Context>,
    vacant: Vec<ContextId>,
    /// Given up by their owners, with receives still posted.
    lingering: Vec<ContextId>,
}

impl Context {
    fn new(id: ContextId) -> Self {
        Self {
            id,
            members: Members::from_iter([]),
            health: Health::default(),
            label: Box::default(),
            peers: Vec::new(),
            planes: Default::default(),
        }
    }

    /// Makes way for the slot's next tenant. Queues that are as good as new stay, which saves a tenth of a duplicate.
    fn pass_on(&mut self) {
        let Self { id, members, health, label, peers, planes } = self;
        (*id, *members, *health) = (id.successor(), Members::from_iter([]), Health::default());
        (**label, *peers) = Default::default();
        for queues in planes.iter_mut().filter(|queues| !queues.is_like_new()) {
            *queues = Queues::default();
        }
    }

    /// Sends the next message to each rank down the slow path.
    pub fn forget_peers(&mut self) {
        self.peers = Vec::new();
    }

    pub fn remember_peer(&mut self, rank: usize, peer: Peer) {
        if self.peers.is_empty() {
            self.peers = vec![0; self.members.len()];
        }
        self.peers[rank] = peer.0 + 1;
    }

    fn take_unexpected(&mut self) -> impl Iterator<Item = Arrival> {
        self.planes.iter_mut().flat_map(|queues| queues.unexpected.extract(|_, _| true))
    }
}

impl Contexts {
    pub fn new() -> Self {
        Self {
            slots: [WORLD_CONTEXT, SELF_CONTEXT, COMMON_CONTEXT].map(Context::new).into(),
            vacant: Vec::new(),
            lingering: Vec::new(),
        }
    }

    pub fn reserve(&mut self) -> Result<ContextId> {
        if let Some(id) = self.vacant.pop() {
            return Ok(id);
        }
        let most = ContextId::SLOTS;
        ensure!(self.slots.len() < most, Other, "this process has {most} communicators, the limit; free some");
        let id = ContextId::first_in(self.slots.len());
        self.slots.push(Context::new(id));
        Ok(id)
    }

    /// Gives up a context once its receives have matched. Returns the messages that can now never be received.
    pub fn release(&mut self, id: ContextId) -> Vec<Arrival> {
        let mut orphans = Vec::new();
        self.lingering.push(id);
        self.lingering.retain(|id| {
            let context = &mut self.slots[id.slot()];
            let lingers = context.planes.iter().any(|queues| !queues.posted.is_empty());
            if !lingers {
                orphans.extend(context.take_unexpected());
                context.pass_on();
                self.vacant.push(context.id);
            }
            lingers
        });
        orphans
    }

    pub fn take_all_unexpected(&mut self) -> Vec<Arrival> {
        self.slots.iter_mut().flat_map(Context::take_unexpected).collect()
    }

    /// The queues of a context that this process holds.
    #[inline(always)]
    pub fn own_queue(&mut self, id: ContextId, plane: Plane) -> &mut Queues {
        &mut self.slots[id.slot()].planes[plane as usize]
    }

    /// A context, unless it has been given up.
    #[inline(always)]
    pub fn find(&mut self, id: ContextId) -> Option<&mut Context> {
        self.slots.get_mut(id.slot()).filter(|context| context.id == id)
    }

    #[inline(always)]
    pub fn queue_for(&mut self, address: Address) -> Option<&mut Queues> {
        Some(&mut self.find(address.context)?.planes[address.plane as usize])
    }

    pub fn all(&self) -> impl Iterator<Item = (ContextId, &Context)> {
        self.slots.iter().map(|context| (context.id, context))
    }

    pub fn having(&self, member: ProcessName) -> Vec<ContextId> {
        self.slots
            .iter()
            .filter(|context| context.members.rank_of(member).is_some())
            .map(|context| context.id)
            .collect()
    }

    #[inline(always)]
    pub fn known_peer(&self, id: ContextId, rank: usize) -> Option<Peer> {
        self[id].peers.get(rank)?.checked_sub(1).map(Peer)
    }
}

impl Index<ContextId> for Contexts {
    type Output = Context;

    #[inline(always)]
    fn index(&self, id: ContextId) -> &Context {
        &self.slots[id.slot()]
    }
}

impl IndexMut<ContextId> for Contexts {
    #[inline(always)]
    fn index_mut(&mut self, id: ContextId) -> &mut Context {
        &mut self.slots[id.slot()]
    }
}
