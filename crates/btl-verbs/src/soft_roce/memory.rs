//! How long registrations last, and what they allow.

use super::*;
use rustix::process::{Resource, Rlimit, setrlimit};
use rustix::thread::{CapabilitySet, CapabilitySets, capabilities, set_capabilities};

const LEN: usize = 3 << 20;

fn connected() -> Job {
    let mut job = Job::new(&[&[], &[]]);
    job.talk_to(1);
    job
}

#[test]
fn a_registration_is_shared_while_it_is_held_and_no_longer() {
    let (mut job, mut source, mut copy) = (connected(), vec![1; LEN], vec![0; LEN]);
    let [first, second] = [(); 2].map(|()| job.0[1].verbs.offer(Peer(0), &lend(&mut source)).unwrap());
    assert_eq!(job.0[1].counter("registrations"), 1);
    job.0[1].verbs.withdraw(first);
    assert!(job.access(Operation::Get, second, &mut copy) && copy == source);
    assert_eq!(["registrations", "copied_rdma_bytes"].map(|name| job.0[0].counter(name)), [3, 0]);
    job.0[1].verbs.withdraw(second);
    assert!(!job.access(Operation::Get, second, &mut copy));
    assert_says(&job.0[0].log.failures[0].1, &["remote access error"]);
}

#[test]
fn an_offer_cannot_be_written() {
    let (mut job, mut source) = (connected(), vec![1; LEN]);
    let offer = job.0[1].verbs.offer(Peer(0), &lend(&mut source)).unwrap();
    assert!(!job.access(Operation::Put, offer, &mut [2; 100]));
    assert_eq!(source[..100], [1; 100]);
}

#[test]
fn memory_that_cannot_be_registered_is_copied() {
    // For this thread alone, and first, since a device refuses a caller whose credentials have changed.
    let sets = capabilities(None).unwrap();
    set_capabilities(None, CapabilitySets { effective: sets.effective - CapabilitySet::IPC_LOCK, ..sets }).unwrap();
    let (mut job, mut window) = (connected(), vec![0; 100_000]);
    let offer = job.0[1].verbs.expose(&lend(&mut window)).unwrap();
    let mut bytes: Vec<_> = (0..window.len()).map(|at| (at % 251) as u8).collect();
    let mut copy = vec![0; window.len()];
    limit_locked_memory(Some(0));
    let succeeded = job.access(Operation::Put, offer, &mut bytes) && job.access(Operation::Get, offer, &mut copy);
    limit_locked_memory(None);
    assert!(succeeded && window == bytes && copy == bytes);
    assert_eq!(job.0[0].counter("copied_rdma_bytes"), 200_000);
    let [notice] = &job.0[0].site.notices()[..] else { panic!("not one notice") };
    assert_says(notice, &["(ulimit -l) on localhost is 0 KiB"]);
}

fn limit_locked_memory(current: Option<u64>) {
    setrlimit(Resource::Memlock, Rlimit { current, maximum: None }).unwrap();
}
