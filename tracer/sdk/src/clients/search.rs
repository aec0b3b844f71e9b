//! Finds the process's clients.

use std::env;
use std::ffi::{CStr, c_void};
use std::path::{Path, PathBuf};

use hsalab_os::loader::{self, Binding, Library, LoadedLibrary};
use hsalab_tracer::__export::layer::report;

use crate::abi::Configure;

const VARIABLE: &str = "ROCP_TOOL_LIBRARIES";
const EXPORT: &CStr = c"rocprofiler_configure";

#[derive(Default)]
pub(super) struct Found {
    /// In the order of their priority, each with the file that holds it.
    pub(super) clients: Vec<(Configure, PathBuf)>,
    /// Whether a library that the user named could not be used. That has been said.
    pub(super) has_failed: bool,
}

/// The one that is forced, then those that the variable names, and then any other that is loaded.
pub(super) fn find(forced: Option<Configure>) -> Found {
    let mut found = Found::default();
    forced.into_iter().for_each(|forced| found.add(forced as *mut c_void));
    for path in
        env::split_paths(&env::var_os(VARIABLE).unwrap_or_default()).filter(|path| *path != Path::new(""))
    {
        // SAFETY: the user has asked for the library.
        let library = unsafe { Library::load_for_good(&path, Binding::Lazy) };
        match library.and_then(|library| {
            library.symbol(EXPORT).ok_or_else(|| "it has no rocprofiler_configure".into())
        }) {
            Ok(function) => found.add(function.as_ptr()),
            Err(cause) => {
                report(format_args!("cannot use {path:?} from {VARIABLE}: {cause}"));
                found.has_failed = true;
            }
        }
    }
    loader::optional_symbol(EXPORT).into_iter().for_each(|function| found.add(function.as_ptr()));
    // Python loads PyTorch's and other modules' libraries outside the global scope.
    LoadedLibrary::all().iter().for_each(|library| found.add(library.symbol(EXPORT)));
    found
}

impl Found {
    fn add(&mut self, function: *mut c_void) {
        if function.is_null() || self.clients.iter().any(|&(known, _)| known as *mut c_void == function) {
            return;
        }
        let library = LoadedLibrary::holding(function).inspect(LoadedLibrary::keep_loaded);
        // SAFETY: an export of that name has this signature.
        let function = unsafe { std::mem::transmute::<*mut c_void, Configure>(function) };
        self.clients.push((function, library.map(|library| library.path()).unwrap_or_default()));
    }
}
