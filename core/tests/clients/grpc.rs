//! Replays `tests/grpc` with the layer over tonic's channel.

use std::pin::pin;
use std::time::Duration;

use caudao::tower::{BreakerLayer, BreakerService};
use caudao::{Breaker, Options, Registry, is_rejection};
use futures_util::{FutureExt, StreamExt, stream};
use serde_json::Value;
use tonic::client::Grpc;
use tonic::transport::{Channel, Endpoint};
use tonic::{Code, Request, Status};
use tower_layer::Layer;

use crate::Raw;

fn cases() -> Vec<Value> {
    let path = std::env::var("CAUDAO_GRPC").expect("run `make test-clients-core`");
    serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap()
}

fn channel(target: &str) -> Channel {
    Endpoint::try_from(format!("http://{target}")).unwrap().connect_lazy()
}

/// Makes the call, and counts its replies in `items`.
async fn make(
    service: BreakerService<Channel>,
    call: &Value,
    items: &mut u64,
) -> Result<(), Status> {
    let messages = || stream::repeat("message".to_owned());
    let mut request = Request::new(match call["source"].as_str() {
        Some(_) => messages().take(1).chain(stream::pending()).boxed(),
        None => messages().take(2).boxed(),
    });
    request.metadata_mut().insert("script", call["script"].as_str().unwrap().parse().unwrap());
    request.set_timeout(Duration::from_secs_f64(call["deadline"].as_f64().unwrap_or(30.0)));
    let method = call["method"].as_str().unwrap();
    let (path, one) = (format!("/play/{method}").parse().unwrap(), |_| "message".to_owned());

    let mut client = Grpc::new(service);
    client.ready().await.unwrap();
    let mut replies = match method {
        "Unary" => return client.unary(request.map(one), path, Raw).await.map(|_| *items += 1),
        "ClientStream" => {
            return client.client_streaming(request, path, Raw).await.map(|_| *items += 1);
        }
        "ServerStream" => client.server_streaming(request.map(one), path, Raw).await?.into_inner(),
        _ => client.streaming(request, path, Raw).await?.into_inner(),
    };
    while replies.message().await?.is_some() {
        *items += 1;
        if call["cancel"] == true && call["items"] == *items {
            break;
        }
    }
    Ok(())
}

fn counts(breaker: &Breaker) -> [(&'static str, u64); 4] {
    let stats = breaker.stats();
    let names = ["success", "failure", "ignored", "rejected"];
    let counts = [stats.successes, stats.failures, stats.ignored, stats.rejected];
    std::array::from_fn(|at| (names[at], counts[at]))
}

async fn replay(registry: &Registry, call: &Value, name: &Value) {
    let target = format!("127.0.0.1:{}", call["port"]);
    let layer = BreakerLayer::new(registry.clone()).target(&target).unwrap();
    let breaker = registry.get(&target).unwrap();
    let (before, mut items) = (counts(&breaker), 0);
    let made = make(layer.layer(channel(&target)), call, &mut items);
    let result = if call["cancel"] == true && call["items"] == 0 {
        assert!(pin!(made).now_or_never().is_none(), "{name}");
        Ok(())
    } else {
        made.await
    };

    let expected = before.map(|(kind, count)| (kind, count + u64::from(call["counts"] == kind)));
    assert_eq!(counts(&breaker), expected, "{name}: {call}: {result:?}");
    assert_eq!(call["items"], items, "{name}: {call}");
    let code = result.as_ref().map_or_else(Status::code, |()| Code::Ok);
    // tonic's own name for a deadline that has passed is `CANCELLED`.
    if let Some(status) = call["status"].as_str()
        && !(call["deadline"].is_number() && code == Code::Cancelled)
    {
        assert_eq!(format!("{code:?}").to_uppercase(), status.replace('_', ""), "{name}: {call}");
    }
    assert_eq!(result.as_ref().is_err_and(is_rejection), call["counts"] == "rejected", "{name}");
    if call["counts"] == "rejected" {
        let outer = Breaker::builder("outer").build().unwrap();
        assert!(outer.call(|| result).is_err() && outer.stats().ignored == 1, "{name}");
    }
}

#[tokio::test]
async fn shared_cases() {
    let (cases, minute) = (cases(), Duration::from_secs(60));
    assert!(!cases.is_empty());
    for case in &cases {
        let options = Options::new().open_for(minute).cancel_counts_after(minute);
        let registry = Registry::new(options).unwrap();
        // tonic's request streams hold messages, and not results, so they cannot fail.
        for call in case["calls"].as_array().unwrap().iter().filter(|it| it["source"] != "fails") {
            replay(&registry, call, &case["name"]).await;
        }
    }
}

#[tokio::test]
async fn a_channel_is_guarded_though_it_is_given_no_target() {
    let cases = cases();
    let mut calls = cases.iter().flat_map(|case| case["calls"].as_array().unwrap());
    let call = calls.find(|call| call["script"] == "drain headers UNAVAILABLE").unwrap();
    let service = BreakerLayer::default().layer(channel(&format!("127.0.0.1:{}", call["port"])));
    for attempt in 0..6 {
        let status = make(service.clone(), call, &mut 0).await.unwrap_err();
        assert_eq!((status.code(), is_rejection(&status)), (Code::Unavailable, attempt == 5));
    }
}

/// The guide's sample needs a channel, which the core's doctests do not build.
#[tokio::test]
async fn the_guide_s_sample() -> anyhow::Result<()> {
    use tonic::client::Grpc as OrdersClient;

    let guide = include_str!("../../../docs/rust.md").split("```rust,ignore\n").nth(1).unwrap();
    let mut sample = guide.lines().take_while(|line| *line != "```");
    assert!(sample.all(|line| include_str!("grpc.rs").contains(line)));
    let channel = channel(&std::net::TcpListener::bind("127.0.0.1:0")?.local_addr()?.to_string());

    let channel = BreakerLayer::default().target("orders:50051")?.layer(channel);
    let orders = OrdersClient::new(channel);

    for attempt in 0..6 {
        let mut orders = orders.clone();
        let call = tokio::spawn(async move {
            orders.ready().await.unwrap();
            orders.unary(Request::new(String::new()), "/s/Get".parse().unwrap(), Raw).await
        });
        assert_eq!(is_rejection(&call.await?.unwrap_err()), attempt == 5);
    }
    Ok(())
}
