//! The part of libpmix's binary interface that Keel uses. It is the same in every version whose soname ends in 2.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::{io, mem};

pub(super) type Status = c_int;
pub(super) const SUCCESS: Status = 0;
/// A nonblocking call has finished at once, and will not call back.
pub(super) const OPERATION_SUCCEEDED: Status = -157;
/// The rank under which facts of the whole job are kept.
pub(super) const WILDCARD: u32 = u32::MAX - 1;
pub(super) const SCOPE_GLOBAL: u8 = 3;
pub(super) const BOOL: u16 = 1;
pub(super) const STRING: u16 = 3;
pub(super) const UINT32: u16 = 14;
pub(super) const BYTE_OBJECT: u16 = 27;

/// `pmix_proc_t`.
#[repr(C)]
#[derive(Clone, Copy)]
pub(super) struct Process {
    pub namespace: [u8; 256],
    pub rank: u32,
}

/// `pmix_value_t`.
#[repr(C)]
pub(super) struct Value {
    pub kind: u16,
    pub data: Data,
}

#[repr(C)]
pub(super) union Data {
    pub flag: bool,
    pub number: u32,
    pub text: *mut c_char,
    pub bytes: Bytes,
    largest: [usize; 3],
}

/// `pmix_byte_object_t`.
#[repr(C)]
#[derive(Clone, Copy)]
pub(super) struct Bytes {
    pub start: *mut u8,
    pub len: usize,
}

/// `pmix_info_t`. Keel makes only those that set a flag.
#[repr(C)]
pub(super) struct Flag {
    key: [u8; 512],
    directives: u32,
    value: Value,
}

// SAFETY: a flag holds no pointer, and never changes.
unsafe impl Sync for Flag {}

impl Flag {
    pub const fn new(name: &str) -> Self {
        let mut key = [0; 512];
        key.split_at_mut(name.len()).0.copy_from_slice(name.as_bytes());
        Self { key, directives: 0, value: Value { kind: BOOL, data: Data { flag: true } } }
    }
}

#[cfg(target_pointer_width = "64")]
const _: () = assert!(size_of::<Process>() == 260 && size_of::<Value>() == 32 && size_of::<Flag>() == 552);

type Callback = extern "C" fn(Status, *mut c_void);

/// The functions. The library is never unloaded, since it has a thread of its own.
pub(in crate::guest) struct Library {
    pub(super) init: unsafe extern "C" fn(*mut Process, *mut Flag, usize) -> Status,
    pub(super) finalize: unsafe extern "C" fn(*const Flag, usize) -> Status,
    pub(super) abort: unsafe extern "C" fn(c_int, *const c_char, *mut Process, usize) -> Status,
    pub(super) put: unsafe extern "C" fn(u8, *const c_char, *mut Value) -> Status,
    pub(super) commit: unsafe extern "C" fn() -> Status,
    pub(super) get: unsafe extern "C" fn(*const Process, *const c_char, *const Flag, usize, *mut *mut Value) -> Status,
    pub(super) fence: unsafe extern "C" fn(*const Process, usize, *const Flag, usize, Callback, *mut c_void) -> Status,
    describe: unsafe extern "C" fn(Status) -> *const c_char,
}

impl Library {
    pub fn load() -> io::Result<Self> {
        // SAFETY: libpmix may be loaded at any time. It is global because its own plug-ins look for its symbols.
        let handle = found(unsafe { libc::dlopen(c"libpmix.so.2".as_ptr(), libc::RTLD_NOW | libc::RTLD_GLOBAL) })?;
        // SAFETY: each field has the type that the PMIx standard gives to the function.
        unsafe {
            Ok(Self {
                init: function(handle, c"PMIx_Init")?,
                finalize: function(handle, c"PMIx_Finalize")?,
                abort: function(handle, c"PMIx_Abort")?,
                put: function(handle, c"PMIx_Put")?,
                commit: function(handle, c"PMIx_Commit")?,
                get: function(handle, c"PMIx_Get")?,
                fence: function(handle, c"PMIx_Fence_nb")?,
                describe: function(handle, c"PMIx_Error_string")?,
            })
        }
    }

    pub(super) fn check(&self, call: &str, status: Status) -> io::Result<()> {
        if status == SUCCESS {
            return Ok(());
        }
        // SAFETY: it returns a static string for any number.
        let name = unsafe { CStr::from_ptr((self.describe)(status)) };
        Err(io::Error::other(format!("{call} failed with {}", name.to_string_lossy())))
    }
}

/// # Safety
/// `handle` is an open library, and `F` is a pointer to a function like the one named.
unsafe fn function<F>(handle: *mut c_void, name: &CStr) -> io::Result<F> {
    // SAFETY: as the caller promises.
    unsafe { Ok(mem::transmute_copy(&found(libc::dlsym(handle, name.as_ptr()))?)) }
}

fn found(address: *mut c_void) -> io::Result<*mut c_void> {
    if !address.is_null() {
        return Ok(address);
    }
    // SAFETY: the loader has just failed in this thread, so it has a message.
    Err(io::Error::other(unsafe { CStr::from_ptr(libc::dlerror()) }.to_string_lossy()))
}
