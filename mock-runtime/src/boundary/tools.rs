//! Loading and unloading tool libraries, as ROCr does.

use std::env;
use std::ffi::{CStr, CString, c_char, c_void};
use std::os::unix::ffi::OsStrExt;
use std::sync::atomic::{AtomicBool, Ordering};

use hsalab_abi::layout::Layout;
use hsalab_abi::{HsaApiTable, Release};

use super::caller::{self, Origin};
use super::table::tables;
use crate::message;
use crate::os::library::{self, Library};

/// The variables that list tools, in load order.
const VARIABLES: [&str; 2] = ["HSA_TOOLS_LIB", "HSALAB_TOOL"];

type OnLoad = unsafe extern "C" fn(*mut HsaApiTable, u64, u64, *const *const c_char) -> bool;
type OnUnload = unsafe extern "C" fn();

static ARE_LOADED: AtomicBool = AtomicBool::new(false);

#[inline]
pub(super) fn are_loaded() -> bool {
    ARE_LOADED.load(Ordering::Acquire)
}

/// The tools whose `OnLoad` succeeded, in load order. Dropping them closes them.
pub(crate) struct Tools(Vec<Library>);

impl Tools {
    pub(crate) const NONE: Self = Self(Vec::new());

    /// Loads the listed tools, and then those in the process that ask for it. A failure is no error.
    pub(crate) fn load(release: Release) -> Self {
        caller::act_as(Origin::Tool, || {
            let mut failed = Vec::new();
            let mut tools = Self::NONE;
            for (name, library) in candidates(release, &mut failed) {
                match start(&library, release, &failed) {
                    Ok(()) => tools.0.push(library),
                    Err(reason) => fail(name, reason, &mut failed),
                }
            }
            ARE_LOADED.store(!tools.0.is_empty(), Ordering::Release);
            tools
        })
    }

    /// Calls each `OnUnload` in reverse order, and takes the tools' wrappers out of the table.
    pub(crate) fn unload(&self) {
        ARE_LOADED.store(false, Ordering::Release);
        for address in self.0.iter().rev().filter_map(|library| library.symbol(c"OnUnload")) {
            // SAFETY: this is the signature that tools give the function.
            caller::act_as(Origin::Tool, || unsafe {
                std::mem::transmute::<*mut c_void, OnUnload>(address.as_ptr())()
            });
        }
        tables().reset();
    }
}

fn fail(name: CString, reason: &str, failed: &mut Vec<CString>) {
    message::say(format_args!("the tool {name:?} did not load: {}", reason.escape_debug()));
    failed.push(name);
}

fn candidates(release: Release, failed: &mut Vec<CString>) -> Vec<(CString, Library)> {
    let volunteers = if release >= Release::V5_3 { volunteers() } else { Vec::new() };
    let mut listed = Vec::new();
    for name in VARIABLES.iter().filter_map(env::var_os).flat_map(|list| split(list.as_bytes())) {
        // SAFETY: the user asked for this library to be run.
        match unsafe { Library::load(&name) } {
            Ok(library) => listed.push((name, library)),
            Err(reason) => fail(name, &reason, failed),
        }
    }
    let mut candidates: Vec<(CString, Library)> = Vec::new();
    for (name, library) in listed.into_iter().chain(volunteers) {
        // 5.2 loads a tool as often as it is listed.
        if release == Release::V5_2 || candidates.iter().all(|(_, other)| *other != library) {
            candidates.push((name, library));
        }
    }
    candidates
}

/// The loaded libraries that export `HSA_AMD_TOOL_PRIORITY`, lowest value first.
fn volunteers() -> Vec<(CString, Library)> {
    let volunteer = |name: CString| {
        let library = Library::loaded(&name)?;
        let symbol = library
            .symbol(c"HSA_AMD_TOOL_PRIORITY")
            .filter(|&symbol| library::owner(symbol).as_ref() == Some(&name))?;
        // SAFETY: tools define the symbol as a `uint32_t`.
        Some((unsafe { symbol.cast::<u32>().read() }, name, library))
    };
    let mut volunteers = Vec::from_iter(library::loaded_names().into_iter().filter_map(volunteer));
    volunteers.sort_by_key(|&(priority, ..)| priority);
    volunteers.into_iter().map(|(_, name, library)| (name, library)).collect()
}

fn start(library: &Library, release: Release, failed: &[CString]) -> Result<(), &'static str> {
    let address = library.symbol(c"OnLoad").ok_or("it has no OnLoad function")?;
    let version = Layout::of(release).root_version().major_id.into();
    let names = Vec::from_iter(failed.iter().map(|name| CStr::as_ptr(name)));
    // SAFETY: this is the signature that tools give the function, and the names outlive the call.
    let accepted = unsafe {
        std::mem::transmute::<*mut c_void, OnLoad>(address.as_ptr())(
            tables().root(),
            version,
            names.len() as u64,
            names.as_ptr(),
        )
    };
    accepted.then_some(()).ok_or("its OnLoad returned false")
}

/// Splits a list at spaces. Double quotes and backslashes escape, and a closing quote ends a name.
fn split(list: &[u8]) -> Vec<CString> {
    let (mut names, mut name) = (Vec::new(), Vec::new());
    let mut quoted = false;
    let mut bytes = list.iter().copied();
    while let Some(byte) = bytes.next() {
        match (byte, quoted) {
            (b'\\', _) => name.extend(bytes.next()),
            (b'"', false) => quoted = true,
            (b'"', true) | (b' ', false) => {
                quoted = false;
                names.push(std::mem::take(&mut name));
            }
            _ => name.push(byte),
        }
    }
    names
        .into_iter()
        .chain([name])
        .filter(|name| !name.is_empty())
        .filter_map(|name| CString::new(name).ok())
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_list_splits_at_spaces_and_not_at_colons() {
        assert_eq!(split(b" a.so  b.so:c.so "), [c"a.so", c"b.so:c.so"].map(CString::from));
    }

    #[test]
    fn quotes_and_backslashes_escape() {
        assert_eq!(
            split(br#""a b.so" c\ d.so e\".so f\"#),
            [c"a b.so", c"c d.so", c"e\".so", c"f"].map(CString::from)
        );
    }
}
