//! Text and errors on their way across the interface.

use crate::abi::TEXT_SIZE;
use keel_base::{Result, error};
use std::borrow::Cow;
use std::ffi::{CStr, CString, c_char};

pub fn to_c(text: &str) -> CString {
    CString::new(text.replace('\0', " ")).expect("it has no NUL")
}

/// # Safety
/// `text` must be a C string during `'a`.
pub unsafe fn from_c<'a>(text: *const c_char) -> Cow<'a, str> {
    // SAFETY: as the caller says.
    unsafe { CStr::from_ptr(text) }.to_string_lossy()
}

pub fn read(field: &[u8; TEXT_SIZE]) -> String {
    String::from_utf8_lossy(field.split(|&byte| byte == 0).next().unwrap_or_default()).into_owned()
}

/// As much of `text` as fits.
pub fn field(text: &str) -> [u8; TEXT_SIZE] {
    let (mut field, len) = ([0; TEXT_SIZE], text.floor_char_boundary(TEXT_SIZE - 1));
    field[..len].copy_from_slice(&text.as_bytes()[..len]);
    field
}

/// Calls a function that takes a `reason`.
pub fn ask(call: impl FnOnce(*mut c_char) -> bool) -> Result<()> {
    let mut reason = field("it gave no reason");
    if call(reason.as_mut_ptr().cast()) { Ok(()) } else { Err(error!(Other, "{}", read(&reason))) }
}

/// Ends a function that takes a `reason`.
///
/// # Safety
/// `reason` must be writable for `TEXT_SIZE` bytes.
pub unsafe fn answer(outcome: Result<()>, reason: *mut c_char) -> bool {
    // SAFETY: as the caller says.
    outcome.map_err(|cause| unsafe { reason.cast::<[u8; TEXT_SIZE]>().write(field(&cause.to_string())) }).is_ok()
}
