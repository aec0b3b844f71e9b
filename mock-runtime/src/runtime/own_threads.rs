//! The threads that the runtime starts for itself.

use std::ffi::CStr;
use std::sync::atomic::Ordering;

use hsalab_os::process::Exit;
use hsalab_os::thread;

use super::lock::{self, Guard};
use crate::host::threads;
use crate::message;
use crate::process::calling_thread::{self, CallingThread};
use crate::process::end;
use crate::scheduler::{Slot, Watchdog};

impl Guard {
    pub(super) fn spawn_handler_thread(&self, slot: Slot) {
        // The caller may have slept through a shutdown.
        let generation = self.shared().generation;
        spawn(thread::spawn_for_callbacks, c"hsalab-handlers", move || {
            let _closed = calling_thread::gate().close();
            let mut scheduler = lock::scheduler();
            scheduler.host.generation = generation;
            scheduler.enter(slot);
            // The only error is the shutdown.
            let _ = scheduler.run_handlers();
        });
    }

    pub(super) fn spawn_watchdog(&self) {
        threads::WATCHDOG.store(threads::STARTING, Ordering::Relaxed);
        spawn(thread::spawn, c"hsalab-watchdog", || {
            CallingThread::current().is_exempt.set(true);
            let _closed = calling_thread::gate().close();
            threads::WATCHDOG.store(calling_thread::id().0, Ordering::Relaxed);
            let (mut scheduler, mut watchdog) = (lock::scheduler(), Watchdog::default());
            while let Some(sleep) = watchdog.look(&mut scheduler) {
                scheduler.host.sleep_as_watchdog(sleep);
            }
            scheduler.host.shared_mut().has_watchdog = false;
        });
    }
}

/// Ends a deadlocked program. The watchdog is still needed while a tracer saves its records.
pub(super) fn spawn_ender(diagnosis: String, exit: &'static Exit) {
    spawn(thread::spawn, c"hsalab-deadlock", move || {
        CallingThread::current().is_exempt.set(true);
        end::end_in_deadlock(&diagnosis, exit)
    });
}

type Spawner = fn(&CStr, Box<dyn FnOnce() + Send>) -> std::io::Result<()>;

fn spawn(spawner: Spawner, name: &'static CStr, body: impl FnOnce() + Send + 'static) {
    if let Err(error) = calling_thread::exempt(|| spawner(name, Box::new(body))) {
        message::stop(format_args!("cannot start the thread {}: {error}", name.to_string_lossy()));
    }
}
