//! Keeping the evidence on which the circuit opened.

use std::sync::Arc;
use std::time::Duration;

use super::adaptive::Verdict;
use super::{Machine, Phase, World};
use crate::clock::Nanos;
use crate::explanation::{Explanation, Failure};
use crate::options::WindowSize;
use crate::state::{Reason, Rule, State};

impl Machine {
    /// Why the circuit is not closed.
    pub fn explanation(&self) -> Option<Arc<Explanation>> {
        self.explanation.clone()
    }

    /// Call this before entering the state that it explains.
    pub(super) fn explain(&mut self, mut explanation: Explanation) {
        if explanation.calls > 0 {
            let own = self.last_failure.as_deref().cloned();
            explanation.last_failure = explanation.last_failure.or(own);
        }
        self.explanation = Some(Arc::new(explanation));
    }

    /// The default rule and the fleet know more than the reason tells, and have explained already.
    pub(super) fn explain_transition(&mut self, to: State, reason: Reason, at: Nanos) {
        match reason {
            _ if to.is_closed() => (self.explanation, self.last_failure) = (None, None),
            Reason::Manual => self.explain(Explanation::bare(Rule::Manual)),
            Reason::Restored => self.explain(Explanation::bare(Rule::Restored)),
            Reason::ConsecutiveFailures => self.explain(self.streak_evidence(at)),
            Reason::FailureRate => self.explain(self.window_evidence()),
            Reason::ProbeFailed => {
                let Some(explanation) = self.explanation.as_mut().map(Arc::make_mut) else {
                    return;
                };
                explanation.failed_probes = explanation.failed_probes.saturating_add(1);
                explanation.last_failure = self.last_failure.as_deref().cloned();
            }
            Reason::OpenElapsed | Reason::ProbesPassed | Reason::Adaptive | Reason::Fleet => {}
        }
    }

    pub(super) fn explain_verdict(&mut self, verdict: Verdict, at: Nanos) {
        let streak = self.streak_evidence(at);
        let mut hang = self.adaptive.as_ref().and_then(|rule| rule.hang_evidence(verdict, at));
        // Its count includes the failures from before the first call that was timed.
        if let Some(hang) = hang.as_mut().filter(|_| verdict == Verdict::Hung && streak.calls > 0) {
            hang.lasted = hang.lasted.max(streak.lasted);
        }
        self.explain(hang.unwrap_or(streak));
    }

    fn streak_evidence(&self, at: Nanos) -> Explanation {
        let streak = self.generation.streak;
        let lasted = Duration::from_nanos(at.saturating_sub(self.generation.streak_began));
        Explanation::new(Rule::ConsecutiveFailures, streak, streak, lasted)
    }

    fn window_evidence(&self) -> Explanation {
        let window = self.generation.window.tally();
        let lasted = match self.config.window() {
            Some(WindowSize::Time(span)) => Duration::from_nanos(span),
            _ => Duration::ZERO,
        };
        Explanation::new(Rule::FailureRate, window.failures, window.calls, lasted)
    }

    /// Whether the failures so far may yet open the circuit with no further one. Then there would
    /// be no error at hand to describe, so the latest is described now.
    #[inline(always)]
    pub fn may_open_later(&self) -> bool {
        (self.share.is_some() || self.adaptive.as_ref().is_some_and(|rule| rule.waits_to_open()))
            && matches!(self.phase, Phase::Closed { .. })
    }

    pub fn describe_failure(&mut self, failure: &Failure, world: &impl World) {
        match &mut self.explanation {
            Some(explanation) if explanation.last_failure.as_ref() != Some(failure) => {
                Arc::make_mut(explanation).last_failure = Some(failure.clone());
                self.share_explanation(world);
            }
            // A success has come since.
            None if self.generation.streak == 0 => return,
            _ => {}
        }
        self.last_failure = Some(Box::new(failure.clone()));
    }
}
