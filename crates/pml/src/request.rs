//! Requests and statuses as callers see them.

use crate::matching::Envelope;

/// Names an operation until its completion is collected. Any bits are safe to use: stale or made-up ones give an error.
///
/// The bits are the C handle. A live request has its slot in the lower half and the slot's generation in the upper.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
pub struct Request(u64);

impl Request {
    /// `MPI_REQUEST_NULL`.
    pub const NULL: Self = Self(0x180);
    /// Every operation that was complete by the time it returned, and has nothing to report.
    pub const COMPLETE: Self = Self(0x1000);
    /// Every receive from `MPI_PROC_NULL`.
    pub const FROM_NOBODY: Self = Self(0x1001);

    /// Keeps slots apart from the constants above, and from the handles of other objects.
    const FIRST_SLOT: u32 = 0x4000_0000;

    /// The request that a C handle names.
    #[inline(always)]
    pub const fn from_bits(bits: u64) -> Self {
        Self(bits)
    }

    /// The C handle.
    #[inline(always)]
    pub const fn to_bits(self) -> u64 {
        self.0
    }

    pub(crate) fn first_in(slot: usize) -> Self {
        Self(u64::from(Self::FIRST_SLOT) + slot as u64).successor()
    }

    #[inline(always)]
    pub(crate) fn slot(self) -> usize {
        (self.0 as u32).wrapping_sub(Self::FIRST_SLOT) as usize
    }

    #[inline(always)]
    pub(crate) fn successor(self) -> Self {
        Self(self.0.wrapping_add(1 << 32))
    }
}

/// What an operation reports.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Status {
    /// The sender's rank.
    pub source: i32,
    /// The message's tag.
    pub tag: i32,
    /// The bytes received, or for a probe the length of the message.
    pub bytes: usize,
    /// Whether the operation was withdrawn before it had any effect.
    pub cancelled: bool,
}

impl Status {
    /// The standard's empty status: `MPI_ANY_SOURCE` and `MPI_ANY_TAG`.
    pub const EMPTY: Self = Self { source: -1, tag: -2, bytes: 0, cancelled: false };
    /// The status of a receive from `MPI_PROC_NULL`.
    pub const FROM_NOBODY: Self = Self { source: -3, ..Self::EMPTY };
    pub(crate) const CANCELLED: Self = Self { cancelled: true, ..Self::EMPTY };

    #[inline(always)]
    pub(crate) fn of(envelope: Envelope, bytes: usize) -> Self {
        Self { source: envelope.source(), tag: envelope.tag(), bytes, cancelled: false }
    }
}
