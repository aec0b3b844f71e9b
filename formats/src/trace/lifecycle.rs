//! What the tracer says of the trace itself, so that its completeness can be judged.

use super::{EnablementChange, Packet, Work};
use crate::{KernelId, Name, Nanos, OperationId};

structures! {
    /// The tracer attached to a runtime. Each re-initialisation gives another.
    pub struct Runtime {
        /// When.
        pub time: Nanos,
        /// The runtime library's path.
        pub library: Name,
        /// The ROCm release that its tables look like.
        pub release: Name,
        /// The runtime is newer than any that the tracer knows, so some calls may be missing.
        pub newer_than_known: bool,
        /// How many of its functions the tracer does not know.
        pub unknown_functions: u32,
        /// How many of those are in tables that submit no work.
        pub harmless_functions: u32,
    }

    /// All that is recorded from now until the next such record.
    pub struct Enablement {
        /// When it took effect.
        pub time: Nanos,
        /// The operations whose calls are recorded.
        pub operations: Vec<OperationId>,
        /// The other things that are recorded.
        pub activities: Vec<Activity>,
        /// Set if this only pauses or resumes the whole process. The lists are then empty, or as before the pause.
        pub change: Option<EnablementChange>,
    }

    /// Records are missing.
    pub struct Loss {
        /// Why.
        pub cause: LossCause,
        /// How many.
        pub records: u64,
        /// When it was noticed, if that is known.
        pub time: Option<Nanos>,
        /// More about the cause.
        pub detail: Name,
    }

    /// Device work that was submitted and had not finished when the tracer had to stop.
    #[derive(Copy)]
    pub struct Unfinished {
        /// Its ids. Both ends of the span are the time of submission, if that is known.
        pub work: Work,
        /// What it was.
        pub activity: Activity,
        /// Its packet, unless it was a copy.
        pub packet: Option<Packet>,
        /// A dispatch's kernel.
        pub kernel: Option<KernelId>,
        /// A copy's size.
        pub bytes: Option<u64>,
    }

    /// The tracer wrote all that it had. A file without this record is incomplete.
    #[derive(Copy)]
    pub struct End {
        /// When.
        pub time: Nanos,
        /// Why.
        pub reason: EndReason,
        /// The number of the signal, if one was the reason.
        pub signal: Option<u32>,
    }
}

impl Runtime {
    /// Whether work could have reached a device through a function that the tracer does not know.
    pub fn may_hide_work(&self) -> bool {
        self.unknown_functions > self.harmless_functions
    }
}

kinds! {
    /// Something other than calls that can be recorded.
    pub enum Activity {
        /// Kernel dispatches.
        Dispatch = 1 as "dispatch",
        /// Asynchronous copies.
        Copy = 2 as "copy",
        /// Barrier packets.
        Barrier = 3 as "barrier",
        /// Fills of device memory.
        Memset = 4 as "memset",
        /// Allocations and frees.
        Allocation = 5 as "allocation",
        /// Loads and unloads of code objects.
        CodeObject = 6 as "code-object",
        /// Marks and ranges.
        Marker = 7 as "marker",
    }

    /// The cause of a [`Loss`].
    pub enum LossCause {
        /// The file could not be written. The writer counts these itself.
        WriteFailed = 1 as "write failed",
        /// A buffer that may discard was full.
        Discarded = 2 as "buffer full",
        /// The runtime refused something that tracing needs, such as a signal.
        Untraceable = 3 as "could not be traced",
        /// The file that the trace was imported from ends early. Nobody knows how much it lacks.
        SourceTruncated = 4 as "source truncated",
        /// The file that the trace was imported from tells of a gap, in the words of the detail.
        Reported = 5 as "reported by source",
        /// The tracer met something that it cannot follow, which the detail names. `records` says how often; nobody
        /// knows how much work that hides.
        BlindSpot = 6 as "not followed",
    }

    /// The reason for an [`End`].
    pub enum EndReason {
        /// The process exited.
        Exit = 1 as "exit",
        /// A signal ended the process.
        Signal = 2 as "signal",
        /// The process went on to another program.
        Exec = 3 as "exec",
    }
}
