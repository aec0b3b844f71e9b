//! Finds the HSA runtime at run time, and calls its exports as an application does.

use std::ffi::CString;
use std::path::{Path, PathBuf};
use std::ptr;

use hsalab_abi::sys::hsa_status_t;
use hsalab_abi::{Functions, Operation};
use hsalab_os::loader::{self, Binding, Library, LoadedLibrary};

use crate::failure::Failure;
use crate::report::Observation;
use crate::report_writer;

const SONAME: &str = "libhsa-runtime64.so.1";

pub(crate) struct Runtime {
    pub(crate) functions: Functions,
    pub(crate) file: PathBuf,
}

impl Runtime {
    /// Takes what the dynamic loader finds, which is the mock if it is preloaded, or else ROCm's own.
    pub(crate) fn open() -> Result<Self, Failure> {
        let installed = rocm_folders().map(|folder| folder.join("lib").join(SONAME));
        let mut errors = Vec::new();
        for path in std::iter::once(SONAME.into()).chain(installed) {
            // SAFETY: the runtime's constructors are meant to run here.
            match unsafe { Library::load_for_good(&path, Binding::NowGlobal) } {
                Ok(library) => return Self::bind(&library),
                Err(error) => errors.push(error),
            }
        }
        Err(Failure::NoRuntime(errors.join("; ")))
    }

    fn bind(library: &Library) -> Result<Self, Failure> {
        let holder = library.symbol(c"hsa_init").and_then(|init| LoadedLibrary::holding(init.as_ptr()));
        let file = holder.ok_or(Failure::Lacks("hsa_init"))?.path();
        let address = |op: Operation| {
            CString::new(op.name()).map_or(ptr::null_mut(), |name| loader::global_symbol(&name))
        };
        // SAFETY: a symbol with the name of an HSA function has that function's signature.
        let functions = unsafe { Functions::from_addresses(address) };
        Ok(Self { functions, file })
    }
}

/// Where ROCm may be installed, best first.
pub(crate) fn rocm_folders() -> impl Iterator<Item = PathBuf> {
    let chosen = std::env::var_os("ROCM_PATH").filter(|path| !path.is_empty());
    chosen.map(PathBuf::from).into_iter().chain([Path::new("/opt/rocm").to_owned()])
}

/// Reports a call, makes it and gives its result. It returns early if the runtime lacks the function.
macro_rules! call {
    ($runtime:expr, $name:ident($($argument:expr),* $(,)?)) => {{
        let function = $runtime.functions.$name.ok_or_else($crate::runtime::lacks(stringify!($name)))?;
        $crate::report_writer::note(|| $crate::report::Fact::Calling(hsalab_abi::Operation::$name.into()));
        function($($argument),*)
    }};
}

/// As [`call`], for a function that returns a status. Reports that too, and gives it as a `Result`.
macro_rules! checked {
    ($runtime:expr, $name:ident $arguments:tt) => {
        $crate::runtime::check(hsalab_abi::Operation::$name, $crate::runtime::call!($runtime, $name $arguments))
    };
}

pub(crate) use {call, checked};

#[inline]
pub(crate) fn lacks(what: &'static str) -> impl FnOnce() -> Failure {
    move || Failure::Lacks(what)
}

#[inline]
pub(crate) fn check(operation: Operation, status: hsa_status_t) -> Result<(), Failure> {
    report_writer::observe(Observation::Status(operation.into(), status.0));
    status.result().map_err(|status| Failure::Call { operation, status })
}
