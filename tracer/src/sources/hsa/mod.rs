//! The hot path: what happens around one traced call.
//!
//! A call that one service of one context wants goes a [`fast_path`], and any other the [`general_path`]. Only
//! a [`Recording`] is inlined into each wrapper; the rest is there once.

mod fast_path;
mod frame;
mod general_path;
pub(crate) mod wrappers;

pub(crate) use fast_path::{Recording, Shortcuts};
pub(crate) use frame::{Frame, abandon_interrupted};
pub(crate) use general_path::{ABANDONED, conclude, make as make_watched, run_callbacks};

use crate::core::route::Route;
use crate::core::thread::ThreadState;
use crate::{Arguments, Call, CorrelationId, Operation, ThreadId, Times, Timestamp, abi};

/// A call on its way to the delivery thread, which copies it as it is and then finishes it in place. Until then
/// its times are raw [readings](crate::core::clock::read), and it has no thread.
pub(crate) type RawCall = Call;

/// A call's record, as yet without an external id.
#[inline(always)]
pub(crate) fn raw(
    id: CorrelationId,
    parent: Option<CorrelationId>,
    operation: Operation,
    [start, end]: [u64; 2],
    result: u64,
) -> RawCall {
    let times = Times { start: Timestamp(start), end: Timestamp(end) };
    RawCall { id, parent, external: 0, thread: ThreadId(0), operation, times, result }
}

/// A wrapped function.
pub(crate) struct Wrapped {
    pub(crate) function: abi::Operation,
    /// Passes a call on to what lies below the wrapper, and gives its result's bits.
    pub(crate) forward: unsafe fn(&Arguments) -> u64,
}

/// Makes a call that is no [`Recording`], and gives its result's bits.
///
/// # Safety
/// `route` must not be empty, and `arguments` must be those that the function's wrapper was given. A function that
/// programs jump out of needs [`make_watched`].
#[inline(never)]
pub(crate) unsafe fn make(arguments: &Arguments, route: Route, wrapped: &Wrapped) -> u64 {
    // SAFETY: the caller's promise.
    unsafe {
        fast_path::listened(arguments, route, wrapped)
            .unwrap_or_else(|| general_path::make(arguments, route, wrapped))
    }
}

/// The id of the call that is submitting work on this thread: its traced frame's if it is one of
/// `submitters`. An untraced call leads nowhere, so the innermost scope stands in for it, or else a new id.
#[inline]
pub(crate) fn submitting_id(local: &ThreadState, submitters: &[abi::Operation]) -> CorrelationId {
    // SAFETY: the innermost frame lies further up this thread's stack.
    let frame = unsafe { local.frame().as_ref() };
    let traced = frame.filter(|frame| submitters.contains(&frame.function)).map(|frame| frame.id);
    traced.or(local.scopes.innermost()).unwrap_or_else(|| local.new_id())
}
