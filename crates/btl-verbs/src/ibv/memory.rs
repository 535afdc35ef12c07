//! Registered memory.

use super::{Device, Owned, sys};
use memmap2::{Advice, MmapOptions, MmapRaw};
use std::io;
use std::sync::Arc;

/// Some bytes, as a work request names them.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Span {
    pub address: u64,
    pub len: u32,
    pub key: u32,
}

impl Span {
    /// Bytes for an inline send, which needs no key.
    #[inline(always)]
    pub fn unregistered<T>(items: &[T]) -> Self {
        Self { address: items.as_ptr() as u64, len: size_of_val(items) as u32, key: 0 }
    }

    #[inline(always)]
    pub fn start(self) -> *mut u8 {
        self.address as *mut u8
    }

    /// # Safety
    /// The memory must stay mapped and unchanged while the slice is in use.
    #[inline(always)]
    pub unsafe fn bytes<'a>(self) -> &'a [u8] {
        // SAFETY: the caller vouches for it.
        unsafe { std::slice::from_raw_parts(self.start(), self.len as usize) }
    }
}

/// What the device may do with a region, besides reading it for this process.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Rights {
    None,
    LocalWrite,
    RemoteRead,
    All,
}

impl Rights {
    pub(super) fn bits(self, device: &Device) -> u32 {
        let atomic = if device.capacity.has_atomics { sys::REMOTE_ATOMIC } else { 0 };
        match self {
            Self::None => 0,
            Self::LocalWrite => sys::LOCAL_WRITE,
            Self::RemoteRead => sys::REMOTE_READ,
            Self::All => sys::LOCAL_WRITE | sys::REMOTE_READ | sys::REMOTE_WRITE | atomic,
        }
    }
}

/// Pinned pages. The region goes on naming these, whatever is mapped at their addresses later.
pub struct Region {
    pub local_key: u32,
    pub remote_key: u32,
    _region: Owned,
    _device: Arc<Device>,
}

impl Region {
    /// # Safety
    /// Until the region is dropped, the memory must be fit for whatever `rights` allow.
    pub unsafe fn new(device: &Arc<Device>, start: *mut u8, len: usize, rights: Rights) -> io::Result<Self> {
        let mut keys = [0; 2];
        // SAFETY: the domain is live, and the caller vouches for the memory.
        let raw = unsafe { sys::keel_ibv_register(device.domain.raw, start, len, rights.bits(device), &mut keys) };
        let region = Owned::new(raw, sys::ibv_dereg_mr)?;
        Ok(Self { local_key: keys[0], remote_key: keys[1], _region: region, _device: Arc::clone(device) })
    }
}

/// The transport's own memory, registered once. No peer can name it, and a forked child does not inherit it.
pub struct Pool {
    region: Region,
    memory: MmapRaw,
}

impl Pool {
    pub fn new(device: &Arc<Device>, len: usize) -> io::Result<Self> {
        let memory = MmapRaw::from(MmapOptions::new().len(len).map_anon()?);
        memory.advise(Advice::DontFork)?;
        // SAFETY: the mapping outlives the region, and is reached only through raw pointers.
        let region = unsafe { Region::new(device, memory.as_mut_ptr(), len, Rights::LocalWrite) }?;
        Ok(Self { region, memory })
    }

    /// The addresses of its consecutive parts of this size.
    pub fn parts(&self, size: usize) -> impl Iterator<Item = u64> + use<> {
        let start = self.memory.as_ptr() as u64;
        (0..self.memory.len() / size).map(move |at| start + (at * size) as u64)
    }

    /// Panics unless the bytes lie in the pool.
    #[inline(always)]
    pub fn span(&self, address: u64, len: usize) -> Span {
        let offset = (address as usize).wrapping_sub(self.memory.as_ptr() as usize);
        assert!(offset <= self.memory.len() && len <= self.memory.len() - offset);
        Span { address, len: len as u32, key: self.region.local_key }
    }
}
