//! The conformance suite under several settings, and properties of the ring.

use crate::ring::{Popped, Shape, used_ring};
use crate::{COMPONENT, Host, Shm};
use keel_base::{Members, ProcessName};
use keel_btl::conformance::Rig;
use keel_btl::{FRAMEWORK, Header, Payload, conformance_tests};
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
                let frame = (Header([serial as u64, 0]), vec![serial as u8; len]);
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
