//! One descriptor that wakes a sleeping process: for the provider's events, and now and then without one.
//!
//! Providers with manual progress also have work that no descriptor announces, such as retransmitting and retrying a
//! connection, and some have no descriptor at all. A nap lasts a fixed share of the quiet before it, so it lengthens a
//! wait by that share at most, and a long wait costs next to no CPU.

use rustix::event::epoll;
use rustix::io::Result;
use rustix::time::{Itimerspec, TimerfdClockId, TimerfdFlags, TimerfdTimerFlags, timerfd_create, timerfd_settime};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::time::{Duration, Instant};

const SHARE_OF_THE_QUIET: u32 = 16;
const SHORTEST_NAP: Duration = Duration::from_micros(200);
const LONGEST_NAP: Duration = Duration::from_millis(50);
/// Where the timer is all there is, this is how late a message can be noticed.
const LONGEST_BLIND_NAP: Duration = Duration::from_millis(4);

pub struct Alarm {
    either: OwnedFd,
    timer: OwnedFd,
    longest_nap: Duration,
    quiet_since: Option<Instant>,
}

impl Alarm {
    pub fn new(events: Option<BorrowedFd<'_>>) -> Result<Self> {
        let either = epoll::create(epoll::CreateFlags::CLOEXEC)?;
        let timer = timerfd_create(TimerfdClockId::Monotonic, TimerfdFlags::CLOEXEC)?;
        for source in events.into_iter().chain([timer.as_fd()]) {
            epoll::add(&either, source, epoll::EventData::new_u64(0), epoll::EventFlags::IN)?;
        }
        let longest_nap = if events.is_some() { LONGEST_NAP } else { LONGEST_BLIND_NAP };
        Ok(Self { either, timer, longest_nap, quiet_since: None })
    }

    pub fn descriptor(&self) -> BorrowedFd<'_> {
        self.either.as_fd()
    }

    /// Something has happened, so more is likely soon.
    #[inline]
    pub fn note_activity(&mut self) {
        self.quiet_since = None;
    }

    /// Silences the timer, and sets it for the next nap.
    pub fn set(&mut self) {
        let quiet = self.quiet_since.get_or_insert_with(Instant::now).elapsed();
        let nap = (quiet / SHARE_OF_THE_QUIET).clamp(SHORTEST_NAP, self.longest_nap);
        let once = Itimerspec { it_interval: Default::default(), it_value: nap.try_into().expect("a nap is short") };
        timerfd_settime(&self.timer, TimerfdTimerFlags::empty(), &once).expect("an open timer can be set");
    }
}
