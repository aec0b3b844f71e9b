//! Loading and unloading tool libraries, as ROCr does.

use std::ffi::{CStr, CString, c_char, c_void};
use std::ptr::NonNull;
use std::sync::atomic::{AtomicBool, Ordering};

use hsalab_abi::layout::Layout;
use hsalab_abi::{HsaApiTable, Release};
use hsalab_formats::truth::ToolOutcome;
use hsalab_mock_model::CallerKind;
use hsalab_os::loader::{self, Binding, Library, LoadedLibrary};

use super::handshake;
use super::table::tables;
use super::witness::{self, about, fail};
use crate::host::heap;
use crate::process::state::process;
use crate::process::tool_list::listed_names;
use crate::process::{calling_thread, sdk};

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

    /// Offers the table to rocprofiler-sdk. Loads the listed tools, and then those in the process that ask for it. A failure is no error.
    pub(crate) fn load(release: Release) -> Self {
        let mut loading = Loading { release, tools: Vec::new(), failed: Vec::new() };
        let attached = calling_thread::act_as(CallerKind::Tool, || {
            let taker = handshake::offer_table(release);
            match release {
                _ if taker.is_ok() && !handshake::allows_other_tools() => report_skipped_tools(),
                Release::V5_2 => loading.start_one_by_one(),
                _ => loading.open_all_then_start(),
            }
            taker.or_else(|reason| loading.sdk().ok_or(reason))
        });
        ARE_LOADED.store(attached.is_ok() || !loading.tools.is_empty(), Ordering::Release);
        handshake::report(attached);
        Self(loading.tools)
    }

    /// Calls each `OnUnload` in reverse order, and takes the tools' wrappers out of the table.
    pub(crate) fn unload(&self) {
        ARE_LOADED.store(false, Ordering::Release);
        for address in self.0.iter().rev().filter_map(|library| own_symbol(library, c"OnUnload")) {
            // SAFETY: this is the signature that tools give the function.
            calling_thread::act_as(CallerKind::Tool, || unsafe {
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
    /// The rocprofiler-sdk among the tools.
    fn sdk(&self) -> Option<LoadedLibrary> {
        LoadedLibrary::holding(
            self.tools.iter().find_map(|tool| own_symbol(tool, sdk::SET_API_TABLE))?.as_ptr(),
        )
    }

    /// The way of 5.3 and later.
    fn open_all_then_start(&mut self) {
        // Looked for first, so that what a listed tool brings along is not found.
        let preloaded = preloaded_tools();
        let mut listed = Vec::new();
        for name in listed_names() {
            match open(&name) {
                Some(library) => listed.push((name, library)),
                None => self.failed.push(name),
            }
        }
        let mut distinct: Vec<(CString, Library)> = Vec::new();
        for (name, library) in listed.into_iter().chain(preloaded) {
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
            let reason = match own_symbol(library, c"rocprofiler_configure") {
                Some(_) => {
                    "it has no OnLoad function; name a rocprofiler-sdk tool with --tool or in ROCP_TOOL_LIBRARIES"
                }
                None => {
                    "it has no OnLoad function and no rocprofiler_configure; in C++, either needs extern \"C\""
                }
            };
            return fail(name, about(name), ToolOutcome::NoOnLoad, reason);
        };
        if let Some(gauge) = own_symbol(library, hsalab_os::heap::GAUGE) {
            // SAFETY: it is the tool's.
            unsafe { heap::add_gauge(gauge) };
        }
        let version = Layout::of(self.release).root_version().major_id.into();
        let names = Vec::from_iter(self.failed.iter().map(|name| name.as_ptr()));
        // SAFETY: this is the signature that tools give the function, and the names outlive the call.
        let (accepted, tool) = witness::watch(name, || unsafe {
            let on_load = std::mem::transmute::<*mut c_void, OnLoad>(address.as_ptr());
            on_load(tables().root(), version, names.len() as u64, names.as_ptr())
        });
        if !accepted {
            return fail(name, tool, ToolOutcome::Refused, "its OnLoad returned false");
        }
        process().truth.record(|| tool.outcome(ToolOutcome::Loaded));
        ToolOutcome::Loaded
    }
}

/// ROCr skips them without a word.
fn report_skipped_tools() {
    const REASON: &str =
        "rocprofiler-sdk has the API table; set HSA_TOOLS_ROCPROFILER_V1_TOOLS=1 to load both";
    let mut names = Vec::from_iter(listed_names().filter(|name| !name.is_empty()));
    for (name, _) in preloaded_tools() {
        if !names.contains(&name) {
            names.push(name);
        }
    }
    names.iter().for_each(|name| _ = fail(name, about(name), ToolOutcome::CannotLoad, REASON));
}

fn open(name: &CStr) -> Option<Library> {
    // SAFETY: the user asked for this library to be run.
    let opened = unsafe { Library::load(name, Binding::Lazy) };
    opened.map_err(|reason| fail(name, about(name), ToolOutcome::CannotLoad, &reason)).ok()
}

/// A symbol that the library itself defines. A plain look-up also finds those of its dependencies.
fn own_symbol(library: &Library, name: &CStr) -> Option<NonNull<c_void>> {
    let symbol = library.symbol(name)?;
    (LoadedLibrary::holding(symbol.as_ptr())?.open()? == *library).then_some(symbol)
}

/// The loaded libraries that export `HSA_AMD_TOOL_PRIORITY`, lowest value first.
fn preloaded_tools() -> Vec<(CString, Library)> {
    let as_tool = |name: CString| {
        let library = Library::loaded(&name)?;
        let symbol = own_symbol(&library, c"HSA_AMD_TOOL_PRIORITY")?;
        // SAFETY: tools define the symbol as a `uint32_t`.
        Some((unsafe { symbol.cast::<u32>().read() }, name, library))
    };
    let mut tools = Vec::from_iter(loader::loaded_names().into_iter().filter_map(as_tool));
    tools.sort_by_key(|&(priority, ..)| priority);
    tools.into_iter().map(|(_, name, library)| (name, library)).collect()
}
