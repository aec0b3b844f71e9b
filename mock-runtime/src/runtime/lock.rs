//! The lock around the runtime. It is never held while the application's or a tool's code runs.

use std::collections::BTreeSet;
use std::ffi::CString;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use hsalab_formats::ThreadId;
use hsalab_mock_model::{Result, Status};
use hsalab_os::signal_gate::Gate;
use hsalab_os::time;

use super::Runtime;
use crate::message;
use crate::process::{calling_thread, clock, truth_file};
use crate::scheduler::limits::{BUDGET, LOCK_POLL};
use crate::scheduler::{Scheduler, Wakeup};

static SHARED: Mutex<Shared> =
    Mutex::new(Shared { runtime: None, generation: 0, tool_threads: BTreeSet::new() });
/// One for each [`Wakeup`].
static CONDITIONS: [Condvar; 5] = [const { Condvar::new() }; _];
/// How many threads sleep on each. Notifying costs a system call even if none does.
static SLEEPERS: [AtomicUsize; 5] = [const { AtomicUsize::new(0) }; _];
static INITIALISED: AtomicBool = AtomicBool::new(false);
/// How many threads tools have created that have not run yet.
pub(crate) static STARTING_TOOL_THREADS: AtomicUsize = AtomicUsize::new(0);

// The model's state when the lock was last released. Calls read these to see whether they need the lock.
static HAS_EVENT: AtomicBool = AtomicBool::new(false);
static IS_UNSETTLED: AtomicBool = AtomicBool::new(false);

/// What the lock protects.
pub(crate) struct Shared {
    runtime: Option<Runtime>,
    /// Tells one runtime from the next, for threads that sleep through a shutdown.
    generation: u64,
    /// The threads that tools or the runtime started. They can outlive a runtime.
    pub(crate) tool_threads: BTreeSet<ThreadId>,
}

impl Shared {
    /// Forgets the threads that a forked child does not have.
    pub(crate) fn forget_threads(&mut self) {
        self.tool_threads.clear();
        self.runtime.iter_mut().for_each(|runtime| runtime.state.forget_threads());
    }

    #[inline]
    fn publish_outlook(&self) {
        if let Some(Runtime { state, .. }) = &self.runtime {
            HAS_EVENT.store(state.model.next_event().is_some(), Ordering::Relaxed);
            IS_UNSETTLED.store(!state.is_quiet_until(state.model.now()), Ordering::Relaxed);
        }
    }
}

/// Whether any event is pending.
#[inline]
pub(crate) fn has_event() -> bool {
    HAS_EVENT.load(Ordering::Relaxed)
}

/// Whether an event is due at the present time, or a thread has its turn.
#[inline]
pub(crate) fn is_unsettled() -> bool {
    IS_UNSETTLED.load(Ordering::Relaxed)
}

/// Whether a thread that waits on this futex wants the lock, or the ground truth's, or its file.
pub(super) fn is_lock(futex: usize) -> bool {
    lies_in(futex, &SHARED) || lies_in(futex, &truth_file::FILE) || truth_file::is_awaiting_file(futex)
}

/// Whether a thread that waits on this futex sleeps on a [`Wakeup`].
pub(super) fn is_wakeup(futex: usize) -> bool {
    lies_in(futex, &CONDITIONS)
}

fn lies_in<T>(address: usize, object: &T) -> bool {
    address.wrapping_sub(std::ptr::from_ref(object).addr()) < size_of::<T>()
}

#[inline]
pub(crate) fn shared() -> MutexGuard<'static, Shared> {
    SHARED.lock().unwrap_or_else(PoisonError::into_inner)
}

#[inline]
pub(crate) fn lock() -> Result<Locked> {
    Guard::schedule(shared())
}

/// Lets the time of some calls pass. Usually no event is due, and a fast path only moves the clock.
#[inline(never)]
pub(crate) fn spend(calls: u64) {
    let mut shared = shared();
    match shared.runtime.as_mut().and_then(|runtime| runtime.state.spend_quietly(calls)) {
        Some(time) => clock::publish(time),
        // Without a runtime there is no time to spend.
        None => _ = Guard::schedule(shared).and_then(|mut runtime| runtime.spend(calls)),
    }
}

/// Locks the runtime if there is one and nobody, this thread included, holds the lock.
pub(crate) fn try_lock() -> Option<Locked> {
    Guard::schedule(SHARED.try_lock().ok()?).ok()
}

/// Locks the runtime for code that may run in a signal handler, whose own thread may hold the lock. If the
/// lock stays held for a whole [`BUDGET`], this assumes that it does, and gives `None`.
pub(crate) fn lock_unless_held() -> Option<Locked> {
    let start = Instant::now();
    while is_initialised() && start.elapsed() < BUDGET {
        match try_lock() {
            None => time::pause(LOCK_POLL),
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
    shared().runtime = Some(runtime);
    INITIALISED.store(true, Ordering::Release);
}

pub(crate) fn refuse_calls() {
    INITIALISED.store(false, Ordering::Release);
}

/// Drops the runtime, which ends its threads and every wait.
pub(crate) fn uninstall() {
    refuse_calls();
    let mut shared = shared();
    shared.runtime = None;
    shared.generation += 1;
    CONDITIONS.iter().for_each(Condvar::notify_all);
}

/// The locked runtime. It dereferences to the model.
pub(crate) type Locked = Scheduler<Guard>;

/// A hold on the lock. After a method has failed with `NOT_INITIALIZED` it must only be dropped.
pub(crate) struct Guard {
    /// `None` only inside the methods that let go of the lock.
    guard: Option<MutexGuard<'static, Shared>>,
    generation: u64,
}

impl Guard {
    #[inline]
    fn schedule(guard: MutexGuard<'static, Shared>) -> Result<Locked> {
        let host = Self { generation: guard.generation, guard: Some(guard) };
        host.check_alive().map(|()| Scheduler { host })
    }

    #[inline]
    pub(super) fn shared(&self) -> &Shared {
        self.guard.as_ref().expect("the lock is held")
    }

    #[inline]
    pub(crate) fn runtime(&self) -> &Runtime {
        self.shared().runtime.as_ref().expect("a guard holds a runtime")
    }

    #[inline]
    pub(crate) fn runtime_mut(&mut self) -> &mut Runtime {
        self.guard.as_mut().and_then(|shared| shared.runtime.as_mut()).expect("a guard holds a runtime")
    }

    pub(super) fn wake_sleepers(&self, wakeup: Wakeup) {
        if SLEEPERS[wakeup as usize].load(Ordering::Relaxed) > 0 {
            CONDITIONS[wakeup as usize].notify_all();
        }
    }

    /// Sleeps until a wakeup or for `limit`. It may also return early for no reason.
    pub(super) fn sleep_for(&mut self, wakeup: Wakeup, limit: Duration) -> Result {
        // The program's signal handlers run here: one may be what the thread waits for.
        let gate = (!calling_thread::is_in_wrapper()).then(calling_thread::gate);
        if let Some(gate) = gate.filter(|gate| gate.is_awaited()) {
            return self.unlocked(|| drop(gate.open()));
        }
        let guard = self.leave().expect("the lock is held");
        SLEEPERS[wakeup as usize].fetch_add(1, Ordering::Relaxed);
        let open = gate.map(Gate::open_for_sleep);
        let (guard, _) =
            CONDITIONS[wakeup as usize].wait_timeout(guard, limit).unwrap_or_else(PoisonError::into_inner);
        drop(open);
        SLEEPERS[wakeup as usize].fetch_sub(1, Ordering::Relaxed);
        self.guard = Some(guard);
        self.check_alive()
    }

    /// Runs a callback without the lock.
    pub(super) fn unlocked<T>(&mut self, callback: impl FnOnce() -> T) -> Result<T> {
        drop(self.leave());
        let result = callback();
        self.guard = Some(shared());
        self.check_alive().map(|()| result)
    }

    /// Starts one of the runtime's own threads, which ends with the runtime.
    pub(super) fn spawn(&self, name: &str, body: impl FnOnce(Locked) -> Result + Send + 'static) {
        let generation = self.generation;
        let run = move || {
            let _closed = calling_thread::gate().close();
            let mut shared = shared();
            shared.tool_threads.insert(calling_thread::id());
            let host = Self { guard: Some(shared), generation };
            // The only error is the shutdown.
            let _ = host.check_alive().and_then(|()| body(Scheduler { host }));
            self::shared().tool_threads.remove(&calling_thread::id());
        };
        let c_name = CString::new(name).unwrap_or_default();
        if let Err(error) = hsalab_os::thread::spawn_for_callbacks(&c_name, Box::new(run)) {
            message::stop(format_args!("cannot start the thread {name}: {error}"));
        }
    }

    /// Gives up the guard for a while.
    #[inline]
    fn leave(&mut self) -> Option<MutexGuard<'static, Shared>> {
        self.guard.take().inspect(|shared| shared.publish_outlook())
    }

    #[inline]
    fn check_alive(&self) -> Result {
        let shared = self.shared();
        let alive = shared.generation == self.generation && shared.runtime.is_some();
        alive.then_some(()).ok_or(Status::HSA_STATUS_ERROR_NOT_INITIALIZED)
    }
}

impl Drop for Guard {
    #[inline]
    fn drop(&mut self) {
        self.guard.iter().for_each(|shared| shared.publish_outlook());
    }
}
