//! The open transports. Those within a host are held by their own types, so that they are inlined; a job on one host
//! opens no other, and pays nothing for them.
//!
//! | module | job |
//! |---|---|
//! | `opening` | which transports a job opens |
//! | `card`, `directory` | what processes tell each other about their networks |
//! | `choice` | the transport for a pair of processes, and the report on it |
//! | `abroad` | the networks for other jobs, which open late |
//! | `pace` | how often a network is polled |
//! | `waker` | the thread that wakes a sleeper for a network |
//! | `bare` | the transports for a tool that has no PML |

mod abroad;
mod bare;
mod card;
mod choice;
mod directory;
mod opening;
mod pace;
mod waker;

pub use abroad::ensure_same_job;
pub use bare::Bare;
pub use opening::Networks;
pub(crate) use opening::host_of;

use crate::pml::NAP;
use abroad::Abroad;
use choice::Candidate;
use directory::Directory;
use keel_base::{ProcessName, Result};
use keel_bootstrap::Job;
use keel_btl::loopback::Loopback;
use keel_btl::{Header, Limits, Payload, Peer, Sink, Transport, Wakeup};
use keel_btl_shm::{HostMemory, Shm};
use keel_sync::Doorbell;
use pace::Pace;
use std::sync::Arc;
use waker::Waker;

type SharedDoorbell = Arc<dyn AsRef<Doorbell> + Send + Sync>;

/// The transport that serves a peer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Route {
    Shm,
    Loopback,
    Network(u8),
}

pub(crate) struct Transports {
    shm: Option<Shm>,
    loopback: Option<Loopback>,
    /// Before `networks`, so that it is dropped before their descriptors.
    waker: Option<Waker>,
    networks: Vec<Network>,
    /// Every component of the framework, highest priority first.
    candidates: Vec<Candidate>,
    directory: Arc<Directory>,
    /// Whether the job's processes have exchanged cards, which all of them do or none.
    has_exchanged: bool,
    /// Present once this process has been introduced to another job.
    abroad: Option<Abroad>,
    openers: Networks,
    doorbell: SharedDoorbell,
    job: Arc<Job>,
    crowded: bool,
    reports_counters: bool,
    /// What the counters were when the transports closed.
    last_counts: Option<Vec<(&'static str, String, u64)>>,
}

struct Network {
    name: &'static str,
    transport: Box<dyn Transport>,
    address: Vec<u8>,
    pace: Pace,
}

impl Transports {
    /// Peers on this host ring it directly, so it lies in shared memory if there is any.
    pub fn doorbell(&self) -> SharedDoorbell {
        Arc::clone(&self.doorbell)
    }

    pub fn host_memory(&self) -> Option<HostMemory> {
        self.shm.as_ref().map(Shm::memory)
    }

    pub fn first_on_host_of(&self, name: ProcessName) -> Result<ProcessName> {
        Ok(ProcessName { index: self.directory.card_of(name)?.first_on_host, ..name })
    }

    pub fn get(&mut self, route: Route) -> &mut dyn Transport {
        const IS_OPEN: &str = "a route leads to an open transport";
        match route {
            Route::Shm => self.shm.as_mut().expect(IS_OPEN),
            Route::Loopback => self.loopback.as_mut().expect(IS_OPEN),
            Route::Network(at) => {
                let network = &mut self.networks[usize::from(at)];
                network.pace.note_activity();
                &mut *network.transport
            }
        }
    }

    /// Prepares the chosen transport to talk to a process.
    pub fn connect(&mut self, peer: Peer, name: ProcessName) -> Result<(Route, Limits)> {
        let route = self.choose(name)?;
        let transport = self.get(route);
        transport.connect(peer, name)?;
        Ok((route, transport.limits()))
    }

    fn add(&mut self, name: &'static str, transport: Box<dyn Transport>, address: Vec<u8>) -> Route {
        self.networks.push(Network { name, transport, address, pace: Pace::default() });
        // The next one watches the new descriptor too.
        self.waker = None;
        Route::Network(self.networks.len() as u8 - 1)
    }

    fn look_at(&self, route: Route) -> Option<&dyn Transport> {
        match route {
            Route::Shm => Some(self.shm.as_ref()?),
            Route::Loopback => Some(self.loopback.as_ref()?),
            Route::Network(at) => Some(&*self.networks.get(usize::from(at))?.transport),
        }
    }

    pub fn iter(&mut self) -> impl Iterator<Item = &mut (dyn Transport + 'static)> {
        let within_host = self.shm.iter_mut().map(|shm| shm as _).chain(self.loopback.iter_mut().map(|own| own as _));
        within_host.chain(self.networks.iter_mut().map(|network| &mut *network.transport))
    }

    #[inline(always)]
    pub fn send(&mut self, route: Route, peer: Peer, header: Header, bytes: &[u8]) -> bool {
        match (route, &mut self.shm) {
            (Route::Shm, Some(shm)) => shm.send_bytes(peer, header, bytes),
            _ => self.get(route).send(peer, header, Payload::bytes(bytes)),
        }
    }

    #[inline(always)]
    pub fn poll(&mut self, sink: &mut impl Sink) -> bool {
        let busy = self.poll_loopback(sink);
        if !self.networks.is_empty() {
            return busy | self.poll_with_networks(sink);
        }
        busy | self.shm.as_mut().is_some_and(|shm| shm.poll_into(sink))
    }

    #[inline(always)]
    pub fn poll_loopback(&mut self, sink: &mut impl Sink) -> bool {
        self.loopback.as_mut().is_some_and(|loopback| loopback.poll(sink))
    }

    #[inline(never)]
    fn poll_with_networks(&mut self, sink: &mut impl Sink) -> bool {
        let mut busy = false;
        for network in &mut self.networks {
            if network.pace.is_due(pace::clock_tick) && network.transport.poll(sink) {
                network.pace.note_activity();
                busy = true;
            }
        }
        // Last, so that nothing stands between a frame from this host and the thread that waits for it.
        if self.shm.as_mut().is_some_and(|shm| shm.poll_into(sink)) {
            // A crowded rank yields between two polls, so a skipped one saves little and delays much.
            if !self.crowded {
                self.networks.iter_mut().for_each(|network| network.pace.note_local_activity());
            }
            busy = true;
        }
        busy
    }

    pub fn prepare_to_sleep(&mut self) -> bool {
        self.networks.iter_mut().for_each(|network| network.pace.make_due());
        self.iter().all(|transport| transport.prepare_to_sleep()) && self.arm_waker()
    }

    /// False if no thread would wake a sleeper, who must then go on polling.
    fn arm_waker(&mut self) -> bool {
        let descriptors = self.networks.iter().filter_map(|network| match network.transport.wakeup() {
            Wakeup::Descriptor(descriptor) => Some(descriptor),
            Wakeup::Doorbell | Wakeup::Never => None,
        });
        let armed = match &self.waker {
            Some(waker) => waker.arm(descriptors),
            None if descriptors.clone().next().is_none() => Ok(()),
            None => {
                // Sleepers know to take naps only for the networks that were open from the start.
                let is_mute = |network: &Network| matches!(network.transport.wakeup(), Wakeup::Never);
                let nap = (self.abroad.is_some() && self.networks.iter().any(is_mute)).then_some(NAP);
                Waker::start(Arc::clone(&self.doorbell), descriptors, nap).map(|waker| self.waker = Some(waker))
            }
        };
        let explain =
            |cause| format!("waiting ranks keep their CPUs busy, since no thread can watch the network: {cause}");
        armed.map_err(|cause| self.job.notice(&explain(cause))).is_ok()
    }

    /// Whether an event can come that wakes no sleeper.
    pub fn needs_naps(&mut self) -> bool {
        self.iter().any(|transport| matches!(transport.wakeup(), Wakeup::Never))
    }

    /// Whether every process must reach a fence before any closes. All of them give the same answer.
    pub fn needs_fence(&mut self) -> bool {
        // Networks that were opened for other jobs do not count, since only some processes have them.
        self.has_exchanged || self.shm.as_ref().is_some_and(|shm| shm.limits().needs_fence)
    }

    /// Leaves no thread, socket or registration behind.
    pub fn close(&mut self) {
        self.waker = None;
        self.last_counts = Some(self.counters());
        if self.reports_counters {
            self.networks.iter().for_each(|network| self.report_counters(network));
        }
        // The lifeline goes first, so that no goodbye on a faster network overtakes its last words.
        let lifeline = self.abroad.as_ref().map(|abroad| abroad.lifeline);
        if let Some(Route::Network(at)) = lifeline.filter(|_| !self.networks.is_empty()) {
            self.networks.remove(at.into()).transport.close();
        }
        self.iter().for_each(|transport| transport.close());
        self.networks.clear();
    }

    /// The routes that lead through networks.
    pub fn network_routes(&self) -> impl Iterator<Item = Route> + use<> {
        (0..self.networks.len() as u8).map(Route::Network)
    }

    pub fn is_crowded(&self) -> bool {
        self.crowded
    }

    pub fn is_closed(&self) -> bool {
        self.last_counts.is_some()
    }

    pub fn name_of(&self, route: Route) -> Option<&'static str> {
        self.all_candidates().find(|candidate| candidate.route == Ok(route)).map(|candidate| candidate.name)
    }

    pub fn counters(&self) -> Vec<(&'static str, String, u64)> {
        self.last_counts.clone().unwrap_or_else(|| {
            let mut counts: Vec<(_, String, _)> = Vec::new();
            let networks = (0..self.networks.len() as u8).map(Route::Network);
            for route in [Route::Loopback, Route::Shm].into_iter().chain(networks) {
                let Some((owner, transport)) = self.name_of(route).zip(self.look_at(route)) else { continue };
                // TCP can be open twice, within the job and for others.
                transport.counters(
                    &mut |name, count| match counts.iter_mut().find(|it| (it.0, &*it.1) == (owner, name)) {
                        Some((.., sum)) => *sum += count,
                        None => counts.push((owner, name.to_owned(), count)),
                    },
                );
            }
            counts
        })
    }

    fn report_counters(&self, network: &Network) {
        let mut counts = String::new();
        network.transport.counters(&mut |name, value| counts += &format!(" {name}={value}"));
        if !counts.is_empty() {
            self.job.notice(&format!("{}: {}:{counts}", self.job.name(), network.name));
        }
    }
}
