//! A communicator's membership of a group of the protocols, from before it exists until it is freed.

use super::Supervisor;
use crate::creation::{Offer, members_of};
use crate::faults::recovery::Outcome;
use keel_base::{Members, Result, ensure};
use keel_ft::{Ballot, Key, Roster};
use keel_pml::Channel;

/// A key of the supervisor's. Dropping it leaves the group without waiting.
pub(crate) struct Seat {
    pub(super) supervisor: &'static Supervisor,
    pub(super) key: Key,
}

/// The seats that making a communicator takes: one among all who take part, and with the next key, one in the result.
pub(crate) struct Claim {
    making: Seat,
    result: Seat,
}

impl Claim {
    pub fn new(supervisor: &'static Supervisor) -> Self {
        let [making, result] = supervisor.reserve().map(|key| Seat { supervisor, key });
        Self { making, result }
    }

    /// What the others must know of it.
    pub fn number(&self) -> u64 {
        self.making.key
    }

    /// Fails, at all survivors or at none, if one of them dropped its claim instead of calling this.
    pub async fn confirm(&self, offers: &[Offer]) -> Result<()> {
        let Seat { supervisor, key } = self.making;
        supervisor.join(key, Roster { may_have_absentees: true, ..roster_of(offers, 0) }, None);
        let (_, decision) = supervisor.agree(key, |_, _| Ballot::default()).await?;
        ensure!(!decision.has_absentees, ProcFailed, "a failure or a revoke ended the call at another member");
        Ok(())
    }

    /// The seat of the communicator that has been made of these offers.
    pub fn settle(self, offers: &[Offer], channel: &Channel) -> Seat {
        self.result.supervisor.join(self.result.key, roster_of(offers, 1), Some(channel.id()));
        self.result
    }
}

fn roster_of(offers: &[Offer], offset: Key) -> Roster {
    let are_alike = offers.iter().all(|offer| offer.claim == offers[0].claim);
    let keys = offers.iter().take(if are_alike { 1 } else { offers.len() }).map(|offer| offer.claim + offset);
    Roster { members: members_of(offers), keys: keys.collect(), may_have_absentees: false }
}

impl Seat {
    pub fn revoke(&self) -> Result<()> {
        self.supervisor.revoke(self.key);
        Ok(())
    }

    pub(in crate::faults) fn agree(
        &self,
        flags: u64,
        acknowledged: Members,
        offer: Option<Offer>,
    ) -> impl Future<Output = Result<Outcome>> + Send + use<> {
        let decided = self.supervisor.agree(self.key, move |members, name| Ballot {
            flags,
            acknowledged: acknowledged.iter().filter_map(|name| members.rank_of(name)).collect(),
            entries: members.rank_of(name).zip(offer.map(|offer| offer.to_words().into())).into_iter().collect(),
            ..Ballot::default()
        });
        async move {
            let (members, Ballot { flags, failed, acknowledged, entries, .. }) = decided.await?;
            let unacknowledged = failed.difference(&acknowledged).find_map(|&rank| members.get(rank));
            let living = entries.into_iter().filter(|(rank, _)| !failed.contains(rank));
            let offers = living.flat_map(|(_, words)| Offer::all_from_words(&words)).collect();
            Ok(Outcome { flags, unacknowledged, offers })
        }
    }
}

impl Drop for Seat {
    fn drop(&mut self) {
        self.supervisor.leave(self.key);
    }
}
