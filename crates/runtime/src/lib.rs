//! What MPI keeps between calls: the life cycle of the process, communicators, groups, attributes and error handlers.
//!
//! Everything here is thread-safe, and no user callback runs under a lock.

#![forbid(unsafe_code)]

pub mod attributes;
mod communicator;
mod components;
pub mod error_codes;
mod info;
mod phase;
mod threads;

pub use attributes::Attributes;
pub use communicator::Communicator;
pub use components::registry;
pub use info::Info;
pub use phase::{Phase, ensure_running};
pub use threads::ThreadLevel;
