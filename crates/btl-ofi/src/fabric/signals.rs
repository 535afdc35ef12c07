//! Undoes what libfabric and the libraries under it do to the program's signal handlers.

use std::mem::MaybeUninit;
use std::ptr;

/// The handlers of the standard signals at some moment.
pub struct Handlers(Vec<(i32, libc::sigaction)>);

fn handler_of(signal: i32) -> Option<libc::sigaction> {
    let mut action = MaybeUninit::zeroed();
    // SAFETY: the call only writes `action`, for which zeros are valid too.
    unsafe { (libc::sigaction(signal, ptr::null(), action.as_mut_ptr()) == 0).then(|| action.assume_init()) }
}

impl Handlers {
    /// Runs `work`, and returns the handlers that it replaced.
    pub fn replaced_by<T>(work: impl FnOnce() -> T) -> (Self, T) {
        let mut before: Vec<_> = (1..32).filter_map(|signal| Some((signal, handler_of(signal)?))).collect();
        let result = work();
        before.retain(|(signal, old)| handler_of(*signal).is_some_and(|new| new.sa_sigaction != old.sa_sigaction));
        (Self(before), result)
    }
}

/// Puts them back.
impl Drop for Handlers {
    fn drop(&mut self) {
        for (signal, action) in &self.0 {
            // SAFETY: the program itself had installed this action.
            unsafe { libc::sigaction(*signal, action, ptr::null_mut()) };
        }
    }
}
