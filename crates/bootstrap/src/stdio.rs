//! The C program's standard streams, as far as launch concerns them.

use rustix::fs::{FileType, fstat};
use std::io::{self, Write};
use std::os::fd::{AsRawFd, BorrowedFd};
use std::sync::mpsc;
use std::time::{Duration, Instant};
use std::{fmt, ptr, thread};

unsafe extern "C" {
    static mut stdout: *mut libc::FILE;
    fn __fbufsize(stream: *mut libc::FILE) -> libc::size_t;
}

/// Writes one line to standard error, in one piece.
pub(crate) fn report(text: fmt::Arguments<'_>) {
    // There is nowhere to report that this failed.
    let _ = io::stderr().write_all(format!("keel: {text}\n").as_bytes());
}

/// Makes `printf` hand over each line as it ends. Into mpiexec's pipe it would hold lines back, cut them at block
/// boundaries, and lose them in a crash.
pub(crate) fn buffer_by_line() {
    let is_pipe = fstat(io::stdout()).is_ok_and(|stat| FileType::from_raw_mode(stat.st_mode) == FileType::Fifo);
    // SAFETY: `stdout` is the C library's own stream, and with a null buffer `setvbuf` changes only its mode.
    unsafe {
        let is_unbuffered = __fbufsize(stdout) == 1;
        if is_pipe && !is_unbuffered {
            libc::setvbuf(stdout, ptr::null_mut(), libc::_IOLBF, 0);
            libc::fflush(stdout);
        }
    }
}

/// Flushes every C stream, but gives up after a second: a thread that is blocked in `fgets` keeps a stream locked.
pub(crate) fn flush() {
    let (flushing, flushed) = mpsc::channel::<()>();
    let _ = thread::Builder::new().spawn(move || {
        // SAFETY: a null stream means all of them.
        unsafe { libc::fflush(ptr::null_mut()) };
        drop(flushing);
    });
    let _ = flushed.recv_timeout(Duration::from_secs(1));
}

/// Lets the launcher take what has been written to it, which it would lose when it kills the job.
pub(crate) fn await_output() {
    for stream in [rustix::stdio::stdout(), rustix::stdio::stderr()] {
        await_reader(stream, Duration::from_millis(500));
    }
}

/// Waits until the other end of a pipe or socket has read all. It neither locks nor allocates.
pub(crate) fn await_reader(stream: BorrowedFd<'_>, patience: Duration) {
    let request = match fstat(stream).map(|stat| FileType::from_raw_mode(stat.st_mode)) {
        Ok(FileType::Fifo) => libc::FIONREAD,
        Ok(FileType::Socket) => libc::TIOCOUTQ,
        _ => return,
    };
    let (start, mut unread) = (Instant::now(), 0 as libc::c_int);
    // SAFETY: both requests write one `int`.
    while unsafe { libc::ioctl(stream.as_raw_fd(), request, &mut unread) } == 0
        && unread > 0
        && start.elapsed() < patience
    {
        thread::sleep(Duration::from_micros(100));
    }
}
