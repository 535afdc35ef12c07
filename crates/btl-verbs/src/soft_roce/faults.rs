//! Stray datagrams, and peers that are silent or gone.

use super::*;
use crate::address::Address;
use crate::greeting::Greeting;
use crate::handshake::Step;
use crate::ibv::{Completion, CompletionQueue, DatagramPair, Endpoint, Path, Pool, Route};
use crate::selection::{self, Candidate};

const IMPATIENT: Pairs<'_> = &[("btl_verbs_ack_timeout", "14")];

/// Sends a datagram to a process of the test's own job, from a queue pair that belongs to none.
fn send_stray(from: &Candidate, to: &Address, bytes: &[u8]) -> std::io::Result<()> {
    let (gid, port, gid_index, mtu) = (to.gid.octets(), from.number, from.gid.index, to.mtu);
    let path = Path {
        gid,
        lid: 0,
        port,
        gid_index,
        service_level: 0,
        traffic_class: 0,
        mtu,
        reads: 0,
        ack_timeout: 0,
        is_global: true,
    };
    let (route, pool) = (Route::new(&from.device, &path)?, Pool::new(&from.device, 4096)?);
    let completions = CompletionQueue::new(&from.device, 1)?;
    let pair = DatagramPair::new(&completions, 1, port, 0, 1)?;
    let span = pool.span(pool.parts(4096).next().unwrap(), bytes.len());
    // SAFETY: the span holds the bytes, and it and the route outlive the pair.
    unsafe {
        span.start().copy_from_nonoverlapping(bytes.as_ptr(), bytes.len());
        pair.send(0, span, &route, to.datagram_pair, to.datagram_key)?;
    }
    while completions.poll(&mut [Completion::default()]) == Some(0) {}
    Ok(())
}

#[test]
fn stray_datagrams_do_no_harm() {
    let mut job = Job::new(&[&[], &[]]);
    let [from, to] = [0, 1].map(|at| job.0[at].site.name());
    let contact = job.0[0].site.contact(to).unwrap();
    let address = Address::decode(&contact.address).unwrap();
    let greeting = Greeting { from, to, step: Step::Call, endpoint: Endpoint { number: 99, sequence: 0 } };
    let (of_another_job, misdirected) =
        (greeting.seal(&[7; 32]), Greeting { to: from, ..greeting }.seal(&contact.secret));
    let strays = [vec![1], vec![0; Greeting::LEN], vec![0xff; 89], vec![0xff; 4096], of_another_job, misdirected];
    for (count, bytes) in (1..).zip(strays) {
        selection::open_best(&settings(&[]), |port| Ok(send_stray(port, &address, &bytes))).unwrap().unwrap();
        job.poll_until(|nodes| nodes[1].counter("stray_datagrams") == count);
    }
    assert_eq!(job.0[1].counter("connections"), 0);
    job.talk_to(1);
}

#[test]
fn a_peer_that_vanishes_fails_alone() {
    let mut job = Job::new(&[IMPATIENT, &[], &[]]);
    job.talk_to(1);
    job.talk_to(2);
    job.0.pop();
    assert!(job.0[0].verbs.send(Peer(2), Header::default(), Payload::bytes(&[0; 1000])));
    job.poll_until(|nodes| !nodes[0].log.failures.is_empty());
    job.talk_to(1);
    job.poll_until(|nodes| nodes[0].verbs.is_flushed());
    let [(Peer(2), cause)] = &job.0[0].log.failures[..] else { panic!("{:?}", job.0[0].log.failures) };
    assert_says(cause, &["retry counter exceeded", "btl_verbs_ack_timeout"]);
    assert_eq!(cause.matches("rxe0:1 GID 1 (RoCE v2 over IPv4, 192.0.2.1)").count(), 2, "{cause}");
}

#[test]
fn a_sender_without_credit_tells_a_busy_peer_from_a_dead_one() {
    let mut job = Job::new(&[IMPATIENT, &[]]);
    job.talk_to(1);
    let computing = job.0.pop();
    while job.0[0].verbs.send(Peer(1), Header::default(), Payload::bytes(&[])) {}
    job.poll_until(|nodes| nodes[0].verbs.is_flushed());
    let before = job.0[0].counter("send_completions");
    job.poll_until(|nodes| nodes[0].counter("send_completions") > before);
    assert_eq!(job.0[0].log.failures, []);
    drop(computing);
    job.poll_until(|nodes| !nodes[0].log.failures.is_empty());
    assert_says(&job.0[0].log.failures[0].1, &["retry counter exceeded"]);
}

#[test]
fn an_access_to_a_dead_peer_is_reported_once() {
    let mut job = Job::new(&[IMPATIENT, &[]]);
    let (mut source, mut copy) = (vec![1; 8 << 20], vec![0; 8 << 20]);
    job.talk_to(1);
    let offer = job.0[1].verbs.offer(Peer(0), &lend(&mut source)).unwrap();
    job.0.pop();
    assert!(!job.access(Operation::Get, offer, &mut copy));
    job.poll_until(|nodes| nodes[0].verbs.prepare_to_sleep());
    assert_eq!((job.0[0].log.accesses.len(), job.0[0].log.failures.len()), (0, 1));
}

#[test]
fn a_silent_peer_is_mentioned_and_still_awaited() {
    let mut job = Job::new(&[&[("btl_verbs_connect_notice", "0.1")], &[]]);
    let computing = job.0.pop().unwrap();
    job.0[0].connect(1).unwrap();
    job.poll_until(|nodes| !nodes[0].site.notices().is_empty());
    job.0.push(computing);
    job.talk_to(1);
    let [notice] = &job.0[0].site.notices()[..] else { panic!("more than one notice") };
    assert_eq!(notice.matches("192.0.2.1").count(), 2, "{notice}");
}

#[test]
fn a_connect_timeout_names_both_ends() {
    let mut job = Job::new(&[&[("btl_verbs_connect_timeout", "0.1")], &[]]);
    job.0.pop();
    job.0[0].connect(1).unwrap();
    job.poll_until(|nodes| !nodes[0].log.failures.is_empty());
    let cause = &job.0[0].log.failures[0].1;
    assert_says(cause, &["no answer in 100ms", "btl_verbs_gid_index"]);
    assert_eq!(cause.matches("192.0.2.1").count(), 2, "{cause}");
}
