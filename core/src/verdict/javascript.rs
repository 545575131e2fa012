//! The errors of JavaScript's runtimes and clients.

use super::Table;
use super::Verdict::{Answer, CallersOwn, Failure, PoolFull, Throttled};

/// An error's `code`. One that has none is known by its `name`, or by its whole message if that
/// name is only `Error`. Unlike the names of classes, all of these outlast a minifier.
#[rustfmt::skip]
pub(super) const CODES: Table = &[
    (Failure, &[
        // The system and Node.js.
        "EAI_AGAIN", "ECONNABORTED", "ECONNREFUSED", "ECONNRESET", "EHOSTDOWN", "EHOSTUNREACH",
        "ENETDOWN", "ENETUNREACH", "ENOTFOUND", "EPIPE", "EPROTO", "ETIMEDOUT",
        "ERR_HTTP2_SESSION_ERROR", "ERR_HTTP2_STREAM_ERROR", "ERR_SOCKET_CONNECTION_TIMEOUT",
        "TimeoutError",
        // undici, which is also Node.js's fetch; axios; got.
        "UND_ERR_BODY_TIMEOUT", "UND_ERR_CONNECT_TIMEOUT", "UND_ERR_HEADERS_TIMEOUT", "UND_ERR_SOCKET",
        "ERR_NETWORK", "ERR_READING_RESPONSE_STREAM", "ERR_TOO_MANY_REDIRECTS",
        // pg, postgres.js, mysql2, ioredis and node-redis.
        "Connection terminated unexpectedly", "Query read timeout", "timeout expired",
        "CONNECT_TIMEOUT", "CONNECTION_CLOSED",
        "PROTOCOL_CONNECTION_LOST", "PROTOCOL_SEQUENCE_TIMEOUT",
        "Command timed out", "Connection is closed.", "MaxRetriesPerRequestError",
        "Connection timeout", "Socket closed unexpectedly", "The client is offline",
        // A hung server causes the very same errors as a full pool does.
        "KnexTimeoutError", "SequelizeConnectionAcquireTimeoutError",
        // Prisma: out of reach, timed out, cut off, or out of connections.
        "P1001", "P1002", "P1008", "P1017", "P2037",
    ]),
    (Answer, &[
        // Prisma: data and constraints, no such row, names, and a conflict with another transaction.
        "P2000", "P2002", "P2003", "P2004", "P2007", "P2011", "P2014", "P2020",
        "P2001", "P2015", "P2018", "P2025", "P2021", "P2022", "P2034",
        "SequelizeEmptyResultError", "SequelizeOptimisticLockError",
        // The commonest reply, for when a minifier has renamed node-redis's classes.
        "WRONGTYPE Operation against a key holding the wrong kind of value",
        // The `type` of an error event in a model's stream, which has no status.
        "invalid_request_error",
    ]),
    (Throttled, &["rate_limit_error", "rate_limit_exceeded"]),
    (PoolFull, &[
        "timeout exceeded when trying to connect", // pg
        "POOL_CONNLIMIT", "POOL_ENQUEUELIMIT",     // mysql2
        "P2024",                                   // Prisma
    ]),
    (CallersOwn, &[
        // Node.js's http, undici and fetch.
        "ERR_HTTP_INVALID_HEADER_VALUE", "ERR_INVALID_CHAR", "ERR_INVALID_HTTP_TOKEN",
        "ERR_INVALID_PROTOCOL", "ERR_INVALID_URL", "ERR_UNESCAPED_CHARACTERS",
        "UND_ERR_INVALID_ARG", "UND_ERR_NOT_SUPPORTED", "UND_ERR_REQ_CONTENT_LENGTH_MISMATCH",
        "unexpected redirect", "unknown scheme", "UnexpectedRedirect",
        "NotReadableError", // a file that changed while it was being sent
        // axios and got.
        "ERR_BAD_OPTION", "ERR_BAD_OPTION_VALUE", "ERR_BAD_REQUEST", "ERR_NOT_SUPPORT",
        "ERR_FR_MAX_BODY_LENGTH_EXCEEDED", "ERR_UNSUPPORTED_PROTOCOL", "ERR_UPLOAD",
        "PrismaClientValidationError", "SequelizeValidationError",
    ]),
];

pub(super) const CLASSES: Table = &[
    (Failure, &["APIConnectionError APIError"]),
    (
        Answer,
        &[
            "ContentFilterFinishReasonError OpenAIError",
            "LengthFinishReasonError OpenAIError",
            "EntityNotFoundError TypeORMError",
            "OptimisticLockVersionMismatchError TypeORMError",
            "NoResultError", // Kysely
            "WatchError",    // node-redis
        ],
    ),
];

/// Parts of the message of a `TypeError`, which is what `fetch` throws for everything.
#[rustfmt::skip]
pub(super) const MESSAGES: Table = &[
    (Failure, &["fetch failed", "error reading a body from connection"]),
    (CallersOwn, &[
        "Request with GET/HEAD method",
        // Node.js.
        "is an invalid header", "is not a valid HTTP method", "HTTP method is unsupported",
        "argument to a ByteString", "Request constructor: ", "RequestInit: ",
        "URL that includes credentials", "Request object that has already been used",
        "should not be disturbed or locked",
        // Bun and Deno.
        "Invalid header name: ", "Invalid header value: \"", "' has invalid value",
        "fetch() request with GET/HEAD", "protocol must be http:", "Method is not valid",
        "Invalid URL: '", "Url scheme '", "redirect mode is set to 'error'",
    ]),
];
