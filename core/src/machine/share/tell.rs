//! What this member has to tell the others, and when.

use std::sync::Arc;

use super::follow::{draw, spread};
use super::{Evidence, Failing, Machine, Moment, Opening, Share, Told};
use crate::clock::{MILLISECOND, Nanos};
use crate::explanation::Explanation;
use crate::machine::{Phase, World};
use crate::state::State;

/// A failure is kept back for this long, since on a busy member a success mostly follows it.
pub(super) const GATHERING: Moment = 10 * MILLISECOND as Moment;
/// How often a member says that its probe is still running.
const PROBE_REMINDER: Moment = 500 * MILLISECOND as Moment;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Priority {
    /// It may wait, so that background errors cost the store little.
    Routine,
    Urgent,
    /// It is urgent, and is also kept for members that join later.
    Lasting,
}

/// An order by hand that the fleet has yet to hear of.
#[derive(Clone, Copy, Debug)]
pub(crate) struct GivenOrder {
    pub state: State,
    pub period: Nanos,
    pub(super) at: Moment,
    pub age: Nanos,
    /// The stamp of the latest order that was known when it was given.
    pub after: u64,
}

#[derive(Debug, Default)]
pub(crate) struct Update {
    pub order: Option<GivenOrder>,
    pub evidence: Option<(Evidence, Priority)>,
    /// For the opening in that evidence.
    pub explanation: Option<Arc<Explanation>>,
    /// It has routine evidence, and was not allowed to give it.
    pub is_waiting: bool,
    /// It wants to hear again what the store keeps of its circuit.
    pub wants_replay: bool,
    pub next_in: Option<Nanos>,
}

impl Share {
    pub(super) fn latest_success(&self) -> Option<Moment> {
        self.own.successes.ended.max(self.others.successes.ended)
    }

    /// After an opening of its own, for which no randomness was at hand.
    pub(super) fn draw_turn(&mut self, world: &impl World) {
        if let (Some(Opening { at, period, .. }), None) = (self.opening, self.turn.comes_at) {
            self.turn.delay = draw(spread(period), world);
            self.turn.comes_at = Some(at + period as Moment + self.turn.delay);
        }
    }

    /// How many processes are failing. One that joined late may know of some only by hearsay.
    fn votes(&self) -> u32 {
        let own = Some(Failing::at(Moment::MAX));
        let counted = self.others.pool(own, self.latest_success()).map_or(1, |it| it.processes);
        let openings = self.others.iter().filter_map(|other| other.evidence.opening);
        let heard = openings.filter(|it| !self.is_refuted(it.cause())).map(|it| it.votes);
        heard.fold(counted, u32::max)
    }
}

impl Machine {
    /// Gives what is new. It is given only once, so the fleet must keep it until it is sent.
    pub fn poll(&mut self, allows_routine: bool, world: &impl World) -> Update {
        let now = world.now() as Moment;
        // It is being polled, so it need not ask to be.
        self.share.iter_mut().for_each(|share| share.polled_at = Some(Moment::MIN));
        self.weigh(world);
        let evidence = self.evidence(now);
        let priority = self.priority(&evidence, now);
        let is_waiting = priority == Some(Priority::Routine) && !allows_routine;
        let priority = priority.filter(|_| !is_waiting);
        let Some(share) = &mut self.share else { return Update::default() };
        share.due = None;
        if priority.is_some() {
            share.others.add_successes(&evidence);
            share.told = Told {
                failing: evidence.failing,
                refuted: evidence.refuted,
                votes: evidence.opening.map_or(0, |opening| opening.votes),
                probing_at: evidence.probing.then_some(now),
                probes_passed: evidence.probes_passed,
            };
        }
        let order = share.given_order.take();
        let wants_replay = std::mem::take(&mut share.wants_replay);
        let next = self.next_poll(now);
        self.share.iter_mut().for_each(|share| share.polled_at = next);
        Update {
            order: order.map(|order| GivenOrder { age: (now - order.at).max(0) as Nanos, ..order }),
            evidence: priority.map(|priority| (evidence.moved(now, 0), priority)),
            explanation: evidence.opening.and_then(|_| self.explanation()),
            is_waiting,
            wants_replay,
            next_in: next.map(|at| (at - now).max(0) as Nanos),
        }
    }

    fn evidence(&self, now: Moment) -> Evidence {
        let Some(share) = &self.share else { return Evidence::default() };
        let (probing, probes_passed) = match &self.phase {
            Phase::HalfOpen(trial) => (!trial.slots.is_empty(), trial.passed.len() as u32),
            _ => (false, 0),
        };
        let opening = share.opening.filter(|_| !share.standing.refuted);
        Evidence {
            successes: share.own.successes,
            // A rule that counts a rate can be met just after a success.
            failing: self.own_failing(now).or(share.opening.map(|it| Failing::at(it.since))),
            opening: opening.map(|it| Opening { votes: share.votes(), ..it }),
            refuted: share.standing.refuted,
            probing: probing && !share.standing.refuted,
            first_probe: share.turn.first_probe,
            probes_passed,
        }
    }

    fn priority(&self, evidence: &Evidence, now: Moment) -> Option<Priority> {
        let Share { told, due, quorum, .. } =
            &**self.share.as_ref().filter(|_| !self.config.shadow)?;
        let has_quorum =
            evidence.opening.is_some_and(|it| it.votes >= *quorum && told.votes < *quorum);
        let is_urgent = evidence.refuted != told.refuted
            || evidence.probes_passed != told.probes_passed
            || told
                .probing_at
                .map_or(evidence.probing, |at| !evidence.probing || now >= at + PROBE_REMINDER);
        let is_routine = evidence.failing != told.failing
            && evidence.failing.is_some_and(|failing| now >= failing.first + GATHERING)
            && (evidence.refuted || self.state() == State::Closed);
        let reasons = [
            (has_quorum, Priority::Lasting),
            (is_urgent, Priority::Urgent),
            (is_routine, Priority::Routine),
        ];
        reasons.into_iter().find_map(|(holds, priority)| holds.then_some(priority)).max(*due)
    }

    pub(super) fn next_poll(&self, now: Moment) -> Option<Moment> {
        let share = self.share.as_ref()?;
        let is_due = self.priority(&self.evidence(now), now) > Some(Priority::Routine);
        let gathered = share.own.failures.map(|it| it.first + GATHERING).filter(|&at| at > now);
        let overdue = self.patience().and_then(|patience| share.own.next_change(patience, now));
        // The end of a period is left for the next call to notice, as it is without a fleet.
        let deadline =
            self.next_deadline_at().filter(|_| !matches!(self.phase, Phase::Open { .. }));
        let moments = [
            is_due.then_some(now),
            gathered,
            overdue,
            deadline.map(|at| at as Moment),
            share.opens_at,
            share.testifies_at,
            share.told.probing_at.map(|at| at + PROBE_REMINDER),
        ];
        moments.into_iter().flatten().min()
    }
}
