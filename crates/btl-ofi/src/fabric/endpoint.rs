//! A reliable datagram endpoint with all that it stands on: a fabric, a domain, an address vector and one queue.

use super::{Failure, Owned, Provider, check, sys};
use std::os::fd::{BorrowedFd, RawFd};
use std::ptr::null_mut;
use std::sync::Arc;

/// Longer than the name of any provider's endpoint.
const LONGEST_NAME: usize = 512;

/// A peer's place in the address vector.
#[derive(Clone, Copy, Debug)]
pub struct Address(pub(super) sys::fi_addr_t);

/// Fields close in the order that they are declared in.
pub(super) struct Domain {
    pub domain: Owned<sys::fid_domain>,
    fabric: Owned<sys::fid_fabric>,
}

/// An enabled endpoint. Dropping it ends its operations, so it must go before the memory that they use.
pub struct Endpoint {
    pub(super) endpoint: Owned<sys::fid_ep>,
    pub(super) queue: Owned<sys::fid_cq>,
    addresses: Owned<sys::fid_av>,
    pub(super) domain: Arc<Domain>,
    descriptor: Option<RawFd>,
    /// Dropping it then leaves it open but never again polled, which under manual progress ends its operations too.
    pub outlives_drop: bool,
    /// What it was opened from.
    pub provider: Provider,
}

impl Drop for Endpoint {
    fn drop(&mut self) {
        if self.outlives_drop {
            (self.endpoint.0, self.queue.0, self.addresses.0) = (null_mut(), null_mut(), null_mut());
            std::mem::forget(Arc::clone(&self.domain));
        }
    }
}

impl Endpoint {
    /// Opens one for messages of up to `largest` bytes. It has a descriptor if one is wanted and can be had.
    pub fn open(provider: Provider, largest: usize, wants_descriptor: bool) -> Result<Self, Failure> {
        let info = provider.info;
        // SAFETY: each call gets open objects and the description that they were made from.
        unsafe {
            let fabric = Owned::open("fi_fabric", |it| (provider.library.fabric)((*info).fabric_attr, it, null_mut()))?;
            let domain = Owned::open("fi_domain", |it| sys::fi_domain(fabric.0, info, it, null_mut()))?;
            let mut attributes = sys::fi_av_attr { type_: (*(*info).domain_attr).av_type, ..Default::default() };
            let addresses = Owned::open("fi_av_open", |it| sys::fi_av_open(domain.0, &mut attributes, it, null_mut()))?;
            let open_queue = |wait_obj| {
                let (format, size) = (sys::FI_CQ_FORMAT_DATA, provider.queue_sizes());
                let mut attributes = sys::fi_cq_attr { format, size, wait_obj, ..Default::default() };
                Owned::open("fi_cq_open", |it| sys::fi_cq_open(domain.0, &mut attributes, it, null_mut()))
            };
            let waitable = if wants_descriptor { open_queue(sys::FI_WAIT_FD).ok() } else { None };
            let mut descriptor: RawFd = -1;
            let found = waitable.as_ref().is_some_and(|queue| {
                sys::fi_control(queue.fid(), sys::FI_GETWAIT as i32, (&raw mut descriptor).cast()) == 0
            });
            let queue = waitable.map_or_else(|| open_queue(sys::FI_WAIT_NONE), Ok)?;
            let endpoint = Owned::open("fi_endpoint", |it| sys::fi_endpoint(domain.0, info, it, null_mut()))?;
            check("fi_ep_bind", sys::fi_ep_bind(endpoint.0, addresses.fid(), 0))?;
            check("fi_ep_bind", sys::fi_ep_bind(endpoint.0, queue.fid(), sys::FI_TRANSMIT | sys::FI_RECV))?;
            let (domain, descriptor) = (Arc::new(Domain { domain, fabric }), found.then_some(descriptor));
            let mut opened = Self { endpoint, queue, addresses, domain, descriptor, outlives_drop: false, provider };
            opened.enable(largest).map(|()| opened)
        }
    }

    fn enable(&mut self, largest: usize) -> Result<(), Failure> {
        // SAFETY: the endpoint is open and bound, and this option is a `size_t`.
        unsafe {
            if self.provider.wants.multi_receive {
                let (level, option) = (sys::FI_OPT_ENDPOINT as i32, sys::FI_OPT_MIN_MULTI_RECV as i32);
                let value = (&raw const largest).cast();
                check("fi_setopt", sys::fi_setopt(self.endpoint.fid(), level, option, value, size_of::<usize>()))?;
            }
            check("fi_enable", sys::fi_enable(self.endpoint.0))
        }
    }

    /// What a peer needs in order to send to it.
    pub fn name(&self) -> Result<Vec<u8>, Failure> {
        let (mut name, mut len) = (vec![0; LONGEST_NAME], LONGEST_NAME);
        // SAFETY: the call writes `len` bytes at most.
        check("fi_getname", unsafe { sys::fi_getname(self.endpoint.fid(), name.as_mut_ptr().cast(), &mut len) })?;
        name.truncate(len);
        Ok(name)
    }

    /// Enters the name of an endpoint of the same dialect.
    pub fn insert(&mut self, name: &[u8]) -> Result<Address, Failure> {
        // The provider reads as much as it expects, so a short name must not end the allocation.
        let mut padded = name.to_vec();
        padded.resize(LONGEST_NAME + 1, 0);
        let mut address = 0;
        // SAFETY: there is room for one name and one address.
        match unsafe { sys::fi_av_insert(self.addresses.0, padded.as_ptr().cast(), 1, &mut address, 0, null_mut()) } {
            0 => Err(Failure { call: "fi_av_insert", code: libc::EADDRNOTAVAIL }),
            count => check("fi_av_insert", count).map(|()| Address(address)),
        }
    }

    /// Becomes readable when there is something to poll for, once [`Self::may_wait`] has agreed.
    pub fn descriptor(&self) -> Option<BorrowedFd<'_>> {
        // SAFETY: the queue keeps it open.
        self.descriptor.map(|descriptor| unsafe { BorrowedFd::borrow_raw(descriptor) })
    }

    /// Arms the descriptor. False if there is something to poll for already.
    pub fn may_wait(&mut self) -> bool {
        // SAFETY: the queue is open, belongs to this fabric, and has a wait object.
        self.descriptor.is_none() || unsafe { sys::fi_trywait(self.domain.fabric.0, &mut self.queue.fid(), 1) } == 0
    }
}
