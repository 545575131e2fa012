//! Help for your own tests.

use crate::api::live::breakers;
use crate::machine::Command;

/// Makes every breaker in this process new again: closed, with no history and its counters at zero.
/// Options and listeners stay, and a fleet's other members are not told.
///
/// It also reaches the breakers of tests that are running on other threads. So use it with
/// `--test-threads=1`, or in tests that take turns.
pub fn reset_all() {
    breakers().iter().for_each(|breaker| breaker.command(Command::Renew));
}
