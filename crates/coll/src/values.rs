//! Collectives on plain numbers, for the library's own use.

use crate::data::byte;
use crate::{Allgather, Barrier, Blocks, Broadcast, Collective, Elements, Part, Role, Round};
use keel_base::Result;
use keel_datatype::Buffer;

impl Round<'_> {
    /// Returns once every rank has called it.
    pub async fn barrier(self) -> Result<()> {
        self.run(&Barrier).await
    }

    /// The values of all peers in rank order: those of the remote group if there is one. All give equally many.
    pub async fn allgather_values(self, mine: &[u64]) -> Result<Vec<u64>> {
        let mut all = vec![0u64; mine.len() * self.peers()];
        // SAFETY: both slices outlive the run, which has them to itself.
        let (own, room) = unsafe { (data(mine), Elements::new(all.as_mut_ptr().cast(), size_of_val(&*all), byte())) };
        self.run(&Allgather { own: Some(own), blocks: Blocks::equal(room, size_of_val(mine)) }).await?;
        Ok(all)
    }

    /// The `values` of a rank of the caller's own group, however many they are.
    pub async fn broadcast_values(self, root: usize, mut values: Vec<u64>) -> Result<Vec<u64>> {
        let broadcast =
            |data| Broadcast(if self.rank() == root { Role::Root(data) } else { Role::Member { root, data } });
        let mut len = [values.len() as u64];
        // SAFETY: the slice outlives the run, which has it to itself.
        self.local().run(&broadcast(unsafe { room(&mut len) })).await?;
        values.resize(len[0] as usize, 0);
        // SAFETY: as above.
        self.local().run(&broadcast(unsafe { room(&mut values) })).await?;
        Ok(values)
    }

    /// Swaps any number of values with one peer.
    pub async fn exchange_values(self, peer: usize, mine: &[u64]) -> Result<Vec<u64>> {
        let mut len = [0];
        self.swap(peer, &[mine.len() as u64], &mut len).await?;
        let mut theirs = vec![0; len[0] as usize];
        self.swap(peer, mine, &mut theirs).await?;
        Ok(theirs)
    }

    async fn swap(self, peer: usize, mine: &[u64], theirs: &mut [u64]) -> Result<()> {
        // SAFETY: both slices outlive the run, which has them to itself.
        self.run(&unsafe { Swap { peer, data: data(mine), room: room(theirs) } }).await
    }
}

struct Swap {
    peer: usize,
    data: Buffer,
    room: Buffer,
}

impl Collective for Swap {
    async fn play(&self, part: &Part<'_>) {
        part.exchange(self.data.clone(), self.peer, self.room.clone(), self.peer).await;
    }
}

/// # Safety
/// The buffer must only be read, and only while `values` could be.
unsafe fn data(values: &[u64]) -> Buffer {
    // SAFETY: the caller's promise.
    unsafe { Buffer::from_raw(values.as_ptr().cast_mut().cast(), size_of_val(values)) }
}

/// # Safety
/// The buffer must be used only while `values` could be.
unsafe fn room(values: &mut [u64]) -> Buffer {
    // SAFETY: the caller's promise.
    unsafe { Buffer::from_raw(values.as_mut_ptr().cast(), size_of_val(values)) }
}
