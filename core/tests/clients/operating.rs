//! tracing-opentelemetry and config-rs, which need no server.

use caudao::{Breaker, Options, Setting};
use opentelemetry::KeyValue;
use opentelemetry::trace::TracerProvider;
use opentelemetry_sdk::trace::{InMemorySpanExporter, SdkTracerProvider};
use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

#[test]
fn a_change_of_state_and_a_rejection_show_on_the_active_span() {
    let exporter = InMemorySpanExporter::default();
    let provider = SdkTracerProvider::builder().with_simple_exporter(exporter.clone()).build();
    let filter = Targets::new().with_default(Level::INFO).with_target("caudao", Level::DEBUG);
    let layer = tracing_opentelemetry::layer().with_tracer(provider.tracer("shop"));
    // Global, because other tests reach the same call sites from other threads.
    tracing_subscriber::registry().with(layer.with_filter(filter)).init();

    let breaker = Breaker::builder("db").build().unwrap();
    tracing::info_span!("checkout").in_scope(|| {
        (0..6).for_each(|_| drop(breaker.call(|| Err::<(), _>("hunter2"))));
    });

    let spans = exporter.get_finished_spans().unwrap();
    let events = &spans.iter().find(|span| span.name == "checkout").unwrap().events.events;
    let has = |name, pair| events.iter().any(|it| it.name == name && it.attributes.contains(&pair));
    assert!(has("caudao.state_change", KeyValue::new("caudao.to_state", "open")), "{events:?}");
    assert!(has("caudao.state_change", KeyValue::new("caudao.failures", 5)), "{events:?}");
    assert!(has("caudao.rejected", KeyValue::new("caudao.breaker", "db")), "{events:?}");
    assert!(!format!("{events:?}").contains("hunter2"));
}

#[test]
fn config_rs_gives_options_from_the_environment() {
    let variables = [("DB_PROBES", "3"), ("DB_OPEN_FOR", "250ms"), ("DB_SHADOW", "true")];
    let variables = variables.map(|(key, value)| (key.to_owned(), value.to_owned()));
    let environment = config::Environment::with_prefix("DB").source(Some(variables.into()));
    let config = config::Config::builder().add_source(environment).build().unwrap();

    let options = config.try_deserialize::<Options>().unwrap();
    let options = Breaker::builder("db").options(options).build().unwrap().options();
    assert_eq!(options.get("probes"), Some(Setting::Count(3)));
    assert_eq!(options.get("open_for").unwrap().to_string(), "250ms");
    assert_eq!(options.get("shadow"), Some(Setting::Flag(true)));
}
