//! Handing messages to the provider. One that it turns down takes no number, so it can be offered again.

use super::{Ofi, Task};
use crate::fabric::{Failure, Target};
use crate::mailbox;
use crate::opening::explain;
use crate::wire::{FRAME, Note, OVERHEAD, Prefix};
use keel_btl::{Header, Payload, Peer};

/// Slots of the outbox that one peer's messages may hold.
const SLOTS_A_PEER: usize = 32;

impl Ofi {
    /// False if there is no room. A message that fails counts as sent, and its peer as lost.
    #[inline]
    pub(super) fn transmit(
        &mut self,
        peer: Peer,
        kind: u16,
        header: Header,
        payload: Payload<'_>,
        is_numbered: bool,
    ) -> bool {
        let (link, len) = (&mut self.links[peer], OVERHEAD + payload.len());
        let prefix = Prefix { sender: self.name, number: link.sent.next, expected: link.received.expected };
        let words = prefix.encode(link.pass, kind, header);
        let outcome = if len <= self.config.largest_injection {
            self.staging.clear();
            self.staging.extend_from_slice(words.as_flattened());
            payload.append_to(&mut self.staging);
            let fits = kind == FRAME && len <= mailbox::LARGEST && len < self.config.largest_injection;
            if let Some(mailbox) = link.mailbox.filter(|_| fits) {
                let target = Target(link.address, mailbox::seal(&mut self.staging, prefix.number, mailbox));
                self.endpoint.inject_write(&self.staging, target).map(|()| self.counters.mailed += 1)
            } else {
                self.endpoint.inject(&self.staging, link.address).map(|()| self.counters.injected += 1)
            }
        } else {
            let slot = if link.slots < SLOTS_A_PEER { self.outbox.take(&self.endpoint) } else { None };
            let Some(slot) = slot else { return false };
            let (message, context) = (slot.part(0, len), self.tasks.take(Task::Send { peer, slot }));
            // SAFETY: the slot holds `len` bytes, and stays out of the outbox until its completion.
            let outcome = unsafe {
                message.start.cast::<[[u8; 8]; OVERHEAD / 8]>().write(words);
                payload.write_to(message.start.add(OVERHEAD));
                self.endpoint.send(message, link.address, context)
            };
            if outcome.is_ok() {
                link.slots += 1;
                self.counters.sent += 1;
            } else {
                self.tasks.put_back(context);
                self.outbox.put_back(slot);
            }
            outcome
        };
        if let Err(failure) = outcome {
            return self.turned_down(peer, failure);
        }
        link.received.mark_told();
        if is_numbered {
            link.sent.advance();
            link.is_probed = false;
        }
        true
    }

    #[cold]
    fn turned_down(&mut self, peer: Peer, failure: Failure) -> bool {
        if failure.is_busy() {
            self.counters.busy += 1;
        } else {
            self.lose(peer, explain(failure));
        }
        !failure.is_busy()
    }

    /// False if there is no room.
    pub(super) fn send_note(&mut self, peer: Peer, note: Note) -> bool {
        let (kind, header, words) = note.encode();
        let needs_room = matches!(note, Note::Atomic { .. } | Note::Old { .. } | Note::Mailbox(_));
        let sent = (!needs_room || self.links[peer].sent.has_room())
            && self.transmit(peer, kind, header, Payload::bytes(words.as_flattened()), note != Note::Acknowledge);
        self.links[peer].is_probed |= note == Note::Probe;
        sent
    }

    /// Sends the queued notes that there is room for, and says whether there was any.
    #[inline]
    pub(super) fn send_notes(&mut self) -> bool {
        let mut busy = false;
        for at in (0..self.links.pending.len()).rev() {
            let peer = self.links.pending[at];
            // Each is tried: an acknowledgement must not wait behind a note that waits for one.
            for _ in 0..self.links[peer].notes.len() {
                let Some(note) = self.links[peer].notes.pop_front() else { break };
                if self.send_note(peer, note) {
                    busy = true;
                } else {
                    self.links[peer].notes.push_back(note);
                }
            }
            if self.links[peer].notes.is_empty() {
                self.links.pending.swap_remove(at);
            }
        }
        busy
    }
}
