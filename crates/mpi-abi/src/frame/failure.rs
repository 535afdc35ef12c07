//! The way from a body's error to an error handler. All of it is out of line.

use super::{Comm, Handle};
use keel_base::{Error, Result};
use std::ffi::c_int;

/// An error, and whose handler is to get it. A body returns this when its arguments do not say.
pub struct Failure(Box<Blamed>);

struct Blamed {
    error: Error,
    comm: Option<Handle<Comm>>,
}

impl From<Error> for Failure {
    #[cold]
    #[inline(never)]
    fn from(error: Error) -> Self {
        Self(Box::new(Blamed { error, comm: None }))
    }
}

/// Runs a call's body. For [`export`](super::export) alone.
#[inline(always)]
pub fn attempt<E: From<Error>>(check_phase: bool, body: impl FnOnce() -> Result<(), E>) -> Result<(), E> {
    if check_phase {
        keel_runtime::ensure_running()?;
    }
    body()
}

/// The code that stands for an error of `call`, as in a status. No handler runs.
#[cold]
pub fn code_of(call: &str, error: &Error) -> c_int {
    keel_runtime::error_codes::encode(call, error)
}

/// Hands a failed call to its error handler, and returns the call's result. For [`export`](super::export) alone.
#[cold]
#[inline(never)]
pub fn raise(call: &str, _anytime: bool, comm: Option<Handle<Comm>>, failure: impl Into<Failure>) -> c_int {
    let blamed = failure.into().0;
    let _comm = blamed.comm.or(comm);
    code_of(call, &blamed.error)
}
