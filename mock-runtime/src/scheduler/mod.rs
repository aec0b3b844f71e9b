//! The scheduler: which thread runs the model's events, and when the host's time counts.
//!
//! The model has no thread of its own. Its clock moves only when one of the program's threads moves it, inside a call. So
//! the order of events follows from the program and the seed, and not from the speed of the host. Every rule that keeps
//! it so is in this module, every duration is in [`limits`], and the operating system is behind [`Host`].
//!
//! # Who moves the clock (`calls`, `clock`)
//!
//! A thread has a [`Role`]. It is *active* once it has initialised the runtime or submitted work, and *passive* until
//! then. Each of the application's calls on an active thread moves the clock by the cost of a call, and runs the events on
//! the way. Calls on a passive thread, and all of a tool's, cost nothing.
//!
//! An active thread that waits for a signal jumps from event to event until its wait is satisfied (`waits`). One that
//! polls the same value three times jumps to the next event (`spin_detector`). One that sleeps lets that much virtual time
//! pass first, and one that yields twice in a row runs an event if no other thread is at work (`threads`).
//!
//! # Turns (`turns`, `handlers`)
//!
//! When an event wakes a passive thread or an async handler, that thread gets a *turn*, and the clock stands still until
//! the turn ends. Otherwise the host would decide how many events run before the thread reacts. A turn ends when its
//! thread waits again, sleeps, blocks, yields or submits work, and at the latest after [`BUDGET`](limits::BUDGET).
//! The handler thread keeps its turn while it sleeps, yields or submits work.
//!
//! # When no thread moves the clock (`threads`, `watchdog`)
//!
//! A program may wait for its work outside HSA. In order of preference:
//!
//! 1. If an active thread is blocked on a lock and no thread runs, the watchdog thread runs events until one does.
//! 2. If a passive thread waits or polls while the clock stands still, it runs events itself. It does so only where that
//!    costs no replay: the active threads are all blocked, or are several and race each other anyway.
//! 3. If work has been pending for a budget of the host's time, the watchdog runs all of it. This *rescue* depends on the
//!    host's speed, so the ground truth records it.
//!
//! # Kernels (`kernels`)
//!
//! A kernel executes on the thread that runs its last event, for an allowance that is counted in instructions. One that has
//! not ended by then is suspended, and runs again wherever the memory that it waits for may have changed.
//!
//! # Deadlocks (`deadlock`)
//!
//! If no event is pending, a thread is in a wait with no timeout, and every other thread of the application stays blocked
//! for a budget, the program is ended with the model's diagnosis. In doubt, a thread counts as able to go on.
//!
//! # The host's clock (`host_clock`)
//!
//! Under `--clock host` only the rules for kernels and deadlocks apply. An event runs once the host's clock has reached its
//! time, in the next call or on the pacer thread, and every thread waits as a passive one does.

#![forbid(unsafe_code)]

pub(crate) mod calls;
mod clock;
mod deadlock;
mod handlers;
mod host;
mod host_clock;
mod kernels;
pub(crate) mod limits;
mod spin_detector;
#[cfg(test)]
mod tests;
mod threads;
mod turns;
mod waits;
mod watchdog;

use std::ops::{Deref, DerefMut};

pub(crate) use host::{Activity, Host, Service, Wakeup};
use hsalab_mock_config::Clock;
use hsalab_mock_model::{HostMemory, Model, Result};
pub(crate) use spin_detector::SpinDetector;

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

/// Who changed a signal.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Cause {
    Application,
    /// A device, or a tool that passes on what a device did.
    Device,
}

/// The model, and what each rule remembers. It lives behind the runtime's lock.
pub(crate) struct State<M: HostMemory> {
    pub(crate) model: Model<M>,
    follows_host: bool,
    threads: threads::Threads,
    turns: turns::Turns,
    waits: waits::Waits,
    handlers: handlers::HandlerThread,
    watchdog: watchdog::Watchdog,
    pacer: host_clock::Pacer,
    /// How often running a kernel has got it any further.
    kernel_advances: u64,
}

impl<M: HostMemory> State<M> {
    pub(crate) fn new(model: Model<M>) -> Self {
        let follows_host = model.process.machine.clock == Clock::Host;
        let (threads, turns, waits, handlers, watchdog, pacer, kernel_advances) = Default::default();
        Self { model, follows_host, threads, turns, waits, handlers, watchdog, pacer, kernel_advances }
    }

    /// Forgets the threads that a forked child does not have. The runtime's own start again on demand.
    pub(crate) fn forget_threads(&mut self) {
        self.handlers.forget_thread();
        (self.threads, self.turns, self.watchdog, self.pacer) = Default::default();
    }
}

/// One thread's hold on the [`State`]. It dereferences to the model.
///
/// A method that returns a `Result` may let go of the lock, to sleep or to call back. It fails if the runtime is shut down
/// meanwhile, and the scheduler must then only be dropped.
pub(crate) struct Scheduler<H> {
    pub(crate) host: H,
}

impl<H: Host> Scheduler<H> {
    /// The body of one of the runtime's own threads. It returns at the shutdown.
    pub(crate) fn serve(&mut self, service: Service) -> Result {
        match service {
            Service::Handlers => self.run_handlers(),
            Service::Watchdog => self.run_watchdog(),
            Service::Pacer => self.run_pacer(),
        }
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
    fn follows_host(&self) -> bool {
        self.state().follows_host
    }
}

impl<H: Host> Deref for Scheduler<H> {
    type Target = Model<H::Memory>;

    #[inline]
    fn deref(&self) -> &Self::Target {
        &self.state().model
    }
}

impl<H: Host> DerefMut for Scheduler<H> {
    #[inline]
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.state_mut().model
    }
}
