//! The open transports, and the choice among them. Shared memory is held by its own type so that it is inlined.

use keel_base::{ProcessName, Result, error};
use keel_bootstrap::Job;
use keel_btl::loopback::Loopback;
use keel_btl::{Header, Payload, Peer, Sink, Transport};
use keel_btl_shm::{Host, Shm};
use keel_mca::Settings;
use keel_sync::Doorbell;
use std::sync::Arc;

/// The transport that serves a peer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Route {
    Shm,
    Other(u8),
}

pub(crate) struct Transports {
    shm: Option<Shm>,
    others: Vec<Box<dyn Transport>>,
    by_priority: Vec<(Route, &'static str)>,
}

impl Transports {
    pub fn open(job: &Job, settings: &Settings, crowded: bool) -> Result<Self> {
        let mut transports = Self { shm: None, others: Vec::new(), by_priority: Vec::new() };
        for selected in settings.selected(&keel_btl::FRAMEWORK) {
            let name = selected.component.name;
            let route = if name == keel_btl_shm::COMPONENT.name {
                transports.shm = Some(Shm::open(host_of(job, crowded)?, settings)?);
                Route::Shm
            } else {
                transports.others.push(Box::new(Loopback::open(job.name(), settings)));
                Route::Other(transports.others.len() as u8 - 1)
            };
            transports.by_priority.push((route, name));
        }
        Ok(transports)
    }

    /// Peers on this host ring it directly, so it lies in shared memory if there is any.
    pub fn doorbell(&self) -> Arc<dyn AsRef<Doorbell> + Send + Sync> {
        self.shm.as_ref().map_or_else(|| Arc::new(Doorbell::default()) as _, Shm::doorbell)
    }

    pub fn choose(&mut self, name: ProcessName) -> Result<Route> {
        let routes = self.by_priority.clone();
        routes.iter().map(|&(route, _)| route).find(|&route| self.get(route).reaches(name).is_ok()).ok_or_else(|| {
            let names = routes.iter().map(|&(_, name)| name).collect::<Vec<_>>().join(", ");
            error!(
                Other,
                "no selected transport ({names}) reaches the other ranks; add shm to the parameter btl, or unset it"
            )
        })
    }

    pub fn get(&mut self, route: Route) -> &mut dyn Transport {
        match route {
            Route::Shm => self.shm.as_mut().expect("a route leads to an open transport"),
            Route::Other(at) => &mut *self.others[usize::from(at)],
        }
    }

    pub fn iter(&mut self) -> impl Iterator<Item = &mut (dyn Transport + 'static)> {
        self.shm.iter_mut().map(|shm| shm as _).chain(self.others.iter_mut().map(|other| &mut **other))
    }

    #[inline(always)]
    pub fn send(&mut self, route: Route, peer: Peer, header: Header, payload: Payload<'_>) -> bool {
        match (route, &mut self.shm) {
            (Route::Shm, Some(shm)) => shm.send(peer, header, payload),
            _ => self.get(route).send(peer, header.apart(), payload),
        }
    }

    #[inline(always)]
    pub fn poll(&mut self, sink: &mut impl Sink) -> bool {
        let mut busy = false;
        for other in &mut self.others {
            busy |= other.poll(sink);
        }
        // Last, so that nothing stands between a frame from this host and the thread that waits for it.
        if let Some(shm) = &mut self.shm {
            busy |= shm.poll_into(sink);
        }
        busy
    }
}

fn host_of(job: &Job, crowded: bool) -> Result<Host> {
    let memory = job.host_memory().try_clone_to_owned();
    Ok(Host {
        memory: memory.map_err(|cause| error!(Other, "cannot open the host's shared memory: {cause}"))?,
        members: job.host_members().clone(),
        name: job.name(),
        crowded,
        launcher_pid: job.launcher_pid(),
    })
}
