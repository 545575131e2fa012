//! Calling Python code from Rust.
//!
//! Before 3.14, a daemon thread that asks for the interpreter while the program exits is ended
//! with `pthread_exit`, which unwinds its stack, and aborts the process if it meets a Rust frame.
//! So the user's code is entered only through here, where such a thread is parked instead, as
//! later versions of Python do themselves. `black_box` keeps the optimiser from seeing which
//! function a pointer is, and that pyo3 says it cannot unwind.

use std::hint::black_box;
use std::{mem, ptr};

use pyo3::ffi::{self, PyObject};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};

type Vectorcall = unsafe extern "C-unwind" fn(
    *mut PyObject,
    *const *mut PyObject,
    usize,
    *mut PyObject,
) -> *mut PyObject;
type Call =
    unsafe extern "C-unwind" fn(*mut PyObject, *mut PyObject, *mut PyObject) -> *mut PyObject;

#[inline]
fn parking_on_exit<T>(call: impl FnOnce() -> T) -> T {
    struct Park;
    impl Drop for Park {
        fn drop(&mut self) {
            loop {
                std::thread::park();
            }
        }
    }
    let park = Park;
    let result = call();
    mem::forget(park);
    result
}

/// A call's arguments, in the form that the interpreter gave them.
#[derive(Clone, Copy)]
pub enum Arguments<'a, 'py> {
    /// Valid by the vectorcall protocol for as long as this value is used.
    Vector {
        values: *const *mut PyObject,
        count: usize,
        names: *mut PyObject,
    },
    Packed(&'a Bound<'py, PyTuple>, Option<&'a Bound<'py, PyDict>>),
}

impl<'py> Arguments<'_, 'py> {
    /// Calls `function`. On none, its error is still set in the interpreter.
    #[inline]
    pub fn pass_to(self, function: &Bound<'py, PyAny>) -> Option<Bound<'py, PyAny>> {
        let (py, callable) = (function.py(), function.as_ptr());
        // SAFETY: the thread is attached and the arguments are valid. The pointer is the same
        // function, declared as one that may unwind.
        unsafe {
            if let Self::Vector { values, count, names } = self
                && let Some(entry) = ffi::PyVectorcall_Function(callable)
            {
                let entry = mem::transmute::<ffi::vectorcallfunc, Vectorcall>(entry);
                let result = parking_on_exit(|| entry(callable, values, count, names));
                return Bound::from_owned_ptr_or_opt(py, result);
            }
        }
        self.pass_packed(function)
    }

    #[inline(never)]
    fn pass_packed(self, function: &Bound<'py, PyAny>) -> Option<Bound<'py, PyAny>> {
        let (py, callable) = (function.py(), function.as_ptr());
        let Self::Packed(args, kwargs) = self else {
            let (args, kwargs) = self.packed(py).map_err(|error| error.restore(py)).ok()?;
            return Arguments::Packed(&args, Some(&kwargs)).pass_packed(function);
        };
        let kwargs = kwargs.map_or(ptr::null_mut(), Bound::as_ptr);
        // SAFETY: as in `pass_to`.
        unsafe {
            let entry = black_box(mem::transmute::<ffi::ternaryfunc, Call>(ffi::PyObject_Call));
            let result = parking_on_exit(|| entry(callable, args.as_ptr(), kwargs));
            Bound::from_owned_ptr_or_opt(py, result)
        }
    }

    /// The arguments as `*args` and `**kwargs`.
    pub fn packed(self, py: Python<'py>) -> PyResult<(Bound<'py, PyTuple>, Bound<'py, PyDict>)> {
        let (values, count, names) = match self {
            Self::Packed(args, kwargs) => {
                return Ok((args.clone(), kwargs.map_or_else(|| PyDict::new(py), Bound::clone)));
            }
            Self::Vector { values, count, names } => (values, count, names),
        };
        // SAFETY: `values` holds the positional arguments and then one for each of `names`,
        // which is null or a tuple.
        unsafe {
            let count = ffi::PyVectorcall_NARGS(count) as usize;
            let value = |index: usize| Borrowed::from_ptr(py, *values.add(index));
            let kwargs = PyDict::new(py);
            if let Some(names) = Borrowed::from_ptr_or_opt(py, names) {
                for (index, name) in names.cast_unchecked::<PyTuple>().iter().enumerate() {
                    kwargs.set_item(name, value(count + index))?;
                }
            }
            Ok((PyTuple::new(py, (0..count).map(value))?, kwargs))
        }
    }
}

/// Calls a function that may run Python code.
pub fn call<'py>(
    py: Python<'py>,
    function: &Py<PyAny>,
    args: impl IntoPyObject<'py, Output = Bound<'py, PyTuple>, Error = PyErr>,
) -> PyResult<Bound<'py, PyAny>> {
    let args = args.into_pyobject(py)?;
    Arguments::Packed(&args, None).pass_to(function.bind(py)).ok_or_else(|| PyErr::fetch(py))
}

/// Drops what may be the last reference to an object, which runs finalizers and weak callbacks.
pub fn release(object: Bound<'_, PyAny>) {
    type Release = unsafe extern "C-unwind" fn(*mut PyObject);
    // SAFETY: the thread is attached and the reference is ours. The pointer is as in `pass_to`.
    unsafe {
        let entry = black_box(mem::transmute::<ffi::destructor, Release>(ffi::Py_DecRef));
        parking_on_exit(|| entry(object.into_ptr()));
    }
}
