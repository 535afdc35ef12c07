//! A job's transports in one process, and a record of what each has reported.

use super::MemorySite;
use crate::{Header, Payload, Peer, Sink, Site, Transport, Wakeup};
use keel_base::{Error, ProcessName};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use std::sync::Arc;
use std::time::{Duration, Instant};

/// The transports of one job.
pub struct Rig {
    pub(super) nodes: Vec<Node>,
    /// Whether an idle process sleeps until its descriptor is readable.
    pub(super) lets_sleep: bool,
    pub(super) expects_one_sided: bool,
}

pub(super) struct Node {
    pub transport: Box<dyn Transport>,
    pub is_open: bool,
    /// Its last poll found nothing.
    is_drowsy: bool,
    is_asleep: bool,
    pub log: Log,
}

impl Node {
    /// Whether its descriptor, if it has one, is readable.
    pub fn is_signalled(&self) -> Option<bool> {
        let Wakeup::Descriptor(descriptor) = self.transport.wakeup() else { return None };
        let mut watched = [PollFd::from_borrowed_fd(descriptor, PollFlags::IN)];
        Some(poll(&mut watched, Some(&Timespec::default())) == Ok(1))
    }

    /// A process that is told not to sleep polls again, whatever its descriptor says.
    pub fn falls_asleep(&mut self) -> bool {
        self.is_asleep = self.transport.prepare_to_sleep();
        self.is_asleep
    }

    fn take_turn(&mut self, may_sleep: bool) {
        if !self.is_asleep {
            let busy = self.transport.poll(&mut self.log);
            self.is_asleep = may_sleep && !busy && self.is_drowsy && self.transport.prepare_to_sleep();
            self.is_drowsy = !busy;
        } else if self.is_signalled() != Some(false) {
            (self.is_asleep, self.is_drowsy) = (false, false);
        }
    }
}

/// What a transport has reported. A process's peer number is its index.
#[derive(Default)]
pub(super) struct Log {
    pub frames: Vec<(Peer, Header, Vec<u8>)>,
    pub accesses: Vec<(u64, bool)>,
    pub closed: Vec<Peer>,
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

    fn accessed(&mut self, token: u64, succeeded: bool) {
        self.accesses.push((token, succeeded));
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
        let mut nodes: Vec<_> = names()
            .map(|name| Node {
                transport: open(name),
                is_open: true,
                is_drowsy: false,
                is_asleep: false,
                log: Log::default(),
            })
            .collect();
        for (own, node) in names().zip(&mut nodes) {
            for name in names().filter(|&name| name != own || size == 1) {
                assert_eq!(node.transport.reaches(name), Ok(()), "{own} does not reach {name}");
                node.transport.connect(Peer(name.index), name).unwrap();
            }
        }
        Self { nodes, lets_sleep: false, expects_one_sided: false }
    }

    /// The same for a transport between hosts. Each process has a host of its own.
    pub fn with_sites(size: u32, mut open: impl FnMut(Arc<dyn Site>) -> Box<dyn Transport>) -> Self {
        let sites = MemorySite::job(size);
        Self::new(size, |name| open(sites[name.index as usize].clone()))
    }

    /// Makes it a failure to decline an offer, an exposure or an atomic operation, all of which a transport may do.
    pub fn expecting_one_sided_access(self) -> Self {
        Self { expects_one_sided: true, ..self }
    }

    pub(super) fn last(&self) -> usize {
        self.nodes.len() - 1
    }

    pub(super) fn poll_until(&mut self, mut done: impl FnMut(&mut Self) -> bool) {
        let deadline = Instant::now() + Duration::from_secs(60);
        while !done(self) {
            assert!(Instant::now() < deadline, "the transport makes no progress");
            for node in self.nodes.iter_mut().filter(|node| node.is_open) {
                node.take_turn(self.lets_sleep);
            }
        }
    }

    pub(super) fn try_send(&mut self, from: usize, to: usize, serial: usize, len: usize) -> bool {
        let (_, header, bytes) = frame(from, serial, len);
        self.nodes[from].transport.send(Peer(to as u32), header, Payload::bytes(&bytes))
    }

    pub(super) fn send(&mut self, from: usize, to: usize, serial: usize, len: usize) {
        let (_, header, bytes) = frame(from, serial, len);
        self.call_until(from, |transport| transport.send(Peer(to as u32), header, Payload::bytes(&bytes)));
    }

    /// Wakes a process for a call, and repeats the call whenever the process is awake, until it succeeds.
    pub(super) fn call_until(&mut self, at: usize, mut call: impl FnMut(&mut dyn Transport) -> bool) {
        self.nodes[at].is_asleep = false;
        self.poll_until(|rig| !rig.nodes[at].is_asleep && call(&mut *rig.nodes[at].transport));
    }

    /// Asserts that the frames between two processes are exactly those with these lengths.
    pub(super) fn expect(&mut self, from: usize, to: usize, lengths: &[usize]) {
        let arrived = |rig: &Self| -> Vec<_> {
            rig.nodes[to].log.frames.iter().filter(|frame| frame.0.index() == from).cloned().collect()
        };
        self.poll_until(|rig| rig.nodes[to].log.frames.len() >= lengths.len() && arrived(rig).len() >= lengths.len());
        let sent = lengths.iter().enumerate().map(|(serial, &len)| frame(from, serial, len));
        assert!(arrived(self).into_iter().eq(sent), "the frames from {from} to {to} differ from those sent");
    }
}

pub(super) fn frame(from: usize, serial: usize, len: usize) -> (Peer, Header, Vec<u8>) {
    let bytes = (0..len).map(|at| (at * 31 + at / 251 + serial) as u8).collect();
    (Peer(from as u32), Header(serial as u64, !(len as u64)), bytes)
}
