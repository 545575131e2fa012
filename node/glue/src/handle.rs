//! How JavaScript refers to an engine. Checking an `External` costs more than the rest of a
//! crossing, so that only owns the engine, and calls name it by its place in a table.

use std::cell::RefCell;
use std::ops::Deref;
use std::sync::Arc;

use caudao::host::{Engine, Member};
use napi::bindgen_prelude::{External, FromNapiValue};
use napi::sys::{napi_env, napi_value};
use slab::Slab;

use crate::fleet::{Membership, Seat};
use crate::options::Result;

const NO_ENGINE: &str = "not an engine";

thread_local! {
    static TABLE: RefCell<Slab<Handle>> = const { RefCell::new(Slab::new()) };
}

/// An engine, as an argument.
#[derive(Clone)]
pub struct Handle(Arc<Seat>);

/// Keeps an engine's place until JavaScript lets go of it.
pub struct Owner(usize);

pub(crate) fn register(engine: Engine<()>, member: Option<&Membership>) -> (External<Owner>, u32) {
    let seat = Seat::new(engine, member);
    let place = TABLE.with_borrow_mut(|table| table.insert(Handle(seat)));
    (External::new_with_size_hint(Owner(place), size_of::<Engine<()>>()), place as u32)
}

/// For the frequent crossings, which are spared a `Handle`'s reference count. `work` must not
/// enter JavaScript, where an owner could be dropped.
#[inline]
pub(crate) fn borrow<T>(place: u32, work: impl FnOnce(&Engine<()>) -> Result<T>) -> Result<T> {
    TABLE.with_borrow(|table| match table.get(place as usize) {
        Some(engine) => work(engine),
        None => Err(napi::Error::new("TypeError", NO_ENGINE)),
    })
}

impl Drop for Owner {
    fn drop(&mut self) {
        // The table is gone already if the thread is exiting.
        let _ = TABLE.try_with(|table| table.borrow_mut().try_remove(self.0));
    }
}

impl Deref for Handle {
    type Target = Engine<()>;

    fn deref(&self) -> &Engine<()> {
        &self.0.engine
    }
}

impl Member for Handle {
    type Cause = ();

    fn engine(&self) -> &Engine<()> {
        self
    }
}

impl FromNapiValue for Handle {
    unsafe fn from_napi_value(env: napi_env, value: napi_value) -> napi::Result<Self> {
        // SAFETY: the caller vouches for both arguments, which are passed on as they are.
        let place = unsafe { u32::from_napi_value(env, value) }?;
        TABLE
            .with_borrow(|table| table.get(place as usize).cloned())
            .ok_or_else(|| napi::Error::from_reason(NO_ENGINE))
    }
}
