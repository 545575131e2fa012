//! For how long a breaker knows something that would be lost with it.

use super::{Machine, Phase, Totals, World};
use crate::clock::Nanos;

/// How long a failure keeps a breaker from counting as healthy.
const PROTECTION_LASTS: Nanos = 60_000_000_000;

impl Machine {
    /// From now on each failure reads the clock, which a breaker is otherwise spared.
    pub fn track_failures(&mut self) {
        self.protected_until.get_or_insert(0);
    }

    /// Its time means nothing on another clock.
    pub fn forget_protection(&mut self) {
        self.protected_until = self.protected_until.and(Some(0));
    }

    #[inline]
    pub(super) fn protect(&mut self, at: impl FnOnce() -> Nanos) {
        if let Some(until) = &mut self.protected_until {
            *until = at() + PROTECTION_LASTS;
        }
    }

    /// How long until the breaker is healthy, if left alone. It need not have caught up.
    ///
    /// Half-open protects nothing by itself: a breaker that nobody calls stays so for ever.
    pub fn protected_for(&self, world: &impl World) -> Nanos {
        let open_until = match self.phase {
            Phase::ForcedOpen | Phase::ForcedClosed => return Nanos::MAX,
            Phase::Open { until } => until,
            Phase::Closed { .. } | Phase::HalfOpen(_) => 0,
        };
        let overdue = self.generation.running.earliest().filter(|call| call.0 <= world.now());
        let slow_until = overdue.map_or(0, |(deadline, _)| deadline + PROTECTION_LASTS);
        let until = open_until.max(slow_until).max(self.protected_until.unwrap_or(0));
        if until == 0 { 0 } else { until.saturating_sub(world.now()) }
    }

    /// Every call that has ended or been rejected.
    pub fn calls(&self) -> u64 {
        let Totals { successes, failures, ignored, rejections, .. } = self.totals;
        successes + failures + ignored + rejections.iter().sum::<u64>()
    }
}
