//! Finds the process's HIP library, and tells which release it is.
//!
//! The hook's structure has no size or version, and a wrong guess would write into HIP's stack. Nor can HIP be
//! asked for its version while it initialises. So a library counts as a release only if it names exactly that
//! release's functions under exactly its ids. HIP generates that list together with the structure.

use std::ffi::{CStr, c_char, c_void};
use std::fmt;
use std::sync::OnceLock;

use hsalab_os::loader::LoadedLibrary;

use super::release::{ID_LIMIT, Layout, Release};
use crate::HipFunction;

/// More than any release's highest error code.
const ERROR_LIMIT: u32 = 1100;

/// `hipErrorUnknown`, whose name HIP also gives to codes that have none.
const ERROR_UNKNOWN: u32 = 999;

/// The process's HIP library, once one has been seen: `Err` says which it is, if its release is not known.
pub(super) static FOUND: OnceLock<Result<Hip, String>> = OnceLock::new();

/// The process's HIP library, if [`find`] has found one that it knows.
pub(crate) fn known() -> Option<&'static Hip> {
    FOUND.get()?.as_ref().ok()
}

/// Looks for HIP among the loaded libraries.
pub(crate) fn find() {
    if FOUND.get().is_none()
        && let Some(library) = LoadedLibrary::all().into_iter().find(is_hip)
    {
        library.keep_loaded();
        let path = || library.path().canonicalize().unwrap_or_else(|_| library.path());
        let _ = FOUND.set(Hip::recognise(&library).ok_or_else(|| format!("{:?}", path())));
    }
}

fn is_hip(library: &LoadedLibrary) -> bool {
    library.path().file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"libamdhip64"))
}

/// The HIP library of a process, of a release that hsalab knows.
pub struct Hip {
    pub(super) release: Release,
    pub(super) layout: Layout,
    pub(super) registration: Registration,
    peek_at_last_error: unsafe extern "C" fn() -> u32,
    device_of_stream: Option<unsafe extern "C" fn(*mut c_void) -> i32>,
    pub(super) errors: Vec<(u32, &'static str)>,
}

type NameOf = unsafe extern "C" fn(u32) -> *const c_char;

impl Hip {
    /// `library` must stay loaded.
    fn recognise(library: &LoadedLibrary) -> Option<Self> {
        // SAFETY: every HIP has these signatures. The two that give names do not initialise it.
        let (function_name, error_name, peek_at_last_error) = unsafe {
            (
                export::<NameOf>(library, c"hipApiName")?,
                export::<NameOf>(library, c"hipGetErrorName")?,
                export(library, c"hipPeekAtLastError")?,
            )
        };
        let functions = Vec::from_iter(names(function_name, ID_LIMIT).filter(|&(_, name)| name != "unknown"));
        let (release, layout) = Release::ALL.into_iter().find_map(|release| {
            let layout = release.layout()?;
            let is_it = layout.functions().map(|(id, each)| (id, each.name())).eq(functions.iter().copied());
            is_it.then_some((release, layout))
        })?;
        let is_named = |&(code, name): &(u32, &str)| name != "hipErrorUnknown" || code == ERROR_UNKNOWN;
        let errors = names(error_name, ERROR_LIMIT).filter(is_named).collect();
        let registration = Registration::of(release, library)?;
        // SAFETY: that is its signature.
        let device_of_stream = unsafe { export(library, c"hipGetStreamDeviceId") };
        Some(Self { release, layout, registration, peek_at_last_error, device_of_stream, errors })
    }

    /// The release, such as `6.3`.
    pub fn version(&self) -> &'static str {
        self.release.version()
    }

    /// The functions that this release reports.
    pub fn functions(&self) -> impl Iterator<Item = HipFunction> {
        let listed = self.layout.functions().map(|(_, function)| function);
        listed.filter(|function| !self.release.unreported().contains(&function.name()))
    }

    /// Each `hipError_t`, with its name.
    pub fn errors(&self) -> impl Iterator<Item = (u32, &'static str)> {
        self.errors.iter().copied()
    }

    /// The calling thread's current device. Asking neither initialises HIP nor touches its last error.
    pub(super) fn current_device(&self) -> u32 {
        // SAFETY: it takes the null stream. It gives -1 on a thread that has yet to use HIP, and so device 0.
        let device = self.device_of_stream.map(|device_of| unsafe { device_of(std::ptr::null_mut()) });
        device.and_then(|device| device.try_into().ok()).unwrap_or(0)
    }

    /// The calling thread's last error, which stays as it is. HIP must be reporting a call on this thread.
    pub(super) fn last_error(&self) -> u32 {
        // SAFETY: the function takes no arguments.
        unsafe { (self.peek_at_last_error)() }
    }
}

impl fmt::Debug for Hip {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Hip").field(&self.version()).finish()
    }
}

/// # Safety
/// `F` must be the type of the function, if the library has it.
pub(super) unsafe fn export<F: Copy>(library: &LoadedLibrary, name: &CStr) -> Option<F> {
    let address = library.symbol(name);
    // SAFETY: the caller's promise.
    (!address.is_null()).then(|| unsafe { std::mem::transmute_copy::<*mut c_void, F>(&address) })
}

fn names(name_of: NameOf, limit: u32) -> impl Iterator<Item = (u32, &'static str)> {
    (0..limit).filter_map(move |number| {
        // SAFETY: the function takes any number, and gives a literal of a library that stays loaded.
        let name = unsafe { CStr::from_ptr(name_of(number).as_ref()?) };
        Some((number, name.to_str().ok()?))
    })
}

type RegisterForOne = unsafe extern "C" fn(u32, *const c_void, *const c_void) -> u32;

/// How a release takes a hook.
pub(super) enum Registration {
    /// Two callbacks for each function.
    PerFunction { callback: RegisterForOne, activity: RegisterForOne },
    /// One callback for everything.
    Tracer(unsafe extern "C" fn(*const c_void)),
}

impl Registration {
    fn of(release: Release, library: &LoadedLibrary) -> Option<Self> {
        // SAFETY: these are the release's signatures.
        unsafe {
            Some(match release {
                Release::V5_2 => Self::PerFunction {
                    callback: export(library, c"hipRegisterApiCallback")?,
                    activity: export(library, c"hipRegisterActivityCallback")?,
                },
                Release::V6_3 => Self::Tracer(export(library, c"hipRegisterTracerCallback")?),
            })
        }
    }
}
