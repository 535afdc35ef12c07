//! How many CPUs a host's ranks have between them, when a launcher may have bound each to its own.

use crate::launcher::usable_cpus;
use rustix::thread::{CpuSet, sched_getaffinity, sched_setaffinity};
use std::collections::{BTreeMap, BTreeSet};
use std::thread;

crate::wire! {
    /// What one rank may use.
    pub struct Allowance {
        /// Its affinity mask, with a bit for each CPU.
        pub mask: Box<[u8]>,
        /// Its cgroup's quota in whole CPUs. The host's ranks are taken to share it.
        pub quota: u32,
    }
}

impl Allowance {
    pub(super) fn own() -> Self {
        let set = sched_getaffinity(None).unwrap_or_else(|_| every_cpu());
        let byte = |index: usize| (0..8).map(|bit| u8::from(set.is_set(index * 8 + bit)) << bit).sum();
        // A quota shows only where it is less than the mask, so a passing thread widens its own.
        let probe = thread::Builder::new().spawn(|| {
            sched_setaffinity(None, &every_cpu()).ok()?;
            let (usable, allowed) = (usable_cpus() as u32, sched_getaffinity(None).ok()?.count());
            (usable < allowed).then_some(usable)
        });
        let quota = probe.ok().and_then(|probe| probe.join().ok()?).unwrap_or(u32::MAX);
        Self { mask: (0..CpuSet::MAX_CPU / 8).map(byte).collect(), quota }
    }
}

fn every_cpu() -> CpuSet {
    let mut set = CpuSet::new();
    (0..CpuSet::MAX_CPU).for_each(|cpu| set.set(cpu));
    set
}

fn cpus_in(mask: &[u8]) -> impl Iterator<Item = usize> {
    (0..mask.len() * 8).filter(|cpu| mask[cpu / 8] >> (cpu % 8) & 1 == 1)
}

/// The CPUs in all the masks. If some ranks are too many for the mask that they share, spare CPUs elsewhere are no
/// help, and it is how many ranks can run at once.
pub(super) fn shared_by<'a>(ranks: impl IntoIterator<Item = &'a Allowance>) -> usize {
    let (mut sharers, mut quota) = (BTreeMap::<&[u8], usize>::new(), u32::MAX);
    for rank in ranks {
        *sharers.entry(&rank.mask).or_default() += 1;
        quota = quota.min(rank.quota);
    }
    let all = sharers.keys().flat_map(|mask| cpus_in(mask)).collect::<BTreeSet<_>>().len();
    let running: usize = sharers.iter().map(|(mask, &ranks)| cpus_in(mask).count().min(ranks)).sum();
    let is_crowded = running < sharers.values().sum();
    if is_crowded { all.min(running) } else { all }.min(quota as usize)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranks_are_crowded_only_if_they_must_take_turns() {
        let cpus = |masks: &[u8], quota| {
            shared_by(&masks.iter().map(|&mask| Allowance { mask: [mask].into(), quota }).collect::<Vec<_>>())
        };
        assert_eq!(cpus(&[1, 2, 4, 8], u32::MAX), 4);
        assert_eq!(cpus(&[255, 255], u32::MAX), 8);
        assert_eq!(cpus(&[3, 3, 3], u32::MAX), 2);
        assert_eq!(cpus(&[1, 1, 254], u32::MAX), 2);
        assert_eq!(cpus(&[1, 2, 3], u32::MAX), 2);
        assert_eq!(cpus(&[1, 2, 4, 8], 3), 3);
    }

    #[test]
    fn a_lone_rank_has_what_it_can_use() {
        assert_eq!(shared_by([&Allowance::own()]), usable_cpus());
    }
}
