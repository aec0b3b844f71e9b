//! What the runtime knows of the calling thread, above all whose code is running on it.
//!
//! Nothing here has a destructor, so calls from exit handlers and thread destructors work.

use std::cell::Cell;
use std::sync::atomic::{AtomicU32, Ordering};

use hsalab_abi::Operation;
use hsalab_formats::ThreadId;
use hsalab_formats::truth::CallRef;
use hsalab_mock_model::{CallSite, CallerKind};
use hsalab_os::signal_gate::Gate;

use super::entry::Entry;
use crate::scheduler::{Role, SpinDetector};

/// The code that is running on a thread.
#[derive(Clone, Copy)]
pub(crate) struct Scope {
    pub(crate) kind: CallerKind,
    /// The ordinal of the application's call that is being served further up the stack.
    pub(crate) enclosing: Option<u64>,
    /// The application's call that is on its way through tools' wrappers, or null.
    pub(crate) entry: *const Entry<'static>,
}

pub(crate) struct CallingThread {
    id: Cell<Option<ThreadId>>,
    /// Its place among the threads that have made a call, from 1.
    number: Cell<u32>,
    pub(crate) role: Cell<Role>,
    /// The innermost call that it is being served.
    pub(crate) site: Cell<CallSite>,
    pub(crate) scope: Cell<Scope>,
    /// How many calls the application has made on this thread.
    pub(crate) calls: Cell<u64>,
    /// For each [`CallerKind`], so that a tool's calls do not hide the application's loop.
    pub(crate) spin_detectors: [SpinDetector; 2],
    /// Whether the application has yielded since its last call.
    pub(crate) yielded: Cell<bool>,
    /// Whether the runtime is calling its own exports.
    pub(crate) is_runtime: Cell<bool>,
    /// Closed in the runtime's code, except while that sleeps or calls back.
    pub(crate) gate: Gate,
}

thread_local! {
    pub(crate) static THREAD: CallingThread = const {
        CallingThread {
            id: Cell::new(None),
            number: Cell::new(0),
            role: Cell::new(Role::Passive),
            site: Cell::new(CallSite::Runtime),
            scope: Cell::new(Scope { kind: CallerKind::Application, enclosing: None, entry: std::ptr::null() }),
            calls: Cell::new(0),
            spin_detectors: [const { SpinDetector::new() }; 2],
            yielded: Cell::new(false),
            is_runtime: Cell::new(false),
            gate: Gate::new(),
        }
    };
}

impl CallingThread {
    /// The calling thread's. In a shared library each look-up is a call, so a call's path makes few.
    #[inline]
    pub(crate) fn current() -> &'static Self {
        // SAFETY: it has no destructor, so it lasts as long as its thread, which a reference to cells cannot leave.
        unsafe { &*THREAD.with(std::ptr::from_ref) }
    }

    #[inline]
    pub(crate) fn id(&self) -> ThreadId {
        self.id.get().unwrap_or_else(|| {
            let thread = ThreadId(hsalab_os::thread::id());
            self.id.set(Some(thread));
            thread
        })
    }

    /// The record of a call that the application is making on this thread.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn new_entry<'a>(&self, operation: Operation, arguments: &'a [u64]) -> Entry<'a> {
        let ordinal = self.calls.replace(self.calls.get() + 1);
        let reference = CallRef::default().thread(self.id()).ordinal(ordinal);
        let counts_toward_faults = !self.is_runtime.get();
        self.yielded.set(false);
        let (served, failure, refused) = Default::default();
        Entry { operation, arguments, reference, served, counts_toward_faults, failure, refused }
    }

    /// How reports name such a call.
    #[inline]
    pub(crate) fn site_of(&self, &Entry { operation, reference, .. }: &Entry) -> CallSite {
        CallSite::Application { operation, reference, thread: self.number() }
    }

    #[inline]
    fn number(&self) -> u32 {
        static NEXT: AtomicU32 = AtomicU32::new(1);
        if self.number.get() == 0 {
            self.number.set(NEXT.fetch_add(1, Ordering::Relaxed));
        }
        self.number.get()
    }

    /// Runs code in another scope.
    #[inline]
    pub(crate) fn within<T>(&self, scope: Scope, body: impl FnOnce() -> T) -> T {
        let outer = self.scope.replace(scope);
        let result = body();
        self.scope.set(outer);
        result
    }
}

#[inline]
pub(crate) fn id() -> ThreadId {
    THREAD.with(CallingThread::id)
}

/// The calling thread's gate for signal handlers.
#[inline]
pub(crate) fn gate() -> &'static Gate {
    &CallingThread::current().gate
}

/// Whether one of the application's calls is in a tool's wrappers. A signal handler's calls would pass for the tool's.
pub(crate) fn is_in_wrapper() -> bool {
    !CallingThread::current().scope.get().entry.is_null()
}

/// Forgets the thread's id, which a fork changes.
pub(crate) fn forget_id() {
    THREAD.with(|thread| thread.id.set(None));
}

#[inline]
pub(crate) fn role() -> Role {
    THREAD.with(|thread| thread.role.get())
}

pub(crate) fn set_role(role: Role) {
    THREAD.with(|thread| thread.role.set(role));
}

/// Gives the calling thread the role [`Role::Active`] and names it, unless it runs the handlers.
#[inline]
pub(crate) fn activate() -> Option<ThreadId> {
    let thread = CallingThread::current();
    (thread.role.get() != Role::Handlers).then(|| {
        thread.role.set(Role::Active);
        thread.id()
    })
}

/// Whose code is running on this thread.
pub(crate) fn caller_kind() -> CallerKind {
    THREAD.with(|thread| thread.scope.get().kind)
}

/// The innermost call that this thread is being served.
#[inline]
pub(crate) fn site() -> CallSite {
    CallingThread::current().site.get()
}

/// Runs a callback whose calls are those of `kind`.
pub(crate) fn act_as<T>(kind: CallerKind, callback: impl FnOnce() -> T) -> T {
    THREAD
        .with(|thread| thread.within(Scope { kind, entry: std::ptr::null(), ..thread.scope.get() }, callback))
}

/// Makes calls that the runtime itself needs. They are logged as nested in the application's, and no fault hits them.
pub(crate) fn act_as_runtime<T>(calls: impl FnOnce() -> T) -> T {
    THREAD.with(|thread| {
        let outer = thread.is_runtime.replace(true);
        let result = calls();
        thread.is_runtime.set(outer);
        result
    })
}
