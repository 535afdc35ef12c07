//! A [`Sink`], lent to a plug-in for one poll. Each function is called with the context that it was lent with.

use crate::abi::{self, Context};
use crate::text;
use keel_base::error;
use keel_btl::{Peer, Sink};
use std::ffi::c_char;

#[inline(always)]
pub fn lend(sink: &mut &mut dyn Sink) -> abi::Sink {
    abi::Sink { context: std::ptr::from_mut(sink).cast(), admit, receive, accessed, closed, failed }
}

#[inline(always)]
unsafe fn sink<'a>(context: Context) -> &'a mut dyn Sink {
    // SAFETY: this is what `lend` stored, and the poll has not returned.
    unsafe { *context.cast::<&mut dyn Sink>() }
}

unsafe extern "C" fn admit(context: Context, name: abi::Name) -> u32 {
    // SAFETY: the context was lent.
    unsafe { sink(context) }.admit(name.into()).0
}

unsafe extern "C" fn receive(context: Context, peer: u32, header: abi::Words, bytes: *const u8, length: usize) -> bool {
    // SAFETY: the context was lent, and the bytes are good during the call.
    unsafe { sink(context).receive(Peer(peer), header.words.into(), abi::bytes(bytes, length)) }
}

unsafe extern "C" fn accessed(context: Context, token: u64, succeeded: bool) {
    // SAFETY: the context was lent.
    unsafe { sink(context) }.accessed(token, succeeded);
}

unsafe extern "C" fn closed(context: Context, peer: u32) {
    // SAFETY: the context was lent.
    unsafe { sink(context) }.closed(Peer(peer));
}

unsafe extern "C" fn failed(context: Context, peer: u32, cause: *const c_char) {
    // SAFETY: the context was lent, and the cause is a C string.
    unsafe { sink(context).failed(Peer(peer), error!(Other, "{}", text::from_c(cause))) }
}
