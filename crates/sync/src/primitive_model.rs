//! Loom's versions of the primitives. A light fence and the barrier that backs it are a pair of full fences here.

use loom::sync::{Condvar, Mutex};
use std::sync::atomic::Ordering;
use std::time::Duration;

pub use loom::cell::UnsafeCell;
pub use loom::sync::atomic::{AtomicBool, AtomicU32, AtomicU64, AtomicUsize, fence};
pub(crate) use loom::thread::{yield_now, yield_now as spin_loop};
pub(crate) use {light_fence as fence_host, light_fence as fence_threads};

/// A futex that never times out, so that a lost wake-up is a deadlock.
#[derive(Default)]
pub(crate) struct Futex {
    pub word: AtomicU32,
    kernel: Mutex<()>,
    sleepers: Condvar,
}

impl Futex {
    pub fn wait(&self, expected: u32, _limit: Duration) {
        let kernel = self.kernel.lock().unwrap();
        if self.word.load(Ordering::Relaxed) == expected {
            drop(self.sleepers.wait(kernel));
        }
    }

    pub fn wake_all(&self) {
        let _kernel = self.kernel.lock().unwrap();
        self.sleepers.notify_all();
    }
}

pub(crate) fn light_fence() {
    fence(Ordering::SeqCst);
}

pub(crate) fn heavy_fence_is_available() -> bool {
    true
}

pub(crate) fn thread_identity() -> usize {
    loom::thread_local!(static ANCHOR: u8 = 0);
    ANCHOR.with(|anchor| std::ptr::from_ref(anchor).addr())
}
