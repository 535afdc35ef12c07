//! The pipes of the ranks' standard streams. Output leaves in whole lines, unless a line stays unfinished.

use crate::mpiexec::link::Link;
use crate::mpiexec::messages::{Report, Stream};
use rustix::buffer::spare_capacity;
use rustix::io::{Errno, ioctl_fionbio, ioctl_fionread, read, write};
use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::process::Child;
use std::time::{Duration, Instant};

/// A prompt shows after this long.
const PARTIAL_LINE_DELAY: Duration = Duration::from_millis(100);
/// A line that fills a buffer of stdio is no prompt: its writer is halfway through it, and may be waiting for a CPU.
const LONG_LINE: usize = 1024;
const LONG_LINE_DELAY: Duration = Duration::from_secs(2);
const LONGEST_LINE: usize = 1 << 20;
const PIECE: usize = 64 << 10;
/// Beyond this much unwritten output the pipes are left to fill, which makes the ranks wait.
const MOST_UNSHOWN: usize = 1 << 20;

struct Output {
    rank: u32,
    stream: Stream,
    pipe: Option<OwnedFd>,
    held: Vec<u8>,
    stale_at: Option<Instant>,
}

#[derive(Default)]
pub struct Streams {
    outputs: Vec<Output>,
    unshown: usize,
    input: Option<OwnedFd>,
    unwritten_input: Vec<u8>,
    scratch: Vec<u8>,
}

impl Streams {
    pub fn add(&mut self, rank: u32, child: &mut Child) -> io::Result<()> {
        let pipes = [
            (Stream::Out, child.stdout.take().map(OwnedFd::from)),
            (Stream::Error, child.stderr.take().map(OwnedFd::from)),
        ];
        for (stream, pipe) in pipes {
            pipe.iter().try_for_each(|pipe| ioctl_fionbio(pipe, true))?;
            self.outputs.push(Output { rank, stream, pipe, held: Vec::new(), stale_at: None });
        }
        if let Some(pipe) = child.stdin.take() {
            ioctl_fionbio(&pipe, true)?;
            self.input = Some(pipe.into());
        }
        Ok(())
    }

    pub fn are_closed(&self) -> bool {
        self.outputs.iter().all(|output| output.pipe.is_none())
    }

    /// The pipes to read from when they are ready.
    pub fn outputs(&self) -> impl Iterator<Item = (usize, BorrowedFd<'_>)> {
        let open = self.outputs.iter().enumerate().filter_map(|(at, output)| Some((at, output.pipe.as_ref()?.as_fd())));
        open.filter(|_| !self.is_held_up())
    }

    pub fn read(&mut self, at: usize, front: &mut Link) {
        let output = &mut self.outputs[at];
        let Some(pipe) = &output.pipe else { return };
        self.scratch.clear();
        self.scratch.reserve(PIECE);
        match read(pipe, spare_capacity(&mut self.scratch)) {
            Err(Errno::AGAIN | Errno::INTR) => return,
            Ok(0) | Err(_) => output.pipe = None,
            Ok(_) => {}
        }
        let lines = self.scratch.iter().rposition(|&byte| byte == b'\n').map_or(0, |end| output.held.len() + end + 1);
        output.held.extend(&self.scratch);
        let all = output.pipe.is_none() || output.held.len() - lines >= LONGEST_LINE;
        self.unshown += output.show(if all { output.held.len() } else { lines }, front);
    }

    pub fn next_stale_time(&self) -> Option<Instant> {
        self.outputs.iter().filter_map(|output| output.stale_at).min().filter(|_| !self.is_held_up())
    }

    /// A line whose rest already waits in the pipe is not stale, however long the daemon has taken to come to it.
    pub fn show_stale_partial_lines(&mut self, now: Instant, front: &mut Link) {
        for output in self.outputs.iter_mut().filter(|output| output.stale_at.is_some_and(|time| time <= now)) {
            if output.waiting_bytes() == 0 {
                self.unshown += output.show(output.held.len(), front);
            }
        }
    }

    /// Sends all that the pipes hold now.
    pub fn drain(&mut self, front: &mut Link) {
        for at in 0..self.outputs.len() {
            for _ in 0..self.outputs[at].waiting_bytes().div_ceil(PIECE) {
                self.read(at, front);
            }
            let output = &mut self.outputs[at];
            output.show(output.held.len(), front);
        }
    }

    pub fn acknowledge(&mut self, bytes: u32) {
        self.unshown -= bytes as usize;
    }

    pub fn take_input(&mut self, bytes: Box<[u8]>) {
        if bytes.is_empty() {
            self.input = None;
        }
        self.unwritten_input = bytes.into();
    }

    /// The pipe to write to when it is ready.
    pub fn input(&self) -> Option<BorrowedFd<'_>> {
        self.input.as_ref().filter(|_| !self.unwritten_input.is_empty()).map(AsFd::as_fd)
    }

    pub fn write_input(&mut self, front: &mut Link) {
        match self.input().map(|pipe| write(pipe, &self.unwritten_input)) {
            Some(Ok(written)) => {
                self.unwritten_input.drain(..written);
                if self.unwritten_input.is_empty() {
                    front.send(&Report::InputTaken);
                }
            }
            None | Some(Err(Errno::AGAIN | Errno::INTR)) => {}
            Some(Err(_)) => self.input = None,
        }
    }

    fn is_held_up(&self) -> bool {
        self.unshown >= MOST_UNSHOWN
    }
}

impl Output {
    fn waiting_bytes(&self) -> usize {
        self.pipe.as_ref().and_then(|pipe| ioctl_fionread(pipe).ok()).unwrap_or(0) as usize
    }

    /// Sends the first `len` bytes that are held, and returns `len`.
    fn show(&mut self, len: usize, front: &mut Link) -> usize {
        if len > 0 {
            front.send(&Report::Output {
                rank: self.rank,
                stream: self.stream.clone(),
                bytes: self.held.drain(..len).collect(),
            });
            self.stale_at = None;
        }
        if !self.held.is_empty() {
            let delay = if self.held.len() < LONG_LINE { PARTIAL_LINE_DELAY } else { LONG_LINE_DELAY };
            self.stale_at.get_or_insert_with(|| Instant::now() + delay);
        }
        len
    }
}
