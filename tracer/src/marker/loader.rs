//! Finds the ROCTx functions that the stand-ins go on to.
//!
//! Nothing here takes a lock of its own: a library's constructor may make a marker while it holds the loader's.

use std::ffi::{CStr, OsStr, c_char, c_void};
use std::path::PathBuf;
use std::ptr;
use std::sync::atomic::{AtomicBool, AtomicPtr, Ordering};

use crate::library::Library;

/// The row of the functions that programs reach by linking. The others are for libraries asked by `dlsym`.
pub const LINKED: usize = 0;

/// A process can hold several ROCTx libraries, each with its own levels and range ids.
pub(super) const ROWS: usize = 5;

/// The version of `dlsym` that every glibc for this machine has.
const FIRST_GLIBC: &CStr = if cfg!(target_arch = "x86_64") { c"GLIBC_2.2.5" } else { c"GLIBC_2.17" };

pub(super) type Dlsym = unsafe extern "C" fn(*mut c_void, *const c_char) -> *mut c_void;

#[derive(Clone, Copy)]
pub(super) enum Function {
    Mark,
    Push,
    Pop,
    Start,
    Stop,
}

impl Function {
    const ALL: [Self; 5] = [Self::Mark, Self::Push, Self::Pop, Self::Start, Self::Stop];

    const fn name(self) -> &'static CStr {
        match self {
            Self::Mark => c"roctxMarkA",
            Self::Push => c"roctxRangePushA",
            Self::Pop => c"roctxRangePop",
            Self::Start => c"roctxRangeStartA",
            Self::Stop => c"roctxRangeStop",
        }
    }

    /// Compares by hand: a sanitizer calls `dlsym` before its own `strcmp` works.
    ///
    /// # Safety
    /// `name` must be a C string.
    pub(super) unsafe fn named(name: *const c_char) -> Option<Self> {
        Self::ALL.into_iter().find(|function| {
            let mut bytes = function.name().to_bytes_with_nul().iter().enumerate();
            // SAFETY: the bytes before this one matched, so none of them ended the string.
            bytes.all(|(index, &byte)| unsafe { name.cast::<u8>().add(index).read_volatile() } == byte)
        })
    }
}

/// The functions of one library.
pub(super) struct Row {
    /// Where the library is loaded, or null.
    library: AtomicPtr<c_void>,
    functions: [AtomicPtr<c_void>; Function::ALL.len()],
}

static LIBRARIES: [Row; ROWS] = [const { Row::new() }; ROWS];

impl Row {
    const fn new() -> Self {
        Self {
            library: AtomicPtr::new(ptr::null_mut()),
            functions: [const { AtomicPtr::new(ptr::null_mut()) }; Function::ALL.len()],
        }
    }

    pub(super) fn get(index: usize) -> &'static Self {
        static IS_LINKED: AtomicBool = AtomicBool::new(false);
        if index == LINKED && !IS_LINKED.load(Ordering::Acquire) {
            LIBRARIES[LINKED].link();
            IS_LINKED.store(true, Ordering::Release);
        }
        &LIBRARIES[index]
    }

    /// Gives `library` a row that has `function` at `address`, unless all rows are taken.
    pub(super) fn claim(library: &Library, function: Function, address: *mut c_void) -> Option<usize> {
        let index = (LINKED + 1..ROWS).find(|&index| {
            let owner = &LIBRARIES[index].library;
            let taken =
                owner.compare_exchange(ptr::null_mut(), library.base(), Ordering::AcqRel, Ordering::Acquire);
            taken.err().is_none_or(|owner| owner == library.base())
        })?;
        library.keep_loaded();
        LIBRARIES[index].functions[function as usize].store(address, Ordering::Release);
        Some(index)
    }

    /// Tells this library's range ids from another's.
    pub(super) fn library(&self) -> usize {
        self.library.load(Ordering::Acquire).addr()
    }

    /// Null if the process has no such function but the stand-in.
    pub(super) fn function(&self, function: Function) -> *mut c_void {
        self.functions[function as usize].load(Ordering::Acquire)
    }

    /// Takes what the program would have been bound to: the next definition, or else that of a library which
    /// came in with a plugin or a Python module, and so is in no global scope.
    fn link(&self) {
        let private = Vec::from_iter(loaded_roctx_libraries().iter().filter_map(|library| library.open(0)));
        for function in Function::ALL {
            let find = |handle| {
                // SAFETY: the handle is open or a pseudo-handle, and the name is a C string.
                let address = unsafe { next_dlsym()(handle, function.name().as_ptr()) };
                Some((address, foreign_library(address)?))
            };
            let Some((address, library)) =
                find(libc::RTLD_NEXT).or_else(|| private.iter().find_map(|handle| find(handle.as_ptr())))
            else {
                continue;
            };
            library.keep_loaded();
            self.functions[function as usize].store(address, Ordering::Release);
            if let Function::Start = function {
                self.library.store(library.base(), Ordering::Release);
            }
        }
        // SAFETY: it takes no arguments. The program must not find our failed look-ups' error.
        unsafe { libc::dlerror() };
    }
}

/// The library that holds an address, unless that is this one.
pub(super) fn foreign_library(address: *mut c_void) -> Option<Library> {
    let own = Library::holding(foreign_library as *const c_void)?;
    Library::holding(address).filter(|library| library.base() != own.base())
}

/// The `dlsym` that follows this library's.
pub(super) fn next_dlsym() -> Dlsym {
    static NEXT: AtomicPtr<c_void> = AtomicPtr::new(ptr::null_mut());
    // SAFETY: glibc has `dlsym` in this version, and every definition of it has this type.
    unsafe {
        if NEXT.load(Ordering::Relaxed).is_null() {
            // Asking by version passes over other stand-ins, so the C library's is then asked for the next one.
            let original = libc::dlvsym(libc::RTLD_NEXT, c"dlsym".as_ptr(), FIRST_GLIBC.as_ptr());
            let next =
                std::mem::transmute::<*mut c_void, Dlsym>(original)(libc::RTLD_NEXT, c"dlsym".as_ptr());
            NEXT.store(next, Ordering::Relaxed);
        }
        std::mem::transmute::<*mut c_void, Dlsym>(NEXT.load(Ordering::Relaxed))
    }
}

/// A loaded ROCTx library whose callers do not come through this library's stand-ins.
pub(super) fn unwatched_library() -> Option<PathBuf> {
    let library = loaded_roctx_libraries().into_iter().next()?;
    // SAFETY: a null name opens the program itself, whose scope is the global one.
    let first =
        unsafe { next_dlsym()(libc::dlopen(ptr::null(), libc::RTLD_LAZY), Function::Mark.name().as_ptr()) };
    (first.is_null() || foreign_library(first).is_some()).then(|| library.path())
}

/// In the order of loading. Python wheels add a hash to the names.
fn loaded_roctx_libraries() -> Vec<Library> {
    let is_roctx = |name: &OsStr| {
        [&b"libroctx64"[..], b"librocprofiler-sdk-roctx"]
            .iter()
            .any(|stem| name.as_encoded_bytes().starts_with(stem))
    };
    Library::all().into_iter().filter(|library| library.path().file_name().is_some_and(is_roctx)).collect()
}
