//! Ends the job if this rank goes without finalizing. Slurm would leave the others waiting for ever, and Hydra may
//! kill them in silence and report success.
//!
//! Only another process can see every kind of death, and a rank may be alone on its host, so each has a sleeping copy
//! of itself. That is a child with no exit signal, which the program's own `wait` does not see.

use super::ledger::{ENDING, Ledger};
use super::pmi1;
use crate::stdio;
use rustix::event::{PollFd, PollFlags, poll};
use rustix::process::{Pid, PidfdFlags, Signal, getpid, kill_process, pidfd_open};
use std::ffi::CString;
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, AsRawFd, OwnedFd, RawFd};
use std::time::Duration;
use std::{fs, io, ptr, thread};

/// `srun` drops the output that is still on its way when the step is aborted, and nothing tells when it has arrived.
const OUTPUT_LEAD: Duration = Duration::from_millis(300);

/// How to end the job.
pub(super) enum Alarm {
    /// A request on the launcher's socket.
    Pmi1(OwnedFd),
    /// Slurm's own command, since libpmix does not work in a copy of a process.
    Scancel { step: String },
}

pub(super) struct Sentinel {
    pid: Pid,
    /// Closes when this process ends or becomes another program.
    _lifeline: io::PipeWriter,
}

impl Sentinel {
    pub fn post(alarm: &Alarm, ledger: &Ledger, rank: u32) -> io::Result<Self> {
        let host = rustix::system::uname().nodename().to_string_lossy().into_owned();
        let news = format!("keel: rank {rank} on {host} ended without calling MPI_Finalize, so the job is ended\n");
        let (far_end, lifeline) = io::pipe()?;
        // A forked child keeps the lifeline open, but cannot hide the death from a kernel that has pidfds.
        let process = pidfd_open(getpid(), PidfdFlags::empty()).ok();
        let signs = [far_end.as_fd(), process.as_ref().map_or(far_end.as_fd(), AsFd::as_fd)];
        let stderr = rustix::stdio::stderr();
        let (launcher, request) = match alarm {
            Alarm::Pmi1(socket) => (socket.as_fd(), CString::new(pmi1::abort_request(1))?),
            Alarm::Scancel { step } => (stderr, CString::new(step.as_str())?),
        };
        let kept = [signs[0], signs[1], launcher, ledger.0.as_fd(), stderr].map(|kept| kept.as_raw_fd());
        let open = fs::read_dir("/proc/self/fd")?.filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok());
        let unwanted: Vec<RawFd> = open.filter(|descriptor| !kept.contains(descriptor)).collect();

        // SAFETY: with no flags this is `fork` without its handlers. The child only makes system calls, and exits.
        match unsafe { libc::syscall(libc::SYS_clone, 0usize, 0usize, 0usize, 0usize, 0usize) } {
            -1 => return Err(io::Error::last_os_error()),
            0 => {}
            pid => return Ok(Self { pid: Pid::from_raw(pid as i32).expect("it is not 0"), _lifeline: lifeline }),
        }
        shed(&unwanted);
        let has_ended = poll(&mut signs.each_ref().map(|sign| PollFd::new(sign, PollFlags::IN)), None).is_ok();
        if has_ended && ledger.claim(ENDING, rank) {
            let _ = rustix::io::write(stderr, news.as_bytes());
            stdio::await_output();
            thread::sleep(OUTPUT_LEAD);
            match alarm {
                Alarm::Pmi1(_) => pmi1::abort(launcher, request.as_bytes()),
                Alarm::Scancel { .. } => {
                    let words = [c"scancel".as_ptr(), c"--signal=KILL".as_ptr(), request.as_ptr(), ptr::null()];
                    // SAFETY: the words are C strings, and a null ends them.
                    unsafe { libc::execvp(words[0], words.as_ptr()) };
                }
            }
        }
        // SAFETY: `_exit` has no preconditions.
        unsafe { libc::_exit(0) }
    }

    pub fn dismiss(self) {
        if kill_process(self.pid, Signal::KILL).is_ok() {
            // SAFETY: no status is asked for.
            unsafe { libc::waitpid(self.pid.as_raw_pid(), ptr::null_mut(), libc::__WALL) };
        }
    }
}

/// Drops what the copy has of the program: its name, descriptors and signal handlers. The signals with which Slurm
/// ends a whole job end the sentinel too, in silence.
fn shed(descriptors: &[RawFd]) {
    let _ = rustix::thread::set_name(c"keel-sentinel");
    let mut blocked = MaybeUninit::uninit();
    // SAFETY: the set is filled before it is read, and this process never returns to the owners of the descriptors.
    unsafe {
        libc::sigfillset(blocked.as_mut_ptr());
        for signal in [libc::SIGTERM, libc::SIGINT] {
            libc::signal(signal, libc::SIG_DFL);
            libc::sigdelset(blocked.as_mut_ptr(), signal);
        }
        libc::sigprocmask(libc::SIG_SETMASK, blocked.as_ptr(), ptr::null_mut());
        for &descriptor in descriptors {
            libc::close(descriptor);
        }
    }
}
