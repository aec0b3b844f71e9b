//! Memory and code coming and going.

use crate::{Address, AgentId, CorrelationId, Handle, Name, Nanos, Span, ThreadId};

structures! {
    /// Memory was allocated or freed.
    #[derive(Copy)]
    pub struct Allocation {
        /// The call that did it, which may itself be unrecorded.
        pub parent: Option<CorrelationId>,
        /// The calling thread.
        pub thread: ThreadId,
        /// Which of the two.
        pub kind: AllocationKind,
        /// When.
        pub span: Span,
        /// The agent that owns the memory.
        pub agent: Option<AgentId>,
        /// Where the block starts.
        pub address: Address,
        /// The block's size, for a free too.
        pub bytes: u64,
    }

    /// A code object was loaded or unloaded.
    pub struct CodeObject {
        /// Names it while it is loaded.
        pub handle: Handle,
        /// The call that did it, which may itself be unrecorded.
        pub parent: Option<CorrelationId>,
        /// The calling thread.
        pub thread: ThreadId,
        /// Which of the two.
        pub event: CodeObjectEvent,
        /// When.
        pub time: Nanos,
        /// The agent that it is loaded for.
        pub agent: Option<AgentId>,
        /// Where it came from, as the loader's URI.
        pub uri: Name,
        /// Where it is loaded.
        pub address: Address,
        /// Its size once loaded.
        pub bytes: u64,
    }
}

kinds! {
    /// What an [`Allocation`] did.
    pub enum AllocationKind {
        /// Took memory.
        Allocate = 1 as "allocate",
        /// Gave it back.
        Free = 2 as "free",
    }

    /// What happened to a [`CodeObject`].
    pub enum CodeObjectEvent {
        /// Its kernels can be dispatched.
        Load = 1 as "load",
        /// Its kernels are gone.
        Unload = 2 as "unload",
    }
}
