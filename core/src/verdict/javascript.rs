//! The errors of JavaScript's runtimes and clients.

use super::Table;
use super::Verdict::Failure;

pub(super) const CODES: Table = &[(Failure, &["ECONNREFUSED", "ECONNRESET", "ETIMEDOUT"])];

pub(super) const CLASSES: Table = &[];

pub(super) const MESSAGES: Table = &[];
