//! Devices, their ports, and their asynchronous events.

use super::{Owned, check, sys, text};
use std::io;
use std::net::Ipv6Addr;
use std::os::fd::BorrowedFd;
use std::sync::Arc;

/// An open device with its protection domain.
pub struct Device {
    pub name: String,
    pub capacity: Capacity,
    pub(super) domain: Owned,
    pub(super) context: Owned,
}

#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Capacity {
    pub queue_depth: u32,
    /// Zero without shared receive queues.
    pub shared_depth: u32,
    pub completions: u32,
    pub ports: u8,
    /// Reads and atomic operations that one connection may have under way.
    pub reads: u8,
    pub has_atomics: bool,
    /// True for RoCE too, and false for iWARP.
    pub is_infiniband: bool,
}

#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Port {
    pub longest_message: u32,
    gid_count: u32,
    pub lid: u16,
    /// A packet holds `128 << mtu` bytes.
    pub mtu: u8,
    width: u8,
    speed: u8,
    pub is_active: bool,
    pub is_ethernet: bool,
    pub needs_gid: bool,
}

impl Port {
    /// The nominal rate, in Mbit/s.
    pub fn rate(&self) -> u32 {
        let by_bit = |table: &[u32], code: u8| table.get(code.trailing_zeros() as usize).copied().unwrap_or(0);
        by_bit(&[1, 4, 8, 12, 2], self.width)
            * by_bit(&[2_500, 5_000, 10_000, 10_000, 14_000, 25_000, 50_000, 100_000], self.speed)
    }
}

/// An entry of a port's address table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Gid {
    pub index: u8,
    pub address: Ipv6Addr,
    pub is_roce_v2: bool,
}

/// The asynchronous events that mean trouble.
pub enum Event {
    PairFailed { number: u32, cause: String },
    DeviceFailed { cause: String },
    PortDown { number: u32 },
}

/// Whether registered memory is safe from `fork`: newer kernels see to that, and libibverbs can on older ones.
pub fn protect_against_fork() -> bool {
    sys::ibv_is_fork_initialized() == sys::FORK_UNNEEDED || sys::ibv_fork_init() == 0
}

impl Device {
    /// Every device's name, and what came of opening it.
    pub fn open_all() -> io::Result<Vec<(String, io::Result<Arc<Self>>)>> {
        let mut count = 0;
        // SAFETY: the list holds `count` devices until it is freed, and an open device outlives it.
        unsafe {
            let list = sys::ibv_get_device_list(&mut count);
            if list.is_null() {
                return Err(io::Error::last_os_error());
            }
            let devices = std::slice::from_raw_parts(list, count as usize).iter().map(|&device| {
                let name = text(sys::ibv_get_device_name(device));
                let context = Owned::new(sys::ibv_open_device(device), sys::ibv_close_device);
                (name.clone(), context.and_then(|context| Self::new(name, context)))
            });
            let devices = devices.collect();
            sys::ibv_free_device_list(list);
            Ok(devices)
        }
    }

    fn new(name: String, context: Owned) -> io::Result<Arc<Self>> {
        let mut capacity = Capacity::default();
        // SAFETY: the context is live.
        let domain = unsafe {
            check(sys::keel_ibv_capacity(context.raw, &mut capacity))?;
            Owned::new(sys::ibv_alloc_pd(context.raw), sys::ibv_dealloc_pd)?
        };
        let device = Self { name, capacity, domain, context };
        rustix::io::ioctl_fionbio(device.event_descriptor(), true)?;
        Ok(Arc::new(device))
    }

    /// Ports count from 1.
    pub fn port(&self, number: u8) -> io::Result<Port> {
        let mut port = Port::default();
        // SAFETY: the context is live.
        check(unsafe { sys::keel_ibv_port(self.context.raw, number, &mut port) }).map(|()| port)
    }

    /// The entries in use, among those that a path can name.
    pub fn gids(&self, number: u8, port: &Port) -> Vec<Gid> {
        let entry = |index| {
            let (mut bytes, mut is_roce_v2) = ([0; 16], false);
            // SAFETY: the context is live.
            check(unsafe { sys::keel_ibv_gid(self.context.raw, number, index, &mut bytes, &mut is_roce_v2) }).ok()?;
            Some(Gid { index, address: bytes.into(), is_roce_v2 })
        };
        (0..=u8::MAX).take(port.gid_count as usize).filter_map(entry).collect()
    }

    /// Readable while an event waits.
    pub fn event_descriptor(&self) -> BorrowedFd<'_> {
        // SAFETY: the descriptor is open for as long as the context.
        unsafe { BorrowedFd::borrow_raw(sys::keel_ibv_event_descriptor(self.context.raw)) }
    }

    /// Takes a system call, and never waits.
    pub fn next_event(&self) -> Option<Event> {
        loop {
            let mut number = 0;
            // SAFETY: the context is live.
            let kind = unsafe { sys::keel_ibv_next_event(self.context.raw, &mut number) };
            // SAFETY: the library names any event with a static string.
            let cause = || unsafe { text(sys::ibv_event_type_str(kind)) };
            return Some(match kind {
                ..0 => return None,
                sys::EVENT_QP_FATAL..=sys::EVENT_QP_ACCESS_ERR => Event::PairFailed { number, cause: cause() },
                sys::EVENT_CQ_ERR | sys::EVENT_SRQ_ERR | sys::EVENT_DEVICE_FATAL => {
                    Event::DeviceFailed { cause: cause() }
                }
                sys::EVENT_PORT_ERR => Event::PortDown { number },
                _ => continue,
            });
        }
    }
}
