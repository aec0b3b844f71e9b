//! What happens on the host's threads.

use crate::{AgentId, CorrelationId, ExternalId, Handle, KernelId, Name, OperationId, Span, ThreadId};

setters! {
    /// One call of an API function.
    #[derive(Copy)]
    pub struct Call {
        /// Its own id.
        pub id: CorrelationId,
        /// The call or marker range that it was made in.
        pub parent: Option<CorrelationId>,
        /// The thread's external id at the time.
        pub external: Option<ExternalId>,
        /// The calling thread.
        pub thread: ThreadId,
        /// The function.
        pub operation: OperationId,
        /// From entry to return.
        pub span: Span,
        /// The bits of the returned value, sign-extended; its operation says how to read them.
        pub result: u64,
    }
}

impl Call {
    /// The result of a call whose function returns a status, if the tracer could not see which.
    pub const UNKNOWN_STATUS: u64 = u64::MAX;

    /// What that is called.
    pub(crate) const UNKNOWN_STATUS_NAME: &str = "unknown";
}

structures! {
    /// More about one [`Call`], written before it. Most calls have none.
    pub struct CallDetails {
        /// The call.
        pub call: CorrelationId,
        /// Its arguments in order, if they were asked for.
        pub arguments: Vec<Argument>,
        /// How much memory it allocates, locks, fills or copies.
        pub bytes: Option<u64>,
        /// The agent that it copies from.
        pub source: Option<AgentId>,
        /// The agent that it copies to.
        pub destination: Option<AgentId>,
        /// The HIP [stream](super::Stream) that it names or has created.
        pub stream: Option<Handle>,
        /// The kernel that it launches.
        pub kernel: Option<KernelId>,
        /// Why it never returned, if so. Its result then means nothing.
        pub abandoned: Option<Abandonment>,
    }

    /// One argument of a call.
    pub struct Argument {
        /// The parameter's name.
        pub name: Name,
        /// Its value, formatted.
        pub value: Name,
        /// Whether the value means the same in another run.
        pub kind: ArgumentKind,
    }

    /// A range or an instant that the program named.
    pub struct Marker {
        /// Its own id, which the calls inside it have as their parent.
        pub id: CorrelationId,
        /// The range or call that it lies in.
        pub parent: Option<CorrelationId>,
        /// The thread's external id at the time.
        pub external: Option<ExternalId>,
        /// The thread that began it.
        pub thread: ThreadId,
        /// How it was made.
        pub kind: MarkerKind,
        /// The program's words.
        pub text: Name,
        /// Its extent; a mark starts and ends at once.
        pub span: Span,
        /// The program never ended this range, so it ends where the tracer had to stop.
        pub left_open: bool,
        /// A framework made it for one of its operators, such as `aten::mul`.
        pub is_operator: bool,
        /// What the framework says of it, such as the shapes of its inputs.
        pub arguments: Vec<Argument>,
    }
}

kinds! {
    /// What an [`Argument`]'s value is.
    pub enum ArgumentKind {
        /// A number, name or structure that two runs can compare.
        Plain = 1 as "plain",
        /// A pointer or handle, which the text export replaces with an ordinal.
        Opaque = 2 as "opaque",
        /// Any value, as JSON.
        Json = 3 as "json",
    }

    /// Why a call never returned.
    pub enum Abandonment {
        /// Its thread left it by `longjmp`, an exception or `pthread_exit`. It ends there.
        Unwound = 1 as "unwound",
        /// It was in progress when the process ended. It ends with the file.
        ProcessEnded = 2 as "process-ended",
    }

    /// How a [`Marker`] was made.
    pub enum MarkerKind {
        /// An instant.
        Mark = 1 as "mark",
        /// Pushed and popped on one thread.
        ThreadRange = 2 as "range",
        /// Started and stopped, on any threads.
        ProcessRange = 3 as "process-range",
    }
}
