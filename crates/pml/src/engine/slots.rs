//! The table of requests.

use super::rendezvous::Incoming;
use super::send::Outgoing;
use crate::matching::Pattern;
use crate::partitioned::End;
use crate::wire::Plane;
use crate::{ContextId, Generalized, Request, Status};
use keel_base::{Error, Result};
use keel_datatype::Buffer;
use std::collections::VecDeque;
use std::ops::{Index, IndexMut};
use std::pin::Pin;
use std::sync::Arc;

/// Only a long message uses the end of `work`. With that last, a short one touches two cache lines.
#[repr(C, align(64))]
pub(crate) struct Slot {
    /// The request that lives here, or that the next tenant will be.
    request: Request,
    pub is_complete: bool,
    /// Nobody will collect the completion.
    pub is_detached: bool,
    /// The task to wake on completion.
    pub waiter: Request,
    pub context: ContextId,
    pub buffer: Buffer,
    pub status: Status,
    pub error: Option<Error>,
    pub work: Work,
}

/// What a request is doing, or did last.
pub(crate) enum Work {
    Vacant,
    Posted {
        plane: Plane,
        pattern: Pattern,
        /// A wait reports that a possible sender has failed, and leaves the receive posted.
        is_stalled: bool,
    },
    /// A receive that has matched an eager message.
    Matched,
    Rendezvous(Incoming),
    Send(Outgoing),
    /// A put or a get that a network carries out.
    Access,
    Task(Task),
    /// Completed by a call from outside the engine.
    External(Option<Arc<dyn Generalized>>),
    Persistent(Persistent),
}

#[derive(Default)]
pub(crate) struct Task {
    /// Absent while a thread polls it, and for a future on a blocked thread's stack.
    pub future: Option<Pin<Box<dyn Future<Output = Result<Status>> + Send>>>,
    pub is_woken: bool,
}

pub(crate) struct Persistent {
    pub start: Arc<dyn Fn() -> Result<Request> + Send + Sync>,
    pub active: Option<Request>,
    /// Present if it is partitioned.
    pub end: Option<End>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Readiness {
    Invalid,
    Inactive,
    Pending,
    Complete,
}

#[derive(Default)]
pub(crate) struct Slots {
    slots: Vec<Slot>,
    vacant: Vec<Request>,
    /// Counts completions, so that a waiter on many requests knows when to look again.
    pub completions: u64,
    /// Counts the news of faults. While it is zero, nobody looks for their effects.
    pub faults: u64,
    /// Tasks that have been woken and that no thread is polling.
    pub runnable: VecDeque<Request>,
    /// The first failure of a detached request, unless a fault caused it.
    pub unreported: Option<Error>,
}

impl Slots {
    #[inline(always)]
    pub fn insert(&mut self, context: ContextId, buffer: Buffer, work: Work) -> Request {
        let request = self.vacant.pop().unwrap_or_else(|| self.grow());
        let slot = &mut self[request];
        let fresh = Slot::new(request, context, buffer, work);
        // A vacant slot owns nothing, and looking for something to drop would cost the fast path.
        std::mem::forget(std::mem::replace(slot, fresh));
        request
    }

    #[cold]
    fn grow(&mut self) -> Request {
        let request = Request::first_in(self.slots.len());
        self.slots.push(Slot::new(request, super::SELF_CONTEXT, Buffer::empty(), Work::Vacant));
        request
    }

    /// Ends a request. Work that holds the caller's objects must have been taken out, to be dropped outside the lock.
    #[inline(always)]
    pub fn vacate(&mut self, request: Request) {
        let slot = &mut self[request];
        debug_assert!(slot.error.is_none());
        debug_assert!(!matches!(slot.work, Work::Persistent(_) | Work::External(Some(_))));
        std::mem::forget(std::mem::replace(&mut slot.work, Work::Vacant));
        slot.buffer = Buffer::empty();
        slot.is_complete = false;
        slot.request = request.successor();
        self.vacant.push(request.successor());
    }

    /// Ends a request and gives its status, if it has succeeded and there is nothing else to do about it.
    #[inline(always)]
    pub fn take_success(&mut self, request: Request) -> Option<Status> {
        if request == Request::COMPLETE {
            return Some(Status::EMPTY);
        }
        let status = self.simply_complete(request).filter(|slot| slot.error.is_none())?.status;
        self.vacate(request);
        Some(status)
    }

    /// The slot of a complete request that has no callbacks to run.
    #[inline(always)]
    pub fn simply_complete(&mut self, request: Request) -> Option<&mut Slot> {
        self.find(request).filter(|slot| slot.is_complete && !matches!(slot.work, Work::External(Some(_))))
    }

    /// The slot of a request that comes from outside, and so may be stale or made up.
    #[inline(always)]
    pub fn find(&mut self, request: Request) -> Option<&mut Slot> {
        self.slots.get_mut(request.slot()).filter(|slot| slot.request == request && !matches!(slot.work, Work::Vacant))
    }

    /// The request that lives in the slot of `other`, whatever its generation.
    pub fn tenant(&self, other: Request) -> Option<Request> {
        self.slots.get(other.slot()).filter(|slot| !matches!(slot.work, Work::Vacant)).map(|slot| slot.request)
    }

    pub fn pending(&self) -> impl Iterator<Item = (Request, &Work)> {
        let pending = self.slots.iter().filter(|slot| !slot.is_complete && !matches!(slot.work, Work::Vacant));
        pending.map(|slot| (slot.request, &slot.work))
    }

    #[inline(always)]
    pub fn readiness(&mut self, request: Request) -> Readiness {
        match self.find(request) {
            Some(Slot { is_detached: true, .. }) => Readiness::Invalid,
            Some(Slot { is_complete: true, .. }) => Readiness::Complete,
            Some(&mut Slot { work: Work::Persistent(Persistent { active, .. }), .. }) => self.readiness_of_run(active),
            Some(Slot { work: Work::Posted { is_stalled: true, .. }, .. }) => Readiness::Complete,
            Some(_) => Readiness::Pending,
            None => match request {
                Request::COMPLETE | Request::FROM_NOBODY => Readiness::Complete,
                Request::NULL => Readiness::Inactive,
                _ => Readiness::Invalid,
            },
        }
    }

    #[inline(never)]
    fn readiness_of_run(&mut self, active: Option<Request>) -> Readiness {
        active.map_or(Readiness::Inactive, |run| self.readiness(run))
    }

    #[inline(always)]
    pub fn complete(&mut self, request: Request, status: Status) {
        self.completions += 1;
        let slot = &mut self[request];
        slot.status = status;
        slot.is_complete = true;
        if slot.is_detached || slot.waiter != Request::NULL {
            self.announce_completion(request);
        }
    }

    pub fn fail(&mut self, request: Request, status: Status, error: Error) {
        self.set_error(request, error);
        self.complete(request, status);
    }

    /// Gives a request the error that it is about to complete with.
    pub fn set_error(&mut self, request: Request, error: Error) {
        self.faults += u64::from(error.is_fault());
        self[request].error = Some(error);
    }

    /// Lets a request end by itself.
    pub fn detach(&mut self, request: Request) {
        let Some(slot) = self.find(request) else { return };
        slot.is_detached = true;
        if slot.is_complete {
            self.announce_completion(request);
        }
    }

    #[inline(never)]
    fn announce_completion(&mut self, request: Request) {
        let slot = &mut self[request];
        if slot.is_detached {
            let error = slot.error.take().filter(|error| !error.is_fault());
            self.unreported = self.unreported.take().or(error);
            self.vacate(request);
            return;
        }
        let waiter = slot.waiter;
        if let Some(Slot { work: Work::Task(task), .. }) = self.find(waiter)
            && !std::mem::replace(&mut task.is_woken, true)
            && task.future.is_some()
        {
            self.runnable.push_back(waiter);
        }
    }
}

impl Slot {
    #[inline(always)]
    fn new(request: Request, context: ContextId, buffer: Buffer, work: Work) -> Self {
        Self {
            request,
            work,
            is_complete: false,
            is_detached: false,
            waiter: Request::NULL,
            context,
            buffer,
            status: Status::EMPTY,
            error: None,
        }
    }
}

impl Index<Request> for Slots {
    type Output = Slot;

    #[inline(always)]
    fn index(&self, request: Request) -> &Slot {
        &self.slots[request.slot()]
    }
}

impl IndexMut<Request> for Slots {
    #[inline(always)]
    fn index_mut(&mut self, request: Request) -> &mut Slot {
        &mut self.slots[request.slot()]
    }
}
