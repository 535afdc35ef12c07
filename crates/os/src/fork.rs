//! Descriptors that a forked child must not keep open, because their closing tells others that this process is gone.

use std::os::fd::{AsFd, AsRawFd, RawFd};
use std::sync::{Mutex, Once, PoisonError};

static LISTED: Mutex<Vec<RawFd>> = Mutex::new(Vec::new());

/// A descriptor that `fork` closes in the child, which must therefore neither use nor drop it.
pub struct ClosedOnFork<T: AsFd>(T);

impl<T: AsFd> ClosedOnFork<T> {
    /// Takes the descriptor over.
    pub fn new(descriptor: T) -> Self {
        static HOOK: Once = Once::new();
        // SAFETY: the handler neither waits nor allocates.
        HOOK.call_once(|| _ = unsafe { libc::pthread_atfork(None, None, Some(close_listed)) });
        LISTED.lock().unwrap_or_else(PoisonError::into_inner).push(descriptor.as_fd().as_raw_fd());
        Self(descriptor)
    }

    /// The descriptor.
    pub fn get(&self) -> &T {
        &self.0
    }
}

impl<T: AsFd> Drop for ClosedOnFork<T> {
    fn drop(&mut self) {
        LISTED.lock().unwrap_or_else(PoisonError::into_inner).retain(|&it| it != self.0.as_fd().as_raw_fd());
    }
}

extern "C" fn close_listed() {
    // If a thread was changing the list at that instant, nobody in the child will ever unlock it.
    let Ok(mut listed) = LISTED.try_lock() else { return };
    for descriptor in listed.drain(..) {
        // SAFETY: the descriptor is open, and its owner does not touch it in a child.
        unsafe { libc::close(descriptor) };
    }
}
