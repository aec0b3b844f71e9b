//! The callback service: a tool's code at the entry and exit of calls.

use std::ops::ControlFlow;

use super::memory_owner;
use crate::abi::sys::hsa_status_t;
use crate::core::thread;
use crate::types::arguments;
use crate::{
    Argument, Arguments, Context, CorrelationId, HipCall, Marker, MemoryRequest, Operation, ThreadId, Value,
};

/// A call in progress. It cannot leave the calling thread.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct CallInfo<'a> {
    /// The context whose callback this is.
    pub context: Context,
    /// The call's id, which its buffered records and the work that it submits also carry.
    pub id: CorrelationId,
    /// The traced call in progress on the same thread.
    pub parent: Option<CorrelationId>,
    /// The function.
    pub operation: Operation,
    /// Its arguments.
    pub arguments: &'a Arguments,
    /// Its details, if it is a HIP call.
    pub hip: Option<&'a HipCall>,
    /// The mark or range, if it is one. Its times and its external id are not set yet.
    pub marker: Option<&'a Marker>,
    /// The bits of its result, once it has returned.
    pub(crate) result: Option<u64>,
}

impl CallInfo<'_> {
    /// The context's [external id](Context::push_external) on the thread at this moment, or 0.
    pub fn external(&self) -> u64 {
        thread::with(|local| local.external(self.context.index()))
    }

    /// The calling thread.
    pub fn thread(&self) -> ThreadId {
        thread::with(thread::ThreadState::thread)
    }

    /// Gives `visit` each argument in order, until it breaks.
    ///
    /// ```
    /// use std::ops::ControlFlow::{Break, Continue};
    ///
    /// fn size(call: &hsalab_tracer::CallInfo<'_>) -> Option<hsalab_tracer::Value> {
    ///     call.visit_arguments(|each| if each.name() == "size" { Break(each.value()) } else { Continue(()) })
    ///         .break_value()
    /// }
    /// ```
    pub fn visit_arguments<B>(&self, visit: impl FnMut(Argument<'_>) -> ControlFlow<B>) -> ControlFlow<B> {
        match self.hip {
            Some(call) => call
                .with_parameters(|all| arguments::visit(self.operation, all, self.result == Some(0), visit)),
            None => self.arguments.visit(self.has_succeeded(), visit),
        }
    }

    /// The byte count and the ends of the copy, if the function is one of [`MemoryRequest::operations`].
    pub fn memory(&self) -> Option<MemoryRequest> {
        MemoryRequest::of(self.arguments, self.has_succeeded(), memory_owner::of)
    }

    /// What the call returned. `None` at its entry, if the function returns nothing, and if the result is unknown.
    pub fn returned(&self) -> Option<Value> {
        let bits = self.result?;
        let Operation::Hsa(function) = self.operation else {
            let hip = self.hip.filter(|_| bits != crate::Call::UNKNOWN_RESULT)?;
            return Some(hip.error_name(bits).map_or(Value::Unsigned(bits), Value::Named));
        };
        arguments::returned(function, bits)
    }

    /// In [`Callback::exit`], whether the thread is leaving the call by `longjmp`, an exception or `pthread_exit`.
    /// The result that the callback gets is then `HSA_STATUS_ERROR`.
    pub fn is_abandoned(&self) -> bool {
        self.result.is_none()
    }

    /// The status that the call returned. `None` at its entry, and if the function returns no `hsa_status_t`.
    pub fn status(&self) -> Option<hsa_status_t> {
        let Operation::Hsa(function) = self.operation else { return None };
        self.result.filter(|_| function.return_type() == "hsa_status_t").map(|bits| hsa_status_t(bits as u32))
    }

    fn has_succeeded(&self) -> bool {
        self.status() == Some(hsa_status_t::HSA_STATUS_SUCCESS)
    }
}

/// Runs on the calling thread, around each enabled call.
///
/// Every `enter` gets its `exit`, even if the context stops in between or the call is
/// [abandoned](CallInfo::is_abandoned), unless the process ends first. Contexts are entered in the order of
/// their creation and left in reverse. A callback may call HSA, flush, and start or stop contexts. One that
/// panics is reported and never called again.
///
/// For a [marker](CallInfo::marker), `enter` runs where a range begins and `exit` where it ends, which for a started
/// range may be on another thread. A mark gets one right after the other. The result is 0.
///
/// ```
/// use hsalab_tracer::{CallInfo, Callback, now};
///
/// struct SlowCalls;
///
/// impl Callback for SlowCalls {
///     fn enter(&self, _call: &CallInfo<'_>, start: &mut u64) {
///         *start = now().0;
///     }
///
///     fn exit(&self, call: &CallInfo<'_>, _result: u64, start: u64) {
///         if now().0 - start > 1_000_000 {
///             eprintln!("{} took over a millisecond on {:?}", call.operation, call.thread());
///         }
///     }
/// }
/// ```
pub trait Callback: Send + Sync + 'static {
    /// Runs before the call. `user_data` starts at 0 and is handed on to [`exit`](Self::exit).
    fn enter(&self, _call: &CallInfo<'_>, _user_data: &mut u64) {}

    /// Runs after the call, and before its buffered records are made. `result` is as in [`Call::result`](crate::Call::result).
    fn exit(&self, call: &CallInfo<'_>, result: u64, user_data: u64);
}
