//! Layers for tower services.
//!
//! [`BreakerLayer`] is for HTTP and gRPC clients, such as hyper's and tonic's. It keeps a breaker
//! for each origin, and judges statuses and bodies. [`GuardLayer`] puts one breaker in front of any
//! other service. Put a timeout beneath either, and retries and redirects above it.
//!
//! Both box the inner service's error, as tower's own layers do, and end with an
//! [`Error<BoxError>`](crate::Error).

pub(crate) mod body;
mod future;
mod grpc;
mod guard;
mod layer;

use crate::api::call_error::CallError;
use crate::api::error::Error;
pub use body::Body;
pub use future::ResponseFuture;
pub use guard::{Classifier, GuardFuture, GuardLayer, GuardService, Plain};
pub use layer::{BreakerLayer, BreakerService};

/// The same type as `tower::BoxError`.
pub type BoxError = Box<dyn std::error::Error + Send + Sync>;

/// For an error that is no call's result.
fn inner_error(error: impl Into<BoxError>) -> Error<BoxError> {
    BoxError::remember_type();
    Error::Inner(error.into())
}
