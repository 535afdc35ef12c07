//! Gives a command a network namespace of its own, in which only loopback exists.

use std::ffi::CStr;
use std::io::{self, Write};
use std::os::fd::AsRawFd;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::sync::LazyLock;

use rustix::fs::{Mode, OFlags};
use rustix::net::{AddressFamily, SocketType};
use rustix::thread::UnshareFlags;

/// Makes `command` start in a new network namespace, by the first means that this system allows.
pub(crate) fn isolate(command: &mut Command) {
    static MEANS: LazyLock<Option<UnshareFlags>> = LazyLock::new(|| {
        let works = |flags: &UnshareFlags| enter(Command::new("sh").args(["-c", ":"]), *flags).status().is_ok();
        let means = [UnshareFlags::NEWNET, UnshareFlags::NEWNET | UnshareFlags::NEWUSER].into_iter().find(works);
        if means.is_none() {
            // Written directly, because the test runner hides what `eprintln!` says in a test that passes.
            io::stderr()
                .write_all(b"note: this system grants no network namespace, so jobs run without one\n")
                .unwrap();
        }
        means
    });
    if let Some(flags) = *MEANS {
        enter(command, flags);
    }
}

fn enter(command: &mut Command, flags: UnshareFlags) -> &mut Command {
    let identity = |id: u32| format!("{id} {id} 1");
    let users = identity(rustix::process::geteuid().as_raw());
    let groups = identity(rustix::process::getegid().as_raw());
    let in_child = move || {
        // SAFETY: the table of descriptors, which is what makes `unshare` unsafe, stays as it is.
        unsafe { rustix::thread::unshare_unsafe(flags) }?;
        if flags.contains(UnshareFlags::NEWUSER) {
            write_setting(c"/proc/self/setgroups", "deny")?;
            write_setting(c"/proc/self/uid_map", &users)?;
            write_setting(c"/proc/self/gid_map", &groups)?;
        }
        raise_loopback()
    };
    // SAFETY: the closure only makes system calls; it neither allocates nor locks.
    unsafe { command.pre_exec(in_child) }
}

fn write_setting(path: &CStr, text: &str) -> io::Result<()> {
    rustix::io::write(rustix::fs::open(path, OFlags::WRONLY, Mode::empty())?, text.as_bytes())?;
    Ok(())
}

fn raise_loopback() -> io::Result<()> {
    let socket = rustix::net::socket(AddressFamily::INET, SocketType::DGRAM, None)?;
    // SAFETY: all zeros is a valid `ifreq`.
    let mut request: libc::ifreq = unsafe { std::mem::zeroed() };
    request.ifr_name[..2].copy_from_slice(&[b'l' as _, b'o' as _]);
    request.ifr_ifru.ifru_flags = libc::IFF_UP as _;
    // SAFETY: this request reads one `ifreq`.
    match unsafe { libc::ioctl(socket.as_raw_fd(), libc::SIOCSIFFLAGS as _, &request) } {
        0 => Ok(()),
        _ => Err(io::Error::last_os_error()),
    }
}
