//! Taking in the others' messages and orders, and opening on their word.

use std::sync::Arc;

use super::evidence::{Evidence, Opening, Successes};
use super::others::Other;
use super::weigh::USUAL_DELAY;
use super::{Cause, Machine, MemberId, Moment, Priority, Share};
use crate::clock::{MILLISECOND, Nanos, SECOND};
use crate::explanation::Explanation;
use crate::machine::{Phase, World};
use crate::state::{Reason, Rule, State};

/// A period that ended longer ago than this says nothing about the service now.
const STALE_AFTER: Moment = 60 * SECOND as Moment;
/// How long a false alarm, or a refuted member, shows that some members cannot be believed.
const DISTRUST_LASTS: Moment = 60 * SECOND as Moment;
/// A member that is failing too obeys this many others before it obeys the same one again.
const PROBERS_REMEMBERED: usize = 4;
/// The members' turns to probe are spread over a third of the period, within these bounds.
const SPREADS: [Nanos; 2] = [100 * MILLISECOND, SECOND];

/// A member's evidence, as it was sent `age` ago.
#[derive(Clone, Debug)]
pub(crate) struct Message {
    pub from: MemberId,
    pub sequence: u64,
    pub evidence: Evidence,
    /// Why it opened. No decision depends on this.
    pub explanation: Option<Arc<Explanation>>,
    pub age: Nanos,
}

/// The order by hand that stands.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Order {
    /// Later orders have higher ones.
    pub stamp: u64,
    /// None if the order is over, and only proves that no earlier one stands.
    pub state: Option<State>,
    pub period: Nanos,
    pub age: Nanos,
}

/// A share of a wait. Few members draw a small one, so that one is clearly first, be they three
/// or a thousand.
pub(super) fn draw(wait: Nanos, world: &impl World) -> Moment {
    (wait as f64 * (1.0 + (1.0 - world.random()).ln() / 7.0).max(0.0)) as Moment
}

pub(super) fn spread(period: Nanos) -> Nanos {
    (period / 3).clamp(SPREADS[0], SPREADS[1])
}

impl Share {
    /// Whether another member's probe speaks for this one. A member with no failure of its own
    /// heeds only its like, and none that is much busier, so that sick ones cannot keep it from
    /// ever trying. `calls` are its own since the circuit opened.
    pub(super) fn heeds_probe(&self, other: &Other, is_failing: bool, calls: u64) -> bool {
        let is_trusted = match is_failing {
            true => !self.turn.obeyed.contains(&other.id),
            false => other.evidence.first_probe.is_some_and(|theirs| theirs <= 3 * (calls + 1)),
        };
        is_trusted && !other.evidence.refuted
    }

    /// While some member fails where others succeed, so may any that has not succeeded since.
    fn believes(&self, evidence: &Evidence, now: Moment) -> bool {
        // Sick processes that come and go do not live to be refuted.
        let false_alarm = self.false_alarm_at.filter(|at| now - at < DISTRUST_LASTS);
        if evidence.successes.ended.is_none()
            && false_alarm.is_some_and(|at| self.own.successes.ended > Some(at))
        {
            return false;
        }
        let refuted = self.others.iter().filter(|it| now - it.sent < DISTRUST_LASTS);
        let split_since =
            refuted.filter_map(|it| it.evidence.failing.filter(|_| it.evidence.refuted));
        split_since.map(|it| it.first).min().is_none_or(|since| {
            // Closing on another's word forgets the failures, so that moment counts too.
            let since = self.others.successes.recovered.map_or(since, |at| at.min(since));
            let Successes { ended, recovered, .. } = evidence.successes;
            ended.max(recovered.map(|at| at + USUAL_DELAY)) >= Some(since)
        })
    }
}

impl Machine {
    pub fn hear(&mut self, message: Message, world: &impl World) {
        let now = world.now() as Moment;
        let is_forced = matches!(self.phase, Phase::ForcedOpen | Phase::ForcedClosed);
        let Some(share) = self.share.as_deref_mut().filter(|_| !is_forced) else { return };
        let Message { from: id, sequence, .. } = message;
        let sent = now - message.age as Moment;
        let evidence = message.evidence.moved(0, sent);
        let other = Other { id, sequence, sent, evidence, probing_since: sent };
        let Some(before) = share.others.record(other, share.quorum) else { return };
        self.close_if_refuted(now);
        if let Some(opening) = evidence.opening {
            let is_new = before.opening.is_none_or(|known| known.number != opening.number);
            if self.would_follow(id, &opening, is_new, now) {
                let is_hang = evidence.failing.is_some_and(|it| it.hung_after.is_some());
                self.follow(id, &opening, is_hang, message.explanation, world);
            }
        }
        self.weigh(world);
    }

    fn would_follow(&self, id: MemberId, opening: &Opening, is_new: bool, now: Moment) -> bool {
        let Some(share) = &self.share else { return false };
        let Some(other) = share.others.iter().find(|other| other.id == id) else { return false };
        let is_failing = self.own_failing(now).is_some();
        let is_heeded = match &self.phase {
            Phase::Closed { .. } => {
                // Members that open at the same moment have yet to count each other.
                let failing = share.others.pool(None, share.latest_success());
                opening.votes.max(failing.map_or(0, |pool| pool.processes)) >= share.quorum
                    && (is_failing || share.believes(&other.evidence, now))
            }
            // Its own probe is about to say more.
            Phase::HalfOpen(trial) if !trial.slots.is_empty() => false,
            // Members that open together do not lengthen each other's period.
            Phase::Open { .. } if !opening.probed => false,
            _ => is_new && share.heeds_probe(other, is_failing, self.calls_while_open()),
        };
        is_heeded && !other.evidence.refuted && !share.is_refuted(opening.cause())
    }

    fn follow(
        &mut self,
        id: MemberId,
        opening: &Opening,
        is_hang: bool,
        explanation: Option<Arc<Explanation>>,
        world: &impl World,
    ) {
        let now = world.now() as Moment;
        let (was_closed, doublings) = (self.state() == State::Closed, self.doublings);
        self.doublings = opening.doublings;
        // Another's Retry-After may have come from its own proxy, so only its own counts.
        let hint = self.share.as_ref().map_or(0, |it| it.hint.min(self.config.max_retry_after));
        let period = opening.period.min(self.shared_period(is_hang, now).max(hint));
        let is_failing = self.own_failing(now).is_some();
        let is_late = match self.phase {
            Phase::Open { until } => opening.at + (period as Moment) <= until as Moment,
            _ => now - (opening.at + period as Moment) > STALE_AFTER,
        };
        if is_late {
            self.doublings = doublings;
            return;
        }
        if was_closed {
            let unsaid = || Arc::new(Explanation::bare(Rule::ConsecutiveFailures));
            self.explanation = Some(explanation.unwrap_or_else(unsaid));
        }
        self.open_for_fleet(opening.at, period, is_failing, world);
        let Some(share) = self.share.as_deref_mut() else { return };
        (share.cause, share.opening) = (Some(opening.cause()), None);
        // It is no longer alone in failing.
        share.standing.refuted = false;
        if !was_closed {
            share.turn.obeyed.push(id);
            share.turn.obeyed.drain(..share.turn.obeyed.len().saturating_sub(PROBERS_REMEMBERED));
        }
    }

    /// Members with no failure of their own take their turns just before the period ends, and the
    /// others just after. So if some are sick, the healthy go first.
    fn open_for_fleet(&mut self, from: Moment, period: Nanos, goes_late: bool, world: &impl World) {
        let (now, end, spread) = (world.now(), from + period as Moment, spread(period));
        let delay = draw(spread, world);
        let turn = end + delay - if goes_late { 0 } else { spread as Moment };
        let time_left = (end.min(turn) - now as Moment).max(0);
        self.enter(Phase::resumed(State::Open, time_left as Nanos, now), Reason::Fleet, now);
        if let Some(share) = &mut self.share {
            (share.turn.comes_at, share.turn.delay) = (Some(turn), delay);
        }
    }

    /// Obeys the order, unless it does already. With `is_own`, this member gave it.
    pub fn obey(&mut self, order: Order, is_own: bool, world: &impl World) {
        let (now, is_forced) =
            (world.now(), matches!(self.phase, Phase::ForcedOpen | Phase::ForcedClosed));
        let Some(share) = &mut self.share else { return };
        let is_known = share.order >= (order.stamp, true);
        share.order.0 = share.order.0.max(order.stamp);
        // One of its own is on its way, and may be later.
        if is_known || share.given_order.is_some() {
            return;
        }
        share.order.1 = true;
        if is_own {
            return;
        }
        let at = now as Moment - order.age as Moment;
        let is_over = order.age as Moment - order.period as Moment > STALE_AFTER;
        let state = match order.state {
            Some(state @ (State::ForcedOpen | State::ForcedClosed)) => state,
            Some(State::Open) if !is_over => State::Open,
            // It has seen more since.
            _ if share.own.failures.map(|it| it.first).or(share.opening.map(|it| it.since))
                > Some(at) =>
            {
                share.due = share.due.max(share.opening.map(|_| Priority::Lasting));
                return self.request_poll(now as Moment, now as Moment);
            }
            Some(State::Closed) => State::Closed,
            _ if is_forced => State::Closed,
            _ => return,
        };
        share.start_afresh();
        share.cause = (state == State::Open).then_some(Cause::Outside(at));
        self.doublings = 0;
        self.explain(Explanation::bare(Rule::Manual));
        match state {
            State::Open => self.open_for_fleet(at, order.period, false, world),
            _ => self.enter(Phase::resumed(state, 0, now), Reason::Fleet, now),
        }
    }
}

impl Opening {
    pub(super) fn cause(&self) -> Cause {
        if self.pooled { Cause::Pooled(self.since) } else { Cause::Followed(self.since) }
    }
}
