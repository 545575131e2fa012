//! The codes that AWS's SDKs retry in their standard mode. Any other is judged by its HTTP status.

use super::Verdict::{self, Failure, Throttled};
use super::{Table, find};

const CODES: Table = &[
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
    // These come with the status 400, except that S3 can send `InternalError` with a 200.
    (
        Failure,
        &["IDPCommunicationError", "InternalError", "RequestTimeout", "RequestTimeoutException"],
    ),
];

/// On the wire, a code can have a namespace before it and a URL after it.
pub(super) fn verdict(code: &str) -> Option<Verdict> {
    let name = code.split(':').next()?.rsplit('#').next()?;
    find(CODES, |known| known == name)
}
