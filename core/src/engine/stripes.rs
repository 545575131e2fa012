//! A counter that threads add to without a lock and, for most of them, without an atomic
//! read-modify-write. A healthy call takes about 4 ns with it, on one thread or two. With one
//! shared atomic counter it takes 17 ns, and 75 ns on two threads.
//!
//! A cell holds a tag and a count. Outside the lock, threads only raise the count, and only while
//! the tag is the one they expect; so a thread that stalls cannot credit a later generation.
//! Under the engine's lock, counts are collected and tags are changed.

use std::sync::OnceLock;

use super::thread_index;
use crate::sync::{AtomicU64, Ordering::Relaxed};

const COUNT_BITS: u32 = 20;
const MAX_COUNT: u64 = (1 << COUNT_BITS) - 1;
/// How often threads other than the first must take the lock before they get stripes.
const CONTENDED: u32 = if cfg!(caudao_loom) { 1 } else { 64 };

/// What a count is of. Only the low 44 bits of the key are kept, which is far more than can
/// pass while one thread is stalled.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Tag(u64);

impl Tag {
    #[inline]
    pub fn new(key: u64) -> Self {
        Self(key << COUNT_BITS)
    }

    pub fn key_is_odd(self) -> bool {
        self.0 >> COUNT_BITS & 1 == 1
    }

    /// The cell's next value, unless it has another tag or is full.
    #[inline]
    fn raise(self, cell: u64) -> Option<u64> {
        (cell.wrapping_sub(self.0) < MAX_COUNT).then(|| cell + 1)
    }
}

/// Every access is relaxed: a cell publishes no other data, and whatever orders a call before a
/// later operation also makes its count visible to it.
#[derive(Default)]
struct Cell {
    value: AtomicU64,
    /// The value when it was last collected. Used only under the lock.
    collected: AtomicU64,
}

impl Cell {
    /// For the one thread that may write this cell.
    #[inline]
    fn add_alone(&self, tag: Tag, allows: impl FnOnce(u64) -> bool) -> bool {
        let next = tag.raise(self.value.load(Relaxed)).filter(|&next| allows(next));
        next.map(|next| self.value.store(next, Relaxed)).is_some()
    }

    #[inline(never)]
    fn add_shared(&self, tag: Tag, allows: impl Fn(u64) -> bool) -> bool {
        let raise = |value| tag.raise(value).filter(|&next| allows(next));
        self.value.fetch_update(Relaxed, Relaxed, raise).is_ok()
    }

    #[inline]
    fn collect(&self, value: u64, take: impl FnOnce(Tag, u64)) {
        let count = value - self.collected.load(Relaxed);
        if count > 0 {
            self.collected.store(value, Relaxed);
            take(Tag(value & !MAX_COUNT), count);
        }
    }
}

/// A call adds to each in turn, so they cannot share a cell.
#[derive(Clone, Copy)]
pub(super) enum Counter {
    Admitted,
    /// Successes or rejections, as the tag says.
    Results,
}

/// A cell for each [`Counter`].
type Cells = [Cell; 2];

#[inline(always)]
fn collect_cells(cells: &Cells, take: &mut impl FnMut(Counter, Tag, u64)) {
    for counter in [Counter::Admitted, Counter::Results] {
        let cell = &cells[counter as usize];
        cell.collect(cell.value.load(Relaxed), |tag, count| take(counter, tag, count));
    }
}

/// One cache line.
#[derive(Default)]
#[repr(align(64))]
struct Stripe {
    /// For the thread that has this stripe's index.
    own: Cells,
    /// For threads whose indices are past the last stripe.
    shared: Cells,
}

// In this order, what is used only under the lock comes last.
#[repr(C)]
pub(super) struct Stripes {
    /// Its length is a power of two, and at most 64.
    table: OnceLock<Box<[Stripe]>>,
    first_thread: AtomicU64,
    /// The first thread counts here until there are stripes, so an idle breaker stays small.
    first: Cells,
    visits_by_others: AtomicU64,
    /// A bit for each stripe that has been readied, so that collecting reads no other.
    readied: AtomicU64,
}

impl Stripes {
    pub fn new() -> Self {
        Self {
            first: Cells::default(),
            // Not `NOBODY` itself, which is what a thread without an index reads as its own.
            first_thread: AtomicU64::new(thread_index::NOBODY - 1),
            visits_by_others: AtomicU64::new(0),
            readied: AtomicU64::new(0),
            table: OnceLock::new(),
        }
    }

    /// Counts one, or says that the caller must take the lock and [`prepare`](Self::prepare).
    /// `allows` gets a number whose low bits are this thread's count, and may refuse.
    #[inline(always)]
    pub fn add(&self, counter: Counter, tag: Tag, allows: impl Fn(u64) -> bool) -> bool {
        let (index, at) = (thread_index::current(), counter as usize);
        match self.table.get() {
            None => {
                index == self.first_thread.load(Relaxed) && self.first[at].add_alone(tag, allows)
            }
            Some(table) => match usize::try_from(index).ok().and_then(|index| table.get(index)) {
                Some(stripe) => stripe.own[at].add_alone(tag, allows),
                None => {
                    index != thread_index::NOBODY
                        && shared_cells(table, index)[at].add_shared(tag, allows)
                }
            },
        }
    }

    /// Under the lock: hands over what was counted since the last time.
    #[inline(always)]
    pub fn collect(&self, mut take: impl FnMut(Counter, Tag, u64)) {
        collect_cells(&self.first, &mut take);
        if let Some(table) = self.table.get() {
            collect_table(table, self.readied.load(Relaxed), take);
        }
    }

    /// Under the lock: readies this thread's cell for `tag`, handing over what it held.
    pub fn prepare(&self, counter: Counter, tag: Tag, take: impl FnOnce(Tag, u64)) {
        if let Some(cells) = self.cells_for(thread_index::assign()) {
            let cell = &cells[counter as usize];
            cell.collect(cell.value.swap(tag.0, Relaxed), take);
            cell.collected.store(tag.0, Relaxed);
        }
    }

    fn cells_for(&self, index: u64) -> Option<&Cells> {
        if self.table.get().is_none() {
            let first_thread = self.first_thread.load(Relaxed);
            if first_thread == index || first_thread == thread_index::NOBODY - 1 {
                self.first_thread.store(index, Relaxed);
                return Some(&self.first);
            }
            if self.visits_by_others.fetch_add(1, Relaxed) + 1 < CONTENDED.into() {
                return None;
            }
        }
        let table =
            self.table.get_or_init(|| (0..table_len()).map(|_| Stripe::default()).collect());
        self.readied.fetch_or(1 << (index % table.len() as u64), Relaxed);
        let own = usize::try_from(index).ok().and_then(|index| table.get(index));
        Some(own.map_or_else(|| shared_cells(table, index), |stripe| &stripe.own))
    }
}

#[inline(never)]
fn collect_table(table: &[Stripe], mut readied: u64, mut take: impl FnMut(Counter, Tag, u64)) {
    while let Some(stripe) = table.get(readied.trailing_zeros() as usize) {
        readied &= readied - 1;
        collect_cells(&stripe.own, &mut take);
        collect_cells(&stripe.shared, &mut take);
    }
}

#[inline]
fn shared_cells(table: &[Stripe], index: u64) -> &Cells {
    &table[index as usize & (table.len() - 1)].shared
}

fn table_len() -> usize {
    // Counting the processors reads files, so it is done once.
    static LEN: OnceLock<usize> = OnceLock::new();
    if cfg!(caudao_loom) {
        return 2;
    }
    *LEN.get_or_init(|| {
        let processors = std::thread::available_parallelism().map_or(1, usize::from);
        (2 * processors).next_power_of_two().clamp(8, 64)
    })
}
