//! What the runtime knows of the calling thread, above all whose code is running on it.
//!
//! Nothing here has a destructor, so calls from exit handlers and thread destructors work.

use std::cell::Cell;
use std::sync::atomic::{AtomicU32, Ordering};

use hsalab_os::long_jump;
use hsalab_os::signal_gate::Gate;

use super::entry::Entry;
use super::streak::Streak;
use crate::misuse::{self, Site};
use crate::os::task::ThreadId;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Origin {
    Application,
    Tool,
}

/// A thread's part in moving the clock.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    /// Its calls cost nothing and run no events.
    Passive,
    /// It has initialised the runtime or submitted work, and moves the clock.
    Active,
    /// It runs the async handlers, and moves the clock in its turn.
    Handlers,
}

/// The code that is running on a thread.
#[derive(Clone, Copy)]
pub(super) struct Scope {
    pub(super) origin: Origin,
    /// The ordinal of the application's call that is being served further up the stack.
    pub(super) enclosing: Option<u64>,
    /// The application's call that is on its way through tools' wrappers, or null.
    pub(super) entry: *const Entry<'static>,
}

pub(super) struct Caller {
    thread: Cell<Option<ThreadId>>,
    /// Its place among the threads that have made a call, from 1.
    number: Cell<u32>,
    pub(super) role: Cell<Role>,
    /// The innermost call that it is being served.
    pub(super) site: Cell<Site>,
    pub(super) scope: Cell<Scope>,
    /// How many calls the application has made on this thread.
    pub(super) calls: Cell<u64>,
    /// For each [`Origin`], so that a tool's calls do not hide the application's loop.
    pub(super) streaks: [Streak; 2],
    /// Whether the application has yielded since its last call.
    pub(super) yielded: Cell<bool>,
    /// Whether the runtime is calling its own exports.
    pub(super) is_runtime: Cell<bool>,
    /// Closed in the runtime's code, except while that sleeps or calls back.
    pub(super) gate: Gate,
}

thread_local! {
    pub(super) static CALLER: Caller = const {
        Caller {
            thread: Cell::new(None),
            number: Cell::new(0),
            role: Cell::new(Role::Passive),
            site: Cell::new(Site::Runtime),
            scope: Cell::new(Scope { origin: Origin::Application, enclosing: None, entry: std::ptr::null() }),
            calls: Cell::new(0),
            streaks: [const { Streak::new() }; 2],
            yielded: Cell::new(false),
            is_runtime: Cell::new(false),
            gate: Gate::new(),
        }
    };
}

impl Caller {
    /// The calling thread's. In a shared library each look-up is a call, so a call's path makes few.
    #[inline]
    pub(super) fn current() -> &'static Self {
        // SAFETY: it has no destructor, so it lasts as long as its thread, which a reference to cells cannot leave.
        unsafe { &*CALLER.with(std::ptr::from_ref) }
    }

    #[inline]
    pub(super) fn thread(&self) -> ThreadId {
        self.thread.get().unwrap_or_else(|| {
            let thread = ThreadId::current();
            self.thread.set(Some(thread));
            thread
        })
    }

    #[inline]
    pub(super) fn number(&self) -> u32 {
        static NEXT: AtomicU32 = AtomicU32::new(1);
        if self.number.get() == 0 {
            self.number.set(NEXT.fetch_add(1, Ordering::Relaxed));
        }
        self.number.get()
    }

    /// Runs code in another scope.
    #[inline]
    pub(super) fn within<T>(&self, scope: Scope, body: impl FnOnce() -> T) -> T {
        let outer = self.scope.replace(scope);
        let result = body();
        self.scope.set(outer);
        result
    }
}

#[inline]
pub(crate) fn thread() -> ThreadId {
    CALLER.with(Caller::thread)
}

/// The calling thread's gate for signal handlers.
#[inline]
pub(crate) fn gate() -> &'static Gate {
    &Caller::current().gate
}

/// Whether one of the application's calls is in a tool's wrappers. A signal handler's calls would pass for the tool's.
pub(crate) fn is_in_wrapper() -> bool {
    !Caller::current().scope.get().entry.is_null()
}

/// Forgets the thread's id, which a fork changes.
pub(super) fn forget_thread() {
    CALLER.with(|caller| caller.thread.set(None));
}

#[inline]
pub(crate) fn role() -> Role {
    CALLER.with(|caller| caller.role.get())
}

pub(crate) fn set_role(role: Role) {
    CALLER.with(|caller| caller.role.set(role));
}

/// Gives the calling thread the role [`Role::Active`] and names it, unless it runs the handlers.
#[inline]
pub(crate) fn activate() -> Option<ThreadId> {
    let caller = Caller::current();
    (caller.role.get() != Role::Handlers).then(|| {
        caller.role.set(Role::Active);
        caller.thread()
    })
}

pub(crate) fn origin() -> Origin {
    CALLER.with(|caller| caller.scope.get().origin)
}

/// The innermost call that this thread is being served.
#[inline]
pub(crate) fn site() -> Site {
    Caller::current().site.get()
}

/// Makes a call that does not come through the API table the current one while `body` runs, and ends the
/// program if that fails a check.
pub(crate) fn serve_as<T>(site: Site, body: impl FnOnce() -> T) -> T {
    let (caller, _closed) = (Caller::current(), gate().close());
    let outer = caller.site.replace(site);
    let result = long_jump::watch(|| caller.site.set(outer), body);
    misuse::end_if_failed();
    caller.site.set(outer);
    result
}

/// Runs a callback whose calls are `origin`'s.
pub(crate) fn act_as<T>(origin: Origin, callback: impl FnOnce() -> T) -> T {
    CALLER.with(|caller| {
        caller.within(Scope { origin, entry: std::ptr::null(), ..caller.scope.get() }, callback)
    })
}

/// Makes calls that the runtime itself needs. They are logged as nested in the application's, and no fault hits them.
pub(crate) fn act_as_runtime<T>(calls: impl FnOnce() -> T) -> T {
    CALLER.with(|caller| {
        let outer = caller.is_runtime.replace(true);
        let result = calls();
        caller.is_runtime.set(outer);
        result
    })
}
