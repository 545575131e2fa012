//! Values that are made on first use.
//!
//! pyo3's cells let go of the interpreter while they are being filled. If another thread forks at
//! that moment, the child waits for ever at its own first use. These cells never wait.

use once_cell::race::OnceBox;
use pyo3::prelude::*;

pub struct Lazy<T>(OnceBox<Py<T>>);

impl<T> Lazy<T> {
    pub const fn new() -> Self {
        Self(OnceBox::new())
    }

    /// Threads that come at once may each `make` a value. All get the same one.
    #[inline]
    pub fn get<'py, E>(
        &self,
        py: Python<'py>,
        make: impl FnOnce() -> Result<Bound<'py, T>, E>,
    ) -> Result<&Bound<'py, T>, E> {
        Ok(self.0.get_or_try_init(|| Ok(Box::new(make()?.unbind())))?.bind(py))
    }
}

impl Lazy<PyAny> {
    #[inline]
    pub fn import<'py>(
        &self,
        py: Python<'py>,
        module: &str,
        name: &str,
    ) -> PyResult<&Bound<'py, PyAny>> {
        self.get(py, || py.import(module)?.getattr(name))
    }
}

/// The interned Python string for a literal.
macro_rules! intern {
    ($py:expr, $text:literal) => {{
        use pyo3::types::PyString;
        static TEXT: $crate::lazy::Lazy<PyString> = $crate::lazy::Lazy::new();
        let make = || Ok::<_, std::convert::Infallible>(PyString::intern($py, $text));
        let Ok(text) = TEXT.get($py, make);
        text
    }};
}
pub(crate) use intern;
