//! The half of fault tolerance that a build can leave out.

mod detection;
mod seat;
mod supervisor;

pub(crate) use seat::{Claim, Seat};
pub(crate) use supervisor::Supervisor;

pub(super) const WHY_ABSENT: Option<&str> = None;
