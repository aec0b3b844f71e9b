//! Writes the [report](crate::report), from any thread and without a lock.

use std::cell::Cell;
use std::fs::File;
use std::io::{self, Write};
use std::path::Path;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crate::report::{Actor, Event, Fact, Observation};

static FILE: OnceLock<File> = OnceLock::new();
static MUTED: AtomicBool = AtomicBool::new(false);

thread_local! {
    static ACTOR: Cell<Actor> = const { Cell::new(Actor::Other) };
}

pub(crate) fn open(path: &Path) -> io::Result<()> {
    let file = File::options().append(true).create_new(true).open(path)?;
    FILE.set(file).map_err(|_| io::Error::other("this process has already played a scenario"))
}

#[inline]
pub(crate) fn is_listening() -> bool {
    !MUTED.load(Relaxed)
}

/// Reports a fact. It is built only if it is wanted, which keeps timed steps cheap.
#[inline]
pub(crate) fn note(fact: impl FnOnce() -> Fact) {
    if is_listening() {
        write(fact());
    }
}

#[inline]
pub(crate) fn observe(observation: Observation) {
    note(|| Fact::Observed(observation));
}

/// Attributes the facts that this thread reports during `body` to `actor`.
pub(crate) fn acting_as<T>(actor: Actor, body: impl FnOnce() -> T) -> T {
    let before = ACTOR.replace(actor);
    let result = body();
    ACTOR.set(before);
    result
}

/// Drops every thread's facts during `body`.
pub(crate) fn muted<T>(body: impl FnOnce() -> T) -> T {
    let before = MUTED.swap(true, Relaxed);
    let result = body();
    MUTED.store(before, Relaxed);
    result
}

#[inline(never)]
fn write(fact: Fact) {
    let Some(mut file) = FILE.get() else { return };
    let event = Event { actor: ACTOR.get(), thread: hsalab_os::thread::id(), fact };
    // One appending write for each line keeps the lines of different threads whole.
    let written = serde_json::to_string(&event)
        .map_err(io::Error::from)
        .and_then(|line| file.write_all((line + "\n").as_bytes()));
    if let Err(error) = written {
        // A report with a hole in it would be believed, and callbacks have no way to return an error.
        eprintln!("hsalab: cannot write the scenario's report: {error}");
        // SAFETY: `_exit` has no preconditions. Unlike `exit`, it runs no handler that would report again.
        unsafe { libc::_exit(1) }
    }
}
