//! Handles from `dlopen`.

use std::ffi::{CStr, CString, c_int, c_void};
use std::mem::ManuallyDrop;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::ptr::NonNull;

/// When a library's symbols are resolved, and who else sees them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Binding {
    /// `RTLD_LAZY`.
    Lazy,
    /// `RTLD_LAZY | RTLD_GLOBAL`.
    LazyGlobal,
    /// `RTLD_NOW`.
    Now,
    /// `RTLD_NOW | RTLD_GLOBAL`.
    NowGlobal,
}

/// An open library. Dropping it closes it. Two are equal if they are the same library.
#[derive(Debug, PartialEq, Eq)]
pub struct Library(NonNull<c_void>);

// SAFETY: the dynamic loader's handles belong to no thread.
unsafe impl Send for Library {}

impl Library {
    /// Loads a library, or gives the dynamic loader's message.
    ///
    /// # Safety
    /// It runs the library's constructors.
    pub unsafe fn load(name: &CStr, binding: Binding) -> Result<Self, String> {
        let flags = match binding {
            Binding::Lazy => libc::RTLD_LAZY,
            Binding::LazyGlobal => libc::RTLD_LAZY | libc::RTLD_GLOBAL,
            Binding::Now => libc::RTLD_NOW,
            Binding::NowGlobal => libc::RTLD_NOW | libc::RTLD_GLOBAL,
        };
        // SAFETY: the name is a C string, and the caller accepts the constructors.
        NonNull::new(unsafe { libc::dlopen(name.as_ptr(), flags) }).map(Self).ok_or_else(|| {
            // SAFETY: after a failed `dlopen`, `dlerror` gives this thread a C string.
            unsafe { CStr::from_ptr(libc::dlerror()) }.to_string_lossy().into_owned()
        })
    }

    /// As [`load`](Self::load), for a library that is never closed.
    ///
    /// # Safety
    /// It runs the library's constructors.
    pub unsafe fn load_for_good(path: &Path, binding: Binding) -> Result<ManuallyDrop<Self>, String> {
        let name = CString::new(path.as_os_str().as_bytes()).map_err(|error| error.to_string())?;
        // SAFETY: the caller's promise.
        unsafe { Self::load(&name, binding) }.map(ManuallyDrop::new)
    }

    /// Opens a library only if it is loaded already.
    pub fn loaded(name: &CStr) -> Option<Self> {
        Self::reopen(name, 0)
    }

    pub(super) fn reopen(name: &CStr, flags: c_int) -> Option<Self> {
        // SAFETY: the name is a C string, and with `RTLD_NOLOAD` no code runs.
        NonNull::new(unsafe { libc::dlopen(name.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD | flags) })
            .map(Self)
    }

    /// The address of a symbol of this library or of one that it depends on.
    pub fn symbol(&self, name: &CStr) -> Option<NonNull<c_void>> {
        // SAFETY: the handle is open and the name is a C string.
        NonNull::new(unsafe { libc::dlsym(self.0.as_ptr(), name.as_ptr()) })
    }

    /// Gives the handle and leaves the library open.
    pub fn into_raw(self) -> NonNull<c_void> {
        ManuallyDrop::new(self).0
    }
}

impl Drop for Library {
    fn drop(&mut self) {
        // SAFETY: the handle is open.
        unsafe { libc::dlclose(self.0.as_ptr()) };
    }
}

/// The address that a program linked against a symbol would get, or null. Preloaded libraries come first.
pub fn global_symbol(name: &CStr) -> *mut c_void {
    // SAFETY: the name is a C string.
    unsafe { libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr()) }
}

/// As [`global_symbol`], for one that is usually absent. It leaves no error for the program's `dlerror` to find.
pub fn optional_symbol(name: &CStr) -> Option<NonNull<c_void>> {
    let address = NonNull::new(global_symbol(name));
    forget_error();
    address
}

/// Clears the calling thread's error. `dlerror` would allocate a message on the program's heap.
pub fn forget_error() {
    global_symbol(c"getpid");
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_missing_library_gives_the_loaders_message() {
        // SAFETY: there is no such library, so nothing runs.
        let error = unsafe { Library::load(c"libmissing.so.9", Binding::Lazy) }.unwrap_err();
        assert!(error.starts_with("libmissing.so.9: "), "{error}");
        assert_eq!(Library::loaded(c"libmissing.so.9"), None);
    }

    #[test]
    fn a_loaded_library_gives_the_symbols_that_the_program_is_bound_to() {
        let libc = Library::loaded(c"libc.so.6").unwrap();
        assert_eq!(libc.symbol(c"getppid").unwrap().as_ptr(), global_symbol(c"getppid"));
        assert_eq!(libc.symbol(c"no_such_function"), None);
    }
}
