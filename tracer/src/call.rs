//! The hot path: what happens around one traced call.
//!
//! There are two ways through. A call that is only recorded uses a [`Frame`] alone. One with callbacks goes
//! through [`with_callbacks`]. Neither is generic, so each wrapper stays a few instructions long.

use std::mem::MaybeUninit;
use std::ptr;

use crate::route::{ContextSet, MAX_CONTEXTS, Route};
use crate::session::Session;
use crate::thread::{self, Local};
use crate::{Arguments, CallInfo, Callback, Context, CorrelationId, Operation, abi, clock};

/// A call as the hot path writes it. Its times are raw [`clock::read`]ings.
#[derive(Clone, Copy, Debug)]
pub(crate) struct RawCall {
    pub(crate) id: CorrelationId,
    pub(crate) parent: Option<CorrelationId>,
    pub(crate) external: u64,
    pub(crate) start: u64,
    pub(crate) end: u64,
    pub(crate) result: u64,
    pub(crate) operation: Operation,
}

/// A traced call in progress. The frames of a thread form a list on its stack.
pub(crate) struct Frame {
    local: *const Local,
    enclosing: *const Frame,
    pub(crate) id: CorrelationId,
    parent: Option<CorrelationId>,
    start: u64,
    recorders: ContextSet,
    operation: abi::Operation,
}

/// A frame that is its thread's innermost. Dropping it unlinks the frame, also when a C++ exception that an
/// application's callback threw passes through.
pub(crate) struct Entered<'a>(&'a mut Frame);

/// Begins a call that has no callbacks. Gives `None` if the tool itself is calling.
#[inline(never)]
pub(crate) fn begin(
    place: &mut MaybeUninit<Frame>,
    operation: abi::Operation,
    recorders: ContextSet,
) -> Option<Entered<'_>> {
    let entered = Entered::new(place, operation, recorders)?;
    entered.0.start = clock::read();
    Some(entered)
}

impl<'a> Entered<'a> {
    #[inline(always)]
    fn new(
        place: &'a mut MaybeUninit<Frame>,
        operation: abi::Operation,
        recorders: ContextSet,
    ) -> Option<Self> {
        thread::with(|local| {
            if local.in_tool.get() {
                return None;
            }
            let (enclosing, parent, id) = (local.frame.get(), local.parent(), local.new_id());
            let frame = place.write(Frame { local, enclosing, id, parent, start: 0, recorders, operation });
            local.frame.set(frame);
            Some(Self(frame))
        })
    }

    /// Ends a call that [`begin`] began, and records it.
    #[inline(never)]
    pub(crate) fn end(self, result: u64) {
        // The usual case calls nothing, and so saves no register.
        let recorded = self.0.recorders.only().is_some_and(|context| {
            clock::read_counter().is_some_and(|end| self.local().try_record(context, self.raw(end, result)))
        });
        if !recorded {
            self.end_slowly(result);
        }
    }

    #[cold]
    #[inline(never)]
    fn end_slowly(self, result: u64) {
        self.record(clock::read(), result);
    }

    fn record(&self, end: u64, result: u64) {
        let call = self.raw(end, result);
        for context in self.0.recorders.filter(|&context| !self.local().try_record(context, call)) {
            self.local().record(context, call);
        }
    }

    #[inline(always)]
    fn raw(&self, end: u64, result: u64) -> RawCall {
        let Frame { id, parent, start, operation, .. } = *self.0;
        RawCall { id, parent, external: 0, start, end, result, operation: operation.into() }
    }

    #[inline(always)]
    fn local(&self) -> &'a Local {
        // SAFETY: a frame never leaves its thread, whose state outlives it.
        unsafe { &*self.0.local }
    }
}

impl Drop for Entered<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        debug_assert!(ptr::eq(self.local().frame.get(), self.0));
        self.local().frame.set(self.0.enclosing);
    }
}

/// Makes a call that some context has a callback for, and gives its result's bits.
///
/// # Safety
/// As for [`Arguments::forward`].
#[inline(never)]
pub(crate) unsafe fn with_callbacks(operation: abi::Operation, route: Route, arguments: &Arguments) -> u64 {
    // SAFETY: the caller's promise.
    let forward = || unsafe { arguments.forward() };
    let mut place = MaybeUninit::uninit();
    let Some(session) = Session::current() else { return forward() };
    let Some(entered) = Entered::new(&mut place, operation, route.recorders()) else { return forward() };
    let (local, Frame { id, parent, .. }) = (entered.local(), &*entered.0);
    let (id, parent, thread, operation) = (*id, *parent, local.thread(), operation.into());
    let info = |index, result| {
        let (context, external) = (Context { session, index }, local.external(index));
        CallInfo { context, id, parent, external, thread, operation, arguments, hip: None, result }
    };
    let mut user_data = [MaybeUninit::<u64>::uninit(); MAX_CONTEXTS];
    route.listeners().for_each(|index| _ = user_data[index].write(0));

    run_callbacks(local, session, route.listeners(), |index, callback| {
        // SAFETY: each listener's data has been written.
        callback.enter(&info(index, None), unsafe { user_data[index].assume_init_mut() });
    });
    let read_clock = || if route.recorders().is_empty() { 0 } else { clock::read() };
    entered.0.start = read_clock();
    let result = forward();
    conclude(local, session, route, entered.raw(read_clock(), result), |index, callback| {
        // SAFETY: as above.
        callback.exit(&info(index, Some(result)), result, unsafe { user_data[index].assume_init() });
    });
    result
}

/// Runs one phase of the callbacks of these contexts, as the tool.
#[inline(always)]
pub(crate) fn run_callbacks(
    local: &Local,
    session: &Session,
    contexts: impl Iterator<Item = usize>,
    mut phase: impl FnMut(usize, &dyn Callback),
) {
    let services = session.services();
    local.in_tool.set(true);
    for index in contexts {
        if let Some(service) = &services[index].callback {
            service.run(|callback| phase(index, callback));
        }
    }
    local.in_tool.set(false);
}

/// Runs a call's exit callbacks, and only then records it. So what they note about the call is there when its
/// record is delivered.
#[inline(always)]
pub(crate) fn conclude(
    local: &Local,
    session: &Session,
    route: Route,
    call: RawCall,
    exit: impl FnMut(usize, &dyn Callback),
) {
    // The call keeps the external ids that it ran with, which an exit callback may pop.
    let mut externals = [0; MAX_CONTEXTS];
    route.recorders().for_each(|context| externals[context] = local.external(context));
    run_callbacks(local, session, route.listeners().rev(), exit);
    for context in route.recorders() {
        local.push_external(context, externals[context]);
        if !local.try_record(context, call) {
            local.record(context, call);
        }
        local.pop_external(context);
    }
}

/// The id of the call that is submitting work on this thread: its traced frame's if it is one of
/// `submitters`. An untraced call leads nowhere, so the innermost scope stands in for it, or else a new id.
pub(crate) fn submitting_id(local: &Local, submitters: &[abi::Operation]) -> CorrelationId {
    // SAFETY: the innermost frame lies further up this thread's stack.
    let frame = unsafe { local.frame.get().as_ref() };
    let traced = frame.filter(|frame| submitters.contains(&frame.operation)).map(|frame| frame.id);
    traced.or(local.scopes.innermost()).unwrap_or_else(|| local.new_id())
}
