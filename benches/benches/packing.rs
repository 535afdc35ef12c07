//! Packing and unpacking of common layouts, in pieces of the size that a transport asks for.

use criterion::{Criterion, Throughput};
use keel_datatype::{Block, Buffer, Datatype, Named, Order, Recipe, Slice, Unit};
use std::hint::black_box;

const PIECE: usize = 8192;

fn layouts() -> Vec<(&'static str, Recipe)> {
    let named = |named| Datatype::named(named).clone();
    let (unit, double) = (Unit::Items, || named(Named::Double));
    let vector = |length, stride, item| Recipe::Vector { count: 4096, length, stride, unit, item };
    let scattered = |index: usize| (index * 8 + index * index % 5).cast_signed();
    let ragged = (0..4096).map(|index| Block { length: 1 + index % 3, displacement: scattered(index) });
    let field = |length, displacement, kind| (Block { length, displacement }, named(kind));
    let particle =
        Recipe::Struct(vec![field(3, 0, Named::Double), field(1, 48, Named::Int), field(1, 60, Named::Char)]);
    let slice = |subsize| Slice { size: 66, subsize, start: 1 };
    vec![
        ("column", vector(1, 16, double())),
        ("every_other_int", vector(1, 2, named(Named::Int))),
        ("three_of_eight", vector(3, 8, double())),
        (
            "gather",
            Recipe::IndexedBlock { length: 1, displacements: (0..4096).map(scattered).collect(), unit, item: double() },
        ),
        ("ragged", Recipe::Indexed { blocks: ragged.collect(), unit, item: double() }),
        ("particles", Recipe::Contiguous { count: 4096, item: Datatype::new(particle).unwrap() }),
        ("halo", Recipe::Subarray { slices: vec![slice(64), slice(64), slice(2)], order: Order::C, item: double() }),
    ]
}

fn main() {
    let mut criterion = Criterion::default().configure_from_args();
    for (name, recipe) in layouts() {
        let datatype = Datatype::new(recipe).unwrap();
        let mut memory = vec![1_u8; datatype.span(1).unwrap().end.cast_unsigned()];
        // SAFETY: `memory` holds the type's span, and outlives the buffer.
        let buffer = unsafe { Buffer::new(memory.as_mut_ptr(), 1, &datatype) };
        let mut piece = vec![0_u8; PIECE];
        let piece = black_box(piece.as_mut_ptr());
        let pieces = || (0..buffer.len()).step_by(PIECE).map(|offset| (offset, PIECE.min(buffer.len() - offset)));

        let mut group = criterion.benchmark_group(name);
        group.throughput(Throughput::Bytes(buffer.len() as u64));
        group.bench_function("pack", |bencher| {
            // SAFETY: each piece lies within the buffer and fits `piece`.
            bencher.iter(|| pieces().for_each(|(offset, len)| unsafe { buffer.pack(offset, piece, len) }));
        });
        group.bench_function("unpack", |bencher| {
            // SAFETY: as above.
            bencher.iter(|| pieces().for_each(|(offset, len)| unsafe { buffer.unpack(offset, piece, len) }));
        });
        group.finish();
    }
    criterion.final_summary();
}
