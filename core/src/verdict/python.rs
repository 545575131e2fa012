//! The errors of Python's standard library and clients.

use super::Table;
use super::Verdict::{Answer, CallersOwn, Failure, PoolFull, Throttled};

/// Where two entries match the same name, the earlier one decides.
pub(super) const CLASSES: Table = &[
    // In these pools each caller makes its own connection, so a dead server still fails some calls.
    // psycopg_pool connects in the background, so the host looks at the pool itself.
    (
        PoolFull,
        &[
            "httpx.PoolTimeout",
            "httpx2.PoolTimeout",
            "redis.MaxConnectionsError",
            "sqlalchemy.TimeoutError",
            "urllib3.EmptyPoolError",
        ],
    ),
    (
        CallersOwn,
        &[
            "aiohttp.InvalidURL",
            "aiohttp.NonHttpUrlClientError",
            "botocore.ParamValidationError",
            "celery.TaskPredicate", // `Retry`, `Ignore` and `Reject`
            "http.InvalidURL",
            "httpx.InvalidURL",
            "httpx.LocalProtocolError",
            "httpx.UnsupportedProtocol",
            "httpx2.InvalidURL",
            "httpx2.LocalProtocolError",
            "httpx2.UnsupportedProtocol",
            "redis.DataError",
            "requests.InvalidJSONError",
            "requests.InvalidSchema",
            "requests.InvalidURL",
            "requests.MissingSchema",
            "urllib3.LocationValueError",
            "valkey.DataError",
            // DB-API. With no code from the server, the driver may have raised these by itself.
            "*.NotSupportedError *.DatabaseError",
            "*.ProgrammingError *.DatabaseError",
        ],
    ),
    (
        Answer,
        &[
            // DB-API
            "*.DataError *.DatabaseError",
            "*.IntegrityError *.DatabaseError",
            // No such row, or more than one
            "*.DoesNotExist",
            "django.MultipleObjectsReturned",
            "django.ObjectDoesNotExist",
            "sqlalchemy.MultipleResultsFound",
            "sqlalchemy.NoResultFound",
            "sqlalchemy.ObjectDeletedError",
            "sqlalchemy.StaleDataError",
            // Django's own 400, 403 and 404, which carry no status
            "django.BadRequest",
            "django.Http404",
            "django.PermissionDenied",
            // The model has answered, but not with what could be parsed
            "openai.ContentFilterFinishReasonError",
            "openai.LengthFinishReasonError",
            "pymongo.DuplicateKeyError",
            // These clients take the first word off the replies that they know, `ERR` included
            "redis.AuthenticationError",
            "redis.LockError",
            "redis.ResponseError",
            "redis.WatchError",
            "valkey.AuthenticationError",
            "valkey.LockError",
            "valkey.ResponseError",
            "valkey.WatchError",
        ],
    ),
    (
        Failure,
        &[
            // Those of the standard library, and of botocore, redis-py, requests and urllib3
            "*.ConnectionError",
            "*.TimeoutError",
            // DB-API
            "*.InterfaceError",
            "*.OperationalError",
            // redis-py and valkey-py
            "*.ClusterDownError",
            "*.OutOfMemoryError",
            "*.ReadOnlyError *.ResponseError",
            "*.TryAgainError *.ResponseError",
            "aiohttp.ClientConnectionError",
            "aiohttp.ClientPayloadError",
            "anthropic.APIConnectionError",
            "botocore.HTTPClientError",
            "botocore.IncompleteReadError",
            "http.HTTPException",
            "httpx.TransportError",
            "httpx2.TransportError",
            "openai.APIConnectionError",
            "pymongo.ConnectionFailure",
            "requests.ChunkedEncodingError",
            "requests.Timeout",
            "requests.TooManyRedirects",
            "socket.gaierror",
            "ssl.SSLError",
            "urllib.URLError",
            "urllib3.ProtocolError",
            "urllib3.ProxyError",
            "urllib3.SSLError",
        ],
    ),
];

/// The host puts the name of the error's package before its message.
pub(super) const MESSAGES: Table = &[
    (
        PoolFull,
        &[
            "psycopg2: connection pool exhausted",
            "redis: No connection available",
            "valkey: No connection available",
            // For a timeout, the host gives the function that was waiting.
            "aiohttp: _wait_for_available_connection",
            "asyncpg: _acquire_impl",
        ],
    ),
    (
        CallersOwn,
        &[
            "asyncpg: the server expects ",
            "builtins: A string literal cannot contain NUL", // psycopg2
            "grpc: Exception iterating requests!",
            "grpc: Exception serializing request!",
            "requests: Header part",
            "requests: Invalid leading whitespace",
            "sqlalchemy: A value is required for bind parameter",
        ],
    ),
    // These have no subclass of `OSError`, so the host gives the name of the number.
    (
        Failure,
        &["errno: EHOSTDOWN", "errno: EHOSTUNREACH", "errno: ENETDOWN", "errno: ENETUNREACH"],
    ),
    // urllib3's own retries have run out.
    (Throttled, &["too many 429 error responses"]),
    // Before Python 3.11, sqlite3's errors have no code.
    (
        Answer,
        &[
            "sqlite3: ambiguous column name",
            "sqlite3: duplicate column name",
            "sqlite3: incomplete input",
            "sqlite3: index ",
            "sqlite3: near \"",
            "sqlite3: no such ",
            "sqlite3: table ",
            "sqlite3: unrecognized token",
        ],
    ),
];
