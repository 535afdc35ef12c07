//! The job of a process that no launcher started: one rank, with nobody to wait for or to tell.

use crate::launcher::{Joined, Launcher, Place, new_host_memory, new_job_id, usable_cpus};
use keel_base::{Members, ProcessName, Result, error};

struct Singleton;

pub(crate) fn join() -> Result<Joined> {
    let job = new_job_id().map_err(|cause| error!(Other, "cannot get random bytes to name the job: {cause}"))?;
    let host_memory = new_host_memory().map_err(|cause| error!(Other, "cannot create the job's memory: {cause}"))?;
    let name = ProcessName { job, index: 0 };
    let host_cpus = usable_cpus();
    let host_members = Members::run(name, 1);
    let place = Place { name, size: 1, app_number: 0, universe_size: host_cpus, host_members, host_memory, host_cpus };
    Ok((place, Box::new(Singleton)))
}

impl Launcher for Singleton {
    fn begin_fence(&self) -> Result<()> {
        Ok(())
    }

    fn fence_done(&self) -> Result<bool> {
        Ok(true)
    }

    fn finalize(&self) {}

    fn notice(&self, _: &str) -> bool {
        false
    }

    fn abort(&self, _: i32, _: &str) -> bool {
        false
    }
}
