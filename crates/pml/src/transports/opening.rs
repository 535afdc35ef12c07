//! Which transports a job opens.
//!
//! A network is opened if the user names it or if the job needs one. Every process must come to the same view of that
//! need, since it decides whether they exchange cards.

use super::card::{Card, Entry};
use super::choice::{Candidate, unless_dead};
use super::directory::{Directory, NetworkSite, host_name};
use super::{Route, Transports};
use keel_base::{ProcessName, Result, ensure, error};
use keel_bootstrap::Job;
use keel_btl::loopback::{self, Loopback};
use keel_btl::{FRAMEWORK, Site, Transport};
use keel_btl_shm::{Host, Shm};
use keel_mca::{Component, Selected, Settings};
use keel_sync::Doorbell;
use std::sync::Arc;

const MOST_NETWORKS: usize = 16;

/// Opens the transport of a component.
pub type Opener = fn(&Component, Arc<dyn Site>, &Settings) -> Result<Box<dyn Transport>>;

/// The transports between hosts, of which this layer knows no more.
#[derive(Clone, Copy)]
pub struct Networks {
    /// Those that need no special hardware, to fall back on. Every other is a plug-in.
    pub built_in: &'static [&'static Component],
    /// Opens any of them.
    pub open: Opener,
    /// Opens one of the built-in ones so that other jobs can reach it, wherever they are. It must report a peer's end.
    pub open_lifeline: Opener,
}

struct Opening<'a> {
    settings: &'a Settings,
    networks: Networks,
    selected: Vec<Selected>,
    directory: Arc<Directory>,
    spans_hosts: bool,
    needs_network: bool,
    first_plug_in: Option<&'static str>,
}

impl Transports {
    /// It waits for the other processes only if the job needs a network.
    pub fn open(job: &Arc<Job>, settings: &Settings, networks: Networks) -> Result<Self> {
        let crowded = job.host_members().len() > job.host_cpus();
        let mut opening = Opening::new(job, settings, networks);
        let shm = opening.allows(&keel_btl_shm::COMPONENT).then(|| Shm::open(host_of(job, crowded)?, settings));
        let shm = shm.transpose()?;
        let mut transports = Self {
            doorbell: shm.as_ref().map_or_else(|| Arc::new(Doorbell::default()) as _, Shm::doorbell),
            shm,
            loopback: opening.allows(&loopback::COMPONENT).then(|| Loopback::open(job.name(), settings)),
            waker: None,
            networks: Vec::new(),
            candidates: Vec::new(),
            directory: Arc::clone(&opening.directory),
            has_exchanged: opening.needs_network,
            abroad: None,
            openers: networks,
            job: Arc::clone(job),
            crowded,
            last_counts: None,
            reports_counters: settings.get(&keel_btl::COUNTERS),
        };

        let mut entries = Vec::new();
        for component in settings.registry().components_of(FRAMEWORK.name) {
            let selected = opening.selected.iter().find(|selected| selected.component == component).copied();
            let route = match selected {
                None => Err("the parameter btl leaves it out".to_owned()),
                Some(_) if *component == loopback::COMPONENT => Ok(Route::Loopback),
                Some(_) if *component == keel_btl_shm::COMPONENT => Ok(Route::Shm),
                Some(selected) => {
                    let opened = opening.open_network(selected)?;
                    let address = opened.as_ref().map(|(_, address)| address.clone()).map_err(String::clone);
                    entries.push(Entry::new(component.name, address));
                    opened.map(|(transport, address)| transports.add(component.name, transport, address))
                }
            };
            let (name, is_fallback) = (component.name, networks.built_in.contains(&component));
            transports.candidates.push(Candidate { name, route, is_selected: selected.is_some(), is_fallback });
        }
        ensure!(entries.len() <= MOST_NETWORKS, Other, "btl allows over {MOST_NETWORKS} networks; name those to use");

        if opening.needs_network {
            job.exchange(&transports.card_with(entries).encode())?;
        }
        if settings.get(&keel_btl::REPORT) {
            transports.report()?;
        }
        // A selection that leaves ranks out of reach is better reported now than by a receive that never ends.
        unless_dead(
            transports.choose(ProcessName { index: (job.name().index + 1) % job.size() as u32, ..job.name() }),
        )?;
        Ok(transports)
    }

    pub(super) fn card_with(&self, entries: Vec<Entry>) -> Card {
        let first_on_host = self.job.host_members().get(0).unwrap_or(self.job.name()).index;
        Card { host: host_name(), first_on_host, secret: self.job.secret(), entries }
    }
}

/// An open transport and its address, or else why there is none.
type Attempt = Result<(Box<dyn Transport>, Vec<u8>), String>;

impl<'a> Opening<'a> {
    fn new(job: &Arc<Job>, settings: &'a Settings, networks: Networks) -> Self {
        let selected = settings.selected(&FRAMEWORK);
        let has_shm = selected.iter().any(|selected| *selected.component == keel_btl_shm::COMPONENT);
        let spans_hosts = job.host_members().len() < job.size();
        let needs_network = spans_hosts || job.size() > 1 && !has_shm;
        let directory = Arc::new(Directory::new(Arc::clone(job)));
        Self { settings, networks, selected, directory, spans_hosts, needs_network, first_plug_in: None }
    }

    fn allows(&self, component: &Component) -> bool {
        self.selected.iter().any(|selected| selected.component == component)
    }

    /// The error is for a transport that the user named.
    fn open_network(&mut self, Selected { component, explicit }: Selected) -> Result<Attempt> {
        const UNNEEDED: &str = "the job is on one host";
        let is_plug_in = !self.networks.built_in.contains(&component);
        if !explicit {
            if !self.needs_network || is_plug_in && !self.spans_hosts {
                return Ok(Err(UNNEEDED.into()));
            }
            // A second one would mostly claim the same device, and as much locked memory again.
            if let Some(first) = self.first_plug_in.filter(|_| is_plug_in) {
                return Ok(Err(format!("it was not loaded, since {first} opened")));
            }
        }
        let is_asked_for = explicit || !self.networks.built_in.iter().any(|fallback| self.allows(fallback));
        let site = NetworkSite::new(Arc::clone(&self.directory), component.name, is_asked_for);
        Ok(match open_at(site, self.networks.open, component, self.settings) {
            Err(cause) if explicit => {
                let (name, host) = (component.name, host_name());
                return Err(error!(Other, "the parameter btl names {name}, which cannot open on {host}: {cause}"));
            }
            Err(cause) => Err(cause.to_string()),
            Ok((mut transport, _)) if !self.needs_network => {
                transport.close();
                Err(UNNEEDED.into())
            }
            Ok(opened) => {
                self.first_plug_in = self.first_plug_in.or(is_plug_in.then_some(component.name));
                Ok(opened)
            }
        })
    }
}

/// A transport, and the address that it has published.
pub(super) fn open_at(
    site: NetworkSite,
    open: Opener,
    component: &Component,
    settings: &Settings,
) -> Result<(Box<dyn Transport>, Vec<u8>)> {
    let site = Arc::new(site);
    Ok((open(component, site.clone(), settings)?, site.address()?))
}

pub(crate) fn host_of(job: &Job, crowded: bool) -> Result<Host> {
    let memory = job.host_memory().try_clone_to_owned();
    Ok(Host {
        memory: memory.map_err(|cause| error!(Other, "cannot open the host's shared memory: {cause}"))?,
        members: job.host_members().clone(),
        name: job.name(),
        crowded,
        launcher_pid: job.launcher_pid(),
    })
}
