//! What an operator reads and writes, through the protocol that every binding speaks.
#![cfg(feature = "host")]

mod explanations;
mod health;
mod options;
