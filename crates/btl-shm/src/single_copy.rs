//! Fetching a message straight from the sender's memory.
//!
//! A pid means nothing in another PID namespace, so a peer's is trusted only once a random mark has been read back from
//! the peer's private memory through it. The kernel may refuse at any time; that peer's data then travels in frames.

use crate::segment::Segment;
use keel_btl::{Access, Offer, Sink};
use keel_os::remote;
use keel_sync::primitive::{AtomicU32, AtomicU64};
use std::collections::{HashMap, VecDeque};
use std::hash::{BuildHasher, RandomState};
use std::sync::atomic::Ordering::Relaxed;

/// What one poll copies. Other threads wait for the lock meanwhile, so this is a fraction of a millisecond's worth.
const BYTES_PER_POLL: usize = 2 << 20;

/// How peers find a process. They read it only after a frame from that process, which orders it.
#[repr(C)]
pub(crate) struct Identity {
    pid: AtomicU32,
    mark: AtomicU64,
    mark_address: AtomicU64,
}

impl Identity {
    fn verified_pid(&self) -> Option<u32> {
        let (pid, mut mark) = (self.pid.load(Relaxed), [0; 8]);
        // SAFETY: `mark` is writable for its length.
        unsafe { remote::read(pid, self.mark_address.load(Relaxed), mark.as_mut_ptr(), mark.len()) }.ok()?;
        (u64::from_ne_bytes(mark) == self.mark.load(Relaxed)).then_some(pid)
    }
}

pub(crate) struct SingleCopy {
    mark: Box<u64>,
    /// The pid of each member that has been tried, or `None` if it cannot be read from.
    pids: HashMap<usize, Option<u32>>,
    queue: VecDeque<Copy>,
}

struct Copy {
    member: usize,
    fetch: Access,
    done: usize,
}

impl SingleCopy {
    pub fn new() -> Self {
        let mark = Box::new(RandomState::new().hash_one(std::process::id()));
        Self { mark, pids: HashMap::new(), queue: VecDeque::new() }
    }

    /// Lets the job's other processes read from this one.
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

    pub fn start(&mut self, segment: &Segment, member: usize, fetch: Access) -> bool {
        let pid = self.pids.entry(member).or_insert_with(|| segment.mailbox(member).facts.0.identity.verified_pid());
        if pid.is_some() {
            self.queue.push_back(Copy { member, fetch, done: 0 });
        }
        pid.is_some()
    }

    pub fn advance<S: Sink + ?Sized>(&mut self, segment: &Segment, sink: &mut S) {
        let Some(Copy { member, fetch, done }) = self.queue.front_mut() else { return };
        let Access { offer: Offer([address, _]), offset, local: ref into, token, .. } = *fetch;
        let len = (into.len() - *done).min(BYTES_PER_POLL);
        let succeeded = self.pids[member].zip(into.contiguous()).is_some_and(|(pid, to)| {
            // SAFETY: the range lies in the fetch's buffer.
            unsafe { remote::read(pid, address + (offset + *done) as u64, to.add(*done), len) }.is_ok()
// The peer may have died, and its pid been given to another process.
&& (*done + len < into.len() || segment.mailbox(*member).facts.0.identity.verified_pid() == Some(pid))
        });
        *done += len;
        if !succeeded {
            self.pids.insert(*member, None);
        }
        if !succeeded || *done == into.len() {
            self.queue.pop_front();
            sink.accessed(token, succeeded);
        }
    }
}
