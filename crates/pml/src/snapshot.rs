//! A copy of a message, for sends whose buffer is wanted back at once.

use keel_base::{Result, error};
use keel_btl::Payload;
use keel_datatype::Buffer;

/// The packed form of a buffer, as it was at one moment.
pub struct Snapshot(Vec<u8>);

impl Snapshot {
    /// Copies a buffer.
    pub fn of(buffer: &Buffer) -> Result<Self> {
        let (mut bytes, len) = (Vec::new(), buffer.len());
        bytes.try_reserve_exact(len).map_err(|_| error!(NoMem, "cannot get {len} bytes for a copy of the message"))?;
        Payload::part(buffer, 0, len).append_to(&mut bytes);
        Ok(Self(bytes))
    }

    /// The copy, to be sent.
    ///
    /// # Safety
    /// The snapshot must outlive the send, and the buffer must not be received into.
    pub unsafe fn buffer(&self) -> Buffer {
        // SAFETY: the caller's promise.
        unsafe { Buffer::from_raw(self.0.as_ptr().cast_mut(), self.0.len()) }
    }
}
