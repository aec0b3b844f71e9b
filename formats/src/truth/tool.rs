//! What tool libraries did to the runtime.

use crate::{Name, Nanos, OperationId};

structures! {
    /// The runtime tried to load a tool. Each first `hsa_init` tries again.
    ///
    /// It is written when the outcome is known, so a tool that crashes in `OnLoad` has none.
    pub struct Tool {
        /// The library, as it was listed.
        pub path: Name,
        /// How far it got.
        pub outcome: ToolOutcome,
        /// Why it did not load: the dynamic loader's own words, if it could not be opened.
        pub reason: Name,
        /// The functions whose slots its `OnLoad` changed.
        pub swapped: Vec<OperationId>,
    }

    /// A tool reached past the end of an API table. Only an audited run notices.
    ///
    /// It is written before the access takes place, so it survives whatever the tool does next.
    pub struct Overrun {
        /// The library whose `OnLoad` was running; empty at any other time.
        pub tool: Name,
        /// The table: `root`, or a sub-table's name.
        pub table: Name,
        /// The size that the table declares, in bytes.
        pub size: u64,
        /// The distance of the access from the table's start, in bytes.
        pub offset: u64,
        /// It is known to be a write. The first access is reported without this, and a write once more.
        pub is_write: bool,
    }

    /// What tools hold at one moment, and how much has gone through them since the process began.
    #[derive(Copy)]
    pub struct Census {
        /// When.
        pub time: Nanos,
        /// At which point of the runtime's life.
        pub occasion: Occasion,
        /// Live signals that tools created.
        pub signals: u64,
        /// Live queues that tools created for themselves.
        pub queues: u64,
        /// Live allocations that tools made from pools and regions.
        pub allocations: u64,
        /// Tools' async handlers that are registered or about to run.
        pub handlers: u64,
        /// Bytes in use on the whole process's heap, if the C library tells.
        pub heap_bytes: Option<u64>,
        /// Packets that were offered to intercept handlers, or that a tool held back or rewrote at a doorbell.
        pub packets: u64,
        /// The offers in which they came. Fewer than `packets` means that some came together.
        pub batches: u64,
        /// The application's calls that went to a tool's wrapper.
        pub calls: u64,
        /// Those of `calls` that ask for an async copy.
        pub copies: u64,
    }
}

kinds! {
    /// What became of a [`Tool`].
    pub enum ToolOutcome {
        /// Its `OnLoad` returned true.
        Loaded = 1 as "loaded",
        /// The dynamic loader could not open it.
        CannotLoad = 2 as "cannot load",
        /// It has no `OnLoad`.
        NoOnLoad = 3 as "no OnLoad",
        /// Its `OnLoad` returned false.
        Refused = 4 as "refused",
    }

    /// When a [`Census`] was taken.
    pub enum Occasion {
        /// In the last `hsa_shut_down`, before any `OnUnload`.
        Unloading = 1 as "unloading",
        /// In the last `hsa_shut_down`, after every `OnUnload`. What tools still hold, they have leaked.
        ShutDown = 2 as "shut-down",
        /// After the exit handlers. If the runtime was shut down, tools hold nothing but heap.
        Exit = 3 as "exit",
    }
}
