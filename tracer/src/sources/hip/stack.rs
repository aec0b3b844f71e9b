//! The HIP calls in progress on a thread, and what happens at their entry and exit.

use std::cell::Cell;
use std::ffi::c_void;
use std::mem::ManuallyDrop;
use std::ptr;

use hsalab_os::thread_exit::AtThreadExit;

use super::library::{self, Hip};
use super::report::{DefaultStream, Entry, Outcome};
use super::streams;
use crate::core::failure::lock;
use crate::core::raw::{RawCall, raw_call};
use crate::core::route::{MAX_CONTEXTS, Route};
use crate::core::thread::{self, Cause, Scope, ScopeKind, ThreadState};
use crate::core::{admission, clock, recorder};
use crate::sources::calls::{self, ABANDONED, Calls};
use crate::types::hip_call::Role;
use crate::types::stream::IdentifiedStream;
use crate::{
    Arguments, Call, CallInfo, Context, CorrelationId, HipCall, HipFunction, Operation, Stream, Work,
};

/// `hipSuccess`.
const SUCCESS: u64 = 0;

thread_local! {
    /// The thread's calls in progress, the innermost last. It has no destructor, since other destructors call HIP.
    static OPEN: Cell<ManuallyDrop<Vec<Open>>> = const { Cell::new(ManuallyDrop::new(Vec::new())) };
    /// How many calls in progress above those are the tool's own.
    static IGNORED: Cell<u32> = const { Cell::new(0) };
    /// The stream of the latest `hipConfigureCall`.
    static CONFIGURED: Cell<Option<IdentifiedStream>> = const { Cell::new(None) };
}

/// A call in progress. One that is not traced still gives its stream to work.
struct Open {
    call: HipCall,
    covered: Cause,
    traced: Option<Traced>,
}

struct Traced {
    calls: &'static Calls,
    route: Route,
    scope: Scope,
    start: u64,
    user_data: [u64; MAX_CONTEXTS],
}

fn with_calls<T>(use_them: impl FnOnce(&mut Vec<Open>) -> T) -> T {
    let mut calls = OPEN.take();
    let result = use_them(&mut calls);
    OPEN.set(calls);
    result
}

static FREE_AT_EXIT: AtThreadExit = AtThreadExit::new(free);

extern "C" fn free(_: *mut c_void) {
    let _closed = thread::gate().close();
    with_calls(std::mem::take);
}

pub(super) fn is_in_call() -> bool {
    with_calls(|calls| !calls.is_empty())
}

/// Tells this thread's innermost call of some work that it has caused.
#[inline(never)]
pub(crate) fn note_work(work: &Work) {
    with_calls(|calls| calls.last_mut().map(|open| open.call.note(work)));
}

/// # Safety
/// The entry's arguments must be where it says.
pub(super) unsafe fn enter(entry: Entry) {
    thread::with(|local| {
        let _closed = local.gate.close();
        // A forked child has no session, and no right to the lock of the streams.
        let is_the_programs = !local.in_tool.get() && IGNORED.get() == 0 && calls::CURRENT.get().is_some();
        // SAFETY: the caller's promise.
        let read = library::examined().filter(|_| is_the_programs).map(|hip| unsafe { read(entry, hip) });
        let Some((call, default_stream)) = read.flatten() else {
            // A function has no signature if there was no room for its name.
            if is_the_programs {
                lose();
            }
            return IGNORED.set(IGNORED.get() + 1);
        };
        let traced = Traced::begin(&call, local);
        let open = Open { call, covered: local.cause.get(), traced };
        local.cause.set(open.cause(default_stream));
        with_calls(|calls| {
            if calls.capacity() == 0 {
                FREE_AT_EXIT.request();
            }
            calls.push(open);
        });
    });
}

/// The call with its stream, and the handle of the function's default stream.
///
/// # Safety
/// As for [`enter`].
unsafe fn read(entry: Entry, hip: &'static Hip) -> Option<(HipCall, Stream)> {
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
    // SAFETY: the caller's promise.
    let mut call = unsafe { HipCall::read(signature, &hip.errors, data) };
    call.is_per_thread = is_per_thread;
    if let Entry::InTable { arguments, .. } = entry {
        call.in_table = arguments.expose_provenance();
    }
    call.stream = call.stream_handle().map(or_default).map(streams::identify);
    match signature.role {
        Role::Configures => CONFIGURED.set(call.stream),
        Role::LaunchesConfigured => call.stream = CONFIGURED.get(),
        _ => {}
    }
    Some((call, default_stream))
}

pub(super) fn exit(outcome: Outcome) {
    thread::with(|local| {
        let _closed = local.gate.close();
        if let Some(fewer) = IGNORED.get().checked_sub(1) {
            return IGNORED.set(fewer);
        }
        let Some(Open { mut call, covered, traced }) = with_calls(Vec::pop) else { return };
        local.cause.set(covered);
        let end = traced.as_ref().map_or(0, Traced::read_clock);
        let result = match outcome {
            // Nothing says what a new function returns.
            Outcome::Returned(code) if !call.signature.function.is_new() => code.into(),
            Outcome::Returned(_) | Outcome::Unseen => Call::UNKNOWN_RESULT,
            Outcome::Unwound => return traced.into_iter().for_each(|traced| traced.abandon(&call, local)),
        };
        follow_streams(&mut call, result);
        traced.into_iter().for_each(|traced| traced.end(&call, end, result, local));
    });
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
    while let Some(open) = with_calls(|calls| calls.pop_if(is_inner)) {
        local.cause.set(open.covered);
        open.traced.into_iter().for_each(|traced| traced.abandon(&open.call, local));
    }
}

impl Open {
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
    fn begin(call: &HipCall, local: &ThreadState) -> Option<Self> {
        let route = admission::route_for(call.signature.function.into(), local.thread());
        let calls = calls::CURRENT.get().filter(|_| !route.is_empty())?;
        let scope = local.open_scope(ScopeKind::Call);
        let mut traced = Self { calls, route, scope, start: 0, user_data: [0; MAX_CONTEXTS] };
        let mut user_data = traced.user_data;
        calls.run_callbacks(local, route.listeners(), |context, callback| {
            callback.enter(&traced.info(call, context, None), &mut user_data[context.index()]);
        });
        (traced.user_data, traced.start) = (user_data, traced.read_clock());
        if let Some(registered) = local.register(&calls.recorder.threads) {
            lock(&registered.scoped_calls).push(traced.record(call, traced.start, 0));
        }
        Some(traced)
    }

    fn end(self, call: &HipCall, end: u64, result: u64, local: &ThreadState) {
        self.calls.finish(local, self.route, self.record(call, end, result), |context, callback| {
            callback.exit(&self.info(call, context, Some(result)), result, self.user_data[context.index()]);
        });
        self.close(local);
    }

    fn abandon(self, call: &HipCall, local: &ThreadState) {
        self.calls.run_callbacks(local, self.route.listeners().rev(), |context, callback| {
            callback.exit(&self.info(call, context, None), ABANDONED, self.user_data[context.index()]);
        });
        recorder::record_unwound_call(local, self.route, self.record(call, self.read_clock(), 0));
        self.close(local);
    }

    fn close(self, local: &ThreadState) {
        if let Some(registered) = local.register(&self.calls.recorder.threads) {
            lock(&registered.scoped_calls).pop();
        }
        local.scopes.close(self.scope);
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
