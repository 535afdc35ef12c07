//! What a process publishes about its endpoint. Two cards alone decide whether their processes reach each other.

use keel_base::{Result, ensure};
use std::fs;
use std::hash::{BuildHasher, BuildHasherDefault};

/// The numbers that lead a card, eight bytes each.
const WORDS: usize = 5;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Card {
    pub provider: String,
    /// The provider's protocol and format of addresses.
    pub dialect: [u32; 2],
    /// Whether atomic operations are the provider's. The two kinds would not be atomic with each other.
    pub has_atomics: bool,
    /// The longest message that it sends and takes.
    pub largest: u64,
    /// For an endpoint that cannot be reached from other hosts, which host that is. Otherwise zero.
    pub confined_to: u64,
    pub name: Vec<u8>,
}

/// Tells this host's loopback interface from all others.
pub fn this_host() -> u64 {
    let identity = (fs::read("/proc/sys/kernel/random/boot_id").ok(), fs::read_link("/proc/thread-self/ns/net").ok());
    BuildHasherDefault::<rustc_hash::FxHasher>::new().hash_one(identity) | 1
}

impl Card {
    pub fn encode(&self) -> Vec<u8> {
        let dialect = u64::from(self.dialect[0]) << 32 | u64::from(self.dialect[1]);
        let words: [_; WORDS] =
            [dialect, self.has_atomics.into(), self.largest, self.confined_to, self.provider.len() as u64];
        [words.map(u64::to_le_bytes).as_flattened(), self.provider.as_bytes(), &self.name].concat()
    }

    pub fn decode(bytes: &[u8]) -> Option<Self> {
        let (words, rest) = bytes.split_first_chunk::<{ WORDS * 8 }>()?;
        let [dialect, has_atomics, largest, confined_to, len] =
            std::array::from_fn(|at| u64::from_le_bytes(words.as_chunks().0[at]));
        let (provider, name) = rest.split_at_checked(len.try_into().ok()?)?;
        let (provider, dialect) = (str::from_utf8(provider).ok()?.to_owned(), [(dialect >> 32) as u32, dialect as u32]);
        Some(Self { provider, dialect, has_atomics: has_atomics != 0, largest, confined_to, name: name.to_vec() })
    }

    pub fn reaches(&self, other: &Self) -> Result<()> {
        let (own, theirs) = (&self.provider, &other.provider);
        ensure!(
            own == theirs,
            Other,
            "one end opened the provider {own} and the other {theirs}; name one in btl_ofi_provider_include"
        );
        ensure!(
            (self.dialect, self.has_atomics, self.largest) == (other.dialect, other.has_atomics, other.largest),
            Other,
            "the two ends of {own} differ in protocol, address format or limits; give both the same libfabric and \
             parameters, and name a domain in btl_ofi_domain_include"
        );
        ensure!(
            self.confined_to == other.confined_to,
            Other,
            "an endpoint of {own} is on loopback or shared memory, which does not leave its host"
        );
        Ok(())
    }
}
