//! The scheduler's view of the real process.

use std::ffi::c_void;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use hsalab_formats::ThreadId;
use hsalab_isa::{Cause, Fault, Progress};
use hsalab_mock_config::{Clock, Machine};
use hsalab_mock_model::kernels::Execution;
use hsalab_mock_model::{CallSite, CallerKind, Handler, Nanos, Notice, ReadyHandler, Result, SignalId};
use hsalab_os::process::{Exit, flush_stdout};
use hsalab_os::thread_exit::AtThreadExit;
use hsalab_os::{long_jump, pages, time};

use super::lock::{self, Guard, Locked, Shared};
use super::steps::{self, CALLS, IS_SEEDED, RUNNER, STEPS_LEFT};
use super::{fork, notices, own_threads};
use crate::host::memory::ProcessMemory;
use crate::host::same_core::SameCore;
use crate::host::threads::{self, ThreadState};
use crate::host::{c_library, futex, lacks, outside_wakers, sampling};
use crate::message;
use crate::process::calling_thread::{self, CallingThread};
use crate::process::{clock, end, host_clocks, sdk, truth_file};
use crate::scheduler::limits::EXIT_LASTS;
use crate::scheduler::{
    Activity, Host, Identity, Mode, Parked, Parker, Parties, Sample, Slot, State, Successor,
};

/// With the value `hang`, a deadlocked program is left alone.
const DEADLOCK_VARIABLE: &str = "HSALAB_DEADLOCK";

/// It is found early, since a deadlocked thread may hold the dynamic loader's lock.
static EXIT: OnceLock<Exit> = OnceLock::new();

/// Starts the scheduler, or gives it other settings.
pub(crate) fn start_scheduler(machine: &Machine) {
    EXIT.get_or_init(Exit::find);
    fork::watch();
    // It asks the dynamic loader, so not under the scheduler's lock.
    let shares_boot_clock = machine.clock == Clock::Virtual && sdk::may_read_boot_clock();
    steps::with_scheduler(|scheduler| {
        if shares_boot_clock && scheduler.mode() == Mode::Off {
            scheduler.move_clock(host_clocks::share_boot_clock());
        }
        scheduler.configure(machine);
    });
}

/// The C library runs a key's destructor again if that sets the key, up to four times. Other keys' destructors may take locks
/// and make calls, so the thread stays for as long as it can. Sanitizers use the fourth time.
const EXIT_ROUNDS: u8 = 3;

static AT_THREAD_EXIT: AtThreadExit = AtThreadExit::new(on_thread_exit);

extern "C" fn on_thread_exit(_: *mut c_void) {
    let thread = CallingThread::current();
    thread.exit_rounds.update(|rounds| rounds + 1);
    if thread.exit_rounds.get() < EXIT_ROUNDS {
        return AT_THREAD_EXIT.request();
    }
    steps::with_scheduler(Locked::leave);
    calling_thread::forget_slot();
    thread.is_exempt.set(true);
}

/// Runs in the handler of the signal that takes a sample.
fn on_sample(sample: &dyn Fn() -> Sample) {
    let thread = CallingThread::current();
    thread.was_sampled.set(true);
    if !thread.gate.is_closed() && !thread.is_exempt.get() {
        steps::with_scheduler(|scheduler| scheduler.sampled(sample()));
    }
}

/// Runs code in which the thread sleeps without the lock, and lets the program's signal handlers run. Tells whether one had
/// been waiting.
fn with_open_gate(sleep: impl FnOnce()) -> bool {
    let gate = (!calling_thread::is_in_wrapper()).then(calling_thread::gate);
    let was_awaited = gate.is_some_and(|gate| gate.is_awaited());
    // A handler may jump out, and the thread then runs on.
    let on_leave = || {
        steps::with_scheduler(|scheduler| {
            let me = scheduler.claim();
            scheduler.note_awake(me);
            scheduler.host.shared_mut().waking = None;
        });
    };
    long_jump::watch(on_leave, || {
        let _open = gate.map(|gate| gate.open());
        if !was_awaited {
            sleep();
        }
    });
    was_awaited
}

impl Host for Guard {
    type Memory = ProcessMemory;

    #[inline]
    fn state(&self) -> &State<ProcessMemory> {
        &self.shared().state
    }

    #[inline]
    fn state_mut(&mut self) -> &mut State<ProcessMemory> {
        &mut self.shared_mut().state
    }

    #[inline]
    fn check_alive(&self) -> Result {
        self.is_alive()
    }

    #[inline]
    fn thread(&self) -> ThreadId {
        calling_thread::id()
    }

    #[inline]
    fn slot(&self) -> Option<Slot> {
        Some(CallingThread::current().slot.get()).filter(|&slot| slot != CallingThread::NO_SLOT).map(Slot)
    }

    fn bind(&mut self, slot: Slot) -> Identity {
        CallingThread::current().slot.set(slot.0);
        AT_THREAD_EXIT.request();
        // SAFETY: the call has no preconditions.
        Identity { id: calling_thread::id(), handle: unsafe { libc::pthread_self() } as usize }
    }

    #[inline]
    fn set_free(&mut self, is_free: bool) {
        CallingThread::current().is_free.set(is_free);
    }

    fn caller_kind(&self) -> CallerKind {
        calling_thread::caller_kind()
    }

    fn site(&self) -> CallSite {
        calling_thread::site()
    }

    fn publish_mode(&self, mode: Mode) {
        host_clocks::start();
        IS_SEEDED.store(mode == Mode::Seeded, Relaxed);
    }

    #[inline]
    fn publish_time(&self, time: Nanos) {
        clock::publish(time);
    }

    #[inline]
    fn publish_runner(&self, runner: Option<Slot>) {
        RUNNER.store(runner.map_or(0, |slot| slot.0), Relaxed);
    }

    fn steps_left(&self) -> u32 {
        STEPS_LEFT.load(Relaxed)
    }

    fn set_steps_left(&self, steps: u32) {
        STEPS_LEFT.store(steps, Relaxed);
    }

    fn calls(&self) -> u64 {
        CALLS.load(Relaxed)
    }

    fn add_host_time(&self, span: Duration) {
        host_clocks::add(span);
    }

    fn park(&mut self, own: &Parker, next: Option<Successor>, is_timed: bool) -> Parked {
        let (seen, thread, mut was_cut_short) = (own.load(Relaxed), CallingThread::current(), false);
        if let Some(Successor { parker, sleeper }) = &next {
            parker.fetch_add(1, Relaxed);
            // An earlier one must have its affinity back before that is read again.
            self.shared_mut().waking = None;
            self.shared_mut().waking = sleeper.and_then(SameCore::confine);
        }
        thread.was_sampled.set(false);
        let was_awaited = self.without_lock(|| {
            next.inspect(|next| futex::wake(&next.parker));
            with_open_gate(|| was_cut_short = futex::wait(own, seen, is_timed).is_err())
        });
        self.shared_mut().waking = None;
        if was_awaited || was_cut_short && !thread.was_sampled.get() {
            Parked::Interrupted
        } else {
            Parked::Unparked
        }
    }

    fn pause(&mut self, span: Duration) {
        self.without_lock(|| with_open_gate(|| futex::pause(span)));
    }

    fn await_exit(&mut self, thread: ThreadId) {
        self.without_lock(|| threads::await_exit(thread, EXIT_LASTS));
    }

    fn now(&self) -> Duration {
        time::host_now()
    }

    fn boot_time(&self) -> Nanos {
        clock::boot_time()
    }

    fn cpu_time(&self, thread: ThreadId) -> Duration {
        threads::cpu_time(thread)
    }

    fn page_faults(&self) -> u64 {
        threads::page_faults()
    }

    fn unpark(&self, parker: &Parker) {
        parker.fetch_add(1, Relaxed);
        futex::wake(parker);
    }

    fn all_threads(&self) -> Option<Vec<ThreadId>> {
        threads::all()
    }

    fn activity(&self, thread: ThreadId) -> Activity {
        let is_own_lock = |futex| {
            lock::is_lock(futex)
                || futex::is_pause(futex)
                || pages::is_in_zone(futex) && !self.state().is_parker(futex)
        };
        match threads::state(thread) {
            ThreadState::Running => Activity::Running,
            ThreadState::Futex { address, .. } if is_own_lock(address) => Activity::Running,
            ThreadState::Futex { address, .. } if self.state().is_parker(address) => {
                Activity::Blocked(address)
            }
            ThreadState::Futex { address, timed: false } => Activity::Blocked(address),
            ThreadState::Futex { timed: true, .. } | ThreadState::Sleeping => Activity::Sleeping,
            ThreadState::Gone => Activity::Gone,
        }
    }

    fn thread_name(&self, thread: ThreadId) -> Option<Vec<u8>> {
        (thread.0 != std::process::id()).then(|| threads::name(thread))
    }

    fn request_sample(&self, thread: ThreadId) {
        sampling::request(thread, on_sample);
    }

    fn still_holds(&self, address: usize, word: u32) -> bool {
        futex::still_holds(address, word)
    }

    fn mutex_owner(&self, address: usize) -> Option<ThreadId> {
        // SAFETY: a mutex for which a thread waits must not be freed.
        unsafe { c_library::mutex_owner(std::ptr::with_exposed_provenance(address)) }
    }

    fn is_shared(&self, address: usize) -> bool {
        outside_wakers::is_shared(address)
    }

    fn parties(&self) -> Parties {
        Parties {
            has_timer: outside_wakers::a_timer_is_set(),
            has_peers: outside_wakers::has_peers(),
            has_signal_handler: outside_wakers::has_signal_handler(),
        }
    }

    fn start_handler_thread(&mut self, slot: Slot) {
        self.spawn_handler_thread(slot);
    }

    fn alert_watchdog(&mut self) {
        if std::mem::replace(&mut self.shared_mut().has_watchdog, true) {
            self.wake_watchdog();
        } else {
            self.spawn_watchdog();
        }
    }

    fn call_handler(&mut self, ReadyHandler { handler, value, .. }: &ReadyHandler) -> Result<bool> {
        let sanitizing = self.shared_mut().state.model.as_mut().and_then(|model| model.sanitizing.as_mut());
        let watched = sanitizing.zip(handler.trigger).filter(|_| handler.owner == CallerKind::Application);
        let is_for_stream =
            watched.is_some_and(|(it, trigger)| it.begin_handler(calling_thread::id(), trigger.signal));
        let result = self.unlocked(|| calling_thread::act_as(handler.owner, || (handler.callback)(*value)));
        if is_for_stream && let Some(model) = &mut self.shared_mut().state.model {
            model.sanitizing.iter_mut().for_each(|it| it.end_for_stream(calling_thread::id(), true));
        }
        result
    }

    fn act_on(scheduler: &mut Locked, notice: Notice) -> Option<Handler> {
        notices::act_on(scheduler, notice)
    }

    #[inline]
    fn due_kernel(&mut self) -> Option<Execution> {
        let Shared { state, runtime, .. } = self.shared_mut();
        let interpreter = &mut runtime.as_mut()?.interpreter;
        state.model.as_mut()?.due_kernel(|gpu| {
            let can_run = interpreter.prepare(gpu);
            if !can_run {
                lacks::note(format_args!("the instructions of {}", gpu.name()));
            }
            can_run
        })
    }

    fn run_slice(&mut self, kernel: &mut Execution) -> (std::result::Result<Progress, Fault>, Vec<SignalId>) {
        let Shared { state, runtime, .. } = self.shared_mut();
        let (runtime, model) = runtime.as_mut().zip(state.model.as_mut()).expect("a kernel has a runtime");
        let (progress, changed) = runtime.interpreter.run_slice(model, kernel);
        if let Err(Fault { cause: Cause::Unsupported(what), .. }) = &progress {
            lacks::note(what);
        }
        // After an error the program is likely to abort, which would lose what the kernel has printed.
        (progress.inspect_err(|_| flush_stdout()), changed)
    }

    fn flush_truth(&mut self) {
        self.without_lock(truth_file::flush);
    }

    fn end_if_failed(&mut self) {
        if end::has_failed() {
            // A tracer makes calls while it saves its records. This does not return.
            self.shared_mut().state.stop_dispatching();
            self.without_lock(end::end_if_failed);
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

    fn end_in_deadlock(&mut self, diagnosis: String) {
        own_threads::spawn_ender(diagnosis, EXIT.get_or_init(Exit::find));
    }
}
