//! Copying a message straight from the sender's memory to the receiver's, with the sender's help if it has the time.
//!
//! A pid means nothing in another PID namespace, and a dead peer's may be given to another process. So a random mark is
//! read back from the peer's private memory before each write and after each message read. The kernel may refuse at any
//! time; that peer's data then travels in frames.

use crate::busy_pages::BusyPages;
use crate::config::ABSENT_AFTER;
use crate::plea::Part;
use crate::segment::Segment;
use keel_btl::{Access, Offer, Peer, Sink};
use keel_datatype::Buffer;
use keel_os::remote;
use keel_sync::primitive::{AtomicU32, AtomicU64};
use std::collections::{HashMap, VecDeque};
use std::hash::{BuildHasher, RandomState};
use std::io;
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

/// What one poll copies. Other threads wait for the lock meanwhile, so this is a fraction of a millisecond's worth.
const BYTES_PER_POLL: usize = 4 << 20;
/// Below this length a second system call costs more than it saves.
const SHORTEST_SHARED: usize = 128 << 10;
/// Two longer buffers overflow a cache of 32 MiB, and then the ring, which can bypass it, is about as fast.
const CONTESTED: Range<usize> = SHORTEST_SHARED..16 << 20;

/// How peers find a process. They read it only after a frame or a plea from that process, which orders it.
#[repr(C)]
pub(crate) struct Identity {
    pid: AtomicU32,
    mark: AtomicU64,
    mark_address: AtomicU64,
}

impl Identity {
    fn verified_pid(&self) -> Option<u32> {
        matches!(self.bears_mark(), Ok(true)).then(|| self.pid.load(Relaxed))
    }

    /// For a pid that has been verified once.
    fn is_gone(&self) -> bool {
        !self.bears_mark().unwrap_or_else(|failure| remote::may_live(self.pid.load(Relaxed), &failure))
    }

    fn bears_mark(&self) -> io::Result<bool> {
        let (pid, mut mark) = (self.pid.load(Relaxed), [0; 8]);
        // SAFETY: `mark` is writable for its length.
        unsafe { remote::read(pid, self.mark_address.load(Relaxed), mark.as_mut_ptr(), mark.len()) }?;
        Ok(u64::from_ne_bytes(mark) == self.mark.load(Relaxed))
    }
}

pub(crate) struct SingleCopy {
    mark: Box<u64>,
    /// The pid of each member that has been tried, or `None` if it cannot be read from.
    pids: HashMap<usize, Option<u32>>,
    queue: VecDeque<Copy>,
    busy_pages: BusyPages,
    /// Whether senders are likely to have a CPU, and so are worth asking.
    expects_help: bool,
    /// How many messages their senders have helped to copy.
    pub shared_copies: u64,
}

struct Copy {
    member: usize,
    fetch: Access,
    /// What this process has yet to read.
    missing: Range<usize>,
    /// Where the part starts that the sender may copy.
    senders_from: usize,
    help: Help,
    has_failed: bool,
}

/// How much of a message its sender is asked to copy.
#[derive(Clone, Copy)]
pub(crate) enum Share {
    /// Both cores copy, but the receiver's takes lines from the sender's, which may want to write them next.
    Half,
    /// The new lines stay with the sender's core until the receiving program reads them, beside its other work.
    All,
}

/// How it stands with the sender's part.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Help {
    Wanted,
    /// A receiver with nothing to copy itself gives the sender until the deadline to start.
    Asked {
        deadline: Option<Instant>,
    },
    Over,
}

impl SingleCopy {
    pub fn new(expects_help: bool, may_move_pages: bool) -> Self {
        Self {
            mark: Box::new(RandomState::new().hash_one(std::process::id())),
            pids: HashMap::new(),
            queue: VecDeque::new(),
            busy_pages: BusyPages::new(may_move_pages),
            expects_help,
            shared_copies: 0,
        }
    }

    /// Lets the job's other processes reach this one's memory.
    pub fn introduce(&self, identity: &Identity, launcher_pid: Option<u32>) {
        if let Some(launcher) = launcher_pid {
            remote::admit_descendants_of(launcher);
        }
        identity.pid.store(std::process::id(), Relaxed);
        identity.mark.store(*self.mark, Relaxed);
        identity.mark_address.store(&raw const *self.mark as u64, Relaxed);
    }

    #[inline(always)]
    pub fn is_idle(&self) -> bool {
        self.queue.is_empty()
    }

    /// Whether nothing can be done before a helper rings.
    pub fn can_sleep(&self, segment: &Segment) -> bool {
        // Until a copy has asked, a claim may be the one that an earlier helper died with.
        let only_waits = |copy: &Copy| matches!(copy.help, Help::Asked { .. }) && copy.missing.is_empty();
        self.queue.front().is_none_or(|copy| only_waits(copy) && segment.own_mailbox().plea.0.is_claimed())
    }

    /// Records that a message travels from or to a buffer, and says whether a single copy may beat the ring for it.
    pub fn carry(&mut self, buffer: &Buffer) -> bool {
        let start = buffer.contiguous().filter(|_| CONTESTED.contains(&buffer.len()));
        start.is_some_and(|start| self.busy_pages.carry(start.addr()..start.addr() + buffer.len()))
    }

    pub fn start(&mut self, segment: &Segment, member: usize, fetch: Access, senders: Share) -> bool {
        let pid = *self.pids.entry(member).or_insert_with(|| identity_of(segment, member).verified_pid());
        let len = fetch.local.len();
        let (senders_from, help) = match senders {
            _ if !self.expects_help || len < SHORTEST_SHARED => (len, Help::Over),
            Share::Half => (len / 2, Help::Wanted),
            Share::All => (0, Help::Wanted),
        };
        let copy = Copy { member, fetch, missing: 0..senders_from, senders_from, help, has_failed: false };
        self.queue.extend(pid.map(|_| copy));
        pid.is_some()
    }

    /// Works on the oldest message, and says whether that got anywhere.
    pub fn advance<S: Sink + ?Sized>(&mut self, segment: &Segment, sink: &mut S) -> bool {
        let Some(copy) = self.queue.front_mut() else { return false };
        let (member, plea) = (copy.member, &segment.own_mailbox().plea.0);
        let senders_part = copy.senders_from..copy.fetch.local.len();
        if copy.help == Help::Wanted {
            plea.open(member, copy.part(senders_part.clone()));
            segment.door(member).plead(segment.own);
            copy.help = Help::Asked { deadline: copy.missing.is_empty().then(|| Instant::now() + ABSENT_AFTER) };
        }
        let is_reading = !copy.missing.is_empty();
        if is_reading && !self.pids[&member].is_some_and(|pid| copy.read(pid, identity_of(segment, member))) {
            self.pids.insert(member, None);
            (copy.has_failed, copy.missing) = (true, 0..0);
        }
        if let Help::Asked { deadline } = copy.help
            && copy.missing.is_empty()
        {
            if deadline.is_some_and(|deadline| plea.is_open() && Instant::now() < deadline) {
                return false;
            }
            // Being declared dead does not stop a process from writing. Only being gone does.
            let is_gone = || self.pids[&member].is_none() && identity_of(segment, member).is_gone();
            match plea.settle(member) {
                Some(true) => self.shared_copies += 1,
                None if !is_gone() => return is_reading,
                _ => copy.missing = senders_part,
            }
            copy.help = Help::Over;
        }
        if let Some(copy) = self.queue.pop_front_if(|copy| copy.missing.is_empty()) {
            sink.accessed(copy.fetch.token, !copy.has_failed);
        }
        true
    }

    /// Copies a part of a message for the member that last pleaded for it, if that member still waits.
    pub fn help(segment: &Segment) {
        let Some(member) = segment.door(segment.own).take_pleader() else { return };
        segment.mailbox(member).plea.0.answer(segment.own, |Part { from, to, len }| {
            // SAFETY: the receiver has asked for this write, and keeps its buffer until it has the answer.
            let write = |pid| unsafe { remote::write(pid, from as *const u8, to, len) }.is_ok();
            identity_of(segment, member).verified_pid().is_some_and(write)
        });
        segment.mailbox(member).bell.ring();
    }

    /// Reads no more from a member that has been declared dead.
    pub fn forget(&mut self, peer: Peer) {
        let copies = self.queue.iter().filter(|copy| copy.fetch.peer == peer);
        self.pids.extend(copies.map(|copy| (copy.member, None)));
    }
}

impl Copy {
    fn part(&self, bytes: Range<usize>) -> Part {
        let Access { offer: Offer([from, _]), offset, ref local, .. } = self.fetch;
        let to = local.contiguous().expect("a fetch is contiguous") as usize;
        Part { from: from + (offset + bytes.start) as u64, to: (to + bytes.start) as u64, len: bytes.len() }
    }

    /// Reads the next of the missing bytes, and says whether it could.
    fn read(&mut self, pid: u32, sender: &Identity) -> bool {
        let Part { from, to, len } = self.part(self.missing.clone());
        let len = len.min(BYTES_PER_POLL);
        self.missing.start += len;
        // SAFETY: the range lies in the fetch's buffer.
        let is_read = unsafe { remote::read(pid, from, to as *mut u8, len) }.is_ok();
        is_read && (!self.missing.is_empty() || sender.verified_pid() == Some(pid))
    }
}

fn identity_of(segment: &Segment, member: usize) -> &Identity {
    &segment.mailbox(member).facts.0.identity
}
