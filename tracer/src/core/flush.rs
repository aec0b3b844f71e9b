//! A tool's handle to a buffer, with which it flushes.

use std::fmt;
use std::sync::OnceLock;

use super::recorder::Recorder;
use super::thread;

/// What a flush left behind.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Flushed {
    /// How many pieces of device work, bound for this buffer, have not completed yet.
    pub pending: usize,
    /// How many records the buffer has lost so far: every [`Batch::dropped`](crate::Batch::dropped), and all that a sink has missed
    /// by panicking.
    pub lost: u64,
    /// Whether a sink asked for the flush, so that completed records are delivered only after it returns.
    pub deferred: bool,
}

/// A handle to a buffer. Any thread may use it at any time.
#[derive(Clone, Copy)]
pub struct Buffer {
    /// Empty while the tool is being configured.
    pub(crate) recorder: &'static OnceLock<&'static Recorder>,
    pub(crate) index: usize,
}

impl Buffer {
    /// Returns once the sink has had every call that has returned and all work that has completed. It does
    /// not wait for work in flight. Called by a sink, it only asks for a delivery after the sink returns.
    pub fn flush(self) -> Flushed {
        let Some(recorder) = self.recorder.get().filter(|recorder| recorder.is_of_this_process()) else {
            return Flushed::default();
        };
        let _closed = thread::gate().close();
        recorder.collect_work();
        let pending = recorder.work_in_flight_for(self.index);
        let deferred = !recorder.mailbox().flush(self.index);
        Flushed { pending, lost: recorder.stores()[self.index].lost(), deferred }
    }
}

impl fmt::Debug for Buffer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Buffer").field(&self.index).finish()
    }
}
