//! Finds the ROCTx functions that the interposers go on to.
//!
//! Nothing here takes a lock of its own: a library's constructor may make a marker while it holds the loader's.

use std::ffi::{CStr, OsStr, c_char, c_void};
use std::path::PathBuf;
use std::ptr;
use std::sync::atomic::{AtomicBool, AtomicPtr, Ordering};

use hsalab_os::loader::LoadedLibrary;
pub(super) use hsalab_os::loader::{Dlsym, next_dlsym};

/// The row of the functions that programs reach by linking. The others are for libraries asked by `dlsym`.
pub const LINKED: usize = 0;

/// A process can hold several ROCTx libraries, each with its own levels and range ids.
pub(super) const ROWS: usize = 5;

#[derive(Clone, Copy)]
pub(super) enum Function {
    Mark,
    Push,
    Pop,
    Start,
    Stop,
    Pause,
    Resume,
    ThreadId,
    NameThread,
    NameAgent,
    NameDevice,
    NameStream,
}

impl Function {
    const ALL: [Self; 12] = [
        Self::Mark,
        Self::Push,
        Self::Pop,
        Self::Start,
        Self::Stop,
        Self::Pause,
        Self::Resume,
        Self::ThreadId,
        Self::NameThread,
        Self::NameAgent,
        Self::NameDevice,
        Self::NameStream,
    ];

    pub(super) const fn name(self) -> &'static CStr {
        match self {
            Self::Mark => c"roctxMarkA",
            Self::Push => c"roctxRangePushA",
            Self::Pop => c"roctxRangePop",
            Self::Start => c"roctxRangeStartA",
            Self::Stop => c"roctxRangeStop",
            Self::Pause => c"roctxProfilerPause",
            Self::Resume => c"roctxProfilerResume",
            Self::ThreadId => c"roctxGetThreadId",
            Self::NameThread => c"roctxNameOsThread",
            Self::NameAgent => c"roctxNameHsaAgent",
            Self::NameDevice => c"roctxNameHipDevice",
            Self::NameStream => c"roctxNameHipStream",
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
    pub(super) fn claim(library: &LoadedLibrary, function: Function, address: *mut c_void) -> Option<usize> {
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
        let private = Vec::from_iter(
            loaded_roctx_libraries().iter().filter_map(|library| Some(library.open()?.into_raw())),
        );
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
        // The program must not find our failed look-ups' error.
        hsalab_os::loader::forget_error();
    }
}

/// The library that holds an address, unless that is this one.
pub(super) fn foreign_library(address: *mut c_void) -> Option<LoadedLibrary> {
    let own = LoadedLibrary::holding(foreign_library as *const c_void)?;
    LoadedLibrary::holding(address).filter(|library| library.base() != own.base())
}

/// A loaded ROCTx library that has this function, and whose callers do not come through this library's interposers.
pub(super) fn unwatched_library(function: Function) -> Option<PathBuf> {
    // SAFETY: each handle is open, and the name is a C string.
    let find = |handle| unsafe { next_dlsym()(handle, function.name().as_ptr()) };
    let has_it = |library: &LoadedLibrary| {
        library.open().is_some_and(|open| !find(open.into_raw().as_ptr()).is_null())
    };
    let library = loaded_roctx_libraries().into_iter().find(has_it)?;
    // SAFETY: a null name opens the program itself, whose scope is the global one.
    let first = find(unsafe { libc::dlopen(ptr::null(), libc::RTLD_LAZY) });
    (first.is_null() || foreign_library(first).is_some()).then(|| library.path())
}

/// In the order of loading. Python wheels add a hash to the names.
fn loaded_roctx_libraries() -> Vec<LoadedLibrary> {
    let is_roctx = |name: &OsStr| {
        [&b"libroctx64"[..], b"librocprofiler-sdk-roctx"]
            .iter()
            .any(|stem| name.as_encoded_bytes().starts_with(stem))
    };
    LoadedLibrary::all()
        .into_iter()
        .filter(|library| library.path().file_name().is_some_and(is_roctx))
        .collect()
}
