//! The log that a program asks for with `hsa_amd_enable_logging`.

use std::ffi::c_void;
use std::fmt::Display;

use hsalab_abi::sys::hsa_amd_log_flag_t;

use crate::message;

/// Which topics are logged, and where. By default none is.
#[derive(Default)]
pub(crate) struct ProgramLog {
    /// One bit for each topic.
    topics: u64,
    /// The address of a C stream, or 0 for stderr.
    stream: usize,
}

impl ProgramLog {
    /// # Safety
    /// `stream` is null, or a `FILE` that stays open for as long as the log is used.
    pub(crate) unsafe fn new(topics: u64, stream: *mut c_void) -> Self {
        Self { topics, stream: stream.expose_provenance() }
    }

    pub(crate) fn write(&self, topic: hsa_amd_log_flag_t, entry: impl Display) {
        if self.topics >> topic.0 & 1 == 0 {
            return;
        }
        if self.stream == 0 {
            return message::say(entry);
        }
        let line = format!("hsalab: {entry}\n");
        let stream = std::ptr::with_exposed_provenance_mut(self.stream);
        // SAFETY: `new` was promised an open stream. A failure stays in its error flag, for its owner.
        unsafe {
            libc::fwrite(line.as_ptr().cast(), 1, line.len(), stream);
            libc::fflush(stream);
        }
    }
}
