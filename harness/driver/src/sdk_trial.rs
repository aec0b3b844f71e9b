//! Finds out whether a rocprofiler-sdk tool agrees to run, which no SDK tells.
//!
//! The driver becomes the SDK's one client, and passes the SDK's calls on to the tool.

use std::ffi::{c_char, c_int, c_void};
use std::mem::transmute;
use std::path::PathBuf;
use std::ptr::{self, NonNull};
use std::sync::OnceLock;

use hsalab_os::loader::{self, Binding, Library};

use crate::report::Fact;
use crate::report_writer;

type Configure = unsafe extern "C" fn(u32, *const c_char, u32, *mut c_void) -> *mut ConfigureResult;
type ForceConfigure = unsafe extern "C" fn(Configure) -> c_int;
type Initialize = unsafe extern "C" fn(*mut c_void, *mut c_void) -> c_int;

/// `rocprofiler_tool_configure_result_t`.
#[repr(C)]
#[derive(Clone, Copy)]
struct ConfigureResult {
    size: usize,
    initialize: Option<Initialize>,
    finalize: *mut c_void,
    data: *mut c_void,
}

static TOOL: OnceLock<PathBuf> = OnceLock::new();
static INITIALIZE: OnceLock<Initialize> = OnceLock::new();

/// Reports [`Fact::ToolDeclined`] or nothing, and ends the process.
pub(crate) fn run(tool: PathBuf) -> ! {
    TOOL.get_or_init(|| tool);
    let address = loader::global_symbol(c"rocprofiler_force_configure");
    // SAFETY: the SDK's function has this type, and null is `None`.
    if let Some(force) = unsafe { transmute::<*mut c_void, Option<ForceConfigure>>(address) } {
        // SAFETY: `configure` is what the SDK asks for.
        unsafe { force(configure) };
    }
    end(None)
}

fn end(refusal: Option<String>) -> ! {
    refusal.into_iter().for_each(|reason| report_writer::note(|| Fact::ToolDeclined(reason)));
    // SAFETY: `_exit` has no preconditions. How the tool finishes is for the scenarios to judge.
    unsafe { libc::_exit(0) }
}

unsafe extern "C" fn configure(
    version: u32,
    version_text: *const c_char,
    priority: u32,
    client: *mut c_void,
) -> *mut ConfigureResult {
    let Some(path) = TOOL.get() else { return ptr::null_mut() };
    // SAFETY: the tool's constructors are meant to run here.
    let tool =
        unsafe { Library::load_for_good(path, Binding::Lazy) }.unwrap_or_else(|reason| end(Some(reason)));
    // SAFETY: a tool's function of that name has this type, and null is `None`.
    let function = unsafe {
        transmute::<Option<NonNull<c_void>>, Option<Configure>>(tool.symbol(c"rocprofiler_configure"))
    };
    let Some(function) = function else { end(None) };
    // SAFETY: the arguments are the SDK's own, and the result is null or lives on.
    let Some(&result) = (unsafe { function(version, version_text, priority, client).as_ref() }) else {
        end(Some("its rocprofiler_configure returned null".to_owned()))
    };
    let Some(own) = result.initialize else { end(None) };
    INITIALIZE.get_or_init(|| own);
    Box::leak(Box::new(ConfigureResult { initialize: Some(initialize), ..result }))
}

unsafe extern "C" fn initialize(finalize: *mut c_void, data: *mut c_void) -> c_int {
    // SAFETY: the arguments are those that the SDK has for the tool.
    let status = INITIALIZE.get().map_or(0, |own| unsafe { own(finalize, data) });
    end((status != 0).then(|| format!("its initialize function returned {status}")))
}
