//! Events wait here under the lock, and are dispatched after it by one thread at a time.

use std::collections::VecDeque;
use std::sync::Arc;

use super::{Engine, Moment, thread_index};
use crate::clock::{self, Nanos, SECOND};
use crate::explanation::{Failure, Span};
use crate::machine::Transition;
use crate::state::State;
use crate::sync::Ordering;

/// A caller dispatches other threads' events for this long at most, and leaves the rest to the next.
const LONGEST_FOR_OTHERS: Nanos = SECOND;

/// Something for a binding to tell its user. `C` stands for an error of the binding's language.
#[derive(Debug)]
pub enum PendingEvent<C> {
    /// The state changed. Listeners hear of this.
    Changed {
        /// The change.
        transition: Transition,
        /// The error that caused it, if any.
        cause: Option<C>,
    },
    /// A call failed, and its error is wanted only to be [described](Engine::describe_failure).
    Failed {
        /// The error.
        cause: Option<C>,
    },
    /// A probe was refused by its own breaker. This is only logged, and only once.
    GuardedTwice,
    /// This is the first use of any breaker since a fork, and so the time to start threads anew.
    Forked,
}

/// How loudly to log an event.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LogLevel {
    /// Good news.
    Info,
    /// Someone should look.
    Warning,
}

impl<C> PendingEvent<C> {
    /// The line to log for the breaker called `name`: one when it leaves `closed`, one when it
    /// is back, and none for the probes between.
    pub fn log_line(&self, name: &str) -> Option<(LogLevel, String)> {
        // Debug formatting quotes the name and escapes its line breaks.
        let Transition { from, to, reason, explanation, retry_after, shadow } = match self {
            Self::Changed { transition, .. } => transition,
            Self::GuardedTwice => {
                let line = format!(
                    "circuit {name:?} guards the same call twice, so its probes refuse themselves \
                     and count as passed: remove one of the guards"
                );
                return Some((LogLevel::Warning, line));
            }
            Self::Failed { .. } | Self::Forked => return None,
        };
        let level = match (from, to) {
            (_, State::Closed) => LogLevel::Info,
            (State::Closed | State::ForcedClosed, _) => LogLevel::Warning,
            (_, State::ForcedClosed) => LogLevel::Info,
            _ => return None,
        };
        let circuit = if *shadow { "shadow circuit" } else { "circuit" };
        let news = match (to, explanation) {
            (State::Open | State::HalfOpen, Some(why)) => {
                let effect = if *shadow { ", but rejects nothing" } else { "" };
                let next = retry_after.map(|wait| format!("; next probe in {}", Span(wait)));
                format!("opened{effect}: {why}{}", next.unwrap_or_default())
            }
            _ => format!("is {to} ({reason})"),
        };
        Some((level, format!("{circuit} {name:?} {news}")))
    }

    fn cause_mut(&mut self) -> Option<&mut Option<C>> {
        match self {
            Self::Changed { cause, .. } | Self::Failed { cause } => Some(cause),
            _ => None,
        }
    }
}

/// Logs a line in Rust's own way.
#[cfg_attr(not(feature = "tracing"), allow(unused_variables))]
pub(crate) fn log(level: LogLevel, breaker: Option<&str>, line: &str) {
    #[cfg(feature = "tracing")]
    match level {
        LogLevel::Warning => tracing::warn!(target: "caudao", breaker, "{line}"),
        LogLevel::Info => tracing::info!(target: "caudao", breaker, "{line}"),
    }
}

/// Names an event in the queue.
#[derive(Clone, Copy)]
pub(super) struct Position(u64);

struct Queued<C> {
    event: PendingEvent<C>,
    /// It may not go until its cause is attached.
    awaits_cause: bool,
    /// A call caused it, whose failure has yet to be described.
    is_undescribed: bool,
    /// The thread that caused it has gone on, and left it to another.
    is_left: bool,
}

/// The thread that is dispatching, and since when.
struct Dispatcher {
    thread: u64,
    since: Nanos,
}

pub(super) struct EventQueue<C> {
    queue: VecDeque<Queued<C>>,
    dispatched: u64,
    dispatcher: Option<Box<Dispatcher>>,
}

impl<C> EventQueue<C> {
    pub fn new() -> Self {
        Self { queue: VecDeque::new(), dispatched: 0, dispatcher: None }
    }

    pub fn push(&mut self, event: PendingEvent<C>) {
        let is_left =
            self.dispatcher.as_ref().is_some_and(|it| it.thread != thread_index::assign());
        self.queue.push_back(Queued { event, awaits_cause: false, is_undescribed: false, is_left });
    }

    /// Keeps the latest event back. Making its cause runs the user's code, so that has to wait
    /// until the lock is released.
    pub fn await_cause(&mut self) -> Option<Position> {
        let latest = self.queue.back_mut()?;
        (latest.awaits_cause, latest.is_undescribed) = (true, true);
        Some(Position(self.dispatched + self.queue.len() as u64 - 1))
    }

    /// Swaps `cause` into an event that awaits it.
    pub fn attach_cause(&mut self, Position(position): Position, cause: &mut Option<C>) {
        let index = position.checked_sub(self.dispatched);
        if let Some(queued) = index.and_then(|index| self.queue.get_mut(index as usize))
            && let Some(slot) = queued.event.cause_mut()
        {
            queued.is_undescribed &= cause.is_some();
            std::mem::swap(slot, cause);
            queued.awaits_cause = false;
        }
    }

    /// Gives it to the first event that lacks one, and says whether no later opening is waiting.
    fn describe(&mut self, failure: &Failure) -> bool {
        let mut undescribed = self.queue.iter_mut().filter(|queued| queued.is_undescribed);
        let Some(queued) = undescribed.next() else { return true };
        queued.is_undescribed = false;
        if let PendingEvent::Changed { transition, .. } = &mut queued.event
            && let Some(explanation) = &mut transition.explanation
        {
            Arc::make_mut(explanation).last_failure = Some(failure.clone());
        }
        !undescribed.any(|later| matches!(later.event, PendingEvent::Changed { .. }))
    }

    pub fn is_empty(&self) -> bool {
        self.queue.is_empty()
    }

    #[inline]
    pub fn needs_dispatch(&self) -> bool {
        self.dispatcher.is_none() && self.queue.front().is_some_and(|next| !next.awaits_cause)
    }

    fn next(&mut self) -> Option<PendingEvent<C>> {
        let since = self.dispatcher.as_ref()?.since;
        let next = self.queue.front().filter(|next| !next.awaits_cause)?;
        if next.is_left && clock::system::now() - since >= LONGEST_FOR_OTHERS {
            self.queue.iter_mut().for_each(|queued| queued.is_left = true);
            return None;
        }
        self.dispatched += 1;
        self.queue.pop_front().map(|queued| queued.event)
    }

    /// The threads that were dispatching, or making a cause, do not exist in a forked child.
    pub fn forget_other_threads(&mut self) {
        self.dispatcher = None;
        self.queue.iter_mut().for_each(|queued| queued.awaits_cause = false);
    }
}

impl<C> Engine<C> {
    /// Whether events are waiting that no thread is dispatching.
    #[inline]
    pub fn has_events(&self) -> bool {
        // Relaxed: a thread sees its own store, and answers only for its own operations.
        self.has_events.load(Ordering::Relaxed)
    }

    /// Passes waiting events to `handle`, in order and with no lock held. It returns at once if
    /// another call is already dispatching, since that one or a later one will take these too.
    ///
    /// With slow listeners it may leave other threads' events waiting. A thread that exists to
    /// dispatch should go on while [`has_events`](Self::has_events).
    #[inline]
    pub fn dispatch(&self, mut handle: impl FnMut(PendingEvent<C>)) {
        struct Unwinding<'a, C>(&'a Engine<C>);
        impl<C> Drop for Unwinding<'_, C> {
            fn drop(&mut self) {
                self.0.end_dispatch();
            }
        }

        if self.has_events() && self.begin_dispatch() {
            let unwinding = Unwinding(self);
            while let Some(event) = self.next_event() {
                handle(event);
            }
            std::mem::forget(unwinding);
        }
    }

    /// The start of [`dispatch`](Self::dispatch), for a host that cannot pass a closure. After
    /// `true` it must call [`next_event`](Self::next_event) until that gives none, or else
    /// [`end_dispatch`](Self::end_dispatch).
    pub fn begin_dispatch(&self) -> bool {
        self.locked(|inner| {
            let begins = inner.events.needs_dispatch();
            if begins {
                let (thread, since) = (thread_index::assign(), clock::system::now());
                inner.events.dispatcher = Some(Box::new(Dispatcher { thread, since }));
            }
            begins
        })
    }

    /// The next event, for the thread that is dispatching. None ends the dispatch.
    pub fn next_event(&self) -> Option<PendingEvent<C>> {
        self.locked(|inner| inner.events.next().or_else(|| (inner.end_dispatch(), None).1))
    }

    /// The cause that the next event will have, so that it can be described first.
    pub fn next_cause(&self) -> Option<C>
    where
        C: Copy,
    {
        let mut inner = self.inner.lock();
        *inner.events.queue.front_mut().filter(|next| next.is_undescribed)?.event.cause_mut()?
    }

    /// Says what the failure was whose cause [`finish`](Self::finish) has asked for. Call this
    /// while making that cause, or else before its event is taken.
    pub fn describe_failure(&self, failure: &Failure) {
        self.locked(|inner| {
            if *failure != Failure::default() && inner.events.describe(failure) {
                inner.machine.describe_failure(failure, &Moment::new(&inner.clock));
            }
        });
    }

    /// Ends a dispatch that was cut short, and leaves the rest of the events to the next.
    pub fn end_dispatch(&self) {
        self.locked(|inner| inner.end_dispatch());
    }
}

impl<C> super::Inner<C> {
    fn end_dispatch(&mut self) {
        self.events.dispatcher = None;
        self.machine.start_probe(&Moment::new(&self.clock));
    }
}
