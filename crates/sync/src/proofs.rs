//! Loom models of the lock, of completion and of waking.

use crate::lock::{BiasedLock, HOME_EXIT, LATCH, REVOCATION};
use crate::model::prove;
use crate::primitive::{AtomicBool, UnsafeCell};
use crate::{Doorbell, Monitor, Patience, Progress, doorbell};
use loom::thread;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

#[test]
fn the_lock_excludes_through_revocation_and_regained_favour() {
    prove(3, &[LATCH, HOME_EXIT, REVOCATION], || {
        let lock = Arc::new(BiasedLock::new(0));
        // SAFETY: the section does not take the lock.
        let add = |lock: &BiasedLock<i32>, amount| unsafe {
            lock.with(|count| {
                *count += amount;
                *count
            })
        };
        let other = Arc::clone(&lock);
        let guest = thread::spawn(move || [add(&other, 1), add(&other, 1)]);
        add(&lock, 1);
        add(&lock, 1);
        guest.join().unwrap();
        assert_eq!(add(&lock, 0), 4);
    });
}

/// A message on its way, and the user's buffer for it, which no lock guards.
struct Outside {
    sent: AtomicBool,
    buffer: UnsafeCell<u32>,
    doorbell: Arc<Doorbell>,
}

// SAFETY: the models exist to show that the accesses to `buffer` do not race.
unsafe impl Sync for Outside {}

struct Receive {
    outside: Arc<Outside>,
    complete: bool,
}

impl Progress for Receive {
    fn poll(&mut self) -> bool {
        let arrived = !self.prepare_to_sleep();
        if arrived {
            // SAFETY: loom checks the access.
            self.outside.buffer.with_mut(|buffer| unsafe { *buffer = 42 });
            self.complete = true;
        }
        arrived
    }

    fn prepare_to_sleep(&mut self) -> bool {
        self.complete || !self.outside.sent.load(Relaxed)
    }
}

fn posted_receive() -> (Arc<Outside>, Arc<Monitor<Receive>>) {
    let outside = Arc::new(Outside { sent: false.into(), buffer: UnsafeCell::new(0), doorbell: Arc::default() });
    let receive = Receive { outside: Arc::clone(&outside), complete: false };
    let impatient = Patience { spins: 0, yielding: Duration::ZERO };
    // SAFETY: nothing in these models nests calls to the monitor.
    let monitor = unsafe { Monitor::new(receive, outside.doorbell.clone(), impatient) };
    (outside, Arc::new(monitor))
}

fn wait_and_read(outside: &Outside, monitor: &Monitor<Receive>) {
    monitor.wait(|receive| receive.complete.then_some(()));
    // SAFETY: loom checks the access.
    assert_eq!(outside.buffer.with(|buffer| unsafe { *buffer }), 42);
}

/// The poller does not ring for the message, so a waiter that sleeps depends on the monitor to wake it.
fn one_thread_receives_for_another(waiter_is_home: bool) {
    let (outside, monitor) = posted_receive();
    let play = move |waits: bool| {
        if waits {
            wait_and_read(&outside, &monitor);
        } else {
            outside.sent.store(true, Relaxed);
            monitor.test(|_| ());
        }
    };
    let play_other = play.clone();
    let guest = thread::spawn(move || play_other(!waiter_is_home));
    play(waiter_is_home);
    guest.join().unwrap();
}

#[test]
fn a_waiter_sees_the_buffer_that_another_thread_filled() {
    prove(3, &[LATCH], || one_thread_receives_for_another(true));
}

#[test]
fn a_waiter_sees_the_buffer_that_the_home_thread_filled() {
    prove(3, &[HOME_EXIT], || one_thread_receives_for_another(false));
}

#[test]
fn a_ring_from_outside_wakes_the_sleeper() {
    prove(4, &[doorbell::TICKET], || {
        let (outside, monitor) = posted_receive();
        let peer = Arc::clone(&outside);
        let sender = thread::spawn(move || {
            peer.sent.store(true, Relaxed);
            peer.doorbell.ring();
        });
        wait_and_read(&outside, &monitor);
        sender.join().unwrap();
    });
}
