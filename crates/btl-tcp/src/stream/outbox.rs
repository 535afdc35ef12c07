//! What a socket has not taken yet. Frames wait here as copies, and offered memory by reference.

use keel_datatype::Buffer;
use std::collections::VecDeque;
use std::io::IoSlice;

/// With this many copied bytes waiting, frames are refused.
const FULL: usize = 128 << 10;
const PIECES_A_WRITE: usize = 16;

enum Piece {
    Copied(Vec<u8>),
    Lent(Buffer),
}

impl Piece {
    fn bytes(&self) -> &[u8] {
        match self {
            Self::Copied(bytes) => bytes,
            Self::Lent(memory) => {
                let start = memory.contiguous().expect("offered memory is contiguous");
                // SAFETY: an offer is withdrawn only when its gets are over, or their connection and this outbox are.
                unsafe { std::slice::from_raw_parts(start, memory.len()) }
            }
        }
    }
}

#[derive(Default)]
pub(crate) struct Outbox {
    pieces: VecDeque<Piece>,
    /// Of the first piece.
    written: usize,
    copied: usize,
}

impl Outbox {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.pieces.is_empty()
    }

    pub fn is_full(&self) -> bool {
        self.copied >= FULL
    }

    pub fn copy(&mut self, bytes: &[u8]) {
        self.copied += bytes.len();
        match self.pieces.back_mut() {
            _ if bytes.is_empty() => {}
            Some(Piece::Copied(last)) if last.len() + bytes.len() <= FULL / 4 => last.extend(bytes),
            _ => self.pieces.push_back(Piece::Copied(bytes.to_vec())),
        }
    }

    /// `memory` is contiguous.
    pub fn lend(&mut self, memory: Buffer) {
        self.pieces.push_back(Piece::Lent(memory));
    }

    /// Calls `write` until it takes less than it is given, and says whether it took anything.
    pub fn flush<E>(&mut self, mut write: impl FnMut(&[IoSlice<'_>]) -> Result<usize, E>) -> Result<bool, E> {
        let mut has_written = false;
        while let Some(first) = self.pieces.front() {
            let mut parts = [IoSlice::new(&first.bytes()[self.written..]); PIECES_A_WRITE];
            let count = self.pieces.len().min(PIECES_A_WRITE);
            (1..count).for_each(|at| parts[at] = IoSlice::new(self.pieces[at].bytes()));
            let given: usize = parts[..count].iter().map(|part| part.len()).sum();
            let taken = write(&parts[..count])?;
            has_written |= taken > 0;
            self.written += taken;
            while let Some(piece) = self.pieces.pop_front_if(|piece| piece.bytes().len() <= self.written) {
                self.written -= piece.bytes().len();
                self.copied -= if let Piece::Copied(bytes) = piece { bytes.len() } else { 0 };
            }
            if taken < given {
                break;
            }
        }
        Ok(has_written)
    }
}
