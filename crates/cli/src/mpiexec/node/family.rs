//! The daemon's descendants. Each rank leads a process group, and orphans fall to the daemon, so none can get away.

use crate::mpiexec::messages::Ending;
use rustix::process::{Pid, Signal, WaitOptions, getpid, kill_process, set_child_subreaper, wait};
use std::collections::HashMap;
use std::process::Child;
use std::{fs, io};

/// Dropping it kills them all.
pub struct Family {
    /// The rank of each leader that has not been reaped. Until then its pid, and so its group's, cannot be reused.
    leaders: HashMap<Pid, usize>,
}

impl Family {
    pub fn found() -> io::Result<Self> {
        set_child_subreaper(Some(getpid()))?;
        Ok(Self { leaders: HashMap::new() })
    }

    /// Adds the next rank. All are added before any is reaped.
    pub fn add(&mut self, child: &Child) {
        self.leaders.insert(Pid::from_child(child), self.leaders.len());
    }

    pub fn signal(&self, signal: i32) {
        for leader in self.leaders.keys() {
            // SAFETY: the group is one of this daemon's own.
            unsafe { libc::killpg(leader.as_raw_pid(), signal) };
        }
    }

    /// The ranks that have ended since the last call.
    pub fn reap(&mut self) -> Vec<(usize, Ending)> {
        let ended = std::iter::from_fn(|| wait(WaitOptions::NOHANG).ok()?);
        let ranks = ended.filter_map(|(pid, status)| {
            let killed = status.terminating_signal().map(|signal| Ending::Killed { signal });
            Some((
                self.leaders.remove(&pid)?,
                killed.unwrap_or(Ending::Exited { code: status.exit_status().unwrap_or(1) }),
            ))
        });
        ranks.collect()
    }
}

impl Drop for Family {
    fn drop(&mut self) {
        self.signal(libc::SIGKILL);
        // Each death hands that process's children to the daemon, so this works down the generations.
        while let Ok(reaped) = wait(WaitOptions::NOHANG) {
            if reaped.is_none() {
                let killed = children().into_iter().filter(|&child| kill_process(child, Signal::KILL).is_ok()).count();
                if killed == 0 || wait(WaitOptions::empty()).is_err() {
                    break;
                }
            }
        }
    }
}

fn children() -> Vec<Pid> {
    let me = getpid();
    // A /proc that belongs to another PID namespace would name other processes.
    if fs::read_link("/proc/self").is_ok_and(|pid| pid.as_os_str() != me.to_string().as_str()) {
        return Vec::new();
    }
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    let pids = entries.filter_map(|entry| Pid::from_raw(entry.file_name().to_str()?.parse().ok()?));
    pids.filter(|&pid| parent_of(pid) == Some(me)).collect()
}

pub fn parent_of(pid: Pid) -> Option<Pid> {
    let stat = fs::read(format!("/proc/{pid}/stat")).ok()?;
    let stat = String::from_utf8_lossy(&stat);
    Pid::from_raw(stat.rsplit_once(')')?.1.split_whitespace().nth(1)?.parse().ok()?)
}
