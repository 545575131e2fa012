//! Plays incidents against the real engine on a manual clock, and counts its wrong decisions.

mod contenders;
mod incident;
mod play;
mod timeline;

pub(crate) use contenders::{Contender, baselines, ours};
pub(crate) use incident::{Incident, Traffic};
pub(crate) use play::{Score, play};
pub(crate) use timeline::draw;

#[cfg(test)]
mod tests;
