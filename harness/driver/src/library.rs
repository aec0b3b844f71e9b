//! The dynamic loader. Libraries are never closed.

use std::ffi::{CStr, CString, OsStr, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::ptr::NonNull;

pub(crate) struct Library(NonNull<c_void>);

impl Library {
    /// Opens a library with `dlopen`'s flags. The error is the loader's own message.
    pub(crate) fn open(path: &Path, flags: libc::c_int) -> Result<Self, String> {
        let name = CString::new(path.as_os_str().as_bytes()).map_err(|error| error.to_string())?;
        // SAFETY: the name is a C string. Running the library's constructors is what the caller asks for.
        NonNull::new(unsafe { libc::dlopen(name.as_ptr(), flags) }).map(Self).ok_or_else(|| {
            // SAFETY: after a failure, `dlerror` gives this thread a C string.
            unsafe { CStr::from_ptr(libc::dlerror()) }.to_string_lossy().into_owned()
        })
    }

    /// The address of one of this library's symbols, or null.
    pub(crate) fn symbol(&self, name: &str) -> *mut c_void {
        look_up(self.0.as_ptr(), name)
    }
}

/// The address that a program linked against a symbol would get, or null. Preloaded libraries come first.
pub(crate) fn global_symbol(name: &str) -> *mut c_void {
    look_up(libc::RTLD_DEFAULT, name)
}

fn look_up(scope: *mut c_void, name: &str) -> *mut c_void {
    // SAFETY: the scope is an open library or the default one, and the name is a C string.
    CString::new(name).map_or(std::ptr::null_mut(), |name| unsafe { libc::dlsym(scope, name.as_ptr()) })
}

/// The file of the library that holds an address.
pub(crate) fn file_of(address: *const c_void) -> Option<PathBuf> {
    let mut info = std::mem::MaybeUninit::<libc::Dl_info>::uninit();
    // SAFETY: `dladdr` only compares the address. If it finds a library it fills `info`, with a C string
    // for the name.
    let name = unsafe {
        (libc::dladdr(address, info.as_mut_ptr()) != 0).then(|| CStr::from_ptr(info.assume_init().dli_fname))
    }?;
    Some(OsStr::from_bytes(name.to_bytes()).into())
}
