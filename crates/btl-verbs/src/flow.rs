//! The accounts of one connection: credit for the peer's receive buffers, and room in the send queue.
//!
//! A frame costs one credit. Credit goes back beside any message, or alone once half the window is owed. Only one
//! request in [`SIGNAL_INTERVAL`] asks for a completion, which retires those before it too; so a full queue always
//! holds one that did. The queue's last place is kept for the goodbye.

use std::collections::VecDeque;

/// The requests that a send queue holds.
pub const DEPTH: u32 = 128;
const SIGNAL_INTERVAL: u32 = 32;

/// The requests that a completion will retire, or zero for a request that asks for none.
pub type Retires = u32;

#[derive(Debug)]
pub struct Flow {
    credit: u32,
    peer_window: u32,
    owed: u32,
    own_window: u32,
    posted: u64,
    retired: u64,
    unsignalled: u32,
    last_frame: u64,
    /// The send buffers in use, each with the serial number of its request.
    buffers: VecDeque<(u64, u64)>,
}

impl Flow {
    pub fn new(own_window: u8, peer_window: u8) -> Self {
        Self {
            credit: peer_window.into(),
            peer_window: peer_window.into(),
            owed: 0,
            own_window: own_window.into(),
            posted: 0,
            retired: 0,
            unsignalled: 0,
            last_frame: 0,
            buffers: VecDeque::with_capacity(DEPTH as usize),
        }
    }

    #[inline(always)]
    pub fn has_room(&self) -> bool {
        self.posted - self.retired < u64::from(DEPTH - 1)
    }

    #[inline(always)]
    pub fn admits_frame(&self) -> bool {
        self.credit > 0 && self.has_room()
    }

    /// Counts a request that is no frame.
    #[inline(always)]
    pub fn post(&mut self, must_signal: bool) -> Retires {
        self.posted += 1;
        self.unsignalled += 1;
        if must_signal || self.unsignalled == SIGNAL_INTERVAL { std::mem::take(&mut self.unsignalled) } else { 0 }
    }

    /// Counts a frame, and keeps its buffer until it is retired.
    #[inline(always)]
    pub fn post_frame(&mut self, buffer: Option<u64>, must_signal: bool) -> Retires {
        self.credit -= 1;
        self.last_frame = self.posted + 1;
        if let Some(buffer) = buffer {
            self.buffers.push_back((self.last_frame, buffer));
        }
        self.post(must_signal)
    }

    /// The credit to send with the request that is being posted.
    #[inline(always)]
    pub fn take_owed(&mut self) -> u32 {
        std::mem::take(&mut self.owed)
    }

    #[inline(always)]
    pub fn on_frame(&mut self) {
        self.owed += 1;
    }

    /// False if the peer returns more than it was given.
    #[inline(always)]
    pub fn on_credit(&mut self, credit: u32) -> bool {
        self.credit += credit;
        self.credit <= self.peer_window
    }

    pub fn on_completion(&mut self, retires: Retires, free: &mut Vec<u64>) {
        self.retired += u64::from(retires);
        while let Some((_, buffer)) = self.buffers.pop_front_if(|(serial, _)| *serial <= self.retired) {
            free.push(buffer);
        }
    }

    /// Whether to send credit now, in a message of its own.
    #[inline(always)]
    pub fn returns_credit(&self) -> bool {
        self.owed * 2 >= self.own_window && self.has_room()
    }

    /// Whether the peer's device has acknowledged every frame.
    pub fn is_flushed(&self) -> bool {
        self.retired >= self.last_frame
    }

    /// Whether nothing under way will tell of the last frame's arrival, though a signalled request could be posted.
    pub fn needs_marker(&self) -> bool {
        self.posted - u64::from(self.unsignalled) < self.last_frame && self.has_room()
    }

    /// Whether it waits for credit, with no request under way whose failure would show that the peer has died.
    pub fn needs_probe(&self) -> bool {
        self.credit == 0 && self.posted - self.retired == u64::from(self.unsignalled)
    }

    pub fn is_idle(&self) -> bool {
        self.retired == self.posted
    }

    /// Gives up on every request.
    pub fn abandon(&mut self, free: &mut Vec<u64>) {
        self.unsignalled = 0;
        self.on_completion((self.posted - self.retired) as Retires, free);
    }
}
