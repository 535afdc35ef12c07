//! The component and its parameters.

use crate::interfaces::Filter;
use keel_base::{Result, ensure};
use keel_btl::FRAMEWORK;
use keel_mca::{Component, Param, Settings};
use std::ops::RangeInclusive;
use std::time::Duration;

static IF_INCLUDE: Param<String> = Param::text(
    "btl_tcp_if_include",
    "",
    "The only interfaces at which other hosts reach a rank, by name or subnet: `eth0,10.1.0.0/16,fd00::/8`.",
);
static IF_EXCLUDE: Param<String> = Param::text(
    "btl_tcp_if_exclude",
    "",
    "Interfaces at which other hosts do not reach a rank, by name or subnet: `docker0,192.168.0.0/16`.",
);
static PORT_MIN: Param<i64> = Param::integer(
    "btl_tcp_port_min",
    0,
    0..=65535,
    "The first port that a rank may listen on. 0 means any free port.",
)
.aliases(&["btl_tcp_port_min_v4", "btl_tcp_port_min_v6"]);
static PORT_RANGE: Param<i64> = Param::integer(
    "btl_tcp_port_range",
    65535,
    1..=65535,
    "How many ports, from `btl_tcp_port_min` on, a rank may listen on. Each rank of a host needs one.",
)
.aliases(&["btl_tcp_port_range_v4", "btl_tcp_port_range_v6"]);
static EAGER_LIMIT: Param<usize> = Param::size(
    "btl_tcp_eager_limit",
    64 << 10,
    0..=1 << 30,
    "The longest message that is sent before its receive is posted.",
);
static TIMEOUT: Param<Duration> = Param::seconds(
    "btl_tcp_timeout",
    Duration::from_secs(60),
    "How long a host's kernel may leave packets unanswered before it counts as dead. A busy or stopped rank never does.",
);

/// The `tcp` component.
pub static COMPONENT: Component = Component::new(&FRAMEWORK, "tcp", 10, "TCP, between any two hosts.").params(&[
    &IF_INCLUDE,
    &IF_EXCLUDE,
    &PORT_MIN,
    &PORT_RANGE,
    &EAGER_LIMIT,
    &TIMEOUT,
]);

/// What the kernel's keepalive timers can express.
const TIMEOUTS: RangeInclusive<Duration> = Duration::from_secs(1)..=Duration::from_secs(36_000);

pub(crate) struct Config {
    pub filter: Filter,
    pub ports: RangeInclusive<u16>,
    pub eager: usize,
    pub timeout: Duration,
}

impl Config {
    pub fn read(settings: &Settings) -> Result<Self> {
        let (first, timeout) = (settings.get(&PORT_MIN) as u16, settings.get(&TIMEOUT));
        let count = settings.get(&PORT_RANGE) as u16;
        ensure!(first > 0 || count == u16::MAX, Other, "btl_tcp_port_range has no start; set btl_tcp_port_min too");
        ensure!(TIMEOUTS.contains(&timeout), Other, "btl_tcp_timeout is {timeout:?}; give a time in {TIMEOUTS:?}");
        Ok(Self {
            filter: Filter::parse(&settings.get(&IF_INCLUDE), &settings.get(&IF_EXCLUDE))?,
            ports: first..=if first == 0 { 0 } else { first.saturating_add(count - 1) },
            eager: settings.get(&EAGER_LIMIT),
            timeout,
        })
    }
}
