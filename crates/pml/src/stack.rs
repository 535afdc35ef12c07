//! The interface of a PML, by which one can be stacked on another.
//!
//! The matching PML is the host at the bottom. While nothing lies on top of it, a [`Channel`] calls it directly, and
//! only a revoke comes this way.

use crate::wire::Plane;
use crate::{Channel, ContextId, Message, Mode, Pattern, Pml, Request, Status};
use keel_base::{Result, error};
use keel_datatype::Buffer;

/// Where a send goes.
#[derive(Clone, Copy)]
pub(crate) struct Target {
    pub plane: Plane,
    pub rank: usize,
    pub tag: i32,
}

/// A PML. Its operations are those of [`Channel`] and [`Pml`] that have the same names.
pub(crate) trait Layer: Send + Sync {
    /// The name of its component.
    fn name(&self) -> &'static str;

    fn send(&self, channel: &Channel, buffer: Buffer, to: Target, mode: Mode) -> Result<Request>;

    fn send_at_once(&self, channel: &Channel, buffer: &Buffer, to: Target) -> bool;

    fn receive(&self, channel: &Channel, plane: Plane, buffer: Buffer, pattern: Pattern) -> Request;

    fn probe(&self, channel: &Channel, pattern: Pattern, wait: bool) -> Result<Option<Status>>;

    fn claim(&self, channel: &Channel, pattern: Pattern, wait: bool) -> Result<Option<Message>>;

    /// A layer that has a host must forward this, or it would take fault tolerance away from the host.
    fn revoke(&self, _pml: &Pml, _context: ContextId) -> Result<bool> {
        Err(error!(UnsupportedOperation, "revoking a communicator is not supported by the PML \"{}\"", self.name()))
    }
}
