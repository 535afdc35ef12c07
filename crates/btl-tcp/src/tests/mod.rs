//! Tests of the parsers, of connections over loopback, and of hosts made from network namespaces.

mod connections;
mod hosts;
mod properties;

use crate::Tcp;
use keel_base::{Error, ProcessName};
use keel_btl::conformance::{MemorySite, Rig};
use keel_btl::{Header, Payload, Peer, Sink, Site, Transport};
use keel_mca::{Registry, Settings};
use std::sync::Arc;
use std::time::{Duration, Instant};

const LOOPBACK: (&str, &str) = ("btl_tcp_if_include", "127.0.0.1");
const IMPATIENT: (&str, &str) = ("btl_tcp_timeout", "1");

fn settings(pairs: &[(&str, &str)]) -> Settings {
    static REGISTRY: Registry =
        Registry { frameworks: &[&keel_btl::FRAMEWORK], components: &[&crate::COMPONENT], params: &[] };
    Settings::from_pairs(&REGISTRY, pairs).unwrap()
}

keel_btl::conformance_tests!(Rig::with_sites(3, |site| Box::new(crate::open(site, &settings(&[LOOPBACK])).unwrap())));

/// A process, whose peer number is its index.
struct Rank {
    tcp: Tcp,
    heard: Heard,
}

#[derive(Default)]
struct Heard {
    frames: usize,
    is_closed: bool,
    failure: Option<String>,
}

impl Sink for Heard {
    fn admit(&mut self, name: ProcessName) -> Peer {
        Peer(name.index)
    }

    fn receive(&mut self, _: Peer, _: Header, _: &[u8]) -> bool {
        self.frames += 1;
        true
    }

    fn accessed(&mut self, token: u64, _: bool) {
        panic!("access {token} was never started");
    }

    fn closed(&mut self, _: Peer) {
        self.is_closed = true;
    }

    fn failed(&mut self, _: Peer, cause: Error) {
        self.failure = Some(cause.to_string());
    }
}

impl Rank {
    fn open(site: &Arc<MemorySite>, pairs: &[(&str, &str)]) -> Self {
        let mut tcp = crate::open(site.clone(), &settings(pairs)).unwrap();
        (0..site.job_size() as u32).for_each(|index| tcp.connect(Peer(index), ProcessName { job: 0, index }).unwrap());
        Self { tcp, heard: Heard::default() }
    }

    fn send(&mut self, to: u32, len: usize) -> bool {
        self.tcp.send(Peer(to), Header::default(), Payload::bytes(&vec![7; len]))
    }

    /// Sends until there is no room, and says how many frames that was.
    fn flood(&mut self, to: u32) -> usize {
        (0..).take_while(|_| self.send(to, 60_000)).count()
    }

    #[track_caller]
    fn poll_until(&mut self, is_done: impl Fn(&Heard) -> bool) {
        let deadline = Instant::now() + Duration::from_secs(120);
        while !is_done(&self.heard) {
            assert!(Instant::now() < deadline && self.heard.failure.is_none(), "{:?}", self.heard.failure);
            if !self.tcp.poll(&mut self.heard) {
                std::thread::sleep(Duration::from_millis(1));
            }
        }
    }

    /// Sends a frame, which must be the next that the other gets.
    #[track_caller]
    fn tell(&mut self, other: &mut Self, to: u32) {
        let before = other.heard.frames;
        assert!(self.send(to, 8));
        other.poll_until(|heard| heard.frames == before + 1);
    }

    #[track_caller]
    fn fails_with(&mut self, phrases: &[&str]) {
        self.poll_until(|heard| heard.failure.is_some());
        let failure = self.heard.failure.take().unwrap();
        assert!(phrases.iter().all(|phrase| failure.contains(phrase)), "{failure}");
    }
}
