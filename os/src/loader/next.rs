//! `RTLD_NEXT`: the definition of a function that follows this library's own.

use std::ffi::{CStr, c_char, c_void};
use std::ptr::{self, NonNull};
use std::sync::atomic::{AtomicPtr, Ordering};
use std::{mem, process};

use super::library::Library;

/// The C library function behind an interposed one. Keep it in a `static`.
#[derive(Debug)]
pub struct Next {
    name: &'static CStr,
    address: AtomicPtr<c_void>,
}

impl Next {
    /// Names the function, without looking it up.
    pub const fn new(name: &'static CStr) -> Self {
        Self { name, address: AtomicPtr::new(ptr::null_mut()) }
    }

    /// The function's address. Only the first call takes the loader's lock, so a signal handler may make later ones.
    /// It aborts the process if the C library has no such function.
    #[inline]
    pub fn address(&self) -> *mut c_void {
        let address = self.address.load(Ordering::Relaxed);
        if address.is_null() { self.look_up() } else { address }
    }

    #[cold]
    fn look_up(&self) -> *mut c_void {
        // SAFETY: the name is a C string.
        let next = NonNull::new(unsafe { libc::dlsym(libc::RTLD_NEXT, self.name.as_ptr()) });
        // There is no next one if the C library comes before this library in the search order.
        let Some(address) = next.or_else(|| Library::loaded(c"libc.so.6")?.symbol(self.name)) else {
            eprintln!("hsalab: the C library has no {}", self.name.to_string_lossy());
            process::abort()
        };
        self.address.store(address.as_ptr(), Ordering::Relaxed);
        address.as_ptr()
    }
}

/// The type of `dlsym`.
pub type Dlsym = unsafe extern "C" fn(*mut c_void, *const c_char) -> *mut c_void;

/// The `dlsym` that follows this library's, for a library that interposes `dlsym` itself.
pub fn next_dlsym() -> Dlsym {
    /// The version of `dlsym` that every glibc for this architecture has.
    const FIRST_GLIBC: &CStr = if cfg!(target_arch = "x86_64") { c"GLIBC_2.2.5" } else { c"GLIBC_2.17" };
    static NEXT: AtomicPtr<c_void> = AtomicPtr::new(ptr::null_mut());
    // SAFETY: glibc has `dlsym` in this version, and every definition of it has this type.
    unsafe {
        if NEXT.load(Ordering::Relaxed).is_null() {
            // Asking by version skips other libraries' interposers, so the C library's is then asked for the next one.
            let original = libc::dlvsym(libc::RTLD_NEXT, c"dlsym".as_ptr(), FIRST_GLIBC.as_ptr());
            let next = mem::transmute::<*mut c_void, Dlsym>(original)(libc::RTLD_NEXT, c"dlsym".as_ptr());
            NEXT.store(next, Ordering::Relaxed);
        }
        mem::transmute::<*mut c_void, Dlsym>(NEXT.load(Ordering::Relaxed))
    }
}
