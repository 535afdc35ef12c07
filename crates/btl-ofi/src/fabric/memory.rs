//! Memory registration, in whichever of the `mr_mode` forms the provider has asked for.

use super::endpoint::Domain;
use super::{Endpoint, Failure, Owned, check, sys};
use std::ffi::c_void;
use std::hash::{BuildHasher, RandomState};
use std::ptr::null_mut;
use std::sync::Arc;

/// What memory is registered for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Use {
    /// This process's operations only read it.
    Source,
    /// This process's operations read and write it.
    Own,
    /// Peers read it.
    Offered,
    /// Peers read and write it.
    Exposed,
}

/// Memory that the provider may use until this is dropped. Empty where the provider needs no registration.
pub struct Registration {
    region: Option<(Owned<sys::fid_mr>, Arc<Domain>)>,
    /// How peers name the first byte.
    pub remote: Remote,
}

/// A byte of a peer's registered memory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Remote {
    /// The registration.
    pub key: u64,
    /// A virtual address or an offset, as the provider likes.
    pub address: u64,
}

/// A range of this process's memory, as an operation takes it.
#[derive(Clone, Copy)]
pub struct Local {
    /// The first byte.
    pub start: *mut u8,
    /// The number of bytes.
    pub len: usize,
    pub(super) descriptor: *mut c_void,
}

// SAFETY: it is only an address; the operations that use it are `unsafe`.
unsafe impl Send for Local {}

impl Local {
    /// `len` of its bytes, from `offset`.
    #[inline]
    pub fn part(self, offset: usize, len: usize) -> Self {
        assert!(offset <= self.len && len <= self.len - offset);
        Self { start: self.start.wrapping_add(offset), len, ..self }
    }
}

impl Registration {
    /// A range that lies in it.
    pub fn local(&self, start: *mut u8, len: usize) -> Local {
        // SAFETY: the region is open.
        let descriptor = self.region.as_ref().map_or(null_mut(), |(region, _)| unsafe { sys::fi_mr_desc(region.0) });
        Local { start, len, descriptor }
    }
}

/// Registered memory of the transport's own. The provider may be writing it, so it is reached only through pointers.
pub struct Block {
    registration: Registration,
    _memory: memmap2::MmapRaw,
    /// All of it.
    pub whole: Local,
}

impl Block {
    /// How peers name its first byte.
    pub fn remote(&self) -> Remote {
        self.registration.remote
    }
}

impl Endpoint {
    /// Registers memory, if the provider needs that for this use.
    ///
    /// # Safety
    /// The memory must stay mapped, and fit for this use, while the registration lives.
    pub unsafe fn register(&self, start: *mut u8, len: usize, purpose: Use) -> Result<Registration, Failure> {
        let provider = &self.provider;
        let access = match purpose {
            Use::Source | Use::Own if !provider.requires(sys::FI_MR_LOCAL) => {
                return Ok(Registration { region: None, remote: Remote::default() });
            }
            Use::Source => sys::FI_WRITE,
            Use::Own => sys::FI_SEND | sys::FI_RECV | sys::FI_READ | sys::FI_WRITE,
            Use::Offered => sys::FI_REMOTE_READ,
            Use::Exposed => sys::FI_REMOTE_READ | sys::FI_REMOTE_WRITE,
        };
        // A key is all that guards the memory from strangers. It is ignored where the provider picks its own.
        let key = RandomState::new().hash_one(()) & provider.key_mask();
        let domain = self.domain.domain.0;
        // SAFETY: the objects are open, and the caller vouches for the memory.
        unsafe {
            let open = |it| sys::fi_mr_reg(domain, start.cast(), len, access, 0, key, 0, it, null_mut());
            let region = Owned::open("fi_mr_reg", open)?;
            if provider.requires(sys::FI_MR_ENDPOINT) {
                check("fi_mr_bind", sys::fi_mr_bind(region.0, self.endpoint.fid(), 0))?;
                check("fi_mr_enable", sys::fi_mr_enable(region.0))?;
            }
            let address = if provider.requires(sys::FI_MR_VIRT_ADDR) { start as u64 } else { 0 };
            let remote = Remote { key: sys::fi_mr_key(region.0), address };
            Ok(Registration { region: Some((region, Arc::clone(&self.domain))), remote })
        }
    }

    /// Fresh memory, full of zeros.
    pub fn allocate(&self, len: usize, purpose: Use) -> Result<Block, Failure> {
        let memory = memmap2::MmapMut::map_anon(len).map_err(|_| Failure { call: "mmap", code: libc::ENOMEM })?;
        let memory = memmap2::MmapRaw::from(memory);
        // SAFETY: the block drops the registration before the memory.
        let registration = unsafe { self.register(memory.as_mut_ptr(), len, purpose) }?;
        Ok(Block { whole: registration.local(memory.as_mut_ptr(), len), registration, _memory: memory })
    }
}
