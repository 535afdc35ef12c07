//! Loom models of the ring and of the wake-ups around it.

use crate::attention::{Door, KNOCK, KNOCK_SUMMARY, TURN_AWAY, fence_after_raising};
use crate::plea::{ANSWER, PLEA, Part, Plea};
use crate::ring::{COMMIT, CONSUME, Popped, Reader, Shape, Writer, used_ring};
use keel_btl::{Header, Payload};
use keel_sync::model::prove;
use keel_sync::primitive::{AtomicU32, AtomicU64, UnsafeCell};
use keel_sync::{Doorbell, Monitor, Patience, Progress};
use loom::thread;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

/// One frame at a time, so that slots and data are reused at once.
const TINY: Shape = Shape { slots: 2, data: 128 };

fn push(writer: &mut Writer, serial: u8) -> bool {
    writer.push(Header(serial.into(), 0), Payload::bytes(&[serial; 50])).is_ok()
}

fn pop(reader: &mut Reader, serial: u8) -> bool {
    let check = |header, payload: &[u8]| assert_eq!((header, payload), (Header(serial.into(), 0), &[serial; 50][..]));
    matches!(reader.pop(check), Popped::Frame(()))
}

fn wait_until<T: Progress>(state: T, bell: Arc<Doorbell>, done: impl Fn(&T) -> bool) {
    // SAFETY: nothing in these models nests calls to the monitor.
    let monitor = unsafe { Monitor::new(state, bell, Patience { spins: 0, yielding: Duration::ZERO }) };
    monitor.wait(|state| done(state).then_some(()));
}

#[test]
fn frames_arrive_whole_and_are_not_overwritten() {
    prove(4, &[COMMIT, CONSUME], || {
        let (mut writer, mut reader) = used_ring(TINY, u32::MAX, 0);
        let writing = thread::spawn(move || {
            for serial in 0..3 {
                while !push(&mut writer, serial) {
                    thread::yield_now();
                    writer.refresh();
                }
            }
        });
        for serial in 0..3 {
            while !pop(&mut reader, serial) {
                thread::yield_now();
            }
            reader.publish();
        }
        writing.join().unwrap();
    });
}

#[derive(Default)]
struct Mailbox {
    any_knock: AtomicU32,
    pleader: AtomicU32,
    knocks: [AtomicU64; 1],
    bell: Arc<Doorbell>,
}

impl Mailbox {
    fn door(&self) -> Door<'_> {
        Door { any_knock: &self.any_knock, pleader: &self.pleader, knocks: &self.knocks, bell: &self.bell }
    }
}

struct Receiver {
    mailbox: Arc<Mailbox>,
    reader: Reader,
    parked: bool,
    received: bool,
}

impl Progress for Receiver {
    fn poll(&mut self) -> bool {
        if self.mailbox.any_knock.load(Relaxed) != 0 && self.mailbox.door().answer() == [5] {
            self.parked = false;
        }
        self.received = !self.parked && pop(&mut self.reader, 7);
        self.received
    }

    fn prepare_to_sleep(&mut self) -> bool {
        if !self.parked {
            self.reader.ring.control().reader_away.raise();
            fence_after_raising(true);
            self.parked = !self.reader.has_frame();
        }
        self.parked && self.mailbox.any_knock.load(Relaxed) == 0
    }
}

#[test]
fn a_frame_wakes_a_reader_that_parks_and_sleeps() {
    prove(4, &[TURN_AWAY], || {
        let (mut writer, reader) = used_ring(TINY, 0, 0);
        let mailbox = Arc::new(Mailbox::default());
        let receiver = Receiver { mailbox: Arc::clone(&mailbox), reader, parked: false, received: false };
        let bell = Arc::clone(&mailbox.bell);
        let writing = thread::spawn(move || {
            assert!(push(&mut writer, 7));
            if writer.ring.control().reader_away.take(true) {
                mailbox.door().knock(5);
            }
        });
        wait_until(receiver, bell, |receiver| receiver.received);
        writing.join().unwrap();
    });
}

#[test]
fn no_knock_is_lost_and_each_brings_its_ring() {
    prove(3, &[KNOCK, KNOCK_SUMMARY], || {
        let shared = Arc::new((Mailbox::default(), [AtomicU64::new(0), AtomicU64::new(0)]));
        let writers = [0, 1].map(|writer| {
            let shared = Arc::clone(&shared);
            thread::spawn(move || {
                shared.1[writer].store(4096, Relaxed);
                shared.0.door().knock(writer);
            })
        });
        let (mailbox, first_rings) = &*shared;
        let answer = || {
            let knocked = if mailbox.any_knock.load(Relaxed) == 0 { Vec::new() } else { mailbox.door().answer() };
            knocked.iter().for_each(|&writer| assert_eq!(first_rings[writer].load(Relaxed), 4096));
            knocked.len()
        };
        let early = answer() + answer();
        writers.into_iter().for_each(|writer| writer.join().unwrap());
        assert_eq!(early + answer(), 2);
    });
}

struct Sender {
    writer: Writer,
    sent: bool,
}

impl Progress for Sender {
    fn poll(&mut self) -> bool {
        self.writer.refresh();
        self.sent = push(&mut self.writer, 1);
        self.sent
    }

    fn prepare_to_sleep(&mut self) -> bool {
        self.writer.ring.control().writer_waiting.raise();
        fence_after_raising(true);
        !self.writer.refresh()
    }
}

#[test]
fn room_wakes_a_writer_that_sleeps() {
    prove(4, &[TURN_AWAY], || {
        let (mut writer, mut reader) = used_ring(TINY, 0, 0);
        assert!(push(&mut writer, 0));
        let bell = Arc::new(Doorbell::default());
        let writers_bell = Arc::clone(&bell);
        let reading = thread::spawn(move || {
            assert!(pop(&mut reader, 0));
            reader.publish();
            if reader.ring.control().writer_waiting.take(true) {
                writers_bell.ring();
            }
        });
        wait_until(Sender { writer, sent: false }, bell, |sender| sender.sent);
        reading.join().unwrap();
    });
}

#[test]
fn a_part_is_copied_by_exactly_one_of_the_two() {
    prove(4, &[PLEA, ANSWER], || {
        let part = |serial: usize| Part { from: serial as u64 + 1, to: serial as u64 + 3, len: serial };
        let shared = Rc::new((Plea::default(), [UnsafeCell::new(0), UnsafeCell::new(0)]));
        // SAFETY: loom checks that the accesses are ordered.
        let copy = |buffer: &UnsafeCell<u32>| buffer.with_mut(|copies| unsafe { *copies += 1 });
        let helpers_view = Rc::clone(&shared);
        let helping = thread::spawn(move || {
            helpers_view.0.answer(7, |asked| {
                assert_eq!(asked, part(asked.len));
                copy(&helpers_view.1[asked.len]);
                true
            });
        });
        for (serial, buffer) in shared.1.iter().enumerate() {
            shared.0.open(7, part(serial));
            let settled = std::iter::repeat_with(|| (thread::yield_now(), shared.0.settle(7)).1).flatten().next();
            if settled == Some(false) {
                copy(buffer);
            }
            // SAFETY: as above.
            assert_eq!(buffer.with(|copies| unsafe { *copies }), 1);
        }
        helping.join().unwrap();
    });
}
