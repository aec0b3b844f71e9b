//! The fast paths through a call that only one service of one context wants.
//!
//! A thread remembers the last such route of each kind, with all that follows from it. One comparison with the
//! operation's route then stands for every look-up that the [general path](super::general_path) makes.

use std::ptr::NonNull;

use hsalab_os::long_jump;

use super::{Wrapped, general_path, unwinding};
use crate::core::raw::RawCall;
use crate::core::route::Route;
use crate::core::thread::{self, CachedRoute, ContextState, Frame, ThreadState};
use crate::core::{clock, recorder};
use crate::sources::calls::Listener;
use crate::{Arguments, CallInfo, CorrelationId};

/// Starts a call of the program's, if it has the cached route and there is an id at hand.
///
/// # Safety
/// `route` must not be empty.
#[inline(always)]
unsafe fn begin<T: Copy>(
    cached: &CachedRoute<T>,
    route: Route,
    local: &ThreadState,
) -> Option<(CorrelationId, T)> {
    if !cached.is_for(route) || local.in_tool.get() {
        return None;
    }
    // SAFETY: the cached route is not empty.
    Some((local.id_at_hand()?, unsafe { cached.target() }))
}

/// Makes a call that no context has a callback for, and gives its result's bits. `MAY_BE_LEFT` is the function's.
///
/// # Safety
/// As for the general path.
#[inline(never)]
pub(super) unsafe fn recorded<const MAY_BE_LEFT: bool>(
    arguments: &Arguments,
    route: Route,
    wrapped: &Wrapped,
) -> u64 {
    // SAFETY: the state is used only during this call, and the rest is the caller's promise.
    unsafe {
        let Some(local) = thread::known().map(|local| local.as_ref()) else {
            return general_path::make(arguments, route, wrapped);
        };
        let Some((id, state)) = begin(&local.recording, route, local) else {
            return general_path::make(arguments, route, wrapped);
        };
        let frame = local.new_frame(id, wrapped.function);
        frame.start.set(clock::counter());
        local.enter(&frame);
        let (abandon, forward) = (|| unwinding::abandon(&frame, local), || (wrapped.forward)(arguments));
        let result = if MAY_BE_LEFT {
            long_jump::watch(abandon, forward)
        } else {
            long_jump::watch_unwinding(abandon, forward)
        };
        finish(&frame, result, clock::counter(), local, state)
    }
}

/// Records a call that has ended at the reading `end`, and leaves it. It gives `result` back, so that no register need be saved.
///
/// # Safety
/// `state` must be the thread's for the context that records the call.
#[inline(never)]
pub(super) unsafe fn finish(
    frame: &Frame,
    result: u64,
    end: u64,
    local: &ThreadState,
    mut state: NonNull<ContextState>,
) -> u64 {
    #[cold]
    #[inline(never)]
    fn record_slowly(frame: &Frame, result: u64, end: u64, local: &ThreadState, context: usize) -> u64 {
        let _closed = local.gate.close();
        recorder::record_call(
            local,
            context,
            RawCall { external: local.external(context), ..frame.call(end, result) },
        );
        local.leave(frame);
        result
    }

    // SAFETY: a context's state lives as long as its thread, and this one is not borrowed.
    let state = unsafe { state.as_mut() };
    if !state.try_record(RawCall { external: state.external(), ..frame.call(end, result) }) {
        return record_slowly(frame, result, end, local, state.context());
    }
    local.leave(frame);
    result
}

/// Makes a call that some context has a callback for, and gives its result's bits.
///
/// # Safety
/// As for the general path, and the function must not be one that programs jump out of.
#[inline(never)]
pub(super) unsafe fn listened(arguments: &Arguments, route: Route, wrapped: &Wrapped) -> u64 {
    // SAFETY: the caller's promise.
    unsafe {
        try_listened(arguments, route, wrapped)
            .unwrap_or_else(|| general_path::make(arguments, route, wrapped))
    }
}

/// Makes a call that one context has a callback for and none records, unless it must take the general path.
///
/// # Safety
/// As for the general path, and the function must not be one that programs jump out of.
#[inline(always)]
unsafe fn try_listened(arguments: &Arguments, route: Route, wrapped: &Wrapped) -> Option<u64> {
    // SAFETY: the state is used only during this call.
    let local = unsafe { thread::known()?.as_ref() };
    // SAFETY: the caller's promise.
    let (id, listener) = unsafe { begin(&local.listening, route, local) }?;
    // SAFETY: only the general path sets the pointer, to a listener that lives for ever.
    let listener: &'static Listener = unsafe { listener.cast().as_ref() };
    let frame = local.new_frame(id, wrapped.function);
    let (context, parent, operation) = (listener.context(), frame.parent, frame.function.into());
    let mut info =
        CallInfo { context, id, parent, operation, arguments, hip: None, marker: None, result: None };
    local.enter(&frame);
    let mut user_data = 0;

    local.in_tool.set(true);
    listener.run(|callback| callback.enter(&info, &mut user_data));
    local.in_tool.set(false);
    // SAFETY: the caller's promise. Reading the reference anew is cheaper than saving a register for it.
    let forward = || unsafe { (wrapped.forward)((&raw const info.arguments).read_volatile()) };
    let result = long_jump::watch_unwinding(|| local.leave(&frame), forward);
    info.result = Some(result);
    local.in_tool.set(true);
    listener.run(|callback| callback.exit(&info, result, user_data));
    local.in_tool.set(false);
    local.leave(&frame);
    Some(result)
}
