//! Barrier, by dissemination: after step `k` a rank has heard, at some remove, from the 2^k ranks before it.

use crate::{Collective, Part};
use keel_datatype::Buffer;

/// `MPI_Barrier`.
pub struct Barrier;

impl Collective for Barrier {
    async fn play(&self, part: &Part<'_>) {
        let local = part.local();
        for distance in local.doublings() {
            local.exchange(Buffer::empty(), local.after(distance), Buffer::empty(), local.before(distance)).await;
        }
        if part.is_inter() {
            part.swap_through_leaders(Buffer::empty(), &Buffer::empty()).await;
        }
    }
}
