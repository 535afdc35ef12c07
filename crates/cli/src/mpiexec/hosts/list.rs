//! Lists of hosts, as Open MPI and MPICH write them on a command line and in a file.

use super::{MOST_HOSTS, count};
use anyhow::{Context, Result, bail, ensure};
use std::fs::File;
use std::io::Read;
use std::net::Ipv6Addr;
use std::path::Path;

const LONGEST_FILE: u64 = 64 << 20;
const LONGEST_NAME: usize = 320;

/// A host, and how many ranks it will take.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Offer {
    /// No agent can take it for an option, and no shell would change it.
    pub name: String,
    pub slots: u32,
    /// With oversubscription.
    pub most: u32,
}

impl Offer {
    pub fn new(name: &str, slots: u32) -> Result<Self> {
        let is_word = |word: &str| {
            word.starts_with(|first: char| first.is_ascii_alphanumeric() || first == '_')
                && word.chars().all(|it| it.is_ascii_alphanumeric() || "._-".contains(it))
        };
        let (user, host) = name.split_once('@').unwrap_or(("user", name));
        ensure!(
            name.len() <= LONGEST_NAME && is_word(user) && (is_word(host) || host.parse::<Ipv6Addr>().is_ok()),
            "{:?} is no host name: a name has letters, digits, dots, dashes and underscores, and no dash first",
            &name[..name.floor_char_boundary(LONGEST_NAME)]
        );
        Ok(Self { name: name.into(), slots, most: u32::MAX })
    }
}

/// Reads `a,b:2`.
pub fn from_option(text: &str) -> Result<Vec<Offer>> {
    let entries = text.split(',').map(str::trim).filter(|entry| !entry.is_empty());
    checked(entries.map(|entry| split_slots(entry).and_then(|(name, slots)| Offer::new(name, slots.unwrap_or(1)))))
}

pub fn from_file(path: &Path) -> Result<Vec<Offer>> {
    let mut text = String::new();
    let file = File::open(path).context("cannot open it")?;
    file.take(LONGEST_FILE + 1).read_to_string(&mut text).context("cannot read it as UTF-8 text")?;
    ensure!(text.len() as u64 <= LONGEST_FILE, "a hostfile can have {} MiB at most", LONGEST_FILE >> 20);
    from_text(&text)
}

pub(super) fn from_text(text: &str) -> Result<Vec<Offer>> {
    let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
    let lines = text.split(['\n', '\r']).map(|line| line.split('#').next().unwrap_or(line).trim()).zip(1..);
    let entries = lines.filter(|(line, _)| !line.is_empty());
    checked(entries.map(|(line, number)| from_line(line).with_context(|| format!("line {number}"))))
}

fn checked(offers: impl Iterator<Item = Result<Offer>>) -> Result<Vec<Offer>> {
    let offers: Vec<_> = offers.take(MOST_HOSTS + 1).collect::<Result<_>>()?;
    ensure!(!offers.is_empty(), "it names no host");
    ensure!(offers.len() <= MOST_HOSTS, "a list can have {MOST_HOSTS} hosts at most");
    Ok(offers)
}

/// Reads `a`, `a:2` or `a slots=2 max_slots=4`.
fn from_line(line: &str) -> Result<Offer> {
    let tight = |text: &str, sign| text.split(sign).map(str::trim).collect::<Vec<_>>().join(sign);
    let line = tight(&tight(line, "="), ":");
    let mut words = line.split_whitespace();
    let (name, mut slots) = split_slots(words.next().unwrap_or_default())?;
    let (mut name, mut most) = (name.to_owned(), None);
    for word in words {
        let (key, value) = word.split_once('=').unwrap_or(("", word));
        match &*key.to_lowercase().replace('-', "_") {
            "slots" | "cpu" | "count" => ensure!(slots.replace(count(value)?).is_none(), "it gives the slots twice"),
            "max_slots" => ensure!(most.replace(count(value)?).is_none(), "it gives max_slots twice"),
            "user" | "username" => name = format!("{value}@{name}"),
            _ => {
                bail!("cannot understand {word:?}; write one host a line, as NAME, NAME:N or NAME slots=N max_slots=N")
            }
        }
    }
    let (slots, most) = (slots.or(most).unwrap_or(1), most.unwrap_or(u32::MAX));
    ensure!(slots <= most, "slots={slots} is more than max_slots={most}");
    Ok(Offer { most, ..Offer::new(&name, slots)? })
}

/// An IPv6 address takes a count only if it stands in brackets.
fn split_slots(entry: &str) -> Result<(&str, Option<u32>)> {
    let (name, slots) = match entry.rsplit_once(':') {
        Some((name, slots)) if !name.contains(':') || name.ends_with(']') => (name, Some(count(slots)?)),
        _ => (entry, None),
    };
    Ok((name.strip_prefix('[').and_then(|name| name.strip_suffix(']')).unwrap_or(name), slots))
}
