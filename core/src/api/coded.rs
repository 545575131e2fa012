//! How an error or a response gives its status or its code.

use std::time::Duration;

use smol_str::ToSmolStr;

use crate::api::call_error::CallError;
use crate::explanation::Failure;
use crate::host::Facts;
use crate::host::facts::THREW;
use crate::host::lookup::{self, NO_CODE, code_flags};
use crate::state::Outcome;

/// An error or a response that has an HTTP status or a code, by which a breaker can tell an answer
/// from an outage. An error's type must also be [registered](crate::register).
///
/// ```
/// #[derive(Debug)]
/// struct ApiError(u16);
/// # impl std::fmt::Display for ApiError {
/// #     fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result { self.0.fmt(f) }
/// # }
/// impl std::error::Error for ApiError {}
///
/// impl caudao::Coded for ApiError {
///     fn http_status(&self) -> Option<u16> {
///         Some(self.0)
///     }
/// }
///
/// caudao::register::<ApiError>();
/// assert!(caudao::is_failure(&ApiError(503)) && !caudao::is_failure(&ApiError(404)));
/// ```
pub trait Coded {
    /// The HTTP status. It decides unless there is a code that the breaker knows.
    fn http_status(&self) -> Option<u16> {
        None
    }

    /// The code.
    fn error_code(&self) -> Option<Code<'_>> {
        None
    }

    /// How long the server asked its caller to stay away.
    fn retry_after(&self) -> Option<Duration> {
        None
    }
}

/// An error's code, in the list that it is from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Code<'a> {
    /// The number of a gRPC status.
    Grpc(i32),
    /// The five characters of a SQLSTATE.
    SqlState(&'a str),
    /// The number of a MySQL or MariaDB error.
    MySql(u16),
    /// A SQLite result code, primary or extended.
    Sqlite(i32),
    /// A Redis error reply, or its first word.
    Redis(&'a str),
    /// An AWS error code, such as `ThrottlingException`.
    Aws(&'a str),
}

impl Code<'_> {
    /// What an error with this code says about the service, for a classifier of your own. A code
    /// that is not known is a failure.
    ///
    /// ```
    /// use caudao::{Code, Outcome};
    ///
    /// assert_eq!(Code::SqlState("23505").outcome(), Outcome::Success);
    /// assert_eq!(Code::Redis("LOADING").outcome(), Outcome::Failure);
    /// ```
    pub fn outcome(self) -> Outcome {
        Facts::from(THREW | self.flags(0, false)).outcome()
    }

    fn flags(self, status: u16, has_hint: bool) -> u32 {
        self.spelled(|family, code| code_flags(family, code, status, has_hint))
    }

    /// Gives `read` the family and the text that the tables know it by.
    fn spelled<T>(self, read: impl FnOnce(u32, &str) -> T) -> T {
        match self {
            Self::Grpc(number) => read(lookup::GRPC_CODE, &number.to_smolstr()),
            Self::SqlState(code) => read(lookup::SQLSTATE_CODE, code),
            Self::MySql(number) => read(lookup::MYSQL_CODE, &number.to_smolstr()),
            Self::Sqlite(number) => read(lookup::SQLITE_CODE, &number.to_smolstr()),
            Self::Redis(reply) => read(lookup::REDIS_CODE, reply),
            Self::Aws(code) => read(lookup::AWS_CODE, code),
        }
    }
}

/// What an explanation says of one error or response. A response has no `error_type`.
pub(crate) fn failure(error_type: &str, coded: &dyn Coded) -> Failure {
    let new = |family, code: &str| {
        Failure::new(error_type, family, code, coded.http_status().unwrap_or(0))
    };
    coded.error_code().map_or_else(|| new(NO_CODE, ""), |code| code.spelled(new))
}

/// What the tables say of one error or response, with its hint.
pub(crate) fn facts(coded: &(impl Coded + ?Sized)) -> Facts {
    let (status, hint) = (coded.http_status().unwrap_or(0), coded.retry_after());
    let flags = match coded.error_code() {
        Some(code) => code.flags(status, hint.is_some()),
        None => code_flags(NO_CODE, "", status, hint.is_some()),
    };
    Facts { hint: hint.unwrap_or_default(), ..flags.into() }
}

/// A classifier for a client that returns a 503 or a 429 as a response. It judges a response by its
/// status and `Retry-After`, and an error as a plain call does.
///
/// It takes an `http::Response` with the feature `tower`, and a `reqwest::Response` with `reqwest`.
///
/// ```
/// # #[cfg(all(feature = "reqwest", feature = "tokio"))]
/// # #[tokio::main(flavor = "current_thread")]
/// # async fn main() -> anyhow::Result<()> {
/// # use std::io::{BufRead, Write};
/// # let server = std::net::TcpListener::bind("127.0.0.1:0")?;
/// # let url = format!("http://{}", server.local_addr()?);
/// # std::thread::spawn(move || for mut peer in server.incoming().flatten() {
/// #     std::io::BufReader::new(&peer).lines().find(|line| line.as_ref().unwrap().is_empty());
/// #     peer.write_all(b"HTTP/1.0 503 Busy\r\n\r\n").unwrap();
/// # });
/// # let client = reqwest::Client::builder().no_proxy().build()?;
/// let search = caudao::Breaker::builder("search").build()?;
/// let patient = search.attempts().retries(2);
///
/// let response = patient.call_with(caudao::by_status, || client.get(&url).send()).await?;
/// assert_eq!((response.status().as_u16(), search.stats().failures), (503, 3));
/// # Ok(())
/// # }
/// # #[cfg(not(all(feature = "reqwest", feature = "tokio")))]
/// # fn main() {}
/// ```
pub fn by_status<T: Coded, E: CallError<K>, K>(result: &Result<T, E>) -> Outcome {
    result.as_ref().map_or_else(E::outcome, |response| facts(response).outcome())
}

#[cfg(feature = "tower")]
impl<B> Coded for http::Response<B> {
    fn http_status(&self) -> Option<u16> {
        Some(self.status().as_u16())
    }

    fn retry_after(&self) -> Option<Duration> {
        crate::http::retry_after(self.headers().get(http::header::RETRY_AFTER)?.to_str().ok()?)
    }
}

#[cfg(feature = "reqwest")]
impl Coded for reqwest::Response {
    fn http_status(&self) -> Option<u16> {
        Some(self.status().as_u16())
    }

    fn retry_after(&self) -> Option<Duration> {
        crate::http::retry_after(self.headers().get(reqwest::header::RETRY_AFTER)?.to_str().ok()?)
    }
}

/// It keeps no headers, so it has no hint.
#[cfg(feature = "reqwest")]
impl Coded for reqwest::Error {
    fn http_status(&self) -> Option<u16> {
        self.status().map(|status| status.as_u16())
    }
}

#[cfg(feature = "tonic")]
impl Coded for tonic::Status {
    fn error_code(&self) -> Option<Code<'_>> {
        Some(Code::Grpc(crate::verdict::rust::tonic_code(self).into()))
    }

    fn retry_after(&self) -> Option<Duration> {
        let millis = self.metadata().get("grpc-retry-pushback-ms")?.to_str().ok()?;
        millis.parse().ok().map(Duration::from_millis)
    }
}
