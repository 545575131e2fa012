//! napi's own types.

use std::any::Any;
use std::marker::PhantomData;
use std::ops::Deref;

use crate::message::{self, FromJs, Reader, Tag, ToJs, Writer};
use crate::{Error, Result};

/// A Rust value that JavaScript owns.
pub struct External<T>(T);

/// The extra box makes its address one number.
type Owned = Box<dyn Any>;

impl<T> External<T> {
    pub fn new(value: T) -> Self {
        Self(value)
    }

    /// No collector takes such a hint from WebAssembly.
    pub fn new_with_size_hint(value: T, _bytes: usize) -> Self {
        Self(value)
    }
}

impl<T> Deref for External<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T: 'static> ToJs for External<T> {
    fn write(self, to: &mut Writer) {
        let owned: Box<Owned> = Box::new(Box::new(self));
        to.tag(Tag::Handle).size(Box::into_raw(owned).expose_provenance());
    }
}

impl<T: 'static> FromJs for &External<T> {
    fn read(from: &mut Reader) -> Option<Self> {
        let address = std::ptr::with_exposed_provenance::<Owned>(from.tag(Tag::Handle)?.size()?);
        // SAFETY: the address came from `write`. JavaScript releases it in a finalizer, which runs
        // neither while the handle is reachable nor during a call.
        unsafe { &*address }.downcast_ref()
    }
}

/// # Safety
///
/// The address must be a handle's, which is never used again.
#[cfg_attr(target_family = "wasm", unsafe(no_mangle))]
pub unsafe extern "C" fn release(address: *mut Owned) {
    // SAFETY: a handle's address came from `Box::into_raw`.
    drop(unsafe { Box::from_raw(address) });
}

#[link(wasm_import_module = "glue")]
unsafe extern "C" {
    /// Gives whether the callback's result is truthy, as 0 or 1, or else -1 if it threw.
    #[link_name = "callBack"]
    safe fn call_back(index: usize, argument: *const u8) -> i32;
}

/// A callback, for the length of the call that was given it. It returns a `bool` or nothing.
pub struct Function<'call, Argument, Return>(usize, PhantomData<&'call fn(Argument) -> Return>);

impl<Argument, Return> FromJs for Function<'_, Argument, Return> {
    fn read(from: &mut Reader) -> Option<Self> {
        Some(Self(from.tag(Tag::Function)?.size()?, PhantomData))
    }
}

impl<Argument: ToJs, Return> Function<'_, Argument, Return> {
    fn is_true_of(&self, argument: Argument) -> Result<bool> {
        match call_back(self.0, message::write(argument)) {
            -1 => Err(Error::Thrown),
            answer => Ok(answer == 1),
        }
    }
}

impl<Argument: ToJs> Function<'_, Argument, bool> {
    pub fn apply(&self, _this: (), argument: Argument) -> Result<bool> {
        self.is_true_of(argument)
    }
}

impl<Argument: ToJs> Function<'_, Argument, ()> {
    pub fn apply(&self, _this: (), argument: Argument) -> Result<()> {
        self.is_true_of(argument).map(drop)
    }
}

pub enum Either3<A, B, C> {
    A(A),
    B(B),
    C(C),
}

impl<A: FromJs, B: FromJs, C: FromJs> FromJs for Either3<A, B, C> {
    fn read(from: &mut Reader) -> Option<Self> {
        (from.value().map(Self::A))
            .or_else(|| from.value().map(Self::B))
            .or_else(|| from.value().map(Self::C))
    }
}

impl<A: ToJs, B: ToJs, C: ToJs> ToJs for Either3<A, B, C> {
    fn write(self, to: &mut Writer) {
        match self {
            Self::A(value) => to.value(value),
            Self::B(value) => to.value(value),
            Self::C(value) => to.value(value),
        };
    }
}

pub struct Float64Array(Vec<f64>);

impl Float64Array {
    pub fn new(numbers: Vec<f64>) -> Self {
        Self(numbers)
    }
}

impl ToJs for Float64Array {
    fn write(self, to: &mut Writer) {
        to.tag(Tag::Float64Array).value(self.0);
    }
}
