//! The two steps that the tracer takes at `exit`.

use std::sync::atomic::Ordering::SeqCst;

use super::request::{BEGIN_EXIT, FINISH_EXIT, REQUEST, TIME_LIMIT, ask, is_watched, wait_until};
use crate::core::failure::contain;
use crate::core::thread;
use crate::lifecycle::session::{self, Session};

#[derive(Clone, Copy)]
pub(in crate::lifecycle) enum ExitStep {
    /// Saves what there is before the program's own teardown, which may crash or call `_exit`.
    Begin,
    /// Ends the trace, after every other library's destructors.
    Finish,
}

impl ExitStep {
    /// Takes the step. A signal handler's thread may hold a lock of the runtime's or of `malloc`, so it only asks.
    pub(in crate::lifecycle) fn take(self) {
        let Some(session) = session::CURRENT.get() else { return };
        if !is_watched() || !thread::gate().may_be_in_handler() {
            return thread::as_tool(|| self.run(session));
        }
        let request = match self {
            Self::Begin => BEGIN_EXIT,
            Self::Finish => FINISH_EXIT,
        };
        let is_done = || {
            session::let_work_run();
            REQUEST.load(SeqCst) != request
        };
        // An earlier step that is still stuck has had its time.
        let is_asked = REQUEST.load(SeqCst) != BEGIN_EXIT && wait_until(TIME_LIMIT, || ask(request));
        if is_asked && !wait_until(TIME_LIMIT, is_done) {
            report_plainly("hsalab: exit interrupted code that holds a lock, so the trace may have no end\n");
        }
    }

    pub(super) fn run(self, session: &'static Session) {
        contain("the tool panicked while stopping", || match self {
            Self::Begin => {
                session.recorder.flush_all();
                session.await_work();
                session.recorder.flush_all();
            }
            Self::Finish => session.finish(),
        });
    }
}

/// Writes to stderr with no lock and no allocation.
fn report_plainly(line: &str) {
    // SAFETY: the line has this length.
    unsafe { libc::write(libc::STDERR_FILENO, line.as_ptr().cast(), line.len()) };
}
