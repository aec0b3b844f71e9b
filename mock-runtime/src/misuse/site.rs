//! Which call did something, by numbers that are the same in a replay.

use std::fmt;

use hsalab_abi::Operation;
use hsalab_formats::truth::CallRef;

use crate::boundary::caller::{self, Origin};

/// A call, as reports name it.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Site {
    /// Threads count from 1 in the order of their first call, since their ids change from run to run.
    Application {
        operation: Operation,
        reference: CallRef,
        thread: u32,
    },
    Tool(Operation),
    /// The loader extension's functions are not in the API table, so their calls have no number.
    Loader(Origin),
    /// No call is being served.
    Runtime,
}

impl Site {
    /// The innermost call that this thread is being served.
    #[inline]
    pub(crate) fn current() -> Self {
        caller::site()
    }

    /// How the ground truth refers to it, if it is the application's.
    #[inline]
    pub(crate) fn reference(self) -> Option<CallRef> {
        match self {
            Self::Application { reference, .. } => Some(reference),
            _ => None,
        }
    }

    pub(super) fn is_a_tools(self) -> bool {
        matches!(self, Self::Tool(_) | Self::Loader(Origin::Tool))
    }
}

impl fmt::Display for Site {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Application { operation, reference, thread } => {
                write!(f, "{operation} (call {} of thread {thread})", reference.ordinal)
            }
            Self::Tool(operation) => write!(f, "a tool's {operation}"),
            Self::Loader(Origin::Application) => f.write_str("a call of the loader extension"),
            Self::Loader(Origin::Tool) => f.write_str("a tool's call of the loader extension"),
            Self::Runtime => f.write_str("the runtime"),
        }
    }
}
