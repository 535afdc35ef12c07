//! This process's memory that peers may access. Nothing stays registered once it is withdrawn.

use crate::fabric::{Endpoint, Registration, Remote, Use};
use crate::wire;
use keel_btl::{Offer, Operation};
use keel_datatype::Buffer;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

struct Opened {
    _registration: Registration,
    /// `None` if peers may only read it.
    exposed: Option<Buffer>,
}

/// A provider that caches registrations gives the same name to each that is made of the same memory.
#[derive(Default)]
pub struct Offers(FxHashMap<Remote, SmallVec<[Opened; 1]>>);

pub fn memory_of(Offer([key, address]): Offer) -> Remote {
    Remote { key, address }
}

impl Offers {
    pub fn open(&mut self, endpoint: &Endpoint, buffer: &Buffer, purpose: Use) -> Option<Offer> {
        let start = buffer.contiguous().filter(|_| endpoint.provider.wants.rma)?;
        // SAFETY: the memory stays with the transport until the offer is withdrawn.
        let registration = unsafe { endpoint.register(start, buffer.len(), purpose) }.ok()?;
        let (memory, exposed) = (registration.remote, (purpose == Use::Exposed).then(|| buffer.clone()));
        self.0.entry(memory).or_default().push(Opened { _registration: registration, exposed });
        Some(Offer([memory.key, memory.address]))
    }

    pub fn withdraw(&mut self, offer: Offer) {
        let memory = memory_of(offer);
        if self.0.get_mut(&memory).is_some_and(|opened| opened.pop().is_some() && opened.is_empty()) {
            self.0.remove(&memory);
        }
    }

    /// Carries out a peer's atomic operation, and returns the old value. `None` unless it names an exposed word.
    pub fn apply(&self, memory: Remote, offset: u64, operation: Operation) -> Option<u64> {
        let buffer = self.0.get(&memory)?.iter().find_map(|opened| opened.exposed.as_ref())?;
        let offset = usize::try_from(offset).ok().filter(|&offset| buffer.len().saturating_sub(offset) >= 8)?;
        let word = Some(buffer.contiguous()?.wrapping_add(offset).cast::<u64>()).filter(|word| word.is_aligned())?;
        // SAFETY: the word is aligned, and lies in memory that is open to such changes.
        let word = unsafe { AtomicU64::from_ptr(word) };
        Some(match wire::operands(operation) {
            (true, [new, expected]) => word.compare_exchange(expected, new, SeqCst, SeqCst).unwrap_or_else(|old| old),
            (false, [addend, _]) => word.fetch_add(addend, SeqCst),
        })
    }
}
