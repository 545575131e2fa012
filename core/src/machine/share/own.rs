//! What this member has seen of the service.

use super::evidence::{Failing, Moment, Successes};
use crate::ticket::Serial;

const MOST_TIMED: usize = 32;

#[derive(Debug)]
struct Timed {
    serial: Serial,
    start: Moment,
    answered: bool,
}

/// How long a call may wait for an answer.
#[derive(Clone, Copy)]
pub(super) struct Patience {
    pub overdue_after: Moment,
    pub hung_after: Moment,
}

/// The calls from one sample to the next, which are only counted.
#[derive(Clone, Copy, Debug)]
pub(super) struct Stretch {
    pub sample: Serial,
    /// They all began before this.
    pub ends: Moment,
    /// The calls in flight that are not among them.
    pub others_in_flight: u64,
}

#[derive(Debug, Default)]
pub(super) struct Own {
    pub successes: Successes,
    /// Those that have ended since the last success.
    pub failures: Option<Failing>,
    /// The calls in flight whose start is known, oldest first.
    timed: Vec<Timed>,
    /// The latest. A worker that blocks makes no call after the one that hangs, and so no sample.
    pub stretch: Option<Stretch>,
}

impl Own {
    pub fn start(&mut self, serial: Serial, start: Moment) {
        if self.timed.len() < MOST_TIMED {
            self.timed.push(Timed { serial, start, answered: false });
        }
    }

    pub fn answer(&mut self, serial: Serial) {
        self.timed.iter_mut().for_each(|call| call.answered |= call.serial == serial);
    }

    pub fn end(&mut self, serial: Serial, succeeded: bool) {
        if let Some(stretch) = self.stretch.as_mut().filter(|stretch| stretch.sample == serial) {
            stretch.others_in_flight = stretch.others_in_flight.saturating_sub(1);
        }
        let Some(index) = self.timed.iter().position(|call| call.serial == serial) else { return };
        let call = self.timed.remove(index);
        if succeeded {
            self.successes.began = self.successes.began.max(Some(call.start));
            // Those that began before it can no longer prove anything.
            self.timed.drain(..index);
        }
    }

    pub fn fail(&mut self, at: Moment, lengthens_streak: bool) {
        let this = Failing { calls: lengthens_streak.into(), ..Failing::at(at) };
        self.failures = Some(self.failures.map_or(this, |before| before.and(this)));
    }

    pub fn forget_trouble(&mut self) {
        (self.failures, self.timed, self.stretch) = Default::default();
    }

    pub fn failing(
        &self,
        patience: Option<Patience>,
        in_flight: u64,
        now: Moment,
    ) -> Option<Failing> {
        let untimed = self.stretch.filter(|stretch| in_flight > stretch.others_in_flight);
        let overdue = self.waiting().chain(untimed.map(|it| it.ends)).filter_map(|start| {
            let Patience { hung_after, .. } =
                patience.filter(|it| now - start >= it.overdue_after)?;
            let hung = now - start >= hung_after;
            // Answers that were on their way when it began say nothing against it.
            let at = start + hung_after / 3;
            Some(Failing { hung_after: Some(hung_after as u64), hung, ..Failing::at(at) })
        });
        overdue.chain(self.failures).reduce(Failing::and)
    }

    /// When time alone next changes what [`failing`](Self::failing) gives.
    pub fn next_change(&self, patience: Patience, now: Moment) -> Option<Moment> {
        let waits = [patience.overdue_after, patience.hung_after];
        let starts = self.waiting().chain(self.stretch.map(|stretch| stretch.ends));
        starts.flat_map(|start| waits.map(|wait| start + wait)).filter(|&at| at > now).min()
    }

    /// The starts of the calls that nothing has answered since.
    fn waiting(&self) -> impl Iterator<Item = Moment> {
        let answered = self.timed.iter().rposition(|call| call.answered).map_or(0, |at| at + 1);
        self.timed[answered..].iter().map(|call| call.start)
    }
}
