//! `MPI_Status`.

use super::Argument;
use super::argument::non_null;
use keel_base::Result;
use std::ffi::c_int;

/// `MPI_Status`: three public fields, and five integers that are the library's.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct Status {
    /// `MPI_SOURCE`.
    pub source: c_int,
    /// `MPI_TAG`.
    pub tag: c_int,
    /// `MPI_ERROR`, which only calls that return `MPI_ERR_IN_STATUS` and those that return an empty status may change.
    pub error: c_int,
    cancelled: c_int,
    // Bytes, because C aligns the structure only as an `int`.
    bytes: [u8; 8],
    unused: [c_int; 2],
}

const _: () = assert!(size_of::<Status>() == 32 && align_of::<Status>() == 4);

impl Status {
    /// Describes a message that was not cancelled. Leaves `MPI_ERROR` alone.
    #[inline]
    pub fn set(&mut self, source: c_int, tag: c_int, bytes: u64) {
        self.source = source;
        self.tag = tag;
        self.set_bytes(bytes);
        self.set_cancelled(false);
    }

    /// The message's packed size.
    #[inline]
    pub fn bytes(&self) -> u64 {
        u64::from_ne_bytes(self.bytes)
    }

    /// Changes the message's packed size.
    #[inline]
    pub fn set_bytes(&mut self, bytes: u64) {
        self.bytes = bytes.to_ne_bytes();
    }

    /// Whether the operation was cancelled.
    #[inline]
    pub fn cancelled(&self) -> bool {
        self.cancelled != 0
    }

    /// Says whether the operation was cancelled.
    #[inline]
    pub fn set_cancelled(&mut self, cancelled: bool) {
        self.cancelled = cancelled.into();
    }
}

impl Argument for Option<&mut Status> {
    type Raw = *mut Status;

    #[inline]
    unsafe fn check(raw: *mut Status, _name: &'static str) -> Result<Self> {
        // SAFETY: it is `MPI_STATUS_IGNORE`, which is null, or the caller's status.
        Ok(unsafe { raw.as_mut() })
    }
}

impl Argument for &mut Status {
    type Raw = *mut Status;

    #[inline]
    unsafe fn check(raw: *mut Status, name: &'static str) -> Result<Self> {
        // SAFETY: it is the caller's status.
        Ok(unsafe { non_null(raw, name)?.as_mut() })
    }
}

impl Argument for &Status {
    type Raw = *mut Status;

    #[inline]
    unsafe fn check(raw: *mut Status, name: &'static str) -> Result<Self> {
        // SAFETY: it is the caller's status.
        Ok(unsafe { non_null(raw, name)?.as_ref() })
    }
}
