//! What protocols are built from. Under loom, `primitive_model.rs` takes this file's place.

use std::sync::atomic::{Ordering, compiler_fence};
use std::time::Duration;

pub(crate) use keel_os::barrier::is_available as heavy_fence_is_available;
pub(crate) use keel_os::thread::identity as thread_identity;
pub(crate) use std::hint::spin_loop;
pub use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64, AtomicUsize, fence};
pub(crate) use std::thread::yield_now;

/// A cell that says whether each access reads or writes, which lets the model find races.
#[repr(transparent)]
pub struct UnsafeCell<T>(std::cell::UnsafeCell<T>);

impl<T> UnsafeCell<T> {
    /// Wraps a value.
    pub fn new(value: T) -> Self {
        Self(std::cell::UnsafeCell::new(value))
    }

    /// Reads the value.
    #[inline(always)]
    pub fn with<R>(&self, read: impl FnOnce(*const T) -> R) -> R {
        read(self.0.get())
    }

    /// Writes the value.
    #[inline(always)]
    pub fn with_mut<R>(&self, write: impl FnOnce(*mut T) -> R) -> R {
        write(self.0.get())
    }
}

#[derive(Default)]
#[repr(transparent)]
pub(crate) struct Futex {
    pub word: AtomicU32,
}

impl Futex {
    pub fn wait(&self, expected: u32, limit: Duration) {
        keel_os::futex::wait(&self.word, expected, limit);
    }

    pub fn wake_all(&self) {
        keel_os::futex::wake_all(&self.word);
    }
}

#[inline(always)]
pub(crate) fn light_fence() {
    compiler_fence(Ordering::SeqCst);
}

pub(crate) fn fence_threads() {
    or_outwait(keel_os::barrier::across_threads());
}

pub(crate) fn fence_host() {
    or_outwait(keel_os::barrier::across_host());
}

/// A seccomp filter can take the barrier away while others rely on it. Their stores then get time to drain instead.
fn or_outwait(fenced: bool) {
    if !fenced {
        fence(Ordering::SeqCst);
        std::thread::sleep(Duration::from_millis(1));
    }
}
