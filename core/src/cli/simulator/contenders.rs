//! The settings that are compared.

use std::time::Duration;

use crate::options::Options;

pub(crate) struct Contender {
    pub label: &'static str,
    pub options: Options,
}

pub(crate) fn ours() -> [Contender; 3] {
    [
        Contender { label: "no breaker", options: Options::new().consecutive_failures(u32::MAX) },
        Contender { label: "caudao default", options: Options::new() },
        Contender { label: "caudao classic", options: Options::new().consecutive_failures(5) },
    ]
}

/// Our engine, set as near as it goes to other libraries' documented defaults.
pub(crate) fn baselines() -> [Contender; 5] {
    let seconds = Duration::from_secs;
    let rate = |share, least| Options::new().failure_rate(share).min_calls(least);
    [
        // opossum needs more than half, and no least number of calls.
        ("opossum's defaults", rate(0.5001, 1).window(seconds(10)).open_for(seconds(30))),
        (
            "Resilience4j's defaults",
            rate(0.5, 100).window_calls(100).open_for(seconds(60)).probes(10),
        ),
        ("Polly's defaults", rate(0.1, 100).window(seconds(30)).open_for(seconds(5))),
        ("pybreaker's defaults", Options::new().consecutive_failures(5).open_for(seconds(60))),
        (
            "interlock-cb's defaults",
            rate(0.5, 10).window_calls(100).open_for(seconds(60)).probes(10),
        ),
    ]
    .map(|(label, options)| Contender { label, options })
}
