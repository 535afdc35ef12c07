//! `include/keel/btl.h` in Rust. A test compiles the one against the layout of the other.

#![allow(missing_docs, reason = "the header documents each")]

use keel_base::ProcessName;
use keel_btl::{LONGEST_ADDRESS, Operation, Secret};
use std::ffi::{c_char, c_int, c_void};

pub const VERSION: u32 = 1;
pub const TEXT_SIZE: usize = 1024;

pub const GET: u32 = 0;
pub const PUT: u32 = 1;
pub const FETCH_ADD: u32 = 2;
pub const COMPARE_SWAP: u32 = 3;

pub const STARTED: u32 = 0;
pub const BUSY: u32 = 1;
pub const REFUSED: u32 = 2;

/// What one side passes back to the other's functions.
pub type Context = *mut c_void;

#[derive(Clone, Copy)]
#[repr(C)]
pub struct Name {
    pub job: u32,
    pub index: u32,
}

impl From<ProcessName> for Name {
    fn from(ProcessName { job, index }: ProcessName) -> Self {
        Self { job, index }
    }
}

impl From<Name> for ProcessName {
    fn from(Name { job, index }: Name) -> Self {
        Self { job, index }
    }
}

#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Words {
    pub words: [u64; 2],
}

#[repr(C)]
pub struct Payload {
    pub bytes: *const u8,
    pub length: usize,
    pub source: *const c_void,
    pub pack: unsafe extern "C" fn(*const c_void, *mut u8),
}

#[repr(C)]
pub struct Contact {
    pub length: usize,
    pub address: [u8; LONGEST_ADDRESS],
    pub secret: Secret,
}

#[repr(C)]
pub struct Value {
    pub text: *const c_char,
    pub number: i64,
    pub is_set: bool,
}

#[repr(C)]
pub struct Site {
    pub context: Context,
    pub name: Name,
    pub job_size: usize,
    pub is_asked_for: bool,
    pub secret: Secret,
    pub is_on_this_host: unsafe extern "C" fn(Context, Name) -> bool,
    pub publish: unsafe extern "C" fn(Context, *const u8, usize),
    pub contact: unsafe extern "C" fn(Context, Name, *mut Contact, *mut c_char) -> bool,
    pub notice: unsafe extern "C" fn(Context, *const c_char),
    pub parameter: unsafe extern "C" fn(Context, *const c_char) -> *const Value,
}

#[repr(C)]
pub struct Sink {
    pub context: Context,
    pub admit: unsafe extern "C" fn(Context, Name) -> u32,
    pub receive: unsafe extern "C" fn(Context, u32, Words, *const u8, usize) -> bool,
    pub accessed: unsafe extern "C" fn(Context, u64, bool),
    pub closed: unsafe extern "C" fn(Context, u32),
    pub failed: unsafe extern "C" fn(Context, u32, *const c_char),
}

#[repr(C)]
pub struct Access {
    pub peer: u32,
    pub operation: u32,
    pub offer: Words,
    pub offset: usize,
    pub local: *mut u8,
    pub length: usize,
    pub operand: u64,
    pub expected: u64,
    pub token: u64,
}

impl Access {
    /// The fields `operation`, `operand` and `expected`.
    pub(crate) fn encode(operation: Operation) -> (u32, u64, u64) {
        match operation {
            Operation::Get => (GET, 0, 0),
            Operation::Put => (PUT, 0, 0),
            Operation::FetchAdd(addend) => (FETCH_ADD, addend, 0),
            Operation::CompareSwap { expected, new } => (COMPARE_SWAP, new, expected),
        }
    }

    pub(crate) fn decode(&self) -> Option<Operation> {
        match self.operation {
            GET => Some(Operation::Get),
            PUT => Some(Operation::Put),
            FETCH_ADD => Some(Operation::FetchAdd(self.operand)),
            COMPARE_SWAP => Some(Operation::CompareSwap { expected: self.expected, new: self.operand }),
            _ => None,
        }
    }
}

#[repr(C)]
pub struct Module {
    pub this: Context,
    pub payload_limit: usize,
    pub eager_limit: usize,
    pub fetch_delay_nanoseconds: u64,
    pub descriptor: c_int,
    pub description: [u8; TEXT_SIZE],
}

pub type Report = unsafe extern "C" fn(Context, *const c_char, u64);

/// The required functions are optional too, since a table from C may lack one.
#[repr(C)]
pub struct Table {
    pub version: u32,
    pub open: Option<unsafe extern "C" fn(*const Site, *mut Module, *mut c_char) -> bool>,
    pub reaches: Option<unsafe extern "C" fn(Context, Name, *mut c_char) -> bool>,
    pub connect: Option<unsafe extern "C" fn(Context, u32, Name, *mut c_char) -> bool>,
    pub send: Option<unsafe extern "C" fn(Context, u32, Words, *const Payload) -> bool>,
    pub poll: Option<unsafe extern "C" fn(Context, *const Sink) -> bool>,
    pub prepare_to_sleep: Option<unsafe extern "C" fn(Context) -> bool>,
    pub forget: Option<unsafe extern "C" fn(Context, u32)>,
    pub is_flushed: Option<unsafe extern "C" fn(Context) -> bool>,
    pub close: Option<unsafe extern "C" fn(Context)>,
    pub destroy: Option<unsafe extern "C" fn(Context)>,
    pub largest_payload: Option<unsafe extern "C" fn(Context, u32) -> usize>,
    pub offer: Option<unsafe extern "C" fn(Context, u32, *mut u8, usize, *mut Words) -> bool>,
    pub expose: Option<unsafe extern "C" fn(Context, *mut u8, usize, *mut Words) -> bool>,
    pub withdraw: Option<unsafe extern "C" fn(Context, Words)>,
    pub access: Option<unsafe extern "C" fn(Context, *const Access) -> u32>,
    pub counters: Option<unsafe extern "C" fn(Context, Context, Report)>,
}

/// A slice from C, where an empty one may be null.
///
/// # Safety
/// `start` must be readable for `length` bytes during `'a`.
#[inline(always)]
pub(crate) unsafe fn bytes<'a>(start: *const u8, length: usize) -> &'a [u8] {
    // SAFETY: as the caller says.
    if length == 0 { &[] } else { unsafe { std::slice::from_raw_parts(start, length) } }
}
