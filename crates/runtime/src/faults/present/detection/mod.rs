//! How the supervisor learns of deaths. A thread sleeps until there is one, so the message path never looks for them.

use super::supervisor::{Supervisor, Witness};
use keel_base::{ProcessName, Result, error};
use keel_bootstrap::{Deaths, Job};
use keel_os::thread::spawn_without_signals;
use std::sync::{Arc, Mutex};
use std::thread::JoinHandle;

pub(super) struct Detection {
    deaths: Arc<Deaths>,
    thread: Mutex<Option<JoinHandle<()>>>,
}

impl Detection {
    /// Reports the ranks that are dead already before it returns. `None` if the launcher gives no news.
    pub fn start(job: &Job, supervisor: &'static Supervisor) -> Result<Option<Self>> {
        let Some(deaths) = job.deaths()?.map(Arc::new) else { return Ok(None) };
        let (news, own) = (Arc::clone(&deaths), job.name());
        let mourn =
            move |index| supervisor.report_death(ProcessName { index, ..own }, Witness::Launcher, "mpiexec says so");
        if !deaths.take(mourn) {
            return Err(error!(Other, "mpiexec gives no news of deaths; it may need a higher ulimit -Hn"));
        }
        let thread = spawn_without_signals("keel-deaths", move || while news.take(mourn) {})
            .map_err(|cause| error!(Other, "cannot start the thread that hears of deaths: {cause}"))?;
        Ok(Some(Self { deaths, thread: Mutex::new(Some(thread)) }))
    }

    /// Takes in that a transport has lost a process. Its death is reported once it is certain, unless this process is
    /// the one that has been cut off.
    pub fn suspect(&self, name: ProcessName) {
        self.deaths.accuse(name.index);
    }

    /// Ends the thread. The caller must not hold the supervisor's lock.
    pub fn stop(&self) {
        self.deaths.hang_up();
        if let Some(thread) = self.thread.lock().unwrap().take() {
            thread.join().expect("the thread does not panic");
        }
    }
}
