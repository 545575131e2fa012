//! The errors of the JDK and of clients on the JVM.

use super::Table;
use super::Verdict::Failure;

pub(super) const CLASSES: Table = &[(Failure, &["java.net.SocketException"])];

pub(super) const MESSAGES: Table = &[];
