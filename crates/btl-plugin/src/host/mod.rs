//! A plug-in's table as a [`Transport`].

mod sink;
mod site;

use crate::{abi, text};
use keel_base::{ProcessName, Result, ensure};
use keel_btl::{Access, Header, Limits, Offer, Payload, Peer, Sink, Site, Start, Transport, Wakeup};
use keel_datatype::Buffer;
use keel_mca::{Component, Settings};
use site::LentSite;
use std::ffi::{c_char, c_int, c_void};
use std::os::fd::BorrowedFd;
use std::ptr;
use std::sync::Arc;
use std::time::Duration;

/// An open transport behind the C interface.
pub struct Plugin {
    table: &'static abi::Table,
    this: abi::Context,
    limits: Limits,
    descriptor: c_int,
    description: String,
    _site: LentSite,
}

// SAFETY: the interface lets any thread call a transport, one at a time.
unsafe impl Send for Plugin {}

/// Calls a function of the table on the open transport. `None` if the table lacks it.
macro_rules! call {
    ($plugin:ident.$function:ident($($argument:expr),*)) => {
        // SAFETY: the transport is open, and the contract of `Transport` is that of the header.
        $plugin.table.$function.map(|function| unsafe { function($plugin.this, $($argument),*) })
    };
}

impl Plugin {
    /// Opens a transport, with the values that `settings` have for the parameters of `component`.
    ///
    /// # Safety
    /// The functions in `table` must keep the contract in `include/keel/btl.h`.
    pub unsafe fn open(
        table: &'static abi::Table,
        component: &Component,
        site: Arc<dyn Site>,
        settings: &Settings,
    ) -> Result<Self> {
        macro_rules! require {
            ($($function:ident),+) => {
                $(ensure!(table.$function.is_some(), Other, "its keel_btl_plugin lacks {}", stringify!($function));)+
            };
        }
        require!(open, reaches, connect, send, poll, prepare_to_sleep, forget, is_flushed, close, destroy);

        let site = LentSite::new(site, component, settings);
        let mut module = abi::Module {
            this: ptr::null_mut(),
            payload_limit: 0,
            eager_limit: 0,
            fetch_delay_nanoseconds: 0,
            descriptor: -1,
            description: text::field(""),
        };
        // SAFETY: the site lives until the transport has been destroyed.
        text::ask(|reason| table.open.is_some_and(|open| unsafe { open(site.as_ptr(), &mut module, reason) }))?;
        let abi::Module { this, payload_limit: payload, eager_limit: eager, descriptor, .. } = module;
        let fetch_delay = Duration::from_nanos(module.fetch_delay_nanoseconds);
        let limits = Limits { payload, eager, fetch_delay, needs_fence: true };
        let description = text::read(&module.description);
        let plugin = Self { table, this, limits, descriptor, description, _site: site };
        ensure!(payload >= 64, Other, "its payload_limit is {payload}, and must be 64 or more");
        Ok(plugin)
    }
}

impl Transport for Plugin {
    fn limits(&self) -> Limits {
        self.limits
    }

    fn description(&self) -> String {
        self.description.clone()
    }

    fn reaches(&self, name: ProcessName) -> Result<()> {
        text::ask(|reason| call!(self.reaches(name.into(), reason)) == Some(true))
    }

    fn connect(&mut self, peer: Peer, name: ProcessName) -> Result<()> {
        text::ask(|reason| call!(self.connect(peer.0, name.into(), reason)) == Some(true))
    }

    fn largest_payload(&self, peer: Peer) -> usize {
        call!(self.largest_payload(peer.0)).unwrap_or(self.limits.payload)
    }

    fn send(&mut self, peer: Peer, header: Header, payload: Payload<'_>) -> bool {
        let words = header.into();
        unsafe extern "C" fn pack(source: *const c_void, to: *mut u8) {
            // SAFETY: the source is the payload below, and the plug-in has room for its length.
            unsafe { source.cast::<Payload<'_>>().read().write_to(to) }
        }
        let bytes = payload.contiguous().map_or(ptr::null(), <[u8]>::as_ptr);
        let lent = abi::Payload { bytes, length: payload.len(), source: (&raw const payload).cast(), pack };
        call!(self.send(peer.0, abi::Words { words }, &lent)) == Some(true)
    }

    fn poll(&mut self, mut sink: &mut dyn Sink) -> bool {
        let lent = sink::lend(&mut sink);
        call!(self.poll(&lent)) == Some(true)
    }

    fn wakeup(&self) -> Wakeup<'_> {
        match self.descriptor {
            ..0 => Wakeup::Never,
            // SAFETY: the descriptor is open until the transport is destroyed.
            descriptor => Wakeup::Descriptor(unsafe { BorrowedFd::borrow_raw(descriptor) }),
        }
    }

    fn prepare_to_sleep(&mut self) -> bool {
        call!(self.prepare_to_sleep()) == Some(true)
    }

    fn offer(&mut self, peer: Peer, buffer: &Buffer) -> Option<Offer> {
        let (memory, mut offer) = (buffer.contiguous()?, abi::Words::default());
        call!(self.offer(peer.0, memory, buffer.len(), &mut offer))?.then_some(Offer(offer.words))
    }

    fn expose(&mut self, buffer: &Buffer) -> Option<Offer> {
        let (memory, mut offer) = (buffer.contiguous()?, abi::Words::default());
        call!(self.expose(memory, buffer.len(), &mut offer))?.then_some(Offer(offer.words))
    }

    fn withdraw(&mut self, Offer(words): Offer) {
        call!(self.withdraw(abi::Words { words }));
    }

    fn access(&mut self, Access { peer: Peer(peer), offer, offset, local, operation, token }: Access) -> Start {
        let (Some(local), length) = (local.contiguous(), local.len()) else { return Start::Refused };
        let (operation, operand, expected) = abi::Access::encode(operation);
        let offer = abi::Words { words: offer.0 };
        let access = abi::Access { peer, operation, offer, offset, local, length, operand, expected, token };
        match call!(self.access(&access)) {
            Some(abi::STARTED) => Start::Started,
            Some(abi::BUSY) => Start::Busy,
            _ => Start::Refused,
        }
    }

    fn forget(&mut self, peer: Peer) {
        call!(self.forget(peer.0));
    }

    fn counters(&self, mut report: &mut dyn FnMut(&str, u64)) {
        unsafe extern "C" fn forward(report: abi::Context, name: *const c_char, value: u64) {
            // SAFETY: the context is the closure below, and the name is a C string.
            unsafe { (*report.cast::<&mut dyn FnMut(&str, u64)>())(&text::from_c(name), value) }
        }
        call!(self.counters((&raw mut report).cast(), forward));
    }

    fn is_flushed(&self) -> bool {
        call!(self.is_flushed()) == Some(true)
    }

    fn close(&mut self) {
        call!(self.close());
    }
}

impl Drop for Plugin {
    fn drop(&mut self) {
        call!(self.destroy());
    }
}
