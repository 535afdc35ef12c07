//! The parts of a frame, and the copies into and out of one.

use keel_datatype::{Buffer, Copier, copy_bytes};

/// A message this long does not stay in the caches until the program reads it, so it may as well bypass them.
const OUTGROWS_CACHES: usize = 8 << 20;

/// The two words that lead every frame. Their meaning is the upper layer's.
///
/// As two fields they travel in registers. An array would go through the stack, where reading it back stalls until the
/// previous frame has reached the other core.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(C)]
pub struct Header(pub u64, pub u64);

impl From<[u64; 2]> for Header {
    fn from([first, second]: [u64; 2]) -> Self {
        Self(first, second)
    }
}

impl From<Header> for [u64; 2] {
    fn from(Header(first, second): Header) -> Self {
        [first, second]
    }
}

/// The bytes of a frame, which the transport copies straight to where it wants them.
#[derive(Clone, Copy)]
pub struct Payload<'a> {
    source: Source<'a>,
    len: usize,
    following: usize,
}

#[derive(Clone, Copy)]
enum Source<'a> {
    Contiguous(*const u8),
    Scattered { buffer: &'a Buffer, offset: usize },
    Packer(&'a dyn Fn(*mut u8)),
}

impl<'a> Payload<'a> {
    /// These bytes.
    #[inline(always)]
    pub fn bytes(bytes: &'a [u8]) -> Self {
        Self { source: Source::Contiguous(bytes.as_ptr()), len: bytes.len(), following: 0 }
    }

    /// `len` bytes of a buffer's packed form, from `offset`.
    #[inline(always)]
    pub fn part(buffer: &'a Buffer, offset: usize, len: usize) -> Self {
        assert!(offset <= buffer.len() && len <= buffer.len() - offset);
        let source = match buffer.contiguous() {
            Some(start) => Source::Contiguous(start.wrapping_add(offset)),
            None => Source::Scattered { buffer, offset },
        };
        Self { source, len, following: buffer.len() - offset - len }
    }

    /// The bytes that `pack` writes.
    ///
    /// # Safety
    /// `pack` must write exactly `len` bytes at the address that it is given.
    pub unsafe fn packed_by(pack: &'a dyn Fn(*mut u8), len: usize) -> Self {
        Self { source: Source::Packer(pack), len, following: 0 }
    }

    /// How many bytes there are.
    #[inline(always)]
    pub fn len(&self) -> usize {
        self.len
    }

    /// How many more bytes the buffer has after these, which are likely to be sent next.
    #[inline(always)]
    pub fn following(&self) -> usize {
        self.following
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The bytes where they lie, if that is in one piece: a socket can be written straight from there.
    #[inline(always)]
    pub fn contiguous(&self) -> Option<&'a [u8]> {
        match self.source {
            _ if self.len == 0 => Some(&[]),
            // SAFETY: the constructors checked the range, and nobody writes a buffer while it is being sent.
            Source::Contiguous(start) => Some(unsafe { std::slice::from_raw_parts(start, self.len) }),
            _ => None,
        }
    }

    /// Copies the bytes.
    ///
    /// # Safety
    /// `to` must be writable for `len` bytes, apart from the source.
    #[inline(always)]
    pub unsafe fn write_to(self, to: *mut u8) {
        // SAFETY: the constructors checked the source's range, and the caller vouches for the destination.
        unsafe {
            match self.source {
                Source::Contiguous(from) => copy_bytes(from, to, self.len),
                Source::Scattered { buffer, offset } => buffer.pack(offset, to, self.len),
                Source::Packer(pack) => pack(to),
            }
        }
    }

    /// [`write_to`](Self::write_to), with a copier for contiguous bytes.
    ///
    /// # Safety
    /// The same.
    #[inline(always)]
    pub unsafe fn write_with(self, copier: &mut Copier, to: *mut u8) {
        // SAFETY: as in `write_to`.
        unsafe {
            match self.source {
                Source::Contiguous(from) => copier.copy(from, to, self.len),
                _ => self.write_to(to),
            }
        }
    }

    /// Copies the bytes to the end of a vector.
    pub fn append_to(self, vector: &mut Vec<u8>) {
        vector.reserve(self.len);
        // SAFETY: the spare capacity holds the payload, which initializes it.
        unsafe {
            self.write_to(vector.as_mut_ptr().add(vector.len()));
            vector.set_len(vector.len() + self.len);
        }
    }
}

/// Copies the pieces of one peer's messages out of their frames.
pub struct Unloader {
    cached: Copier,
    outgrown: Copier,
}

impl Default for Unloader {
    fn default() -> Self {
        Self { cached: Copier::FOR_OWN_USE, outgrown: Copier::FOR_MEMORY }
    }
}

impl Unloader {
    /// [`store`] for a piece of a message that has at least `total` bytes.
    #[inline]
    pub fn store(&mut self, bytes: &[u8], buffer: &Buffer, offset: usize, total: usize) {
        let len = bytes.len().min(buffer.len().saturating_sub(offset));
        // SAFETY: `len` keeps both sides in range, and a buffer's memory is valid while the buffer is in use.
        unsafe {
            match total {
                _ if len == 0 => {}
                ..OUTGROWS_CACHES => self.cached.unpack(buffer, offset, bytes.as_ptr(), len),
                _ => self.outgrown.unpack(buffer, offset, bytes.as_ptr(), len),
            }
        }
    }
}

/// Copies received bytes to `offset` in a buffer's packed form. Whatever lies past the buffer's end is left out.
#[inline(always)]
pub fn store(bytes: &[u8], buffer: &Buffer, offset: usize) {
    let len = bytes.len().min(buffer.len().saturating_sub(offset));
    if len > 0 {
        // SAFETY: `len` keeps both sides in range, and a buffer's memory is valid while the buffer is in use.
        unsafe { buffer.unpack(offset, bytes.as_ptr(), len) }
    }
}
