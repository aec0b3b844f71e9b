//! The lock around the runtime. It is never held while the application's or a tool's code runs.

use std::collections::BTreeSet;
use std::ops::{Deref, DerefMut};
use std::os::unix::thread::JoinHandleExt;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use hsalab_os::signal_gate::Gate;
use hsalab_os::time;

use super::watchdog::BUDGET;
use super::{Runtime, outlook};
use crate::api::{Result, Status};
use crate::boundary::caller;
use crate::message;
use crate::os::task::ThreadId;

static STATE: Mutex<State> = Mutex::new(State { runtime: None, life: 0, tool_threads: BTreeSet::new() });
static BELLS: [Condvar; 5] = [const { Condvar::new() }; _];
/// How many threads sleep on each bell. Ringing costs a system call even if none does.
static SLEEPERS: [AtomicUsize; 5] = [const { AtomicUsize::new(0) }; _];
static INITIALISED: AtomicBool = AtomicBool::new(false);

pub(crate) struct State {
    runtime: Option<Runtime>,
    /// Tells one runtime from the next, for threads that sleep through a shutdown.
    life: u64,
    /// The threads that tools or the runtime started. They can outlive a runtime.
    pub(crate) tool_threads: BTreeSet<ThreadId>,
}

impl State {
    pub(crate) fn forget_threads(&mut self) {
        self.tool_threads.clear();
        self.runtime.iter_mut().for_each(Runtime::forget_threads);
    }
}

/// What a thread can sleep for.
#[derive(Clone, Copy)]
pub(super) enum Bell {
    /// A wait is satisfied, or there is a new event to run.
    Waiters,
    /// A turn has ended, or a queue's interceptors are free.
    Turns,
    Handlers,
    Pacer,
    Watchdog,
}

impl Bell {
    /// Wakes the bell's sleepers. The caller holds the lock.
    pub(super) fn ring(self) {
        if SLEEPERS[self as usize].load(Ordering::Relaxed) > 0 {
            BELLS[self as usize].notify_all();
        }
    }
}

/// Whether a thread that waits on this futex wants the lock, or the ground truth's, or its file.
pub(super) fn is_lock(futex: usize) -> bool {
    lies_in(futex, &STATE) || lies_in(futex, &crate::truth::LOG) || crate::truth::is_awaiting_file(futex)
}

/// Whether a thread that waits on this futex sleeps on a [`Bell`].
pub(super) fn is_bell(futex: usize) -> bool {
    lies_in(futex, &BELLS)
}

fn lies_in<T>(address: usize, object: &T) -> bool {
    address.wrapping_sub(std::ptr::from_ref(object).addr()) < size_of::<T>()
}

#[inline]
pub(crate) fn state() -> MutexGuard<'static, State> {
    STATE.lock().unwrap_or_else(PoisonError::into_inner)
}

#[inline]
pub(crate) fn lock() -> Result<Locked> {
    Locked::new(state())
}

/// Locks the runtime for `quick`, and goes on to `thorough` if that says that it could not do the job. `quick`
/// must not change the [outlook].
#[inline]
pub(crate) fn try_briefly(
    quick: impl FnOnce(&mut Runtime) -> bool,
    thorough: impl FnOnce(&mut Locked) -> Result,
) -> Result {
    let mut state = state();
    if state.runtime.as_mut().is_some_and(quick) { Ok(()) } else { thorough(&mut Locked::new(state)?) }
}

/// Locks the runtime if there is one and nobody, this thread included, holds the lock.
pub(crate) fn try_lock() -> Option<Locked> {
    Locked::new(STATE.try_lock().ok()?).ok()
}

/// Locks the runtime for code that may run in a signal handler, whose own thread may hold the lock. It takes a
/// lock that stays held for a whole budget to be that thread's.
pub(crate) fn lock_unless_held() -> Option<Locked> {
    let start = Instant::now();
    while is_initialised() && start.elapsed() < BUDGET {
        match try_lock() {
            None => time::pause(Duration::from_micros(20)),
            locked => return locked,
        }
    }
    None
}

/// Whether calls are answered. The runtime outlasts this while tools unload.
#[inline]
pub(crate) fn is_initialised() -> bool {
    INITIALISED.load(Ordering::Acquire)
}

pub(crate) fn install(runtime: Runtime) {
    state().runtime = Some(runtime);
    INITIALISED.store(true, Ordering::Release);
}

pub(crate) fn refuse_calls() {
    INITIALISED.store(false, Ordering::Release);
}

/// Drops the runtime, which ends its threads and every wait.
pub(crate) fn uninstall() {
    refuse_calls();
    let mut state = state();
    state.runtime = None;
    state.life += 1;
    BELLS.iter().for_each(Condvar::notify_all);
}

/// The locked runtime. After a method has failed with `NOT_INITIALIZED` it must only be dropped.
pub(crate) struct Locked {
    /// `None` only inside the methods that let go of the lock.
    guard: Option<MutexGuard<'static, State>>,
    life: u64,
}

impl Locked {
    #[inline]
    fn new(guard: MutexGuard<'static, State>) -> Result<Self> {
        let locked = Self { life: guard.life, guard: Some(guard) };
        locked.check_alive().map(|()| locked)
    }

    #[inline]
    pub(super) fn state(&self) -> &State {
        self.guard.as_ref().expect("the lock is held")
    }

    /// Sleeps until a bell rings or time is up. It may also return early for no reason.
    pub(super) fn sleep(&mut self, bell: Bell, limit: Duration) -> Result {
        // The program's signal handlers run here: one may be what the thread waits for.
        let gate = (!caller::is_in_wrapper()).then(caller::gate);
        if let Some(gate) = gate.filter(|gate| gate.is_awaited()) {
            return self.unlocked(|| drop(gate.open()));
        }
        let guard = self.leave().expect("the lock is held");
        SLEEPERS[bell as usize].fetch_add(1, Ordering::Relaxed);
        let open = gate.map(Gate::open_for_sleep);
        let (guard, _) =
            BELLS[bell as usize].wait_timeout(guard, limit).unwrap_or_else(PoisonError::into_inner);
        drop(open);
        SLEEPERS[bell as usize].fetch_sub(1, Ordering::Relaxed);
        self.guard = Some(guard);
        self.check_alive()
    }

    /// Runs a callback without the lock.
    pub(super) fn unlocked<T>(&mut self, callback: impl FnOnce() -> T) -> Result<T> {
        drop(self.leave());
        let result = callback();
        self.guard = Some(state());
        self.check_alive().map(|()| result)
    }

    /// Starts one of the runtime's own threads, which ends with the runtime.
    pub(super) fn spawn(&self, name: &str, body: fn(Locked) -> Result) {
        let life = self.life;
        let run = move || {
            let _closed = caller::gate().close();
            let mut state = state();
            state.tool_threads.insert(caller::thread());
            let locked = Self { guard: Some(state), life };
            // The only error is the shutdown.
            let _ = locked.check_alive().and_then(|()| body(locked));
            self::state().tool_threads.remove(&caller::thread());
        };
        match std::thread::Builder::new().name(name.to_owned()).stack_size(STACK).spawn(run) {
            // SAFETY: the handle keeps the thread joinable. ROCr's own threads may use every core too.
            Ok(thread) => unsafe { hsalab_os::thread::allow_every_core(thread.as_pthread_t()) },
            Err(error) => message::stop(format_args!("cannot start the thread {name}: {error}")),
        }
    }

    /// Gives up the guard for a while.
    #[inline]
    fn leave(&mut self) -> Option<MutexGuard<'static, State>> {
        self.guard.take().inspect(|state| state.runtime.iter().for_each(outlook::publish))
    }

    #[inline]
    fn check_alive(&self) -> Result {
        let state = self.state();
        let alive = state.life == self.life && state.runtime.is_some();
        alive.then_some(()).ok_or(Status::HSA_STATUS_ERROR_NOT_INITIALIZED)
    }
}

/// Handlers are C code, which expects glibc's default stack and not Rust's smaller one.
const STACK: usize = 8 << 20;

impl Drop for Locked {
    #[inline]
    fn drop(&mut self) {
        if let Some(runtime) = self.guard.as_ref().and_then(|state| state.runtime.as_ref()) {
            outlook::publish(runtime);
        }
    }
}

impl Deref for Locked {
    type Target = Runtime;

    #[inline]
    fn deref(&self) -> &Runtime {
        self.state().runtime.as_ref().expect("a `Locked` holds a runtime")
    }
}

impl DerefMut for Locked {
    #[inline]
    fn deref_mut(&mut self) -> &mut Runtime {
        self.guard.as_mut().and_then(|state| state.runtime.as_mut()).expect("a `Locked` holds a runtime")
    }
}
