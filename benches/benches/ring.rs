//! A frame into a shared-memory ring and out again, on one core: the transport's own cost, without any cache miss.

use criterion::{BenchmarkId, Criterion};
use keel_base::{Error, Members, ProcessName};
use keel_btl::{FRAMEWORK, Header, Payload, Peer, Sink, Transport};
use keel_btl_shm::{COMPONENT, Host, Shm};
use keel_mca::{Registry, Settings};
use std::hint::black_box;

struct Discard;

impl Sink for Discard {
    fn admit(&mut self, _: ProcessName) -> Peer {
        Peer(0)
    }

    fn receive(&mut self, _: Peer, header: Header, payload: &[u8]) -> bool {
        black_box((header, payload));
        true
    }

    fn accessed(&mut self, _: u64, _: bool) {}

    fn closed(&mut self, _: Peer) {}

    fn failed(&mut self, _: Peer, cause: Error) {
        panic!("{cause}");
    }
}

fn main() {
    static REGISTRY: Registry = Registry { frameworks: &[&FRAMEWORK], components: &[&COMPONENT], params: &[] };
    let name = ProcessName { job: 0, index: 0 };
    let memory = keel_bootstrap::new_host_memory().unwrap();
    let host = Host { memory, members: Members::run(name, 1), name, crowded: false, launcher_pid: None };
    let mut shm = Shm::open(host, &Settings::from_pairs(&REGISTRY, &[]).unwrap()).unwrap();
    shm.connect(Peer(0), name).unwrap();

    let mut criterion = Criterion::default().configure_from_args();
    for len in [8, 256, 4096] {
        let bytes = vec![1; len];
        criterion.bench_with_input(BenchmarkId::new("ring", len), &bytes, |bencher, bytes| {
            bencher.iter(|| {
                assert!(shm.send(Peer(0), Header::default(), Payload::bytes(black_box(bytes))));
                shm.poll_into(&mut Discard)
            });
        });
    }
    criterion.final_summary();
}
