//! The fast paths through a call that only one service of one context wants.
//!
//! A thread remembers the last such route of each kind, with all that follows from it. One comparison with the
//! operation's route then stands for every look-up that the [general path](super::general_path) makes.

use std::ptr::NonNull;

use hsalab_os::long_jump;

use super::{Wrapped, unwinding};
use crate::core::raw::RawCall;
use crate::core::route::Route;
use crate::core::thread::{self, CachedRoute, ContextState, Frame, ThreadState};
use crate::core::{clock, recorder};
use crate::sources::calls::{Calls, Listener};
use crate::{Arguments, CallInfo, CorrelationId, abi};

/// Lets the thread's next calls with this route take a fast path, if there is one.
#[inline]
pub(super) fn learn(local: &ThreadState, calls: &Calls, route: Route) {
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

/// A call that one context records, and none has a callback for.
///
/// While it is made, the thread points into it, so it is kept in memory and not in registers that would have to
/// be saved.
pub(super) struct Recording<'a> {
    frame: Frame,
    local: &'a ThreadState,
    state: NonNull<ContextState>,
}

impl Recording<'_> {
    /// Starts the clock for a call, unless it must take the general path. This calls nothing, so its arguments stay in place.
    ///
    /// # Safety
    /// `route` must not be empty, and the recording must be made at once.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) unsafe fn prepare(function: abi::Operation, route: Route) -> Option<Self> {
        // SAFETY: a recording cannot leave its thread.
        let local = unsafe { thread::known()?.as_ref() };
        // SAFETY: the caller's promise.
        let (id, state) = unsafe { begin(&local.recording, route, local) }?;
        let frame = local.new_frame(id, function);
        frame.start.set(clock::counter());
        Some(Self { frame, local, state })
    }

    /// Makes the call through `forward`, records it, and gives its result's bits.
    ///
    /// Inlining makes the call direct. A type parameter would do so too, but has every build check and lower 240 copies.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn make(mut self, function: abi::Operation, forward: &dyn Fn() -> u64) -> u64 {
        self.local.enter(&self.frame);
        let result = unwinding::watch(function, || unwinding::abandon(&self.frame, self.local), forward);
        self.finish(result)
    }

    /// Stops the clock, records the call and leaves it. It gives `result` back, so that no register need be saved.
    ///
    /// Each of the three steps is apart, so that none pays for the next one's stack frame.
    #[inline(never)]
    fn finish(&mut self, result: u64) -> u64 {
        let end = clock::counter();
        // SAFETY: a context's state lives as long as its thread, and this one is not borrowed.
        let state = unsafe { self.state.as_mut() };
        if state.external() == 0
            && state
                .journal
                .as_mut()
                .is_some_and(|journal| journal.try_repeat(|| self.frame.call(end, result)))
        {
            return self.leave(result);
        }
        self.record(result, end)
    }

    #[inline(never)]
    fn record(&mut self, result: u64, end: u64) -> u64 {
        let (call, state) = self.call(result, end);
        if state.try_record(call) { self.leave(result) } else { self.record_slowly(result, end) }
    }

    #[cold]
    #[inline(never)]
    fn record_slowly(&mut self, result: u64, end: u64) -> u64 {
        let (local, (call, state)) = (self.local, self.call(result, end));
        let (context, _closed) = (state.context(), local.gate.close());
        recorder::record_call(local, context, call);
        self.leave(result)
    }

    #[inline(always)]
    fn call(&mut self, result: u64, end: u64) -> (RawCall, &mut ContextState) {
        // SAFETY: as above.
        let state = unsafe { self.state.as_mut() };
        (RawCall { external: state.external(), ..self.frame.call(end, result) }, state)
    }

    /// Gives `result` back, opaquely, so that its callers do not keep a copy.
    #[inline(always)]
    fn leave(&self, mut result: u64) -> u64 {
        self.local.leave(&self.frame);
        // SAFETY: there is no instruction.
        unsafe {
            std::arch::asm!("/* {} */", inout(reg) result, options(pure, nomem, nostack, preserves_flags))
        };
        result
    }
}

/// Makes a call that one context has a callback for and none records, unless it must take the general path.
///
/// # Safety
/// As for the general path, and the function must not be one that programs jump out of.
#[inline(always)]
pub(super) unsafe fn listened(arguments: &Arguments, route: Route, wrapped: &Wrapped) -> Option<u64> {
    // SAFETY: the state is used only during this call.
    let local = unsafe { thread::known()?.as_ref() };
    // SAFETY: the caller's promise.
    let (id, listener) = unsafe { begin(&local.listening, route, local) }?;
    // SAFETY: only `learn` sets the pointer, to a listener that lives for ever.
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
