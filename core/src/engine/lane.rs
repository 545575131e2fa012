//! The fast lane: the machine's [`Routine`], published so that calls can follow it with no lock.

use std::num::NonZeroU64;

use super::stripes::{Stripes, Tag};
use crate::RejectReason;
use crate::clock::Nanos;
use crate::machine::{Machine, Routine};
use crate::sync::{AtomicU64, Ordering};
use crate::ticket::{Serial, Ticket};

/// Calls are admitted, and their successes counted.
const ADMIT: u64 = 1 << 0;
/// With `ADMIT`: successes are counted only before `until`.
const EXPIRES: u64 = 1 << 1;
/// Calls are rejected before `until`.
const REJECT: u64 = 1 << 2;
/// Calls are admitted before `until`, and their successes counted.
const ADMIT_BEFORE: u64 = 1 << 3;

#[repr(C)]
pub(super) struct Lane {
    /// The generation, laid out as in a ticket, with the flags above. Zero sends all to the lock.
    word: AtomicU64,
    until: AtomicU64,
    counts: Stripes,
}

#[inline]
fn word(generation: Serial, flags: u64) -> u64 {
    generation << Ticket::FLAG_BITS | flags
}

#[inline]
fn successes(generation: Serial) -> Tag {
    Tag::new(generation << 1)
}

#[inline]
fn rejections(generation: Serial) -> Tag {
    Tag::new(generation << 1 | 1)
}

impl Lane {
    pub fn new() -> Self {
        Self { word: AtomicU64::new(0), until: AtomicU64::new(0), counts: Stripes::new() }
    }

    #[inline]
    pub fn admit(&self) -> Option<Ticket> {
        // Relaxed: the ticket is made from the word alone, and is checked again when it reports.
        let word = self.word.load(Ordering::Relaxed);
        (word & ADMIT != 0).then(|| Ticket::new(word >> Ticket::FLAG_BITS, 0))
    }

    /// Apart from [`admit`](Self::admit), so that only the adaptive rule pays for it.
    #[inline]
    pub fn admit_in_time(&self, now: impl FnOnce() -> Nanos) -> Option<Ticket> {
        let word = self.word.load(Ordering::Acquire);
        (word & ADMIT_BEFORE != 0 && self.is_before_until(now))
            .then(|| Ticket::new(word >> Ticket::FLAG_BITS, 0))
    }

    /// Whether the success has been counted.
    #[inline(always)]
    pub fn succeed(&self, ticket: Ticket, now: impl FnOnce() -> Nanos) -> bool {
        let generation = ticket.serial();
        // Acquire: `until` is then no older than the word.
        let current = self.word.load(Ordering::Acquire);
        let routine = current == word(generation, ADMIT)
            || current == word(generation, ADMIT_BEFORE)
            || (current == word(generation, ADMIT | EXPIRES) && self.is_before_until(now));
        routine && self.counts.add(successes(generation))
    }

    #[inline(never)]
    fn is_before_until(&self, now: impl FnOnce() -> Nanos) -> bool {
        now() < self.until.load(Ordering::Relaxed)
    }

    /// The time left, if the call is rejected and has been counted.
    #[inline]
    pub fn reject(&self, now: impl FnOnce() -> Nanos) -> Option<NonZeroU64> {
        let word = self.word.load(Ordering::Acquire);
        if word & REJECT == 0 {
            return None;
        }
        // Acquire: if this is a later generation's deadline, the word is seen to have changed.
        let until = self.until.load(Ordering::Acquire);
        let left = NonZeroU64::new(until.saturating_sub(now()))?;
        let counted = self.word.load(Ordering::Relaxed) == word
            && self.counts.add(rejections(word >> Ticket::FLAG_BITS));
        counted.then_some(left)
    }

    /// Under the lock: gives the machine what has been counted.
    #[inline(always)]
    pub fn collect(&self, machine: &mut Machine) {
        self.counts.collect(|tag, count| credit(machine, tag, count));
    }

    /// Under the lock: lets this thread use the lane next time.
    pub fn prepare(&self, machine: &mut Machine) {
        let tag = match machine.routine() {
            Routine::Nothing => return,
            Routine::Admit { generation, .. } | Routine::AdmitBefore { generation, .. } => {
                successes(generation)
            }
            Routine::Reject { generation, .. } => rejections(generation),
        };
        self.counts.prepare(tag, |tag, count| credit(machine, tag, count));
    }

    /// Under the lock.
    #[inline]
    pub fn publish(&self, routine: Routine) {
        let (new_word, until) = match routine {
            Routine::Nothing => (0, 0),
            Routine::Admit { generation, until: None } => (word(generation, ADMIT), 0),
            Routine::Admit { generation, until: Some(until) } => {
                (word(generation, ADMIT | EXPIRES), until)
            }
            Routine::AdmitBefore { generation, until } => (word(generation, ADMIT_BEFORE), until),
            Routine::Reject { generation, until } => (word(generation, REJECT), until),
        };
        // Writing the same values would still take the cache line from every reader.
        if self.word.load(Ordering::Relaxed) != new_word
            || self.until.load(Ordering::Relaxed) != until
        {
            self.word.store(0, Ordering::Relaxed);
            self.until.store(until, Ordering::Release);
            self.word.store(new_word, Ordering::Release);
        }
    }
}

fn credit(machine: &mut Machine, tag: Tag, count: u64) {
    if tag.key_is_odd() {
        machine.add_rejections(RejectReason::Open, count);
    } else {
        machine.add_successes(count, |generation| successes(generation) == tag);
    }
}

#[cfg(not(caudao_loom))]
impl<C> super::Engine<C> {
    /// The word that [`admit_quickly`](Self::admit_quickly) reads, for a binding that can read
    /// memory faster than it can call. It must never be written.
    ///
    /// While bit 0 is set, a call is admitted, and its ticket is the word without bits 0 and 1.
    /// Otherwise ask [`admit`](Self::admit).
    ///
    /// ```
    /// use caudao::host::{Command, Engine};
    /// use std::sync::atomic::Ordering::Relaxed;
    ///
    /// for options in [caudao::Options::new(), caudao::Options::new().failure_rate(0.5)] {
    ///     let engine = Engine::<()>::new("service", &options)?;
    ///     let word = engine.gate().load(Relaxed);
    ///     assert_eq!((word & 1, word & !3), (1, engine.admit().unwrap().to_bits()));
    ///     engine.command(Command::Trip);
    ///     assert_eq!(engine.gate().load(Relaxed) & 1, 0);
    /// }
    /// # Ok::<(), caudao::ConfigError>(())
    /// ```
    pub fn gate(&self) -> &AtomicU64 {
        &self.lane.word
    }
}
