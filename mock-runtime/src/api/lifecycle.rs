//! Starting and stopping the runtime.

use std::cell::Cell;
use std::fmt::Display;
use std::sync::{Mutex, PoisonError};

use hsalab_abi::Release;
use hsalab_formats::truth::Occasion;
use hsalab_os::attach_log;

use super::{Call, Result, Status};
use crate::boundary::tools::{self, Tools};
use crate::boundary::{finale, process};
use crate::os::heap;
use crate::platform::topology::Topology;
use crate::runtime::{Runtime, lock, startup};
use crate::{message, misuse, truth};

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
    let result = body(&mut LIFECYCLE.lock().unwrap_or_else(PoisonError::into_inner));
    IS_CHANGING.set(false);
    result
}

pub(crate) fn init(call: &Call) -> Result {
    change(call, |lifecycle| {
        let users = lifecycle.users.checked_add(1).ok_or(Status::HSA_STATUS_ERROR_REFCOUNT_OVERFLOW)?;
        if users == 1 {
            lifecycle.tools = start(call)?;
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

fn start(call: &Call) -> Result<Tools> {
    attach_log::announce(attach_log::Library::Mock);
    let machine = process::machine().map_err(refuse)?;
    let interpreter = machine.config.interpreter().map_err(refuse)?;
    // A forked child has no file yet.
    truth::open(machine);
    heap::find_gauge();
    let mut runtime = Runtime::new(machine, interpreter);
    fit_to_process(&mut runtime.platform.topology)?;
    runtime.platform.agents().iter().for_each(truth::record_agent);
    lock::install(runtime);
    let mut runtime = call.lock()?;
    runtime.activate_caller();
    runtime.alert_watchdog();
    drop(runtime);
    let tools = Tools::load(machine.rocm);
    if tools::are_loaded() {
        startup::await_tool_threads();
    }
    finale::watch_for_exit();
    Ok(tools)
}

fn refuse(setting: impl Display) -> Status {
    message::say(setting);
    Status::HSA_STATUS_ERROR
}

/// Hides what this process has asked not to see.
fn fit_to_process(topology: &mut Topology) -> Result {
    let Some(list) = std::env::var_os("ROCR_VISIBLE_DEVICES") else { return Ok(()) };
    topology.show_only(&list.to_string_lossy()).map_err(|_| {
        message::say(format_args!("ROCR_VISIBLE_DEVICES has an empty entry, which ROCr refuses: {list:?}"));
        Status::HSA_STATUS_ERROR
    })
}

/// Work that is still pending is abandoned, as on hardware.
fn stop(call: &Call, tools: Tools) -> Result {
    finale::begin();
    call.lock()?.take_census(Occasion::Unloading);
    call.lock()?.announce_shutdown();
    if call.lock()?.machine.rocm >= Release::V7_2 {
        lock::refuse_calls();
    }
    tools.unload();
    finale::last_step();
    // A handler that is running may be a tool's, whose code is about to be unmapped.
    let mut runtime = call.lock()?;
    runtime.settle()?;
    runtime.take_census(Occasion::ShutDown);
    misuse::check_leaks();
    drop(runtime);
    lock::uninstall();
    truth::flush();
    truth::let_go_at_thread_exit();
    Ok(())
}
