//! The recent results that `failure_rate` looks at.

use std::collections::VecDeque;

use crate::clock::Nanos;
use crate::options::WindowSize;

const BUCKETS: usize = 10;

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Tally {
    pub calls: u64,
    pub failures: u64,
}

impl Tally {
    /// Dividing gives the very float that the user wrote: 3 of 10 meets 0.3.
    #[inline]
    pub fn failure_rate(self) -> f64 {
        self.failures as f64 / self.calls as f64
    }
}

#[derive(Debug)]
pub(super) enum Window {
    Off,
    Time(Box<TimeWindow>),
    Calls(Box<CallWindow>),
}

impl Window {
    pub fn new(size: Option<WindowSize>) -> Self {
        match size {
            None => Self::Off,
            Some(WindowSize::Time(span)) => {
                Self::Time(Box::new(TimeWindow { span, ..TimeWindow::default() }))
            }
            Some(WindowSize::Calls(size)) => {
                Self::Calls(Box::new(CallWindow { size: size.into(), ..CallWindow::default() }))
            }
        }
    }

    /// Forgets what has aged out. Results are added to the bucket of the last time given here.
    #[inline]
    pub fn move_to(&mut self, now: impl FnOnce() -> Nanos) {
        if let Self::Time(window) = self {
            window.move_to(now());
        }
    }

    /// When the current bucket ends, for a time window.
    #[inline]
    pub fn bucket_end(&self) -> Option<Nanos> {
        match self {
            Self::Time(window) => Some(window.bucket_end),
            _ => None,
        }
    }

    pub fn add_successes(&mut self, count: u64) {
        match self {
            Self::Off => {}
            Self::Time(window) => window.add(count, 0),
            Self::Calls(window) => window.add(count),
        }
    }

    #[inline]
    pub fn add_failure(&mut self) {
        match self {
            Self::Off => {}
            Self::Time(window) => window.add(1, 1),
            Self::Calls(window) => {
                window.failed_at.push_back(window.results);
                window.add(1);
            }
        }
    }

    #[inline]
    pub fn tally(&self) -> Tally {
        match self {
            Self::Off => Tally::default(),
            Self::Time(window) => window.sum,
            Self::Calls(window) => Tally {
                calls: window.results.min(window.size),
                failures: window.failed_at.len() as u64,
            },
        }
    }
}

#[derive(Debug, Default)]
pub(super) struct TimeWindow {
    span: Nanos,
    /// The number of the current bucket, counted from the clock's zero.
    bucket: u128,
    bucket_end: Nanos,
    ring: [Tally; BUCKETS],
    sum: Tally,
}

impl TimeWindow {
    fn move_to(&mut self, now: Nanos) {
        if now < self.bucket_end {
            return;
        }
        let (span, buckets) = (u128::from(self.span), BUCKETS as u128);
        let bucket = u128::from(now) * buckets / span;
        for reused in (self.bucket + 1..=bucket).take(BUCKETS) {
            let aged = std::mem::take(&mut self.ring[(reused % buckets) as usize]);
            self.sum.calls -= aged.calls;
            self.sum.failures -= aged.failures;
        }
        self.bucket = bucket;
        self.bucket_end = ((bucket + 1) * span).div_ceil(buckets) as Nanos;
    }

    fn add(&mut self, calls: u64, failures: u64) {
        for tally in [&mut self.ring[(self.bucket % BUCKETS as u128) as usize], &mut self.sum] {
            tally.calls += calls;
            tally.failures += failures;
        }
    }
}

/// Stores only the failures' positions, so any number of successes is added in one step and a
/// healthy window takes no memory, however large.
#[derive(Debug, Default)]
pub(super) struct CallWindow {
    size: u64,
    results: u64,
    failed_at: VecDeque<u64>,
}

impl CallWindow {
    #[inline]
    fn add(&mut self, results: u64) {
        self.results += results;
        while self.failed_at.front().is_some_and(|&position| position + self.size < self.results) {
            self.failed_at.pop_front();
        }
    }
}
