//! The loops that move runs between memory and the packed form.
//!
//! A short run is never a call of `memcpy`: it is one move of a fixed size, or two that overlap. The choice is made
//! outside the loop. Callers promise that the runs are valid, not empty, and apart from the packed bytes.

use crate::bytes::{copy_bytes, copy_ends};
use std::ptr;

/// Which way bytes go. Everything here and in the walk is compiled once for each.
pub(crate) trait Direction {
    fn source_and_target(memory: *mut u8, packed: *mut u8) -> (*mut u8, *mut u8);

    /// `memcpy`, which the compiler turns into moves if it knows the length.
    #[inline(always)]
    unsafe fn copy(memory: *mut u8, packed: *mut u8, len: usize) {
        let (from, to) = Self::source_and_target(memory, packed);
        // SAFETY: the caller's promise.
        unsafe { ptr::copy_nonoverlapping(from, to, len) }
    }

    /// For a length that may be long.
    #[inline(always)]
    unsafe fn copy_any(memory: *mut u8, packed: *mut u8, len: usize) {
        let (from, to) = Self::source_and_target(memory, packed);
        // SAFETY: the caller's promise.
        unsafe { copy_bytes(from, to, len) }
    }
}

pub(crate) struct Pack;
pub(crate) struct Unpack;

impl Direction for Pack {
    #[inline(always)]
    fn source_and_target(memory: *mut u8, packed: *mut u8) -> (*mut u8, *mut u8) {
        (memory, packed)
    }
}

impl Direction for Unpack {
    #[inline(always)]
    fn source_and_target(memory: *mut u8, packed: *mut u8) -> (*mut u8, *mut u8) {
        (packed, memory)
    }
}

/// Copies `N..=2 * N` bytes with two moves.
#[inline(always)]
unsafe fn both_ends<D: Direction, const N: usize>(memory: *mut u8, packed: *mut u8, len: usize) {
    let (from, to) = D::source_and_target(memory, packed);
    // SAFETY: the caller's promise.
    unsafe { copy_ends::<N>(from, to, len) }
}

/// Expands `$body` once for each class of length, with `$copy` bound to the best way to move one run of it.
macro_rules! for_length {
    ($len:ident, |$copy:ident| $body:expr) => {
        for_length!($len, $copy, $body, exactly [1 2 4 8 16 32], between [2 3, 4 7, 8 15, 16 31, 32 64, 64 128])
    };
    ($len:ident, $copy:ident, $body:expr, exactly [$($size:literal)*], between [$($half:literal $most:literal),+]) => {
        match $len {
            $($size => {
                let $copy = |memory, packed| D::copy(memory, packed, $size);
                $body
            })*
            $(len if len <= $most => {
                let $copy = |memory, packed| both_ends::<D, $half>(memory, packed, len);
                $body
            })+
            // These runs are spared the choice of a kernel, which would be made anew for each.
            len @ ..4096 => {
                let $copy = |memory, packed| D::copy(memory, packed, len);
                $body
            }
            len => {
                let $copy = |memory, packed| D::copy_any(memory, packed, len);
                $body
            }
        }
    };
}

/// Moves one run.
#[inline(always)]
pub(super) unsafe fn any_length<D: Direction>(memory: *mut u8, packed: *mut u8, len: usize) {
    // SAFETY: the caller's promise.
    unsafe { for_length!(len, copy, copy(memory, packed), exactly [], between [1 2, 2 3, 4 7, 8 16, 16 32, 32 64]) }
}

/// Moves `count` runs of `len` bytes, `stride` apart in memory and `packed_stride` apart in the packed form.
#[inline(never)]
pub(super) unsafe fn strided<D: Direction>(
    memory: *mut u8,
    stride: isize,
    packed: *mut u8,
    packed_stride: usize,
    len: usize,
    count: usize,
) {
    // SAFETY: the caller's promise.
    unsafe {
        for_length!(len, |copy| for index in 0..count {
            copy(memory.wrapping_offset(stride.wrapping_mul(index.cast_signed())), packed.add(index * packed_stride));
        })
    }
}

/// Moves a run of `len` bytes at each of `displacements`.
#[inline(never)]
pub(super) unsafe fn listed<D: Direction>(memory: *mut u8, displacements: &[isize], packed: *mut u8, len: usize) {
    // SAFETY: the caller's promise.
    unsafe {
        for_length!(len, |copy| for (index, &displacement) in displacements.iter().enumerate() {
            copy(memory.wrapping_offset(displacement), packed.add(index * len));
        })
    }
}
