//! Starting transfers. Any of them may be turned down as busy, and has then not begun.
//!
//! # Safety
//! The memory of an `unsafe` operation belongs to the provider until its context completes or the endpoint is dropped.

use super::{Address, Context, Endpoint, Failure, Local, Remote, check, sys};
use std::ffi::c_void;

const WORD: usize = size_of::<u64>();

/// What an atomic operation's memory holds, a word each: its operand, what it compares with, and the old value.
pub const ATOMIC_WORDS: usize = 3;

/// The other end of a one-sided operation.
#[derive(Clone, Copy)]
pub struct Target(pub Address, pub Remote);

impl Local {
    fn vector(self) -> sys::iovec {
        sys::iovec { iov_base: self.start.cast(), iov_len: self.len }
    }

    fn word(self, index: usize) -> sys::fi_ioc {
        sys::fi_ioc { addr: self.part(index * WORD, WORD).start.cast(), count: 1 }
    }
}

fn message(vector: &sys::iovec, desc: &mut *mut c_void, addr: sys::fi_addr_t, context: Context) -> sys::fi_msg {
    sys::fi_msg { msg_iov: vector, desc, iov_count: 1, addr, context: context.pointer(), data: 0 }
}

impl Endpoint {
    /// Sends a copy of a message that is short enough. It has no completion.
    #[inline]
    pub fn inject(&mut self, bytes: &[u8], to: Address) -> Result<(), Failure> {
        // SAFETY: the provider is done with the bytes when it returns.
        check("fi_inject", unsafe { sys::fi_inject(self.endpoint.0, bytes.as_ptr().cast(), bytes.len(), to.0) })
    }

    /// Writes a copy of as few bytes to a peer's memory. It has no completion at either end.
    #[inline]
    pub fn inject_write(&mut self, bytes: &[u8], Target(to, Remote { key, address }): Target) -> Result<(), Failure> {
        let (start, len) = (bytes.as_ptr().cast(), bytes.len());
        // SAFETY: the provider is done with the bytes when it returns.
        check("fi_inject_write", unsafe { sys::fi_inject_write(self.endpoint.0, start, len, to.0, address, key) })
    }

    /// Sends a message.
    pub unsafe fn send(&mut self, mut local: Local, to: Address, context: Context) -> Result<(), Failure> {
        let vector = local.vector();
        let message = message(&vector, &mut local.descriptor, to.0, context);
        // SAFETY: the module's contract.
        check("fi_sendmsg", unsafe { sys::fi_sendmsg(self.endpoint.0, &message, sys::FI_COMPLETION) })
    }

    /// Posts a buffer for messages from anyone.
    pub unsafe fn receive(&mut self, mut local: Local, context: Context) -> Result<(), Failure> {
        const ANYONE: sys::fi_addr_t = sys::fi_addr_t::MAX;
        let vector = local.vector();
        let message = message(&vector, &mut local.descriptor, ANYONE, context);
        let flags = sys::FI_COMPLETION | if self.provider.wants.multi_receive { sys::FI_MULTI_RECV } else { 0 };
        // SAFETY: the module's contract.
        check("fi_recvmsg", unsafe { sys::fi_recvmsg(self.endpoint.0, &message, flags) })
    }

    /// Reads a peer's memory, or writes it. A write completes when its bytes are in place.
    pub unsafe fn copy(
        &mut self,
        mut local: Local,
        target: Target,
        writes: bool,
        context: Context,
    ) -> Result<(), Failure> {
        let (Target(peer, remote), vector) = (target, local.vector());
        let range = sys::fi_rma_iov { addr: remote.address, len: local.len, key: remote.key };
        let message = sys::fi_msg_rma {
            msg_iov: &vector,
            desc: &mut local.descriptor,
            iov_count: 1,
            addr: peer.0,
            rma_iov: &range,
            rma_iov_count: 1,
            context: context.pointer(),
            data: 0,
        };
        // SAFETY: the module's contract.
        unsafe {
            if writes {
                let flags = sys::FI_COMPLETION | sys::FI_DELIVERY_COMPLETE;
                check("fi_writemsg", sys::fi_writemsg(self.endpoint.0, &message, flags))
            } else {
                check("fi_readmsg", sys::fi_readmsg(self.endpoint.0, &message, sys::FI_COMPLETION))
            }
        }
    }

    /// Whether the provider can both add to and swap 64-bit words.
    pub fn has_atomics(&self) -> bool {
        let (endpoint, mut count) = (self.endpoint.0, 0);
        // SAFETY: the endpoint has the capability, and so the functions.
        self.provider.wants.atomics
            && unsafe {
                sys::fi_fetch_atomicvalid(endpoint, sys::FI_UINT64, sys::FI_SUM, &mut count) == 0
                    && sys::fi_compare_atomicvalid(endpoint, sys::FI_UINT64, sys::FI_CSWAP, &mut count) == 0
            }
    }

    /// Adds to a peer's word, or compares and swaps it. `words` is laid out as [`ATOMIC_WORDS`] says.
    pub unsafe fn atomic(
        &mut self,
        words: Local,
        target: Target,
        swaps: bool,
        context: Context,
    ) -> Result<(), Failure> {
        let (Target(peer, remote), endpoint, flags) = (target, self.endpoint.0, sys::FI_COMPLETION);
        let ([operand, expected, mut old], mut descriptor) = ([0, 1, 2].map(|at| words.word(at)), words.descriptor);
        let (desc, word) = (&raw mut descriptor, sys::fi_rma_ioc { addr: remote.address, count: 1, key: remote.key });
        let message = sys::fi_msg_atomic {
            msg_iov: &operand,
            desc,
            iov_count: 1,
            addr: peer.0,
            rma_iov: &word,
            rma_iov_count: 1,
            datatype: sys::FI_UINT64,
            op: if swaps { sys::FI_CSWAP } else { sys::FI_SUM },
            context: context.pointer(),
            data: 0,
        };
        // SAFETY: the module's contract.
        check("fi_atomic", unsafe {
            if swaps {
                sys::fi_compare_atomicmsg(endpoint, &message, &expected, desc, 1, &mut old, desc, 1, flags)
            } else {
                sys::fi_fetch_atomicmsg(endpoint, &message, &mut old, desc, 1, flags)
            }
        })
    }
}
