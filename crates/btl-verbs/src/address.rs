//! What a process publishes, and whether two such processes can talk.

use keel_base::{Result, ensure};
use std::fmt;
use std::net::Ipv6Addr;

/// Changes with any format or rule that both ends must share.
const VERSION: u8 = 1;

/// Processes can talk only within one of these.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fabric {
    InfiniBand,
    RoceV2OverIpv4,
    RoceV2OverIpv6,
    RoceV1,
}

impl Fabric {
    pub const ALL: [Self; 4] = [Self::InfiniBand, Self::RoceV2OverIpv4, Self::RoceV2OverIpv6, Self::RoceV1];
}

impl fmt::Display for Fabric {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::InfiniBand => "InfiniBand",
            Self::RoceV2OverIpv4 => "RoCE v2 over IPv4",
            Self::RoceV2OverIpv6 => "RoCE v2 over IPv6",
            Self::RoceV1 => "RoCE v1",
        })
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Address {
    pub fabric: Fabric,
    pub gid: Ipv6Addr,
    pub lid: u16,
    /// Whether the port takes only packets that carry GIDs.
    pub needs_gid: bool,
    pub has_atomics: bool,
    pub mtu: u8,
    pub reads: u8,
    /// The credit that each peer starts with.
    pub window: u8,
    pub payload: u32,
    pub datagram_pair: u32,
    pub datagram_key: u32,
    /// The host, device, port and GID index, for messages.
    pub place: String,
}

impl Address {
    pub fn encode(&self) -> Vec<u8> {
        let (needs_gid, has_atomics) = (self.needs_gid.into(), self.has_atomics.into());
        let bytes = [VERSION, self.fabric as u8, needs_gid, has_atomics, self.mtu, self.reads, self.window];
        let words = [self.payload, self.datagram_pair, self.datagram_key].map(u32::to_le_bytes);
        [&bytes[..], &self.gid.octets(), &self.lid.to_le_bytes(), words.as_flattened(), self.place.as_bytes()].concat()
    }

    pub fn decode(bytes: &[u8]) -> Option<Self> {
        let (&[version, fabric, needs_gid, has_atomics, mtu, reads, window], rest) = bytes.split_first_chunk()?;
        let (&gid, rest) = rest.split_first_chunk::<16>()?;
        let (&lid, rest) = rest.split_first_chunk()?;
        let (words, place) = rest.split_at_checked(12)?;
        let [payload, datagram_pair, datagram_key] = [0, 1, 2].map(|at| u32::from_le_bytes(words.as_chunks().0[at]));
        (version == VERSION && window > 0).then_some(Self {
            fabric: *Fabric::ALL.get(usize::from(fabric))?,
            gid: gid.into(),
            lid: u16::from_le_bytes(lid),
            needs_gid: needs_gid != 0,
            has_atomics: has_atomics != 0,
            mtu,
            reads,
            window,
            payload,
            datagram_pair,
            datagram_key,
            place: String::from_utf8_lossy(place).into_owned(),
        })
    }

    /// Gives the same verdict from either end.
    pub fn reaches(&self, other: &Self) -> Result<()> {
        let subnet = |address: &Self| address.gid.to_bits() >> 64;
        ensure!(
            self.fabric == other.fabric && (self.fabric != Fabric::InfiniBand || subnet(self) == subnet(other)),
            Other,
            "{self} and {other} are on different networks; choose with btl_verbs_if_include and btl_verbs_gid_index"
        );
        ensure!(
            self.payload == other.payload,
            Other,
            "btl_verbs_frame_size is {} on {self} but {} on {other}; give every process the same",
            self.payload,
            other.payload
        );
        Ok(())
    }
}

impl fmt::Display for Address {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { place, fabric, gid, lid, .. } = self;
        match fabric {
            Fabric::InfiniBand => write!(formatter, "{place} ({fabric}, {gid}, LID {lid})"),
            _ => write!(formatter, "{place} ({fabric}, {})", gid.to_canonical()),
        }
    }
}
