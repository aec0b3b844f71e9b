//! What was out of the ordinary, and how the run ended.

use super::CallRef;
use crate::{Name, Nanos, QueueId};

structures! {
    /// The mock injected a fault that was asked for.
    pub struct Fault {
        /// When.
        pub time: Nanos,
        /// The fault's stable name.
        pub name: Name,
        /// What it hit and how.
        pub message: Name,
        /// The call that it hit, if it hit one.
        pub call: Option<CallRef>,
    }

    /// A thread ran outside the seeded scheduler, so the run may not replay. Only the first for each reason is recorded.
    pub struct Escape {
        /// When.
        pub time: Nanos,
        /// Why.
        pub reason: EscapeReason,
        /// Which thread.
        pub thread: Option<crate::ThreadId>,
        /// The thread's name, and what it did.
        pub message: Name,
    }

    /// The program made no call for a second, so the mock ran its pending work. Newer files have an [`Escape`] instead.
    #[derive(Copy)]
    pub struct Rescue {
        /// When, before that work ran.
        pub time: Nanos,
        /// How many events ran.
        pub events: u64,
    }

    /// The program broke one of HSA's rules, or set off a defect of ROCr.
    pub struct Misuse {
        /// When.
        pub time: Nanos,
        /// The stable name of the check that noticed.
        pub check: Name,
        /// The objects and calls involved.
        pub message: Name,
        /// The offending call, if it was one.
        pub call: Option<CallRef>,
    }

    /// A kernel could not go on.
    pub struct KernelError {
        /// When.
        pub time: Nanos,
        /// Its queue.
        pub queue: QueueId,
        /// Its packet's index, or for a tool's kernel that of the packet beside which it ran.
        pub index: u64,
        /// Its symbol.
        pub kernel: Name,
        /// The error's stable name.
        pub name: Name,
        /// What it did, and where.
        pub message: Name,
    }

    /// Records could not be written. The writer counts these itself.
    #[derive(Copy)]
    pub struct Loss {
        /// How many.
        pub records: u64,
    }

    /// The mock wrote all that it had. A file without this record is incomplete.
    #[derive(Copy)]
    pub struct End {
        /// When.
        pub time: Nanos,
        /// Why.
        pub reason: EndReason,
        /// The thread that ended the process. The others may have run on.
        pub thread: Option<crate::ThreadId>,
    }
}

kinds! {
    /// The reason for an [`Escape`].
    pub enum EscapeReason {
        /// The thread computed for long with no HSA call.
        Computed = 1 as "computed",
        /// It blocked where the mock cannot see, such as in I/O.
        Blocked = 2 as "blocked",
        /// The mock did not see it start.
        UnseenStart = 3 as "unseen-start",
        /// Another process woke it.
        OtherProcess = 4 as "other-process",
        /// It read the clock in a loop, and had to be given the host's time.
        HostTime = 5 as "host-time",
        /// It used a signal or GPU memory that another process can change.
        SharedMemory = 6 as "shared-memory",
    }

    /// The reason for an [`End`].
    pub enum EndReason {
        /// The process exited.
        Exit = 1 as "exit",
        /// The mock stopped a program that could make no progress.
        Stall = 2 as "stall",
        /// The mock stopped the program for a misuse.
        Misuse = 3 as "misuse",
        /// The process raised a signal that ended it.
        Signal = 4 as "signal",
        /// The process went on to another program.
        Exec = 5 as "exec",
    }
}
