//! Properties of the stream, the handshake and the lists of interfaces.

use crate::interfaces::{self, Filter, Interface, Subnet};
use crate::links::offers::Offers;
use crate::setup::handshake::{Challenge, Hello};
use crate::setup::port::{read_name, write_name};
use crate::stream::{Arrival, Inbox, LARGEST_PAYLOAD, Outbox, Record, Spares};
use keel_base::ProcessName;
use keel_btl::{Header, Peer};
use keel_datatype::Buffer;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use std::io::{IoSlice, Read, Write};
use std::net::{IpAddr, SocketAddr};

/// Each test keeps the memory alive, and leaves it alone while the buffer is in use.
fn lend(memory: &mut [u8]) -> Buffer {
    // SAFETY: as above.
    unsafe { Buffer::from_raw(memory.as_mut_ptr(), memory.len()) }
}

/// Feeds a stream to an inbox in pieces of these sizes, until it ends or is found to be garbage.
fn parse(mut stream: &[u8], cuts: &[usize], mut inbox: Inbox, mut take: impl FnMut(Arrival<'_>)) {
    let (mut spares, mut cuts) = (Spares::new(), cuts.iter().cycle());
    while !stream.is_empty() {
        let mut piece = &stream[..stream.len().min(*cuts.next().unwrap())];
        let count = inbox.fill(&mut spares, |parts| piece.read_vectored(parts)).unwrap();
        assert!(count > 0, "the inbox offers no room");
        stream = &stream[count..];
        while let Some(arrival) = inbox.next() {
            if arrival == Arrival::Garbage {
                return;
            }
            take(arrival);
        }
        inbox.release(&mut spares);
    }
}

fn sizes(least: usize) -> impl Strategy<Value = usize> {
    prop_oneof![least..50, least..2000, LARGEST_PAYLOAD - 30..=LARGEST_PAYLOAD]
}

fn interface(name: &str, subnet: &str) -> Interface {
    Interface { name: name.into(), subnet: Subnet::parse(subnet).unwrap() }
}

fn host() -> [Interface; 5] {
    [
        ("lo", "127.0.0.1/8"),
        ("eth0", "10.1.0.5/24"),
        ("eth0:1", "10.2.0.5/24"),
        ("docker0", "172.17.0.1/16"),
        ("ib0", "fd00::5/64"),
    ]
    .map(|(name, subnet)| interface(name, subnet))
}

#[test]
fn lists_choose_by_name_and_subnet() {
    for (include, exclude, expected) in [
        ("", "", "eth0 eth0:1 docker0 ib0"),
        (" ib0 ,, eth0,", "", "ib0 eth0 eth0:1"),
        ("10.2.9.9/16,absent0", "", "eth0:1"),
        ("::/0", "", "ib0"),
        ("lo", "", "lo"),
        ("lo,eth0:1", "", "eth0:1"),
        ("", "docker0,10.1.0.5", "eth0:1 ib0"),
    ] {
        let chosen = Filter::parse(include, exclude).unwrap().select(&host()).unwrap();
        assert_eq!(chosen.into_iter().map(|it| it.name).collect::<Vec<_>>().join(" "), expected);
    }
}

#[test]
fn a_shared_subnet_is_tried_first_and_an_own_address_last() {
    let mut addresses = interfaces::decode(b"172.17.0.1:9 192.0.2.1:9 [fd00::6]:9 10.1.0.6:9").unwrap();
    interfaces::order(&mut addresses, &host());
    assert_eq!(interfaces::encode(&addresses), b"[fd00::6]:9 10.1.0.6:9 192.0.2.1:9 172.17.0.1:9");
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 128, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn a_port_name_fits_and_reads_back_unless_it_is_cut(secret: [u8; 32], hosts in vec(any::<(IpAddr, u16)>(), 1..24), cut: usize) {
        let addresses: Vec<_> = hosts.into_iter().map(SocketAddr::from).collect();
        let name = write_name(&secret, &addresses);
        prop_assert!(name.len() < 1024 && name.bytes().all(|byte| byte.is_ascii_graphic()));
        let expected = Some((secret, addresses.into_iter().take(16).collect()));
        prop_assert_eq!(read_name(&format!("\u{feff} {}\r\n", name.to_uppercase())), expected);
        prop_assert_eq!(read_name(&name[..cut % name.len()]), None);
    }

    #[test]
    fn records_survive_any_cutting_at_both_ends(
        records in vec((any::<bool>(), sizes(0)), 0..12),
        cuts in vec(prop_oneof![sizes(1), Just(1 << 20)], 1..6).prop_map(|cuts| [cuts, vec![999]].concat()),
    ) {
        let body = |at: usize, len| (0..=250).cycle().skip(at).take(len).collect::<Vec<u8>>();
        let len_of = |&(is_frame, len): &(bool, usize)| if is_frame { len } else { 3 * len + 1 };
        let mut bodies: Vec<_> = records.iter().enumerate().map(|(at, record)| body(at, len_of(record))).collect();
        let mut copies: Vec<_> = bodies.iter().map(|body| vec![0; body.len()]).collect();
        let (mut outbox, mut inbox, mut stream) = (Outbox::default(), Inbox::default(), Vec::new());
        for (at, body) in bodies.iter_mut().enumerate() {
            if records[at].0 {
                outbox.copy(&Record::Frame { header: Header(at as u64, 7), len: body.len() }.encode());
                outbox.copy(body);
            } else {
                outbox.copy(&Record::Data { len: body.len() }.encode());
                outbox.lend(lend(body));
                inbox.expect(at as u64, lend(&mut copies[at]));
            }
        }
        for &cut in cuts.iter().cycle() {
            let mut room = vec![0; cut];
            let write = |parts: &[IoSlice<'_>]| (&mut room[..]).write_vectored(parts).inspect(|&count| stream.extend(&room[..count]));
            if !outbox.flush(write).unwrap() {
                break;
            }
        }
        prop_assert!(outbox.is_empty() && !outbox.is_full());
        let mut order = Vec::new();
        parse(&stream, &cuts, inbox, |arrival| match arrival {
            Arrival::Frame(Header(at, 7), payload) => {
                copies[at as usize].copy_from_slice(payload);
                order.push(at);
            }
            Arrival::Answer { token, succeeded: true } => order.push(token),
            other => panic!("{other:?}"),
        });
        prop_assert!(order.into_iter().eq(0..records.len() as u64) && copies == bodies);
    }

    #[test]
    fn a_damaged_stream_writes_only_where_a_get_asked(
        heads in vec((0..7_u64, prop_oneof![Just(0), Just(8), 0..64_u64, any::<u64>()], vec(any::<u8>(), 16..=24)), 0..8),
        cuts in vec(1..100_usize, 1..4),
    ) {
        let record = |(kind, len, rest): &(u64, u64, Vec<u8>)| [&(len << 8 | kind).to_le_bytes(), &rest[..]].concat();
        let (mut memory, mut inbox, mut answers) = ([0; 24], Inbox::default(), 0);
        inbox.expect(0, lend(&mut memory[8..16]));
        let stream: Vec<_> = heads.iter().flat_map(record).collect();
        parse(&stream, &cuts, inbox, |arrival| answers += usize::from(matches!(arrival, Arrival::Answer { .. })));
        prop_assert!(answers <= 1 && memory[..8] == [0; 8] && memory[16..] == [0; 8]);
    }

    #[test]
    fn a_get_reaches_only_what_its_peer_was_offered(
        asker in 0..2_u32,
        [offset, len] in prop::array::uniform2(prop_oneof![3 => 0..20_usize, 1 => usize::MAX - 20..]),
    ) {
        let (mut memory, mut offers) = ([0; 16], Offers::default());
        let offer = offers.make(Peer(0), &lend(&mut memory)).unwrap();
        let is_inside = asker == 0 && len > 0 && offset as u128 + len as u128 <= 16;
        prop_assert_eq!(offers.part(offer.0[0], Peer(asker), offset, len).is_some(), is_inside);
        offers.withdraw(offer);
        prop_assert!(offers.part(offer.0[0], Peer(0), 0, 1).is_none());
    }

    #[test]
    fn a_handshake_passes_only_untouched(secret: [u8; 32], nonces: [[u8; 16]; 2], job: u32, index: u32, at: usize, bit in 0..8_u8) {
        let (from, to) = (ProcessName { job, index }, ProcessName { job, index: !index });
        let flip = |bytes: &[u8]| {
            let mut bytes = bytes.to_vec();
            let at = at % bytes.len();
            bytes[at] ^= 1_u8 << bit;
            bytes
        };
        let hello = Hello::new(secret, from, to, nonces[0]);
        let challenge = |nonce| Challenge::new(&secret, to, &hello.bytes, nonce).unwrap();
        let proof = hello.prove(&challenge(nonces[1]).bytes).unwrap();
        prop_assert_eq!(challenge(nonces[1]).check(&proof), Some(from));

        prop_assert!(Challenge::new(&secret, to, &flip(&hello.bytes), nonces[1]).is_none());
        prop_assert!(Challenge::new(&secret, from, &hello.bytes, nonces[1]).is_none());
        prop_assert!(Challenge::new(&flip(&secret).try_into().unwrap(), to, &hello.bytes, nonces[1]).is_none());
        prop_assert!(hello.prove(&flip(&challenge(nonces[1]).bytes)).is_none());
        prop_assert!(challenge(nonces[1]).check(&flip(&proof)).is_none());
        prop_assert!(challenge(flip(&nonces[1]).try_into().unwrap()).check(&proof).is_none());
    }

    #[test]
    fn a_subnet_holds_the_addresses_that_share_its_prefix(address: IpAddr, prefix in 0..140_u32, bit in 0..32_u32) {
        let (width, other) = match address {
            IpAddr::V4(it) => (32, IpAddr::V4((it.to_bits() ^ 1 << (31 - bit)).into())),
            IpAddr::V6(it) => (128, IpAddr::V6((it.to_bits() ^ 1 << (127 - bit)).into())),
        };
        let holds = Subnet::parse(&format!("{address}/{prefix}")).map(|it| (it.contains(address), it.contains(other)));
        prop_assert_eq!(holds, (prefix <= width).then_some((true, bit >= prefix)));
    }

    #[test]
    fn any_list_is_read_or_refused_by_name(words in vec(prop::sample::select(&["eth0", "10.1", ".0.5", "/", "24", ",", " ", ":", "é"][..]), 0..8)) {
        match Filter::parse(&words.concat(), "").and_then(|filter| filter.select(&host())) {
            Ok(chosen) => prop_assert!(!chosen.is_empty() && chosen.iter().all(|it| host().contains(it))),
            Err(error) => prop_assert!(error.to_string().starts_with("btl_tcp_if_include")),
        }
    }

    #[test]
    fn addresses_read_back(addresses in vec(any::<(IpAddr, u16)>().prop_map(SocketAddr::from), 1..=20), cut: usize) {
        let published = interfaces::encode(&addresses);
        prop_assert!(published.len() <= keel_btl::LONGEST_ADDRESS);
        prop_assert!(interfaces::decode(&published[..cut % published.len()]).is_none_or(|read| !read.is_empty() && read != addresses));
        prop_assert_eq!(interfaces::decode(&published), Some(addresses));
    }
}
