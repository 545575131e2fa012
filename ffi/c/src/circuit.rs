//! What a breaker and its permits share.

use std::ffi::CString;

use caudao::host::Engine;

use crate::events::Listeners;

pub struct Circuit {
    pub engine: Engine<CString>,
    pub name: CString,
    pub listeners: Listeners,
}

impl Circuit {
    /// Runs an operation, and then tells the listeners what came of it.
    #[inline]
    pub fn operate<T>(&self, operation: impl FnOnce(&Engine<CString>) -> T) -> T {
        let result = operation(&self.engine);
        if self.engine.has_events() {
            self.dispatch();
        }
        result
    }

    #[cold]
    fn dispatch(&self) {
        self.engine.dispatch(|event| self.listeners.notify(&self.name, event));
    }
}
