//! A [`Transport`] as a plug-in's table. Keel calls each function as the header says, with the `this` that `open` made.

mod borrowed;

use crate::abi::{self, Context};
use crate::text;
use borrowed::{BorrowedSink, BorrowedSite};
use keel_btl::{Access, Offer, Payload, Peer, Start, Transport, Wakeup};
use keel_datatype::Buffer;
use std::ffi::c_char;
use std::os::fd::AsRawFd;

use keel_base::Result;
use keel_btl::Site;
use keel_mca::Settings;

pub use keel_mca::Registry;
use std::sync::Arc;

/// Makes a `cdylib` a plug-in: `export!(COMPONENT, open)`, where `open` is a
/// `fn(Arc<dyn Site>, &Settings) -> Result<impl Transport>`. The settings hold the component's own parameters.
#[macro_export]
macro_rules! export {
    ($component:path, $open:path) => {
        /// What Keel looks for in this library.
        #[unsafe(export_name = "keel_btl_plugin")]
        pub static PLUGIN: $crate::abi::Table = {
            use $crate::{abi, guest};
            static REGISTRY: guest::Registry =
                guest::Registry { frameworks: &[], components: &[&$component], params: &[] };
            unsafe extern "C" fn entry(
                site: *const abi::Site,
                module: *mut abi::Module,
                reason: *mut std::ffi::c_char,
            ) -> bool {
                // SAFETY: Keel calls this as the header says.
                unsafe { guest::open(&REGISTRY, $open, site, module, reason) }
            }
            guest::table($open, entry)
        };
    };
}

type Opener<T> = fn(Arc<dyn Site>, &Settings) -> Result<T>;

/// The table for the type that the opener returns. `entry` must call [`open`] with the same opener.
pub const fn table<T: Transport>(
    _: Opener<T>,
    entry: unsafe extern "C" fn(*const abi::Site, *mut abi::Module, *mut c_char) -> bool,
) -> abi::Table {
    abi::Table {
        version: abi::VERSION,
        open: Some(entry),
        reaches: Some(reaches::<T>),
        connect: Some(connect::<T>),
        send: Some(send::<T>),
        poll: Some(poll::<T>),
        prepare_to_sleep: Some(prepare_to_sleep::<T>),
        forget: Some(forget::<T>),
        is_flushed: Some(is_flushed::<T>),
        close: Some(close::<T>),
        destroy: Some(destroy::<T>),
        largest_payload: Some(largest_payload::<T>),
        offer: Some(offer::<T>),
        expose: Some(expose::<T>),
        withdraw: Some(withdraw::<T>),
        access: Some(access::<T>),
        counters: Some(counters::<T>),
    }
}

/// The table's `open`.
///
/// # Safety
/// The pointers must be as the header says.
pub unsafe fn open<T: Transport>(
    registry: &Registry,
    opener: Opener<T>,
    site: *const abi::Site,
    module: *mut abi::Module,
    reason: *mut c_char,
) -> bool {
    // SAFETY: the site outlives the transport, and the module is this call's to fill in.
    let (site, module) = unsafe { (BorrowedSite(&*site), &mut *module) };
    let opened = site.settings(registry).and_then(|settings| opener(Arc::new(site), &settings));
    let outcome = opened.map(|transport| {
        let limits = transport.limits();
        (module.payload_limit, module.eager_limit) = (limits.payload, limits.eager);
        module.fetch_delay_nanoseconds = limits.fetch_delay.as_nanos().try_into().unwrap_or(u64::MAX);
        if let Wakeup::Descriptor(descriptor) = transport.wakeup() {
            module.descriptor = descriptor.as_raw_fd();
        }
        module.description = text::field(&transport.description());
        module.this = Box::into_raw(Box::new(transport)).cast();
    });
    // SAFETY: there is room for a reason.
    unsafe { text::answer(outcome, reason) }
}

/// Defines the table's other functions. In each body, the first parameter is the transport.
macro_rules! entries {
    ($(fn $name:ident($transport:ident $(, $parameter:ident: $type:ty)*) $(-> $returned:ty)? $body:block)*) => {$(
        unsafe extern "C" fn $name<T: Transport>(this: Context $(, $parameter: $type)*) $(-> $returned)? {
            // SAFETY: `this` is the `T` that `open` made, one thread at a time calls it, and the header says for how
            // long and for what each other pointer is good.
            unsafe {
                let $transport = &mut *this.cast::<T>();
                $body
            }
        }
    )*};
}

entries! {
    fn reaches(transport, name: abi::Name, reason: *mut c_char) -> bool {
        text::answer(transport.reaches(name.into()), reason)
    }

    fn connect(transport, peer: u32, name: abi::Name, reason: *mut c_char) -> bool {
        text::answer(transport.connect(Peer(peer), name.into()), reason)
    }

    fn send(transport, peer: u32, header: abi::Words, payload: *const abi::Payload) -> bool {
        let abi::Payload { bytes, length, source, pack } = *payload;
        let pack = |to| pack(source, to);
        let payload =
            if bytes.is_null() { Payload::packed_by(&pack, length) } else { Payload::bytes(abi::bytes(bytes, length)) };
        transport.send(Peer(peer), header.words.into(), payload)
    }

    fn poll(transport, sink: *const abi::Sink) -> bool {
        transport.poll(&mut BorrowedSink(&*sink))
    }

    fn prepare_to_sleep(transport) -> bool {
        transport.prepare_to_sleep()
    }

    fn forget(transport, peer: u32) {
        transport.forget(Peer(peer))
    }

    fn is_flushed(transport) -> bool {
        transport.is_flushed()
    }

    fn close(transport) {
        transport.close()
    }

    fn destroy(transport) {
        drop(Box::from_raw(transport))
    }

    fn largest_payload(transport, peer: u32) -> usize {
        transport.largest_payload(Peer(peer))
    }

    fn offer(transport, peer: u32, memory: *mut u8, length: usize, to: *mut abi::Words) -> bool {
        let offer = transport.offer(Peer(peer), &Buffer::from_raw(memory, length));
        offer.map(|Offer(words)| to.write(abi::Words { words })).is_some()
    }

    fn expose(transport, memory: *mut u8, length: usize, to: *mut abi::Words) -> bool {
        let offer = transport.expose(&Buffer::from_raw(memory, length));
        offer.map(|Offer(words)| to.write(abi::Words { words })).is_some()
    }

    fn withdraw(transport, offer: abi::Words) {
        transport.withdraw(Offer(offer.words))
    }

    fn access(transport, access: *const abi::Access) -> u32 {
        let abi::Access { peer, offer, offset, local, length, token, .. } = *access;
        let Some(operation) = (*access).decode() else { return abi::REFUSED };
        let (peer, offer, local) = (Peer(peer), Offer(offer.words), Buffer::from_raw(local, length));
        match transport.access(Access { peer, offer, offset, local, operation, token }) {
            Start::Started => abi::STARTED,
            Start::Busy => abi::BUSY,
            Start::Refused => abi::REFUSED,
        }
    }

    fn counters(transport, context: Context, report: abi::Report) {
        transport.counters(&mut |name, value| report(context, text::to_c(name).as_ptr(), value))
    }
}
