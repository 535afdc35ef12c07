//! The layer's life, and the loop that every wait goes through.

use crate::channel::Matching;
use crate::engine::{COMMON_CONTEXT, Engine, SELF_CONTEXT, WORLD_CONTEXT};
use crate::monitoring::Monitoring;
use crate::stack::Layer;
use crate::transports::{Networks, Transports, host_of};
use crate::witness::{Awaited, Program};
use crate::{Channel, Context, ContextId, HostMemory, Request, config};
use keel_base::{Members, ProcessName, Result};
use keel_bootstrap::Job;
use keel_mca::Settings;
use keel_os::seat::Seat;
use keel_sync::Monitor;
use std::collections::HashSet;
use std::sync::atomic::AtomicU32;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

/// How often a sleeper looks at a condition that rings no doorbell.
pub(crate) const NAP: Duration = Duration::from_millis(1);

/// The messaging layer of this process. Any thread may call it at any time.
pub struct Pml {
    pub(crate) engine: Monitor<Engine>,
    pub(crate) job: Arc<Job>,
    pub(crate) question: &'static AtomicU32,
    pub(crate) program: OnceLock<Program>,
    pub(crate) longest_sleep: Duration,
    host_memory: Option<HostMemory>,
    pub(crate) monitoring: Option<Monitoring>,
}

impl Pml {
    /// Opens the selected transports. It waits for the other processes only if the job needs a network.
    pub fn open(job: &Arc<Job>, settings: &Settings, networks: Networks) -> Result<&'static Self> {
        Self::open_under(Monitoring::select(&Matching, job, settings)?, job, settings, networks)
    }

    pub(crate) fn open_under(
        monitoring: Option<Monitoring>,
        job: &Arc<Job>,
        settings: &Settings,
        networks: Networks,
    ) -> Result<&'static Self> {
        let mut transports = Transports::open(job, settings, networks)?;
        let crowded = transports.is_crowded();
        let longest_sleep = if transports.needs_naps() { NAP } else { keel_sync::LONGEST_SLEEP };
        let doorbell = transports.doorbell();
        let host_memory = transports.host_memory();
        let engine = Engine::new(transports, Arc::clone(job), settings.get(&config::UNEXPECTED_LIMIT));
        let place = job.host_members().rank_of(job.name()).filter(|_| crowded);
        let seat = place.map(|place| Seat { place, among: job.host_members().len(), cpus: job.host_cpus() });
        // SAFETY: the engine knows nothing of the monitor, and this crate runs and drops callers' code only outside it.
        let engine = unsafe { Monitor::new(engine, doorbell, config::patience(settings)) }.seated(seat);
        let (job, question, program) = (Arc::clone(job), job.question(), OnceLock::new());
        Ok(Box::leak(Box::new(Self { engine, job, question, program, monitoring, longest_sleep, host_memory })))
    }

    /// The channel of `MPI_COMM_WORLD`. To be called once.
    pub fn world_channel(&'static self) -> Channel {
        self.job_wide_channel(WORLD_CONTEXT)
    }

    /// A second channel of the whole job, which the program cannot revoke or free. To be called once.
    pub fn common_channel(&'static self) -> Channel {
        self.job_wide_channel(COMMON_CONTEXT)
    }

    fn job_wide_channel(&'static self, id: ContextId) -> Channel {
        let name = self.job.name();
        let world = Members::run(ProcessName { index: 0, ..name }, self.job.size() as u32);
        Channel::new(Context { pml: self, id }, name.index as usize, world, vec![id])
    }

    /// The channel of `MPI_COMM_SELF`. To be called once.
    pub fn self_channel(&'static self) -> Channel {
        Channel::new(Context { pml: self, id: SELF_CONTEXT }, 0, Members::run(self.job.name(), 1), vec![SELF_CONTEXT])
    }

    /// The memory that this process shares with its neighbours, unless the parameter `btl` leaves out `shm`.
    #[inline]
    pub fn host_memory(&self) -> Option<&HostMemory> {
        self.host_memory.as_ref()
    }

    /// [`host_memory`](Self::host_memory) for a program that has asked for shared memory, whatever carries messages.
    pub fn host_memory_on_demand(&self) -> Result<HostMemory> {
        self.host_memory.clone().map_or_else(|| HostMemory::open(host_of(&self.job, false)?), Ok)
    }

    /// Whether a process is of this job and on this host.
    #[inline]
    pub fn is_on_this_host(&self, name: ProcessName) -> bool {
        self.job.is_on_this_host(name)
    }

    /// Names a process's host by the first process of the same job there. For another host it may ask the launcher.
    pub fn host_of(&self, name: ProcessName) -> Result<ProcessName> {
        match self.job.host_members().get(0).filter(|_| self.is_on_this_host(name)) {
            Some(first) => Ok(first),
            None => self.engine.update(|engine| engine.transports.first_on_host_of(name)),
        }
    }

    /// A context for a new channel. Peers may send to it as soon as they know its id.
    pub fn reserve_context(&'static self) -> Result<Context> {
        Ok(Context { pml: self, id: self.engine.update(|engine| engine.state.contexts.reserve())? })
    }

    /// The live request that differs from `request` only in its generation, or else `request`.
    pub fn in_slot_of(&self, request: Request) -> Request {
        self.engine.update(|engine| engine.state.slots.tenant(request)).unwrap_or(request)
    }

    /// Makes progress until something outside this layer has happened. `has_happened` must not call this layer.
    pub fn progress_until(&self, mut has_happened: impl FnMut() -> bool) {
        self.wait_and_ask(NAP, || true, || Awaited::Unknown, |_| has_happened().then_some(()));
    }

    /// Finishes every send, and turns down the messages that nobody will receive. Reports the first failure of a
    /// request that had been freed.
    pub fn flush(&self) -> Result<()> {
        self.engine.update(Engine::begin_finalizing);
        self.await_flush()
    }

    /// [`flush`](Self::flush) for a process that may go on. Messages stay for the contexts that it still has.
    pub fn rest(&self) -> Result<()> {
        self.engine.update(Engine::begin_resting);
        let flushed = self.await_flush();
        self.wait_for(|engine| (!engine.state.is_parting()).then_some(()));
        self.engine.update(Engine::end_resting);
        flushed
    }

    /// Waits for the sends, and the receives that have matched, which are now under way in some contexts.
    pub fn finish_transfers(&self, concerns: impl Fn(ContextId) -> bool) {
        let mut transfers = self.engine.update(|engine| engine.state.transfers());
        transfers.retain(|&(_, context)| concerns(context));
        for (request, _) in transfers {
            self.wait_on(
                move || Awaited::One(request),
                |engine| engine.state.slots.find(request).is_none_or(|slot| slot.is_complete).then_some(()),
            );
        }
    }

    /// Keeps the contexts that this process holds, or that have transfers under way.
    pub fn retain_used(&self, contexts: &mut HashSet<ContextId>) {
        self.engine.update(|engine| {
            let busy: HashSet<_> = engine.state.transfers().into_iter().map(|(_, context)| context).collect();
            contexts.retain(|&id| busy.contains(&id) || engine.state.contexts.find(id).is_some());
        });
    }

    fn await_flush(&self) -> Result<()> {
        self.wait_for(|engine| (engine.is_flushed() && engine.state.slots.runnable.is_empty()).then_some(()));
        self.engine.update(|engine| engine.state.slots.unreported.take()).map_or(Ok(()), Err)
    }

    /// Whether a transport needs every process to reach a fence before it is closed.
    pub fn needs_fence(&self) -> bool {
        self.engine.update(|engine| engine.transports.needs_fence())
    }

    /// Closes the transports. No operation may follow.
    pub fn close(&self) {
        self.engine.update(|engine| engine.transports.close());
    }

    /// The name of the transport that carries messages to a process.
    pub fn transport_to(&self, name: ProcessName) -> Result<&'static str> {
        self.engine.update(|engine| Ok(engine.transports.name_of(engine.transports.choose(name)?).unwrap_or_default()))
    }

    /// What the transports have counted so far: each one's name, its counter's name, and the count.
    pub fn transport_counters(&self) -> Vec<(&'static str, String, u64)> {
        self.engine.update(|engine| engine.transports.counters())
    }

    /// The layer that lies on the matching PML, if one does.
    pub(crate) fn shim(&self) -> Option<&dyn Layer> {
        Some(self.monitoring.as_ref()?)
    }

    /// Polls, and runs the tasks that become ready, until `look` finds what it wants.
    #[inline(always)]
    pub(crate) fn wait_for<R>(&self, look: impl FnMut(&mut Engine) -> Option<R>) -> R {
        self.wait_on(|| Awaited::Unknown, look)
    }

    /// [`wait_for`](Self::wait_for) something that can be told of, should the wait have to be explained.
    #[inline(always)]
    pub(crate) fn wait_on<'a, R>(
        &self,
        awaited: impl Fn() -> Awaited<'a> + Copy,
        look: impl FnMut(&mut Engine) -> Option<R>,
    ) -> R {
        self.wait_and_ask(self.longest_sleep, || true, awaited, look)
    }

    #[inline(always)]
    pub(crate) fn wait_and_ask<'a, R>(
        &self,
        nap: Duration,
        may_sleep: impl Fn() -> bool,
        awaited: impl Fn() -> Awaited<'a> + Copy,
        mut look: impl FnMut(&mut Engine) -> Option<R>,
    ) -> R {
        loop {
            let found = self.engine.wait_and_ask(
                nap,
                &may_sleep,
                #[inline(always)]
                move |engine, idle| self.doze(engine, awaited(), idle),
                #[inline(always)]
                |engine| match look(engine) {
                    None if engine.state.slots.runnable.is_empty() => None,
                    found => Some(found),
                },
            );
            match found {
                Some(found) => return found,
                None => self.run_tasks(),
            }
        }
    }

    /// Polls once, runs the tasks that are ready, and looks.
    #[inline]
    pub(crate) fn test_for<R>(&self, mut look: impl FnMut(&mut Engine) -> R) -> R {
        let found = self.engine.test(|engine| engine.state.slots.runnable.is_empty().then(|| look(engine)));
        found.unwrap_or_else(|| {
            self.run_tasks();
            self.engine.update(look)
        })
    }
}
