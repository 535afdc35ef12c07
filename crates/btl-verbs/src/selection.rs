//! Choosing a port and one of its GIDs. Each host does so by itself, since tables differ from host to host.

use crate::address::Fabric;
use crate::ibv::{Device, Gid, Port};
use keel_base::{Result, ensure, error};
use keel_btl_plugin::bundled::verbs::{GID_INDEX, IF_EXCLUDE, IF_INCLUDE};
use keel_mca::Settings;
use std::cmp::Reverse;
use std::sync::Arc;

/// A port that could be used.
pub struct Candidate {
    pub device: Arc<Device>,
    pub number: u8,
    pub port: Port,
    pub gid: Gid,
    pub fabric: Fabric,
}

/// Devices and ports, written like `mlx5_0, mlx5_1:2`.
#[derive(Debug, PartialEq, Eq)]
pub struct PortList(pub Vec<(String, Option<u8>)>);

impl PortList {
    pub fn parse(parameter: &str, text: &str) -> Result<Self> {
        let entry = |entry: &str| {
            let Some((device, port)) = entry.split_once(':') else { return Ok((entry.to_owned(), None)) };
            let port = port.trim().parse().ok().filter(|&port| port > 0).ok_or_else(|| {
                error!(Arg, "{parameter} has {entry:?}; write DEVICE or DEVICE:PORT, with ports counted from 1")
            })?;
            Ok((device.trim().to_owned(), Some(port)))
        };
        text.split(',').map(str::trim).filter(|it| !it.is_empty()).map(entry).collect::<Result<_>>().map(Self)
    }

    pub fn position(&self, device: &str, port: u8) -> Option<usize> {
        self.0.iter().position(|(name, only)| name.eq_ignore_ascii_case(device) && only.is_none_or(|it| it == port))
    }
}

fn fabric_of(gid: &Gid, is_ethernet: bool) -> Fabric {
    match (is_ethernet, gid.is_roce_v2, gid.address.to_ipv4_mapped()) {
        (false, ..) => Fabric::InfiniBand,
        (true, true, Some(_)) => Fabric::RoceV2OverIpv4,
        (true, true, None) => Fabric::RoceV2OverIpv6,
        (true, false, _) => Fabric::RoceV1,
    }
}

fn is_routable(gid: &Gid) -> bool {
    let is_link_local =
        gid.address.to_ipv4_mapped().map_or(gid.address.is_unicast_link_local(), |it| it.is_link_local());
    gid.is_roce_v2 && !is_link_local
}

/// Routable RoCE v2 before link-local, IPv4 before IPv6, RoCE v1 last, and otherwise the first.
pub fn best_gid(table: &[Gid], is_ethernet: bool) -> Option<Gid> {
    table.iter().copied().min_by_key(|gid| (!is_routable(gid), fabric_of(gid, is_ethernet), gid.index))
}

fn examine(device: &Arc<Device>, number: u8, gid_index: Option<u8>) -> Result<Candidate> {
    ensure!(device.capacity.is_infiniband, Other, "it is neither InfiniBand nor RoCE");
    ensure!(device.capacity.shared_depth > 0, Other, "it has no shared receive queues");
    let port = device.port(number).map_err(|cause| error!(Other, "it cannot be queried: {cause}"))?;
    ensure!(port.is_active, Other, "its link is not active");
    let table = device.gids(number, &port);
    let gid = match gid_index {
        None => best_gid(&table, port.is_ethernet).ok_or_else(|| error!(Other, "its GID table is empty"))?,
        Some(index) => *table.iter().find(|gid| gid.index == index).ok_or_else(|| {
            let entries = table.iter().map(|gid| format!("{} ({})", gid.index, gid.address.to_canonical()));
            let entries = entries.collect::<Vec<_>>().join(", ");
            error!(Arg, "btl_verbs_gid_index is {index}, but its GID table has only {entries}")
        })?,
    };
    Ok(Candidate { device: Arc::clone(device), number, port, gid, fabric: fabric_of(&gid, port.is_ethernet) })
}

/// Opens the best port on which `open` succeeds, or says what is wrong with each.
pub fn open_best<T>(settings: &Settings, mut open: impl FnMut(&Candidate) -> Result<T>) -> Result<T> {
    let included = PortList::parse("btl_verbs_if_include", &settings.get(&IF_INCLUDE))?;
    let excluded = PortList::parse("btl_verbs_if_exclude", &settings.get(&IF_EXCLUDE))?;
    let gid_index = u8::try_from(settings.get(&GID_INDEX)).ok();
    let devices = Device::open_all().map_err(|cause| error!(Other, "this host has no RDMA device ({cause})"))?;
    ensure!(!devices.is_empty(), Other, "this host has no RDMA device");

    let (mut candidates, mut refusals) = (Vec::new(), Vec::new());
    for (name, device) in devices {
        let Ok(device) = device.map_err(|cause| refusals.push(format!("{name}: it cannot be opened: {cause}"))) else {
            continue;
        };
        for number in 1..=device.capacity.ports {
            let place = included.position(&name, number);
            let candidate = if place.is_none() && !included.0.is_empty() {
                Err(error!(Arg, "btl_verbs_if_include is {:?}, which leaves it out", settings.get(&IF_INCLUDE)))
            } else if excluded.position(&name, number).is_some() {
                Err(error!(Arg, "btl_verbs_if_exclude names it"))
            } else {
                examine(&device, number, gid_index)
            };
            match candidate {
                Ok(candidate) => candidates.push((place, candidate)),
                Err(cause) => refusals.push(format!("{name}:{number}: {cause}")),
            }
        }
    }
    // A fast Ethernet port that was given no address is seldom the one that the cluster runs on.
    let is_unconfigured = |it: &Candidate| it.port.is_ethernet && !is_routable(&it.gid);
    candidates.sort_by_key(|(place, it)| (*place, is_unconfigured(it), Reverse(it.port.rate()), it.fabric));
    for (_, candidate) in candidates {
        match open(&candidate) {
            Ok(opened) => return Ok(opened),
            Err(cause) => refusals.push(format!("{}:{}: {cause}", candidate.device.name, candidate.number)),
        }
    }
    Err(error!(Other, "no RDMA port can be used: {}", refusals.join("; ")))
}
