#![cfg(feature = "metrics")]

use caudao::Breaker;
use metrics_exporter_prometheus::PrometheusBuilder;

#[test]
fn names_stay_text_and_a_breaker_counts_once() {
    let recorder = PrometheusBuilder::new().build_recorder();
    let breaker = Breaker::builder("a \"b\"\nc").max_concurrent(8).build().unwrap();
    let _in_flight = breaker.acquire().unwrap();
    for calls in 1..=2 {
        breaker.acquire().unwrap().success();
        metrics::with_local_recorder(&recorder, || match calls {
            1 => caudao::metrics::record([&breaker, &breaker]),
            _ => caudao::metrics::record_all(),
        });

        let page = recorder.handle().render();
        let line = format!(r#"caudao_calls_total{{name="a \"b\"\nc",outcome="success"}} {calls}"#);
        assert!(page.lines().any(|shown| shown == line), "{page}");
        assert!(page.contains("# TYPE caudao_unhealthy_seconds gauge"), "{page}");
        assert!(page.contains("# HELP caudao_opened_total Times"), "{page}");
        assert_eq!(page.lines().filter(|line| line.starts_with("caudao_")).count(), 17);
        for (gauge, value) in [("in_flight", 1), ("concurrency_limit", 8)] {
            let line = format!(r#"caudao_{gauge}{{name="a \"b\"\nc"}} {value}"#);
            assert!(page.lines().any(|shown| shown == line), "{page}");
        }
    }
}
