//! A fleet's circuit, as the command shows it.

use std::time::Duration;

use serde::Serialize;

use crate::clock::MILLISECOND;
use crate::fleet::{Millis, Order, REPORT_MEMORY, Record, Report};
use crate::state::State;

#[derive(Default)]
pub(super) struct Records {
    order: Option<Order>,
    report: Option<Report>,
}

impl Records {
    pub fn add(&mut self, record: Record) {
        match record {
            Record::Order { order, .. } => self.order = Some(order),
            Record::Report(report) => self.report = Some(report),
        }
    }

    /// What a member that joined now would be told.
    pub fn circuit(&self, name: &str, now: Millis) -> Option<Circuit> {
        let order = self.order.filter(|order| order.is_live(now));
        let is_undone =
            |report: &Report| order.is_some_and(|it| it.is_forced() || report.is_undone_by(&it));
        match self.report.as_ref().filter(|report| report.is_live(now) && !is_undone(report)) {
            Some(report) => Some(Circuit::reported(report, now)),
            // By then the report of a recovery from a trip may have expired.
            None => order
                .filter(|it| it.is_forced() || now < it.since.max(it.open_until) + REPORT_MEMORY)
                .map(|order| Circuit::ordered(name, &order, now)),
        }
    }
}

#[derive(Serialize)]
pub(super) struct Circuit {
    pub name: String,
    pub state: State,
    manual: bool,
    /// Seconds until half-open.
    pub retry_after: Option<f64>,
    /// Seconds since it last opened, closed or was forced.
    age: f64,
    pub votes: u32,
    /// Why it opened.
    pub explanation: Option<String>,
    /// The host and process id of the member that saw that.
    seen_by: Option<String>,
    /// It differs after each change.
    #[serde(skip)]
    pub version: u64,
}

impl Circuit {
    fn new(name: &str, state: State, since: Millis, open_until: Millis, now: Millis) -> Self {
        let seconds = |from: Millis, to: Millis| to.saturating_sub(from) as f64 / 1000.0;
        let is_open = state == State::Open && open_until > now;
        Self {
            name: name.to_owned(),
            state: if state == State::Open && !is_open { State::HalfOpen } else { state },
            manual: false,
            retry_after: is_open.then(|| seconds(now, open_until)),
            age: seconds(since, now),
            votes: 0,
            explanation: None,
            seen_by: None,
            version: since,
        }
    }

    pub fn ordered(name: &str, order: &Order, now: Millis) -> Self {
        Self {
            manual: order.manual,
            ..Self::new(name, order.state, order.since, order.open_until, now)
        }
    }

    fn reported(report: &Report, now: Millis) -> Self {
        let Report { name, sent_at, quorum, .. } = report;
        let Some(opening) = report.evidence.moved(0, 0).opening else {
            return Self::new(name, State::Closed, *sent_at, 0, now);
        };
        let since = sent_at.saturating_sub(opening.at.unsigned_abs() / MILLISECOND);
        let state = if opening.votes >= *quorum { State::Open } else { State::Closed };
        let until = since + opening.period / MILLISECOND;
        Self {
            votes: opening.votes,
            explanation: report.explanation.as_ref().map(ToString::to_string),
            seen_by: report.explanation.as_ref().and_then(|it| it.seen_by.clone()),
            ..Self::new(name, state, since, until, now)
        }
    }

    /// A name must not be able to break the table, steer the terminal or turn the text around.
    pub fn shown_name(&self) -> String {
        self.name.escape_debug().to_string().replace("\\'", "'").replace("\\\"", "\"")
    }

    pub fn row(&self) -> String {
        let whole = |seconds: f64| humantime::format_duration(Duration::from_secs(seconds as u64));
        let by = if self.manual { "hand" } else { "members" };
        let left = self.retry_after.map_or("-".into(), |left| whole(left.ceil()).to_string());
        let Self { state, votes, .. } = self;
        let (name, age) = (self.shown_name(), whole(self.age));
        let why = self.explanation.as_deref().unwrap_or("-");
        format!("{name}\t{state}\t{left}\t{age} ago\t{by}\t{votes}\t{why}")
    }
}
