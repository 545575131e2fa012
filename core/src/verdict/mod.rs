//! What an error says about the service that was called.
//!
//! A host finds an error's status, its code and the names of its classes, and these tables say what
//! they mean. Whatever is in no table has no verdict, and so stays a failure.

mod aws;
mod grpc;
mod javascript;
mod jvm;
mod python;
mod redis;
pub mod rust;
mod sql;
pub mod swift;
#[cfg(test)]
mod tests;

/// What a status, a code or a class means.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// The service works, and its answer is "no".
    Answer,
    /// The service is in trouble, or cannot be reached.
    Failure,
    /// The service works, and wants fewer calls from this account.
    Throttled,
    /// The call never left, because the client's own pool had no free connection.
    PoolFull,
    /// The caller made the request wrongly, or ended it.
    CallersOwn,
}

/// Each verdict, with what has it.
type Table = &'static [(Verdict, &'static [&'static str])];

fn find(table: Table, matches: impl Fn(&str) -> bool) -> Option<Verdict> {
    table.iter().find(|(_, entries)| entries.iter().any(|entry| matches(entry))).map(|row| row.0)
}

/// Whose list a code is from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    /// A gRPC status, as its name or its number.
    Grpc,
    /// The five characters of a SQLSTATE.
    SqlState,
    /// The number of a MySQL or MariaDB error.
    MySql,
    /// A SQLite result code, as its name or its number.
    Sqlite,
    /// The text of a Redis error reply.
    Redis,
    /// An AWS error code.
    Aws,
    /// The `code` of a JavaScript error.
    JavaScript,
    /// An error's message, for the few clients that say what happened nowhere else.
    Message,
}

impl Family {
    /// Every family, in the order of declaration.
    pub const ALL: [Self; 8] = {
        use Family::*;
        [Grpc, SqlState, MySql, Sqlite, Redis, Aws, JavaScript, Message]
    };
}

/// The verdict of an HTTP status, after RFC 9110 and RFC 6585. Below 300 there is none, since
/// such a status cannot be what was wrong.
#[inline]
pub fn of_status(status: u16, has_retry_after: bool) -> Option<Verdict> {
    match status {
        429 => Some(Verdict::Throttled),
        403 if has_retry_after => Some(Verdict::Throttled),
        408 | 500 | 502..=504 | 506..=599 => Some(Verdict::Failure),
        300..=599 => Some(Verdict::Answer),
        _ => None,
    }
}

/// The verdict of a code.
pub fn of_code(family: Family, code: &str) -> Option<Verdict> {
    match family {
        Family::Grpc => grpc::verdict(code),
        Family::SqlState => sql::of_sqlstate(code),
        Family::MySql => sql::of_mysql(code),
        Family::Sqlite => sql::of_sqlite(code),
        Family::Redis => redis::verdict(code),
        Family::Aws => aws::verdict(code),
        Family::JavaScript => find(javascript::CODES, |known| known == code),
        Family::Message => [python::MESSAGES, javascript::MESSAGES, jvm::MESSAGES]
            .into_iter()
            .find_map(|table| find(table, |part| code.contains(part))),
    }
}

/// How to name a code in a log. A reply or a message can hold secrets, so only a word that has the
/// form of a code is repeated.
pub(crate) fn code_name(family: Family, code: &str) -> Option<String> {
    let word = code.trim_start_matches('-').split([' ', '\r']).next()?;
    let is_constant = |it: u8| it.is_ascii_uppercase() || it.is_ascii_digit() || it == b'_';
    let (label, is_code) = match family {
        Family::Grpc => return grpc::name(code).map(|name| format!("gRPC {name}")),
        Family::SqlState => ("SQLSTATE ", code.len() == 5 && code.bytes().all(is_constant)),
        Family::MySql => ("MySQL ", code.parse::<u16>().is_ok()),
        Family::Sqlite => ("SQLite ", code.bytes().all(is_constant)),
        Family::Redis => ("Redis ", word.bytes().all(|it| it.is_ascii_uppercase())),
        Family::Aws => ("AWS ", code.bytes().all(|it| it.is_ascii_alphabetic() || it == b'.')),
        Family::JavaScript => ("", code.bytes().all(is_constant)),
        Family::Message => return None,
    };
    (is_code && (1..=50).contains(&word.len())).then(|| format!("{label}{word}"))
}

/// A language whose errors are known by their classes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    /// A class is named by its top package and its own name, as in `httpx.PoolTimeout`.
    Python,
    /// A class is named by its own name.
    JavaScript,
    /// A class is named in full, as in `java.net.ConnectException`.
    Jvm,
}

/// The verdict of an error's class. `names` are that class's and then its ancestors', and the
/// first of them that is known decides. A host should ask once for each class.
///
/// In a table, `*.Name` stands for that name in any package. Further names after a space must be
/// among the ancestors, which tells a library's class from a user's that has the same name.
pub fn of_class(language: Language, names: &[impl AsRef<str>]) -> Option<Verdict> {
    let table = match language {
        Language::Python => python::CLASSES,
        Language::JavaScript => javascript::CLASSES,
        Language::Jvm => jvm::CLASSES,
    };
    let is = |pattern: &str, name: &str| {
        pattern.strip_prefix('*').map_or(pattern == name, |ending| name.ends_with(ending))
    };
    names.iter().find_map(|name| {
        find(table, |entry| {
            let (class, ancestors) = entry.split_once(' ').unwrap_or((entry, ""));
            is(class, name.as_ref())
                && ancestors
                    .split_whitespace()
                    .all(|it| names.iter().any(|name| is(it, name.as_ref())))
        })
    })
}
