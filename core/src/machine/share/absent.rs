//! WebAssembly has no fleet. There a machine keeps a type with no values in place of its `Share`,
//! so that the compiler leaves a fleet's rules out of a page's download.

use std::ops::{Deref, DerefMut};

use super::Share;

#[derive(Debug)]
pub(in crate::machine) enum BoxedShare {}

impl BoxedShare {
    pub fn new(_: Share) -> Self {
        unreachable!("nothing in WebAssembly can make a fleet")
    }
}

impl Deref for BoxedShare {
    type Target = Share;

    fn deref(&self) -> &Share {
        match *self {}
    }
}

impl DerefMut for BoxedShare {
    fn deref_mut(&mut self) -> &mut Share {
        match *self {}
    }
}
