//! What a link between hosts needs beyond a local one: writes that never wait, and a way to notice silence.
//!
//! Silence is counted in the relay's own beats and not by the clock, so a relay that was stopped along with its
//! neighbours loses one beat, however long the stop.

use std::io::{self, Read, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::mpsc::{self, Sender};
use std::thread::JoinHandle;

/// The beats since a byte last came from a stream.
#[derive(Clone, Default)]
pub struct Silence(Arc<AtomicU32>);

impl Silence {
    pub fn of<R: Read>(&self, stream: R) -> impl Read + use<R> {
        Heard(stream, self.clone())
    }

    /// Counts another beat, and returns the count.
    pub fn lengthen(&self) -> u32 {
        self.0.fetch_add(1, Relaxed) + 1
    }
}

struct Heard<R>(R, Silence);

impl<R: Read> Read for Heard<R> {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        self.0.read(bytes).inspect(|_| self.1.0.store(0, Relaxed))
    }
}

/// A stream that a thread writes to. Once this is dropped, the thread writes what is left and closes the stream.
pub struct Spool(Sender<Vec<u8>>);

impl Spool {
    pub fn to(mut stream: impl Write + Send + 'static) -> io::Result<(Self, JoinHandle<io::Result<()>>)> {
        let (spool, pieces) = mpsc::channel::<Vec<u8>>();
        let writer =
            std::thread::Builder::new().spawn(move || pieces.iter().try_for_each(|it| stream.write_all(&it)))?;
        Ok((Self(spool), writer))
    }
}

impl Write for Spool {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.send(bytes.into()).map(|()| bytes.len()).map_err(|_| io::ErrorKind::BrokenPipe.into())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
