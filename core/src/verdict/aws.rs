//! The codes that AWS's SDKs retry in their standard mode. Any other is judged by its HTTP status.

use super::Table;
use super::Verdict::{Failure, Throttled};

pub(super) const CODES: Table = &[
    (
        Throttled,
        &[
            "BandwidthLimitExceeded",
            "EC2ThrottledException",
            "LimitExceededException",
            "PriorRequestNotComplete",
            "ProvisionedThroughputExceededException",
            "RequestLimitExceeded",
            "RequestThrottled",
            "RequestThrottledException",
            "SlowDown",
            "ThrottledException",
            "Throttling",
            "ThrottlingException",
            "TooManyRequestsException",
            "TransactionInProgressException",
        ],
    ),
    // These come with the status 400.
    (Failure, &["IDPCommunicationError", "RequestTimeout", "RequestTimeoutException"]),
];
