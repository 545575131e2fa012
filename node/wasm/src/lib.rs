//! Stands in for napi in WebAssembly, so that `node/glue` is written once. It has only the types
//! that the glue uses. `node/src/wasm` is the other side.
//!
//! Arguments and results cross as a [`message`], which JavaScript writes before a call and reads
//! after it. So JavaScript does almost nothing, and cannot throw, while Rust is on the stack.

pub mod bindgen_prelude;
pub mod message;
mod values;

pub use caudao_wasm_macros::napi;
use message::{Tag, ToJs, Writer};

pub type Result<T, Status = &'static str> = std::result::Result<T, Error<Status>>;

pub enum Error<Status = &'static str> {
    /// JavaScript throws an error with this `code` and `message`.
    New(Status, String),
    /// JavaScript throws again what a callback has just thrown.
    Thrown,
}

impl<Status> Error<Status> {
    pub fn new(code: Status, message: impl ToString) -> Self {
        Self::New(code, message.to_string())
    }
}

impl ToJs for Error {
    fn write(self, to: &mut Writer) {
        match self {
            Self::New(code, message) => to.tag(Tag::Error).value((code, message)),
            Self::Thrown => to.tag(Tag::Thrown),
        };
    }
}

/// What `#[napi]` adds to an item. JavaScript puts the names into camel case.
#[macro_export]
macro_rules! export {
    ($_keeps_nulls:literal $(#[$_meta:meta])*
     pub fn $name:ident($($argument:ident: $_type:ty),* $(,)?) $(-> $_result:ty)? $_body:block) => {
        const _: () = {
            #[unsafe(export_name = concat!("glue_", stringify!($name)))]
            extern "C" fn exported() -> *const u8 {
                let arguments = $crate::message::read(|_from| {
                    Some(($({ let $argument = _from.value()?; $argument },)*))
                });
                match arguments {
                    Some(($($argument,)*)) => $crate::message::write(self::$name($($argument),*)),
                    None => $crate::message::wrong_arguments(),
                }
            }
        };
    };
    ($keeps_nulls:literal $(#[$_meta:meta])*
     pub struct $name:ident { $($(#[$_field_meta:meta])* pub $field:ident: $_type:ty),* $(,)? }) => {
        impl $crate::message::ToJs for $name {
            fn write(self, to: &mut $crate::message::Writer) {
                to.tag($crate::message::Tag::Object).value($keeps_nulls);
                to.value(stringify!($($field)*))$(.value(self.$field))*;
            }
        }
    };
}
