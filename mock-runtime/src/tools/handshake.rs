//! Handing the API table to rocprofiler-sdk, as AMD's builds of ROCr do before they load other tools.
//!
//! ROCr calls rocprofiler-register, which looks for a tool, finds the SDK and passes the table on. The mock calls that library
//! if the process has it, and otherwise does its work.

use std::env;
use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::mem::transmute;
use std::os::unix::ffi::OsStrExt;
use std::ptr::{self, NonNull};
use std::sync::Once;
use std::sync::atomic::{AtomicU64, Ordering};

use hsalab_abi::Release;
use hsalab_formats::truth::ToolOutcome;
use hsalab_mock_config::Threads;
use hsalab_mock_config::tool_lists::split_at_colons;
use hsalab_os::loader::{self, Binding, Library, LoadedLibrary};

use super::table::tables;
use super::witness::{self, about};
use crate::message;
use crate::process::state::process;
use crate::process::{clock, host_clocks, sdk, tool_list};

/// Takes a table's name, its library's version, the instance, and an array of tables with its length.
type SetApiTable = unsafe extern "C" fn(*const c_char, u64, u64, *mut *mut c_void, u64) -> c_int;
/// Takes a table's name, an import function, its library's version, an array of tables with its length, and a place for an id.
type Register =
    unsafe extern "C" fn(*const c_char, *const c_void, u32, *mut *mut c_void, u64, *mut u64) -> c_int;

const REGISTER: &CStr = c"rocprofiler_register_library_api_table";
const SDK_NAME: &CStr = c"librocprofiler-sdk.so";
/// How many tables of one name rocprofiler-register takes in a process.
const INSTANCES: u64 = 8;

/// Why no SDK has taken the table.
pub(super) type Reason = String;

const NO_TOOL: &str = "ROCPROFILER_REGISTER_FORCE_LOAD is off";
const TOO_MANY: &str =
    "rocprofiler-register takes only 8 tables in a process, and each start of the runtime is one";

/// Offers the table, and gives the SDK that has taken it.
pub(super) fn offer_table(release: Release) -> Result<LoadedLibrary, Reason> {
    let version =
        runtime_version(release).ok_or_else(|| format!("ROCm {release} is too old; it takes 6.1"))?;
    if env::var_os("HSA_TOOLS_DISABLE_REGISTER").is_some_and(|value| value == "1") {
        return Err("HSA_TOOLS_DISABLE_REGISTER is 1".into());
    }
    if sdk::switch("ROCPROFILER_REGISTER_ENABLED") == Some(false) {
        return Err("ROCPROFILER_REGISTER_ENABLED is off".into());
    }
    static OFFERS: AtomicU64 = AtomicU64::new(0);
    let (instance, function) = (OFFERS.fetch_add(1, Ordering::Relaxed), register_function());
    if function.is_none() && instance >= INSTANCES {
        return Err(TOO_MANY.into());
    }
    if function.is_none() && !sdk::is_wanted() {
        return Err(NO_TOOL.into());
    }
    let name = sdk::loaded().map_or(SDK_NAME.into(), |sdk| name_of(&sdk));
    let (taken, tool) = witness::watch(&name, || match function {
        Some(function) => register(function, version),
        None => do_as_register_does(version, instance),
    });
    taken?;
    let sdk = sdk::loaded().ok_or("rocprofiler-register gave it to a library of another name")?;
    // Otherwise its `OnLoad` is logged.
    if !sdk::is_hsa_tool(&sdk) {
        let path = about(&name_of(&sdk)).path;
        process().truth.record(|| tool.path(path).outcome(ToolOutcome::Loaded));
    }
    Ok(sdk)
}

/// Whether `OnLoad` tools are loaded although an SDK has the table. The SDK may have set the variable itself.
pub(super) fn allows_other_tools() -> bool {
    sdk::switch("HSA_TOOLS_ROCPROFILER_V1_TOOLS") == Some(true)
}

/// The version of a release's ROCr as rocprofiler-register counts it, if that release calls it.
fn runtime_version(release: Release) -> Option<u32> {
    use Release::*;
    let minors = [(V10_0, 21), (V7_0, 18), (V6_4, 15), (V6_2, 14), (V6_1, 13)];
    minors.into_iter().find(|&(since, _)| since <= release).map(|(_, minor)| 10_000 + 100 * minor)
}

fn name_of(library: &LoadedLibrary) -> CString {
    CString::new(library.path().as_os_str().as_bytes()).unwrap_or_default()
}

/// HIP may have brought the library into a private scope.
fn register_function() -> Option<NonNull<c_void>> {
    let is_register = |name: &CString| {
        let file = name.to_bytes().rsplit(|&byte| byte == b'/').next();
        file.is_some_and(|file| file.starts_with(b"librocprofiler-register"))
    };
    let by_name =
        || Library::loaded(&loader::loaded_names().into_iter().find(is_register)?)?.symbol(REGISTER);
    loader::optional_symbol(REGISTER).or_else(by_name)
}

fn register(function: NonNull<c_void>, version: u32) -> Result<(), Reason> {
    let (mut root, mut id) = (tables().root().cast(), 0);
    // SAFETY: this is the function's signature. It copies the array, and the table is never freed.
    let status = unsafe {
        transmute::<*mut c_void, Register>(function.as_ptr())(
            c"hsa".as_ptr(),
            ptr::null(),
            version,
            &mut root,
            1,
            &mut id,
        )
    };
    match status {
        0 => Ok(()),
        1 => Err(NO_TOOL.into()),
        7 => Err(TOO_MANY.into()),
        _ => Err(format!("rocprofiler-register answered {status}")),
    }
}

fn do_as_register_does(version: u32, instance: u64) -> Result<(), Reason> {
    let function = match sdk::loaded() {
        Some(sdk) => sdk.symbol(sdk::SET_API_TABLE),
        None => open_sdk()?.as_ptr(),
    };
    let mut root = tables().root().cast();
    // SAFETY: this is the function's signature, and the table is never freed.
    match unsafe {
        transmute::<*mut c_void, SetApiTable>(function)(
            c"hsa".as_ptr(),
            version.into(),
            instance,
            &mut root,
            1,
        )
    } {
        0 => Ok(()),
        status => Err(format!("rocprofiler_set_api_table answered {status}")),
    }
}

/// Opens the SDK for good, and gives its function that takes tables.
fn open_sdk() -> Result<NonNull<c_void>, Reason> {
    let name = sdk::named().unwrap_or(SDK_NAME.into());
    // SAFETY: the user has asked for a tool, which needs this library.
    let library = unsafe { Library::load(&name, Binding::LazyGlobal) }?;
    let function = library.symbol(sdk::SET_API_TABLE);
    let function = function.ok_or_else(|| format!("{name:?} has no rocprofiler_set_api_table"))?;
    library.into_raw();
    Ok(function)
}

/// Once all tools have loaded, says what would otherwise go unnoticed. `attached` is the SDK that has the table, by
/// the handshake or by its `OnLoad`.
pub(super) fn report(attached: Result<LoadedLibrary, Reason>) {
    let listed = tool_list::sdk_tools();
    let sdk = match attached {
        Ok(sdk) => sdk,
        Err(reason) => {
            let reason = format!("rocprofiler-sdk did not get the API table: {reason}");
            if listed.is_empty() && sdk::loaded().is_some() && sdk::is_wanted() {
                message::say(&reason);
            }
            return listed
                .iter()
                .for_each(|name| _ = witness::fail(name, about(name), ToolOutcome::CannotLoad, &reason));
        }
    };
    for name in listed.iter().filter(|name| Library::loaded(name).is_none()) {
        loader::forget_error();
        witness::fail(name, about(name), ToolOutcome::CannotLoad, "rocprofiler-sdk has not opened it");
    }
    static DESCRIBED: Once = Once::new();
    DESCRIBED.call_once(|| describe(&sdk));
}

fn describe(sdk: &LoadedLibrary) {
    let (path, preloads) = (sdk.path(), env::var_os("LD_PRELOAD").unwrap_or_default());
    // The command has named the one that it preloads.
    if split_at_colons(preloads.as_bytes()).all(|preload| preload != path.as_os_str().as_bytes()) {
        let whose = if sdk::is_hsa_tool(sdk) { "hsalab's" } else { "the" };
        message::say(format_args!(
            "using {whose} rocprofiler-sdk at {}",
            hsalab_os::shell::display(path.as_os_str())
        ));
    }
    let has_one_clock = clock::follows_host()
        || process().machine.threads != Threads::Parallel && host_clocks::is_boot_clock_shared();
    if !sdk::is_hsa_tool(sdk) && !has_one_clock {
        message::say(
            "rocprofiler-sdk will move the times of kernels and copies, since CLOCK_BOOTTIME is not the mock's clock \
             with parallel threads, or if the SDK is loaded late; use --clock host",
        );
    }
}
