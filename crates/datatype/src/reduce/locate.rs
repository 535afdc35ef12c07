//! `MPI_MINLOC` and `MPI_MAXLOC`: the extreme value with its index, and the lower index among equals.
//!
//! Only the two fields of a pair are touched, never its padding, which the last pair of a buffer may lack.

use super::number::{self, Number, with_number};
use crate::named::Element;
use std::ptr;

type Loop = unsafe fn(&Locator, left: *const u8, right: *const u8, out: *mut u8, count: usize);

/// A reduction on pairs. The loop is compiled for each type of value; indices matter only in ties.
#[derive(Clone, Copy)]
pub(super) struct Locator {
    run: Loop,
    index_is_less: unsafe fn(*const u8, *const u8) -> bool,
    index_size: usize,
}

impl Locator {
    pub(super) fn new<const MAX: bool>(value: Element, index: Element) -> Self {
        Self {
            run: with_number!(value.format, |T| locate::<T, MAX>),
            index_is_less: with_number!(index.format, |T| is_less::<T>),
            index_size: index.size(),
        }
    }

    /// # Safety
    /// Each address holds `count` pairs, and `out` is one of the other two or overlaps neither.
    pub(super) unsafe fn apply(&self, left: *const u8, right: *const u8, out: *mut u8, count: usize) {
        // SAFETY: the caller's promise.
        unsafe { (self.run)(self, left, right, out, count) }
    }
}

unsafe fn is_less<T: Number>(left: *const u8, right: *const u8) -> bool {
    // SAFETY: the caller gives the addresses of two numbers.
    unsafe { left.cast::<T>().read_unaligned().less(right.cast::<T>().read_unaligned()) }
}

unsafe fn locate<T: Number, const MAX: bool>(
    how: &Locator,
    left: *const u8,
    right: *const u8,
    out: *mut u8,
    count: usize,
) {
    // Both fields are aligned to their sizes, which are powers of two.
    let index_at = size_of::<T>().max(how.index_size);
    for pair in 0..count {
        let at = pair * 2 * index_at;
        // SAFETY: each address holds `count` pairs.
        unsafe {
            let (left, right, out) = (left.add(at), right.add(at), out.add(at));
            let (a, b) = (left.cast::<T>().read_unaligned(), right.cast::<T>().read_unaligned());
            let left_wins = match a.equal(b) {
                true => (how.index_is_less)(left.add(index_at), right.add(index_at)),
                false if MAX => b.less(a),
                false => a.less(b),
            };
            let winner = if left_wins { left } else { right };
            ptr::copy(winner, out, size_of::<T>());
            match how.index_size {
                // The usual `int`, as one move.
                4 => ptr::copy(winner.add(index_at), out.add(index_at), 4),
                size => ptr::copy(winner.add(index_at), out.add(index_at), size),
            }
        }
    }
}
