//! The short ways through a call that only one service of one context wants.
//!
//! A thread remembers the last such route of each kind, with all that follows from it. One comparison with the
//! operation's route then stands for every look-up that the [general way](super::general_path) makes.

use std::cell::Cell;
use std::mem::MaybeUninit;
use std::ptr::NonNull;

use hsalab_os::long_jump;

use super::{Frame, RawCall, Wrapped, raw};
use crate::core::clock;
use crate::core::context::CallbackService;
use crate::core::route::Route;
use crate::core::thread::{self, ContextState, ThreadState};
use crate::lifecycle::session::Session;
use crate::{Arguments, CallInfo, Context, CorrelationId, abi};

/// What a thread remembers of its routes.
pub(crate) struct Shortcuts {
    recording: Shortcut<NonNull<ContextState>>,
    listening: Shortcut<(Context, &'static CallbackService)>,
}

/// Invariant: the target is set unless the route is empty.
struct Shortcut<T> {
    route: Cell<Route>,
    target: Cell<MaybeUninit<T>>,
}

impl<T: Copy> Shortcut<T> {
    const fn new() -> Self {
        Self { route: Cell::new(Route::EMPTY), target: Cell::new(MaybeUninit::uninit()) }
    }

    fn set(&self, route: Route, target: T) {
        self.target.set(MaybeUninit::new(target));
        self.route.set(route);
    }

    /// Starts a call of the program's, if it has the remembered route and there is an id at hand.
    ///
    /// # Safety
    /// `route` must not be empty.
    #[inline(always)]
    unsafe fn take(&self, route: Route, local: &ThreadState) -> Option<(CorrelationId, T)> {
        if self.route.get() != route || local.in_tool.get() {
            return None;
        }
        // SAFETY: the remembered route is not empty.
        Some((local.id_at_hand()?, unsafe { self.target.get().assume_init() }))
    }
}

impl Shortcuts {
    pub(crate) const fn new() -> Self {
        Self { recording: Shortcut::new(), listening: Shortcut::new() }
    }

    pub(crate) fn forget(&self) {
        self.recording.route.set(Route::EMPTY);
        self.listening.route.set(Route::EMPTY);
    }
}

/// Lets the thread's next calls with this route take a short way, if there is one.
#[inline]
pub(super) fn learn(local: &ThreadState, session: &'static Session, route: Route) {
    if route.listeners().is_empty() {
        if let Some(context) = route.recorders().only().filter(|_| clock::reads_counter()) {
            local.shortcuts.recording.set(route, local.share(context));
        }
    } else if let Some(index) = route.listeners().only().filter(|_| route.recorders().is_empty())
        && let Some(service) = &session.services()[index].callback
    {
        local.shortcuts.listening.set(route, (session.context(index), service));
    }
}

/// A call that one context records, and none has a callback for.
///
/// While it is made, the thread points into it, so it is kept in memory and not in registers that would have to
/// be saved.
pub(crate) struct Recording<'a> {
    frame: Frame,
    local: &'a ThreadState,
    share: NonNull<ContextState>,
}

impl Recording<'_> {
    /// Starts the clock for a call, unless it must go the general way. This calls nothing, so its arguments stay in place.
    ///
    /// # Safety
    /// `route` must not be empty, and the recording must be made at once.
    #[inline(always)]
    pub(crate) unsafe fn prepare(function: abi::Operation, route: Route) -> Option<Self> {
        // SAFETY: a recording cannot leave its thread.
        let local = unsafe { thread::known()?.as_ref() };
        // SAFETY: the caller's promise.
        let (id, share) = unsafe { local.shortcuts.recording.take(route, local) }?;
        let frame = Frame::new(local, id, function);
        frame.start.set(clock::counter());
        Some(Self { frame, local, share })
    }

    /// Makes the call through `forward`, records it, and gives its result's bits.
    #[inline(always)]
    pub(crate) fn make(mut self, function: abi::Operation, forward: impl FnOnce() -> u64) -> u64 {
        self.frame.enter(self.local);
        let result = Frame::watch(function, || self.frame.abandon(self.local), forward);
        let end = clock::counter();
        // SAFETY: shares live as long as their thread, and this one is not borrowed.
        let share = unsafe { self.share.as_mut() };
        let call =
            raw(self.frame.id, self.frame.parent, function.into(), [self.frame.start.get(), end], result);
        if share.try_record(RawCall { external: share.external(), ..call }) {
            self.frame.leave(self.local);
            result
        } else {
            self.record(result, end)
        }
    }

    /// Gives `result` back, opaquely, so that the usual case need not keep it in a saved register.
    #[cold]
    #[inline(never)]
    fn record(&self, result: u64, end: u64) -> u64 {
        let (frame, _closed) = (&self.frame, self.local.gate.close());
        // SAFETY: as above.
        let context = unsafe { self.share.as_ref() }.context();
        let call = raw(frame.id, frame.parent, frame.function.into(), [frame.start.get(), end], result);
        self.local.record(context, RawCall { external: self.local.external(context), ..call });
        frame.leave(self.local);
        std::hint::black_box(result)
    }
}

/// Makes a call that one context has a callback for and none records, unless it must go the general way.
///
/// # Safety
/// As for [`make`](super::make), and the function must not be one that programs jump out of.
#[inline(always)]
pub(super) unsafe fn listened(arguments: &Arguments, route: Route, wrapped: &Wrapped) -> Option<u64> {
    // SAFETY: the state is used only during this call.
    let local = unsafe { thread::known()?.as_ref() };
    // SAFETY: the caller's promise.
    let (id, (context, service)) = unsafe { local.shortcuts.listening.take(route, local) }?;
    let frame = Frame::new(local, id, wrapped.function);
    let (parent, operation) = (frame.parent, frame.function.into());
    let mut info = CallInfo { context, id, parent, operation, arguments, hip: None, result: None };
    frame.enter(local);
    let mut user_data = 0;

    local.in_tool.set(true);
    service.run(|callback| callback.enter(&info, &mut user_data));
    local.in_tool.set(false);
    // SAFETY: the caller's promise. Reading the reference anew is cheaper than saving a register for it.
    let forward = || unsafe { (wrapped.forward)((&raw const info.arguments).read_volatile()) };
    let result = long_jump::watch_unwinding(|| frame.leave(local), forward);
    info.result = Some(result);
    local.in_tool.set(true);
    service.run(|callback| callback.exit(&info, result, user_data));
    local.in_tool.set(false);
    frame.leave(local);
    Some(result)
}
