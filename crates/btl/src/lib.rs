//! Byte transfer layers: what a transport must do, and the one that a process uses to reach itself.
//!
//! A transport carries frames between pairs of processes and knows nothing of MPI. Its contract is written on
//! [`Transport`], and every transport passes the suite in `conformance`.

mod access;
#[cfg(any(test, feature = "conformance"))]
pub mod conformance;
mod frame;
pub mod loopback;
mod moderation;
mod site;
mod transport;

pub use access::{Access, Offer, Operation, Start};
pub use frame::{Header, Payload, Unloader, store};
pub use moderation::Moderation;
pub use site::{Contact, LONGEST_ADDRESS, Secret, Site};
pub use transport::{Limits, Peer, Sink, Transport, Wakeup};

use keel_mca::{Framework, Param};

/// Whether to report the choice of transports.
pub static REPORT: Param<bool> = Param::flag(
    "btl_base_report",
    false,
    "Whether to print the transport that each pair of hosts uses, and why the others were passed over.",
);

/// Whether to report what the transports have counted.
pub static COUNTERS: Param<bool> = Param::flag(
    "btl_base_counters",
    false,
    "Whether each rank prints what its network transports have counted when it finalizes.",
);

/// The `btl` framework.
pub static FRAMEWORK: Framework =
    Framework::new("btl", "Transports. Each peer is served by the one of highest priority that reaches it.")
        .params(&[&REPORT, &COUNTERS]);
