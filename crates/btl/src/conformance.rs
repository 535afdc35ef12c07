//! The contract of [`Transport`] as tests. A transport's crate runs them with [`conformance_tests!`](crate::conformance_tests).
//!
//! A [`Rig`] holds the transports of a whole job in one process and polls them in turn. Frames go from its first
//! process to its last, which are the same for a transport that only reaches itself.

use crate::{Fetch, Header, Payload, Peer, Sink, Transport};
use keel_base::{Error, ProcessName};
use keel_datatype::Buffer;
use std::time::{Duration, Instant};

/// Defines one test for each check of the suite, given an expression that makes a [`Rig`].
#[macro_export]
macro_rules! conformance_tests {
    ($rig:expr) => {
        $crate::conformance_tests!($rig; frames_of_every_size_arrive_whole_and_in_order, all_pairs_talk_at_once,
            a_flood_is_refused_and_loses_nothing, a_waiting_frame_forbids_sleep, an_offered_buffer_can_be_fetched,
            frames_outlive_their_sender);
    };
    ($rig:expr; $($check:ident),+) => {
        $(#[test]
        fn $check() {
            $crate::conformance::$check($rig);
        })+
    };
}

/// The transports of one job.
pub struct Rig {
    nodes: Vec<Node>,
}

struct Node {
    transport: Box<dyn Transport>,
    is_open: bool,
    log: Log,
}

/// What a transport has reported. A process's peer number is its index.
#[derive(Default)]
struct Log {
    frames: Vec<(Peer, Header, Vec<u8>)>,
    fetches: Vec<(u64, bool)>,
    closed: Vec<Peer>,
}

impl Sink for Log {
    fn admit(&mut self, name: ProcessName) -> Peer {
        Peer(name.index)
    }

    fn receive(&mut self, peer: Peer, header: Header, payload: &[u8]) -> bool {
        assert!(!self.closed.contains(&peer), "a frame came after its sender was reported closed");
        self.frames.push((peer, header, payload.to_vec()));
        !self.frames.len().is_multiple_of(7)
    }

    fn fetched(&mut self, token: u64, succeeded: bool) {
        self.fetches.push((token, succeeded));
    }

    fn closed(&mut self, peer: Peer) {
        self.closed.push(peer);
    }

    fn failed(&mut self, peer: Peer, cause: Error) {
        panic!("{peer:?} failed: {cause}");
    }
}

impl Rig {
    /// Opens the transports of processes `0..size` of job 0, and connects each to all that it reaches.
    pub fn new(size: u32, mut open: impl FnMut(ProcessName) -> Box<dyn Transport>) -> Self {
        let names = || (0..size).map(|index| ProcessName { job: 0, index });
        let mut nodes: Vec<_> =
            names().map(|name| Node { transport: open(name), is_open: true, log: Log::default() }).collect();
        for (own, node) in names().zip(&mut nodes) {
            for name in names().filter(|&name| name != own || size == 1) {
                assert!(node.transport.reaches(name), "{own} does not reach {name}");
                node.transport.connect(Peer(name.index), name).unwrap();
            }
        }
        Self { nodes }
    }

    fn last(&self) -> usize {
        self.nodes.len() - 1
    }

    fn poll_until(&mut self, mut done: impl FnMut(&mut Self) -> bool) {
        let deadline = Instant::now() + Duration::from_secs(60);
        while !done(self) {
            assert!(Instant::now() < deadline, "the transport makes no progress");
            for node in self.nodes.iter_mut().filter(|node| node.is_open) {
                node.transport.poll(&mut node.log);
            }
        }
    }

    fn try_send(&mut self, from: usize, to: usize, serial: usize, len: usize) -> bool {
        let (_, header, bytes) = frame(from, serial, len);
        self.nodes[from].transport.send(Peer(to as u32), header, Payload::bytes(&bytes))
    }

    fn send(&mut self, from: usize, to: usize, serial: usize, len: usize) {
        self.poll_until(|rig| rig.try_send(from, to, serial, len));
    }

    /// Asserts that the frames between two processes are exactly those with these lengths.
    fn expect(&mut self, from: usize, to: usize, lengths: &[usize]) {
        let arrived = |rig: &Self| -> Vec<_> {
            rig.nodes[to].log.frames.iter().filter(|frame| frame.0.index() == from).cloned().collect()
        };
        self.poll_until(|rig| rig.nodes[to].log.frames.len() >= lengths.len() && arrived(rig).len() >= lengths.len());
        let sent = lengths.iter().enumerate().map(|(serial, &len)| frame(from, serial, len));
        assert!(arrived(self).into_iter().eq(sent), "the frames from {from} to {to} differ from those sent");
    }
}

fn frame(from: usize, serial: usize, len: usize) -> (Peer, Header, Vec<u8>) {
    let bytes = (0..len).map(|at| (at * 31 + at / 251 + serial) as u8).collect();
    (Peer(from as u32), Header([serial as u64, !(len as u64)]), bytes)
}

/// Every length up to a few cache lines, and the largest that the transport admits at that moment.
pub fn frames_of_every_size_arrive_whole_and_in_order(mut rig: Rig) {
    let to = rig.last();
    let mut lengths = Vec::new();
    for serial in 0..600 {
        let transport = &rig.nodes[0].transport;
        let largest = transport.largest_payload(Peer(to as u32));
        assert!(largest >= transport.limits().payload && transport.limits().payload >= 64);
        lengths.push([serial / 3, largest, serial * 97][serial % 3].min(largest));
        rig.send(0, to, serial, lengths[serial]);
    }
    rig.expect(0, to, &lengths);
}

/// Both directions of every pair begin together, and no frame is put down to the wrong peer.
pub fn all_pairs_talk_at_once(mut rig: Rig) {
    let size = rig.nodes.len();
    let all = (0..size).flat_map(|from| (0..size).map(move |to| (from, to)));
    let pairs: Vec<_> = all.filter(|(from, to)| from != to || size == 1).collect();
    let lengths: Vec<_> = (0..200).map(|serial| serial % 65).collect();
    for (serial, &len) in lengths.iter().enumerate() {
        pairs.iter().for_each(|&(from, to)| rig.send(from, to, serial, len));
    }
    pairs.iter().for_each(|&(from, to)| rig.expect(from, to, &lengths));
}

/// A receiver that does not poll stops its sender within bounded memory.
pub fn a_flood_is_refused_and_loses_nothing(mut rig: Rig) {
    let (to, len) = (rig.last(), rig.nodes[0].transport.limits().payload);
    let most = (32 << 20) / len;
    let accepted = (0..most).take_while(|&serial| rig.try_send(0, to, serial, len)).count();
    assert!(accepted < most, "the transport buffers without bound");
    rig.send(0, to, accepted, len);
    rig.expect(0, to, &vec![len; accepted + 1]);
}

/// An idle transport lets its process sleep, and one with a frame to deliver does not.
pub fn a_waiting_frame_forbids_sleep(mut rig: Rig) {
    let to = rig.last();
    for serial in 0..3 {
        rig.send(0, to, serial, 8);
        rig.expect(0, to, &vec![8; serial + 1]);
        rig.poll_until(|rig| rig.nodes[to].transport.prepare_to_sleep());
    }
    rig.send(0, to, 3, 8);
    rig.nodes[to].is_open = false;
    rig.poll_until(|rig| !rig.nodes[to].transport.prepare_to_sleep());
    rig.nodes[to].is_open = true;
    rig.expect(0, to, &[8; 4]);
}

/// A transport that makes offers can fetch any part of one.
pub fn an_offered_buffer_can_be_fetched(mut rig: Rig) {
    let (to, offset) = (rig.last(), 13);
    let (_, _, mut source) = frame(0, 0, 9 << 20);
    let mut copy = vec![0; source.len() - offset];
    // SAFETY: both vectors outlive the fetch, and are left alone until it is over.
    let [offered, into] = [&mut source, &mut copy].map(|v| unsafe { Buffer::from_raw(v.as_mut_ptr(), v.len()) });
    let Some(offer) = rig.nodes[0].transport.offer(Peer(to as u32), &offered) else { return };
    rig.send(0, to, 0, 0);
    rig.expect(0, to, &[0]);
    assert!(rig.nodes[to].transport.fetch(Fetch { peer: Peer(0), offer, offset, into, token: 77 }));
    rig.poll_until(|rig| !rig.nodes[to].log.fetches.is_empty());
    rig.nodes[0].transport.withdraw(offer);
    assert_eq!(rig.nodes[to].log.fetches, [(77, true)]);
    assert!(copy == source[offset..], "the fetched bytes differ");
}

/// What was sent and flushed arrives although its sender is gone, and the close is reported after it.
pub fn frames_outlive_their_sender(mut rig: Rig) {
    let to = rig.last();
    (0..20).for_each(|serial| rig.send(0, to, serial, 64));
    rig.poll_until(|rig| rig.nodes[0].transport.is_flushed());
    if to != 0 {
        rig.nodes[0].transport.close();
        rig.nodes[0].is_open = false;
        rig.poll_until(|rig| rig.nodes[to].log.closed == [Peer(0)]);
    }
    rig.expect(0, to, &[64; 20]);
}
