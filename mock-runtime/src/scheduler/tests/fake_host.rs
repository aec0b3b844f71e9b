//! A host with a fake clock, on which one real thread plays all the program's and the watchdog.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, VecDeque};
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use hsalab_formats::ThreadId;
use hsalab_formats::truth::{EscapeReason, Record};
use hsalab_isa::{Fault, Progress};
use hsalab_mock_config::Machine;
use hsalab_mock_model::fake::{self, FakeLog, FakeMemory, Program};
use hsalab_mock_model::host_memory::SignalMemory;
use hsalab_mock_model::kernels::Execution;
use hsalab_mock_model::*;

use crate::scheduler::*;

pub(super) const MAIN: ThreadId = ThreadId(1);
const WATCHDOG: ThreadId = ThreadId(999);

/// Every piece of work ends exactly 10 µs after it may start, and a call takes 1 µs.
const COSTS: &str = "[costs]\njitter = 0\ncall = '1us'\nlatency = 0\ngap = 0\nbarrier = '10us'\nhandler = 0\n\
                     [costs.kernels]\n'*' = '10us'";

pub(super) type Fake = Scheduler<FakeHost>;
type Script = Box<dyn FnOnce(&mut Fake)>;

pub(super) fn millis(count: u64) -> Duration {
    Duration::from_millis(count)
}

/// Leaves a sleep that nothing has ended.
struct StillParked;

/// The world is taken out while another thread acts on it.
pub(super) struct FakeHost(Option<Box<World>>);

pub(super) struct World {
    state: State<FakeMemory>,
    log: Arc<FakeLog>,
    watchdog: Watchdog,
    me: ThreadId,
    slots: BTreeMap<ThreadId, Slot>,
    /// What threads do once they are given the baton.
    scripts: BTreeMap<Slot, (ThreadId, Script)>,
    /// Whether the caller is a script's, which stays where it is once it sleeps.
    is_in_script: bool,
    steps_left: Cell<u32>,
    sample_wanted: RefCell<Option<ThreadId>>,
    /// The host's time since the start, and when a test stops waiting.
    pub(super) elapsed: Duration,
    pub(super) limit: Duration,
    pub(super) calls: u64,
    pub(super) threads: BTreeMap<ThreadId, Activity>,
    /// The registers of a running thread, from the number of the sample.
    pub(super) registers: fn(u64) -> Sample,
    samples: u64,
    /// Whether the program keeps touching new memory.
    pub(super) is_paging: bool,
    pub(super) parties: Parties,
    /// How each slice of any kernel ends. After the last, a kernel is done.
    pub(super) slices: VecDeque<Progress>,
    pub(super) diagnosis: Option<String>,
}

impl std::ops::Deref for FakeHost {
    type Target = World;

    fn deref(&self) -> &World {
        self.0.as_ref().unwrap()
    }
}

impl std::ops::DerefMut for FakeHost {
    fn deref_mut(&mut self) -> &mut World {
        self.0.as_mut().unwrap()
    }
}

impl Fake {
    /// A runtime that the main thread has just initialised. That thread is the caller.
    pub(super) fn start() -> Self {
        Self::start_with(|_| {})
    }

    pub(super) fn start_with(change: impl FnOnce(&mut Machine)) -> Self {
        let (mut machine, log) = (fake::machine(0, COSTS), Arc::new(FakeLog::default()));
        change(&mut machine);
        let world = World {
            state: State::new(),
            log: log.clone(),
            watchdog: Watchdog::default(),
            me: MAIN,
            slots: BTreeMap::new(),
            scripts: BTreeMap::new(),
            is_in_script: false,
            steps_left: Cell::new(0),
            sample_wanted: RefCell::new(None),
            elapsed: Duration::ZERO,
            limit: Duration::from_secs(20),
            calls: 1,
            threads: BTreeMap::from([(MAIN, Activity::Running)]),
            registers: |number| Sample { words: [number; 32], ..Sample::default() },
            samples: 0,
            is_paging: false,
            parties: Parties::default(),
            slices: VecDeque::new(),
            diagnosis: None,
        };
        let mut scheduler = Self { host: FakeHost(Some(Box::new(world))) };
        scheduler.configure(&machine);
        scheduler.claim();
        scheduler.host.calls += 1;
        scheduler.install(Model::new(
            Arc::new(Process::new(machine, log)),
            FakeMemory::default(),
            Nanos::START,
        ));
        scheduler
    }

    /// Starts a thread that runs `script` once it has the baton. If that returns, the thread goes on as `then`.
    pub(super) fn spawn(
        &mut self,
        role: Role,
        then: Activity,
        script: impl FnOnce(&mut Self) + 'static,
    ) -> ThreadId {
        let (slot, thread) = (self.expect_thread(role), ThreadId(self.host.threads.len() as u32 + 1));
        // A real thread starts at once, and waits for the baton.
        self.threads_mut()[slot].id = Some(thread);
        let script = move |fake: &mut Self| {
            fake.enter(slot);
            script(fake);
            fake.host.threads.insert(thread, then);
            if then == Activity::Gone {
                fake.leave();
            }
        };
        self.host.threads.insert(thread, Activity::Running);
        self.host.scripts.insert(slot, (thread, Box::new(script)));
        thread
    }

    /// Runs code that may sleep for ever, and gives `None` if it has not returned by the limit or the diagnosis.
    pub(super) fn unless_stuck<T>(&mut self, code: impl FnOnce(&mut Self) -> T) -> Option<T> {
        catch_unwind(AssertUnwindSafe(|| code(self)))
            .map_or_else(|cause| if cause.is::<StillParked>() { None } else { resume_unwind(cause) }, Some)
    }

    /// Lets the host's time pass while the caller does `activity` outside the runtime.
    pub(super) fn stay(&mut self, activity: Activity, span: Duration) {
        let (me, end) = (self.host.me, self.host.elapsed + span);
        self.host.threads.insert(me, activity);
        while self.host.elapsed < end {
            self.run_others(end);
        }
        self.host.threads.insert(me, Activity::Running);
    }

    /// Runs the script of the holder if it has one, and else one look of the watchdog and its sleep.
    fn run_others(&mut self, end: Duration) {
        let (me, holder) = (self.host.me, self.state().baton.holder);
        let was_in_script = std::mem::replace(&mut self.host.is_in_script, true);
        if let Some((thread, script)) = holder.and_then(|holder| self.host.scripts.remove(&holder)) {
            self.host.me = thread;
            self.unless_stuck(script);
        } else if let Some(thread) = self.host.sample_wanted.take() {
            (self.host.me, self.host.samples) = (thread, self.host.samples + 1);
            let activity = self.host.activity(thread);
            self.unless_stuck(|fake| fake.sampled((fake.host.registers)(fake.host.samples)));
            self.host.threads.insert(thread, activity);
        } else {
            self.host.me = WATCHDOG;
            let mut watchdog = std::mem::take(&mut self.host.watchdog);
            let (before, sleep) = (self.state().progress, watchdog.look(self).unwrap());
            self.host.watchdog = watchdog;
            if self.state().progress == before && self.state().baton.holder == holder {
                self.host.elapsed = (self.host.elapsed + sleep).min(end);
            }
        }
        (self.host.me, self.host.is_in_script) = (me, was_in_script);
    }

    /// Submits a barrier packet on a new queue, and gives its completion signal.
    pub(super) fn submit_barrier(&mut self, after: &[SignalId]) -> SignalId {
        let (signal, queue) = (self.new_signal(1), self.new_queue(64));
        let packet = fake::barrier(self.memory(), after, signal);
        self.submit(queue, packet);
        self.perform_effects();
        signal
    }

    /// The same for a kernel.
    pub(super) fn submit_kernel(&mut self) -> SignalId {
        let (signal, queue, [mut kernel, _]) = (self.new_signal(1), self.new_queue(64), self.load_kernels());
        kernel.completion_signal = self.memory().signal_handle(signal);
        self.submit(queue, kernel.into());
        self.perform_effects();
        signal
    }

    /// Waits until a signal is zero, and tells whether it is.
    pub(super) fn wait_for(&mut self, signal: SignalId, timeout: Option<Duration>) -> bool {
        let dependencies = [Dependency { signal, condition: Condition::ZERO }];
        let wait = self.begin_wait(&dependencies, Need::All, timeout).unwrap();
        self.finish_wait(wait).unwrap().is_some()
    }

    pub(super) fn sleep_for(&mut self, span: Duration) -> Woken {
        let deadline = self.deadline(Some(span));
        self.sleep(deadline)
    }

    pub(super) fn is_done(&self, signal: SignalId) -> bool {
        self.memory().value(signal) == 0
    }

    /// The virtual time since the start, in microseconds.
    pub(super) fn micros(&self) -> u64 {
        (self.now() - Nanos::START).0 / 1000
    }

    pub(super) fn escapes(&self) -> Vec<EscapeReason> {
        let reason =
            |record: &Record| if let Record::Escape(escape) = record { Some(escape.reason) } else { None };
        self.host.log.records().iter().filter_map(reason).collect()
    }
}

impl Host for FakeHost {
    type Memory = FakeMemory;

    fn state(&self) -> &State<FakeMemory> {
        &self.state
    }

    fn state_mut(&mut self) -> &mut State<FakeMemory> {
        &mut self.state
    }

    fn check_alive(&self) -> Result {
        self.state.model.as_ref().map(drop).ok_or(Status::HSA_STATUS_ERROR_NOT_INITIALIZED)
    }

    fn thread(&self) -> ThreadId {
        self.me
    }

    fn slot(&self) -> Option<Slot> {
        self.slots.get(&self.me).copied()
    }

    fn bind(&mut self, slot: Slot) -> Identity {
        let id = self.me;
        self.slots.insert(id, slot);
        Identity { id, handle: id.0 as usize }
    }

    fn set_free(&mut self, _: bool) {}

    fn caller_kind(&self) -> CallerKind {
        CallerKind::Application
    }

    fn site(&self) -> CallSite {
        fake::site()
    }

    fn publish_mode(&self, _: Mode) {}

    fn publish_time(&self, _: Nanos) {}

    fn publish_runner(&self, _: Option<Slot>) {}

    fn steps_left(&self) -> u32 {
        self.steps_left.get()
    }

    fn set_steps_left(&self, steps: u32) {
        self.steps_left.set(steps);
    }

    fn calls(&self) -> u64 {
        self.calls
    }

    fn add_host_time(&self, _: Duration) {}

    fn park(&mut self, own: &Parker, next: Option<Successor>, _: bool) -> Parked {
        let (seen, me) = (own.load(Relaxed), self.me);
        next.inspect(|next| self.unpark(&next.parker));
        self.threads.insert(me, Activity::Blocked(own.as_ptr().addr()));
        let mut others = Scheduler { host: Self(self.0.take()) };
        while own.load(Relaxed) == seen
            && !others.host.is_in_script
            && others.host.elapsed < others.host.limit
            && others.host.diagnosis.is_none()
        {
            others.run_others(others.host.limit);
        }
        *self = others.host;
        if own.load(Relaxed) == seen {
            resume_unwind(Box::new(StillParked));
        }
        self.threads.insert(me, Activity::Running);
        Parked::Unparked
    }

    fn pause(&mut self, span: Duration) {
        self.elapsed += span;
    }

    fn await_exit(&mut self, _: ThreadId) {}

    fn now(&self) -> Duration {
        Duration::from_secs(1) + self.elapsed
    }

    fn boot_time(&self) -> Nanos {
        Nanos::START + self.elapsed.into()
    }

    /// A running thread has a processor to itself.
    fn cpu_time(&self, _: ThreadId) -> Duration {
        self.elapsed
    }

    fn page_faults(&self) -> u64 {
        if self.is_paging { self.elapsed.as_micros() as u64 } else { 0 }
    }

    fn unpark(&self, parker: &Parker) {
        parker.fetch_add(1, Relaxed);
    }

    fn all_threads(&self) -> Option<Vec<ThreadId>> {
        Some(self.threads.keys().copied().collect())
    }

    fn activity(&self, thread: ThreadId) -> Activity {
        self.threads.get(&thread).copied().unwrap_or(Activity::Gone)
    }

    fn thread_name(&self, thread: ThreadId) -> Option<Vec<u8>> {
        (thread != MAIN).then(|| b"worker".into())
    }

    fn request_sample(&self, thread: ThreadId) {
        self.sample_wanted.replace(Some(thread));
    }

    fn still_holds(&self, _: usize, _: u32) -> bool {
        true
    }

    fn mutex_owner(&self, _: usize) -> Option<ThreadId> {
        Some(MAIN)
    }

    fn is_shared(&self, _: usize) -> bool {
        false
    }

    fn parties(&self) -> Parties {
        self.parties
    }

    fn start_handler_thread(&mut self, slot: Slot) {
        let thread = ThreadId(self.threads.len() as u32 + 1);
        self.threads.insert(thread, Activity::Running);
        let script = move |fake: &mut Fake| {
            fake.enter(slot);
            _ = fake.run_handlers();
        };
        self.scripts.insert(slot, (thread, Box::new(script)));
    }

    fn alert_watchdog(&mut self) {}

    fn call_handler(&mut self, ready: &ReadyHandler) -> Result<bool> {
        Ok((ready.handler.callback)(ready.value))
    }

    fn act_on(_: &mut Fake, _: Notice) -> Option<Handler> {
        panic!("no work in these tests goes wrong")
    }

    fn due_kernel(&mut self) -> Option<Execution> {
        self.state.model.as_mut()?.due_kernel(|_| true)
    }

    fn run_slice(&mut self, _: &mut Execution) -> (std::result::Result<Progress, Fault>, Vec<SignalId>) {
        (Ok(self.slices.pop_front().unwrap_or(Progress::Done)), Vec::new())
    }

    fn flush_truth(&mut self) {}

    fn end_if_failed(&mut self) {}

    fn leaves_deadlocks(&self) -> bool {
        false
    }

    fn end_in_deadlock(&mut self, diagnosis: String) {
        self.diagnosis = Some(diagnosis);
    }
}
