//! The protocols of fault tolerance, as state machines with no I/O and no clock: `handle_*` takes input, `poll` gives
//! output, and time is an argument.
//!
//! A [`Node`] spreads revokes and notices of deaths, and runs agreements. It relies on three things. Messages between
//! two live processes arrive, in order. A process that is reported dead takes no further step. Every death is reported
//! sooner or later, to all or to one that spreads it. A [`Detector`] finds deaths where no launcher does.

#![forbid(unsafe_code)]

mod agreement;
mod ballot;
mod broadcast;
mod detector;
mod group;
mod message;
mod node;
mod tree;

pub use ballot::Ballot;
pub use detector::{Action, Detector, Signal};
pub use group::{Key, Roster};
pub use message::{Body, Message};
pub use node::{Node, Output};
