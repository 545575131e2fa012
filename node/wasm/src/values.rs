//! Rust's own types, converted as napi converts them.

use crate::message::{FromJs, Reader, Tag, ToJs, Writer};

impl ToJs for () {
    fn write(self, to: &mut Writer) {
        to.tag(Tag::Undefined);
    }
}

impl FromJs for bool {
    fn read(from: &mut Reader) -> Option<Self> {
        from.tag(Tag::True).map(|_| true).or_else(|| from.tag(Tag::False).map(|_| false))
    }
}

impl ToJs for bool {
    fn write(self, to: &mut Writer) {
        to.tag(if self { Tag::True } else { Tag::False });
    }
}

macro_rules! numbers {
    ($($type:ty)*) => {$(
        impl FromJs for $type {
            fn read(from: &mut Reader) -> Option<Self> {
                Some(f64::from_le_bytes(from.tag(Tag::Number)?.bytes()?) as Self)
            }
        }

        impl ToJs for $type {
            fn write(self, to: &mut Writer) {
                to.tag(Tag::Number).bytes(&(self as f64).to_le_bytes());
            }
        }
    )*};
}
numbers!(u16 u32 i64 f64);

impl FromJs for String {
    fn read(from: &mut Reader) -> Option<Self> {
        let length = from.tag(Tag::Text)?.size()?;
        let units = (0..length).map_while(|_| from.bytes().map(u16::from_le_bytes));
        Some(
            char::decode_utf16(units).map(|it| it.unwrap_or(char::REPLACEMENT_CHARACTER)).collect(),
        )
    }
}

impl ToJs for &str {
    fn write(self, to: &mut Writer) {
        to.tag(Tag::Text).size(self.encode_utf16().count());
        for unit in self.encode_utf16() {
            to.bytes(&unit.to_le_bytes());
        }
    }
}

impl ToJs for String {
    fn write(self, to: &mut Writer) {
        self.as_str().write(to);
    }
}

impl<T: FromJs> FromJs for Option<T> {
    fn read(from: &mut Reader) -> Option<Self> {
        if from.tag(Tag::Null).is_some() { Some(None) } else { from.value().map(Some) }
    }
}

impl<T: ToJs> ToJs for Option<T> {
    fn write(self, to: &mut Writer) {
        match self {
            Some(value) => to.value(value),
            None => to.tag(Tag::Null),
        };
    }
}

impl<T: ToJs> ToJs for crate::Result<T> {
    fn write(self, to: &mut Writer) {
        match self {
            Ok(value) => to.value(value),
            Err(error) => to.value(error),
        };
    }
}

impl<T: FromJs> FromJs for Vec<T> {
    fn read(from: &mut Reader) -> Option<Self> {
        let mut items = Vec::new();
        for _ in 0..from.tag(Tag::Array)?.size()? {
            items.push(from.value()?);
        }
        Some(items)
    }
}

impl<T: ToJs> ToJs for Vec<T> {
    fn write(self, to: &mut Writer) {
        to.tag(Tag::Array).size(self.len());
        for item in self {
            to.value(item);
        }
    }
}

macro_rules! tuple {
    ($length:literal: $($type:ident $index:tt),*) => {
        impl<$($type: FromJs),*> FromJs for ($($type,)*) {
            fn read(from: &mut Reader) -> Option<Self> {
                from.tag(Tag::Array)?.size().filter(|&length| length == $length)?;
                Some(($(from.value::<$type>()?,)*))
            }
        }

        impl<$($type: ToJs),*> ToJs for ($($type,)*) {
            fn write(self, to: &mut Writer) {
                to.tag(Tag::Array).size($length)$(.value(self.$index))*;
            }
        }
    };
}
tuple!(2: A 0, B 1);
tuple!(3: A 0, B 1, C 2);
tuple!(4: A 0, B 1, C 2, D 3);
