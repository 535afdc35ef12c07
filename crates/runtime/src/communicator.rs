//! Communicators.

use crate::Attributes;

/// A group of processes with a context of their own.
pub struct Communicator {
    /// What the program has cached on it.
    pub attributes: Attributes,
}
