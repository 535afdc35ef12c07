//! Reduction kernels on operands that fit the L1 cache and on operands that do not, and the cost of choosing one.

use criterion::{BenchmarkId, Criterion, Throughput};
use keel_datatype::{Datatype, Named, Op, Operator};
use std::hint::black_box;

const CASES: [(Operator, Named); 7] = [
    (Operator::Sum, Named::Double),
    (Operator::Sum, Named::Int),
    (Operator::Max, Named::Float),
    (Operator::BitXor, Named::Long),
    (Operator::And, Named::Int),
    (Operator::Product, Named::CDoubleComplex),
    (Operator::MaxLoc, Named::DoubleInt),
];

fn main() {
    let mut criterion = Criterion::default().configure_from_args();
    for (operator, named) in CASES {
        let datatype = Datatype::named(named);
        let reducer = Op::Predefined(operator).bind(datatype).unwrap();
        let mut group = criterion.benchmark_group(operator.name());
        for bytes in [8 << 10, 1 << 20] {
            // With zeros on the right, no result drifts into infinities or subnormal numbers.
            let (input, mut inout) = (vec![0x3f_u8; bytes], vec![0_u8; bytes]);
            let count = bytes / datatype.extent().cast_unsigned();
            group.throughput(Throughput::Bytes(bytes as u64));
            group.bench_function(BenchmarkId::new(named.name(), bytes), |bencher| {
                // SAFETY: both vectors hold `count` items.
                bencher.iter(|| unsafe { reducer.apply(black_box(input.as_ptr()), inout.as_mut_ptr(), count) });
            });
        }
        group.finish();
    }
    criterion.bench_function("bind_and_apply_one", |bencher| {
        let (input, mut inout) = (1_f64, 0_f64);
        bencher.iter(|| {
            let reducer = Op::Predefined(black_box(Operator::Sum)).bind(black_box(Datatype::named(Named::Double)));
            // SAFETY: each is one item.
            unsafe { reducer.unwrap().apply((&raw const input).cast(), (&raw mut inout).cast(), 1) }
        });
    });
    criterion.final_summary();
}
