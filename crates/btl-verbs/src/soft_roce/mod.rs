//! The transport on a real device. These run one at a time, as root of the soft-RoCE guest, which has no other network.

mod faults;
mod memory;
mod ports;

use crate::{PLUGIN, Verbs, open};
use keel_base::{Error, ProcessName};
use keel_btl::conformance::{MemorySite, Rig};
use keel_btl::{Access, FRAMEWORK, Header, Offer, Operation, Payload, Peer, Sink, Site, Start, Transport};
use keel_btl_plugin::Plugin;
use keel_btl_plugin::bundled::verbs::COMPONENT;
use keel_datatype::Buffer;
use keel_mca::{Registry, Settings};
use std::sync::Arc;
use std::time::{Duration, Instant};

type Pairs<'a> = &'a [(&'a str, &'a str)];

fn settings(pairs: Pairs<'_>) -> Settings {
    static REGISTRY: Registry = Registry { frameworks: &[&FRAMEWORK], components: &[&COMPONENT], params: &[] };
    Settings::from_pairs(&REGISTRY, pairs).unwrap()
}

fn rig(size: u32, pairs: Pairs<'_>) -> Rig {
    // SAFETY: the table is this crate's own.
    let open = |site| unsafe { Plugin::open(&PLUGIN, &COMPONENT, site, &settings(pairs)) };
    Rig::with_sites(size, |site| Box::new(open(site).unwrap())).expecting_one_sided_access()
}

mod by_default {
    keel_btl::conformance_tests!(super::rig(3, &[]));
}

/// Two senders oversubscribe a receive queue, and nothing is inlined.
mod with_few_buffers {
    keel_btl::conformance_tests!(super::rig(
        3,
        &[("btl_verbs_receive_buffers", "4"), ("btl_verbs_max_inline", "0"), ("btl_verbs_rdma_piece", "64k")]
    ));
}

/// The completion queue has to grow.
mod with_many_peers {
    keel_btl::conformance_tests!(super::rig(7, &[("btl_verbs_receive_buffers", "16")]); all_pairs_talk_at_once);
}

#[derive(Default)]
struct Log {
    frames: usize,
    accesses: Vec<bool>,
    failures: Vec<(Peer, String)>,
}

impl Sink for Log {
    fn admit(&mut self, name: ProcessName) -> Peer {
        Peer(name.index)
    }

    fn receive(&mut self, _: Peer, _: Header, _: &[u8]) -> bool {
        self.frames += 1;
        true
    }

    fn accessed(&mut self, _: u64, succeeded: bool) {
        self.accesses.push(succeeded);
    }

    fn closed(&mut self, peer: Peer) {
        panic!("{peer:?} was reported closed");
    }

    fn failed(&mut self, peer: Peer, cause: Error) {
        self.failures.push((peer, cause.to_string()));
    }
}

struct Node {
    verbs: Verbs,
    site: Arc<MemorySite>,
    log: Log,
}

impl Node {
    fn counter(&self, wanted: &str) -> u64 {
        let mut found = None;
        self.verbs.counters(&mut |name, value| found = found.or((name == wanted).then_some(value)));
        found.unwrap()
    }

    fn connect(&mut self, index: u32) -> keel_base::Result<()> {
        self.verbs.connect(Peer(index), ProcessName { index, ..self.site.name() })
    }
}

/// Processes that have not yet spoken. Unlike a `Rig`, it expects failures.
struct Job(Vec<Node>);

impl Job {
    fn new(each: &[Pairs<'_>]) -> Self {
        let node = |(site, pairs): (Arc<MemorySite>, &Pairs<'_>)| Node {
            verbs: open(site.clone(), &settings(pairs)).unwrap(),
            site,
            log: Log::default(),
        };
        Self(MemorySite::job(each.len() as u32).into_iter().zip(each).map(node).collect())
    }

    fn poll_until(&mut self, mut done: impl FnMut(&mut [Node]) -> bool) {
        let deadline = Instant::now() + Duration::from_secs(60);
        while !done(&mut self.0) {
            assert!(Instant::now() < deadline, "the transport makes no progress");
            self.0.iter_mut().for_each(|node| _ = node.verbs.poll(&mut node.log));
        }
    }

    /// Delivers one frame from the first process.
    fn talk_to(&mut self, to: u32) {
        let before = self.0[to as usize].log.frames;
        self.0[0].connect(to).unwrap();
        self.poll_until(|nodes| nodes[0].verbs.send(Peer(to), Header::default(), Payload::bytes(b"hello")));
        self.poll_until(|nodes| nodes[to as usize].log.frames > before);
    }

    /// Carries out an access from the first process to the second, and says whether it succeeded.
    fn access(&mut self, operation: Operation, offer: Offer, memory: &mut [u8]) -> bool {
        let access = Access { peer: Peer(1), offer, offset: 0, local: lend(memory), operation, token: 0 };
        assert_eq!(self.0[0].verbs.access(access), Start::Started);
        self.poll_until(|nodes| !nodes[0].log.accesses.is_empty());
        self.0[0].log.accesses.remove(0)
    }
}

fn lend(memory: &mut [u8]) -> Buffer {
    // SAFETY: each test keeps its memory, and leaves it alone while the transport has it.
    unsafe { Buffer::from_raw(memory.as_mut_ptr(), memory.len()) }
}

#[track_caller]
fn assert_says(text: &str, phrases: &[&str]) {
    phrases.iter().for_each(|phrase| assert!(text.contains(phrase), "{phrase:?} is not in {text:?}"));
}

#[test]
fn only_peers_that_talk_get_a_connection() {
    let mut job = Job::new(&[&[], &[], &[]]);
    job.talk_to(2);
    assert_eq!([0, 1, 2].map(|at| job.0[at].counter("connections")), [1, 0, 1]);
}

#[test]
fn a_stream_shares_its_completions_credit_messages_and_reposts() {
    let mut job = Job::new(&[&[], &[]]);
    (0..640).for_each(|_| job.talk_to(1));
    assert_eq!(job.0[0].counter("inline_frames"), 640);
    job.poll_until(|nodes| nodes[0].verbs.is_flushed());
    assert!((20..=21).contains(&job.0[0].counter("send_completions")));
    assert_eq!(["credit_messages", "reposts"].map(|name| job.0[1].counter(name)), [20, 20]);
}
