//! The scheduler: which thread runs, and when the clock moves.
//!
//! One thread runs at a time: the one that holds the *baton*. The seed decides where the baton passes and to whom, and time
//! is virtual. So a run follows from the program and the seed, and not from the speed of the host. Every rule that keeps it
//! so is in this module, every duration is in [`limits`], and the operating system is behind [`Host`].
//!
//! # Who runs (`baton`, `priorities`, `threads`)
//!
//! The ready thread of the best rank holds the baton. It can lose it at a *step*: an HSA call, or an operation on a lock,
//! condition, semaphore or the like. The seed gives each of the application's threads a rank, and picks the steps at which
//! the running one is demoted. Tools' threads and the handler thread are *urgent*: they outrank the application's, and the
//! thread that they interrupt goes on afterwards. Their steps are counted apart, so a tracer changes no choice.
//!
//! # When the clock moves (`clock`, `blocking`, `waits`, `loops`)
//!
//! Each of the application's HSA calls moves the clock by its cost. A thread that blocks or sleeps gives the baton up. If no
//! other is ready, it jumps to the next event or timeout, until one is. A thread that polls gives the baton up until something
//! has happened. Events run on whichever thread moves the clock, and so do kernels (`kernels`).
//!
//! A jump to a timeout takes none of the host's time, unless something outside the scheduler might act first (`outside`).
//! Another process can also end a wait for a shared signal, or a kernel's wait for shared memory (`peers`).
//!
//! # Threads that keep the baton (`watchdog`, `spins`, `conduct`, `escapes`)
//!
//! The watchdog thread looks at a holder that makes no HSA call. One that spins on memory is stopped as if it polled. One that
//! computes for long, or blocks where the mock cannot see, *escapes*: it is *free* until its next HSA call, and runs beside
//! the holder. The host's speed then has a say, so the user is told.
//!
//! Under `--threads parallel` every thread is always free. `--clock host` is the same, but an event waits for its time.
//!
//! # Deadlocks (`deadlock`)
//!
//! If no event is pending and each of the application's threads stays blocked, or repeats a poll or a timed wait in vain, the
//! program is ended with a diagnosis. In doubt, a thread counts as able to go on.

#![forbid(unsafe_code)]

mod baton;
mod blocking;
mod clock;
mod conduct;
mod deadlock;
mod escapes;
mod handlers;
mod host;
mod kernels;
pub(crate) mod limits;
mod loops;
mod outside;
mod peers;
mod priorities;
mod spin_detector;
mod spins;
#[cfg(test)]
mod tests;
mod threads;
mod waits;
mod watchdog;

use std::ops::{Deref, DerefMut};

pub(crate) use baton::Step;
pub(crate) use conduct::{Loop, Primitive, Sample};
pub(crate) use host::{Activity, Host, Identity, Parked, Parties, Successor};
use hsalab_mock_config::{Clock, Machine, Threads as ThreadMode};
use hsalab_mock_model::{HostMemory, Model, Nanos};
pub(crate) use spin_detector::SpinDetector;
pub(crate) use threads::{Blocker, Deadline, Parker, Role, Slot, Woken};
pub(crate) use watchdog::Watchdog;

/// How the threads run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Mode {
    /// The process has not shown yet that it uses the runtime.
    Off,
    Seeded,
    Parallel,
    /// In parallel, and on the host's clock.
    HostClock,
}

/// How near the process is to its end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Phase {
    Running,
    /// A deadlock has been diagnosed, and a tracer is saving its records.
    Ending,
    /// Only tools' threads run, until the process aborts.
    Aborting,
}

/// The model, and what each rule remembers. It lives behind the runtime's lock, and outlasts a runtime.
pub(crate) struct State<M: HostMemory> {
    /// Present from `hsa_init` to the last `hsa_shut_down`.
    pub(crate) model: Option<Model<M>>,
    /// The time while there is no model to keep it.
    time_without_model: Nanos,
    /// The clock can go to just before this with no timeout to fire, and no urgent thread to run first.
    horizon: Nanos,
    mode: Mode,
    phase: Phase,
    /// Counts what can end a wait: events, wake-ups and kernels' advances. Timeouts and polls do not count.
    progress: u64,
    threads: threads::Threads,
    baton: baton::Baton,
    priorities: priorities::Priorities,
    barriers: blocking::Barriers,
    waits: waits::Waits,
    handlers: handlers::HandlerThread,
    outside: outside::Outside,
    escapes: escapes::Escapes,
    /// How long kernels that compute are taken to have run since the clock last moved.
    kernel_time: Nanos,
}

impl<M: HostMemory> State<M> {
    pub(crate) const fn new() -> Self {
        Self {
            model: None,
            time_without_model: Nanos::START,
            horizon: Nanos(0),
            mode: Mode::Off,
            phase: Phase::Running,
            progress: 0,
            threads: threads::Threads::new(),
            baton: baton::Baton::new(),
            priorities: priorities::Priorities::new(),
            barriers: blocking::Barriers::new(),
            waits: waits::Waits::new(),
            handlers: handlers::HandlerThread::new(),
            outside: outside::Outside::new(),
            escapes: escapes::Escapes::new(),
            kernel_time: Nanos(0),
        }
    }

    /// Whether a thread that sleeps on this futex waits for the scheduler.
    pub(crate) fn is_parker(&self, futex: usize) -> bool {
        self.threads.find(|thread| thread.parker.as_ptr().addr() == futex).is_some()
    }

    /// For a thread that is about to end the process, from wherever it is in the scheduler.
    pub(crate) fn stop_dispatching(&mut self) {
        self.baton.dispatcher = None;
    }
}

/// One thread's hold on the [`State`]. It dereferences to the model, which must then exist.
///
/// Most methods may let go of the lock. Those that need the model afterwards return a `Result`, and fail if the runtime is
/// shut down meanwhile.
pub(crate) struct Scheduler<H> {
    pub(crate) host: H,
}

impl<H: Host> Scheduler<H> {
    pub(crate) fn mode(&self) -> Mode {
        self.state().mode
    }

    /// Starts to schedule, with the calling thread as the holder. A program can change its settings until its first HSA call,
    /// so this may come twice.
    pub(crate) fn configure(&mut self, machine: &Machine) {
        let mode = match (machine.clock, machine.threads) {
            (Clock::Host, _) => Mode::HostClock,
            (_, ThreadMode::Parallel) => Mode::Parallel,
            _ if self.mode() == Mode::Parallel => Mode::Parallel,
            _ => Mode::Seeded,
        };
        let was_off = std::mem::replace(&mut self.state_mut().mode, mode) == Mode::Off;
        self.state_mut().priorities.seed(machine.seed);
        self.host.publish_mode(mode);
        if mode != Mode::Seeded {
            self.free_every_thread();
        } else if was_off {
            self.take_first_baton();
        }
    }

    /// Takes the model of a runtime that starts.
    pub(crate) fn install(&mut self, model: Model<H::Memory>) {
        self.state_mut().model = Some(model);
        self.publish();
        self.report_escapes();
        self.host.alert_watchdog();
    }

    /// Drops the model, and ends every wait that needs it.
    pub(crate) fn uninstall(&mut self) {
        let state = self.state_mut();
        state.time_without_model = state.now();
        (state.model, state.waits, state.handlers) =
            (None, waits::Waits::new(), handlers::HandlerThread::new());
        self.interrupt_all(|blocker| blocker.needs_runtime());
    }

    /// Forgets the threads that a forked child does not have. The runtime's own start again on demand.
    pub(crate) fn forget_threads(&mut self) {
        self.forget_waits();
        let state = self.state_mut();
        state.handlers.forget_thread();
        (state.threads, state.baton) = (threads::Threads::new(), baton::Baton::new());
        state.barriers.clear();
        state.outside.note_fork();
        state.escapes = escapes::Escapes::new();
        if state.mode == Mode::Seeded {
            self.take_first_baton();
        }
    }

    /// Keeps every thread but tools' from running again.
    pub(crate) fn prepare_to_abort(&mut self) {
        self.state_mut().phase = Phase::Aborting;
        self.state_mut().stop_dispatching();
    }

    #[inline]
    fn state(&self) -> &State<H::Memory> {
        self.host.state()
    }

    #[inline]
    fn state_mut(&mut self) -> &mut State<H::Memory> {
        self.host.state_mut()
    }

    #[inline]
    fn threads(&self) -> &threads::Threads {
        &self.state().threads
    }

    #[inline]
    fn threads_mut(&mut self) -> &mut threads::Threads {
        &mut self.state_mut().threads
    }
}

impl<H: Host> Deref for Scheduler<H> {
    type Target = Model<H::Memory>;

    #[inline]
    fn deref(&self) -> &Self::Target {
        self.state().model.as_ref().expect("the runtime is initialised")
    }
}

impl<H: Host> DerefMut for Scheduler<H> {
    #[inline]
    fn deref_mut(&mut self) -> &mut Self::Target {
        self.state_mut().model.as_mut().expect("the runtime is initialised")
    }
}
