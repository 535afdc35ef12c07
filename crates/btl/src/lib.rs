//! Byte transfer layers: what a transport must do, and the one that a process uses to reach itself.
//!
//! A transport carries frames between pairs of processes and knows nothing of MPI. Its contract is written on
//! [`Transport`], and every transport passes the suite in `conformance`.

#[cfg(any(test, feature = "conformance"))]
pub mod conformance;
mod frame;
pub mod loopback;
mod transport;

pub use frame::{Header, Payload, store};
pub use transport::{Fetch, Limits, Offer, Peer, Sink, Transport};

use keel_mca::Framework;

/// The `btl` framework.
pub static FRAMEWORK: Framework =
    Framework::new("btl", "Transports. Each peer is served by the one of highest priority that reaches it.");
