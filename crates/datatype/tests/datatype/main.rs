//! Tests of datatypes through the crate's public interface.

mod external;
mod limits;
mod model;
mod reductions;
mod type_maps;

use keel_datatype::{Buffer, Datatype, Named};

fn named(named: Named) -> Datatype {
    Datatype::named(named).clone()
}

/// `count` items of `datatype` whose displacement zero is `origin` bytes into `memory`.
fn buffer_in(memory: &mut [u8], origin: isize, count: usize, datatype: &Datatype) -> Buffer {
    let span = datatype.span(count).unwrap();
    assert!(span.is_empty() || (origin + span.start >= 0 && origin + span.end <= memory.len() as isize));
    // SAFETY: the span lies within `memory`, which each test keeps, and leaves alone, while it uses the buffer.
    unsafe { Buffer::new(memory.as_mut_ptr().wrapping_offset(origin), count, datatype) }
}

fn packed_range(buffer: &Buffer, offset: usize, len: usize) -> Vec<u8> {
    assert!(offset + len <= buffer.len());
    let mut packed = vec![0xee; len + 2];
    // SAFETY: the range is in the buffer, and fits between the two guard bytes.
    unsafe { buffer.pack(offset, packed[1..].as_mut_ptr(), len) };
    assert_eq!((packed.remove(0), packed.pop()), (0xee, Some(0xee)));
    packed
}
