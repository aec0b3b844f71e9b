//! Loading and unloading tool libraries, as ROCr does.

use std::env;
use std::ffi::{CStr, CString, OsString, c_char, c_void};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::ptr::NonNull;
use std::sync::atomic::{AtomicBool, Ordering};

use hsalab_abi::layout::Layout;
use hsalab_abi::{HsaApiTable, Operation, Release};
use hsalab_formats::truth::{Tool, ToolOutcome};
use hsalab_os::loader::{self, Binding, Library, LoadedLibrary};

use super::caller::{self, Origin};
use super::overrun;
use super::table::tables;
use crate::{message, truth};

/// The variables that list tools, in load order.
const VARIABLES: [&str; 2] = ["HSA_TOOLS_LIB", "HSALAB_TOOL"];

type OnLoad = unsafe extern "C" fn(*mut HsaApiTable, u64, u64, *const *const c_char) -> bool;
type OnUnload = unsafe extern "C" fn();

static ARE_LOADED: AtomicBool = AtomicBool::new(false);

#[inline]
pub(crate) fn are_loaded() -> bool {
    ARE_LOADED.load(Ordering::Acquire)
}

/// The tools that are due an `OnUnload`, in load order. Dropping them closes them, in that order.
pub(crate) struct Tools(Vec<Library>);

impl Tools {
    pub(crate) const NONE: Self = Self(Vec::new());

    /// Loads the listed tools, and then those in the process that ask for it. A failure is no error.
    pub(crate) fn load(release: Release) -> Self {
        let mut loading = Loading { release, tools: Vec::new(), failed: Vec::new() };
        caller::act_as(Origin::Tool, || match release {
            Release::V5_2 => loading.start_one_by_one(),
            _ => loading.open_all_then_start(),
        });
        ARE_LOADED.store(!loading.tools.is_empty(), Ordering::Release);
        Self(loading.tools)
    }

    /// Calls each `OnUnload` in reverse order, and takes the tools' wrappers out of the table.
    pub(crate) fn unload(&self) {
        ARE_LOADED.store(false, Ordering::Release);
        for address in self.0.iter().rev().filter_map(|library| own_symbol(library, c"OnUnload")) {
            // SAFETY: this is the signature that tools give the function.
            caller::act_as(Origin::Tool, || unsafe {
                std::mem::transmute::<*mut c_void, OnUnload>(address.as_ptr())()
            });
        }
        tables().reset();
    }
}

struct Loading {
    release: Release,
    tools: Vec<Library>,
    /// The names that the next `OnLoad` is told have failed.
    failed: Vec<CString>,
}

impl Loading {
    /// The way of 5.3 and later.
    fn open_all_then_start(&mut self) {
        // Looked for first, so that what a listed tool brings along is not found.
        let volunteers = volunteers();
        let mut listed = Vec::new();
        for name in listed_names() {
            match open(&name) {
                Some(library) => listed.push((name, library)),
                None => self.failed.push(name),
            }
        }
        let mut distinct: Vec<(CString, Library)> = Vec::new();
        for (name, library) in listed.into_iter().chain(volunteers) {
            if distinct.iter().all(|(_, other)| *other != library) {
                distinct.push((name, library));
            }
        }
        for (name, library) in distinct {
            match self.start(&name, &library) {
                ToolOutcome::Loaded => self.tools.push(library),
                _ => self.failed.push(name),
            }
        }
    }

    /// The way of 5.2, which starts a tool as often as it is listed and counts only a refusal as a failure.
    fn start_one_by_one(&mut self) {
        for name in listed_names() {
            let Some(library) = open(&name) else { continue };
            if self.start(&name, &library) == ToolOutcome::Refused {
                // ROCr closes the library but keeps its handle, so one that stays mapped gets `OnUnload`.
                drop(library);
                self.tools.extend(Library::loaded(&name));
                self.failed.push(name);
            } else if !name.is_empty() {
                self.tools.push(library);
            }
        }
    }

    fn start(&self, name: &CStr, library: &Library) -> ToolOutcome {
        // An empty name opens the program itself. A stray space leaves one, which is not worth a message.
        if name.is_empty() {
            return ToolOutcome::NoOnLoad;
        }
        let Some(address) = own_symbol(library, c"OnLoad") else {
            return report(name, about(name), ToolOutcome::NoOnLoad, "it has no OnLoad function");
        };
        let version = Layout::of(self.release).root_version().major_id.into();
        let names = Vec::from_iter(self.failed.iter().map(|name| name.as_ptr()));
        let (tool, before) = (about(name), tables().contents());
        // SAFETY: this is the signature that tools give the function, and the names outlive the call.
        let accepted = overrun::watch(&tables().guards, tool.path.clone(), || unsafe {
            let on_load = std::mem::transmute::<*mut c_void, OnLoad>(address.as_ptr());
            on_load(tables().root(), version, names.len() as u64, names.as_ptr())
        });
        let slots = Operation::ALL.iter().zip(before.into_iter().zip(tables().contents()));
        let swapped = slots.filter(|(_, (old, new))| old != new).map(|(&it, _)| truth::operation_id(it));
        let tool = tool.swapped(swapped.collect());
        if !accepted {
            return report(name, tool, ToolOutcome::Refused, "its OnLoad returned false");
        }
        truth::record(|| tool.outcome(ToolOutcome::Loaded));
        ToolOutcome::Loaded
    }
}

fn about(name: &CStr) -> Tool {
    Tool::default().path(name.to_bytes().into())
}

/// Says and logs that a tool did not load.
fn report(name: &CStr, tool: Tool, outcome: ToolOutcome, reason: &str) -> ToolOutcome {
    message::say(format_args!("the tool {name:?} did not load: {}", reason.escape_debug()));
    truth::record(|| tool.outcome(outcome).reason(reason.into()));
    outcome
}

fn open(name: &CStr) -> Option<Library> {
    // SAFETY: the user asked for this library to be run.
    let opened = unsafe { Library::load(name, Binding::Lazy) };
    opened.map_err(|reason| report(name, about(name), ToolOutcome::CannotLoad, &reason)).ok()
}

/// A symbol that the library itself defines. A plain look-up also finds those of its dependencies.
fn own_symbol(library: &Library, name: &CStr) -> Option<NonNull<c_void>> {
    let symbol = library.symbol(name)?;
    (LoadedLibrary::holding(symbol.as_ptr())?.open()? == *library).then_some(symbol)
}

/// The loaded libraries that export `HSA_AMD_TOOL_PRIORITY`, lowest value first.
fn volunteers() -> Vec<(CString, Library)> {
    let volunteer = |name: CString| {
        let library = Library::loaded(&name)?;
        let symbol = own_symbol(&library, c"HSA_AMD_TOOL_PRIORITY")?;
        // SAFETY: tools define the symbol as a `uint32_t`.
        Some((unsafe { symbol.cast::<u32>().read() }, name, library))
    };
    let mut volunteers = Vec::from_iter(loader::loaded_names().into_iter().filter_map(volunteer));
    volunteers.sort_by_key(|&(priority, ..)| priority);
    volunteers.into_iter().map(|(_, name, library)| (name, library)).collect()
}

/// The tools that a replay needs: those listed, but for hsalab's tracer, which changes no schedule.
pub(crate) fn for_replay() -> Vec<OsString> {
    let is_tracer = |name: &[u8]| {
        name.rsplit(|&byte| byte == b'/').next().is_some_and(|file| file.starts_with(b"libhsalab_tracer"))
    };
    let names = listed_names().map(CString::into_bytes);
    names.filter(|name| !name.is_empty() && !is_tracer(name)).map(OsString::from_vec).collect()
}

fn listed_names() -> impl Iterator<Item = CString> {
    VARIABLES.iter().filter_map(env::var_os).flat_map(|list| split(list.as_bytes()))
}

/// Splits a list at spaces, with double quotes and backslashes to escape.
///
/// ROCr's quirks are kept, so that a list which fails there fails here. Every space and every closing quote
/// ends a name, even an empty one. An opening quote discards the unescaped text just before it.
fn split(list: &[u8]) -> Vec<CString> {
    let (mut names, mut name) = (Vec::new(), Vec::new());
    let mut quoted = false;
    let mut up_to_last_escape = 0;
    let mut bytes = list.iter().copied();
    while let Some(byte) = bytes.next() {
        match (byte, quoted) {
            (b'\\', _) => {
                name.extend(bytes.next());
                up_to_last_escape = name.len();
            }
            (b'"', false) => {
                quoted = true;
                name.truncate(up_to_last_escape);
            }
            (b'"', true) | (b' ', false) => {
                (quoted, up_to_last_escape) = (false, 0);
                names.push(std::mem::take(&mut name));
            }
            _ => name.push(byte),
        }
    }
    names.extend((!name.is_empty()).then_some(name));
    names.into_iter().filter_map(|name| CString::new(name).ok()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_last_backslash_is_dropped_where_rocr_would_loop_for_ever() {
        assert_eq!(split(br"a.so b\"), [c"a.so", c"b"].map(CString::from));
    }
}
