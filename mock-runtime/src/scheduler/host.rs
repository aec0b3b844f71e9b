//! What the scheduler needs of the operating system and of the program. Tests give it a fake one.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use hsalab_formats::ThreadId;
use hsalab_isa::{Fault, Progress};
use hsalab_mock_model::kernels::Execution;
use hsalab_mock_model::{
    CallSite, CallerKind, Handler, HostMemory, Nanos, Notice, ReadyHandler, Result, SignalId,
};

use super::{Role, State};

/// What a thread is doing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Activity {
    /// That includes waiting for the runtime's lock, and any state that cannot be read.
    Running,
    /// Asleep outside the runtime, until time passes or input comes.
    Sleeping,
    /// Asleep outside the runtime on the futex at this address, until another thread acts.
    Blocked(usize),
    /// Asleep in the runtime.
    Waiting,
    Gone,
}

/// What a thread can sleep for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Wakeup {
    /// A wait is satisfied, or there is a new event to run.
    Waiters,
    /// A turn has ended, or a queue's intercept handlers are free.
    Turns,
    Handlers,
    Pacer,
    Watchdog,
}

/// One of the runtime's own threads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Service {
    Handlers,
    Watchdog,
    Pacer,
}

/// The runtime's lock as one thread holds it, and that thread's view of the process.
///
/// A method that returns a `Result` lets go of the lock for a while, and fails if the runtime is shut down meanwhile.
pub(crate) trait Host {
    type Memory: HostMemory;

    fn state(&self) -> &State<Self::Memory>;
    fn state_mut(&mut self) -> &mut State<Self::Memory>;

    // The calling thread.

    fn thread(&self) -> ThreadId;
    fn role(&self) -> Role;
    fn set_role(&mut self, role: Role);
    /// Makes it active and gives its id, unless it runs the handlers.
    fn activate(&mut self) -> Option<ThreadId>;
    /// Whose code runs on it.
    fn caller_kind(&self) -> CallerKind;
    /// The call that it is being served.
    fn site(&self) -> CallSite;

    // Clocks.

    fn now(&self) -> Instant;
    /// The clock that ROCr's timestamps follow.
    fn boot_time(&self) -> Nanos;
    /// The processor time that the process has used.
    fn cpu_time(&self) -> Duration;
    fn thread_cpu_time(&self) -> Duration;
    /// How often the process has touched a page for the first time.
    fn page_faults(&self) -> u64;
    /// Shows the virtual time to threads that do not take the lock.
    fn publish_time(&self, time: Nanos);

    // Other threads.

    /// Every thread in the order of creation, if that can be known.
    fn all_threads(&self) -> Option<Vec<ThreadId>>;
    fn activity(&self, thread: ThreadId) -> Activity;
    /// The threads that tools or the runtime have started.
    fn tool_threads(&self) -> &BTreeSet<ThreadId>;
    /// Whether a tool has created a thread that has not run yet.
    fn is_a_tool_thread_starting(&self) -> bool;
    /// `None` for the main thread.
    fn thread_name(&self, thread: ThreadId) -> Option<Vec<u8>>;
    /// Whether a timer is set, or another process can wake one of these futexes.
    fn may_be_woken_from_outside(&self, futexes: &[usize]) -> bool;

    /// Sleeps until a wakeup or for `limit`. It may also return early for no reason.
    fn sleep(&mut self, wakeup: Wakeup, limit: Duration) -> Result;
    /// Sleeps for a span, whatever happens.
    fn pause(&mut self, span: Duration) -> Result;
    fn notify(&mut self, wakeup: Wakeup);
    /// Starts a thread that calls [`Scheduler::serve`](super::Scheduler::serve).
    fn start(&mut self, service: Service);

    // The model's effects.

    /// Calls a handler, and tells whether it wants to stay registered.
    fn call_handler(&mut self, handler: &ReadyHandler) -> Result<bool>;
    /// Acts on a notice, and gives the part of that which is for the handler thread.
    fn act_on(&mut self, notice: Notice) -> Option<Handler>;
    /// The model's [due kernel](hsalab_mock_model::Model::due_kernel).
    fn due_kernel(&mut self) -> Option<Execution>;
    /// Interprets one slice of a kernel, and gives the signals that it has changed too.
    fn run_slice(&mut self, kernel: &mut Execution) -> (std::result::Result<Progress, Fault>, Vec<SignalId>);

    // The end of a run.

    fn flush_truth(&mut self) -> Result;
    /// Ends the program if the calling thread has failed a misuse check.
    fn end_if_failed(&mut self);
    /// Whether the user wants a deadlocked program left alone.
    fn leaves_deadlocks(&self) -> bool;
    /// Ends the program with a diagnosis.
    fn end_in_deadlock(&mut self, diagnosis: String) -> Result;
}
