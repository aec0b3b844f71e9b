//! What the model asks its owner to do.

use crate::Status;
use crate::events::{Observed, WatchId};
use crate::handlers::ReadyHandler;
use crate::host_memory::QueueRef;
use crate::queues::{ErrorCallback, MemoryFault, ScratchEvent};

/// An action that needs a thread or a call into the program, so the model leaves it to its owner.
pub enum Effect {
    /// The signals of a [watch](crate::Model::watch) have met their conditions, with these values.
    Wake(WatchId, Observed),
    /// An async handler is to run now.
    CallBack(ReadyHandler),
    Notify(Notice),
}

/// Something that ROCr acts on by itself, mostly on its handler thread.
pub enum Notice {
    /// A queue has stopped for good. Without a callback, ROCr aborts the program.
    QueueError { queue: u64, status: Status, callback: Option<ErrorCallback> },
    /// The system event handlers are to be told `report`. Unless one accepts the fault, ROCr aborts the program.
    MemoryFault { fault: MemoryFault, report: String },
    /// A copy between CPUs has overrun its memory, which crashes ROCr. The text says how.
    HostCopyOverrun(String),
    /// Tools' hooks are to hear of a change to a queue's scratch memory.
    Scratch(QueueRef, ScratchEvent),
    /// An intercept queue's doorbell is to be rung again.
    RingDoorbell(u64, RingReason),
}

/// Why the runtime itself rings an intercept queue's doorbell.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RingReason {
    /// A retry barrier has completed.
    RetryBarrier,
    Other,
}
