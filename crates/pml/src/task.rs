//! Futures over transfers: how collectives and other compound operations make progress.
//!
//! A task is a request. Its waker only carries that request's bits to the [`Transfer`] that it awaits, and the engine
//! does the waking. Whichever thread is waiting polls the tasks that have been woken, outside the lock.

use crate::completion::collect_simple;
use crate::engine::{Engine, SELF_CONTEXT, Task, Work};
use crate::witness::Awaited;
use crate::{Channel, Pml, Request, Status};
use keel_base::{Error, Result};
use keel_datatype::Buffer;
use keel_sync::Progress;
use std::pin::{Pin, pin};
use std::task::{Context, Poll, RawWaker, RawWakerVTable, Waker};

/// A send or receive that is under way. It resolves to the bytes received.
///
/// Dropping one that has not finished withdraws it, and waits until its buffer is free.
#[must_use]
pub struct Transfer {
    pml: &'static Pml,
    request: Request,
    failure_to_start: Option<Error>,
}

impl Transfer {
    /// Takes over a request that was just started.
    #[inline(always)]
    pub fn new(pml: &'static Pml, started: Result<Request>) -> Self {
        match started {
            Ok(request) => Self { pml, request, failure_to_start: None },
            Err(error) => Self { pml, request: Request::COMPLETE, failure_to_start: Some(error) },
        }
    }

    /// Lets the operation go on, for whoever holds its request.
    #[inline]
    pub fn keep(mut self) {
        self.request = Request::COMPLETE;
    }

    /// Resolves to the whole status. A wildcard receive fails if a possible sender has.
    pub async fn status(self) -> Result<Status> {
        let nothing = Self::new(self.pml, Ok(Request::COMPLETE));
        self.status_beside(nothing).await
    }

    /// [`status`](Self::status), once `other` has ended too. If either fails, the other is withdrawn.
    pub async fn status_beside(mut self, mut other: Self) -> Result<Status> {
        let mut own = None;
        std::future::poll_fn(|context| {
            let other = other.poll_status(context)?;
            if own.is_none() {
                match self.poll_status(context)? {
                    Poll::Ready(status) => own = Some(status),
                    Poll::Pending => self.pml.engine.update(|engine| engine.state.stall_if_in_doubt(self.request)),
                }
            }
            own.filter(|_| other.is_ready()).map_or(Poll::Pending, |status| Poll::Ready(Ok(status)))
        })
        .await
    }

    #[inline(always)]
    fn poll_status(&mut self, context: &Context<'_>) -> Poll<Result<Status>> {
        let request = self.request;
        match request {
            Request::COMPLETE => return Poll::Ready(self.failure_to_start.take().map_or(Ok(Status::EMPTY), Err)),
            Request::FROM_NOBODY => return Poll::Ready(Ok(Status::FROM_NOBODY)),
            _ => {}
        }
        let completion = self.pml.engine.update(|engine| {
            engine.state.slots[request].waiter = Request::from_bits(context.waker().data().addr() as u64);
            collect_simple(engine, request)
        });
        let Some(completion) = completion else { return Poll::Pending };
        self.request = Request::COMPLETE;
        Poll::Ready(completion.error.map_or(Ok(completion.status), Err))
    }

    #[cold]
    fn withdraw(&self) {
        // Whoever drops a transfer has a failure of their own to report.
        let _ = self.pml.cancel(self.request);
        self.pml.wait(self.request);
    }
}

impl Future for Transfer {
    type Output = Result<usize>;

    #[inline]
    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Result<usize>> {
        self.poll_status(context).map_ok(|status| status.bytes)
    }
}

impl Drop for Transfer {
    #[inline]
    fn drop(&mut self) {
        if self.request != Request::COMPLETE {
            self.withdraw();
        }
    }
}

impl Pml {
    /// Runs a future on this thread, making progress on everything else meanwhile.
    #[inline]
    pub fn block_on<T>(&self, future: impl Future<Output = T>) -> T {
        self.block_on_rooted(|| None, future)
    }

    /// [`block_on`](Self::block_on) a collective whose `root` may help to explain a hang.
    #[inline]
    pub fn block_on_rooted<T>(&self, root: impl Fn() -> Option<usize>, future: impl Future<Output = T>) -> T {
        let work = Work::Task(Task::default());
        let task = self.engine.update(|engine| engine.state.slots.insert(SELF_CONTEXT, Buffer::empty(), work));
        let mut future = pin!(future);
        loop {
            if let Poll::Ready(output) = future.as_mut().poll(&mut Context::from_waker(&waker(task))) {
                self.engine.update(|engine| engine.state.slots.vacate(task));
                return output;
            }
            self.wait_until_woken(task, &root);
        }
    }

    fn wait_until_woken(&self, task: Request, root: &dyn Fn() -> Option<usize>) {
        self.wait_on(
            move || Awaited::Task(task, root()),
            |engine| std::mem::take(&mut task_of(engine, task).is_woken).then_some(()),
        );
    }

    /// Starts a future, and returns the request that completes with it. A failure is blamed on `channel`.
    pub fn spawn(&self, channel: &Channel, future: impl Future<Output = Result<()>> + Send + 'static) -> Request {
        self.spawn_with_status(channel, async { future.await.map(|()| Status::EMPTY) })
    }

    /// [`spawn`](Self::spawn) for a future that has a status to report.
    #[inline(always)]
    pub fn spawn_with_status(
        &self,
        channel: &Channel,
        future: impl Future<Output = Result<Status>> + Send + 'static,
    ) -> Request {
        let work = Work::Task(Task::default());
        let task = self.engine.update(|engine| engine.state.slots.insert(channel.id(), Buffer::empty(), work));
        self.run(task, Box::pin(future));
        task
    }

    #[inline(never)]
    pub(crate) fn run_tasks(&self) {
        while let Some((task, future)) = self.engine.update(|engine| take_runnable(engine, 0)) {
            self.run(task, future);
        }
    }

    /// Polls, runs one of these tasks if it is ready, and says whether one was. It runs no other task, and so no code
    /// of the user's. It does nothing once the transports are closed.
    pub fn run_only(&self, tasks: &[Request]) -> bool {
        let ready = self.engine.update(|engine| {
            (!engine.transports.is_closed()).then(|| engine.poll())?;
            let place = engine.state.slots.runnable.iter().position(|task| tasks.contains(task))?;
            take_runnable(engine, place)
        });
        ready.map(|(task, future)| self.run(task, future)).is_some()
    }

    fn run(&self, request: Request, mut future: Body) {
        let Poll::Ready(result) = future.as_mut().poll(&mut Context::from_waker(&waker(request))) else {
            return self.engine.update(|engine| {
                let task = task_of(engine, request);
                task.future = Some(future);
                if task.is_woken {
                    engine.state.slots.runnable.push_back(request);
                }
            });
        };
        drop(future);
        self.engine.update(|engine| match result {
            Ok(status) => engine.state.slots.complete(request, status),
            Err(error) => engine.state.slots.fail(request, Status::EMPTY, error),
        });
    }
}

type Body = Pin<Box<dyn Future<Output = Result<Status>> + Send>>;

#[inline(always)]
fn take_runnable(engine: &mut Engine, place: usize) -> Option<(Request, Body)> {
    let request = engine.state.slots.runnable.remove(place)?;
    let task = task_of(engine, request);
    task.is_woken = false;
    Some((request, task.future.take()?))
}

#[inline(always)]
fn task_of(engine: &mut Engine, request: Request) -> &mut Task {
    match &mut engine.state.slots[request].work {
        Work::Task(task) => task,
        _ => unreachable!("a task keeps its slot until it ends"),
    }
}

#[inline(always)]
fn waker(task: Request) -> Waker {
    fn wake(_: *const ()) {
        unreachable!("only transfers wake a task, and they do it through the engine");
    }
    static TABLE: RawWakerVTable = RawWakerVTable::new(|task| RawWaker::new(task, &TABLE), wake, wake, |_| ());
    // SAFETY: no function of the table follows the pointer.
    unsafe { Waker::new(std::ptr::without_provenance(task.to_bits() as usize), &TABLE) }
}
