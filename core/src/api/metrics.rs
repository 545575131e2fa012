//! Breakers' series for the [`metrics`] crate.

use std::borrow::Borrow;
use std::collections::HashSet;

use metrics::{Label, counter, describe_counter, describe_gauge, gauge};

use crate::api::breaker::Breaker;
use crate::host::{METRICS, MetricKind, Scrape, series};

/// Gives the recorder the present values of [every breaker](crate::breakers). Call it just before a
/// scrape is answered, or on a timer if the exporter pushes; calls through a breaker pay nothing.
///
/// A recorder keeps a series until it is told otherwise. With a [`Registry`](crate::Registry)
/// that evicts, set the exporter's idle timeout, so that it forgets evicted breakers.
///
/// ```
/// use metrics_exporter_prometheus::PrometheusBuilder;
///
/// let prometheus = PrometheusBuilder::new().install_recorder()?;
/// let services = caudao::Registry::default();
/// services.get("payments")?.trip();
///
/// caudao::metrics::record_all();
/// assert!(prometheus.render().contains(r#"caudao_state{name="payments",state="open"} 1"#));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn record_all() {
    record(crate::api::live::breakers());
}

/// Like [`record_all`], for only these breakers, or for a registry's.
pub fn record(breakers: impl IntoIterator<Item: Borrow<Breaker>>) {
    let mut scrape = Scrape::default();
    let mut seen = HashSet::new();
    for breaker in breakers {
        let breaker = breaker.borrow();
        if seen.insert(breaker.engine().id()) {
            scrape.add(breaker.name(), &breaker.stats());
        }
    }
    for metric in &METRICS {
        match metric.kind {
            MetricKind::Counter => describe_counter!(metric.name, metric.help),
            MetricKind::Census | MetricKind::Seconds => describe_gauge!(metric.name, metric.help),
        }
    }
    for (name, reading) in scrape.into_readings() {
        let name = Label::new("name", std::sync::Arc::<str>::from(name));
        for ((metric, label_value), value) in series().zip(reading) {
            let mut labels = vec![name.clone()];
            labels.extend(metric.label.map(|label| Label::from_static_parts(label, label_value)));
            match metric.kind {
                MetricKind::Counter => counter!(metric.name, labels).absolute(value as u64),
                MetricKind::Census | MetricKind::Seconds => gauge!(metric.name, labels).set(value),
            }
        }
    }
}
