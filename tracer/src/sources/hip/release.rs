//! The HIP releases whose hook is known, and telling which one a library is.
//!
//! The hook's structure has no size or version, and a wrong guess would write into HIP's stack. Nor can HIP be
//! asked for its version while it initialises. So a library counts as a release only if it names exactly that
//! release's functions under exactly its ids. HIP generates that list together with the structure.

use std::ffi::{CStr, c_char, c_void};
use std::fmt;

use hsalab_os::loader::LoadedLibrary;

use super::hook::Registration;
use super::stream_callbacks;
use crate::types::hip_call::Signature;
use crate::{HipFunction, OperationSet};

/// More than any release's highest function id.
const ID_LIMIT: u32 = 1024;

/// More than any release's highest error code.
const ERROR_LIMIT: u32 = 1100;

/// `hipErrorUnknown`, whose name HIP also gives to codes that have none.
const ERROR_UNKNOWN: u32 = 999;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Release {
    V5_2,
    V6_3,
}

impl Release {
    const ALL: [Self; 2] = [Self::V5_2, Self::V6_3];

    fn version(self) -> &'static str {
        match self {
            Self::V5_2 => "5.2",
            Self::V6_3 => "6.3",
        }
    }

    /// The functions that have an id, but never call the hook.
    fn unreported(self) -> &'static [&'static str] {
        match self {
            Self::V5_2 => &["hipDriverGetVersion", "hipGetDeviceCount", "hipRuntimeGetVersion"],
            Self::V6_3 => &[],
        }
    }

    /// Reads what `tracer/describe-hip` wrote.
    fn layout(self) -> Option<Layout> {
        let description = match self {
            Self::V5_2 => include_str!("releases/5.2.txt"),
            Self::V6_3 => include_str!("releases/6.3.txt"),
        };
        let mut lines = description.lines();
        let size = lines.next()?.parse().ok()?;
        let mut signatures = Vec::from_iter((0..ID_LIMIT).map(|_| None));
        for line in lines {
            let (id, signature) = line.split_once(' ')?;
            *signatures.get_mut(id.parse::<usize>().ok()?)? = Some(Signature::parse(signature, size)?);
        }
        Some(Layout { size, signatures })
    }
}

pub(super) fn versions() -> [&'static str; Release::ALL.len()] {
    Release::ALL.map(Release::version)
}

/// A release's `hip_api_data_t`.
pub(super) struct Layout {
    pub(super) size: usize,
    /// By the release's own id.
    signatures: Vec<Option<Signature>>,
}

impl Layout {
    pub(super) fn signature(&self, id: u32) -> Option<&Signature> {
        self.signatures.get(id as usize)?.as_ref()
    }

    /// The release's ids, each with its function.
    pub(super) fn functions(&self) -> impl Iterator<Item = (u32, HipFunction)> {
        (0..ID_LIMIT).filter_map(|id| Some((id, self.signature(id)?.function)))
    }
}

/// The HIP library of a process, of a release that hsalab knows.
pub struct Hip {
    pub(super) release: Release,
    pub(super) layout: Layout,
    pub(super) registration: Registration,
    peek_at_last_error: unsafe extern "C" fn() -> u32,
    pub(super) errors: Vec<(u32, &'static str)>,
}

type NameOf = unsafe extern "C" fn(u32) -> *const c_char;

impl Hip {
    /// `library` must stay loaded.
    pub(super) fn recognise(library: &LoadedLibrary) -> Option<Self> {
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
        Some(Self { release, layout, registration, peek_at_last_error, errors })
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

    /// The HSA functions that must be hooked while this release is traced.
    pub(crate) fn needs_hooked(&self) -> OperationSet {
        let functions = if self.release == Release::V5_2 { stream_callbacks::HOOKED } else { &[] };
        functions.iter().copied().collect()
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_releases_are_well_formed_and_have_every_function_between_them() {
        let layouts = Release::ALL.map(|release| release.layout().unwrap());
        let reported = layouts.iter().flat_map(Layout::functions).map(|(_, function)| function);
        assert_eq!(reported.collect::<OperationSet>(), HipFunction::all().collect());
    }
}
