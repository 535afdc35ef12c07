//! Agreeing on a connection over datagrams that may be lost, repeated or reordered.
//!
//! Each side has one queue pair for the other and names it in every greeting, so calls that cross need no winner. A
//! side may send frames once it knows that the other has joined the pairs, and repeats its greeting until it does.
//! Times count from any fixed moment.

use std::time::Duration;

const FIRST_PAUSE: Duration = Duration::from_millis(10);
const LONGEST_PAUSE: Duration = Duration::from_secs(1);

/// How far one side has come. It is also what that side's greetings say.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    /// It has not heard from the other.
    Call,
    /// It has joined its pair to the other's.
    Answer,
    /// It knows that both have joined.
    Confirm,
}

/// What to do about a greeting, in this order.
#[derive(Clone, Copy, Debug)]
pub struct Reaction {
    pub joins: bool,
    pub replies: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct Handshake {
    step: Step,
    due: Duration,
    pause: Duration,
    silence: Duration,
}

impl Handshake {
    /// Its first greeting is due at once.
    pub const NEW: Self =
        Self { step: Step::Call, due: Duration::ZERO, pause: Duration::ZERO, silence: Duration::ZERO };

    pub fn step(&self) -> Step {
        self.step
    }

    pub fn is_done(&self) -> bool {
        self.step == Step::Confirm
    }

    /// When [`Self::greets`] is next true.
    pub fn due(&self) -> Option<Duration> {
        (!self.is_done()).then_some(self.due)
    }

    /// How long greetings have gone unanswered. Time that this process spent elsewhere, or stopped, does not count.
    pub fn silence(&self) -> Duration {
        self.silence
    }

    /// Whether to send a greeting now.
    pub fn greets(&mut self, now: Duration) -> bool {
        let is_due = self.due().is_some_and(|due| due <= now);
        if is_due {
            self.silence += self.pause;
            self.pause = (self.pause * 2).clamp(FIRST_PAUSE, LONGEST_PAUSE);
            self.due = now + self.pause;
        }
        is_due
    }

    pub fn on_greeting(&mut self, theirs: Step, now: Duration) -> Reaction {
        let joins = self.step == Step::Call;
        if theirs != Step::Call {
            self.step = Step::Confirm;
        } else if joins {
            *self = Self { step: Step::Answer, due: now + FIRST_PAUSE, pause: FIRST_PAUSE, ..Self::NEW };
        }
        Reaction { joins, replies: theirs != Step::Confirm }
    }

    /// A frame can only come from a side that has joined.
    pub fn on_frame(&mut self) {
        self.step = Step::Confirm;
    }
}
