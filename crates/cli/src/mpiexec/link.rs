//! Messages over a byte stream, each behind its length. A length of zero is a heartbeat.
//!
//! A thread reads each link without pause, so a write never waits on what its reader is doing. Output and input are
//! acknowledged, which bounds what can pile up behind that thread.

use keel_bootstrap::wire::Wire;
use std::io::{self, BufReader, Read, Write};

pub struct Link(Box<dyn Write + Send>);

impl Link {
    /// Starts a thread that does [`listen`].
    pub fn open<T: Wire>(
        incoming: impl Read + Send + 'static,
        outgoing: impl Write + Send + 'static,
        deliver: impl FnMut(Option<T>) + Send + 'static,
    ) -> io::Result<Self> {
        std::thread::Builder::new().spawn(move || listen(BufReader::new(incoming), deliver))?;
        Ok(Self::to(outgoing))
    }

    /// For a caller that sees to the reading itself.
    pub fn to(outgoing: impl Write + Send + 'static) -> Self {
        Self(Box::new(outgoing))
    }

    pub fn beat(&mut self) {
        let _ = self.0.write_all(&0u32.encode());
    }

    pub fn send(&mut self, message: &impl Wire) {
        // The reading thread reports a link that has closed.
        let _ = self.0.write_all(&message.encode().into_boxed_slice().encode());
    }
}

/// Hands each message to `deliver`, and `None` when the stream ends or makes no sense.
pub fn listen<T: Wire>(mut incoming: impl Read, mut deliver: impl FnMut(Option<T>)) {
    while let Some(message) = read(&mut incoming) {
        deliver(Some(message));
    }
    deliver(None);
}

/// Reads one message, and not a byte more.
pub fn read<T: Wire>(stream: &mut impl Read) -> Option<T> {
    let mut len = [0; 4];
    while len == [0; 4] {
        stream.read_exact(&mut len).ok()?;
    }
    let (len, mut bytes) = (u32::from_le_bytes(len), Vec::new());
    stream.take(len.into()).read_to_end(&mut bytes).ok().filter(|&got| got == len as usize)?;
    T::decode(&bytes)
}
