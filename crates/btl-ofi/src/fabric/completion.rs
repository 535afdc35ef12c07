//! The contexts that name operations, and the queue that hands them back.

use super::{Endpoint, Failure, check, sys};
use std::cell::UnsafeCell;
use std::ffi::c_void;
use std::mem::MaybeUninit;
use std::ptr::NonNull;

/// Completions that are read in one call.
const BATCH: usize = 32;

/// Names an operation from its start to its last completion.
#[derive(Clone, Copy)]
pub struct Context(NonNull<Record>);

// SAFETY: its record is touched only through the `Contexts` that made it.
unsafe impl Send for Context {}

#[repr(C)]
struct Record {
    /// The provider's, under `FI_CONTEXT` and `FI_CONTEXT2`.
    scratch: UnsafeCell<sys::fi_context2>,
    index: usize,
}

impl Context {
    pub(super) fn pointer(self) -> *mut c_void {
        self.0.as_ptr().cast()
    }

    fn index(self) -> usize {
        // SAFETY: records are freed only with their pool, which outlives the endpoint and its completions.
        unsafe { self.0.as_ref() }.index
    }
}

/// The contexts of one endpoint, each with a note of what its operation is. It must outlive the endpoint.
pub struct Contexts<T> {
    all: Vec<(Context, T)>,
    free: Vec<Context>,
}

impl<T> Default for Contexts<T> {
    fn default() -> Self {
        Self { all: Vec::new(), free: Vec::new() }
    }
}

impl<T: Copy> Contexts<T> {
    /// A context for a new operation.
    pub fn take(&mut self, note: T) -> Context {
        let context = self.free.pop().unwrap_or_else(|| {
            let record = Box::new(Record { scratch: UnsafeCell::default(), index: self.all.len() });
            let context = Context(NonNull::from(Box::leak(record)));
            self.all.push((context, note));
            context
        });
        self.all[context.index()].1 = note;
        context
    }

    /// What its operation is.
    pub fn note(&self, context: Context) -> T {
        self.all[context.index()].1
    }

    /// Takes back the context of an operation that is over, or never began.
    pub fn put_back(&mut self, context: Context) {
        self.free.push(context);
    }
}

impl<T> Drop for Contexts<T> {
    fn drop(&mut self) {
        // SAFETY: each record came from a box, and no operation is left to use it.
        self.all.iter().for_each(|(context, _)| drop(unsafe { Box::from_raw(context.0.as_ptr()) }));
    }
}

/// The end of an operation, or of one message in a receive buffer.
pub struct Completion {
    /// `None` for an injected message, which only failures are reported of.
    pub context: Option<Context>,
    /// Where a message lies in a multi-receive buffer.
    pub start: *const u8,
    /// The length of a message that was received.
    pub len: usize,
    /// Whether a message came with it.
    pub has_message: bool,
    /// Whether the provider will put no further message into its multi-receive buffer.
    pub releases_buffer: bool,
    /// What went wrong.
    pub failure: Option<Failure>,
}

// SAFETY: `start` is only an address.
unsafe impl Send for Completion {}

impl Completion {
    fn new(context: *mut c_void, flags: u64, start: *mut c_void, len: usize) -> Self {
        Self {
            context: NonNull::new(context.cast()).map(Context),
            start: start.cast(),
            len,
            has_message: flags & sys::FI_RECV != 0,
            releases_buffer: flags & sys::FI_MULTI_RECV != 0,
            failure: None,
        }
    }
}

impl Endpoint {
    /// Lets the provider make progress, and hands over some of what has completed.
    #[inline]
    pub fn poll(&mut self, completions: &mut impl Extend<Completion>) -> Result<(), Failure> {
        let mut entries = [MaybeUninit::<sys::fi_cq_data_entry>::uninit(); BATCH];
        // SAFETY: there is room for a batch in the queue's format.
        let count = unsafe { sys::fi_cq_read(self.queue.0, entries.as_mut_ptr().cast(), BATCH) };
        match check("fi_cq_read", count) {
            Ok(()) => completions.extend(entries[..count as usize].iter().map(|entry| {
                // SAFETY: the call filled `count` entries.
                let entry = unsafe { entry.assume_init_ref() };
                Completion::new(entry.op_context, entry.flags, entry.buf, entry.len)
            })),
            Err(failure) if failure.is_busy() => {}
            Err(failure) if failure.code == sys::FI_EAVAIL as i32 => completions.extend(self.read_failure()),
            Err(failure) => return Err(failure),
        }
        Ok(())
    }

    #[cold]
    fn read_failure(&mut self) -> Option<Completion> {
        let mut entry = sys::fi_cq_err_entry::default();
        // SAFETY: the entry is as long as the interface that was asked for has it.
        (unsafe { sys::fi_cq_readerr(self.queue.0, &mut entry, 0) } == 1).then(|| {
            let failure = Failure { call: "a transfer", code: entry.err.abs() };
            let mut completion = Completion::new(entry.op_context, entry.flags, entry.buf, entry.len);
            // A message that did not fit has used its buffer up, though not every provider says so.
            completion.releases_buffer |= failure.code == sys::FI_ETRUNC as i32;
            Completion { failure: Some(failure), ..completion }
        })
    }
}
