//! Sleeping: one descriptor stands for completions, asynchronous events and the next greeting that is due.

use super::Verbs;
use rustix::event::epoll;
use rustix::time::{Itimerspec, TimerfdClockId, TimerfdFlags, TimerfdTimerFlags, Timespec};
use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::time::Duration;

pub(super) struct Alarm {
    any: OwnedFd,
    timer: OwnedFd,
    is_set: bool,
}

impl Alarm {
    pub fn new(sources: [BorrowedFd<'_>; 2]) -> io::Result<Self> {
        let any = epoll::create(epoll::CreateFlags::CLOEXEC)?;
        let timer = rustix::time::timerfd_create(TimerfdClockId::Monotonic, TimerfdFlags::CLOEXEC)?;
        for source in sources.into_iter().chain([timer.as_fd()]) {
            epoll::add(&any, source, epoll::EventData::new_u64(0), epoll::EventFlags::IN)?;
        }
        Ok(Self { any, timer, is_set: false })
    }

    pub fn descriptor(&self) -> BorrowedFd<'_> {
        self.any.as_fd()
    }

    /// Replaces the last setting, even one that has run out.
    fn set(&mut self, delay: Option<Duration>) -> io::Result<()> {
        if std::mem::replace(&mut self.is_set, delay.is_some()) || self.is_set {
            let delay = delay.unwrap_or_default();
            let it_value = Timespec { tv_sec: delay.as_secs() as _, tv_nsec: delay.subsec_nanos().into() };
            let setting = Itimerspec { it_interval: Timespec::default(), it_value };
            rustix::time::timerfd_settime(&self.timer, TimerfdTimerFlags::empty(), &setting)?;
        }
        Ok(())
    }
}

impl Verbs {
    /// Arms the descriptor, and says whether there is nothing to do before it becomes readable.
    pub(super) fn settle(&mut self) -> bool {
        if self.has_completions() {
            return false;
        }
        self.look_for_trouble();
        let delay = self.next_greeting();
        if let Err(cause) = self.alarm.set(delay).and_then(|()| self.completions.arm()) {
            self.break_down(format_args!("cannot ask to be woken: {cause}"));
        }
        !self.has_completions() && self.reports.is_empty() && !self.wants_markers.get() && delay != Some(Duration::ZERO)
    }
}
