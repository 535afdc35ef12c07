//! Signals as events: they stay blocked, and are read from a descriptor.

use libc::c_int;
use std::ffi::CStr;
use std::fs::File;
use std::io::{self, Read};
use std::mem::zeroed;
use std::os::fd::{AsFd, BorrowedFd, FromRawFd};
use std::ptr::{null, null_mut};

fn set_of(signals: &[c_int]) -> libc::sigset_t {
    // SAFETY: zeros are a valid set, and these calls only change it.
    unsafe {
        let mut set = zeroed();
        libc::sigemptyset(&mut set);
        for &signal in signals {
            libc::sigaddset(&mut set, signal);
        }
        set
    }
}

/// Blocks exactly these signals in this thread, and in the threads and processes that it starts.
pub fn block_only(signals: &[c_int]) {
    // SAFETY: the set is valid, and the call may be made between fork and exec.
    unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, &set_of(signals), null_mut()) };
}

/// A daemon ends when its link closes, having cleaned up, and not because it was signalled along with the ranks.
pub fn block_for_daemon() {
    use libc::{SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};
    block_only(&[SIGCHLD, SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2]);
}

/// Has this process killed after so many seconds. Zero calls that off.
pub fn die_in(seconds: u32) {
    // SAFETY: the call only sets a timer.
    unsafe { libc::alarm(seconds) };
}

/// Whether whoever started this process, such as `nohup`, wants the signal ignored.
pub fn is_ignored(signal: c_int) -> bool {
    // SAFETY: with no new action the call only fills in the old one.
    unsafe {
        let mut action: libc::sigaction = zeroed();
        libc::sigaction(signal, null(), &mut action) == 0 && action.sa_sigaction == libc::SIG_IGN
    }
}

pub fn restore_default(signal: c_int) {
    // SAFETY: no handler is installed.
    unsafe { libc::signal(signal, libc::SIG_DFL) };
}

/// Takes the signal's default action now.
pub fn suffer(signal: c_int) {
    restore_default(signal);
    // SAFETY: the set is valid, and no handler runs.
    unsafe {
        libc::pthread_sigmask(libc::SIG_UNBLOCK, &set_of(&[signal]), null_mut());
        libc::raise(signal);
    }
}

/// As in "signal 11 (Segmentation fault)".
pub fn describe(signal: c_int) -> String {
    // SAFETY: the text is terminated, and is copied before this thread asks for another.
    format!("signal {signal} ({})", unsafe { CStr::from_ptr(libc::strsignal(signal)) }.to_string_lossy())
}

/// Some blocked signals, as they arrive.
pub struct Arrivals(File);

impl Arrivals {
    pub fn of(signals: &[c_int]) -> io::Result<Self> {
        // SAFETY: the set is valid.
        match unsafe { libc::signalfd(-1, &set_of(signals), libc::SFD_CLOEXEC) } {
            ..0 => Err(io::Error::last_os_error()),
            // SAFETY: the descriptor is new.
            descriptor => Ok(Self(unsafe { File::from_raw_fd(descriptor) })),
        }
    }

    /// Waits for the next one.
    pub fn next(&self) -> io::Result<c_int> {
        let mut record = [0; size_of::<libc::signalfd_siginfo>()];
        (&self.0).read_exact(&mut record)?;
        Ok(c_int::from_ne_bytes([record[0], record[1], record[2], record[3]]))
    }
}

impl AsFd for Arrivals {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}
