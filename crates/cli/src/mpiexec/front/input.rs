//! Standard input, read one piece ahead of rank 0.

use super::Event;
use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::{Errno, read};
use std::io::{self, IsTerminal};
use std::sync::mpsc::{self, Sender};
use std::time::Duration;

const PIECE: usize = 64 << 10;
/// Nothing tells a background job that it has come to the foreground.
const BACKGROUND_RETRY: Duration = Duration::from_millis(200);

/// Reads another piece each time that the returned channel says that the last was taken.
pub fn start(events: Sender<Event>) -> io::Result<Sender<()>> {
    let (taken, next) = mpsc::channel();
    std::thread::Builder::new().spawn(move || {
        let mut piece = vec![0; PIECE];
        loop {
            let len = read_some(&mut piece);
            if events.send(Event::Input(piece[..len].into())).is_err() || len == 0 || next.recv().is_err() {
                break;
            }
        }
    })?;
    Ok(taken)
}

/// Input that cannot be read, as under `nohup`, is at its end.
fn read_some(piece: &mut [u8]) -> usize {
    let stdin = io::stdin();
    loop {
        match read(&stdin, &mut *piece) {
            Err(Errno::INTR | Errno::AGAIN) => drop(poll(&mut [PollFd::new(&stdin, PollFlags::IN)], None)),
            Err(Errno::IO) if stdin.is_terminal() => std::thread::sleep(BACKGROUND_RETRY),
            result => return result.unwrap_or(0),
        }
    }
}
