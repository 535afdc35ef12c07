//! The conformance suite under several settings, and properties of the ring and the cells.

use crate::cells::{CellName, Cells, GAP, Given};
use crate::plea::Part;
use crate::ring::{Popped, Shape, used_ring};
use crate::segment::Segment;
use crate::single_copy::{Share, SingleCopy};
use crate::{COMPONENT, Host, Shm};
use keel_base::{Members, ProcessName};
use keel_btl::conformance::Rig;
use keel_btl::{Access, FRAMEWORK, Header, Offer, Operation, Payload, Peer, conformance_tests};
use keel_datatype::Buffer;
use keel_mca::{Registry, Settings};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use rustix::fs::{MemfdFlags, memfd_create};
use std::collections::VecDeque;

fn rig(size: u32, crowded: bool, pairs: &[(&str, &str)]) -> Rig {
    static REGISTRY: Registry = Registry { frameworks: &[&FRAMEWORK], components: &[&COMPONENT], params: &[] };
    let settings = Settings::from_pairs(&REGISTRY, pairs).unwrap();
    let memory = memfd_create("keel", MemfdFlags::CLOEXEC).unwrap();
    let members = Members::run(ProcessName { job: 0, index: 0 }, size);
    Rig::new(size, |name| {
        let memory = memory.try_clone().unwrap();
        let host = Host { memory, members: members.clone(), name, crowded, launcher_pid: None };
        Box::new(Shm::open(host, &settings).unwrap())
    })
}

mod by_default {
    use super::*;
    conformance_tests!(rig(3, false, &[]));
}

mod crowded {
    use super::*;
    conformance_tests!(rig(12, true, &[]));
}

mod without_growth_or_single_copy {
    use super::*;
    conformance_tests!(rig(2, false, &[("btl_shm_growth_limit", "0"), ("btl_shm_single_copy", "never")]));
}

mod to_itself {
    use super::*;
    conformance_tests!(rig(1, false, &[("btl_shm_fragment_size", "1k")]));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    /// A step is a frame to push, or `None` for a pop.
    #[test]
    fn the_ring_is_a_queue_across_the_wrap_of_its_counters(
        steps in prop::collection::vec(prop::option::of(0..=256usize), 0..300),
        before_wrap in 0..40u32,
    ) {
        let shape = Shape { slots: 8, data: 512 };
        let (mut writer, mut reader) = used_ring(shape, before_wrap.wrapping_neg(), (before_wrap * 64).wrapping_neg());
        let mut model = VecDeque::new();
        for (serial, step) in steps.into_iter().enumerate() {
            if let Some(len) = step {
                let frame = (Header(serial as u64, 0), vec![serial as u8; len]);
                writer.refresh();
                match writer.push(frame.0, Payload::bytes(&frame.1)) {
                    Ok(()) => model.push_back(frame),
                    Err(lack) => prop_assert!(!model.is_empty(), "an empty ring lacks {lack:?}"),
                }
            } else {
                let popped = match reader.pop(|header, payload| (header, payload.to_vec())) {
                    Popped::Frame(frame) => Some(frame),
                    Popped::Nothing | Popped::InCell(..) | Popped::Forward(_) => None,
                };
                prop_assert_eq!(popped, model.pop_front());
                reader.publish();
            }
        }
    }
}

fn lone_segment() -> Segment {
    let name = ProcessName { job: 0, index: 0 };
    let memory = memfd_create("keel", MemfdFlags::CLOEXEC).unwrap();
    Segment::open(Host { memory, members: Members::run(name, 1), name, crowded: false, launcher_pid: None }).unwrap()
}

#[test]
fn the_claim_of_a_dead_helper_lets_no_later_copy_sleep() {
    let (segment, mut single_copy, mut bytes) = (lone_segment(), SingleCopy::new(true, false), vec![0; 1 << 20]);
    single_copy.introduce(&segment.own_mailbox().facts.0.identity, None);
    // SAFETY: the bytes outlive the copy, which never runs.
    let local = unsafe { Buffer::from_raw(bytes.as_mut_ptr(), bytes.len()) };
    let get = Access { peer: Peer(0), offer: Offer([0; 2]), offset: 0, local, operation: Operation::Get, token: 0 };
    let plea = &segment.own_mailbox().plea.0;
    plea.open(1, Part { from: 0, to: 0, len: 0 });
    plea.answer(1, |_| {
        assert!(single_copy.start(&segment, 0, get, Share::All));
        assert!(!single_copy.can_sleep(&segment));
        false
    });
}

const BLOCK: usize = 64 << 10;

/// One of the two sending that many bytes with that many to follow, or with `None` receiving.
type Step = (usize, Option<(usize, usize)>);
/// A cell, its length, and the byte that fills it unless it is given back.
type Frame = (CellName, usize, Option<u8>);

/// The cells of two processes, each with the frames that are on their way to it.
struct Pair {
    segment: Segment,
    ends: [(Cells, VecDeque<Frame>); 2],
}

impl Pair {
    fn new() -> Self {
        let mut pair = Self { segment: lone_segment(), ends: Default::default() };
        pair.ends.iter_mut().for_each(|(cells, _)| cells.make(&pair.segment, BLOCK).unwrap());
        pair
    }

    /// Says whether it went in a cell.
    fn send(&mut self, end: usize, len: usize, following: usize, filling: u8) -> bool {
        let [(cells, _), (_, outbox)] = self.ends.get_disjoint_mut([end, 1 - end]).unwrap();
        let given = cells.give_away(len, following, |cell, start| {
            // SAFETY: the cell has `len` bytes.
            unsafe { start.write_bytes(filling, len) };
            outbox.push_back((cell, len, Some(filling)));
            true
        });
        if given == Given::Fragments {
            cells.give_back(|cell| {
                outbox.push_back((cell, 0, None));
                true
            });
        }
        given == Given::Cell
    }

    fn receive(&mut self, end: usize) -> bool {
        let (cells, inbox) = &mut self.ends[end];
        let Some((cell, len, filling)) = inbox.pop_front() else { return false };
        let start = cells.take_over(&self.segment, cell, len).unwrap();
        // SAFETY: the cell has `len` bytes.
        let bytes = unsafe { std::slice::from_raw_parts(start, len) };
        assert!(filling.is_none_or(|filling| bytes.iter().all(|&byte| byte == filling)), "a cell has had two writers");
        true
    }

    fn receive_all(&mut self) {
        while self.receive(0) || self.receive(1) {}
    }

    fn after(steps: Vec<Step>) -> Self {
        let mut pair = Self::new();
        for (serial, (end, step)) in steps.into_iter().enumerate() {
            match step {
                Some((len, following)) => pair.send(end, len, following, serial as u8),
                None => pair.receive(end),
            };
        }
        pair.receive_all();
        pair
    }
}

#[test]
fn the_pieces_of_a_message_lie_in_a_row_and_the_next_message_apart() {
    let (segment, mut cells, mut other) = (lone_segment(), Cells::default(), Cells::default());
    [&mut cells, &mut other].map(|cells| cells.make(&segment, BLOCK)).into_iter().for_each(Result::unwrap);
    // The newest cell would do for a second piece, but not for the whole message.
    other.give_away(4096, 0, |cell, _| cells.take_over(&segment, cell, 0).is_ok());
    let starts = [(8192, 4096), (4096, 0), (16_384, 0), (64, 0), (64, 0)].map(|(len, following)| {
        let mut address = 0;
        cells.give_away(len, following, |_, start| {
            address = start.addr();
            true
        });
        address
    });
    assert_eq!([1, 2, 4].map(|at| starts[at] - starts[at - 1]), [8192, 4096 + GAP, 64]);
}

fn mixed_traffic() -> impl Strategy<Value = Vec<Step>> {
    let lens = (prop_oneof![1..2000usize, 1..24_000usize], prop_oneof![Just(0), 0..160_000usize]);
    prop::collection::vec((0..2usize, prop::option::of(lens)), 0..200)
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn a_cell_has_one_holder_and_none_is_lost(steps in mixed_traffic()) {
        let mut pair = Pair::after(steps);
        while pair.send(0, 1, 0, 0) {}
        pair.receive_all();
        prop_assert_eq!([BLOCK, BLOCK, 1].map(|len| pair.send(1, len, 0, 0)), [true, true, false]);
    }

    #[test]
    fn an_exchange_soon_gets_whole_cells_whatever_came_before(steps in mixed_traffic(), len in 1..=BLOCK - GAP) {
        let mut pair = Pair::after(steps);
        let mut exchange = || {
            let in_cells = [0, 1].map(|end| pair.send(end, len, 0, 0));
            pair.receive_all();
            in_cells
        };
        let rounds: Vec<_> = (0..8).map(|_| exchange()).collect();
        prop_assert_eq!(&rounds[4..], [[true; 2]; 4]);
    }
}
