//! The job of a process that no launcher started: one rank, with nobody to wait for or to tell.

use crate::launcher::{Joined, Launcher, Place, new_host_memory, new_job_id, random, usable_cpus};
use keel_base::{Members, ProcessName, Result, error};
use std::sync::OnceLock;

struct Singleton {
    card: OnceLock<Vec<u8>>,
    secret: [u8; 32],
}

pub(crate) fn join() -> Result<Joined> {
    let job = new_job_id().map_err(|cause| error!(Other, "cannot get random bytes to name the job: {cause}"))?;
    let host_memory = new_host_memory().map_err(|cause| error!(Other, "cannot create the job's memory: {cause}"))?;
    let name = ProcessName { job, index: 0 };
    let host_cpus = usable_cpus();
    let host_members = Members::run(name, 1);
    let place = Place {
        name,
        size: 1,
        app_number: 0,
        universe_size: host_cpus,
        host_members,
        host_memory,
        host_cpus,
        launcher_pid: None,
    };
    let secret = random().map_err(|cause| error!(Other, "cannot make a secret: {cause}"))?;
    Ok((place, Box::new(Singleton { card: OnceLock::new(), secret })))
}

impl Launcher for Singleton {
    fn begin_fence(&self) -> Result<()> {
        Ok(())
    }

    fn fence_done(&self) -> Result<bool> {
        Ok(true)
    }

    fn exchange(&self, card: &[u8]) -> Result<()> {
        self.card.get_or_init(|| card.to_vec());
        Ok(())
    }

    fn card_of(&self, name: ProcessName) -> Result<Vec<u8>> {
        self.card.get().cloned().ok_or_else(|| error!(Other, "{name} has published no addresses"))
    }

    fn secret(&self) -> [u8; 32] {
        self.secret
    }

    fn finalize(&self) {}

    fn notice(&self, _: &str) -> bool {
        false
    }

    fn abort(&self, _: i32, _: &str) -> bool {
        false
    }
}
