//! The events of the process that hosts a tool: load, unload, fork and exit.

use std::ffi::c_void;
use std::ptr::{self, NonNull};
use std::sync::Once;

use hsalab_os::loader::LoadedLibrary;
use hsalab_os::process;

use crate::Tool;
use crate::abi::{ApiTable, HsaApiTable};
use crate::core::clock;
use crate::core::failure::{contain, report};
use crate::core::thread;
use crate::lifecycle::exit;
use crate::lifecycle::exit::ExitStep;
use crate::lifecycle::runtime_info;
use crate::lifecycle::session::{Configure, Session};
use crate::lifecycle::table;
use crate::lifecycle::tool::Guarded;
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
    if Session::current().is_some_and(Session::is_attached) {
        return Ok(());
    }
    table::find_direct(table);
    if let Some(missing) =
        runtime_info::ESSENTIAL.iter().find(|&&function| !crate::core::functions::DIRECT.has(function))
    {
        return Err(format!("cannot trace this runtime: its table has no {missing} in a known place"));
    }
    static WATCH: Once = Once::new();
    WATCH.call_once(watch_process);
    clock::attach();
    Session::current().map_or_else(|| Session::start(configure), Ok)?.attach(table);
    Ok(())
}

/// The body of `OnUnload`.
pub fn on_unload() {
    if let Some(session) = Session::current() {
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
    if Session::current().is_none() || !unsafe { process::at_process_exit(finish) } {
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
