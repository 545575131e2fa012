//! Every lock and atomic of the engine comes through here, so that loom checks the real code.

pub(crate) use std::sync::atomic::Ordering;

#[cfg(not(caudao_loom))]
pub(crate) use {
    parking_lot::{Mutex, MutexGuard},
    std::sync::atomic::{AtomicBool, AtomicU64},
};

#[cfg(caudao_loom)]
pub(crate) use loom::sync::{
    MutexGuard,
    atomic::{AtomicBool, AtomicU64},
};

#[cfg(caudao_loom)]
pub(crate) struct Mutex<T>(loom::sync::Mutex<T>);

#[cfg(caudao_loom)]
impl<T> Mutex<T> {
    pub(crate) fn new(value: T) -> Self {
        Self(loom::sync::Mutex::new(value))
    }

    pub(crate) fn lock(&self) -> MutexGuard<'_, T> {
        self.0.lock().unwrap()
    }
}
