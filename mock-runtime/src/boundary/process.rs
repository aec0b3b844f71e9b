//! What happens once in a process: reading the settings, forking and exiting.

use std::cell::Cell;
use std::mem::ManuallyDrop;
use std::sync::{MutexGuard, OnceLock};

use super::caller;
use crate::runtime::lock::{self, State};
use crate::truth::{self, Log};
use crate::{InvalidSetting, Machine};

/// The settings, as they were at the first call into the library.
pub(crate) fn machine() -> Result<&'static Machine, &'static InvalidSetting> {
    static MACHINE: OnceLock<Result<Machine, InvalidSetting>> = OnceLock::new();
    let machine = MACHINE.get_or_init(|| {
        // SAFETY: the handlers take no arguments, and the library is never unloaded.
        unsafe { libc::pthread_atfork(Some(before_fork), Some(in_parent), Some(in_child)) };
        Machine::from_env().inspect(truth::open)
    });
    machine.as_ref()
}

/// Runs after every `atexit` handler and static destructor, since those still make calls.
pub extern "C" fn at_exit() {
    truth::close();
}

type Locks = (MutexGuard<'static, State>, MutexGuard<'static, Log>);

thread_local! {
    /// Held across a fork, so that the child gets neither half-changed nor locked for ever.
    static HELD: Cell<Option<ManuallyDrop<Locks>>> = const { Cell::new(None) };
}

extern "C" fn before_fork() {
    HELD.set(Some(ManuallyDrop::new((lock::state(), truth::lock()))));
}

extern "C" fn in_parent() {
    drop(HELD.take().map(ManuallyDrop::into_inner));
}

extern "C" fn in_child() {
    caller::forget_thread();
    if let Some((mut state, mut log)) = HELD.take().map(ManuallyDrop::into_inner) {
        state.forget_threads();
        log.disown();
    }
}
