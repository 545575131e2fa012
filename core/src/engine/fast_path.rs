//! The fast path: the machine's [`FastMode`], published so that calls can follow it with no lock.

use std::num::NonZeroU64;

use super::stripes::{Counter, Stripes, Tag};
use crate::clock::Nanos;
use crate::machine::{FastMode, LONGEST_STRIDE, Machine};
use crate::state::RejectReason;
use crate::sync::{AtomicU64, Ordering};
use crate::ticket::{Serial, Ticket};

/// Calls are admitted, and their successes counted.
const ADMIT: u64 = 1 << 0;
/// With `ADMIT`: successes are counted only before `until`.
const EXPIRES: u64 = 1 << 1;
/// Calls are rejected before `until`.
const REJECT: u64 = 1 << 2;
/// With `ADMIT`: calls are counted too, and are admitted only before `until` on the cheap clock.
const SAMPLE: u64 = 1 << 3;
/// With `SAMPLE`: one less than the number of a thread's calls that share a look at that clock.
const STRIDE: u64 = (LONGEST_STRIDE as u64 - 1) << STRIDE_SHIFT;
const STRIDE_SHIFT: u32 = 4;
const _: () = assert!(STRIDE >> Ticket::FLAG_BITS == 0);

#[repr(C)]
pub(super) struct FastPath {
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

impl FastPath {
    pub fn new() -> Self {
        Self { word: AtomicU64::new(0), until: AtomicU64::new(0), counts: Stripes::new() }
    }

    /// Admits a call that needs no look at the clock.
    #[inline(always)]
    pub fn admit(&self) -> Option<Ticket> {
        self.admit_if(|word, count| count & (word & STRIDE) >> STRIDE_SHIFT != 0)
    }

    /// Admits a call unless a sample is due. `stamp` reads the cheap clock.
    #[inline(always)]
    pub fn admit_at(&self, stamp: impl Fn() -> Nanos + Copy) -> Option<Ticket> {
        self.admit_if(move |_, _| stamp() < self.until.load(Ordering::Relaxed))
    }

    #[inline(always)]
    fn admit_if(&self, is_unsampled: impl Fn(u64, u64) -> bool) -> Option<Ticket> {
        // Acquire: `until` is then no older than the word.
        let word = self.word.load(Ordering::Acquire);
        let generation = word >> Ticket::FLAG_BITS;
        let admitted = if word & SAMPLE != 0 {
            let allows = move |count| is_unsampled(word, count);
            self.counts.add(Counter::Admitted, successes(generation), allows)
        } else {
            word & ADMIT != 0
        };
        admitted.then(|| Ticket::new(generation, 0))
    }

    /// The ticket that calls would get, if any.
    pub fn ticket(&self) -> Option<Ticket> {
        let word = self.word.load(Ordering::Relaxed);
        (word & ADMIT != 0).then(|| Ticket::new(word >> Ticket::FLAG_BITS, 0))
    }

    /// The generation, if its calls are being rejected.
    #[inline]
    pub fn rejecting(&self) -> Option<Serial> {
        let word = self.word.load(Ordering::Relaxed);
        (word & REJECT != 0).then_some(word >> Ticket::FLAG_BITS)
    }

    /// Whether the success has been counted.
    #[inline(always)]
    pub fn succeed(&self, ticket: Ticket, now: impl FnOnce() -> Nanos) -> bool {
        let generation = ticket.serial();
        // Acquire: `until` is then no older than the word.
        let current = self.word.load(Ordering::Acquire);
        let mode = current & !(SAMPLE | STRIDE) == word(generation, ADMIT)
            || (current == word(generation, ADMIT | EXPIRES) && self.is_before_until(now));
        mode && self.counts.add(Counter::Results, successes(generation), |_| true)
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
            && self.counts.add(Counter::Results, rejections(word >> Ticket::FLAG_BITS), |_| true);
        counted.then_some(left)
    }

    /// Under the lock: gives the machine what has been counted.
    #[inline(always)]
    pub fn collect(&self, machine: &mut Machine) {
        self.counts.collect(|counter, tag, count| credit(machine, counter, tag, count));
    }

    /// Under the lock: lets this thread use the fast path next time.
    pub fn prepare(&self, machine: &mut Machine) {
        let tag = match machine.fast_mode() {
            FastMode::Nothing => return,
            FastMode::Admit { generation, .. } | FastMode::Sample { generation, .. } => {
                successes(generation)
            }
            FastMode::Reject { generation, .. } => rejections(generation),
        };
        let counter = Counter::Results;
        self.counts.prepare(counter, tag, |tag, count| credit(machine, counter, tag, count));
    }

    /// Under the lock, after `publish`: lets this thread's calls by until the next sample is due.
    pub fn prepare_to_sample(&self, machine: &mut Machine, due: Nanos) {
        let FastMode::Sample { generation, .. } = machine.fast_mode() else { return };
        self.until.store(due, Ordering::Release);
        let (counter, tag) = (Counter::Admitted, successes(generation));
        self.counts.prepare(counter, tag, |tag, count| credit(machine, counter, tag, count));
    }

    /// Under the lock. With `exact`, each call looks at the clock.
    #[inline]
    pub fn publish(&self, mode: FastMode, exact: bool) {
        let (new_word, until) = match mode {
            FastMode::Nothing => (0, 0),
            FastMode::Admit { generation, until: None } => (word(generation, ADMIT), 0),
            FastMode::Admit { generation, until: Some(until) } => {
                (word(generation, ADMIT | EXPIRES), until)
            }
            FastMode::Sample { generation, stride } => {
                let stride = if exact { 0 } else { u64::from(stride - 1) << STRIDE_SHIFT };
                let word = word(generation, ADMIT | SAMPLE | stride);
                let goes_on = (self.word.load(Ordering::Relaxed) ^ word) & !STRIDE == 0;
                (word, if goes_on { self.until.load(Ordering::Relaxed) } else { 0 })
            }
            FastMode::Reject { generation, until } => (word(generation, REJECT), until),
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

#[inline(always)]
fn credit(machine: &mut Machine, counter: Counter, tag: Tag, count: u64) {
    let is_from = |generation| successes(generation) == tag;
    match counter {
        Counter::Admitted => machine.add_admitted(count, is_from),
        Counter::Results if tag.key_is_odd() => machine.add_rejections(RejectReason::Open, count),
        Counter::Results => machine.add_successes(count, is_from),
    }
}
