//! How a message is cut into frames, so that the receiver copies one out while the sender copies the next one in.
//!
//! Each frame costs both ends some 40 ns. A receiver that waits for its turn gets four pieces or more. One that is
//! still copying the last message gets fewer. One that is sending too gets a short piece to start on, and then the rest.

use crate::ring::LINE;

/// A shorter piece saves less than its frame costs.
const SHORTEST: usize = 8 << 10;
/// A first piece that is longer delays the receiver by more than a frame costs.
const LONGEST_FIRST: usize = 16 << 10;
/// Longer pieces of a stream measured no faster until a message has `MOST_PIECES`, and beyond twice this, slower.
const USUAL_PIECE: usize = 32 << 10;
const MOST_PIECES: usize = 128;
/// Pieces that are cut by more than this for the sake of their packing gain nothing.
const MOST_SLOWNESS: usize = 4;
/// Some of the CPU's prefetchers stop at such a boundary, and so leave the lines of an unfinished piece to its writer.
const PAGE: usize = 4 << 10;

/// What a sender can tell of its receiver, from the order of their frames.
#[derive(Default)]
pub(crate) struct Turns {
    is_amid_message: bool,
    /// A frame has come since the last message in pieces went.
    pub has_answered: bool,
    /// One was already there when that message had gone, so the two send at the same time.
    has_crossed: bool,
}

impl Turns {
    /// `has_frame` says whether a frame of the receiver's is there. It costs a cache miss, which a stream is spared.
    #[inline(always)]
    pub fn on_sent(&mut self, is_last: bool, has_frame: impl FnOnce() -> bool) {
        if std::mem::replace(&mut self.is_amid_message, !is_last) && is_last {
            self.has_crossed = std::mem::take(&mut self.has_answered) && has_frame();
        }
    }

    /// The length of the piece that starts at `sent`, were the ring to set no limit. About `run` bytes lie together.
    pub fn piece_len(&self, run: usize, sent: usize, len: usize) -> usize {
        // Packing a short run takes about as long as copying its whole cache line.
        let slowness = if run < LINE { (LINE / run.max(1)).next_power_of_two().min(MOST_SLOWNESS) } else { 1 };
        self.contiguous_piece_len(sent * slowness, len * slowness) / slowness
    }

    fn contiguous_piece_len(&self, sent: usize, len: usize) -> usize {
        let usual = (len / MOST_PIECES).clamp(USUAL_PIECE, 2 * USUAL_PIECE);
        let piece = match (self.has_answered, self.has_crossed) {
            (true, true) if sent == 0 => (len / 8).clamp(SHORTEST, LONGEST_FIRST),
            (true, true) => 2 * USUAL_PIECE,
            (true, false) => (len / 4).clamp(SHORTEST, LONGEST_FIRST).max(sent / 4).min(usual),
            (false, _) => (len / 2).clamp(SHORTEST, usual),
        };
        let piece = piece / PAGE * PAGE;
        // A short last piece is not worth a frame.
        if len - sent < piece + piece / 2 { len - sent } else { piece }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Sends a message, and gives the KiB of its pieces.
    fn send(turns: &mut Turns, kib: usize, is_crossed: bool) -> Vec<usize> {
        let (mut pieces, mut sent, len) = (Vec::new(), 0, kib << 10);
        while sent < len {
            let piece = turns.piece_len(len, sent, len);
            sent += piece;
            turns.on_sent(sent == len, || is_crossed);
            pieces.push(piece >> 10);
        }
        pieces
    }

    #[test]
    fn only_a_receiver_that_takes_turns_gets_many_pieces() {
        let mut turns = Turns { has_answered: true, ..Turns::default() };
        assert_eq!(send(&mut turns, 64, false), [16; 4]);
        assert_eq!(send(&mut turns, 64, false), [32, 32], "a stream");
        turns.has_answered = true;
        assert_eq!(send(&mut turns, 67, true), [16, 16, 16, 19]);
        turns.has_answered = true;
        assert_eq!(send(&mut turns, 64, true), [8, 56], "an exchange");
    }

    #[test]
    fn short_runs_make_short_pieces() {
        let turns = Turns { has_answered: true, ..Turns::default() };
        assert_eq!([1, 8, 32, 64, 1000].map(|run| turns.piece_len(run, 0, 64 << 10) >> 10), [4, 4, 8, 16, 16]);
    }
}
