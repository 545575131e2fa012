//! What all the evidence, taken together, means for this member.

use super::follow::draw;
use super::others::Pool;
use super::own::Patience;
use super::{Cause, Failing, Machine, Moment, Priority, Share};
use crate::clock::{MILLISECOND, Nanos, SECOND};
use crate::machine::adaptive::{Adaptive, FAILING_FOR, FEWEST};
use crate::machine::{Phase, World};
use crate::state::{Reason, State};

/// A message makes all that it tells of seem later by the time that it took to arrive.
pub(super) const USUAL_DELAY: Moment = 20 * MILLISECOND as Moment;
/// Members say nothing of their successes until one matters. Then one does within this time.
const TESTIMONY_TAKES: Nanos = 40 * MILLISECOND;
/// Pooled failures wait this long for that.
const CONFIRMATION: Moment = 80 * MILLISECOND as Moment;
/// How long quiet members' failures must go on, and how far apart overdue calls must have begun,
/// for a breaker that knows its service.
const QUIET_FAILING_FOR: Nanos = SECOND;
const OVERDUE_FOR: Nanos = 400 * MILLISECOND;
/// How long after closing on another's word a member is refuted by its own next failure.
const UNPROVEN_FOR: Moment = 10 * SECOND as Moment;
/// A member that has rejected this many calls will soon make its next.
const BUSY_CALLS: u64 = 20;
/// A member that is probing says so again and again. If it stops for this long, it has died.
const PROBE_SILENCE: Moment = 1500 * MILLISECOND as Moment;

impl Share {
    pub(super) fn is_refuted_elsewhere(&self, since: Moment) -> bool {
        self.others.successes.began > Some(since + USUAL_DELAY)
    }

    pub(super) fn is_refuted(&self, cause: Cause) -> bool {
        self.is_refuted_by_others(cause) || self.is_refuted_here(cause)
    }

    fn is_refuted_by_others(&self, cause: Cause) -> bool {
        let successes = self.others.successes;
        match cause {
            Cause::Own(since) => successes.recovered > Some(since + USUAL_DELAY),
            Cause::Outside(since) => successes.recovered > Some(since),
            Cause::Followed(since) => self.is_refuted_elsewhere(since),
            // Like any streak, it is broken by a success that ends, whenever that began.
            Cause::Pooled(since) => successes.ended > Some(since + USUAL_DELAY),
        }
    }

    fn is_refuted_here(&self, cause: Cause) -> bool {
        match cause {
            Cause::Own(_) | Cause::Outside(_) => false,
            Cause::Followed(since) => self.own.successes.began > Some(since),
            Cause::Pooled(since) => self.own.successes.ended > Some(since),
        }
    }

    /// Whether a success of its own could change what it, or another member, does.
    pub(super) fn awaits_a_success(&self) -> bool {
        self.cause.is_some() || self.wants_timed_call || self.told.refuted || self.is_accused()
    }

    /// Whether there is a verdict, or nearly one, that nobody has refuted aloud.
    fn is_accused(&self) -> bool {
        self.open_verdicts().next().is_some() || self.open_pool().is_some()
    }

    fn open_verdicts(&self) -> impl Iterator<Item = Cause> {
        let openings = self.others.iter().filter_map(|other| other.evidence.opening);
        let causes = openings.chain(self.opening).map(|opening| opening.cause());
        causes.filter(|&cause| !self.is_refuted_by_others(cause))
    }

    fn open_pool(&self) -> Option<Pool> {
        if self.others.is_empty() {
            return None;
        }
        let own = self.told.failing.filter(|_| !self.told.refuted);
        let pool = self.others.pool(own, self.others.successes.ended)?;
        let is_enough = pool.failing.calls >= self.pool_alarm || pool.hung_members >= 2;
        (is_enough && pool.processes >= 2).then_some(pool)
    }

    /// How to tell of a success of its own that the others need to know of, if it has one.
    fn testimony(&self) -> Option<Priority> {
        let ended = self.own.successes.ended.filter(|&at| Some(at) > self.others.successes.ended);
        let began = self.own.successes.began.filter(|&at| Some(at) > self.others.successes.began);
        let is_news = ended.is_some() || (began.is_some() && self.own.failures.is_none());
        if is_news && self.open_verdicts().any(|cause| self.is_refuted_here(cause)) {
            return Some(Priority::Lasting);
        }
        self.open_pool().filter(|pool| ended > Some(pool.failing.first)).map(|_| Priority::Urgent)
    }

    pub(super) fn note_closed(&mut self, now: Moment) {
        let was_followed = matches!(self.cause, Some(Cause::Followed(_) | Cause::Pooled(_)));
        if was_followed && self.own.failures.is_none() && self.turn.obeyed.is_empty() {
            self.false_alarm_at = Some(now);
        }
        self.own.forget_trouble();
        (self.cause, self.opening, self.turn, self.hint) = Default::default();
    }
}

impl Machine {
    pub(super) fn patience(&self) -> Option<Patience> {
        let others = self.share.as_ref()?.others.iter();
        let theirs = others.filter_map(|other| other.evidence.accusation()?.hung_after).max();
        let [overdue_after, hung_after] = self.adaptive.as_ref()?.patience(theirs)?;
        Some(Patience { overdue_after: overdue_after as Moment, hung_after: hung_after as Moment })
    }

    pub(super) fn own_failing(&self, now: Moment) -> Option<Failing> {
        let in_flight = self.adaptive.as_ref().map_or(0, Adaptive::in_flight);
        self.share.as_ref()?.own.failing(self.patience(), in_flight, now)
    }

    /// Draws every conclusion that is due, and asks to be polled for the next.
    pub(super) fn weigh(&mut self, world: &impl World) {
        let now = world.now() as Moment;
        let needed = self.failures_needed();
        let Some(share) = &mut self.share else { return };
        share.pool_alarm = needed.min(FEWEST as u32);
        share.others.forget_old(now);
        self.close_if_refuted(now);
        self.close_on_pooled_probes(now);
        self.open_on_pooled_failures(now);

        let (own, calls) = (self.own_failing(now), self.calls_while_open());
        let probe_timeout = self.probe_patience(own.is_some());
        let Some(share) = &mut self.share else { return };
        share.standing.refuted |= own.is_some() && Some(now) < share.standing.unproven_until;
        share.draw_turn(world);

        let probes = share.others.iter().filter(|it| it.evidence.probing);
        let probes = probes.filter(|other| share.heeds_probe(other, own.is_some(), calls));
        let ends = probes.map(|it| (it.sent + PROBE_SILENCE).min(it.probing_since + probe_timeout));
        let is_contested = share.others.iter().any(|other| other.evidence.accusation().is_some());
        let turn = share.turn.comes_at.filter(|_| is_contested);
        share.turn.barred_until = ends.max().map(|end| end + share.turn.delay).max(turn);

        let failures = share.others.iter().filter_map(|other| other.evidence.failing);
        let latest_failure = failures.chain(own).map(|failing| failing.last).max();
        share.wants_timed_call =
            self.adaptive.is_none() && latest_failure > share.own.successes.began;

        let testimony = share.testimony().filter(|_| !self.config.shadow);
        share.testifies_at = testimony
            .map(|_| share.testifies_at.unwrap_or_else(|| now + draw(TESTIMONY_TAKES, world)));
        if share.testifies_at.take_if(|at| *at <= now).is_some() {
            share.due = share.due.max(testimony);
            if testimony == Some(Priority::Lasting) {
                share.false_alarm_at = Some(now);
            }
        }
        if let Some(at) = self.next_poll(now) {
            self.request_poll(at, now);
        }
    }

    pub(super) fn close_if_refuted(&mut self, now: Moment) {
        let (own, is_busy) = (self.own_failing(now), self.calls_while_open() >= BUSY_CALLS);
        let Some(share) = &mut self.share else { return };
        let Some(cause) = share.cause else { return };
        let failed_first = own.is_some_and(|own| share.is_refuted_elsewhere(own.first));
        let closes = match share.standing.refuted {
            true => own
                .is_some_and(|own| share.others.successes.recovered > Some(own.last + USUAL_DELAY)),
            false => share.is_refuted(cause),
        };
        if let (Cause::Own(_), true, false) = (cause, failed_first, share.standing.refuted) {
            if share.others.iter().all(|other| other.evidence.failing.is_none()) {
                share.standing.note_misled(now);
            }
            // Only a probe can show that the service has come back since.
            share.standing.refuted = true;
        }
        if closes {
            share.standing.refuted = false;
            // The service may be back for all, or this member may be sick. A call will tell.
            share.standing.unproven_until = (failed_first || is_busy).then_some(now + UNPROVEN_FOR);
            // The others have yet to hear what it knows.
            if !share.is_refuted_by_others(cause) && share.opening.is_some() {
                share.due = Some(Priority::Lasting);
            }
            share.note_closed(now);
            self.recover(Reason::Fleet, now as Nanos);
        }
    }

    /// Quiet members may each have passed fewer probes than are needed.
    fn close_on_pooled_probes(&mut self, now: Moment) {
        let (Some(share), Phase::HalfOpen(trial)) = (&self.share, &self.phase) else { return };
        let theirs = share.others.iter().map(|other| other.evidence.probes_passed as usize);
        let passed = theirs.fold(trial.passed.len(), usize::saturating_add);
        if !trial.passed.is_empty() && passed >= self.probes_needed() {
            self.recover(Reason::ProbesPassed, now as Nanos);
        }
    }

    fn open_on_pooled_failures(&mut self, now: Moment) {
        let pool = self.pool_that_is_enough(now);
        let Some(share) = &mut self.share else { return };
        share.opens_at = pool.map(|_| share.opens_at.unwrap_or(now + CONFIRMATION));
        let (Some(pool), Some(_)) = (pool, share.opens_at.take_if(|at| *at <= now)) else { return };
        let hint = share.hint.min(self.config.max_retry_after);
        let period = self.shared_period(pool.failing.hung_after.is_some(), now).max(hint);
        self.explain(pool.explanation());
        self.enter(Phase::Open { until: now as Nanos + period }, Reason::Fleet, now as Nanos);
        let Some(share) = &mut self.share else { return };
        // Its own failures from before the fleet's last success are no part of this.
        share.own.failures =
            share.own.failures.and_then(|it| it.after(share.others.successes.ended));
        self.note_opening(period, now, false);
        let Some(share) = &mut self.share else { return };
        share.cause = Some(Cause::Pooled(pool.failing.first));
        if let Some(opening) = &mut share.opening {
            (opening.since, opening.pooled) = (pool.failing.first, true);
        }
    }

    /// Its own period, which cannot have allowed for a hang that it has only heard of.
    pub(super) fn shared_period(&self, is_hang: bool, now: Moment) -> Nanos {
        let least = if is_hang && self.config.fits_period() { SECOND } else { 0 };
        self.period(now as Nanos).max(least.min(self.config.periods().1))
    }

    /// How long it waits for another's probe. Once it has failed itself, that is no longer than it
    /// would wait for its own.
    fn probe_patience(&self, is_failing: bool) -> Moment {
        let knows = self.adaptive.as_ref().is_some_and(Adaptive::knows_its_service);
        match self.patience().filter(|_| knows && self.config.probe_timeout.is_none()) {
            Some(patience) if is_failing => patience.overdue_after,
            Some(patience) => patience.hung_after,
            None => self.config.probe_timeout() as Moment,
        }
    }

    /// Only a member that is failing itself reaches a verdict. The rest follow it.
    fn pool_that_is_enough(&self, now: Moment) -> Option<Pool> {
        let share =
            self.share.as_ref().filter(|it| !it.standing.refuted && !it.others.is_empty())?;
        let success = share.latest_success();
        let own =
            self.own_failing(now)?.after(success).filter(|_| self.state() == State::Closed)?;
        let pool = share.others.pool(Some(own), success)?;
        let must_last = match &self.adaptive {
            Some(rule) if rule.knows_its_service() => match pool.failing.hung_after {
                Some(_) => OVERDUE_FOR,
                None if u64::from(own.calls) < FEWEST => QUIET_FAILING_FOR,
                None => FAILING_FOR,
            },
            _ => 0,
        };
        let Failing { first, last, calls, .. } = pool.failing;
        let is_streak = calls >= self.failures_needed() && last - first >= must_last as Moment;
        let is_hang = own.hung && pool.hung_members >= 2;
        (pool.processes >= share.quorum.max(2) && (is_streak || is_hang)).then_some(pool)
    }

    /// How many failures in a row open this breaker.
    fn failures_needed(&self) -> u32 {
        let by_rate = self.config.failure_rate.map(|_| self.config.min_calls());
        let by_rule = self.adaptive.as_ref().map(|rule| rule.failures_needed() as u32);
        let limits = [self.config.consecutive_failures(), by_rate, by_rule];
        limits.into_iter().flatten().min().unwrap_or(u32::MAX)
    }
}
