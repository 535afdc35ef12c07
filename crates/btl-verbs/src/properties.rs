//! Seeded properties of the state machines, the parsers and the choice of a GID. None needs a device.

use crate::address::{Address, Fabric};
use crate::flow::{DEPTH, Flow, Retires};
use crate::greeting::Greeting;
use crate::handshake::{Handshake, Step};
use crate::ibv::{Endpoint, Gid};
use crate::selection::{PortList, best_gid};
use crate::tag::{Kind, Tag};
use keel_base::ProcessName;
use keel_btl::Peer;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;
use std::collections::VecDeque;
use std::time::Duration;

/// Two handshakes, and the greetings on their way to each.
#[derive(Default)]
struct Meeting {
    sides: [Option<Handshake>; 2],
    has_joined: [bool; 2],
    inboxes: [Vec<Step>; 2],
    now: Duration,
}

impl Meeting {
    fn tick(&mut self, side: usize) {
        if let Some(handshake) = &mut self.sides[side]
            && handshake.greets(self.now)
        {
            self.inboxes[1 - side].push(handshake.step());
        }
    }

    fn deliver(&mut self, side: usize, step: Step) {
        let handshake = self.sides[side].get_or_insert(Handshake::NEW);
        let reaction = handshake.on_greeting(step, self.now);
        assert_eq!(reaction.joins, !std::mem::replace(&mut self.has_joined[side], true));
        assert!(!handshake.is_done() || self.has_joined == [true; 2], "a frame could meet a pair that is not ready");
        self.inboxes[1 - side].extend(reaction.replies.then_some(handshake.step()));
    }

    fn is_done(&self, side: usize) -> bool {
        self.sides[side].is_some_and(|handshake| handshake.is_done())
    }
}

/// One end of a connection, with a model of its send queue.
struct End {
    flow: Flow,
    free: Vec<u64>,
    /// Requests that the device has yet to carry out.
    queued: VecDeque<(Kind, u32, Retires, Option<u64>)>,
    completions: VecDeque<Retires>,
    /// Places in the send queue that no handled completion has freed.
    occupied: u32,
    inbox: VecDeque<(Kind, u32)>,
}

impl End {
    const BUFFERS: usize = 8;

    fn new(own_window: u8, peer_window: u8) -> Self {
        let (flow, free) = (Flow::new(own_window, peer_window), (0..Self::BUFFERS as u64).collect());
        Self { flow, free, queued: [].into(), completions: [].into(), occupied: 0, inbox: [].into() }
    }

    fn push(&mut self, kind: Kind, retires: Retires, buffer: Option<u64>) {
        self.queued.push_back((kind, self.flow.take_owed(), retires, buffer));
        self.occupied += 1;
        assert!(self.occupied < DEPTH, "no place is left for the goodbye");
    }

    fn send(&mut self, is_inline: bool) -> bool {
        let fits = self.flow.admits_frame() && (is_inline || !self.free.is_empty());
        if fits {
            let buffer = if is_inline { None } else { self.free.pop() };
            assert!(buffer.is_none() || self.queued.iter().all(|it| it.3 != buffer), "the device still reads it");
            let retires = self.flow.post_frame(buffer, buffer.is_some() && self.free.len() * 2 < Self::BUFFERS);
            self.push(Kind::Frame, retires, buffer);
        }
        fits
    }

    fn send_bare(&mut self, when: fn(&Flow) -> bool, must_signal: bool) {
        if when(&self.flow) {
            let retires = self.flow.post(must_signal);
            self.push(Kind::Credit, retires, None);
        }
    }

    fn transmit(&mut self, other: &mut Self) {
        for (kind, credit, retires, _) in self.queued.drain(..) {
            other.inbox.push_back((kind, credit));
            self.completions.extend((retires > 0).then_some(retires));
        }
    }

    fn receive(&mut self) {
        while let Some((kind, credit)) = self.inbox.pop_front() {
            assert!(self.flow.on_credit(credit));
            if kind == Kind::Frame {
                self.flow.on_frame();
                self.send_bare(Flow::returns_credit, false);
            }
        }
    }

    fn reap(&mut self) {
        while let Some(retires) = self.completions.pop_front() {
            self.occupied -= retires;
            self.flow.on_completion(retires, &mut self.free);
            self.send_bare(Flow::returns_credit, false);
        }
    }
}

fn run_until_quiet(ends: &mut [End; 2], markers: bool) {
    for _ in 0..6 {
        let [one, other] = ends;
        if markers {
            one.send_bare(Flow::needs_marker, true);
        }
        one.transmit(other);
        other.receive();
        one.reap();
        ends.swap(0, 1);
    }
    assert!(ends.iter().all(|end| end.queued.is_empty()), "credit messages never end");
}

fn greetings() -> impl Strategy<Value = Greeting> {
    (any::<[u32; 6]>(), select(&[Step::Call, Step::Answer, Step::Confirm])).prop_map(|(words, step)| {
        let [from, to] = [0, 2].map(|at| ProcessName { job: words[at], index: words[at + 1] });
        Greeting { from, to, step, endpoint: Endpoint { number: words[4], sequence: words[5] } }
    })
}

fn addresses() -> impl Strategy<Value = Address> {
    let parts = (select(&Fabric::ALL), 0..2_u128, any::<(u64, u16, bool, bool, [u8; 2], [u32; 2])>(), 1..=255_u8);
    (parts, select(&[1024, 8192]), "[ -~]{0,40}").prop_map(|((fabric, subnet, numbers, window), payload, place)| {
        let (id, lid, needs_gid, has_atomics, [mtu, reads], [datagram_pair, datagram_key]) = numbers;
        let gid = (subnet << 64 | u128::from(id)).into();
        Address {
            fabric,
            gid,
            lid,
            needs_gid,
            has_atomics,
            mtu,
            reads,
            window,
            payload,
            datagram_pair,
            datagram_key,
            place,
        }
    })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(3), failure_persistence: None, ..Default::default() })]

    #[test]
    fn a_handshake_survives_loss_repeats_and_crossing(events in vec((0..6, 0..2_usize, any::<Index>()), 0..60)) {
        let mut meeting = Meeting { sides: [Some(Handshake::NEW), None], ..Meeting::default() };
        for (event, side, pick) in events {
            let at = (!meeting.inboxes[side].is_empty()).then(|| pick.index(meeting.inboxes[side].len()));
            match (event, at) {
                (0, _) => _ = meeting.sides[side].get_or_insert(Handshake::NEW),
                (1, Some(at)) => _ = meeting.inboxes[side].remove(at),
                (2, Some(at)) => meeting.deliver(side, meeting.inboxes[side][at]),
                (3, Some(at)) => {
                    let step = meeting.inboxes[side].remove(at);
                    meeting.deliver(side, step);
                }
                (4, _) if meeting.is_done(1 - side) => meeting.sides[side].as_mut().unwrap().on_frame(),
                _ => {
                    meeting.now += Duration::from_millis(pick.index(300) as u64);
                    meeting.tick(side);
                }
            }
        }
        for side in [0, 1].repeat(4) {
            meeting.now += Duration::from_secs(1);
            meeting.tick(side);
            std::mem::take(&mut meeting.inboxes[side]).into_iter().for_each(|step| meeting.deliver(side, step));
        }
        prop_assert!(meeting.is_done(0) && meeting.is_done(1));
        prop_assert!(meeting.inboxes.iter().all(Vec::is_empty), "the greetings never end");
    }

    #[test]
    fn flows_keep_their_bounds_and_never_stall(
        windows in [2..=64_u8, 2..=64_u8],
        events in vec((0..6, any::<bool>(), 1..80), 0..120),
    ) {
        let mut ends = [End::new(windows[0], windows[1]), End::new(windows[1], windows[0])];
        for (event, is_first, count) in events {
            let [one, other] = ends.get_disjoint_mut(if is_first { [0, 1] } else { [1, 0] }).unwrap();
            match event {
                0 | 1 => (0..count).for_each(|_| _ = one.send(event == 0)),
                2 => one.transmit(other),
                3 => one.receive(),
                4 => one.reap(),
                _ => one.send_bare(Flow::needs_marker, true),
            }
            let unread = other.inbox.iter().filter(|message| message.0 == Kind::Frame).count();
            prop_assert!(unread <= windows[usize::from(is_first)].into());
            prop_assert!(!one.flow.is_flushed() || one.queued.iter().all(|request| request.0 != Kind::Frame));
        }
        run_until_quiet(&mut ends, false);
        prop_assert!(ends.iter_mut().all(|end| end.send(false)), "an idle connection refuses a frame");
        run_until_quiet(&mut ends, true);
        prop_assert!(ends.iter().all(|end| end.flow.is_flushed() && end.free.len() == End::BUFFERS));
    }

    #[test]
    fn only_an_untouched_greeting_is_believed(
        greeting in greetings(),
        secret: [u8; 32],
        bit in 0..8 * Greeting::LEN,
        noise in vec(any::<u8>(), 0..100),
    ) {
        let (sealed, to) = (greeting.seal(&secret), greeting.to);
        prop_assert_eq!(Greeting::unseal(&sealed, to, &secret), Some(greeting));
        prop_assert_eq!(Greeting::unseal(&sealed, to, &secret.map(|byte| !byte)), None);
        prop_assert_eq!(Greeting::unseal(&sealed, ProcessName { index: !to.index, ..to }, &secret), None);
        let mut damaged = sealed.clone();
        damaged[bit / 8] ^= 1 << (bit % 8);
        for bytes in [&damaged, &sealed[..bit / 8], &[&sealed[..], &[0]].concat(), &noise] {
            prop_assert_eq!(Greeting::unseal(bytes, to, &secret), None);
        }
    }

    #[test]
    fn an_address_reads_back_unless_cut_or_of_another_version(address in addresses(), noise in vec(any::<u8>(), 0..60)) {
        let bytes = address.encode();
        prop_assert_eq!(Address::decode(&bytes[..bytes.len() - address.place.len() - 1]), None);
        prop_assert_eq!(Address::decode(&[&[2], &bytes[1..]].concat()), None);
        prop_assert_eq!(Address::decode(&bytes), Some(address));
        let garbled = Address::decode(&[&bytes[..2], &noise].concat());
        prop_assert_eq!(garbled.is_some(), noise.len() >= 35 && noise[4] > 0);
    }

    #[test]
    fn both_ends_agree_on_reach(one in addresses(), other in addresses()) {
        prop_assert!(one.reaches(&one).is_ok());
        prop_assert_eq!(one.reaches(&other).is_ok(), other.reaches(&one).is_ok());
        prop_assert!(one.fabric == other.fabric || one.reaches(&other).is_err());
    }

    #[test]
    fn tags_and_notes_read_back(address in 0..1_u64 << 56, peer: u32, count in 0..=DEPTH, note: u32) {
        let (send, piece) = (Tag::Send(Peer(peer), count), Tag::Piece(Peer(peer), count));
        for tag in [Tag::Arrival(address), send, piece, Tag::DatagramArrival(address), Tag::DatagramSend(address)] {
            prop_assert_eq!(Tag::of(tag.to_id()), tag);
        }
        for kind in [Kind::Frame, Kind::Credit, Kind::Goodbye] {
            prop_assert_eq!(Kind::of(kind.note(count)), Some((kind, count)));
        }
        prop_assert_eq!(Kind::of(note).is_some(), (1..=3).contains(&(note & 0xff)));
    }

    #[test]
    fn the_most_routable_gid_wins_wherever_it_stands(order in Just([0, 1, 2, 3, 4]).prop_shuffle(), first in 0..5_usize) {
        let best_first =
            [("::ffff:192.0.2.1", true), ("2001:db8::1", true), ("::ffff:169.254.0.1", true), ("fe80::1", true), ("::ffff:192.0.2.1", false)];
        let entries = best_first.into_iter().zip(order).skip(first);
        let mut table: Vec<_> =
            entries.map(|((text, is_roce_v2), index)| Gid { index, address: text.parse().unwrap(), is_roce_v2 }).collect();
        let best = table[0];
        table.sort_by_key(|gid| gid.index);
        prop_assert_eq!(best_gid(&table, true), Some(best));
    }

    #[test]
    fn a_port_list_ignores_spaces(entries in vec(("[a-z][a-z0-9_]{0,8}", proptest::option::of(1..=255_u8)), 0..4)) {
        let entry = |(name, port): &(String, Option<u8>)| port.map_or(format!(" {name} ,"), |port| format!("{name} : {port},"));
        let text: String = entries.iter().map(entry).collect();
        prop_assert_eq!(PortList::parse("list", &text), Ok(PortList(entries)));
        for bad in ["a:0", "a:256", "a:", "a:1:1"] {
            prop_assert!(PortList::parse("list", &(text.clone() + bad)).is_err());
        }
    }
}

#[test]
fn time_spent_elsewhere_is_not_the_peers_silence() {
    let mut handshake = Handshake::NEW;
    assert!(handshake.greets(Duration::ZERO) && !handshake.greets(Duration::from_millis(9)));
    assert!(handshake.greets(Duration::from_secs(3600)));
    assert_eq!(handshake.silence(), Duration::from_millis(10));
}

#[test]
fn credit_that_was_never_given_is_refused() {
    assert!(!Flow::new(4, 4).on_credit(1));
}
