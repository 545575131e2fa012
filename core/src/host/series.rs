//! The metrics that every language exports, and their values for a breaker.

use std::collections::BTreeMap;

use crate::state::{RejectReason, State};
use crate::stats::Stats;

/// How a metric behaves, and so how several breakers or processes of one name add up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MetricKind {
    /// A counter. Its values add.
    Counter,
    /// A gauge that counts breakers or calls. Its values add.
    Census,
    /// A gauge in seconds. The largest value stands for all.
    Seconds,
}

/// One metric. Every sample of it also has the label `name`.
#[derive(Debug)]
pub struct Metric {
    /// Its name in Prometheus.
    pub name: &'static str,
    /// One sentence on what it measures.
    pub help: &'static str,
    /// How it behaves.
    pub kind: MetricKind,
    /// Its second label, if it has one.
    pub label: Option<&'static str>,
    /// The second label's values, one for each series. Without that label, one empty string.
    pub label_values: &'static [&'static str],
}

macro_rules! spellings {
    ($words:ty) => {{
        let mut spellings = [""; <$words>::ALL.len()];
        let mut index = 0;
        while index < spellings.len() {
            spellings[index] = <$words>::ALL[index].as_str();
            index += 1;
        }
        spellings
    }};
}

/// Every metric. A [`Reading`] has their series in this order.
pub const METRICS: [Metric; 7] = [
    Metric {
        name: "caudao_state",
        help: "Breakers of this name that are in this state.",
        kind: MetricKind::Census,
        label: Some("state"),
        label_values: &spellings!(State),
    },
    Metric {
        name: "caudao_calls_total",
        help: "Calls that ran, by outcome.",
        kind: MetricKind::Counter,
        label: Some("outcome"),
        label_values: &["success", "failure", "ignored"],
    },
    Metric {
        name: "caudao_rejections_total",
        help: "Calls that were rejected, by reason.",
        kind: MetricKind::Counter,
        label: Some("reason"),
        label_values: &spellings!(RejectReason),
    },
    Metric {
        name: "caudao_opened_total",
        help: "Times that the circuit has opened.",
        kind: MetricKind::Counter,
        label: None,
        label_values: &[""],
    },
    Metric {
        name: "caudao_unhealthy_seconds",
        help: "Time since the circuit was last closed.",
        kind: MetricKind::Seconds,
        label: None,
        label_values: &[""],
    },
    Metric {
        name: "caudao_in_flight",
        help: "Calls that hold a slot of max_concurrent.",
        kind: MetricKind::Census,
        label: None,
        label_values: &[""],
    },
    Metric {
        name: "caudao_concurrency_limit",
        help: "The most calls that may be in flight, or 0 while there is no limit.",
        kind: MetricKind::Census,
        label: None,
        label_values: &[""],
    },
];

/// How many series a breaker has.
pub const SERIES: usize = State::ALL.len() + 3 + RejectReason::ALL.len() + 4;

/// Each series' metric and the value of its second label.
pub fn series() -> impl Iterator<Item = (&'static Metric, &'static str)> {
    METRICS.iter().flat_map(|metric| metric.label_values.iter().map(move |&value| (metric, value)))
}

/// The value of each series for one name.
pub type Reading = [f64; SERIES];

/// One breaker's values.
pub fn reading(stats: &Stats) -> Reading {
    let states = State::ALL.iter().map(|&state| u64::from(state == stats.state));
    let counts = states
        .chain([stats.successes, stats.failures, stats.ignored])
        .chain(stats.rejections)
        .chain([stats.opened]);
    let gauges = [
        stats.unhealthy_for.as_secs_f64(),
        stats.in_flight as f64,
        stats.limit.map_or(0.0, f64::from),
    ];
    let mut values = counts.map(|count| count as f64).chain(gauges);
    std::array::from_fn(|_| values.next().unwrap_or_default())
}

/// The readings of one scrape. Breakers that share a name become one set of series, since a
/// scrape that repeats a series is refused whole.
#[derive(Debug, Default)]
pub struct Scrape(BTreeMap<String, Reading>);

impl Scrape {
    /// Adds a breaker. Add each only once.
    pub fn add(&mut self, name: &str, stats: &Stats) {
        let totals = self.0.entry(name.to_owned()).or_default();
        for ((total, value), (metric, _)) in totals.iter_mut().zip(reading(stats)).zip(series()) {
            *total = match metric.kind {
                MetricKind::Counter | MetricKind::Census => *total + value,
                MetricKind::Seconds => total.max(value),
            };
        }
    }

    /// Each name with its values, in the order of the names.
    pub fn into_readings(self) -> impl ExactSizeIterator<Item = (String, Reading)> {
        self.0.into_iter()
    }
}
