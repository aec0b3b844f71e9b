//! The events of the process that hosts a tool: load, unload, fork and exit.

use std::ffi::c_void;
use std::ptr::{self, NonNull};
use std::sync::Once;

use hsalab_os::loader::LoadedLibrary;
use hsalab_os::process;

use super::exit::{self, ExitStep};
use super::session::{self, Configure, Session};
use super::tool::{Guarded, Tool};
use super::{hooks, runtime_info, table};
use crate::abi::{ApiTable, HsaApiTable};
use crate::core::failure::{contain, report};
use crate::core::functions::DIRECT;
use crate::core::{clock, thread};
use crate::sources::roctx;

/// The body of `OnLoad`.
///
/// # Safety
/// `table` must be null, or a runtime's table that stays valid until [`on_unload`].
pub unsafe fn on_load<T: Tool>(table: *mut HsaApiTable) -> bool {
    let Some(table) = NonNull::new(table) else { return false };
    // SAFETY: the caller's promise. Nothing keeps a part of the table past `on_unload`.
    let table = unsafe { ApiTable::new(table) };
    let configure: Configure =
        |setup| Ok(Box::new(Guarded::new(T::configure(setup).map_err(|error| error.to_string())?)));
    let loaded = thread::as_tool(|| contain("the tool panicked while loading", || load(table, configure)));
    loaded.is_some_and(|loaded| loaded.map_err(report).is_ok())
}

fn load(table: ApiTable<'static>, configure: Configure) -> Result<(), String> {
    // ROCr 5.2 loads a library twice if it is named twice.
    if session::CURRENT.get().is_some_and(|session| session.recorder.is_attached()) {
        return Ok(());
    }
    table::find_direct(table);
    if let Some(missing) = runtime_info::ESSENTIAL.iter().find(|&&function| !DIRECT.has(function)) {
        return Err(format!("cannot trace this runtime: its table has no {missing} in a known place"));
    }
    static WATCH: Once = Once::new();
    WATCH.call_once(watch_process);
    clock::attach();
    session::CURRENT.get().map_or_else(|| start(configure), Ok)?.attach(table, hooks::find);
    Ok(())
}

fn start(configure: Configure) -> Result<&'static Session, String> {
    let (session, on_ending) = Session::start(configure)?;
    if let Some(Err(error)) = on_ending.map(|handler| exit::watch(session, handler)) {
        report(format!("a signal or an exec will lose the latest records: {error}"));
    }
    Ok(session)
}

/// The body of `OnUnload`.
pub fn on_unload() {
    if let Some(session) = session::CURRENT.get() {
        thread::as_tool(|| contain("the tool panicked while stopping", || session.detach()));
    }
}

/// The library's destructor. Other libraries' destructors may still call HSA after it, so it leaves the end of
/// the trace to an exit handler. One that is registered this late runs after all of them.
pub extern "C" fn on_library_end() {
    extern "C" fn finish(_: *mut c_void) {
        ExitStep::Finish.take();
        contain("the tool panicked while stopping", roctx::report_at_exit);
    }

    // SAFETY: a library with a session stays loaded.
    if session::CURRENT.get().is_none() || !unsafe { process::at_process_exit(finish) } {
        finish(ptr::null_mut());
    }
}

fn watch_process() {
    extern "C" fn exit_begins() {
        ExitStep::Begin.take();
    }

    extern "C" fn forked() {
        Session::abandon();
        exit::signals::release();
        thread::with(thread::ThreadState::forget_parent);
    }

    LoadedLibrary::holding(watch_process as *const c_void).inspect(LoadedLibrary::keep_loaded);
    process::at_exit(exit_begins);
    process::in_forked_child(forked);
}

/// Exports a [`Tool`] as `OnLoad` and `OnUnload`, so that `HSA_TOOLS_LIB` can name the library.
///
/// Use it once, in a `cdylib` crate. The library keeps itself loaded until the process ends.
///
/// ```standalone_crate
/// struct Idle;
///
/// impl hsalab_tracer::Tool for Idle {
///     type Error = std::convert::Infallible;
///
///     fn configure(_: &mut hsalab_tracer::Setup) -> Result<Self, Self::Error> {
///         Ok(Self)
///     }
/// }
///
/// hsalab_tracer::export_tool!(Idle);
/// ```
#[macro_export]
macro_rules! export_tool {
    ($tool:ty) => {
        const _: () = {
            use ::core::ffi::c_char;

            #[unsafe(no_mangle)]
            unsafe extern "C" fn OnLoad(
                table: *mut $crate::abi::HsaApiTable,
                _runtime_version: u64,
                _failed_tool_count: u64,
                _failed_tool_names: *const *const c_char,
            ) -> bool {
                // SAFETY: the runtime passes its table.
                unsafe { $crate::__export::on_load::<$tool>(table) }
            }

            #[unsafe(no_mangle)]
            extern "C" fn OnUnload() {
                $crate::__export::on_unload();
            }
        };

        $crate::__export_tool_links!();
    };
}

/// What a tool's library exports besides `OnLoad` and `OnUnload`.
#[doc(hidden)]
#[macro_export]
macro_rules! __export_tool_links {
    () => {
        const _: () = {
            use ::core::ffi::c_void;

            #[unsafe(no_mangle)]
            extern "C" fn hsalab_tool_link_v1(
                operation: u16,
                function: *const c_void,
            ) -> ::core::option::Option<&'static ::core::sync::atomic::AtomicPtr<c_void>> {
                $crate::__export::link_below(operation, function)
            }

            #[unsafe(no_mangle)]
            extern "C" fn hsalab_tool_hip_v2() -> ::core::option::Option<&'static $crate::__export::Hub> {
                $crate::__export::hub()
            }

            #[used]
            #[unsafe(link_section = ".fini_array")]
            static LIBRARY_END: extern "C" fn() = $crate::__export::on_library_end;
        };
    };
}
