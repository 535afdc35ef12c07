//! The part of libfabric that the transport uses, as Rust values that close themselves.
//!
//! Nothing outside this module sees a libfabric type. What stays `unsafe` is lending memory to an operation.

mod completion;
mod endpoint;
mod library;
mod memory;
mod operations;
mod provider;
mod signals;

pub use completion::{Completion, Context, Contexts};
pub use endpoint::{Address, Endpoint};
pub use library::Library;
pub use memory::{Block, Local, Registration, Remote, Use};
pub use operations::{ATOMIC_WORDS, Target};
pub use provider::{Provider, Wants};
pub use signals::Handlers;

use std::fmt;

// Bindgen writes this, with every constant of the headers and with the names that C gave them.
#[allow(nonstandard_style, unused, clippy::all, clippy::undocumented_unsafe_blocks)]
mod sys {
    include!(concat!(env!("OUT_DIR"), "/libfabric.rs"));
}

/// A call that libfabric turned down.
#[derive(Clone, Copy, Debug)]
pub struct Failure {
    call: &'static str,
    code: i32,
}

impl Failure {
    /// Back-pressure that is not the provider's.
    pub const BUSY: Self = Self { call: "a queue", code: sys::FI_EAGAIN as i32 };

    /// Whether this is back-pressure: the same call can succeed after a poll.
    pub fn is_busy(&self) -> bool {
        self.code == sys::FI_EAGAIN as i32
    }

    /// Whether memory was lacking, which is also how the limit on locked memory shows.
    pub fn lacks_memory(&self) -> bool {
        [libc::ENOMEM, libc::EPERM].contains(&self.code)
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}: {}", self.call, library::describe(self.code))
    }
}

/// Libfabric returns the negative of an error's code.
#[inline]
fn check(call: &'static str, returned: impl TryInto<i32>) -> Result<(), Failure> {
    match returned.try_into() {
        Ok(code @ ..0) => Err(Failure { call, code: -code }),
        _ => Ok(()),
    }
}

/// An open object, or null for one that has been left to the end of the process. Each begins with a `fid`.
struct Owned<T>(*mut T);

// SAFETY: under `FI_THREAD_DOMAIN` any thread may use an object, one at a time, which is how a transport is called.
unsafe impl<T> Send for Owned<T> {}
// SAFETY: as above; the objects of a domain all belong to one transport.
unsafe impl<T> Sync for Owned<T> {}

impl<T> Owned<T> {
    fn open(call: &'static str, open: impl FnOnce(*mut *mut T) -> i32) -> Result<Self, Failure> {
        let mut object = std::ptr::null_mut();
        check(call, open(&raw mut object)).map(|()| Self(object))
    }

    fn fid(&self) -> *mut sys::fid {
        self.0.cast()
    }
}

impl<T> Drop for Owned<T> {
    fn drop(&mut self) {
        if !self.0.is_null() {
            // SAFETY: the object is open, and this is its only owner.
            unsafe { sys::fi_close(self.fid()) };
        }
    }
}
