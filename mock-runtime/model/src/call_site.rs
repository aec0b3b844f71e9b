//! Which call did something, by numbers that are the same in a replay.

use std::fmt;

use hsalab_abi::Operation;
use hsalab_formats::truth::CallRef;

/// Whose code makes a call, or owns a callback.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CallerKind {
    Application,
    /// A library that the runtime has loaded through `OnLoad`, such as a tracer. Its work takes no time, and no fault
    /// counts it, so tracing changes no schedule.
    Tool,
}

/// A call, as reports name it.
#[derive(Clone, Copy, Debug)]
pub enum CallSite {
    /// Threads count from 1 in the order of their first call, since their ids change from run to run.
    Application {
        operation: Operation,
        reference: CallRef,
        thread: u32,
    },
    Tool(Operation),
    /// The loader extension's functions are not in the API table, so their calls have no number.
    Loader(CallerKind),
    /// No call is being served.
    Runtime,
}

impl CallSite {
    /// How the ground truth refers to it, if it is the application's.
    #[inline]
    pub fn reference(self) -> Option<CallRef> {
        match self {
            Self::Application { reference, .. } => Some(reference),
            _ => None,
        }
    }

    pub(crate) fn is_tool(self) -> bool {
        matches!(self, Self::Tool(_) | Self::Loader(CallerKind::Tool))
    }
}

impl fmt::Display for CallSite {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Application { operation, reference, thread } => {
                write!(f, "{operation} (call {} of thread {thread})", reference.ordinal)
            }
            Self::Tool(operation) => write!(f, "a tool's {operation}"),
            Self::Loader(CallerKind::Application) => f.write_str("a call of the loader extension"),
            Self::Loader(CallerKind::Tool) => f.write_str("a tool's call of the loader extension"),
            Self::Runtime => f.write_str("the runtime"),
        }
    }
}
