//! Decides which rank of a host was the first to want something, with no lock that a dying rank could keep.

use rustix::fs::{MemfdFlags, OFlags, fcntl_setfl, memfd_create};
use rustix::io::{pread, write};
use std::io;
use std::os::fd::OwnedFd;

/// The subject that is claimed for the right to say why the job ends.
pub(super) const ENDING: u64 = 0;

/// Claims, each a subject and a rank, in the order in which the kernel appended them.
pub(super) struct Ledger(pub OwnedFd);

impl Ledger {
    pub fn new() -> io::Result<Self> {
        let file = memfd_create("keel-ledger", MemfdFlags::CLOEXEC)?;
        fcntl_setfl(&file, OFlags::APPEND)?;
        Ok(Self(file))
    }

    /// False if another rank has claimed the subject before. It neither locks nor allocates.
    pub fn claim(&self, subject: u64, rank: u32) -> bool {
        let claim = [subject.to_ne_bytes(), u64::from(rank).to_ne_bytes()];
        // If the ledger fails, it is better that a thing be said twice than not at all.
        let _ = write(&self.0, claim.as_flattened());
        let (mut page, mut offset) = ([0; 4096], 0);
        while let Ok(len @ 1..) = pread(&self.0, &mut page, offset) {
            if let Some(first) = page[..len].chunks_exact(16).find(|earlier| earlier.starts_with(&claim[0])) {
                return first.ends_with(&claim[1]);
            }
            offset += len as u64;
        }
        true
    }
}
