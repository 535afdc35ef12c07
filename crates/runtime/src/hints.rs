//! A communicator's hints. Only those that the standard defines are kept, and a duplicate does not inherit them.

use crate::Info;

/// What a program may promise about its use of a communicator. Keel needs none of them to be fast.
const ASSERTIONS: [&str; 5] = [
    "mpi_assert_no_any_tag",
    "mpi_assert_no_any_source",
    "mpi_assert_exact_length",
    "mpi_assert_allow_overtaking",
    "mpi_assert_strict_persistent_collective_ordering",
];

/// The value of each hint.
#[derive(Clone, Copy, Default)]
pub struct Hints([bool; ASSERTIONS.len()]);

impl Hints {
    /// Takes the hints that `info` gives a valid value, and keeps the others.
    pub fn update(&mut self, info: &Info) {
        for (key, asserted) in ASSERTIONS.iter().zip(&mut self.0) {
            match info.word(key).as_deref() {
                Some("true") => *asserted = true,
                Some("false") => *asserted = false,
                _ => {}
            }
        }
    }

    /// Every hint with its value.
    pub fn to_info(self) -> Info {
        let info = Info::default();
        for (key, asserted) in ASSERTIONS.iter().zip(self.0) {
            info.set(key, asserted.to_string());
        }
        info.set("mpi_memory_alloc_kinds", "mpi,system");
        info
    }
}
