//! Which call did something, by numbers that are the same in a replay.

use std::cell::Cell;
use std::fmt;
use std::sync::atomic::{AtomicU32, Ordering};

use hsalab_abi::Operation;
use hsalab_formats::truth::CallRef;

use crate::boundary::caller::Origin;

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

thread_local! {
    static CURRENT: Cell<Site> = const { Cell::new(Site::Runtime) };
    static THREAD: Cell<u32> = const { Cell::new(0) };
}

#[inline]
fn thread_number() -> u32 {
    static NEXT: AtomicU32 = AtomicU32::new(1);
    if THREAD.get() == 0 {
        THREAD.set(NEXT.fetch_add(1, Ordering::Relaxed));
    }
    THREAD.get()
}

impl Site {
    /// The application's call on this thread.
    #[inline]
    pub(crate) fn application(operation: Operation, reference: CallRef) -> Self {
        Self::Application { operation, reference, thread: thread_number() }
    }

    /// The innermost call that this thread is being served.
    pub(crate) fn current() -> Self {
        CURRENT.get()
    }

    /// Makes this the current call while `body` runs, and ends the program if that fails a check.
    #[inline]
    pub(crate) fn during<T>(self, body: impl FnOnce() -> T) -> T {
        let outer = CURRENT.replace(self);
        let result = body();
        super::end_if_failed();
        CURRENT.set(outer);
        result
    }

    pub(super) fn reference(self) -> Option<CallRef> {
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
