//! The transport's parameters.

use keel_btl::{FRAMEWORK, Limits};
use keel_mca::{Choice, Component, Param, Settings};
use std::time::Duration;

static EAGER_LIMIT: Param<usize> = Param::size(
    "btl_shm_eager_limit",
    256 << 10,
    0..=1 << 30,
    "The longest message that is sent before its receiver has asked for it.",
);

static FRAGMENT_SIZE: Param<usize> = Param::size(
    "btl_shm_fragment_size",
    128 << 10,
    1 << 10..=1 << 20,
    "The largest piece of a long message. The receiver copies one piece out while the sender copies the next one in.",
)
.aliases(&["btl_shm_max_send_size"]);

static RING_SIZE: Param<usize> = Param::size(
    "btl_shm_ring_size",
    1 << 20,
    16 << 10..=256 << 20,
    "The payload space that the ring to a busy peer grows to, rounded up to a power of two. A ring starts with 16 KiB.",
);

static GROWTH_LIMIT: Param<usize> = Param::size(
    "btl_shm_growth_limit",
    32 << 20,
    0..=1 << 40,
    "The memory that one rank may spend on growing its rings.",
);

static SINGLE_COPY: Param<Choice> = Param::choice(
    "btl_shm_single_copy",
    0,
    &[&["auto"], &["always", "cma"], &["never", "none"]],
    "When a long message is copied straight from the sender's memory to the receiver's. With `auto` it is if the sender \
     is busy elsewhere, ranks outnumber CPUs or that has proved faster; otherwise the two copy through the ring side by side.",
)
.aliases(&["btl_shm_single_copy_mechanism"]);

static HUGE_PAGES: Param<bool> = Param::flag(
    "btl_shm_huge_pages",
    true,
    "Whether buffers that carry many long messages are moved to transparent huge pages, which makes a single copy \
     fast. Hosts that have turned those pages off are left alone.",
);

static FINALIZE_FENCE: Param<bool> = Param::flag(
    "btl_shm_finalize_fence",
    false,
    "Keeps every rank in `MPI_Finalize` until all have reached it, for tools that must find the whole job alive.",
);

/// The `shm` component.
pub static COMPONENT: Component =
    Component::new(&FRAMEWORK, "shm", 90, "Shared memory, between the ranks of one host.")
        .aliases(&["sm", "vader"])
        .params(&[&EAGER_LIMIT, &FRAGMENT_SIZE, &RING_SIZE, &GROWTH_LIMIT, &SINGLE_COPY, &HUGE_PAGES, &FINALIZE_FENCE]);

/// A sender inside MPI answers within a microsecond or two. One that has not after this long is computing.
pub(crate) const ABSENT_AFTER: Duration = Duration::from_micros(50);

pub(crate) struct Config {
    pub limits: Limits,
    pub fragment_size: usize,
    pub ring_size: usize,
    pub growth_limit: usize,
    pub single_copy: bool,
    pub huge_pages: bool,
}

impl Config {
    pub fn new(settings: &Settings, crowded: bool) -> Self {
        let fragment_size = settings.get(&FRAGMENT_SIZE);
        let single_copy = settings.get(&SINGLE_COPY).name;
        let limits = Limits {
            payload: fragment_size.min(crate::ring::Shape::FIRST.largest_payload()),
            eager: settings.get(&EAGER_LIMIT),
            fetch_delay: if crowded || single_copy == "always" { Duration::ZERO } else { ABSENT_AFTER },
            needs_fence: settings.get(&FINALIZE_FENCE),
        };
        Self {
            limits,
            fragment_size,
            ring_size: settings.get(&RING_SIZE).next_power_of_two(),
            growth_limit: settings.get(&GROWTH_LIMIT),
            single_copy: single_copy != "never",
            huge_pages: settings.get(&HUGE_PAGES),
        }
    }
}
