//! The callback service: a tool's code at the entry and exit of calls.

use crate::{Arguments, Context, CorrelationId, Operation, ThreadId};

/// A call in progress.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct CallInfo<'a> {
    /// The context whose callback this is.
    pub context: Context,
    /// The call's id, which its buffered records and the work that it submits also carry.
    pub id: CorrelationId,
    /// The traced call in progress on the same thread.
    pub parent: Option<CorrelationId>,
    /// The context's [external id](Context::push_external) on the thread at this moment, or 0.
    pub external: u64,
    /// The calling thread.
    pub thread: ThreadId,
    /// The function.
    pub operation: Operation,
    /// Its arguments.
    pub arguments: &'a Arguments,
}

/// Runs on the calling thread, around each enabled call.
///
/// Every `enter` gets its `exit`, even if the context stops in between. Contexts are entered in the order of
/// their creation and left in reverse. A callback may call HSA, flush, and start or stop contexts. One that
/// panics is reported and never called again.
pub trait Callback: Send + Sync + 'static {
    /// Runs before the call. `user_data` starts at 0 and is handed on to [`exit`](Self::exit).
    fn enter(&self, call: &CallInfo<'_>, user_data: &mut u64);

    /// Runs after the call. `result` is as in [`Call::result`](crate::Call::result).
    fn exit(&self, call: &CallInfo<'_>, result: u64, user_data: u64);
}
