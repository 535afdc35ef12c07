//! libibverbs as owned values. Each keeps alive what it was made from, so they can be dropped in any order.
//!
//! What stays `unsafe` is handing memory to the device, which goes on using it after the call.

mod completions;
mod device;
mod memory;
mod pairs;
mod sys;

pub use completions::{Completion, CompletionQueue};
pub use device::{Capacity, Device, Event, Gid, Port, protect_against_fork};
pub use memory::{Pool, Region, Rights, Span};
pub use pairs::{DatagramPair, Endpoint, Path, ReliablePair, Route, SharedQueue, Work};

use std::ffi::{CStr, c_char, c_int};
use std::io;
use sys::Raw;

/// An object of the library, and the function that destroys it.
struct Owned {
    raw: Raw,
    destroy: unsafe extern "C" fn(Raw) -> c_int,
}

// SAFETY: any thread may use an object of libibverbs, which does its own locking.
unsafe impl Send for Owned {}
// SAFETY: as above.
unsafe impl Sync for Owned {}

impl Owned {
    /// Takes what a constructor has just returned, before anything else can change `errno`.
    fn new(raw: Raw, destroy: unsafe extern "C" fn(Raw) -> c_int) -> io::Result<Self> {
        if raw.is_null() { Err(io::Error::last_os_error()) } else { Ok(Self { raw, destroy }) }
    }
}

impl Drop for Owned {
    fn drop(&mut self) {
        // SAFETY: the object is live, and whatever was made from it has gone first.
        unsafe { (self.destroy)(self.raw) };
    }
}

/// Most calls return an error number, which some providers negate.
#[inline(always)]
fn check(code: c_int) -> io::Result<()> {
    if code == 0 { Ok(()) } else { Err(io::Error::from_raw_os_error(code.abs())) }
}

/// # Safety
/// `start` must point to a C string.
unsafe fn text(start: *const c_char) -> String {
    // SAFETY: the caller vouches for it.
    unsafe { CStr::from_ptr(start) }.to_string_lossy().into_owned()
}
