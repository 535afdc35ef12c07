//! The connection with one peer.

use super::offers::Offers;
use crate::socket;
use crate::stream::{Arrival, HEAD, Inbox, Outbox, Record, Spares};
use keel_base::{Error, ProcessName, error};
use keel_btl::{Header, Payload, Peer, Sink};
use rustix::io::Errno;
use rustix::net::{RecvFlags, recv};
use std::io::IoSlice;
use std::os::fd::OwnedFd;

/// Up to here, copying a payload behind its head costs less than a write from two places.
const COPIED_UP_TO: usize = 2048;

pub(super) enum State {
    Unconnected,
    Dialling,
    Open(OwnedFd),
    Gone,
}

pub(super) enum Ending {
    Closed,
    Failed(Error),
}

pub(super) struct Link {
    pub name: ProcessName,
    /// Unknown while only the courier has seen it.
    pub peer: Option<Peer>,
    pub state: State,
    pub inbox: Inbox,
    pub outbox: Outbox,
    /// Whether it is watched for room to write.
    pub is_stuck: bool,
    /// Whether its host was silent at the last check.
    pub is_suspect: bool,
    /// A failed write ends nothing by itself, since the peer's last frames and its goodbye may be waiting to be read.
    write_error: Option<Errno>,
}

impl Link {
    pub fn new(name: ProcessName) -> Self {
        let (state, inbox, outbox) = (State::Unconnected, Inbox::default(), Outbox::default());
        Self { name, peer: None, state, inbox, outbox, is_stuck: false, is_suspect: false, write_error: None }
    }

    pub fn socket(&self) -> Option<&OwnedFd> {
        if let State::Open(socket) = &self.state { Some(socket) } else { None }
    }

    pub fn number(&mut self, sink: &mut dyn Sink) -> Peer {
        *self.peer.get_or_insert_with(|| sink.admit(self.name))
    }

    /// Writes a frame now if nothing is before it, and keeps what the socket does not take.
    #[inline]
    pub fn send(&mut self, header: Header, payload: Payload<'_>, scratch: &mut Vec<u8>) {
        scratch.clear();
        scratch.extend(Record::Frame { header, len: payload.len() }.encode());
        let apart = payload.contiguous().filter(|bytes| bytes.len() > COPIED_UP_TO).unwrap_or_else(|| {
            payload.append_to(scratch);
            &[]
        });
        let parts = [IoSlice::new(scratch), IoSlice::new(apart)];
        let written = match self.socket().filter(|_| self.outbox.is_empty()) {
            Some(socket) => socket::write(socket, &parts[..1 + usize::from(!apart.is_empty())]),
            None => Ok(0),
        };
        match written {
            Ok(written) if written == HEAD + payload.len() => {}
            Ok(written) => {
                self.outbox.copy(&scratch[written.min(scratch.len())..]);
                self.outbox.copy(&apart[written.saturating_sub(scratch.len())..]);
            }
            Err(cause) => self.stop_writing(cause),
        }
    }

    /// Says whether the outbox has shrunk.
    pub fn flush(&mut self) -> bool {
        let State::Open(socket) = &self.state else { return false };
        self.outbox.flush(|parts| socket::write(socket, parts)).unwrap_or_else(|cause| {
            self.stop_writing(cause);
            true
        })
    }

    #[cold]
    fn stop_writing(&mut self, cause: Errno) {
        self.write_error.get_or_insert(cause);
        self.outbox = Outbox::default();
        if let Some(socket) = self.socket() {
            // Reading then comes to an end too, whatever the cause was.
            _ = rustix::net::shutdown(socket, rustix::net::Shutdown::Both);
        }
    }

    /// Reads once, hands on what is complete, and says whether anything came.
    #[inline]
    pub fn receive(&mut self, sink: &mut dyn Sink, offers: &Offers, spares: &mut Spares) -> Result<bool, Ending> {
        let peer = self.number(sink);
        let State::Open(socket) = &self.state else { return Ok(false) };
        let count = self.inbox.fill(spares, |parts| match parts {
            [room] => recv(socket, &mut **room, RecvFlags::empty()).map(|(count, _)| count),
            _ => rustix::io::readv(socket, parts),
        });
        match count {
            Ok(1..) | Err(Errno::AGAIN) => {}
            _ => return Err(Ending::Failed(explain_end(count.err().or(self.write_error)))),
        }
        while let Some(arrival) = self.inbox.next() {
            match arrival {
                // What has been read cannot wait in the socket, so the sink gets all of it.
                Arrival::Frame(header, payload) => _ = sink.receive(peer, header, payload),
                Arrival::Answer { token, succeeded } => sink.accessed(token, succeeded),
                Arrival::Get { offer, offset, len } => match offers.part(offer, peer, offset, len) {
                    Some(memory) => {
                        self.outbox.copy(&Record::Data { len }.encode());
                        self.outbox.lend(memory);
                    }
                    None => self.outbox.copy(&Record::Denied.encode()),
                },
                Arrival::Goodbye => return Err(Ending::Closed),
                Arrival::Garbage => {
                    return Err(Ending::Failed(error!(Other, "its TCP stream was damaged on the way")));
                }
            }
        }
        self.inbox.release(spares);
        Ok(count.is_ok())
    }
}

#[cold]
pub(super) fn explain_end(cause: Option<Errno>) -> Error {
    match cause {
        None | Some(Errno::CONNRESET | Errno::PIPE) => {
            error!(ProcAborted, "its TCP connection ended before MPI_Finalize, so it has probably died")
        }
        Some(cause) => error!(
            ProcAborted,
            "its host has stopped answering ({cause}), so it is down or cut off; btl_tcp_timeout sets how long to wait"
        ),
    }
}
