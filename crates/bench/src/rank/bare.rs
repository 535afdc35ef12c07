//! The BTL level: messages as plain frames, with no matching, requests, credit or lock.
//!
//! A message is cut as the PML would cut it, and copied out of its frames into the receiver's buffer. Both ends know
//! every length, so a frame needs no header. Only the one-sided tests let the transport fetch or place the data itself.

use super::data::Area;
use super::fail;
use super::wire::{Access, Burst, Wire};
use crate::protocol::Event;
use anyhow::Result;
use keel_base::{Error, ProcessName};
use keel_bootstrap::Job;
use keel_btl::{Header, Offer, Operation, Payload, Peer, Sink, Start, Unloader, store};
use keel_datatype::Buffer;
use keel_pml::Bare;
use std::collections::VecDeque;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

const SPINS: u32 = 2000;
/// A rank that has waited this long is resting while others measure, and takes naps to leave them its CPU.
const PATIENCE: Duration = Duration::from_millis(2);
const NAP: Duration = Duration::from_micros(200);

pub struct Frames {
    job: Arc<Job>,
    transports: Bare,
    inbox: Inbox,
    spins: u32,
    exposed: Area,
    exposed_len: usize,
    /// The peer, this rank's offer to it, and its offer to this rank.
    offers: Option<(Peer, Option<Offer>, Option<Offer>)>,
}

#[derive(Default)]
struct Inbox {
    awaited: Option<Awaited>,
    /// Frames that came before their receive.
    early: VecDeque<(Peer, Vec<u8>)>,
    accesses_under_way: usize,
    has_lost_access: bool,
    unloader: Unloader,
}

/// A burst that is arriving.
struct Awaited {
    peer: Peer,
    burst: Burst,
    room: Buffer,
    message: usize,
    filled: usize,
}

impl Frames {
    pub fn start(prefix: &Path) -> Result<Self> {
        let job = Arc::new(Job::join()?);
        let settings = keel_runtime::parameters::current(Some(prefix))?;
        let transports = Bare::open(&job, &settings, keel_runtime::NETWORKS)?;
        let (spins, (inbox, exposed)) = (if job.is_crowded() { 0 } else { SPINS }, Default::default());
        let mut frames = Self { job, transports, inbox, spins, exposed, exposed_len: 0, offers: None };
        if frames.rank() == 0 {
            let last = frames.connected(frames.ranks() - 1);
            let component = frames.transports.component(last).into();
            Event::Routed { component, description: frames.transports.transport(last).description() }.emit();
        }
        Ok(frames)
    }

    #[inline(always)]
    fn connected(&mut self, rank: usize) -> Peer {
        let peer = Peer(rank as u32);
        self.transports.connect(peer).map_or_else(|cause| fail(&cause.to_string()), |()| peer)
    }

    #[inline(always)]
    fn poll_until(&mut self, mut is_done: impl FnMut(&mut Self) -> bool) {
        let (mut idle_polls, mut idle_since) = (0, None);
        while !is_done(self) {
            if self.transports.poll(&mut self.inbox) {
                (idle_polls, idle_since) = (0, None);
            } else if idle_polls < self.spins {
                idle_polls += 1;
                std::hint::spin_loop();
            } else if idle_since.get_or_insert_with(Instant::now).elapsed() < PATIENCE {
                std::thread::yield_now();
            } else {
                std::thread::sleep(NAP);
            }
        }
    }

    #[inline(always)]
    fn push(&mut self, peer: Peer, message: &[u8]) {
        let (mut sent, len) = (0, message.len());
        // SAFETY: the slice outlives the buffer, which is only read.
        let buffer = unsafe { Buffer::from_raw(message.as_ptr().cast_mut(), len) };
        loop {
            let mut piece = 0;
            self.poll_until(|this| {
                piece = this.transports.piece(peer, &buffer, sent);
                this.transports.send(peer, Header::default(), Payload::part(&buffer, sent, piece))
            });
            sent += piece;
            if sent == len {
                return;
            }
        }
    }
}

impl Wire for Frames {
    fn rank(&self) -> usize {
        self.job.name().index as usize
    }

    fn ranks(&self) -> usize {
        self.job.size()
    }

    #[inline(always)]
    fn send(&mut self, peer: usize, data: &[u8]) {
        self.exchange(peer, Burst::single(data.len()), Some(data), None);
    }

    #[inline(always)]
    fn receive(&mut self, peer: usize, room: &mut [u8]) {
        self.exchange(peer, Burst::single(room.len()), None, Some(room));
    }

    #[inline(always)]
    fn exchange(&mut self, peer: usize, burst: Burst, data: Option<&[u8]>, room: Option<&mut [u8]>) {
        let peer = self.connected(peer);
        if let Some(room) = room {
            // SAFETY: the slice is borrowed until this call returns, and the inbox has dropped the buffer by then.
            let room = unsafe { Buffer::from_raw(room.as_mut_ptr(), room.len()) };
            self.inbox.expect(Awaited { peer, burst, room, message: 0, filled: 0 });
        }
        if let Some(data) = data {
            (0..burst.count).for_each(|message| self.push(peer, &data[burst.place(message)]));
        }
        self.poll_until(|this| this.inbox.awaited.is_none());
    }

    fn expose(&mut self, peer: Option<usize>, len: usize, is_only_read: bool) {
        let Some(rank) = peer else { return };
        let peer = self.connected(rank);
        let memory = self.exposed.take(len).unwrap_or_else(|cause| fail(&format!("{cause:#}")));
        // SAFETY: the area stays as it is until the offer has been withdrawn.
        let memory = unsafe { Buffer::from_raw(memory.as_mut_ptr(), len) };
        let transport = self.transports.transport(peer);
        let own = transport.expose(&memory).or_else(|| is_only_read.then(|| transport.offer(peer, &memory))?);

        let told = own.map_or([0; 3], |Offer([first, second])| [1, first, second]).map(u64::to_ne_bytes);
        let mut heard = told;
        self.exchange(
            rank,
            Burst::single(size_of_val(&told)),
            Some(told.as_flattened()),
            Some(heard.as_flattened_mut()),
        );
        let [is_offered, first, second] = heard.map(u64::from_ne_bytes);
        (self.exposed_len, self.offers) = (len, Some((peer, own, (is_offered == 1).then_some(Offer([first, second])))));
    }

    fn with_exposed<R>(&mut self, use_it: impl FnOnce(&mut [u8]) -> R) -> R {
        use_it(self.exposed.take(self.exposed_len).expect("the area is this large already"))
    }

    fn access(&mut self, _: usize, access: Access, burst: Burst, local: &mut [u8]) -> bool {
        let Some((peer, _, Some(offer))) = self.offers else { return false };
        let operation = match access {
            Access::Put => Operation::Put,
            Access::Get => Operation::Get,
            Access::FetchAdd => Operation::FetchAdd(1),
        };
        let near = local[..burst.extent()].as_mut_ptr();
        for message in 0..burst.count {
            let (offset, mut start) = (burst.place(message).start, Start::Busy);
            self.poll_until(|this| {
                // SAFETY: the place lies in the burst's extent, which is borrowed until every access has been reported.
                let local = unsafe { Buffer::from_raw(near.add(offset), burst.size) };
                let access = keel_btl::Access { peer, offer, offset, local, operation, token: message as u64 };
                start = this.transports.transport(peer).access(access);
                start != Start::Busy
            });
            self.inbox.accesses_under_way += usize::from(start == Start::Started);
            self.inbox.has_lost_access |= start == Start::Refused;
        }
        self.poll_until(|this| this.inbox.accesses_under_way == 0);
        !std::mem::take(&mut self.inbox.has_lost_access)
    }

    fn conceal(&mut self) {
        if let Some((peer, Some(own), _)) = self.offers.take() {
            self.transports.transport(peer).withdraw(own);
        }
    }

    fn finish(mut self) -> Result<()> {
        self.transports.close(&mut self.inbox)?;
        self.job.finalize();
        Ok(())
    }
}

impl Inbox {
    #[inline(always)]
    fn expect(&mut self, awaited: Awaited) {
        self.awaited = Some(awaited);
        if !self.early.is_empty() {
            let mut early = std::mem::take(&mut self.early);
            early.retain(|(peer, payload)| !self.place(*peer, payload));
            self.early = early;
        }
    }

    /// False if the frame is not awaited.
    #[inline(always)]
    fn place(&mut self, peer: Peer, payload: &[u8]) -> bool {
        let Some(awaited) = self.awaited.as_mut().filter(|awaited| awaited.peer == peer) else { return false };
        let Awaited { burst, room, message, filled, .. } = awaited;
        let offset = burst.place(*message).start + *filled;
        // As in the PML, a message in one frame is copied without a call.
        if payload.len() == burst.size {
            store(payload, room, offset);
        } else {
            self.unloader.store(payload, room, offset, burst.size);
        }
        *filled += payload.len();
        if *filled >= burst.size {
            (*message, *filled) = (*message + 1, 0);
            if *message == burst.count {
                self.awaited = None;
            }
        }
        true
    }
}

impl Sink for Inbox {
    fn admit(&mut self, name: ProcessName) -> Peer {
        Peer(name.index)
    }

    #[inline(always)]
    fn receive(&mut self, peer: Peer, _: Header, payload: &[u8]) -> bool {
        if !self.place(peer, payload) {
            self.early.push_back((peer, payload.to_vec()));
        }
        self.awaited.is_some()
    }

    fn accessed(&mut self, _: u64, succeeded: bool) {
        self.accesses_under_way -= 1;
        self.has_lost_access |= !succeeded;
    }

    /// No rank closes before all have finished.
    fn closed(&mut self, _: Peer) {}

    /// Mostly the peer has failed first. This is no event, so that it cannot overtake the peer's own word.
    fn failed(&mut self, peer: Peer, cause: Error) {
        eprintln!("keel: the connection with rank {} has failed: {cause}", peer.0);
        std::process::exit(1)
    }
}
