//! What MPI keeps between calls: the life cycle of the process, communicators, groups, attributes and error handlers.
//!
//! Everything here is thread-safe, and no user callback runs under a lock.

#![forbid(unsafe_code)]

pub mod attributes;
mod communicator;
pub mod error_codes;
mod info;
mod phase;

pub use attributes::Attributes;
pub use communicator::Communicator;
pub use info::Info;
pub use phase::{Phase, ensure_running};
