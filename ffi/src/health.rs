//! The summary of a host's live breakers, which it lists itself.

use std::sync::Arc;

use caudao::host::HealthCheck;

use crate::engine::NativeEngine;
use crate::records::nanos;

#[derive(uniffi::Record)]
pub struct NativeHealth {
    healthy: bool,
    total: u64,
    open: u64,
    breakers: Vec<NativeBreakerHealth>,
}

#[derive(uniffi::Record)]
pub struct NativeBreakerHealth {
    name: String,
    state: String,
    shadow: bool,
    retry_after_nanos: Option<i64>,
    unhealthy_for_nanos: i64,
    explanation: Option<String>,
}

/// It may leave events waiting on any of the engines.
#[uniffi::export]
fn check_health(engines: Vec<Arc<NativeEngine>>) -> NativeHealth {
    let mut check = HealthCheck::default();
    engines.iter().for_each(|engine| check.add(&engine.0));
    let health = check.finish();
    let breakers = health.breakers.into_iter().map(|breaker| NativeBreakerHealth {
        name: breaker.name,
        state: breaker.state.to_string(),
        shadow: breaker.shadow,
        retry_after_nanos: breaker.retry_after.map(nanos),
        unhealthy_for_nanos: nanos(breaker.unhealthy_for),
        explanation: breaker.explanation.map(|it| it.to_string()),
    });
    NativeHealth {
        healthy: health.healthy,
        total: health.total,
        open: health.open,
        breakers: breakers.collect(),
    }
}
