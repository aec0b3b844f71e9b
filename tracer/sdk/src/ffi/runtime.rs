//! How the library and a runtime find each other, and what sets the clients' initialisation off.
//!
//! The library is an HSA tool. A runtime loads it from `HSA_TOOLS_LIB`, or finds it among the loaded libraries by its
//! priority. Whichever comes second, the runtime or a client, attaches the tracer.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::ptr::{self, NonNull};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU64, Ordering::SeqCst};

use hsalab_abi::sys::{hsa_status_t, hsa_system_info_t};
use hsalab_abi::{ApiTable, HsaApiTable};
use hsalab_os::loader::{Library, LoadedLibrary};
use hsalab_tracer::__export::layer::{as_tool, contain, is_in_tool, report};
use hsalab_tracer::__export::roctx::EarlyMarkers;
use hsalab_tracer::{__export as tracer, OperationSet};

use super::answer::{Out, give, given, status};
use crate::abi::{Configure, HSA_TABLE, Opaque, RuntimeOperation, Status, TableCallback, packed};
use crate::bridge::Bridge;
use crate::clients::{self, FINALIZATION, INITIALIZATION, Outcome, Progress};
use crate::list::List;
use crate::per_process::PerProcess;
use crate::sources::{roctx, runtimes};
use crate::uncaught;

#[unsafe(no_mangle)]
static HSA_AMD_TOOL_PRIORITY: u32 = 1000;

/// The runtime's table, from `OnLoad` to `OnUnload`.
static TABLE: PerProcess<AtomicPtr<HsaApiTable>> = PerProcess::new();
/// Whether the tracer has been given that table.
static IS_ATTACHED: PerProcess<AtomicBool> = PerProcess::new();

static TABLE_WATCHERS: List<(TableCallback, Opaque), 64> = List::new();

#[unsafe(no_mangle)]
unsafe extern "C" fn OnLoad(table: *mut HsaApiTable, _: u64, _: u64, _: *const *const c_char) -> bool {
    let load = || {
        if as_tool(|| clients::initialize(None)) == Outcome::Unusable {
            return false;
        }
        TABLE.store(table, SeqCst);
        attach()
    };
    contain("librocprofiler-sdk panicked while loading", load) == Some(true)
}

#[unsafe(no_mangle)]
extern "C" fn OnUnload() {
    detach();
}

/// Attaches the tracer, if there are both a runtime and a client. False if that has failed.
fn attach() -> bool {
    static INSTANCES: AtomicU64 = AtomicU64::new(0);
    let Some(table) = NonNull::new(TABLE.load(SeqCst)).filter(|_| clients::any_is_running()) else {
        return true;
    };
    if IS_ATTACHED.swap(true, SeqCst) {
        return true;
    }
    // SAFETY: the table is a runtime's, until `OnUnload`.
    let (version, is_attached) =
        unsafe { (hsa_version(ApiTable::new(table)), tracer::on_load::<Bridge>(table.as_ptr())) };
    if !is_attached {
        detach();
        return false;
    }
    let instance = INSTANCES.fetch_add(1, SeqCst);
    as_tool(|| {
        runtimes::announce(RuntimeOperation::Hsa, version, instance);
        for &(callback, data) in TABLE_WATCHERS.iter() {
            // SAFETY: the client gave the function and its pointer.
            uncaught::run(|| unsafe {
                callback(HSA_TABLE, version, instance, &mut table.as_ptr().cast(), 1, data)
            });
        }
    });
    true
}

fn detach() {
    TABLE.store(ptr::null_mut(), SeqCst);
    if IS_ATTACHED.swap(false, SeqCst) {
        tracer::on_unload();
    }
}

fn hsa_version(table: ApiTable<'_>) -> u64 {
    let ask = |attribute| {
        let mut number = 0u16;
        // SAFETY: both attributes have this type.
        table.functions().hsa_system_get_info.map(|get| unsafe { get(attribute, (&raw mut number).cast()) });
        number.into()
    };
    let [major, minor] =
        [hsa_system_info_t::HSA_SYSTEM_INFO_VERSION_MAJOR, hsa_system_info_t::HSA_SYSTEM_INFO_VERSION_MINOR]
            .map(ask);
    packed([major, minor, 0]).into()
}

/// Initialises the clients for any other reason than `OnLoad`.
fn initialize(forced: Option<Configure>) -> Outcome {
    let has_table = !TABLE.load(SeqCst).is_null();
    let outcome = as_tool(|| clients::initialize(forced));
    if outcome == Outcome::Initialized {
        if has_table {
            report(
                "a profiler has started after HSA, so it misses the queues and kernels that were made before it",
            );
        } else if TABLE.load(SeqCst).is_null() && runtime_is_running() {
            report(
                "librocprofiler-sdk was loaded after HSA had started, and cannot trace it: load the profiler first",
            );
        }
        attach();
    }
    outcome
}

fn runtime_is_running() -> bool {
    type GetInfo = unsafe extern "C" fn(hsa_system_info_t, *mut c_void) -> hsa_status_t;
    let library = Library::loaded(c"libhsa-runtime64.so.1");
    let Some(function) = library.as_ref().and_then(|library| library.symbol(c"hsa_system_get_info")) else {
        hsalab_os::loader::forget_error();
        return false;
    };
    let mut major = 0u16;
    // SAFETY: the export has this signature, and the attribute this type. Before `hsa_init` it only refuses.
    let status = unsafe {
        std::mem::transmute::<NonNull<c_void>, GetInfo>(function)(
            hsa_system_info_t::HSA_SYSTEM_INFO_VERSION_MAJOR,
            (&raw mut major).cast(),
        )
    };
    status == hsa_status_t::HSA_STATUS_SUCCESS
}

#[unsafe(no_mangle)]
extern "C" fn rocprofiler_force_configure(configure: Option<Configure>) -> Status {
    status(|| {
        let configure = given(configure)?;
        // The search finds a client that AMD's library would have missed, and that then asks for what it has.
        let is_done = initialize(Some(configure)) != Outcome::Earlier || clients::is_known(configure);
        if is_done { Ok(()) } else { Err(Status::ConfigurationLocked) }
    })
}

#[unsafe(no_mangle)]
extern "C" fn rocprofiler_is_initialized(progress: Out<c_int>) -> Status {
    status(|| give(progress, INITIALIZATION.progress() as c_int))
}

#[unsafe(no_mangle)]
extern "C" fn rocprofiler_is_finalized(progress: Out<c_int>) -> Status {
    status(|| give(progress, FINALIZATION.progress() as c_int))
}

/// AMD's builds of ROCr, HIP and ROCTx offer their tables here, through rocprofiler-register. The tracer finds them its own way.
#[unsafe(no_mangle)]
unsafe extern "C" fn rocprofiler_set_api_table(
    name: *const c_char,
    _: u64,
    _: u64,
    _: *mut *mut c_void,
    _: u64,
) -> c_int {
    // SAFETY: the name is a C string. The C library's environment is what the runtime is about to read.
    unsafe {
        if !name.is_null() && CStr::from_ptr(name) == c"hsa" {
            // Having made this call, ROCr loads no tool unless it is asked to.
            libc::setenv(c"HSA_TOOLS_ROCPROFILER_V1_TOOLS".as_ptr(), c"1".as_ptr(), 1);
        }
    }
    0
}

#[unsafe(no_mangle)]
extern "C" fn rocprofiler_at_intercept_table_registration(
    callback: Option<TableCallback>,
    tables: c_int,
    data: Opaque,
) -> Status {
    status(|| {
        let callback = clients::configuring().and(given(callback))?;
        if tables as u32 & HSA_TABLE == 0 {
            return Err(Status::NotImplemented);
        }
        if tables as u32 != HSA_TABLE {
            report(
                "a profiler asks for the tables of several libraries, and this librocprofiler-sdk gives only HSA's",
            );
        }
        TABLE_WATCHERS.add(|_| (callback, data)).map(drop)
    })
}

/// The library's constructor. rocprofv3 asks it to initialise the clients.
pub extern "C" fn on_library_start() {
    warn_of_other_sdk();
    if std::env::var("ROCPROFILER_LIBRARY_CTOR")
        .is_ok_and(|value| matches!(&*value, "1" | "true" | "on" | "yes"))
    {
        contain("librocprofiler-sdk panicked while loading", || initialize(None));
    }
}

/// rocprofv3's script preloads AMD's library by its path. Its calls to itself then come here, and it soon crashes.
fn warn_of_other_sdk() {
    let own = LoadedLibrary::holding(warn_of_other_sdk as *const c_void).map(|library| library.base());
    for library in LoadedLibrary::all().iter().filter(|it| Some(it.base()) != own && it.is_sdk()) {
        report(format_args!(
            "{:?} is loaded beside hsalab's rocprofiler-sdk, and the two cannot share a process: \
             leave out --sdk hsalab, or name the profiler's own library with --tool",
            library.path()
        ));
    }
}

/// What the tracer's ROCTx interposers report to.
pub struct Markers;

impl EarlyMarkers for Markers {
    fn early_markers() -> OperationSet {
        OperationSet::new()
    }

    fn around_call(function: &'static CStr, arguments: [u64; 2], call: &mut dyn FnMut() -> u64) -> u64 {
        static HAS_SEARCHED: AtomicBool = AtomicBool::new(false);
        if is_in_tool() {
            return call();
        }
        let is_first = !HAS_SEARCHED.load(SeqCst) && !HAS_SEARCHED.swap(true, SeqCst);
        if is_first && INITIALIZATION.progress() == Progress::NotBegun {
            hsalab_os::errno::preserve(|| _ = initialize(None));
        }
        // SAFETY: the arguments are the program's.
        if roctx::is_wanted() { unsafe { roctx::report(function, arguments, call) } } else { call() }
    }
}
