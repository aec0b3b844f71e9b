//! The HIP calls in progress on a thread, and what happens at their entry and exit.
//!
//! The hook is not told a call's result. But the known releases make each result, success included, the
//! thread's last error, which can be read without changing it.

use std::cell::Cell;
use std::ffi::c_void;
use std::mem::ManuallyDrop;
use std::sync::atomic::{AtomicUsize, Ordering};

use hsalab_os::thread_exit::AtThreadExit;

use super::library::{self, Hip};
use super::streams;
use crate::core::failure::lock;
use crate::core::raw::{RawCall, raw_call};
use crate::core::route::{MAX_CONTEXTS, Route};
use crate::core::thread::{self, Cause, Scope, ScopeKind, ThreadState};
use crate::core::{admission, clock, recorder};
use crate::sources::calls::{self, ABANDONED, Calls};
use crate::types::hip_call::Role;
use crate::types::stream::IdentifiedStream;
use crate::{Arguments, CallInfo, Context, CorrelationId, HipCall, Operation, Work};

/// `hipSuccess`.
const SUCCESS: u32 = 0;

/// `hipErrorStreamCaptureInvalidated`, with which a capture also ends.
const CAPTURE_INVALIDATED: u32 = 901;

/// How many stream captures are in progress in the process.
static CAPTURES: AtomicUsize = AtomicUsize::new(0);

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
    /// The thread's last error at entry, where the result depends on it.
    earlier_error: Option<u32>,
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
/// `data` must be the structure that HIP has filled for the function with this id.
pub(super) unsafe fn enter(id: u32, data: *const u8) {
    thread::with(|local| {
        let _closed = local.gate.close();
        let is_the_programs = !local.in_tool.get() && IGNORED.get() == 0;
        let hip = library::known().filter(|_| is_the_programs);
        let Some((hip, signature)) = hip.and_then(|hip| Some((hip, hip.layout.signature(id)?))) else {
            return IGNORED.set(IGNORED.get() + 1);
        };
        // SAFETY: the caller's promise.
        let mut call = unsafe { HipCall::read(signature, &hip.errors, data) };
        call.stream = call.stream_handle().map(streams::identify);
        match signature.role {
            Role::Configures => CONFIGURED.set(call.stream),
            Role::LaunchesConfigured => call.stream = CONFIGURED.get(),
            _ => {}
        }
        let may_be_captured = call.stream.is_some() && CAPTURES.load(Ordering::Relaxed) > 0;
        let earlier_error =
            (may_be_captured || signature.role == Role::TakesLastError).then(|| hip.last_error());
        let traced = Traced::begin(&call, local);
        let open = Open { call, covered: local.cause.get(), earlier_error, traced };
        local.cause.set(open.cause());
        with_calls(|calls| {
            if calls.capacity() == 0 {
                FREE_AT_EXIT.request();
            }
            calls.push(open);
        });
    });
}

pub(super) fn exit() {
    thread::with(|local| {
        let _closed = local.gate.close();
        if let Some(fewer) = IGNORED.get().checked_sub(1) {
            return IGNORED.set(fewer);
        }
        let Some((mut open, hip)) = with_calls(Vec::pop).zip(library::known()) else { return };
        local.cause.set(open.covered);
        let end = open.traced.as_ref().map(Traced::read_clock);
        let role = open.call.signature.role;
        if end.is_some() || !matches!(role, Role::Other | Role::Launches | Role::Copies) {
            let result = open.result(hip);
            count_captures(role, result);
            match (role, result) {
                (Role::CreatesStream, SUCCESS) => {
                    // SAFETY: the call has just succeeded.
                    open.call.stream = unsafe { open.call.created_handle() }.map(streams::created);
                }
                (Role::DestroysStream, SUCCESS) => open.call.stream.into_iter().for_each(streams::destroyed),
                (Role::ResetsDevice, SUCCESS) => streams::device_reset(),
                (Role::SelectsDevice, _) => streams::forget_device(),
                _ => {}
            }
            if let Some((traced, end)) = open.traced.zip(end) {
                traced.end(&open.call, end, result.into(), local);
            }
        }
    });
}

/// Ends the HIP calls that began after the call `outer`, which a jump out of a signal handler passes over.
pub(crate) fn abandon_calls_after(outer: Option<CorrelationId>, local: &ThreadState) {
    let _closed = local.gate.close();
    let is_inner = |open: &mut Open| outer.is_none() || open.cause().call > outer;
    while let Some(open) = with_calls(|calls| calls.pop_if(is_inner)) {
        local.cause.set(open.covered);
        open.traced.into_iter().for_each(|traced| traced.abandon(&open.call, local));
    }
}

impl Open {
    fn cause(&self) -> Cause {
        let named = self.call.stream.or(self.covered.stream.filter(|_| self.covered.is_named));
        let is_on_each_device = self.call.signature.role == Role::LaunchesOnEachDevice;
        Cause {
            call: self.traced.as_ref().map(|traced| traced.scope.id).or(self.covered.call),
            stream: named.or_else(|| (!is_on_each_device).then(|| streams::identify(0))),
            is_named: named.is_some(),
        }
    }

    fn result(&self, hip: &Hip) -> u32 {
        match (self.call.signature.role, self.earlier_error, hip.last_error()) {
            (Role::TakesLastError, Some(earlier), _) => earlier,
            (Role::BeginsCapture | Role::EndsCapture, _, latest) => latest,
            // A call that is captured into a graph may return without setting the last error.
            (_, Some(earlier), latest) if latest == earlier && latest != CAPTURE_INVALIDATED => SUCCESS,
            (_, _, latest) => latest,
        }
    }
}

fn count_captures(role: Role, result: u32) {
    match (role, result) {
        (Role::BeginsCapture, SUCCESS) => _ = CAPTURES.fetch_add(1, Ordering::Relaxed),
        (Role::EndsCapture, SUCCESS | CAPTURE_INVALIDATED) => {
            _ = CAPTURES.fetch_update(Ordering::Relaxed, Ordering::Relaxed, |count| count.checked_sub(1));
        }
        _ => {}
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
