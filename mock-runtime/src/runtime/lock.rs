//! The lock around the runtime and the scheduler. It is never held while the application's or a tool's code runs.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use hsalab_mock_model::{Model, Result, Status};
use hsalab_os::time;

use super::Runtime;
use crate::host::memory::ProcessMemory;
use crate::host::same_core::SameCore;
use crate::host::watched_pages;
use crate::process::{clock, truth_file};
use crate::scheduler::limits::{LOCK_PATIENCE, LOCK_POLL};
use crate::scheduler::{Scheduler, State};

static SHARED: Mutex<Shared> = Mutex::new(Shared {
    state: State::new(),
    runtime: None,
    generation: 0,
    has_watchdog: false,
    waking: None,
});
static WATCHDOG: Condvar = Condvar::new();
static INITIALISED: AtomicBool = AtomicBool::new(false);

// The state when the lock was last released. Calls read these to see whether they need the lock.
static IS_IDLE: AtomicBool = AtomicBool::new(false);
static IS_UNSETTLED: AtomicBool = AtomicBool::new(false);

/// What the lock protects.
pub(crate) struct Shared {
    pub(super) state: State<ProcessMemory>,
    pub(super) runtime: Option<Runtime>,
    /// Tells one runtime from the next, for threads that sleep through a shutdown.
    pub(super) generation: u64,
    pub(super) has_watchdog: bool,
    /// The thread that has been handed the baton, until it is awake.
    pub(super) waking: Option<SameCore>,
}

impl Shared {
    #[inline]
    fn publish_outlook(&self) {
        watched_pages::close();
        IS_UNSETTLED.store(self.state.is_unsettled(), Ordering::Relaxed);
        IS_IDLE.store(self.state.is_idle(), Ordering::Relaxed);
    }
}

/// Whether a poll has nothing to give way to.
#[inline]
pub(crate) fn is_idle() -> bool {
    IS_IDLE.load(Ordering::Relaxed)
}

/// Whether an event is due at the present time, or an urgent thread is ready.
#[inline]
pub(crate) fn is_unsettled() -> bool {
    IS_UNSETTLED.load(Ordering::Relaxed)
}

/// Whether a thread that waits on this futex wants the lock, or the ground truth's, or its file.
pub(super) fn is_lock(futex: usize) -> bool {
    lies_in(futex, &SHARED) || lies_in(futex, &truth_file::FILE) || truth_file::is_awaiting_file(futex)
}

fn lies_in<T>(address: usize, object: &T) -> bool {
    address.wrapping_sub(std::ptr::from_ref(object).addr()) < size_of::<T>()
}

#[cfg_attr(not(debug_assertions), inline(always))]
fn shared() -> MutexGuard<'static, Shared> {
    SHARED.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Locks the runtime, if there is one.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn lock() -> Result<Locked> {
    let runtime = scheduler();
    runtime.host.is_alive().map(|()| runtime)
}

/// Locks the scheduler, with or without a runtime.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn scheduler() -> Locked {
    Guard::schedule(shared())
}

/// Lets the time of some calls pass. Usually no event is due, and a fast path only moves the clock.
#[inline(never)]
pub(crate) fn spend(calls: u64) {
    let mut shared = shared();
    match shared.state.spend_quietly(calls) {
        Some(time) => clock::publish(time),
        // Without a runtime there is no time to spend.
        None if shared.runtime.is_none() => {}
        None => _ = Guard::schedule(shared).spend(calls),
    }
}

/// Locks the scheduler for code that may run in a signal handler, whose own thread may hold the lock. If the
/// lock stays held for [`LOCK_PATIENCE`], this assumes that it does, and gives `None`.
pub(crate) fn scheduler_unless_held() -> Option<Locked> {
    let mut start = None;
    loop {
        if let Ok(shared) = SHARED.try_lock() {
            return Some(Guard::schedule(shared));
        }
        let now = time::host_now();
        if now - *start.get_or_insert(now) >= LOCK_PATIENCE {
            return None;
        }
        time::pause(LOCK_POLL);
    }
}

/// The same for the runtime.
pub(crate) fn lock_unless_held() -> Option<Locked> {
    is_initialised().then(scheduler_unless_held).flatten().filter(|it| it.host.is_alive().is_ok())
}

/// Whether calls are answered. The runtime outlasts this while tools unload.
#[inline]
pub(crate) fn is_initialised() -> bool {
    INITIALISED.load(Ordering::Acquire)
}

pub(crate) fn install(runtime: Runtime, model: Model<ProcessMemory>) {
    let mut scheduler = scheduler();
    scheduler.host.shared_mut().runtime = Some(runtime);
    scheduler.install(model);
    INITIALISED.store(true, Ordering::Release);
}

pub(crate) fn refuse_calls() {
    INITIALISED.store(false, Ordering::Release);
}

/// Drops the runtime, which ends the handler thread and every wait.
pub(crate) fn uninstall() {
    refuse_calls();
    let mut scheduler = scheduler();
    let shared = scheduler.host.shared_mut();
    shared.runtime = None;
    shared.generation += 1;
    scheduler.uninstall();
}

/// The locked scheduler. While there is a runtime, it dereferences to the model.
pub(crate) type Locked = Scheduler<Guard>;

/// A hold on the lock.
pub(crate) struct Guard {
    /// `None` only inside the methods that let go of the lock.
    guard: Option<MutexGuard<'static, Shared>>,
    pub(super) generation: u64,
}

impl Guard {
    #[inline]
    fn schedule(guard: MutexGuard<'static, Shared>) -> Locked {
        Scheduler { host: Self { generation: guard.generation, guard: Some(guard) } }
    }

    #[inline]
    pub(super) fn shared(&self) -> &Shared {
        self.guard.as_ref().expect("the lock is held")
    }

    #[inline]
    pub(super) fn shared_mut(&mut self) -> &mut Shared {
        self.guard.as_mut().expect("the lock is held")
    }

    #[inline]
    pub(crate) fn runtime(&self) -> &Runtime {
        self.shared().runtime.as_ref().expect("a guard holds a runtime")
    }

    #[inline]
    pub(crate) fn runtime_mut(&mut self) -> &mut Runtime {
        self.shared_mut().runtime.as_mut().expect("a guard holds a runtime")
    }

    pub(super) fn wake_watchdog(&self) {
        WATCHDOG.notify_one();
    }

    /// Sleeps until [`wake_watchdog`](Self::wake_watchdog), or for `limit`.
    pub(super) fn sleep_as_watchdog(&mut self, limit: Duration) {
        let guard = self.leave().expect("the lock is held");
        self.guard = Some(WATCHDOG.wait_timeout(guard, limit).unwrap_or_else(PoisonError::into_inner).0);
    }

    /// Runs code without the lock.
    pub(super) fn without_lock<T>(&mut self, code: impl FnOnce() -> T) -> T {
        drop(self.leave());
        let result = code();
        self.guard = Some(shared());
        result
    }

    /// Runs a callback without the lock. If the runtime is shut down meanwhile, the guard must only be dropped.
    pub(super) fn unlocked<T>(&mut self, callback: impl FnOnce() -> T) -> Result<T> {
        let result = self.without_lock(callback);
        self.is_alive().map(|()| result)
    }

    /// Gives up the guard for a while.
    #[inline]
    fn leave(&mut self) -> Option<MutexGuard<'static, Shared>> {
        self.guard.take().inspect(|shared| shared.publish_outlook())
    }

    #[inline]
    pub(super) fn is_alive(&self) -> Result {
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
