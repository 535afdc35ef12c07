//! Memory described by a datatype, seen as one packed sequence of bytes.
//!
//! A buffer never makes a Rust reference to its memory, which belongs to the user and may be written by a peer.

use crate::layout::{Direction, Pack, Unpack, move_array};
use crate::{Datatype, copy_bytes};
use std::mem::MaybeUninit;
use std::ops::Range;
use std::ptr;

/// Bytes moved at a time through the stack: enough to hide the cost of seeking, and well inside the L1 cache.
pub(crate) const STAGING_BYTES: usize = 8192;

/// Set in [`Buffer::len`]'s field when the data has gaps. No object is long enough to have this bit in its length.
const SCATTERED: usize = 1 << (usize::BITS - 1);

/// The data of a message. Contiguous data is an address and a length; only other data retains its datatype.
///
/// It is two words so that it travels in registers. A third would send it through the stack, where reading it back
/// stalls until the previous message has reached the other core.
#[derive(Debug)]
pub struct Buffer {
    /// The data, or with [`SCATTERED`] a boxed [`Scattered`].
    address: *mut u8,
    len: usize,
}

#[derive(Clone)]
struct Scattered {
    address: *mut u8,
    item: Datatype,
}

impl Clone for Buffer {
    #[inline]
    fn clone(&self) -> Self {
        self.scattered().map_or_else(|| Self { ..*self }, |it| Self::with_gaps(it.clone(), self.len()))
    }
}

impl Drop for Buffer {
    #[inline(always)]
    fn drop(&mut self) {
        #[cold]
        #[inline(never)]
        unsafe fn free(scattered: *mut Scattered) {
            // SAFETY: the caller's promise.
            drop(unsafe { Box::from_raw(scattered) });
        }
        if self.len & SCATTERED != 0 {
            // SAFETY: the box is this buffer's own.
            unsafe { free(self.address.cast()) }
        }
    }
}

// SAFETY: a buffer is only a description. Whoever made it answers for the memory, on whichever thread it is used.
unsafe impl Send for Buffer {}
// SAFETY: as for `Send`.
unsafe impl Sync for Buffer {}

impl Buffer {
    /// `count` items of `datatype` at `address`.
    ///
    /// # Safety
    /// `datatype.span(count)` is `Some`. While the buffer or a clone is in use, the memory that it describes stays
    /// valid, is writable if it is received into, and is not accessed in a way that races with that use.
    #[inline]
    pub unsafe fn new(address: *mut u8, count: usize, datatype: &Datatype) -> Self {
        let len = count * datatype.size();
        if datatype.is_contiguous(count) {
            Self { address: address.wrapping_offset(datatype.true_lower_bound()), len }
        } else {
            Self::with_gaps(Scattered { address, item: datatype.clone() }, len)
        }
    }

    fn with_gaps(scattered: Scattered, len: usize) -> Self {
        Self { address: Box::into_raw(Box::new(scattered)).cast(), len: len | SCATTERED }
    }

    #[inline(always)]
    fn scattered(&self) -> Option<&Scattered> {
        // SAFETY: with the bit set, the address is that of a box which lives as long as the buffer.
        (self.len & SCATTERED != 0).then(|| unsafe { &*self.address.cast() })
    }

    /// `len` bytes at `address`.
    ///
    /// # Safety
    /// As for [`new`](Self::new).
    #[inline]
    pub const unsafe fn from_raw(address: *mut u8, len: usize) -> Self {
        Self { address, len }
    }

    /// No data.
    #[inline]
    pub const fn empty() -> Self {
        Self { address: ptr::dangling_mut(), len: 0 }
    }

    /// The size of the packed form in bytes.
    #[inline]
    pub fn len(&self) -> usize {
        self.len & !SCATTERED
    }

    /// Whether it holds no data.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The address of the data, if it lies in memory just as it is packed. It may be null if the buffer is empty.
    #[inline]
    pub fn contiguous(&self) -> Option<*mut u8> {
        (self.len & SCATTERED == 0).then_some(self.address)
    }

    /// Whether the data has no gaps and at least `len` bytes. It is one comparison, as gaps set the sign bit.
    #[inline(always)]
    pub fn plainly_holds(&self, len: usize) -> bool {
        len.cast_signed() <= self.len.cast_signed()
    }

    /// About how many bytes lie together between two gaps.
    pub fn typical_run(&self) -> usize {
        self.scattered().map_or(self.len(), |data| data.item.geometry().layout.typical_run())
    }

    /// Whether the first `len` bytes are known to end inside a basic element. Only data with gaps knows its elements.
    pub fn splits_element(&self, len: usize) -> bool {
        len < self.len() && self.scattered().is_some_and(|data| data.item.elements_in(len).is_none())
    }

    /// Some bytes of the packed form, unless they begin or end inside an item of data that has gaps.
    pub fn slice(&self, bytes: Range<usize>) -> Option<Self> {
        assert!(bytes.start <= bytes.end && bytes.end <= self.len());
        let Some(Scattered { address, item }) = self.scattered().filter(|_| !bytes.is_empty()) else {
            return Some(Self { address: self.address.wrapping_add(bytes.start), len: bytes.len() });
        };
        let size = item.size();
        let start = address.wrapping_offset(item.extent().wrapping_mul((bytes.start / size) as isize));
        let is_whole = bytes.start.is_multiple_of(size) && bytes.end.is_multiple_of(size);
        // SAFETY: these are some of the items that this buffer's maker answers for.
        is_whole.then(|| unsafe { Self::new(start, bytes.len() / size, item) })
    }

    /// Copies `len` bytes of the packed form, from `offset` on, to `to`.
    ///
    /// # Safety
    /// `offset + len <= self.len()`, and `to` is writable for `len` bytes that are no part of this buffer.
    #[inline]
    pub unsafe fn pack(&self, offset: usize, to: *mut u8, len: usize) {
        // SAFETY: the caller's promise.
        unsafe { self.transfer::<Pack>(offset, to, len) }
    }

    /// Fills `len` bytes of the packed form, from `offset` on, from `from`.
    ///
    /// # Safety
    /// `offset + len <= self.len()`, and `from` is readable for `len` bytes that are no part of this buffer.
    #[inline]
    pub unsafe fn unpack(&self, offset: usize, from: *const u8, len: usize) {
        // SAFETY: the caller's promise; unpacking only reads the packed side.
        unsafe { self.transfer::<Unpack>(offset, from.cast_mut(), len) }
    }

    #[inline]
    unsafe fn transfer<D: Direction>(&self, offset: usize, packed: *mut u8, len: usize) {
        debug_assert!(offset + len <= self.len());
        // SAFETY: the range is inside the buffer, whose maker answers for the memory.
        unsafe {
            match self.scattered() {
                None => D::copy_any(self.address.wrapping_add(offset), packed, len),
                Some(Scattered { address, item }) => {
                    move_array::<D>(&item.geometry().layout, item.extent(), *address, offset, packed, len)
                }
            }
        }
    }

    /// Copies as much of `source` as fits into this buffer.
    #[inline]
    pub fn copy_from(&self, source: &Self) {
        let len = self.len().min(source.len());
        // SAFETY: both hold `len` bytes, and their makers answer for the memory.
        unsafe {
            match (self.contiguous(), source.contiguous()) {
                (Some(to), Some(from)) if to.addr().abs_diff(from.addr()) < len => ptr::copy(from, to, len),
                (Some(to), Some(from)) => copy_bytes(from, to, len),
                (Some(to), None) => source.pack(0, to, len),
                (None, Some(from)) => self.unpack(0, from, len),
                (None, None) => self.copy_in_stages(source, len),
            }
        }
    }

    #[inline(never)]
    fn copy_in_stages(&self, source: &Self, len: usize) {
        let mut stage = MaybeUninit::<[u8; STAGING_BYTES]>::uninit();
        for offset in (0..len).step_by(STAGING_BYTES) {
            let piece = STAGING_BYTES.min(len - offset);
            // SAFETY: the piece lies within both buffers and fits the stage.
            unsafe {
                source.pack(offset, stage.as_mut_ptr().cast(), piece);
                self.unpack(offset, stage.as_ptr().cast(), piece);
            }
        }
    }
}
