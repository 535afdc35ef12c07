//! Generalized requests, whose operation is the user's.

use super::fill;
use crate::constants::*;
use crate::frame::*;
use keel_pml::{Generalized, Request};
use keel_runtime::pml;
use std::sync::Arc;

type QueryFunction = unsafe extern "C" fn(Address, *mut Status) -> c_int;
type FreeFunction = unsafe extern "C" fn(Address) -> c_int;
type CancelFunction = unsafe extern "C" fn(Address, c_int) -> c_int;

struct Callbacks {
    query: QueryFunction,
    free: FreeFunction,
    cancel: CancelFunction,
    extra_state: Address,
}

// SAFETY: the state is only handed back to the user, whom the standard tells that any thread may do so.
unsafe impl Send for Callbacks {}
// SAFETY: as for `Send`.
unsafe impl Sync for Callbacks {}

fn outcome(callback: &str, code: c_int) -> Result<()> {
    if code == MPI_SUCCESS { Ok(()) } else { Err(Error::from_callback(callback, code)) }
}

impl Generalized for Callbacks {
    fn query(&self, found: &mut keel_pml::Status) -> Result<()> {
        let mut status = Status::default();
        fill(Some(&mut status), *found);
        // SAFETY: the user's function, with the arguments that the standard gives it.
        let code = unsafe { (self.query)(self.extra_state, &mut status) };
        let Status { source, tag, .. } = status;
        *found = keel_pml::Status { source, tag, bytes: status.bytes() as usize, cancelled: status.cancelled() };
        outcome("query_fn", code)
    }

    fn free(&self) -> Result<()> {
        // SAFETY: as in `query`.
        outcome("free_fn", unsafe { (self.free)(self.extra_state) })
    }

    fn cancel(&self, is_complete: bool) -> Result<()> {
        // SAFETY: as in `query`.
        outcome("cancel_fn", unsafe { (self.cancel)(self.extra_state, is_complete.into()) })
    }
}

#[export(MPI_Grequest_start)]
fn start(
    query_fn: Callback<QueryFunction>,
    free_fn: Callback<FreeFunction>,
    cancel_fn: Callback<CancelFunction>,
    extra_state: Address,
    request: Out<Request>,
) -> Result<()> {
    let callbacks = Callbacks { query: query_fn.0, free: free_fn.0, cancel: cancel_fn.0, extra_state };
    request.set(pml().external(Some(Arc::new(callbacks))));
    Ok(())
}

#[export(MPI_Grequest_complete)]
fn complete(request: Request) -> Result<()> {
    pml().complete_external(request)
}
