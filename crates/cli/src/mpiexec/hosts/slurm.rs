//! The hosts and slots of a Slurm allocation, from the variables that Slurm sets.

use super::{MOST_HOSTS, Offer, count};
use anyhow::{Context, Result, ensure};

const HOSTS: &str = "SLURM_JOB_NODELIST";
/// The first is what the user asked for, if anything.
const SLOTS: [&str; 2] = ["SLURM_TASKS_PER_NODE", "SLURM_JOB_CPUS_PER_NODE"];
const LONGEST_NUMBER: usize = 18;

pub fn is_in_allocation() -> bool {
    ["SLURM_JOB_ID", HOSTS].iter().all(|name| std::env::var_os(name).is_some_and(|value| !value.is_empty()))
}

pub fn allocation(variable: impl Fn(&str) -> Option<String>) -> Result<Vec<Offer>> {
    let unreadable = |name| format!("cannot read Slurm's {name} (--host would take its place)");
    let names = expand_hosts(&variable(HOSTS).unwrap_or_default()).with_context(|| unreadable(HOSTS))?;
    // Inside a step, the first variable describes that step's hosts only.
    for (name, text) in SLOTS.iter().filter_map(|&name| Some((name, variable(name)?))) {
        let slots = expand_counts(&text).with_context(|| unreadable(name))?;
        if slots.len() == names.len() {
            return names.iter().zip(slots).map(|(name, slots)| Offer::new(name, slots)).collect();
        }
    }
    names.iter().map(|name| Offer::new(name, 1)).collect()
}

/// Reads `login,rack[1-2]n[08-10,12]`.
pub(super) fn expand_hosts(text: &str) -> Result<Vec<String>> {
    let mut is_in_brackets = false;
    let patterns = text.split(|sign| {
        is_in_brackets = sign == '[' || is_in_brackets && sign != ']';
        sign == ',' && !is_in_brackets
    });
    let mut all = Vec::new();
    for mut pattern in patterns {
        let mut names = vec![String::new()];
        while let Some((stem, rest)) = pattern.split_once('[') {
            let (ranges, rest) = rest.split_once(']').context("a bracket is not closed")?;
            let numbers = expand_ranges(ranges, (MOST_HOSTS - all.len()) / names.len())?;
            names = names.iter().flat_map(|name| numbers.iter().map(move |it| format!("{name}{stem}{it}"))).collect();
            pattern = rest;
        }
        all.extend(names.into_iter().map(|name| name + pattern));
        ensure!(all.len() <= MOST_HOSTS, "it has more than {MOST_HOSTS} hosts");
    }
    Ok(all)
}

/// The first number of a range gives the width of all.
fn expand_ranges(ranges: &str, room: usize) -> Result<Vec<String>> {
    let mut numbers = Vec::new();
    for range in ranges.split(',') {
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        let number = |text: &str| text.parse::<u64>().ok().filter(|_| text.len() <= LONGEST_NUMBER);
        let ends = number(first).zip(number(last)).filter(|(low, high)| low <= high);
        let (low, high) = ends.with_context(|| format!("{range:?} is no range of numbers"))?;
        ensure!(high - low < (room - numbers.len()) as u64, "it has more than {MOST_HOSTS} hosts");
        numbers.extend((low..=high).map(|number| format!("{number:0width$}", width = first.len())));
    }
    Ok(numbers)
}

/// Reads `2(x3),1`.
pub(super) fn expand_counts(text: &str) -> Result<Vec<u32>> {
    let mut counts = Vec::new();
    for run in text.split(',') {
        let (each, times) = run.strip_suffix(')').and_then(|run| run.split_once("(x")).unwrap_or((run, "1"));
        let times = count(times)? as usize;
        ensure!(counts.len() + times <= MOST_HOSTS, "it has more than {MOST_HOSTS} hosts");
        counts.extend(std::iter::repeat_n(count(each)?, times));
    }
    Ok(counts)
}
