//! What the scheduler needs of the operating system and of the program. Tests give it a fake one.

use std::time::Duration;

use hsalab_formats::ThreadId;
use hsalab_isa::{Fault, Progress};
use hsalab_mock_model::kernels::Execution;
use hsalab_mock_model::{
    CallSite, CallerKind, Handler, HostMemory, Nanos, Notice, ReadyHandler, Result, SignalId,
};

use super::{Mode, Parker, Slot, State};

/// What a thread is doing, as the kernel sees it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Activity {
    /// That includes waiting for the runtime's lock, and any state that cannot be read.
    Running,
    /// Asleep until time passes or input comes.
    Sleeping,
    /// Asleep on the futex at this address, until another thread acts.
    Blocked(usize),
    Gone,
}

/// How the kernel and the C library name a thread.
#[derive(Clone, Copy)]
pub(crate) struct Identity {
    pub(crate) id: ThreadId,
    /// Its `pthread_t`.
    pub(crate) handle: usize,
}

/// The thread to which the baton has passed.
pub(crate) struct Successor {
    pub(crate) parker: Parker,
    /// Its id, if the host may choose the core on which it wakes. No code of the program's can see that done.
    pub(crate) sleeper: Option<ThreadId>,
}

/// Why [`Host::park`] has returned.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Parked {
    /// It may also be for no reason.
    Unparked,
    /// A signal's handler has run, and a system call would have failed with `EINTR`.
    Interrupted,
}

/// What can act on the process, besides its threads.
#[derive(Clone, Copy, Default)]
pub(crate) struct Parties {
    /// An alarm, an interval timer or a POSIX timer is set.
    pub(crate) has_timer: bool,
    /// It has a child, a socket or shared memory.
    pub(crate) has_peers: bool,
    /// It handles a signal that people send, such as `SIGTERM`.
    pub(crate) has_signal_handler: bool,
}

/// The runtime's lock as one thread holds it, and that thread's view of the process.
pub(crate) trait Host {
    type Memory: HostMemory;

    fn state(&self) -> &State<Self::Memory>;
    fn state_mut(&mut self) -> &mut State<Self::Memory>;
    /// Fails if the runtime that was there when the lock was first taken has been shut down.
    fn check_alive(&self) -> Result;

    // The calling thread.

    fn thread(&self) -> ThreadId;
    fn slot(&self) -> Option<Slot>;
    /// Gives it a slot, and has it [leave](super::Scheduler::leave) as it ends.
    fn bind(&mut self, slot: Slot) -> Identity;
    /// Lets it skip the lock at its steps, or stops that.
    fn set_free(&mut self, is_free: bool);
    /// Whose code runs on it.
    fn caller_kind(&self) -> CallerKind;
    /// The call that it is being served.
    fn site(&self) -> CallSite;

    // What threads read without the lock.

    fn publish_mode(&self, mode: Mode);
    fn publish_time(&self, time: Nanos);
    /// The holder, unless it is outranked.
    fn publish_runner(&self, runner: Option<Slot>);
    /// The holder's steps until its next demotion.
    fn steps_left(&self) -> u32;
    fn set_steps_left(&self, steps: u32);
    /// How many HSA calls holders have made.
    fn calls(&self) -> u64;
    /// Moves the C library's clocks, and not the runtime's.
    fn add_host_time(&self, span: Duration);

    // Sleeping. These let go of the lock.

    /// Unparks `next`, which takes the caller's place, and sleeps until `own` is unparked.
    fn park(&mut self, own: &Parker, next: Option<Successor>, is_timed: bool) -> Parked;
    /// Sleeps for a span, and lets signal handlers run.
    fn pause(&mut self, span: Duration);
    /// Waits until a thread that is ending has gone.
    fn await_exit(&mut self, thread: ThreadId);

    // The host's clocks.

    fn now(&self) -> Duration;
    /// The clock that ROCr's timestamps follow.
    fn boot_time(&self) -> Nanos;
    fn cpu_time(&self, thread: ThreadId) -> Duration;
    /// How often the process has touched a page for the first time.
    fn page_faults(&self) -> u64;

    // Other threads and processes.

    fn unpark(&self, parker: &Parker);
    /// Every thread but the watchdog and the like, in the order of creation, if that can be known.
    fn all_threads(&self) -> Option<Vec<ThreadId>>;
    fn activity(&self, thread: ThreadId) -> Activity;
    /// `None` for the main thread.
    fn thread_name(&self, thread: ThreadId) -> Option<Vec<u8>>;
    /// Has a running thread pass its registers to [`Scheduler::sampled`](super::Scheduler::sampled).
    fn request_sample(&self, thread: ThreadId);
    /// Whether the word at an address is still `word`, or is no longer mapped.
    fn still_holds(&self, address: usize, word: u32) -> bool;
    /// The thread that holds the mutex at an address, for which another waits.
    fn mutex_owner(&self, address: usize) -> Option<ThreadId>;
    /// Whether another process may have this address's memory mapped.
    fn is_shared(&self, address: usize) -> bool;
    fn parties(&self) -> Parties;
    /// Starts a thread that [enters](super::Scheduler::enter) a slot, and [runs the handlers](super::Scheduler::run_handlers).
    fn start_handler_thread(&mut self, slot: Slot);
    /// Starts the watchdog's thread, or ends its sleep.
    fn alert_watchdog(&mut self);

    // The model's effects.

    /// Calls a handler without the lock, and tells whether it wants to stay registered.
    fn call_handler(&mut self, handler: &ReadyHandler) -> Result<bool>;
    /// Acts on a notice, and gives the part of that which is for the handler thread.
    fn act_on(scheduler: &mut super::Scheduler<Self>, notice: Notice) -> Option<Handler>
    where
        Self: Sized;
    /// The model's [due kernel](hsalab_mock_model::Model::due_kernel).
    fn due_kernel(&mut self) -> Option<Execution>;
    /// Interprets one slice of a kernel, and gives the signals that it has changed too.
    fn run_slice(&mut self, kernel: &mut Execution) -> (std::result::Result<Progress, Fault>, Vec<SignalId>);

    // The end of a run.

    fn flush_truth(&mut self);
    /// Ends the program if the calling thread has failed a misuse check.
    fn end_if_failed(&mut self);
    /// Whether the user wants a deadlocked program left alone.
    fn leaves_deadlocks(&self) -> bool;
    /// Has another thread end the program with a diagnosis.
    fn end_in_deadlock(&mut self, diagnosis: String);
}
