//! The path through a call for any set of contexts, on any clock.

use std::ptr::NonNull;

use super::{Wrapped, unwinding};
use crate::core::raw::{RawCall, raw_call};
use crate::core::route::{MAX_CONTEXTS, Route};
use crate::core::thread::{self, Frame, ThreadState};
use crate::core::{admission, clock, recorder};
use crate::sources::calls::{self, ABANDONED, Calls};
use crate::{Arguments, CallInfo};

/// Lets the thread's next calls with this route take a [fast path](super::fast_path), if there is one.
#[inline]
fn learn(local: &ThreadState, calls: &Calls, route: Route) {
    if route.listeners().is_empty() {
        if let Some(context) = route.recorders().only().filter(|_| clock::reads_counter()) {
            local.recording.set(route, local.context(context));
        }
    } else if let Some(context) = route.listeners().only().filter(|_| route.recorders().is_empty())
        && let Some(listener) = calls.listeners[context]
    {
        local.listening.set(route, NonNull::from(listener).cast());
    }
}

/// Makes a call, and gives its result's bits.
///
/// # Safety
/// `route` must not be empty, and `arguments` must be those that the function's wrapper was given.
#[inline(never)]
pub(super) unsafe fn make(arguments: &Arguments, route: Route, wrapped: &Wrapped) -> u64 {
    // SAFETY: the caller's promise.
    let forward = || unsafe { (wrapped.forward)(arguments) };
    thread::with(|local| {
        let Some(calls) = calls::CURRENT.get().filter(|_| !local.in_tool.get()) else { return forward() };
        let route =
            if route == Route::ASK { admission::ask(wrapped.function.into(), local.thread()) } else { route };
        if route.is_empty() {
            return forward();
        }
        let _closed = local.gate.close();
        local.register(&calls.recorder.threads);
        learn(local, calls, route);
        let frame = local.new_frame(local.new_id(), wrapped.function);
        let (id, parent, operation) = (frame.id, frame.parent, wrapped.function.into());
        local.enter(&frame);
        let timed = |on_leave: &dyn Fn()| {
            let read_clock = || if route.recorders().is_empty() { Frame::UNTIMED } else { clock::read() };
            let start = read_clock();
            frame.start.set(start);
            let result = unwinding::watch(wrapped.function, on_leave, || {
                let _open = local.gate.open();
                forward()
            });
            raw_call(id, parent, operation, [start, read_clock()], result)
        };
        if route.listeners().is_empty() {
            let made = timed(&|| unwinding::abandon(&frame, local));
            for context in route.recorders() {
                recorder::record_call(local, context, RawCall { external: local.external(context), ..made });
            }
            local.leave(&frame);
            return made.result;
        }

        let info = |context, result| CallInfo {
            context,
            id,
            parent,
            operation,
            arguments,
            hip: None,
            marker: None,
            result,
        };
        let mut user_data = [0; MAX_CONTEXTS];
        calls.run_callbacks(local, route.listeners(), |context, callback| {
            callback.enter(&info(context, None), &mut user_data[context.index()]);
        });
        let made = timed(&|| {
            let _closed = local.gate.close();
            calls.run_callbacks(local, route.listeners().rev(), |context, callback| {
                callback.exit(&info(context, None), ABANDONED, user_data[context.index()]);
            });
            unwinding::abandon(&frame, local);
        });
        calls.finish(local, route, made, |context, callback| {
            callback.exit(&info(context, Some(made.result)), made.result, user_data[context.index()]);
        });
        local.leave(&frame);
        made.result
    })
}
