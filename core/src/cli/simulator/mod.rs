//! Plays incidents against the real engine on a manual clock, and counts what its callers lose.

mod contenders;
mod incident;
mod play;
mod score;
mod timeline;
mod traffic;

pub(crate) use contenders::{Contender, baselines, ours};
pub(crate) use incident::Incident;
pub(crate) use play::play;
pub(crate) use score::Score;
pub(crate) use timeline::draw;
pub(crate) use traffic::Traffic;

#[cfg(test)]
mod tests;
