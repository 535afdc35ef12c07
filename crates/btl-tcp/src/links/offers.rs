//! The memory that peers may get. A peer names it by number, and never by address.

use keel_btl::{Offer, Peer};
use keel_datatype::Buffer;
use rustc_hash::FxHashMap;

#[derive(Default)]
pub(crate) struct Offers {
    open: FxHashMap<u64, (Peer, Buffer)>,
    made: u64,
}

impl Offers {
    pub fn make(&mut self, peer: Peer, memory: &Buffer) -> Option<Offer> {
        memory.contiguous()?;
        self.made += 1;
        self.open.insert(self.made, (peer, memory.clone()));
        Some(Offer([self.made, 0]))
    }

    pub fn withdraw(&mut self, offer: Offer) {
        self.open.remove(&offer.0[0]);
    }

    /// `None` unless all of it is on offer to this peer.
    pub fn part(&self, offer: u64, asker: Peer, offset: usize, len: usize) -> Option<Buffer> {
        let (peer, memory) = self.open.get(&offer)?;
        let start = memory.contiguous().filter(|_| *peer == asker && len > 0)?;
        // SAFETY: the range lies in memory that stays valid until its offer is withdrawn.
        (offset.checked_add(len)? <= memory.len()).then(|| unsafe { Buffer::from_raw(start.add(offset), len) })
    }
}
