//! The application's calls.

use crate::trace::Abandonment;
use crate::{Name, OperationId, Span, ThreadId};

structures! {
    /// A function that calls can name.
    pub struct Operation {
        /// Its id in this file.
        pub id: OperationId,
        /// Its C name.
        pub name: Name,
    }

    /// Points at one [`Call`].
    #[derive(Copy, PartialOrd, Ord)]
    pub struct CallRef {
        /// The calling thread.
        pub thread: ThreadId,
        /// The call's ordinal on that thread.
        pub ordinal: u64,
    }

    /// A call that entered by an export, outside any tool.
    #[derive(Copy)]
    pub struct Call {
        /// The calling thread.
        pub thread: ThreadId,
        /// Its place among that thread's calls, in order of entry.
        pub ordinal: u64,
        /// The ordinal of the call whose callback made this one.
        pub enclosing: Option<u64>,
        /// The function.
        pub operation: OperationId,
        /// The bits of the returned value, sign-extended; zero if there is none.
        pub result: u64,
        /// From entering the export to leaving it. A traced call lies within this.
        pub outer: Span,
        /// While the mock's own function served it, unless a tool never forwarded it or it never returned.
        /// A traced call covers this.
        pub inner: Option<Span>,
        /// Whether tools were loaded at entry, and the export calls through the API table.
        /// If not, no tracer could have seen the call.
        pub tools_loaded: bool,
        /// Why it never returned, if so. Its result then means nothing.
        pub abandoned: Option<Abandonment>,
    }
}

impl Call {
    /// How other records point at this call.
    pub fn reference(&self) -> CallRef {
        CallRef { thread: self.thread, ordinal: self.ordinal }
    }
}
