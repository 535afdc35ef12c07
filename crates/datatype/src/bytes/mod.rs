//! Copying contiguous bytes, in the fastest way found for each length.

mod copier;
mod kernels;
#[cfg(target_arch = "x86_64")]
mod x86;

pub use copier::Copier;

use kernels::Kernel;
use std::ptr;

/// Shorter copies do not repay the start of a kernel.
const KERNELS_FROM: usize = 1024;

/// `memcpy`, without the call for the sizes of most messages.
///
/// # Safety
/// As for [`ptr::copy_nonoverlapping`].
#[inline(always)]
pub unsafe fn copy_bytes(from: *const u8, to: *mut u8, len: usize) {
    // SAFETY: each arm stays within `len` bytes of both pointers, which the caller vouches for.
    unsafe {
        match len {
            8..=16 => copy_ends::<8>(from, to, len),
            4..8 => copy_ends::<4>(from, to, len),
            17..=32 => copy_ends::<16>(from, to, len),
            0 => {}
            KERNELS_FROM.. => Kernel::Usual.copy(from, to, len),
            _ => ptr::copy_nonoverlapping(from, to, len),
        }
    }
}

/// Copies from `N` to `2 * N` bytes as two blocks that may overlap.
#[inline(always)]
pub(crate) unsafe fn copy_ends<const N: usize>(from: *const u8, to: *mut u8, len: usize) {
    // SAFETY: `len` is at least `N`, so both blocks are in range.
    unsafe {
        ptr::copy_nonoverlapping(from, to, N);
        ptr::copy_nonoverlapping(from.add(len - N), to.add(len - N), N);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Tries short and long lengths, at distances that do and do not stall the string instruction.
    pub(super) fn assert_copies_exactly(mut copy: impl FnMut(*const u8, *mut u8, usize)) {
        const TARGET: usize = 3 << 12;
        let before: Vec<u8> = (0..2 * TARGET).map(|at| (at % 251) as u8).collect();
        for len in (0..200).chain(1000..1100).chain(8180..8400) {
            for to in [0, 1, 3, 17, 63, 67, 2000].map(|shift| TARGET + shift) {
                let (mut memory, mut expected) = (before.clone(), before.clone());
                let start = memory.as_mut_ptr();
                copy(start.wrapping_add(3), start.wrapping_add(to), len);
                expected.copy_within(3..3 + len, to);
                assert!(memory == expected, "{len} bytes to {to}");
            }
        }
    }

    #[test]
    fn every_length_is_copied_exactly() {
        // SAFETY: the ranges are valid and apart.
        assert_copies_exactly(|from, to, len| unsafe { copy_bytes(from, to, len) });
    }
}
