//! The buffer through which values cross. Each is a tag and then its contents, in little-endian.

use std::cell::RefCell;

use crate::Error;

macro_rules! tags {
    ($($(#[$doc:meta])* $name:ident,)*) => {
        #[derive(Clone, Copy, Debug)]
        pub enum Tag { $($(#[$doc])* $name,)* }

        /// `make constants` writes `node/src/wasm/tags.ts` from these.
        pub const TAGS: &[Tag] = &[$(Tag::$name,)*];
    };
}

tags! {
    Undefined,
    Null,
    False,
    True,
    /// An `f64`.
    Number,
    /// A count, and that many UTF-16 units.
    Text,
    /// A count, and that many values.
    Array,
    /// An address.
    Handle,
    /// Its place in JavaScript's list of callbacks.
    Function,
    /// Whether it keeps its null fields, their names with white space between, and their values.
    Object,
    /// An array of numbers.
    Float64Array,
    /// An array of a code and a message.
    Error,
    Thrown,
}

pub trait FromJs: Sized {
    /// Gives none if the next value has another tag, and then leaves it to be read.
    fn read(from: &mut Reader) -> Option<Self>;
}

pub trait ToJs {
    fn write(self, to: &mut Writer);
}

thread_local! {
    static BUFFER: RefCell<Vec<u8>> = const { RefCell::new(Vec::new()) };
}

/// Makes the buffer at least this long, and gives its address. What it holds is kept.
#[cfg_attr(target_family = "wasm", unsafe(no_mangle))]
pub extern "C" fn reserve(bytes: usize) -> *mut u8 {
    BUFFER.with_borrow_mut(|buffer| {
        buffer.resize(bytes.max(buffer.len()), 0);
        buffer.as_mut_ptr()
    })
}

pub fn read<T>(read: impl FnOnce(&mut Reader) -> T) -> T {
    BUFFER.with_borrow(|buffer| read(&mut Reader(buffer)))
}

/// Replaces the buffer's contents, and gives their address.
pub fn write(value: impl ToJs) -> *const u8 {
    BUFFER.with_borrow_mut(|buffer| {
        buffer.clear();
        value.write(&mut Writer(buffer));
        buffer.as_ptr()
    })
}

pub fn wrong_arguments() -> *const u8 {
    write(Error::new("TypeError", "an argument has the wrong type"))
}

pub struct Reader<'a>(&'a [u8]);

impl Reader<'_> {
    pub fn value<T: FromJs>(&mut self) -> Option<T> {
        T::read(self)
    }

    /// Moves past the tag if it is next.
    pub(crate) fn tag(&mut self, tag: Tag) -> Option<&mut Self> {
        self.0 = self.0.strip_prefix(&[tag as u8])?;
        Some(self)
    }

    pub(crate) fn bytes<const N: usize>(&mut self) -> Option<[u8; N]> {
        let (bytes, rest) = self.0.split_first_chunk()?;
        self.0 = rest;
        Some(*bytes)
    }

    pub(crate) fn size(&mut self) -> Option<usize> {
        self.bytes().map(|bytes| u32::from_le_bytes(bytes) as usize)
    }
}

pub struct Writer<'a>(&'a mut Vec<u8>);

impl Writer<'_> {
    pub fn value(&mut self, value: impl ToJs) -> &mut Self {
        value.write(self);
        self
    }

    pub fn tag(&mut self, tag: Tag) -> &mut Self {
        self.0.push(tag as u8);
        self
    }

    pub(crate) fn bytes(&mut self, bytes: &[u8]) -> &mut Self {
        self.0.extend_from_slice(bytes);
        self
    }

    pub(crate) fn size(&mut self, size: usize) -> &mut Self {
        self.bytes(&(size as u32).to_le_bytes())
    }
}
