//! The HIP calls in progress on a thread, and what happens at their entry and exit.
//!
//! The hook is not told a call's result. But the known releases make each result, success included, the
//! thread's last error, which can be read without changing it.

use std::cell::Cell;
use std::mem::ManuallyDrop;
use std::ptr;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::Hip;
use super::hook::Lent;
use crate::core::clock;
use crate::core::failure::lock;
use crate::core::route::{MAX_CONTEXTS, Route};
use crate::core::thread::scope::{Scope, ScopeKind};
use crate::core::thread::{self, ThreadState};
use crate::lifecycle::session::Session;
use crate::sources::hsa::{self, RawCall};
use crate::types::hip_call::Role;
use crate::{ActivityKind, Arguments, CallInfo, CorrelationId, Operation, Work};
use crate::{HipCall, Stream};

/// `hipSuccess`.
const SUCCESS: u32 = 0;

/// `hipErrorStreamCaptureInvalidated`, with which a capture also ends.
const CAPTURE_INVALIDATED: u32 = 901;

/// How many stream captures are in progress in the process.
static CAPTURES: AtomicUsize = AtomicUsize::new(0);

/// A thread's HIP calls in progress.
pub(crate) struct Stack {
    /// The innermost is last. It has no destructor, as a thread's state must not.
    calls: Cell<ManuallyDrop<Vec<Open>>>,
    /// How many calls in progress above those are the tool's own.
    ignored: Cell<u32>,
    cause: Cell<Cause>,
    /// The stream of the latest `hipConfigureCall`.
    configured: Cell<Option<Stream>>,
    /// Null, or an owned box with the structure that HIP 5.2 borrows.
    lent: Cell<*mut Lent>,
}

/// What the HIP calls in progress mean for work that is submitted now.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Cause {
    /// The innermost that is traced.
    pub(crate) call: Option<CorrelationId>,
    named: Option<Stream>,
    /// The named stream, or else the one that the call implies.
    implied: Option<Stream>,
}

impl Cause {
    pub(crate) const NONE: Self = Self { call: None, named: None, implied: None };

    #[inline]
    pub(crate) fn stream_of(&self, kind: ActivityKind) -> Option<Stream> {
        match kind {
            ActivityKind::KernelDispatch | ActivityKind::MemoryCopy => self.implied,
            // A call that names no stream may wait for any.
            _ => self.named,
        }
    }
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
    session: &'static Session,
    route: Route,
    scope: Scope,
    start: u64,
    user_data: [u64; MAX_CONTEXTS],
}

impl Stack {
    pub(crate) const fn new() -> Self {
        Self {
            calls: Cell::new(ManuallyDrop::new(Vec::new())),
            ignored: Cell::new(0),
            cause: Cell::new(Cause::NONE),
            configured: Cell::new(None),
            lent: Cell::new(ptr::null_mut()),
        }
    }

    #[inline]
    pub(crate) fn cause(&self) -> Cause {
        self.cause.get()
    }

    pub(crate) fn is_in_call(&self) -> bool {
        self.with_calls(|calls| !calls.is_empty())
    }

    /// Tells the innermost call of some work, if that is its cause.
    #[inline]
    pub(crate) fn note(&self, cause: &Cause, work: &Work) {
        if cause.call.is_some() && cause.call == self.cause().call {
            self.with_calls(|calls| calls.last_mut().map(|open| open.call.note(work)));
        }
    }

    /// Frees its memory, at the thread's end.
    pub(crate) fn free(&self) {
        self.with_calls(std::mem::take);
        let lent = self.lent.replace(ptr::null_mut());
        if !lent.is_null() {
            // SAFETY: the pointer came from a box, and the thread has left HIP.
            drop(unsafe { Box::from_raw(lent) });
        }
    }

    /// The thread's structure for HIP to fill. Listeners copy the arguments at entry, so nested calls can share it.
    pub(super) fn lend(&self) -> *mut Lent {
        if self.lent.get().is_null() {
            thread::free_at_thread_exit();
            self.lent.set(Box::into_raw(Box::new(Lent::BLANK)));
        }
        self.lent.get()
    }

    fn with_calls<T>(&self, use_them: impl FnOnce(&mut Vec<Open>) -> T) -> T {
        let mut calls = self.calls.take();
        let result = use_them(&mut calls);
        self.calls.set(calls);
        result
    }
}

/// # Safety
/// `data` must be the structure that HIP has filled for the function with this id.
pub(super) unsafe fn enter(id: u32, data: *const u8) {
    thread::with(|local| {
        let (stack, _closed) = (&local.hip, local.gate.close());
        let is_the_programs = !local.in_tool.get() && stack.ignored.get() == 0;
        let hip = super::known().filter(|_| is_the_programs);
        let Some((hip, signature)) = hip.and_then(|hip| Some((hip, hip.layout.signature(id)?))) else {
            return stack.ignored.set(stack.ignored.get() + 1);
        };
        // SAFETY: the caller's promise.
        let mut call = unsafe { HipCall::read(signature, &hip.errors, data, local.thread()) };
        match signature.role {
            Role::Configures => stack.configured.set(call.stream),
            Role::LaunchesConfigured => call.stream = stack.configured.get(),
            _ => {}
        }
        let may_be_captured = call.stream.is_some() && CAPTURES.load(Ordering::Relaxed) > 0;
        let earlier_error =
            (may_be_captured || signature.role == Role::TakesLastError).then(|| hip.last_error());
        let traced = Traced::begin(&call, local);
        let open = Open { call, covered: stack.cause(), earlier_error, traced };
        stack.cause.set(open.cause());
        stack.with_calls(|calls| {
            if calls.capacity() == 0 {
                thread::free_at_thread_exit();
            }
            calls.push(open);
        });
    });
}

pub(super) fn exit() {
    thread::with(|local| {
        let (stack, _closed) = (&local.hip, local.gate.close());
        if let Some(fewer) = stack.ignored.get().checked_sub(1) {
            return stack.ignored.set(fewer);
        }
        let Some((open, hip)) = stack.with_calls(Vec::pop).zip(super::known()) else { return };
        stack.cause.set(open.covered);
        let end = open.traced.as_ref().map(Traced::read_clock);
        let role = open.call.signature.role;
        if end.is_some() || matches!(role, Role::BeginsCapture | Role::EndsCapture) {
            let result = open.result(hip);
            count_captures(role, result);
            if let Some((traced, end)) = open.traced.zip(end) {
                traced.end(&open.call, end, result.into(), local);
            }
        }
    });
}

/// Ends the HIP calls that began after the call `outer`, which a jump out of a signal handler passes over.
pub(crate) fn abandon_calls_after(outer: Option<CorrelationId>, local: &ThreadState) {
    let (stack, _closed) = (&local.hip, local.gate.close());
    let is_inner = |open: &mut Open| outer.is_none() || open.cause().call > outer;
    while let Some(open) = stack.with_calls(|calls| calls.pop_if(is_inner)) {
        stack.cause.set(open.covered);
        open.traced.into_iter().for_each(|traced| traced.abandon(&open.call, local));
    }
}

impl Open {
    fn cause(&self) -> Cause {
        let named = self.call.stream.or(self.covered.named);
        let is_on_each_device = self.call.signature.role == Role::LaunchesOnEachDevice;
        Cause {
            call: self.traced.as_ref().map(|traced| traced.scope.id).or(self.covered.call),
            named,
            implied: named.or((!is_on_each_device).then_some(Stream::NULL)),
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
        let route = Route::of(call.signature.function.into());
        let session = Session::current().filter(|_| !route.is_empty())?;
        let scope = Scope::open(local, ScopeKind::HipCall);
        let mut traced = Self { session, route, scope, start: 0, user_data: [0; MAX_CONTEXTS] };
        let mut user_data = traced.user_data;
        hsa::run_callbacks(local, session, route.listeners(), |index, callback| {
            callback.enter(&traced.info(call, index, None), &mut user_data[index]);
        });
        (traced.user_data, traced.start) = (user_data, traced.read_clock());
        if let Some(registered) = local.register(session) {
            lock(&registered.hip_calls).push(traced.record(call, traced.start, 0));
        }
        Some(traced)
    }

    fn end(self, call: &HipCall, end: u64, result: u64, local: &ThreadState) {
        hsa::conclude(local, self.session, self.route, self.record(call, end, result), |index, callback| {
            callback.exit(&self.info(call, index, Some(result)), result, self.user_data[index]);
        });
        self.close(local);
    }

    fn abandon(self, call: &HipCall, local: &ThreadState) {
        hsa::run_callbacks(local, self.session, self.route.listeners().rev(), |index, callback| {
            callback.exit(&self.info(call, index, None), hsa::ABANDONED, self.user_data[index]);
        });
        local.record_unwound(self.route, self.record(call, self.read_clock(), 0));
        self.close(local);
    }

    fn close(self, local: &ThreadState) {
        if let Some(registered) = local.register(self.session) {
            lock(&registered.hip_calls).pop();
        }
        self.scope.close(local);
    }

    fn record(&self, call: &HipCall, end: u64, result: u64) -> RawCall {
        let operation = Operation::Hip(call.signature.function);
        hsa::raw(self.scope.id, self.scope.parent, operation, [self.start, end], result)
    }

    fn read_clock(&self) -> u64 {
        if self.route.recorders().is_empty() { 0 } else { clock::read() }
    }

    fn info<'a>(&self, call: &'a HipCall, index: usize, result: Option<u64>) -> CallInfo<'a> {
        CallInfo {
            context: self.session.context(index),
            id: self.scope.id,
            parent: self.scope.parent,
            operation: call.signature.function.into(),
            arguments: &Arguments::Hip,
            hip: Some(call),
            result,
        }
    }
}
