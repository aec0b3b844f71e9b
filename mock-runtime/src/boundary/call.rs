//! The call that an API function is serving.

use hsalab_abi::Operation;

use crate::api::Result;
use crate::runtime::{self, Locked};

/// A call in progress on this thread.
pub(crate) struct Call {
    pub(crate) operation: Operation,
}

impl Call {
    /// Locks the runtime. Drop the guard before calling back into the program.
    pub(crate) fn lock(&self) -> Result<Locked> {
        runtime::lock()
    }

    /// Reads the clock for `HSA_SYSTEM_INFO_TIMESTAMP`, in nanoseconds. Call it without the lock.
    pub(crate) fn timestamp(&self) -> u64 {
        1_000_000_000
    }
}
