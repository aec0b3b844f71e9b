//! The scheduler's view of the real process.

use std::collections::BTreeSet;
use std::ffi::c_int;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use hsalab_formats::ThreadId;
use hsalab_formats::truth::EndReason;
use hsalab_isa::{Fault, Progress};
use hsalab_mock_model::kernels::Execution;
use hsalab_mock_model::{CallSite, CallerKind, Handler, Nanos, Notice, ReadyHandler, Result, SignalId};
use hsalab_os::process::{Exit, flush_stdout};

use super::lock::{self, Guard};
use super::{Runtime, notices};
use crate::host::memory::ProcessMemory;
use crate::host::outside_wakers;
use crate::host::threads::{self, ThreadState};
use crate::message;
use crate::process::{calling_thread, clock, end, truth_file};
use crate::scheduler::{Activity, Host, Role, Service, State, Wakeup};

/// With the value `hang`, a deadlocked program is left alone.
const DEADLOCK_VARIABLE: &str = "HSALAB_DEADLOCK";

const DEADLOCK_STATUS: c_int = 3;

impl Host for Guard {
    type Memory = ProcessMemory;

    #[inline]
    fn state(&self) -> &State<ProcessMemory> {
        &self.runtime().state
    }

    #[inline]
    fn state_mut(&mut self) -> &mut State<ProcessMemory> {
        &mut self.runtime_mut().state
    }

    #[inline]
    fn thread(&self) -> ThreadId {
        calling_thread::id()
    }

    #[inline]
    fn role(&self) -> Role {
        calling_thread::role()
    }

    fn set_role(&mut self, role: Role) {
        calling_thread::set_role(role);
    }

    #[inline]
    fn activate(&mut self) -> Option<ThreadId> {
        calling_thread::activate()
    }

    fn caller_kind(&self) -> CallerKind {
        calling_thread::caller_kind()
    }

    fn site(&self) -> CallSite {
        calling_thread::site()
    }

    fn now(&self) -> Instant {
        Instant::now()
    }

    fn boot_time(&self) -> Nanos {
        clock::boot_time()
    }

    fn cpu_time(&self) -> Duration {
        threads::cpu_time()
    }

    fn thread_cpu_time(&self) -> Duration {
        threads::own_cpu_time()
    }

    fn page_faults(&self) -> u64 {
        threads::page_faults()
    }

    #[inline]
    fn publish_time(&self, time: Nanos) {
        clock::publish(time);
    }

    fn all_threads(&self) -> Option<Vec<ThreadId>> {
        threads::all()
    }

    fn activity(&self, thread: ThreadId) -> Activity {
        match threads::state(thread) {
            ThreadState::Running => Activity::Running,
            ThreadState::Futex { address, .. } if lock::is_lock(address) => Activity::Running,
            ThreadState::Futex { address, .. } if lock::is_wakeup(address) => Activity::Waiting,
            ThreadState::Futex { address, timed: false } => Activity::Blocked(address),
            ThreadState::Futex { timed: true, .. } | ThreadState::Sleeping => Activity::Sleeping,
            ThreadState::Gone => Activity::Gone,
        }
    }

    fn tool_threads(&self) -> &BTreeSet<ThreadId> {
        &self.shared().tool_threads
    }

    fn is_a_tool_thread_starting(&self) -> bool {
        lock::STARTING_TOOL_THREADS.load(Ordering::SeqCst) > 0
    }

    fn thread_name(&self, thread: ThreadId) -> Option<Vec<u8>> {
        (thread.0 != std::process::id()).then(|| threads::name(thread))
    }

    fn may_be_woken_from_outside(&self, futexes: &[usize]) -> bool {
        outside_wakers::a_timer_is_set() || futexes.iter().copied().any(outside_wakers::is_shared)
    }

    fn sleep(&mut self, wakeup: Wakeup, limit: Duration) -> Result {
        self.sleep_for(wakeup, limit)
    }

    fn pause(&mut self, span: Duration) -> Result {
        self.unlocked(|| hsalab_os::time::pause(span))
    }

    fn notify(&mut self, wakeup: Wakeup) {
        self.wake_sleepers(wakeup);
    }

    fn start(&mut self, service: Service) {
        let name = match service {
            Service::Handlers => "hsalab-handlers",
            Service::Watchdog => "hsalab-watchdog",
            Service::Pacer => "hsalab-pacer",
        };
        self.spawn(name, move |mut runtime| {
            if service == Service::Watchdog {
                let exit = runtime.host.unlocked(Exit::find)?;
                runtime.host.runtime_mut().exit = Some(exit);
            }
            runtime.serve(service)
        });
    }

    fn call_handler(&mut self, ReadyHandler { handler, value, .. }: &ReadyHandler) -> Result<bool> {
        self.unlocked(|| calling_thread::act_as(handler.owner, || (handler.callback)(*value)))
    }

    fn act_on(&mut self, notice: Notice) -> Option<Handler> {
        notices::act_on(self, notice)
    }

    #[inline]
    fn due_kernel(&mut self) -> Option<Execution> {
        let Runtime { state, interpreter, .. } = self.runtime_mut();
        state.model.due_kernel(|gpu| interpreter.prepare(gpu))
    }

    fn run_slice(&mut self, kernel: &mut Execution) -> (std::result::Result<Progress, Fault>, Vec<SignalId>) {
        let Runtime { state, interpreter, .. } = self.runtime_mut();
        let (progress, changed) = interpreter.run_slice(&state.model, kernel);
        // After an error the program is likely to abort, which would lose what the kernel has printed.
        (progress.inspect_err(|_| flush_stdout()), changed)
    }

    fn flush_truth(&mut self) -> Result {
        self.unlocked(truth_file::flush)
    }

    fn end_if_failed(&mut self) {
        if end::has_failed() {
            // A tracer makes calls while it saves its records. This does not return.
            _ = self.unlocked(end::end_if_failed);
        }
    }

    fn leaves_deadlocks(&self) -> bool {
        let value = std::env::var_os(DEADLOCK_VARIABLE).unwrap_or_default();
        match value.to_string_lossy().trim().to_lowercase().as_str() {
            "" | "stop" => false,
            "hang" => true,
            _ => {
                message::say(format_args!(
                    "{DEADLOCK_VARIABLE}: {value:?} is ignored; choose from stop, hang"
                ));
                false
            }
        }
    }

    fn end_in_deadlock(&mut self, diagnosis: String) -> Result {
        let exit = self.runtime_mut().exit.take().unwrap_or_else(Exit::find);
        let last_words = format!("{diagnosis}\n  replay: {}", end::replay_command());
        self.unlocked(|| end::give_up(last_words, EndReason::Stall, &exit, DEADLOCK_STATUS))
    }
}
