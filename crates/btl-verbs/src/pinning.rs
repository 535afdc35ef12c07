//! Locked memory: how much there may be, and the registrations of the user's buffers.
//!
//! Nothing reliable tells a library that pages have been unmapped or replaced. So a registration lasts exactly as long
//! as some operation has all of its range in use, and only operations on that very range share it. One that served a
//! part could keep it alive while the user unmaps the rest.

use crate::ibv::{Device, Region, Rights};
use keel_btl::Site;
use rustc_hash::FxHashMap;
use rustix::process::{Resource, getrlimit};
use rustix::thread::{CapabilitySet, capabilities};
use std::io;
use std::sync::Arc;

pub fn host_name() -> String {
    rustix::system::uname().nodename().to_string_lossy().into_owned()
}

/// The bytes that this process may lock.
pub fn limit() -> usize {
    let is_exempt = capabilities(None).is_ok_and(|sets| sets.effective.contains(CapabilitySet::IPC_LOCK));
    getrlimit(Resource::Memlock).current.filter(|_| !is_exempt).map_or(usize::MAX, |bytes| bytes as usize)
}

/// Puts a failure into words, with the limit if that can be the cause.
pub fn explain(cause: &io::Error) -> String {
    let is_shortage = matches!(cause.kind(), io::ErrorKind::OutOfMemory | io::ErrorKind::PermissionDenied);
    match getrlimit(Resource::Memlock).current.filter(|_| is_shortage) {
        None => cause.to_string(),
        Some(bytes) => format!(
            "the locked-memory limit (ulimit -l) on {} is {} KiB; raise it, best to unlimited",
            host_name(),
            bytes >> 10
        ),
    }
}

/// One operation's hold on a registration, until [`Pins::release`].
#[derive(Clone, Copy)]
pub struct Keys {
    pub local: u32,
    pub remote: u32,
}

type Range = (usize, usize, Rights);

pub struct Pins {
    device: Arc<Device>,
    site: Arc<dyn Site>,
    /// The bytes that may still be registered.
    allowance: usize,
    /// Each registration, and how many operations hold it.
    live: FxHashMap<Range, (Region, usize)>,
    by_local_key: FxHashMap<u32, Range>,
    has_complained: bool,
    pub registrations: u64,
}

impl Pins {
    pub fn new(device: &Arc<Device>, site: &Arc<dyn Site>, allowance: usize) -> Self {
        let (device, site, live, by_local_key) =
            (Arc::clone(device), Arc::clone(site), FxHashMap::default(), FxHashMap::default());
        Self { device, site, allowance, live, by_local_key, has_complained: false, registrations: 0 }
    }

    /// `None` if the limit or the kind of memory forbids it.
    ///
    /// # Safety
    /// Until the keys are released, the memory must stay mapped and be fit for whatever `rights` allow.
    pub unsafe fn hold(&mut self, start: *mut u8, len: usize, rights: Rights) -> Option<Keys> {
        let range = (start as usize, len, rights);
        if !self.live.contains_key(&range) {
            let region = if len <= self.allowance {
                // SAFETY: the caller vouches for the memory.
                unsafe { Region::new(&self.device, start, len, rights) }
            } else {
                Err(io::ErrorKind::OutOfMemory.into())
            };
            let region = region.map_err(|cause| self.complain(&cause)).ok()?;
            self.allowance -= len;
            self.registrations += 1;
            self.by_local_key.insert(region.local_key, range);
            self.live.insert(range, (region, 0));
        }
        let (region, holders) = self.live.get_mut(&range)?;
        *holders += 1;
        Some(Keys { local: region.local_key, remote: region.remote_key })
    }

    pub fn release(&mut self, local_key: u32) {
        let range @ (_, len, _) = self.by_local_key[&local_key];
        let (_, holders) = self.live.get_mut(&range).expect("both maps hold the same registrations");
        *holders -= 1;
        if *holders == 0 {
            self.live.remove(&range);
            self.by_local_key.remove(&local_key);
            self.allowance += len;
        }
    }

    fn complain(&mut self, cause: &io::Error) {
        if !std::mem::replace(&mut self.has_complained, true) {
            let cause = explain(cause);
            self.site.notice(&format!("verbs copies some long messages, as it cannot register their memory: {cause}"));
        }
    }
}
