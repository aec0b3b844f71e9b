//! Lets the threads that tools start in `OnLoad` reach their first wait.
//!
//! An event gives a turn only to a thread that waits for it. A quick program could otherwise finish its first
//! kernels before the host had scheduled a tracer's thread at all, and its trace would not replay.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use hsalab_os::time::pause;

use super::lock;
use super::threads::{Activity, activity};

/// A tool's thread may never wait.
const PATIENCE: Duration = Duration::from_millis(250);

/// The tools' threads that have been created and have not run yet.
pub(crate) static STARTING: AtomicUsize = AtomicUsize::new(0);

/// The lock must be free.
pub(crate) fn await_tool_threads() {
    let any_runs = || {
        let threads = lock::state().tool_threads.clone();
        threads.into_iter().any(|thread| activity(thread) == Activity::Running)
    };
    let start = Instant::now();
    while (STARTING.load(Ordering::SeqCst) > 0 || any_runs()) && start.elapsed() < PATIENCE {
        pause(Duration::from_micros(100));
    }
}
