//! The poll: one look at the completion queue, and the chores that follow from it.

use super::{Report, Verbs};
use crate::ibv::Completion;
use crate::tag::Tag;
use keel_btl::Sink;

/// Asynchronous events take a system call to read, so only a sleeper looks, or a process that has been idle this long.
const POLLS_BETWEEN_EVENTS: u32 = 1 << 14;

/// Completions that have left the queue and are yet to be handled.
#[derive(Default)]
pub(super) struct Batch {
    entries: [Completion; 16],
    pending: std::ops::Range<usize>,
}

impl Verbs {
    /// Whether a completion waits to be handled.
    #[inline(always)]
    pub(super) fn has_completions(&mut self) -> bool {
        if self.batch.pending.is_empty() {
            match self.completions.poll(&mut self.batch.entries) {
                Some(count) => self.batch.pending = 0..count,
                None => self.break_down("the completion queue has failed"),
            }
        }
        !self.batch.pending.is_empty()
    }

    #[inline(always)]
    pub(super) fn next_completion(&mut self) -> Option<Completion> {
        self.batch.pending.next().map(|at| self.batch.entries[at])
    }

    #[inline(always)]
    pub(super) fn progress(&mut self, sink: &mut dyn Sink) -> bool {
        let mut busy = self.has_completions();
        if busy {
            self.idle_polls = 0;
            while self.next_completion().is_some_and(|completion| self.on_completion(&completion, sink)) {}
        } else {
            self.idle_polls += 1;
            if self.idle_polls == POLLS_BETWEEN_EVENTS {
                self.look_for_trouble();
            }
        }
        if !self.calling.is_empty() {
            self.repeat_greetings();
        }
        if self.wants_markers.take() {
            self.send_markers();
        }
        if !self.streaming.is_empty() && (busy || !self.reports.is_empty()) {
            self.continue_accesses();
        }
        while let Some(report) = self.reports.pop_front() {
            busy = true;
            match report {
                Report::Accessed { token, succeeded } => sink.accessed(token, succeeded),
                Report::Closed(peer) => sink.closed(peer),
                Report::Failed(peer, cause) => sink.failed(peer, cause),
            }
        }
        busy
    }

    /// Says whether to go on to the next.
    #[inline(always)]
    fn on_completion(&mut self, completion: &Completion, sink: &mut dyn Sink) -> bool {
        match Tag::of(completion.id) {
            _ if !completion.succeeded() => self.on_failure(completion),
            Tag::Arrival(buffer) => {
                let wants_more = self.on_arrival(buffer, completion, sink);
                self.recycle(buffer);
                return wants_more;
            }
            Tag::Send(peer, retires) => self.on_retired(peer, retires),
            Tag::Piece(peer, retires) => {
                self.on_piece(peer);
                self.on_retired(peer, retires);
            }
            Tag::DatagramArrival(slot) => self.on_datagram(slot, completion.len as usize, sink),
            Tag::DatagramSend(slot) => self.datagrams.on_sent(slot),
        }
        true
    }

    #[inline(always)]
    pub(super) fn recycle(&mut self, buffer: u64) {
        if let Err(cause) = self.buffers.recycle(buffer) {
            self.break_down(format_args!("cannot post receive buffers: {cause}"));
        }
    }
}
