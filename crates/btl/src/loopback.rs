//! The `self` transport, for messages that a process sends to itself.

use crate::{Access, FRAMEWORK, Header, Limits, Offer, Operation, Payload, Peer, Sink, Start, Transport};
use keel_base::{ProcessName, Result, ensure};
use keel_datatype::Buffer;
use keel_mca::{Component, Param, Settings};
use std::time::Duration;

static EAGER_LIMIT: Param<usize> = Param::size(
    "btl_self_eager_limit",
    128 << 10,
    0..=1 << 30,
    "The longest message to oneself that is copied aside, so that its send need not wait for the receive.",
);

/// The `self` component.
pub static COMPONENT: Component =
    Component::new(&FRAMEWORK, "self", 100, "Messages from a process to itself.").params(&[&EAGER_LIMIT]);

const PAYLOAD: usize = 16 << 10;
/// What may wait for the next poll: little enough to stay in the cache.
const QUEUED_BYTES: usize = 256 << 10;
const QUEUED_FRAMES: usize = 4096;

/// A queue of frames that the next poll hands back.
pub struct Loopback {
    name: ProcessName,
    peer: Peer,
    eager_limit: usize,
    frames: Vec<(Header, usize)>,
    payloads: Vec<u8>,
    fetches: Vec<u64>,
}

impl Loopback {
    /// The transport of the process `name`.
    pub fn open(name: ProcessName, settings: &Settings) -> Self {
        let eager_limit = settings.get(&EAGER_LIMIT);
        Self { name, peer: Peer(0), eager_limit, frames: Vec::new(), payloads: Vec::new(), fetches: Vec::new() }
    }

    #[inline(always)]
    fn is_idle(&self) -> bool {
        self.frames.is_empty() && self.fetches.is_empty()
    }

    #[inline(never)]
    fn hand_back(&mut self, sink: &mut dyn Sink) {
        let mut start = 0;
        for (header, end) in self.frames.drain(..) {
            sink.receive(self.peer, header, &self.payloads[start..end]);
            start = end;
        }
        self.payloads.clear();
        self.fetches.drain(..).for_each(|token| sink.accessed(token, true));
    }
}

impl Transport for Loopback {
    fn limits(&self) -> Limits {
        Limits { payload: PAYLOAD, eager: self.eager_limit, fetch_delay: Duration::ZERO, needs_fence: false }
    }

    fn reaches(&self, name: ProcessName) -> Result<()> {
        ensure!(name == self.name, Other, "it serves only a process's messages to itself");
        Ok(())
    }

    fn connect(&mut self, peer: Peer, _: ProcessName) -> Result<()> {
        self.peer = peer;
        Ok(())
    }

    fn send(&mut self, _: Peer, header: Header, payload: Payload<'_>) -> bool {
        let has_room = self.payloads.len() < QUEUED_BYTES && self.frames.len() < QUEUED_FRAMES;
        if has_room {
            payload.append_to(&mut self.payloads);
            self.frames.push((header, self.payloads.len()));
        }
        has_room
    }

    #[inline(always)]
    fn poll(&mut self, sink: &mut dyn Sink) -> bool {
        let busy = !self.is_idle();
        if busy {
            self.hand_back(sink);
        }
        busy
    }

    fn prepare_to_sleep(&mut self) -> bool {
        self.is_idle()
    }

    fn offer(&mut self, _: Peer, buffer: &Buffer) -> Option<Offer> {
        Some(Offer([buffer.contiguous()? as u64, 0]))
    }

    fn access(&mut self, Access { offer: Offer([address, _]), offset, local, operation, token, .. }: Access) -> Start {
        if operation != Operation::Get {
            return Start::Refused;
        }
        // SAFETY: this process made the offer and has not withdrawn it, and the fetch lies within it.
        local.copy_from(&unsafe { Buffer::from_raw((address as *mut u8).add(offset), local.len()) });
        self.fetches.push(token);
        Start::Started
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::conformance::Rig;
    use keel_mca::Registry;

    fn rig() -> Rig {
        static REGISTRY: Registry = Registry { frameworks: &[&FRAMEWORK], components: &[&COMPONENT], params: &[] };
        let settings = Settings::from_pairs(&REGISTRY, &[]).unwrap();
        Rig::new(1, |name| Box::new(Loopback::open(name, &settings)))
    }

    crate::conformance_tests!(rig());
}
