//! Starting and stopping the runtime.

use std::cell::Cell;
use std::ffi::c_void;
use std::fmt::Display;
use std::sync::{Mutex, TryLockError};

use hsalab_abi::Release;
use hsalab_formats::truth::Occasion;
use hsalab_mock_model::Model;
use hsalab_mock_model::platform::topology::Topology;
use hsalab_mock_model::queues::PoolSettings;
use hsalab_os::attach_log;
use hsalab_os::thread_exit::AtThreadExit;

use super::{Call, Result, Status};
use crate::host::heap;
use crate::host::memory::ProcessMemory;
use crate::message;
use crate::process::state::{self, process};
use crate::process::{calling_thread, clock, truth_file};
use crate::runtime::callback::{SystemEvent, SystemEventHandler};
use crate::runtime::{Runtime, complete_at_exit, lock};
use crate::scheduler::{Blocker, Deadline};
use crate::tools::loading::Tools;

struct Lifecycle {
    /// How many `hsa_init` calls have had no `hsa_shut_down`.
    users: i32,
    tools: Tools,
}

/// Runs a change of the lifecycle. Other threads that want one wait until tools have loaded or unloaded.
fn change(call: &Call, body: impl FnOnce(&mut Lifecycle) -> Result) -> Result {
    static LIFECYCLE: Mutex<Lifecycle> = Mutex::new(Lifecycle { users: 0, tools: Tools::NONE });
    thread_local!(static IS_CHANGING: Cell<bool> = const { Cell::new(false) });
    if IS_CHANGING.replace(true) {
        message::say(format_args!(
            "a tool called {} while it was loading or unloading; ROCr would deadlock",
            call.operation
        ));
        return Err(Status::HSA_STATUS_ERROR);
    }
    // A tool may give the baton up meanwhile, so the others wait in the scheduler.
    let mut scheduler = lock::scheduler();
    let mut lifecycle = loop {
        match LIFECYCLE.try_lock() {
            Ok(lifecycle) => break lifecycle,
            Err(TryLockError::Poisoned(poisoned)) => break poisoned.into_inner(),
            Err(TryLockError::WouldBlock) => scheduler.block(Blocker::Lifecycle, Deadline::Never, None),
        };
    };
    drop(scheduler);
    let result = body(&mut lifecycle);
    drop(lifecycle);
    lock::scheduler().wake(Blocker::Lifecycle, usize::MAX);
    IS_CHANGING.set(false);
    result
}

pub(crate) fn init(call: &Call) -> Result {
    change(call, |lifecycle| {
        let users = lifecycle.users.checked_add(1).ok_or(Status::HSA_STATUS_ERROR_REFCOUNT_OVERFLOW)?;
        if users == 1 {
            lifecycle.tools = start()?;
        }
        lifecycle.users = users;
        Ok(())
    })
}

pub(crate) fn shut_down(call: &Call) -> Result {
    change(call, |lifecycle| {
        match lifecycle.users {
            0 => return Err(Status::HSA_STATUS_ERROR_NOT_INITIALIZED),
            1 => stop(call, std::mem::replace(&mut lifecycle.tools, Tools::NONE))?,
            _ => {}
        }
        lifecycle.users -= 1;
        Ok(())
    })
}

fn start() -> Result<Tools> {
    attach_log::announce(attach_log::Library::Mock);
    let machine = state::machine().map_err(refuse)?;
    let interpreter = machine.config.interpreter().map_err(refuse)?;
    // A forked child has no file yet.
    truth_file::open(machine);
    heap::find_gauge();
    // SAFETY: the model goes behind the runtime's lock, and `copy::start` is promised the memory of each copy.
    let mut model = Model::new(process().clone(), unsafe { ProcessMemory::new() }, clock::now());
    model.shared_queues.settings = pool_settings();
    hide_gpus(&mut model.platform.topology)?;
    model.record_agents();
    if model.sanitizing.is_some() {
        crate::runtime::sanitize::start();
    }
    lock::install(Runtime::new(interpreter, machine.kernel_threads), model);
    let tools = Tools::load(machine.rocm);
    complete_at_exit::watch_for_exit();
    Ok(tools)
}

fn refuse(setting: impl Display) -> Status {
    message::say(setting);
    Status::HSA_STATUS_ERROR
}

/// Reads ROCr's variables for counted queues. As there, text that is no number counts as 0.
fn pool_settings() -> PoolSettings {
    let read = |name, default| {
        let text = std::env::var_os(name).filter(|text| !text.is_empty());
        text.map_or(default, |text| text.to_string_lossy().trim().parse().unwrap_or(0))
    };
    let PoolSettings { limit, size } = PoolSettings::DEFAULT;
    PoolSettings {
        limit: read(PoolSettings::LIMIT_VARIABLE, limit),
        size: read(PoolSettings::SIZE_VARIABLE, size),
    }
}

/// Hides the GPUs that this process has asked not to see.
fn hide_gpus(topology: &mut Topology) -> Result {
    let Some(list) = std::env::var_os("ROCR_VISIBLE_DEVICES") else { return Ok(()) };
    topology.show_only(&list.to_string_lossy()).map_err(|_| {
        message::say(format_args!("ROCR_VISIBLE_DEVICES has an empty entry, which ROCr refuses: {list:?}"));
        Status::HSA_STATUS_ERROR
    })
}

/// Work that is still pending is abandoned, as on hardware.
fn stop(call: &Call, tools: Tools) -> Result {
    complete_at_exit::begin();
    call.lock()?.take_census(Occasion::Unloading);
    if call.lock()?.platform.release >= Release::V7_2 {
        let handlers = call.lock()?.host.runtime().system_event_handlers.clone();
        // No answer can stop a shutdown.
        let _ = SystemEventHandler::offer(&handlers, SystemEvent::Shutdown);
        lock::refuse_calls();
    }
    tools.unload();
    complete_at_exit::last_step();
    // A handler that is running may be a tool's, whose code is about to be unmapped.
    let mut runtime = call.lock()?;
    runtime.spend(0)?;
    runtime.take_census(Occasion::ShutDown);
    call.check_leaks();
    drop(runtime);
    lock::uninstall();
    truth_file::flush();
    stop_file_thread_at_thread_exit();
    Ok(())
}

/// Has the ground truth's writing thread end with the calling one, unless the runtime has been started again by then. Otherwise it
/// would keep a process alive whose own threads have all called `pthread_exit`.
fn stop_file_thread_at_thread_exit() {
    extern "C" fn stop_thread(_: *mut c_void) {
        let _closed = calling_thread::gate().close();
        truth_file::stop_thread_if(|| !lock::is_initialised());
    }

    static STOP: AtThreadExit = AtThreadExit::new(stop_thread);
    STOP.request();
}
