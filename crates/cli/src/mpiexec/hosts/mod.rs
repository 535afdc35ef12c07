//! Which hosts a job may use, and which ranks run on each.

mod list;
mod mapping;
mod slurm;
#[cfg(test)]
mod tests;

pub use list::{Offer, from_file, from_option};
pub use mapping::Mapping;
pub use slurm::is_in_allocation;

use super::messages::Host;
use super::options::Options;
use anyhow::{Context, Result, ensure};
use std::collections::{HashMap, HashSet};

/// Far beyond any machine; a larger count is a slip of the finger.
pub const MOST_RANKS: u32 = 1 << 24;
const MOST_HOSTS: usize = 1 << 20;

pub struct Placement {
    /// Those that have ranks. mpiexec's own comes first.
    pub hosts: Vec<Host>,
    /// Whether mpiexec's own host is among them.
    pub starts_here: bool,
    /// How many ranks each program has.
    pub counts: Vec<u32>,
    /// How many the hosts offer to run.
    pub slots: u32,
}

/// A count of ranks or slots.
pub fn count(text: &str) -> Result<u32> {
    let count = text.trim().parse().ok().filter(|count| (1..=MOST_RANKS).contains(count));
    count.with_context(|| format!("{text:?} is no count; give a whole number from 1 to {MOST_RANKS}"))
}

/// Hosts that are named before the first program hold for every program that names none of its own.
pub fn place(options: &Options) -> Result<Placement> {
    let here = rustix::system::uname().nodename().to_string_lossy().into_owned();
    let common = match &options.programs[0].hosts[..] {
        [] if is_in_allocation() => slurm::allocation(|name| std::env::var(name).ok())?,
        [] => vec![Offer::new(&here, keel_bootstrap::usable_cpus() as u32)?],
        named => named.to_vec(),
    };
    place_on(common, options, &here)
}

fn place_on(common: Vec<Offer>, options: &Options, here: &str) -> Result<Placement> {
    let mut hosts = vec![Host { name: here.into(), ranks: Vec::new() }];
    let mut numbers = HashMap::from([(here.to_lowercase(), 0)]);
    let offered = common.iter().chain(options.programs.iter().flat_map(|program| &program.hosts));
    let longer: HashSet<_> = offered.map(|it| it.name.to_lowercase()).filter(|it| is_longer_form(it, here)).collect();
    // Of `node1.rack1` and `node1.rack2`, nothing says which is the host `node1`.
    let is_here = |name: &str| is_this_host(name, here) || longer.len() == 1 && is_longer_form(name, here);
    let mut deck_of = |offers: &[Offer], hosts: &mut Vec<Host>| {
        let numbered = offers.iter().map(|offer| {
            let name = if is_here(&offer.name) { here } else { &offer.name };
            let number = *numbers.entry(name.to_lowercase()).or_insert_with(|| {
                hosts.push(Host { name: name.into(), ranks: Vec::new() });
                hosts.len() - 1
            });
            (number, offer.slots, offer.most)
        });
        mapping::Deck::new(numbered, options.mapping)
    };
    let mut common = deck_of(&common, &mut hosts);
    let (mut counts, mut next_rank, slots) = (Vec::new(), 0, common.slots());
    for (index, program) in options.programs.iter().enumerate() {
        let mut own = (index > 0 && !program.hosts.is_empty()).then(|| deck_of(&program.hosts, &mut hosts));
        let deck = own.as_mut().unwrap_or(&mut common);
        let ranks = program.ranks.unwrap_or(deck.slots());
        ensure!(
            ranks <= MOST_RANKS,
            "a job can have {MOST_RANKS} ranks at most, and the hosts have more slots; give -n"
        );
        for dealt in 0..ranks {
            let number = deck.deal().with_context(|| {
                format!("the hosts' max_slots leave room for {dealt} of {ranks} ranks; raise them, or start fewer")
            })?;
            match hosts[number].ranks.last_mut() {
                Some((first, count)) if *first + *count == next_rank => *count += 1,
                _ => hosts[number].ranks.push((next_rank, 1)),
            }
            next_rank += 1;
        }
        counts.push(ranks);
    }
    let starts_here = !hosts[0].ranks.is_empty();
    hosts.retain(|host| !host.ranks.is_empty());
    Ok(Placement { hosts, starts_here, counts, slots: slots.min(MOST_RANKS) })
}

/// No name server is asked, since one may take long. Under another name this host is reached like any other.
fn is_this_host(name: &str, here: &str) -> bool {
    ["localhost", "127.0.0.1", "::1", here].iter().any(|it| it.eq_ignore_ascii_case(name)) || is_longer_form(here, name)
}

fn is_longer_form(full: &str, short: &str) -> bool {
    full.split_once('.').is_some_and(|(first, _)| first.eq_ignore_ascii_case(short))
}
