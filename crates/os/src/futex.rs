//! Sleeping on a word that other processes may share.

use rustix::thread::futex::{self, Flags, Timespec};
use std::sync::atomic::AtomicU32;
use std::time::Duration;

/// Sleeps while `word` holds `expected`, for `limit` at most. It may return early, so callers look again.
pub fn wait(word: &AtomicU32, expected: u32, limit: Duration) {
    // A changed word, a signal and a timeout all mean the same to the caller.
    let _ = futex::wait(word, Flags::empty(), expected, Timespec::try_from(limit).ok().as_ref());
}

/// Wakes every thread that sleeps on `word`.
pub fn wake_all(word: &AtomicU32) {
    // Waking fails only for a bad address, which a reference is not.
    let _ = futex::wake(word, Flags::empty(), i32::MAX as u32);
}
