//! The errors of Python's standard library and clients.

use super::Table;
use super::Verdict::{Answer, Failure, PoolFull};

pub(super) const CLASSES: Table = &[
    (Answer, &["*.IntegrityError *.DatabaseError"]),
    (Failure, &["builtins.ConnectionError", "builtins.TimeoutError"]),
    (PoolFull, &["httpx.PoolTimeout"]),
];

pub(super) const MESSAGES: Table = &[];
