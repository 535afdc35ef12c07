//! How connections begin and end, over loopback.

use super::*;
use crate::setup::door::MOST_STRANGERS;
use crate::setup::handshake::{CHALLENGE, Hello, PROOF};
use keel_btl::Wakeup;
use rustix::event::{PollFd, PollFlags, poll};
use std::io::{ErrorKind, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};

fn pair(pairs: &[(&str, &str)]) -> ([Rank; 2], Vec<Arc<MemorySite>>) {
    let sites = MemorySite::job(2);
    ([0, 1].map(|index| Rank::open(&sites[index], &[&[LOOPBACK], pairs].concat())), sites)
}

fn address_of(site: &MemorySite) -> SocketAddr {
    crate::interfaces::decode(&site.contact(site.name()).unwrap().address).unwrap()[0]
}

/// What the listener says before it hangs up.
fn last_words(mut caller: TcpStream) -> Vec<u8> {
    let mut words = Vec::new();
    caller.set_read_timeout(Some(Duration::from_secs(120))).unwrap();
    let end = caller.read_to_end(&mut words).map_err(|cause| cause.kind());
    assert!(matches!(end, Ok(_) | Err(ErrorKind::ConnectionReset)), "{end:?}");
    words
}

#[test]
fn dials_that_cross_leave_one_connection_and_lose_nothing() {
    for _ in 0..100 {
        let (mut ranks, _) = pair(&[]);
        assert!(ranks[0].send(1, 8) && ranks[1].send(0, 8));
        ranks.iter_mut().for_each(|rank| rank.poll_until(|heard| heard.frames == 1));
    }
}

#[test]
fn a_peer_that_has_done_all_the_talking_hides_no_other_and_still_wakes_a_sleeper() {
    let sites = MemorySite::job(3);
    let [mut listener, mut talker, mut other] = [0, 1, 2].map(|index| Rank::open(&sites[index], &[LOOPBACK]));
    (0..100).for_each(|_| talker.tell(&mut listener, 0));
    other.tell(&mut listener, 0);
    (0..100).for_each(|_| talker.tell(&mut listener, 0));
    while !listener.tcp.prepare_to_sleep() {
        listener.tcp.poll(&mut listener.heard);
    }
    talker.send(0, 8);
    let Wakeup::Descriptor(descriptor) = listener.tcp.wakeup() else { panic!("it has no descriptor") };
    let patience = Duration::from_secs(120).try_into().unwrap();
    assert_eq!(poll(&mut [PollFd::new(&descriptor, PollFlags::IN)], Some(&patience)), Ok(1));
}

#[test]
fn accepted_frames_arrive_though_their_sender_never_calls_again() {
    let ([mut sender, mut receiver], _) = pair(&[]);
    sender.tell(&mut receiver, 1);
    let sent = 1 + sender.flood(1);
    receiver.poll_until(|heard| heard.frames == sent);
}

#[test]
fn a_reader_that_stays_away_for_many_timeouts_is_not_dead() {
    let ([mut sender, mut receiver], _) = pair(&[IMPATIENT]);
    sender.tell(&mut receiver, 1);
    let mut sent = 1;
    for _ in 0..8 {
        sent += sender.flood(1);
        std::thread::sleep(Duration::from_millis(500));
    }
    receiver.poll_until(|heard| heard.frames == sent);
    receiver.tell(&mut sender, 0);
}

#[test]
fn a_close_is_no_failure_even_to_a_peer_that_goes_on_writing() {
    let ([mut early, mut late], _) = pair(&[]);
    late.tell(&mut early, 0);
    assert!(late.send(0, 8) && early.send(1, 8));
    early.tcp.close();
    assert!((0..50).all(|_| late.send(0, 60_000)));
    late.poll_until(|heard| heard.is_closed && heard.frames == 1);
    assert!(late.tcp.is_flushed());
}

#[test]
fn an_end_without_a_close_is_a_failure() {
    let ([mut dying, mut survivor], _) = pair(&[]);
    dying.tell(&mut survivor, 1);
    drop(dying);
    survivor.fails_with(&["ended before MPI_Finalize"]);
    assert!(!survivor.heard.is_closed && survivor.send(0, 8) && survivor.tcp.is_flushed());
}

#[test]
fn another_process_at_the_address_is_not_taken_for_the_peer() {
    let sites = MemorySite::job(3);
    let [mut dialler, mut bystander] = [0, 1].map(|index| Rank::open(&sites[index], &[LOOPBACK]));
    let address = address_of(&sites[1]).to_string();
    sites[2].publish(address.as_bytes());
    dialler.send(2, 8);
    dialler.fails_with(&[&format!("{address}: another process answers there"), "btl_tcp_if_include"]);
    dialler.tell(&mut bystander, 1);
}

#[test]
fn a_listener_that_never_answers_is_remarked_on() {
    let (sites, silent) = (MemorySite::job(2), TcpListener::bind("127.0.0.1:0").unwrap());
    let mut dialler = Rank::open(&sites[0], &[LOOPBACK, IMPATIENT]);
    sites[1].publish(silent.local_addr().unwrap().to_string().as_bytes());
    dialler.send(1, 8);
    dialler.poll_until(|_| !sites[0].notices().is_empty());
    assert!(sites[0].notices()[0].starts_with("still waiting for rank 1 to answer at 127.0.0.1:"));
}

#[test]
fn a_hello_that_is_played_back_admits_nobody() {
    let ([mut dialler, mut listener], sites) = pair(&[]);
    let mut caller = TcpStream::connect(address_of(&sites[1])).unwrap();
    caller.write_all(&Hello::new(sites[1].secret(), sites[0].name(), sites[1].name(), [0; 16]).bytes).unwrap();
    let mut challenge = [0; CHALLENGE];
    caller.read_exact(&mut challenge).unwrap();
    caller.write_all(&challenge[CHALLENGE - PROOF..]).unwrap();
    assert_eq!(last_words(caller), []);
    dialler.tell(&mut listener, 1);
}

#[test]
fn silent_callers_are_bounded_in_number_and_time() {
    for (timeout, count, dropped) in
        [(("btl_tcp_timeout", "60"), 3 * MOST_STRANGERS, 2 * MOST_STRANGERS), (IMPATIENT, 2, 2)]
    {
        let ([mut dialler, mut listener], sites) = pair(&[timeout]);
        let mut callers: Vec<_> = (0..count).map(|_| TcpStream::connect(address_of(&sites[1])).unwrap()).collect();
        dialler.tell(&mut listener, 1);
        for caller in callers.drain(..dropped) {
            // The peer was admitted after them, so those beyond the number are gone already.
            caller.set_nonblocking(count > MOST_STRANGERS).unwrap();
            assert_eq!(last_words(caller), []);
        }
    }
}

#[test]
fn bad_parameters_are_named() {
    let cases: [(&[_], _); 6] = [
        (&[LOOPBACK, ("btl_tcp_if_exclude", "eth0")], "both set"),
        (&[("btl_tcp_if_include", "10.0.0.0/33")], "has \"10.0.0.0/33\""),
        (&[("btl_tcp_if_exclude", "eth0 eth1")], "with commas between"),
        (&[("btl_tcp_if_include", "absent0")], "leaves none of this host's interfaces: lo 127.0.0.1/8"),
        (&[("btl_tcp_port_range", "4")], "set btl_tcp_port_min"),
        (&[("btl_tcp_timeout", "0")], "btl_tcp_timeout is 0"),
    ];
    for (pairs, phrase) in cases {
        let error = crate::open(MemorySite::job(1).remove(0), &settings(pairs)).err().unwrap().to_string();
        assert!(error.contains(phrase), "{error}");
    }
}
