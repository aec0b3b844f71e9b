//! The fault `complete-at-exit`: pending work completes at one step of the program's end.
//!
//! The steps are the end's beginning, each call that reaches the mock from the ending thread, and the
//! moments after the exit handlers and after `OnUnload`. A tool's calls count here, since its teardown is
//! what the fault is there to race.

use std::cell::Cell;
use std::sync::Once;

use hsalab_mock_model::faults::Injection;

use super::lock::{Locked, lock};
use crate::process::calling_thread;
use crate::process::state::{process, process_if_used};

/// The work completes within two to this power of steps.
const MAX_SCALE: u64 = 6;
/// Handlers may submit more work for ever, and the program must still end.
const MAX_JUMPS: usize = 1 << 20;

thread_local! {
    /// On the thread that ends the runtime, how many steps are left to go.
    static STEPS_LEFT: Cell<Option<u64>> = const { Cell::new(None) };
}

fn configured() -> Option<&'static Injection> {
    process_if_used()?.faults.complete_at_exit()
}

/// Arranges to hear of `exit` before the handlers that tools have registered. Call it once they have loaded.
pub(crate) fn watch_for_exit() {
    struct MainThread;
    impl Drop for MainThread {
        fn drop(&mut self) {
            begin();
        }
    }
    thread_local!(static MAIN_THREAD: MainThread = const { MainThread });
    extern "C" fn on_exit() {
        begin();
    }
    static REGISTERED: Once = Once::new();

    if configured().is_none() {
        return;
    }
    REGISTERED.call_once(|| hsalab_os::process::at_exit(on_exit));
    // `exit` runs its thread's destructors first, even before the handlers that the program registers later.
    if calling_thread::id().0 == std::process::id() {
        let _ = MAIN_THREAD.try_with(|_| {});
    }
}

/// The program has begun to exit, or to shut the runtime down.
pub(crate) fn begin() {
    let Some(injection) = configured().filter(|_| !process().is_forked()) else { return };
    // The step is drawn from a range whose size is itself drawn, so early steps are likely and late ones possible.
    let scale = injection.draw(0) % (MAX_SCALE + 1);
    STEPS_LEFT.set(STEPS_LEFT.get().or(Some(injection.draw(1) % (1 << scale))));
    step();
}

/// Call it without the runtime's lock.
pub(crate) fn step() {
    match STEPS_LEFT.get() {
        Some(0) => last_step(),
        left => STEPS_LEFT.set(left.map(|left| left - 1)),
    }
}

/// Completes the work now, if no earlier step has.
pub(crate) fn last_step() {
    // Every exit comes here, also that of a signal handler whose thread holds the lock.
    if let Some(injection) = STEPS_LEFT.take().and_then(|_| configured())
        && let Ok(runtime) = lock()
    {
        complete_work(runtime, injection);
    }
}

fn complete_work(mut runtime: Locked, injection: &Injection) {
    let mut jumps = (0..MAX_JUMPS).map_while(|_| runtime.jump().ok().filter(|&has_run| has_run));
    if jumps.next().is_some() {
        injection.record("pending work completes as the program ends", None);
        jumps.for_each(drop);
    }
}
