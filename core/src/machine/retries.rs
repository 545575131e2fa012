//! Whether a call may try again. A budget keeps retries from multiplying a struggling service's load.

use super::{Machine, Totals};
use crate::clock::Nanos;
use crate::state::State;

/// The budget counts in millionths of a retry.
const WHOLE: u32 = 1_000_000;
/// So many retries can be made at once, which lets a rare failure always have its own.
const RESERVE: u32 = 50 * WHOLE;

#[derive(Debug, Default)]
pub(super) struct RetryBudget {
    /// What has been taken from the reserve, and not yet earned back.
    spent: u32,
    /// The low bits of the count of attempts when that was worked out, so that a call costs nothing.
    attempts: u32,
}

/// A retry that a wrapper would like to make.
pub(crate) struct Retry {
    pub delay: Nanos,
    /// The server's Retry-After, or zero.
    pub hint: Nanos,
    pub time_left: Nanos,
}

impl Machine {
    /// The wait before the retry, if there is to be one.
    pub fn allow_retry(&mut self, retry: &Retry) -> Option<Nanos> {
        let state = self.state();
        let admits = state.is_closed() || (self.config.shadow && state != State::ForcedOpen);
        let wait = retry.delay.max(retry.hint.min(self.config.max_retry_after));
        (admits && wait < retry.time_left && self.spend_retry()).then_some(wait)
    }

    /// Takes one retry from the budget, and says whether it had one.
    fn spend_retry(&mut self) -> bool {
        let Some(share) = self.config.retry_budget else { return true };
        let share = (f64::from(share) * f64::from(WHOLE)).round() as u32;
        let Totals { successes, failures, ignored, .. } = self.totals;
        let budget = &mut self.retry_budget;
        let attempts = (successes + failures + ignored) as u32;
        let earned = attempts.wrapping_sub(budget.attempts).saturating_mul(share);
        (budget.spent, budget.attempts) = (budget.spent.saturating_sub(earned), attempts);
        let has_one = budget.spent + WHOLE <= RESERVE;
        // The retry will be counted as an attempt, and must not earn anything by that.
        budget.spent += if has_one { WHOLE + share } else { 0 };
        has_one
    }
}
