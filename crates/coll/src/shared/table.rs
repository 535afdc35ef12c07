//! The memory that the ranks of one communicator share on one host.
//!
//! ```text
//! | how many ranks have left | a wish for each rank | slots for each rank | buffers for each rank |
//! ```
//!
//! The last rank to leave gives the pages back, since the others may go on reading long after the maker is done.

use super::setup::Allowance;
use super::steps::{DEPTH, Delay, GONE, INLINE, Slot, Steps, Waiting};
use crate::Part;
use crate::data::{Address, Span, byte};
use keel_base::{ProcessName, Result};
use keel_datatype::{Buffer, Copier};
use keel_pml::{Channel, ContextId, HostMemory, Pml, Region, What};
use keel_sync::primitive::AtomicU64;
use std::cell::RefCell;
use std::mem::ManuallyDrop;
use std::sync::atomic::Ordering::{AcqRel, Relaxed};

/// Buffers and their parts start at multiples of this, so that two writers never share a cache line.
pub(super) const LINE: usize = 64;
/// Each rank has this many, which serve the steps in turn. Few buffers stay in the cache.
pub(super) const BUFFERS: usize = 4;
/// A long call is cut into about this many pieces, so that a reader can start soon after the writer.
const PIECES: usize = 8;
/// A step involves every rank. Pieces with less than this for each other rank cost more in steps than they gain.
const LEAST_PER_PEER: usize = 8 << 10;

/// Where the parts of a table lie.
#[derive(Clone, Copy)]
pub(super) struct Layout {
    pub ranks: usize,
    pub buffer_size: usize,
}

impl Layout {
    const WISHES_AT: usize = size_of::<Slot>();

    fn slots_at(self) -> usize {
        (Self::WISHES_AT + self.ranks * size_of::<AtomicU64>()).next_multiple_of(size_of::<Slot>())
    }

    fn buffers_at(self) -> usize {
        (self.slots_at() + self.ranks * size_of::<[Slot; DEPTH]>()).next_multiple_of(4096)
    }

    pub fn len(self) -> usize {
        self.buffers_at() + self.ranks * BUFFERS * self.buffer_size
    }
}

/// One rank's place in the shared memory of a communicator. Its ranks are those of the host, in their order.
pub struct Table {
    pub(super) steps: Steps<'static, Neighbours>,
    pub(super) buffer_size: usize,
    buffers: Address,
    /// By the rank that reads the data, since some are nearer than others. This rank's own is for data that all read.
    pub(super) copiers_to: Vec<RefCell<Copier>>,
    /// By the rank that has written the data.
    pub(super) copiers_from: Vec<RefCell<Copier>>,
    region: ManuallyDrop<Region>,
    _allowance: Allowance,
}

// SAFETY: the standard has the user order a communicator's blocking collectives, so one thread at a time is here.
unsafe impl Sync for Table {}
// SAFETY: the memory belongs to no thread.
unsafe impl Send for Table {}

pub(super) struct Neighbours {
    pml: &'static Pml,
    memory: &'static HostMemory,
    context: ContextId,
    names: Vec<ProcessName>,
    /// Otherwise the root of a step is only the leader of this host.
    are_all: bool,
}

impl Neighbours {
    pub fn new(channel: &Channel, memory: &'static HostMemory, names: Vec<ProcessName>) -> Self {
        Self { pml: channel.pml(), memory, context: channel.id(), are_all: names.len() == channel.size(), names }
    }

    fn explain(&self, delay: Delay) -> (What, Vec<ProcessName>) {
        let (root, ranks) = match delay {
            Delay::Root(root) => (self.are_all.then_some(self.names[root]), vec![root]),
            Delay::Stragglers(ranks) => (None, ranks),
        };
        (What::Collective { call: String::new(), root }, ranks.into_iter().map(|rank| self.names[rank]).collect())
    }
}

impl Waiting for Neighbours {
    #[inline(always)]
    fn wait(&self, is_ready: impl Fn() -> bool, may_sleep: impl Fn() -> bool, delay: impl Fn() -> Delay) -> Result<()> {
        self.pml.wait_in_collective(self.context, is_ready, may_sleep, &move || self.explain(delay()))
    }

    fn wake(&self, rank: usize) {
        self.memory.wake(self.names[rank]);
    }
}

impl Table {
    /// # Safety
    /// `region` started out zeroed, and nothing uses it but one table for each rank, all with this layout.
    pub(super) unsafe fn new(
        region: Region,
        layout: Layout,
        rank: usize,
        others: Neighbours,
        allowance: Allowance,
    ) -> Self {
        assert!(region.len() >= layout.len());
        let at = |offset| region.start().as_ptr().wrapping_add(offset);
        // SAFETY: both arrays lie in the region, which outlives them, and consist of atomics and cells.
        let (slots, wishes) = unsafe {
            (
                std::slice::from_raw_parts(at(layout.slots_at()).cast(), layout.ranks),
                std::slice::from_raw_parts(at(Layout::WISHES_AT).cast(), layout.ranks),
            )
        };
        Self {
            steps: Steps::new(slots, wishes, rank, others),
            buffer_size: layout.buffer_size,
            buffers: Address(at(layout.buffers_at())),
            copiers_to: (0..layout.ranks).map(|_| Copier::FOR_ANOTHER_CORE.into()).collect(),
            copiers_from: (0..layout.ranks).map(|_| Copier::FOR_OWN_USE.into()).collect(),
            region: ManuallyDrop::new(region),
            _allowance: allowance,
        }
    }

    #[inline(always)]
    pub(crate) fn size(&self) -> usize {
        self.steps.size()
    }

    /// Runs one call, unless the communicator is revoked or has lost a member.
    #[inline(always)]
    pub(super) fn call(&self, part: &Part<'_>, body: impl FnOnce() -> Result<()>) {
        let Neighbours { pml, context, .. } = self.steps.waiting;
        if let Err(fault) = pml.ensure_collective_can_run(context).and_then(|()| body()) {
            part.fail(fault);
        }
        // The last rank to arrive never waits, and may be in MPI nowhere else.
        pml.progress();
    }

    /// Waits until this rank may write the next step's [`room`](Self::room) for `len` bytes, and returns that step.
    #[inline(always)]
    pub(super) fn claim(&self, len: usize) -> Result<u64> {
        self.steps.claim(if len <= INLINE { DEPTH } else { BUFFERS })
    }

    /// Writes the length of this rank's data for the step that it has claimed.
    #[inline(always)]
    pub(super) fn announce(&self, step: u64, len: usize) {
        // SAFETY: the claim has made the notice this rank's to write.
        self.steps.slot(self.steps.rank, step).notice.with_mut(|notice| unsafe { (*notice).len = len });
        // Taking the next slot back from its readers now makes a short allreduce between distant cores a fifth faster.
        keel_os::prefetch::to_write(self.steps.slot(self.steps.rank, step + 1));
    }

    /// What a rank has announced for a step that it is known to have posted.
    #[inline(always)]
    pub(super) fn announced(&self, rank: usize, step: u64) -> usize {
        // SAFETY: the notice stays as it is until this rank has moved on.
        self.steps.slot(rank, step).notice.with(|notice| unsafe { (*notice).len })
    }

    /// One of a step's buffers. There is one for each rank, but a claim frees them all.
    #[inline(always)]
    pub(super) fn buffer(&self, rank: usize, step: u64) -> Span<'static> {
        assert!(rank < self.size());
        let offset = (step as usize % BUFFERS * self.size() + rank) * self.buffer_size;
        Span { address: Address(self.buffers.0.wrapping_add(offset)), count: self.buffer_size, datatype: byte() }
    }

    /// The bytes beside a rank's stamp.
    #[inline(always)]
    pub(super) fn inline(&self, rank: usize, step: u64) -> Span<'static> {
        // SAFETY: this only takes the field's address.
        let start = self.steps.slot(rank, step).notice.with_mut(|notice| unsafe { &raw mut (*notice).inline });
        Span { address: Address(start.cast()), count: INLINE, datatype: byte() }
    }

    /// Where a rank puts its data for a step, if it has `len` bytes in the whole call.
    #[inline(always)]
    pub(super) fn room(&self, rank: usize, step: u64, len: usize) -> Span<'static> {
        if len <= INLINE { self.inline(rank, step) } else { self.buffer(rank, step) }
    }

    /// [`put`] for a place whose lines are with the other ranks, which all read it.
    #[inline(always)]
    pub(super) fn put_for_all(&self, data: &Buffer, offset: usize, place: Span<'_>) {
        if offset < data.len() {
            let len = place.count.min(data.len() - offset);
            // SAFETY: the range lies in both, and the protocol gives this rank the place.
            unsafe { self.copiers_to[self.steps.rank].borrow_mut().pack(data, offset, place.address.0, len) };
        }
    }

    /// Copies from `place` what [`put`] has put there of `len` bytes, into `room` if that takes them all.
    #[inline(always)]
    pub(super) fn get(&self, writer: usize, place: Span<'_>, offset: usize, len: usize, room: &Buffer) {
        if offset < len && len <= room.len() {
            let piece = place.count.min(len - offset);
            // SAFETY: the range lies in both, and the protocol keeps writers from the place.
            unsafe { self.copiers_from[writer].borrow_mut().unpack(room, offset, place.address.0, piece) };
        }
    }

    /// How much of `len` bytes goes in one step.
    #[inline(always)]
    pub(super) fn piece_len(&self, len: usize) -> usize {
        (len / PIECES).max(LEAST_PER_PEER * (self.size() - 1)).next_multiple_of(LINE).min(self.buffer_size)
    }
}

impl Drop for Table {
    fn drop(&mut self) {
        let Neighbours { pml, memory, names, .. } = &self.steps.waiting;
        // SAFETY: the region starts with this counter, and is not used again.
        let (leavers, region) =
            unsafe { (self.region.start().cast::<AtomicU64>().as_ref(), ManuallyDrop::take(&mut self.region)) };
        // The dead do not leave. All this is read first, since the pages may be gone once this rank has been counted.
        let (wishes, failures) = (self.steps.wishes, pml.failures());
        let died_here = |&(name, wish): &(_, &AtomicU64)| failures.contains(name) && wish.load(Relaxed) != GONE;
        let dead = names.iter().zip(wishes).filter(died_here).count();
        wishes[self.steps.rank].store(GONE, Relaxed);
        if leavers.fetch_add(1, AcqRel) as usize + 1 + dead == names.len() {
            memory.release(region);
        }
    }
}

/// Copies the bytes of `data` from `offset` on to `place`, as far as both go.
#[inline(always)]
pub(super) fn put(data: &Buffer, offset: usize, place: Span<'_>) {
    if offset < data.len() {
        // SAFETY: the range lies in both, and the protocol gives this rank the place.
        unsafe { data.pack(offset, place.address.0, place.count.min(data.len() - offset)) };
    }
}
