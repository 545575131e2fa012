//! The layer for any service.

use std::time::Duration;

use caudao::tower::GuardLayer;
use caudao::{Breaker, ManualClock, State, by_status, is_rejection};
use tokio::time::{Instant, sleep, timeout};
use tower::{BoxError, Layer, ServiceBuilder, ServiceExt, service_fn};

const SECOND: Duration = Duration::from_secs(1);

fn breaker() -> Breaker {
    Breaker::builder("db").clock(ManualClock::tokio()).build().unwrap()
}

async fn wait(time: Duration) -> std::io::Result<()> {
    sleep(time).await;
    Ok(())
}

#[tokio::test(start_paused = true)]
async fn it_opens_and_recovers_between_tower_s_own_layers() {
    let (inner, outer) = (breaker(), breaker());
    let service = ServiceBuilder::new()
        .layer(GuardLayer::new(outer.clone()))
        .timeout(2 * SECOND)
        .layer(GuardLayer::new(inner.clone()))
        .timeout(SECOND)
        .service_fn(wait);
    let call = |time| service.clone().oneshot(time);
    for _ in 0..5 {
        outer.reset();
        assert_eq!(call(9 * SECOND).await.unwrap_err().to_string(), "request timed out");
    }
    assert!(is_rejection(&call(Duration::ZERO).await.unwrap_err()));
    assert_eq!((outer.stats().failures, outer.stats().ignored), (5, 1));

    sleep(3 * SECOND).await;
    assert!(call(Duration::ZERO).await.is_ok());
    assert_eq!(inner.state(), State::Closed);
}

#[tokio::test(start_paused = true)]
async fn a_timeout_above_it_counts_and_the_service_need_not_be_clone() {
    let breaker = breaker();
    for patience in [SECOND / 100, 5 * SECOND] {
        let service = GuardLayer::new(breaker.clone()).layer(service_fn(wait).boxed());
        assert!(timeout(patience, service.oneshot(9 * SECOND)).await.is_err());
    }
    assert_eq!((breaker.stats().ignored, breaker.stats().failures), (1, 1));
}

#[tokio::test]
async fn by_status_is_a_classifier_for_it() {
    let breaker = breaker();
    let answer = |status: u16| async move {
        Ok::<_, BoxError>(http::Response::builder().status(status).body(())?)
    };
    let service = GuardLayer::new(breaker.clone()).classifier(by_status).layer(service_fn(answer));
    for status in [404, 429, 503] {
        assert_eq!(service.clone().oneshot(status).await.unwrap().status(), status);
    }
    let stats = breaker.stats();
    assert_eq!((stats.successes, stats.ignored, stats.failures), (1, 1, 1));
}

#[tokio::test(start_paused = true)]
async fn above_a_full_limit_only_a_rejection_does_not_wait() {
    let breaker = breaker();
    let service = ServiceBuilder::new()
        .layer(GuardLayer::new(breaker.clone()))
        .concurrency_limit(1)
        .service_fn(wait);
    let start = Instant::now();
    let call = |time| {
        let response = service.clone().oneshot(time);
        async move { (response.await.is_ok(), start.elapsed().as_secs()) }
    };
    assert_eq!(tokio::join!(call(SECOND), call(SECOND)), ((true, 1), (true, 2)));

    let meanwhile = async {
        breaker.trip();
        let rejected = call(SECOND).await;
        sleep(3 * SECOND).await;
        (rejected, call(SECOND).await)
    };
    let (_, (rejected, probe)) = tokio::join!(biased; call(5 * SECOND), meanwhile);
    assert_eq!((rejected, probe), ((false, 2), (true, 8)));
    assert_eq!((breaker.state(), breaker.stats().rejected), (State::Closed, 1));
}
