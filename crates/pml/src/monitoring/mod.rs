//! The monitoring PML: a shim that forwards every operation to its host, and counts the sends that the host accepts.
//!
//! | module | job |
//! |---|---|
//! | `config` | the parameters, and where the profile goes |
//! | `ledger` | the counts |
//! | `profile` | their written form |

mod config;
mod ledger;
mod profile;
#[cfg(test)]
mod tests;

pub use config::{COMPONENT, NO_PROFILES};
pub use ledger::{Flow, Ledger, Page, PeerTraffic, SIZE_CLASSES, Tally};

use crate::stack::{Layer, Target};
use crate::wire::Plane;
use crate::{Channel, ContextId, Message, Mode, Pattern, Pml, Request, Status};
use config::{Choices, Output};
use keel_base::{ProcessName, Result, error};
use keel_bootstrap::Job;
use keel_datatype::Buffer;
use keel_mca::Settings;
use keel_sync::BiasedLock;
use profile::Profile;
use std::sync::Arc;

/// The shim, and what it has counted.
pub struct Monitoring {
    host: &'static dyn Layer,
    job: Arc<Job>,
    choices: Choices,
    /// Atomic counters would cost a single thread more: a read-modify-write waits for the frame that was just stored.
    ledger: BiasedLock<Ledger>,
}

impl Monitoring {
    /// A shim on `host`, if the settings ask for one.
    pub(crate) fn select(host: &'static dyn Layer, job: &Arc<Job>, settings: &Settings) -> Result<Option<Self>> {
        let ledger = BiasedLock::new(Ledger::default());
        Ok(Choices::read(job, settings)?.map(|choices| Self { host, job: Arc::clone(job), choices, ledger }))
    }

    /// What has gone to a process, on whichever communicator.
    pub fn traffic_to(&self, peer: ProcessName) -> PeerTraffic {
        self.with_ledger(|ledger| ledger.peers.get(&peer).cloned().unwrap_or_default())
    }

    /// A communicator's collectives of one kind.
    pub fn collectives(&self, page: Page, flow: Flow) -> Tally {
        self.with_ledger(|ledger| ledger[page].by_flow[flow as usize])
    }

    /// A copy of all counts.
    pub fn ledger(&self) -> Ledger {
        self.with_ledger(|ledger| ledger.clone())
    }

    /// Where a channel's collectives are counted. The page outlives the channel.
    pub fn page_of(&self, channel: &Channel) -> Page {
        *channel.page.get_or_init(|| self.with_ledger(|ledger| ledger.add_page(channel.peers().clone())))
    }

    #[inline(always)]
    fn count(&self, channel: &Channel, plane: Plane, rank: usize, bytes: usize) {
        let is_apart = self.choices.keeps_internal_apart && matches!(plane, Plane::Internal | Plane::Pairing);
        if let Some(peer) = channel.peers().get(rank) {
            self.with_ledger(|ledger| ledger.peer(peer).add_message(bytes, is_apart));
        }
    }

    #[inline(always)]
    fn with_ledger<R>(&self, section: impl FnOnce(&mut Ledger) -> R) -> R {
        // SAFETY: every section is in this file, and calls nothing but the ledger.
        unsafe { self.ledger.with(section) }
    }
}

impl Layer for Monitoring {
    fn name(&self) -> &'static str {
        COMPONENT.name
    }

    fn send(&self, channel: &Channel, buffer: Buffer, to: Target, mode: Mode) -> Result<Request> {
        let (Target { plane, rank, .. }, bytes) = (to, buffer.len());
        // Counting comes second, while the message is on its way.
        self.host.send(channel, buffer, to, mode).inspect(|_| self.count(channel, plane, rank, bytes))
    }

    fn send_at_once(&self, channel: &Channel, buffer: &Buffer, to: Target) -> bool {
        // Keeping `to` would copy it, and that copy waits for the caller's stores.
        let Target { plane, rank, .. } = to;
        let is_sent = self.host.send_at_once(channel, buffer, to);
        if is_sent {
            self.count(channel, plane, rank, buffer.len());
        }
        is_sent
    }

    fn receive(&self, channel: &Channel, plane: Plane, buffer: Buffer, pattern: Pattern) -> Request {
        self.host.receive(channel, plane, buffer, pattern)
    }

    fn probe(&self, channel: &Channel, pattern: Pattern, wait: bool) -> Result<Option<Status>> {
        self.host.probe(channel, pattern, wait)
    }

    fn claim(&self, channel: &Channel, pattern: Pattern, wait: bool) -> Result<Option<Message>> {
        self.host.claim(channel, pattern, wait)
    }

    fn revoke(&self, pml: &Pml, context: ContextId) -> Result<bool> {
        self.host.revoke(pml, context)
    }
}

impl Channel {
    /// Whether its traffic is counted.
    #[inline(always)]
    pub fn is_monitored(&self) -> bool {
        self.shim.is_some()
    }

    /// Gives it a name in profiles. An empty one changes nothing.
    pub fn label(&self, name: &[u8]) {
        self.set_name(name);
        if let Some(monitoring) = self.pml().monitoring().filter(|_| !name.is_empty()) {
            let page = monitoring.page_of(self);
            monitoring.with_ledger(|ledger| ledger[page].name = String::from_utf8_lossy(name).into_owned());
        }
    }

    /// The same channel, for messages that stand for something else that is counted.
    pub fn unmonitored(mut self) -> Self {
        self.shim = None;
        self
    }

    /// Counts a one-sided operation that sends so many bytes to a rank, or fetches so many, or both.
    pub fn count_access(&self, rank: usize, stored: Option<usize>, fetched: Option<usize>) {
        if let Some((monitoring, peer)) = self.pml().monitoring().zip(self.peers().get(rank)) {
            monitoring.with_ledger(|ledger| ledger.peer(peer).add_access(stored, fetched));
        }
    }

    /// Counts a collective in which this process exchanges so many bytes with each of these ranks.
    pub fn count_collective(&self, flow: Flow, exchanges: &[(usize, usize)]) {
        let Some(monitoring) = self.pml().monitoring() else { return };
        let page = monitoring.page_of(self);
        monitoring.with_ledger(|ledger| ledger.add_collective(page, flow, exchanges));
    }
}

impl Pml {
    /// The monitoring shim, if it is on.
    pub fn monitoring(&self) -> Option<&Monitoring> {
        self.monitoring.as_ref()
    }

    /// The name of the transport that has carried messages to a process.
    pub fn transport_used_for(&self, peer: ProcessName) -> Option<&'static str> {
        self.engine.update(|engine| engine.transport_used_for(peer))
    }

    /// Writes the profile of the whole run, if the parameters ask for one.
    pub fn report_traffic(&self) -> Result<()> {
        let Some(monitoring @ Monitoring { choices: Choices { output: Some(output), .. }, .. }) = self.monitoring()
        else {
            return Ok(());
        };
        self.write_profile(monitoring, &monitoring.ledger(), Ok(output))
    }

    /// Writes what has been counted since `start` to `NAME.RANK.prof`.
    pub fn report_traffic_since(&self, start: &Ledger, name: &std::ffi::OsStr) -> Result<()> {
        let monitoring = self.monitoring().ok_or_else(|| error!(Other, "monitoring is off"))?;
        let output = Output::create(name, monitoring.job.name());
        self.write_profile(monitoring, &monitoring.ledger().since(start), output.as_ref().map_err(Clone::clone))
    }

    fn write_profile(&self, monitoring: &Monitoring, ledger: &Ledger, output: Result<&Output>) -> Result<()> {
        let profile = Profile {
            ledger,
            own: monitoring.job.name(),
            ranks: monitoring.job.size(),
            keeps_internal_apart: monitoring.choices.keeps_internal_apart,
            transport: &|peer| self.transport_used_for(peer),
        };
        output.and_then(|output| output.write(&profile.to_string())).map_err(|cause| {
            // Few programs look at the result of the calls that lead here.
            monitoring.job.notice(&cause.to_string());
            error!(Io, "the monitoring profile is lost")
        })
    }
}
