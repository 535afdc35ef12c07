//! Moves a range of the packed form by walking the layout tree.
//!
//! Every function takes the memory's address, the packed bytes to `skip`, and `len` bytes at `packed`. Its caller
//! promises that the range lies within the node, and that both sides are valid and apart. Addresses are computed with
//! wrapping arithmetic because the base may be null (`MPI_BOTTOM`) or outside the data.

use super::copy::{self, Direction};
use super::{Layout, Run, Shape};

/// An array of items with this many runs or fewer is moved field by field, so that each loop copies one fixed size.
const FIELDS: usize = 16;
/// The packed bytes moved field by field at a time, so that later fields find their lines in the L1 cache.
const FIELD_BATCH_BYTES: usize = 2048;

/// Moves part of an array of `item`, which is not empty.
pub(crate) unsafe fn array<D: Direction>(
    item: &Layout,
    stride: isize,
    memory: *mut u8,
    skip: usize,
    packed: *mut u8,
    len: usize,
) {
    let place = |index: usize| memory.wrapping_offset(stride.wrapping_mul(index.cast_signed()));
    let cut = Cut::new(item.size, skip, len);
    let (body, tail) = (packed.wrapping_add(cut.head), packed.wrapping_add(len - cut.tail));
    // SAFETY: the three pieces make up the caller's range.
    unsafe {
        if cut.head > 0 {
            node::<D>(item, place(cut.first - 1), cut.head_skip, packed, cut.head);
        }
        if cut.count > 0 {
            whole_items::<D>(item, stride, place(cut.first), body, cut.count);
        }
        if cut.tail > 0 {
            node::<D>(item, place(cut.first + cut.count), 0, tail, cut.tail);
        }
    }
}

/// A range of packed bytes cut at the borders of equal items: the end of one, whole ones, and the start of another.
struct Cut {
    head_skip: usize,
    head: usize,
    first: usize,
    count: usize,
    tail: usize,
}

impl Cut {
    #[inline]
    fn new(item_size: usize, skip: usize, len: usize) -> Self {
        let first = skip.div_ceil(item_size);
        let head = len.min(first * item_size - skip);
        Self {
            head_skip: skip % item_size,
            head,
            first,
            count: (len - head) / item_size,
            tail: (len - head) % item_size,
        }
    }
}

unsafe fn whole_items<D: Direction>(item: &Layout, stride: isize, memory: *mut u8, packed: *mut u8, count: usize) {
    let place = |index: usize| memory.wrapping_offset(stride.wrapping_mul(index.cast_signed()));
    let batch = FIELD_BATCH_BYTES / item.size;
    // SAFETY: each call moves a part of the caller's items.
    unsafe {
        if item.is_run() {
            copy::strided::<D>(memory.wrapping_offset(item.origin), stride, packed, item.size, item.size, count);
        } else if batch.min(count) >= 4 && item.few_runs(FIELDS).is_some() {
            for first in (0..count).step_by(batch) {
                for field in item.few_runs(FIELDS).into_iter().flatten() {
                    let memory = place(first).wrapping_offset(field.displacement);
                    let packed = packed.add(first * item.size + field.start);
                    copy::strided::<D>(memory, stride, packed, item.size, field.len, batch.min(count - first));
                }
            }
        } else {
            for index in 0..count {
                node::<D>(item, place(index), 0, packed.add(index * item.size), item.size);
            }
        }
    }
}

unsafe fn node<D: Direction>(layout: &Layout, memory: *mut u8, skip: usize, packed: *mut u8, len: usize) {
    let memory = memory.wrapping_offset(layout.origin);
    // SAFETY: the caller's promise.
    unsafe {
        match &layout.shape {
            Shape::Run => D::copy_any(memory.wrapping_add(skip), packed, len),
            Shape::Strided { stride, item } => array::<D>(item, *stride, memory, skip, packed, len),
            Shape::Blocks { len: size, displacements } => blocks::<D>(*size, displacements, memory, skip, packed, len),
            Shape::Runs(list) => runs::<D>(list, memory, skip, packed, len),
            Shape::Sequence(parts) => {
                let mut index = parts.partition_point(|(start, _)| *start <= skip) - 1;
                let mut done = 0;
                while done < len {
                    let (start, part) = &parts[index];
                    let inside = skip + done - start;
                    let piece = (part.size - inside).min(len - done);
                    node::<D>(part, memory, inside, packed.add(done), piece);
                    (index, done) = (index + 1, done + piece);
                }
            }
        }
    }
}

unsafe fn blocks<D: Direction>(size: usize, at: &[isize], memory: *mut u8, skip: usize, packed: *mut u8, len: usize) {
    let cut = Cut::new(size, skip, len);
    // SAFETY: the three pieces make up the caller's range.
    unsafe {
        if cut.head > 0 {
            D::copy_any(memory.wrapping_offset(at[cut.first - 1]).wrapping_add(cut.head_skip), packed, cut.head);
        }
        copy::listed::<D>(memory, &at[cut.first..][..cut.count], packed.add(cut.head), size);
        if cut.tail > 0 {
            D::copy_any(memory.wrapping_offset(at[cut.first + cut.count]), packed.add(len - cut.tail), cut.tail);
        }
    }
}

unsafe fn runs<D: Direction>(list: &[Run], memory: *mut u8, skip: usize, packed: *mut u8, len: usize) {
    let first = if skip == 0 { 0 } else { list.partition_point(|run| run.start <= skip) - 1 };
    let end = skip + len;
    for run in list[first..].iter().take_while(|run| run.start < end) {
        let (from, to) = (run.start.max(skip), end.min(run.start + run.len));
        let place = memory.wrapping_offset(run.displacement).wrapping_add(from - run.start);
        // SAFETY: `from..to` is where the run meets the caller's range.
        unsafe { copy::any_length::<D>(place, packed.add(from - skip), to - from) };
    }
}
