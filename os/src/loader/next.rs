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

    /// The same for a macro, which must end the name with a zero.
    pub const fn named(name: &'static str) -> Self {
        match CStr::from_bytes_with_nul(name.as_bytes()) {
            Ok(name) => Self::new(name),
            Err(_) => panic!("the name has no zero at its end"),
        }
    }

    /// The function's address. Only the first call takes the loader's lock, so a signal handler may make later ones.
    /// It aborts the process if the C library has no such function.
    #[inline]
    pub fn address(&self) -> *mut c_void {
        let address = self.address.load(Ordering::Relaxed);
        if address.is_null() { self.look_up() } else { address }
    }

    /// Looks the function up now, if the C library has it.
    pub fn prepare(&self) {
        if self.address.load(Ordering::Relaxed).is_null() {
            self.find().inspect(|address| self.address.store(address.as_ptr(), Ordering::Relaxed));
        }
    }

    /// Whether an earlier look-up has found the function.
    #[inline]
    pub fn is_found(&self) -> bool {
        !self.address.load(Ordering::Relaxed).is_null()
    }

    #[cold]
    fn look_up(&self) -> *mut c_void {
        self.prepare();
        let address = self.address.load(Ordering::Relaxed);
        if address.is_null() {
            eprintln!("hsalab: the C library has no {}", self.name.to_string_lossy());
            process::abort()
        }
        address
    }

    fn find(&self) -> Option<NonNull<c_void>> {
        let name = self.name.as_ptr();
        // SAFETY: the names are C strings.
        let [mut next, obsolete, present] = unsafe {
            let in_version = |version: &CStr| libc::dlvsym(libc::RTLD_NEXT, name, version.as_ptr());
            let has_versions = cfg!(target_arch = "x86_64") && TWICE_DEFINED.contains(&self.name);
            let [obsolete, present] = [c"GLIBC_2.2.5", c"GLIBC_2.3.2"]
                .map(|it| has_versions.then(|| in_version(it)).and_then(NonNull::new));
            [NonNull::new(libc::dlsym(libc::RTLD_NEXT, name)), obsolete, present]
        };
        if next == obsolete {
            next = present;
        }
        // There is no next one if the C library comes before this library in the search order.
        next.or_else(|| Library::loaded(c"libc.so.6")?.symbol(self.name))
    }
}

/// Before 2.36, glibc's `dlsym` gives the obsolete version of these, which takes another kind of object.
const TWICE_DEFINED: [&CStr; 4] =
    [c"pthread_cond_wait", c"pthread_cond_timedwait", c"pthread_cond_signal", c"pthread_cond_broadcast"];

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
