//! The cost of one match, in order and in reverse order, as the queues get deeper. It should not grow.

use criterion::{BenchmarkId, Criterion, Throughput};
use keel_pml::matching::{Envelope, Pattern, Posted, Unexpected};
use std::hint::black_box;

fn main() {
    let mut criterion = Criterion::default().configure_from_args();
    for (order, reversed) in [("in order", false), ("reversed", true)] {
        let mut group = criterion.benchmark_group(format!("matching/{order}"));
        for depth in [1, 64, 4096, 65_536] {
            let wanted = || (0..depth).map(move |tag| if reversed { depth - 1 - tag } else { tag });
            group.throughput(Throughput::Elements(depth as u64));
            let mut posted = Posted::default();
            group.bench_function(BenchmarkId::new("posted", depth), |bencher| {
                bencher.iter(|| {
                    (0..depth).for_each(|tag| posted.push(Pattern::new(0, tag), tag));
                    wanted().for_each(|tag| assert!(black_box(posted.take(Envelope::new(0, tag))).is_some()));
                });
            });
            let mut unexpected = Unexpected::default();
            group.bench_function(BenchmarkId::new("unexpected", depth), |bencher| {
                bencher.iter(|| {
                    (0..depth).for_each(|tag| _ = unexpected.push(Envelope::new(0, tag), tag));
                    wanted().for_each(|tag| assert!(black_box(unexpected.take(Pattern::new(0, tag))).is_some()));
                });
            });
        }
    }
    criterion.final_summary();
}
