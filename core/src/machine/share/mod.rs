//! A breaker's part in a fleet. Members tell each other what they have seen, and each decides for
//! itself. `docs/fleet.md` gives the rules in words.
#![cfg_attr(not(feature = "redis"), allow(dead_code))]

#[cfg(target_os = "unknown")]
mod absent;
mod evidence;
mod follow;
mod observe;
mod others;
mod own;
mod tell;
mod weigh;

use super::{Machine, Output};
use crate::clock::{MILLISECOND, Nanos, SECOND};
#[cfg(target_os = "unknown")]
pub(super) use absent::BoxedShare;
pub(crate) use evidence::Evidence;
use evidence::{Failing, Moment, Opening};
#[cfg(feature = "redis")]
pub(crate) use follow::{Message, Order};
pub(crate) use others::MemberId;
use others::Others;
use own::Own;
pub(crate) use tell::Priority;
#[cfg(feature = "redis")]
pub(crate) use tell::{GivenOrder, Update};

/// The fleet's thread looks for work this often, and must be woken for anything sooner.
pub(crate) const FLEET_TICK: Nanos = 250 * MILLISECOND;

/// How long a member that keeps misleading the others must stay closed to have a say again.
const PROBATION: Moment = 60 * SECOND as Moment;

/// Why the circuit is open.
#[derive(Clone, Copy, Debug)]
enum Cause {
    /// The member's own rule was met or its probe failed, after failures since this moment.
    Own(Moment),
    /// Another member's was.
    Followed(Moment),
    /// Several members' failures added up, here or elsewhere.
    Pooled(Moment),
    /// An order was given, or a saved state loaded, at this moment.
    Outside(Moment),
}

/// Whether the member's failures say anything about the service.
#[derive(Debug, Default)]
struct Standing {
    /// Others succeed where it fails.
    refuted: bool,
    /// It closed on another's word. A failure before this, and before any success, refutes it.
    unproven_until: Option<Moment>,
    /// When a verdict that it had reached alone last proved wrong.
    misled_at: Option<Moment>,
    /// That has happened twice, so even after a success an opening before this refutes it.
    on_probation_until: Option<Moment>,
}

impl Standing {
    fn note_misled(&mut self, at: Moment) {
        if self.misled_at.replace(at).is_some_and(|before| at - before < PROBATION) {
            self.on_probation_until = Some(at + PROBATION);
        }
    }

    fn note_opening(&mut self, at: Moment) {
        if Some(at) < self.on_probation_until {
            (self.refuted, self.on_probation_until) = (true, Some(at + PROBATION));
        }
        self.refuted |= Some(at) < self.unproven_until;
    }
}

/// Whose turn it is to probe.
#[derive(Debug, Default)]
struct Turn {
    /// Members that are all failing wait for different times, so that one goes first.
    comes_at: Option<Moment>,
    /// Its wait after a probe that never ends, for the same reason.
    delay: Moment,
    /// It may not probe before this.
    barred_until: Option<Moment>,
    /// The members whose failed probes it last obeyed, the latest last.
    obeyed: Vec<MemberId>,
    first_probe: Option<u64>,
}

/// What the others have been told.
#[derive(Debug, Default)]
struct Told {
    failing: Option<Failing>,
    refuted: bool,
    votes: u32,
    probing_at: Option<Moment>,
    probes_passed: u32,
}

#[cfg(not(target_os = "unknown"))]
pub(super) type BoxedShare = Box<Share>;

#[derive(Debug, Default)]
pub(super) struct Share {
    quorum: u32,
    own: Own,
    /// A call that seems to be in flight may have ended.
    is_counted_late: bool,
    others: Others,
    standing: Standing,
    cause: Option<Cause>,
    /// When a verdict last came to nothing without this member having failed.
    false_alarm_at: Option<Moment>,
    opening: Option<Opening>,
    /// The breaker's count of calls when the circuit was last closed.
    calls_before: u64,
    /// The Retry-After of the latest failure.
    hint: Nanos,
    turn: Turn,

    /// This many pooled failures call for a member that has had a success to say so.
    pool_alarm: u32,
    /// When the pooled failures open the circuit, unless someone has had a success by then.
    opens_at: Option<Moment>,
    /// When to tell of a success that the others lack, unless someone else has by then.
    testifies_at: Option<Moment>,
    /// Without the default rule no call is timed, unless it could refute a failure.
    wants_timed_call: bool,

    given_order: Option<tell::GivenOrder>,
    /// The stamp of the latest order that it knows of, and whether it is obeying that.
    order: (u64, bool),
    wants_replay: bool,

    told: Told,
    due: Option<Priority>,
    /// When the fleet's thread will next poll it, at the latest.
    polled_at: Option<Moment>,
}

impl Share {
    pub fn may_probe(&self, now: impl FnOnce() -> Nanos) -> bool {
        self.turn.barred_until.is_none_or(|until| now() as Moment >= until)
    }

    /// It may probe at once, whoever else is.
    pub fn skip_turn(&mut self) {
        (self.turn.comes_at, self.turn.barred_until) = (Some(Moment::MIN), None);
    }

    pub fn wants_timed_call(&self) -> bool {
        self.wants_timed_call
    }

    /// Forgets all that has happened, here and elsewhere.
    fn start_afresh(&mut self) {
        *self = Self {
            quorum: self.quorum,
            is_counted_late: self.is_counted_late,
            calls_before: self.calls_before,
            given_order: self.given_order,
            order: self.order,
            wants_replay: self.wants_replay,
            polled_at: self.polled_at,
            ..Self::default()
        };
    }

    /// The same, for a breaker whose counters start again.
    pub fn renew(&mut self) {
        self.start_afresh();
        self.calls_before = 0;
    }

    /// In a forked child: the parent passes on its own changes.
    pub fn disown(&mut self) {
        self.own.forget_trouble();
        (self.given_order, self.opening, self.due, self.polled_at) = Default::default();
        self.told = Told::default();
    }
}

impl Machine {
    #[cfg_attr(target_os = "unknown", allow(unreachable_code))]
    pub fn join_fleet(&mut self, quorum: u32) {
        self.share = Some(BoxedShare::new(Share { quorum, ..Share::default() }));
    }

    pub fn is_in_fleet(&self) -> bool {
        self.share.is_some()
    }

    pub fn leave_fleet(&mut self) {
        self.share = None;
    }

    /// The calls, rejected ones too, since the circuit was last closed.
    fn calls_while_open(&self) -> u64 {
        self.calls() - self.share.as_ref().map_or(0, |share| share.calls_before)
    }

    /// Has the fleet's thread poll this breaker no later than `at`.
    fn request_poll(&mut self, at: Moment, now: Moment) {
        let Some(share) = &mut self.share else { return };
        if share.polled_at.is_none_or(|planned| at < planned) {
            share.polled_at = Some(at);
            self.outputs
                .push(Output::FleetUpdate { is_urgent: at - now < 2 * FLEET_TICK as Moment });
        }
    }
}

#[cfg(test)]
#[cfg(feature = "redis")]
mod tests;
