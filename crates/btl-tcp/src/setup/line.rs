//! A socket during its handshake. It never reads past the message that it expects, since frames follow the last one.

use super::handshake::Nonce;
use crate::socket;
use rustix::io::Errno;
use rustix::rand::{GetRandomFlags, getrandom};
use std::io::IoSlice;
use std::os::fd::OwnedFd;

pub(super) struct Line {
    pub socket: OwnedFd,
    heard: Vec<u8>,
}

impl Line {
    pub fn new(socket: OwnedFd) -> Self {
        Self { socket, heard: Vec::new() }
    }

    /// The next message, once all of it has come. An end of the stream counts as a reset.
    pub fn hear(&mut self, len: usize) -> Result<Option<Vec<u8>>, Errno> {
        let mut missing = vec![0; len - self.heard.len()];
        match rustix::io::read(&self.socket, &mut missing[..]) {
            Ok(0) => return Err(Errno::CONNRESET),
            Ok(count) => self.heard.extend(&missing[..count]),
            Err(Errno::AGAIN) => {}
            Err(cause) => return Err(cause),
        }
        Ok((self.heard.len() == len).then(|| std::mem::take(&mut self.heard)))
    }

    /// A new socket has room for a whole handshake.
    pub fn say(&self, message: &[u8]) -> Result<(), Errno> {
        let written = socket::write(&self.socket, &[IoSlice::new(message)])?;
        if written == message.len() { Ok(()) } else { Err(Errno::NOBUFS) }
    }
}

pub(super) fn nonce() -> Result<Nonce, Errno> {
    let mut nonce = Nonce::default();
    getrandom(&mut nonce, GetRandomFlags::empty())?;
    Ok(nonce)
}
