//! The HIP calls in progress on a thread, and what happens at their entry and exit.

use std::cell::Cell;
use std::ffi::c_void;
use std::mem::ManuallyDrop;
use std::ptr;
use std::sync::Arc;

use hsalab_os::thread_exit::AtThreadExit;

use super::library::{self, Hip};
use super::report::{DefaultStream, Entry, Outcome};
use super::streams;
use crate::core::raw::{RawCall, raw_call};
use crate::core::route::{MAX_CONTEXTS, Route};
use crate::core::thread::{self, Cause, Scope, ScopeKind, ScopedFrame, ThreadState};
use crate::core::{admission, clock, recorder};
use crate::sources::calls::{self, ABANDONED, Calls};
use crate::types::hip_call::{Role, Signature};
use crate::types::stream::IdentifiedStream;
use crate::{
    Arguments, Call, CallInfo, Context, CorrelationId, HipCall, HipFunction, Kernel, Operation, Stream, Work,
};

/// `hipSuccess`.
const SUCCESS: u64 = 0;

thread::fast_local! {
    /// It has no destructor, since other destructors call HIP.
    static hip_stack: Stack = Stack {
        innermost: Cell::new(ManuallyDrop::new(None)),
        spare: Cell::new(ManuallyDrop::new(None)),
        ignored: Cell::new(0),
        configured: Cell::new(None),
    };
}

/// A thread's calls. Each is large, so it stays in a box that later calls use again.
struct Stack {
    innermost: List,
    spare: List,
    /// How many calls in progress above the innermost are the tool's own.
    ignored: Cell<u32>,
    /// The stream of the latest `hipConfigureCall`.
    configured: Cell<Option<IdentifiedStream>>,
}

type List = Cell<ManuallyDrop<Option<Box<Open>>>>;

#[inline(always)]
fn push(list: &List, mut open: Box<Open>) {
    // One that is in no list has no next, which need not be dropped.
    std::mem::forget(std::mem::replace(&mut open.next, ManuallyDrop::into_inner(list.take())));
    list.set(ManuallyDrop::new(Some(open)));
}

#[inline(always)]
fn pop(list: &List) -> Option<Box<Open>> {
    let mut open = ManuallyDrop::into_inner(list.take())?;
    list.set(ManuallyDrop::new(open.next.take()));
    Some(open)
}

/// A call in progress. One that is not traced still gives its stream to work.
struct Open {
    call: HipCall,
    covered: Cause,
    traced: Option<Traced>,
    /// What other threads see of it, if it is traced.
    frame: ScopedFrame,
    /// Only those of the route's listeners are current.
    user_data: [u64; MAX_CONTEXTS],
    next: Option<Box<Open>>,
}

struct Traced {
    calls: &'static Calls,
    route: Route,
    scope: Scope,
    start: u64,
}

/// Runs `use_it` on the innermost call in progress, if there is one.
#[inline(always)]
fn with_innermost<T>(use_it: impl FnOnce(&mut Open) -> T) -> Option<T> {
    hip_stack::with(|stack| {
        let mut innermost = stack.innermost.take();
        let result = innermost.as_deref_mut().map(use_it);
        stack.innermost.set(innermost);
        result
    })
}

static FREE_AT_EXIT: AtThreadExit = AtThreadExit::new(free);

extern "C" fn free(_: *mut c_void) {
    let _closed = thread::gate().close();
    hip_stack::with(|stack| while pop(&stack.innermost).or_else(|| pop(&stack.spare)).is_some() {});
}

pub(super) fn is_in_call() -> bool {
    with_innermost(|_| ()).is_some()
}

/// Tells this thread's innermost call of some work that it has caused.
#[inline]
pub(crate) fn note_work(work: &Work) {
    with_innermost(|open| open.call.note(work));
}

/// Whether this traced call is the thread's innermost, and launches one kernel.
#[inline]
pub(crate) fn is_launching_in(call: CorrelationId) -> bool {
    with_innermost(|open| open.call.launches() && open.id() == Some(call)) == Some(true)
}

/// As [`note_work`] for a dispatch, in a call that [is launching](is_launching_in).
#[inline(never)]
pub(crate) fn note_kernel(kernel: &Arc<Kernel>) {
    with_innermost(|open| open.call.kernel = Some(kernel.clone()));
}

/// # Safety
/// The entry's arguments must be where it says.
#[inline(always)]
pub(super) unsafe fn enter(entry: Entry) {
    let enter = |local: &ThreadState, stack: &Stack| {
        let _closed = local.gate.close();
        // A forked child has no session, and no right to the lock of the streams.
        let is_the_programs =
            !local.in_tool.get() && stack.ignored.get() == 0 && calls::CURRENT.get().is_some();
        // SAFETY: the caller's promise.
        let read =
            library::examined().filter(|_| is_the_programs).map(|hip| unsafe { read(entry, hip, stack) });
        let Some((mut open, default_stream)) = read.flatten() else {
            // A function has no signature if there was no room for its name.
            if is_the_programs {
                lose();
            }
            return stack.ignored.update(|calls| calls + 1);
        };
        open.traced = Traced::begin(&open.call, &mut open.user_data, &mut open.frame, local);
        open.covered = local.cause.get();
        local.cause.set(open.cause(default_stream));
        push(&stack.innermost, open);
    };
    thread::with(|local| hip_stack::with(|stack| enter(local, stack)));
}

/// The call with its stream, and the handle of the function's default stream.
///
/// # Safety
/// As for [`enter`].
#[inline(always)]
unsafe fn read(entry: Entry, hip: &'static Hip, stack: &Stack) -> Option<(Box<Open>, Stream)> {
    let (signature, data, is_per_thread) = match entry {
        Entry::Bare { id } => (hip.bare_signature(id)?, ptr::null(), false),
        Entry::InHook { id, data, default_stream } => {
            (hip.signature_in_hook(id)?, data, default_stream == DefaultStream::PerThread)
        }
        Entry::InTable { table, slot, arguments } => {
            let signature = hip.slots_of(table).get(slot as usize)?.signature()?;
            (signature, arguments, signature.is_per_thread)
        }
    };
    let default_stream = if is_per_thread { Stream::PER_THREAD } else { Stream::NULL };
    let or_default =
        |handle| if Stream::meant_by(handle, 0) == Stream::NULL { default_stream.0 } else { handle };
    let mut open = pop(&stack.spare).unwrap_or_else(|| Open::blank(signature, hip));
    let call = &mut open.call;
    // SAFETY: the caller's promise. A trampoline's copy lives until the call has been reported as ended.
    unsafe {
        match entry {
            Entry::InTable { .. } => call.refer_to(signature, data),
            _ => call.read(signature, data),
        }
    }
    call.is_per_thread = is_per_thread;
    call.stream = call.stream_handle().map(or_default).map(streams::identify);
    match signature.role {
        Role::Configures => stack.configured.set(call.stream),
        Role::LaunchesConfigured => call.stream = stack.configured.get(),
        _ => {}
    }
    Some((open, default_stream))
}

#[inline(always)]
pub(super) fn exit(outcome: Outcome) {
    let exit = |local: &ThreadState, stack: &Stack| {
        let _closed = local.gate.close();
        if let Some(fewer) = stack.ignored.get().checked_sub(1) {
            return stack.ignored.set(fewer);
        }
        let Some(mut open) = pop(&stack.innermost) else { return };
        match outcome {
            // Nothing says what a new function returns.
            Outcome::Returned(code) if !open.call.signature.function.is_new() => open.end(code.into(), local),
            Outcome::Returned(_) | Outcome::Unseen => open.end(Call::UNKNOWN_RESULT, local),
            Outcome::Unwound => open.abandon(local),
        }
        open.call.forget_work();
        push(&stack.spare, open);
    };
    thread::with(|local| hip_stack::with(|stack| exit(local, stack)));
}

/// Takes note of what a call has done to the meaning of handles.
fn follow_streams(call: &mut HipCall, result: u64) {
    match (call.signature.role, result) {
        (Role::CreatesStream, SUCCESS) => {
            // SAFETY: the call has just succeeded.
            call.stream = unsafe { call.created_handle() }.map(streams::created);
        }
        (Role::DestroysStream, SUCCESS | Call::UNKNOWN_RESULT) => {
            call.stream.into_iter().for_each(streams::destroyed)
        }
        (Role::ResetsDevice, SUCCESS | Call::UNKNOWN_RESULT) => streams::device_reset(),
        (Role::SelectsDevice, _) => streams::forget_device(),
        _ => {}
    }
}

/// Counts a call whose function is not known, for the contexts that record new functions.
pub(super) fn lose() {
    if let Some(calls) = calls::CURRENT.get() {
        let thread = thread::with(ThreadState::thread);
        let unnamed =
            HipFunction::spare().last().map(|function| admission::route_for(function.into(), thread));
        unnamed.into_iter().for_each(|route| calls.recorder.lose_on_host(route.recorders(), 1));
    }
}

/// Ends the HIP calls that began after the call `outer`, which a jump out of a signal handler passes over.
pub(super) fn abandon_calls_after(outer: Option<CorrelationId>, local: &ThreadState) {
    let _closed = local.gate.close();
    let is_inner = |open: &mut Open| outer.is_none() || open.id() > outer;
    while with_innermost(is_inner) == Some(true) {
        hip_stack::with(|stack| pop(&stack.innermost)).into_iter().for_each(|mut open| open.abandon(local));
    }
}

impl Open {
    #[cold]
    fn blank(signature: &'static Signature, hip: &'static Hip) -> Box<Self> {
        FREE_AT_EXIT.request();
        let call = HipCall::blank(signature, &hip.errors);
        Box::new(Self {
            call,
            covered: Cause::NONE,
            traced: None,
            frame: ScopedFrame::blank(),
            user_data: [0; _],
            next: None,
        })
    }

    fn end(&mut self, result: u64, local: &ThreadState) {
        local.cause.set(self.covered);
        let end = self.traced.as_ref().map_or(0, Traced::read_clock);
        follow_streams(&mut self.call, result);
        let Some(traced) = self.traced.take() else { return };
        traced.calls.finish(
            local,
            traced.route,
            traced.record(&self.call, end, result),
            |context, callback| {
                callback.exit(
                    &traced.info(&self.call, context, Some(result)),
                    result,
                    self.user_data[context.index()],
                );
            },
        );
        traced.close(&self.frame, local);
    }

    #[cold]
    fn abandon(&mut self, local: &ThreadState) {
        local.cause.set(self.covered);
        let Some(traced) = self.traced.take() else { return };
        traced.calls.run_callbacks(local, traced.route.listeners().rev(), |context, callback| {
            callback.exit(
                &traced.info(&self.call, context, None),
                ABANDONED,
                self.user_data[context.index()],
            );
        });
        recorder::record_unwound_call(local, traced.route, traced.record(&self.call, traced.read_clock(), 0));
        traced.close(&self.frame, local);
    }

    /// Its own id, or else that of the traced call around it.
    fn id(&self) -> Option<CorrelationId> {
        self.traced.as_ref().map(|traced| traced.scope.id).or(self.covered.call)
    }

    fn cause(&self, default_stream: Stream) -> Cause {
        let named = self.call.stream.or(self.covered.stream.filter(|_| self.covered.is_named));
        let implied = || self.call.signature.implies_stream().then(|| streams::identify(default_stream.0));
        Cause { call: self.id(), stream: named.or_else(implied), is_named: named.is_some() }
    }
}

impl Traced {
    #[inline(always)]
    fn begin(
        call: &HipCall,
        user_data: &mut [u64; MAX_CONTEXTS],
        frame: &mut ScopedFrame,
        local: &ThreadState,
    ) -> Option<Self> {
        let route = admission::route_for(call.signature.function.into(), local.thread());
        let calls = calls::CURRENT.get().filter(|_| !route.is_empty())?;
        let scope = local.open_scope(ScopeKind::Call);
        let mut traced = Self { calls, route, scope, start: 0 };
        calls.run_callbacks(local, route.listeners(), |context, callback| {
            user_data[context.index()] = 0;
            callback.enter(&traced.info(call, context, None), &mut user_data[context.index()]);
        });
        traced.start = traced.read_clock();
        if let Some(registered) = local.register(&calls.recorder.threads) {
            registered.enter(frame, traced.record(call, traced.start, 0));
        }
        Some(traced)
    }

    #[inline(always)]
    fn close(self, frame: &ScopedFrame, local: &ThreadState) {
        if let Some(registered) = local.register(&self.calls.recorder.threads) {
            registered.leave(frame);
        }
        local.close_scope(self.scope);
    }

    fn record(&self, call: &HipCall, end: u64, result: u64) -> RawCall {
        let operation = Operation::Hip(call.signature.function);
        raw_call(self.scope.id, self.scope.parent, operation, [self.start, end], result)
    }

    fn read_clock(&self) -> u64 {
        if self.route.recorders().is_empty() { 0 } else { clock::read() }
    }

    fn info<'a>(&self, call: &'a HipCall, context: Context, result: Option<u64>) -> CallInfo<'a> {
        CallInfo {
            context,
            id: self.scope.id,
            parent: self.scope.parent,
            operation: call.signature.function.into(),
            arguments: &Arguments::Hip,
            hip: Some(call),
            marker: None,
            result,
        }
    }
}
