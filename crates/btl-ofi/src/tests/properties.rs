//! Properties of the parts that only compute.

use crate::card::Card;
use crate::choice::{Names, Rules};
use crate::fabric::Remote;
use crate::inbox::Coverage;
use crate::sequence::{Received, Sent, WINDOW};
use crate::wire::{self, Body, Note, Prefix};
use keel_base::ProcessName;
use keel_btl::{Header, Operation};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

fn prefixes() -> impl Strategy<Value = Prefix> {
    any::<(u32, u32, u16, u16)>().prop_map(|(job, index, number, expected)| Prefix {
        sender: ProcessName { job, index },
        number,
        expected,
    })
}

fn notes() -> impl Strategy<Value = Note> {
    (0..8_usize, any::<[u64; 6]>()).prop_map(|(kind, [ticket, key, address, offset, new, expected])| {
        let atomic = |operation| Note::Atomic { ticket, memory: Remote { key, address }, offset, operation };
        [
            Note::Acknowledge,
            Note::Probe,
            Note::Goodbye,
            Note::Mailbox(Remote { key, address }),
            atomic(Operation::FetchAdd(new)),
            atomic(Operation::CompareSwap { expected, new }),
            Note::Old { ticket, value: Some(new) },
            Note::Old { ticket, value: None },
        ][kind]
    })
}

fn cards() -> impl Strategy<Value = Card> {
    ("tcp|tcp;ofi_rxm", [0..2_u32, 0..2], any::<bool>(), 0..2_u64, 0..3_u64, vec(any::<u8>(), 0..64)).prop_map(
        |(provider, dialect, has_atomics, largest, confined_to, name)| Card {
            provider,
            dialect,
            has_atomics,
            largest,
            confined_to,
            name,
        },
    )
}

fn message(pass: u64, prefix: Prefix, kind: u16, header: Header, payload: &[u8]) -> Vec<u8> {
    [prefix.encode(pass, kind, header).as_flattened(), payload].concat()
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(3), failure_persistence: None, ..Default::default() })]

    #[test]
    fn a_frame_is_read_back_only_with_its_pass(pass: u64, bit in 0..64, prefix in prefixes(), header: [u64; 2], payload: Vec<u8>) {
        let bytes = message(pass, prefix, wire::FRAME, header.into(), &payload);
        prop_assert_eq!(wire::decode(pass, &bytes), Some((prefix, Body::Frame(header.into(), &payload))));
        prop_assert_eq!(wire::decode(pass ^ (1_u64 << bit), &bytes), None);
    }

    #[test]
    fn a_note_is_read_back_only_at_its_length(pass: u64, prefix in prefixes(), note in notes(), len in 0..100_usize) {
        let (kind, header, words) = note.encode();
        let mut bytes = message(pass, prefix, kind, header, words.as_flattened());
        prop_assert_eq!(wire::decode(pass, &bytes), Some((prefix, Body::Note(note))));
        let is_whole = len == bytes.len();
        bytes.resize(len, 0);
        prop_assert_eq!(wire::decode(pass, &bytes).is_some(), is_whole);
    }

    #[test]
    fn an_unknown_kind_is_dropped(prefix in prefixes(), kind in 9_u16.., payload: Vec<u8>) {
        prop_assert!(wire::decode(1, &message(1, prefix, kind, Header::default(), &payload)).is_none());
    }

    #[test]
    fn a_card_is_read_back_and_a_damaged_one_does_no_harm(card in cards(), at: prop::sample::Index, byte: u8) {
        let mut bytes = card.encode();
        prop_assert_eq!(Card::decode(&bytes), Some(card.clone()));
        let at = at.index(bytes.len());
        prop_assert_eq!(Card::decode(&bytes[..at]).is_some(), at >= bytes.len() - card.name.len());
        bytes[at] = byte;
        prop_assert!(Card::decode(&bytes).is_none_or(|other| other.encode().len() == bytes.len()));
    }

    #[test]
    fn two_processes_agree_on_whether_they_reach_each_other(one in cards(), other in cards()) {
        let alike = Card { name: other.name.clone(), ..one.clone() } == other;
        prop_assert_eq!((one.reaches(&other).is_ok(), other.reaches(&one).is_ok()), (alike, alike));
    }

    #[test]
    fn any_order_of_arrival_is_mended_across_the_wrap(order in Just(Vec::from_iter(0..WINDOW)).prop_shuffle(), before in 65_200..65_536_u32) {
        let (mut sent, mut received) = (Sent::default(), Received::default());
        for _ in 0..before {
            assert!(received.admit(sent.next, &[]));
            sent.advance();
            sent.acknowledge(received.expected);
        }
        let first = sent.next;
        order.iter().for_each(|_| sent.advance());
        prop_assert!(!sent.has_room());
        let mut delivered = Vec::new();
        for serial in order {
            if received.admit(first.wrapping_add(serial), &[serial as u8]) {
                delivered.push(serial as u8);
                delivered.extend(std::iter::from_fn(|| received.next_early()).flatten());
            }
            sent.acknowledge(received.expected);
            sent.acknowledge(first);
            prop_assert_eq!(usize::from(WINDOW - sent.unacknowledged()), delivered.len());
        }
        prop_assert_eq!(delivered, Vec::from_iter(0..=u8::MAX));
    }

    #[test]
    fn a_buffer_has_a_hole_while_an_earlier_message_is_missing(order in Just(Vec::from_iter(0..20_usize)).prop_shuffle(), padding in 0..64_usize) {
        let mut coverage = Coverage::default();
        for (count, &place) in order.iter().enumerate() {
            coverage.add(place * 1000..(place + 1) * 1000 - padding);
            prop_assert_eq!(coverage.has_hole(), order[..=count].iter().any(|&place| place > count));
        }
    }

    #[test]
    fn a_list_reads_the_same_however_it_is_spaced(text in "[ ,\t]{0,3}(?i-u:udp) {0,2}; {0,2}(?i-u:ofi_rxd)[ ,\r\n]{1,3}(?i-u:tcp)[ ,\r]{0,3}") {
        let rules = Rules { include: Names::parse(&text), allows_software: true, ..Rules::default() };
        let places = ["udp;ofi_rxd", "tcp;ofi_rxm", "tcp", "verbs;ofi_rxd"].map(|name| rules.rank(name, "lo").ok().map(|rank| rank[0]));
        prop_assert_eq!(places, [Some(0), Some(1), Some(1), None]);
    }
}

#[test]
fn hardware_comes_first_and_software_only_on_request() {
    let rules = Rules { allows_software: true, exclude: Names::parse("ofi_rxd"), ..Rules::default() };
    let ranks = ["efa", "tcp;ofi_rxm", "sockets", "shm"].map(|name| rules.rank(name, "").unwrap());
    assert!(ranks.is_sorted_by(|better, worse| better < worse));
    assert_eq!(rules.rank("verbs;ofi_rxd", ""), Err("in btl_ofi_provider_exclude"));
    assert!(Rules::default().rank("verbs;ofi_rxm", "").is_ok());
    assert_eq!(Rules::default().rank("tcp;ofi_rxm", ""), Err("in software, and not asked for"));
}
