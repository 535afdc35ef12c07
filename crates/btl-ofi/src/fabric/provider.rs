//! Asks libfabric what this host has, and reads the answers.

use super::library::text;
use super::{Library, sys};
use std::ptr::{null, null_mut};

/// What is asked for beyond reliable messages.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Wants {
    /// Receive buffers that take many messages.
    pub multi_receive: bool,
    /// Reads and writes of a peer's memory.
    pub rma: bool,
    /// Atomic operations on it.
    pub atomics: bool,
}

/// One way to open an endpoint: a provider, on one of its domains, with the attributes that it will have.
pub struct Provider {
    /// The library that it is part of.
    pub library: &'static Library,
    pub(super) info: *mut sys::fi_info,
    /// Such as `verbs;ofi_rxm`.
    pub name: String,
    /// A device or a network interface.
    pub domain: String,
    /// What it was asked for, and so has.
    pub wants: Wants,
}

// SAFETY: the description is plain memory that only this value points to.
unsafe impl Send for Provider {}

impl Library {
    /// The ways to open a reliable datagram endpoint with these capabilities, in libfabric's order of preference.
    pub fn providers(&'static self, wants: Wants) -> Vec<Provider> {
        let when = |wanted, bits| if wanted { bits } else { 0 };
        let (mut list, mut providers) = (null_mut(), Vec::new());
        // SAFETY: a copy of nothing is a zeroed description with all its parts. Both lists are ours to free.
        unsafe {
            let hints = (self.dupinfo)(null()).as_mut().expect("there is memory for a description");
            hints.caps = sys::FI_MSG
                | when(wants.multi_receive, sys::FI_MULTI_RECV)
                | when(wants.rma, sys::FI_RMA)
                | when(wants.atomics, sys::FI_ATOMIC);
            hints.mode = sys::FI_CONTEXT | sys::FI_CONTEXT2;
            (*hints.ep_attr).type_ = sys::FI_EP_RDM;
            let domain = &mut *hints.domain_attr;
            domain.threading = sys::FI_THREAD_DOMAIN;
            domain.resource_mgmt = sys::FI_RM_ENABLED;
            domain.mr_mode = (sys::FI_MR_LOCAL
                | sys::FI_MR_VIRT_ADDR
                | sys::FI_MR_ALLOCATED
                | sys::FI_MR_PROV_KEY
                | sys::FI_MR_ENDPOINT) as i32;
            // A provider's own thread would compete with the ranks for their cores.
            *sys::data_progress_of(domain) = sys::FI_PROGRESS_MANUAL;
            (self.getinfo)(self.interface, null(), null(), 0, hints, &raw mut list);
            (self.freeinfo)(hints);
            while let Some(info) = list.as_mut() {
                list = std::mem::replace(&mut info.next, null_mut());
                let (name, domain) = (text((*info.fabric_attr).prov_name), text((*info.domain_attr).name));
                providers.push(Provider { library: self, info, name, domain, wants });
            }
        }
        providers
    }
}

impl Provider {
    /// The endpoint's, the domain's and the two queues' attributes.
    fn attributes(&self) -> (&sys::fi_ep_attr, &sys::fi_domain_attr, &sys::fi_tx_attr, &sys::fi_rx_attr) {
        // SAFETY: a description that libfabric returned has all its parts, and lives as long as `self`.
        unsafe {
            let info = &*self.info;
            (&*info.ep_attr, &*info.domain_attr, &*info.tx_attr, &*info.rx_attr)
        }
    }

    /// Two endpoints can talk only if these agree: the protocol and the format of addresses.
    pub fn dialect(&self) -> [u32; 2] {
        // SAFETY: the description lives as long as `self`.
        [self.attributes().0.protocol, unsafe { (*self.info).addr_format }]
    }

    /// The longest message, read or write.
    pub fn largest_transfer(&self) -> usize {
        self.attributes().0.max_msg_size
    }

    /// The longest message that can be injected.
    pub fn largest_injection(&self) -> usize {
        self.attributes().2.inject_size
    }

    /// How many receive buffers can be posted.
    pub fn most_receives(&self) -> usize {
        self.attributes().3.size
    }

    /// Whether it works between polls too, although it was asked not to.
    pub fn has_own_thread(&self) -> bool {
        // SAFETY: the description has all its parts, and lives as long as `self`.
        unsafe { *sys::data_progress_of((*self.info).domain_attr) != sys::FI_PROGRESS_MANUAL }
    }

    /// Whether registration locks memory.
    pub fn pins_memory(&self) -> bool {
        self.requires(sys::FI_MR_ALLOCATED)
    }

    pub(super) fn queue_sizes(&self) -> usize {
        self.attributes().2.size + self.most_receives()
    }

    pub(super) fn requires(&self, mr_mode: u64) -> bool {
        self.attributes().1.mr_mode as u64 & mr_mode != 0
    }

    /// The bits that a memory key may have.
    pub(super) fn key_mask(&self) -> u64 {
        match self.attributes().1.mr_key_size {
            bytes @ 1..8 => (1 << (8 * bytes)) - 1,
            _ => u64::MAX >> 1, // All ones means "no key".
        }
    }
}

impl Drop for Provider {
    fn drop(&mut self) {
        // SAFETY: this is the only owner of a list of one.
        unsafe { (self.library.freeinfo)(self.info) }
    }
}
