//! Reading the parameters, and making the queues and buffers that all connections share.

use super::{Alarm, Batch, Buffers, Counters, Datagrams, Links, Verbs};
use crate::address::Address;
use crate::flow::DEPTH;
use crate::ibv::{self, CompletionQueue, Path, ReliablePair};
use crate::pinning::{self, Pins};
use crate::selection::{self, Candidate};
use keel_base::{Error, Result, ensure, error};
use keel_btl::Site;
use keel_btl_plugin::bundled::verbs as params;
use keel_mca::Settings;
use rustix::rand::{GetRandomFlags, getrandom};
use std::io;
use std::sync::Arc;
use std::time::{Duration, Instant};

/// Half the send queue, so that frames leave room in it for credit and accesses.
const LARGEST_WINDOW: usize = DEPTH as usize / 2;
/// The connections that the completion queue is first sized for.
const FIRST_CONNECTIONS: u32 = 4;

pub(super) struct Config {
    pub payload: usize,
    pub eager_limit: usize,
    pub rdma_threshold: usize,
    /// The longest inline send, header included.
    pub inline_limit: usize,
    /// What an access registers and moves at a time.
    pub piece: usize,
    pub partition: u16,
    pub connect_notice: Duration,
    pub connect_timeout: Duration,
}

/// Opens the best port of this host, and publishes its address.
pub fn open(site: Arc<dyn Site>, settings: &Settings) -> Result<Verbs> {
    let is_fork_safe = ibv::protect_against_fork();
    let verbs = selection::open_best(settings, |candidate| Verbs::new(candidate, &site, settings))?;
    ensure!(
        is_fork_safe,
        Other,
        "this kernel needs ibv_fork_init, but the process has registered memory already; set RDMAV_FORK_SAFE=1"
    );
    site.publish(&verbs.address.encode());
    Ok(verbs)
}

pub(super) fn cannot(action: &str) -> impl Fn(io::Error) -> Error {
    move |cause| error!(Other, "cannot {action}: {}", pinning::explain(&cause))
}

/// A number that nobody who lacks the address can guess.
pub(super) fn random(bits: u32) -> io::Result<u32> {
    let mut bytes = [0; 4];
    getrandom(&mut bytes, GetRandomFlags::empty())?;
    Ok(u32::from_ne_bytes(bytes) >> (32 - bits))
}

/// Room for every request that can be under way: when a connection fails, even its unsignalled ones complete.
pub(super) fn completions_for(buffers: &Buffers, connections: u32) -> u32 {
    buffers.receives as u32 + 2 * Datagrams::depth(buffers.receives) as u32 + connections * DEPTH
}

impl Verbs {
    fn new(candidate: &Candidate, site: &Arc<dyn Site>, settings: &Settings) -> Result<Self> {
        let Candidate { device, number, port, gid, fabric } = candidate;
        let capacity = device.capacity;
        ensure!(capacity.queue_depth >= DEPTH, Other, "its send queues hold only {} requests", capacity.queue_depth);

        // Three eighths of the limit for buffers, half for the user's memory, and the rest for the provider's queues.
        let (limit, payload) = (pinning::limit(), settings.get(&params::FRAME_SIZE));
        let wanted = (settings.get(&params::RECEIVE_BUFFERS) as usize).min(capacity.shared_depth as usize);
        let buffers = Buffers::new(device, payload, wanted, limit / 8 * 3).map_err(cannot("register buffers"))?;
        let completion_depth = completions_for(&buffers, FIRST_CONNECTIONS).min(capacity.completions);
        let completions = CompletionQueue::new(device, completion_depth).map_err(cannot("make a completion queue"))?;
        let partition = settings.get(&params::PKEY_INDEX) as u16;
        let datagrams = Datagrams::new(device, &completions, Datagrams::depth(buffers.receives), *number, partition)
            .map_err(cannot(&format!("make a datagram queue pair with btl_verbs_pkey_index {partition}")))?;

        // No call tells how much a device can inline, so ask for less until it agrees.
        let mut inline_limit = settings.get(&params::MAX_INLINE);
        while let Err(cause) = ReliablePair::new(&completions, &buffers.queue, DEPTH, inline_limit as u32) {
            inline_limit = if inline_limit > 0 { inline_limit / 2 } else { Err(cannot("make a queue pair")(cause))? };
        }
        let config = Config {
            payload,
            eager_limit: settings.get(&params::EAGER_LIMIT),
            rdma_threshold: settings.get(&params::RDMA_THRESHOLD),
            inline_limit,
            piece: settings.get(&params::RDMA_PIECE).min(limit / 8).min(port.longest_message as usize).max(payload),
            partition,
            connect_notice: settings.get(&params::CONNECT_NOTICE),
            connect_timeout: settings.get(&params::CONNECT_TIMEOUT),
        };
        let address = Address {
            fabric: *fabric,
            gid: gid.address,
            lid: port.lid,
            needs_gid: port.is_ethernet || port.needs_gid,
            has_atomics: capacity.has_atomics,
            mtu: port.mtu,
            reads: capacity.reads,
            window: (buffers.receives / 2).min(LARGEST_WINDOW) as u8,
            payload: payload as u32,
            datagram_pair: datagrams.number(),
            datagram_key: datagrams.key,
            place: format!("{} {}:{number} GID {}", pinning::host_name(), device.name, gid.index),
        };
        let path = Path {
            gid: gid.address.octets(),
            lid: port.lid,
            port: *number,
            gid_index: gid.index,
            service_level: settings.get(&params::SERVICE_LEVEL) as u8,
            traffic_class: settings.get(&params::TRAFFIC_CLASS) as u8,
            mtu: port.mtu,
            reads: capacity.reads,
            ack_timeout: settings.get(&params::ACK_TIMEOUT) as u8,
            is_global: address.needs_gid,
        };
        Ok(Self {
            datagrams,
            links: Links::default(),
            buffers,
            pins: Pins::new(device, site, limit / 2),
            alarm: Alarm::new([completions.descriptor(), device.event_descriptor()]).map_err(cannot("make a timer"))?,
            completions,
            completion_depth,
            batch: Batch::default(),
            device: Arc::clone(device),
            site: Arc::clone(site),
            config,
            address,
            path,
            opened: Instant::now(),
            last_lookup: None.into(),
            calling: Vec::new(),
            streaming: Vec::new(),
            reports: [].into(),
            wants_markers: false.into(),
            breakdown: None,
            idle_polls: 0,
            last_probe: Instant::now(),
            counters: Counters::default(),
        })
    }
}
