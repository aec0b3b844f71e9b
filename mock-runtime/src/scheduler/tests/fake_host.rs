//! A host with a fake clock, and other threads whose states a test sets.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;
use std::time::{Duration, Instant};

use hsalab_formats::ThreadId;
use hsalab_formats::truth::Record;
use hsalab_isa::{Fault, Progress};
use hsalab_mock_config::Clock;
use hsalab_mock_model::fake::{self, FakeLog, FakeMemory, Program};
use hsalab_mock_model::host_memory::SignalMemory;
use hsalab_mock_model::kernels::Execution;
use hsalab_mock_model::*;

use crate::scheduler::{Activity, Cause, Host, Role, Scheduler, Service, State, Wakeup};

pub(super) const MAIN: ThreadId = ThreadId(1);
pub(super) const OTHER: ThreadId = ThreadId(2);
pub(super) const SERVICE: ThreadId = ThreadId(9);
pub(super) const BLOCKED: Activity = Activity::Blocked(0x1000);

/// Every piece of work ends exactly 10 µs after it may start, and a call takes 1 µs.
const COSTS: &str = "[costs]\njitter = 0\ncall = '1us'\nlatency = 0\ngap = 0\nbarrier = '10us'\nhandler = 0\n\
                     [costs.kernels]\n'*' = '10us'";

pub(super) type Fake = Scheduler<FakeHost>;
type Action = Box<dyn FnOnce(&mut Fake)>;

pub(super) fn millis(count: u64) -> Duration {
    Duration::from_millis(count)
}

/// The world is taken out while another thread acts on it.
pub(super) struct FakeHost(Option<Box<World>>);

pub(super) struct World {
    state: State<FakeMemory>,
    log: Arc<FakeLog>,
    start: Instant,
    me: ThreadId,
    roles: BTreeMap<ThreadId, Role>,
    /// What other threads do, each at a time. It ends the sleep in progress.
    script: VecDeque<(Duration, ThreadId, Action)>,
    /// The host's time since the start.
    pub(super) elapsed: Duration,
    /// A sleep past this time ends in a shutdown.
    pub(super) shutdown_at: Duration,
    pub(super) threads: BTreeMap<ThreadId, Activity>,
    pub(super) tool_threads: BTreeSet<ThreadId>,
    /// Whether the program keeps touching new memory.
    pub(super) is_paging: bool,
    pub(super) has_timer: bool,
    pub(super) started: Vec<Service>,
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
        Self::start_on(Clock::Virtual)
    }

    pub(super) fn start_on(clock: Clock) -> Self {
        let (mut machine, log) = (fake::machine(0, COSTS), Arc::new(FakeLog::default()));
        machine.clock = clock;
        let process = Arc::new(Process::new(machine, log.clone()));
        let world = World {
            state: State::new(Model::new(process, FakeMemory::default(), Nanos::START)),
            log,
            start: Instant::now(),
            me: MAIN,
            roles: BTreeMap::new(),
            script: VecDeque::new(),
            elapsed: Duration::ZERO,
            shutdown_at: Duration::from_secs(60),
            threads: BTreeMap::from([(MAIN, Activity::Running)]),
            tool_threads: BTreeSet::from([SERVICE]),
            is_paging: false,
            has_timer: false,
            started: Vec::new(),
            slices: VecDeque::new(),
            diagnosis: None,
        };
        let mut scheduler = Self { host: FakeHost(Some(Box::new(world))) };
        scheduler.activate_caller();
        scheduler
    }

    /// Makes another thread the caller, and leaves the present one doing `activity`.
    pub(super) fn switch_to(&mut self, thread: ThreadId, activity: Activity) {
        let earlier = std::mem::replace(&mut self.host.me, thread);
        self.host.threads.extend([(earlier, activity), (thread, Activity::Running)]);
    }

    /// Has a thread act once the host's clock has reached a time, while the caller sleeps.
    pub(super) fn at(&mut self, time: Duration, thread: ThreadId, action: impl FnOnce(&mut Self) + 'static) {
        self.host.script.push_back((time, thread, Box::new(action)));
    }

    /// Runs the watchdog until the host's clock shows `end`, while the caller does `activity`.
    pub(super) fn watchdog_until(&mut self, end: Duration, activity: Activity) {
        self.switch_to(SERVICE, activity);
        self.host.shutdown_at = end;
        assert!(self.serve(Service::Watchdog).is_err());
    }

    /// Submits a barrier packet on a new queue, and gives its completion signal.
    pub(super) fn submit_barrier(&mut self, after: &[SignalId]) -> SignalId {
        let (signal, queue) = (self.new_signal(1), self.new_queue(64));
        let packet = fake::barrier(self.memory(), after, signal);
        self.submit(queue, packet);
        self.perform_effects(Cause::Application);
        signal
    }

    /// The same for a kernel.
    pub(super) fn submit_kernel(&mut self) -> SignalId {
        let (signal, queue, [mut kernel, _]) = (self.new_signal(1), self.new_queue(64), self.load_kernels());
        kernel.completion_signal = self.memory().signal_handle(signal);
        self.submit(queue, kernel.into());
        self.perform_effects(Cause::Application);
        signal
    }

    /// Waits until a signal is zero, and tells whether it is.
    pub(super) fn wait_for(&mut self, signal: SignalId, timeout: Option<Duration>) -> Result<bool> {
        let dependencies = [Dependency { signal, condition: Condition::ZERO }];
        let wait = self.begin_wait(&dependencies, Need::All, timeout.map(Nanos::from));
        self.finish_wait(wait).map(|values| values.is_some())
    }

    pub(super) fn is_done(&self, signal: SignalId) -> bool {
        self.memory().value(signal) == 0
    }

    /// The virtual time since the start, in microseconds.
    pub(super) fn micros(&self) -> u64 {
        (self.now() - Nanos::START).0 / 1000
    }

    pub(super) fn rescues(&self) -> usize {
        self.host.log.records().iter().filter(|record| matches!(record, Record::Rescue(_))).count()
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

    fn thread(&self) -> ThreadId {
        self.me
    }

    fn role(&self) -> Role {
        self.roles.get(&self.me).copied().unwrap_or(Role::Passive)
    }

    fn set_role(&mut self, role: Role) {
        let me = self.me;
        self.roles.insert(me, role);
    }

    fn activate(&mut self) -> Option<ThreadId> {
        self.set_role(Role::Active);
        Some(self.me)
    }

    fn caller_kind(&self) -> CallerKind {
        if self.tool_threads.contains(&self.me) { CallerKind::Tool } else { CallerKind::Application }
    }

    fn site(&self) -> CallSite {
        fake::site()
    }

    fn now(&self) -> Instant {
        self.start + self.elapsed
    }

    fn boot_time(&self) -> Nanos {
        Nanos::START + self.elapsed.into()
    }

    /// A running thread has a processor to itself.
    fn cpu_time(&self) -> Duration {
        self.elapsed
    }

    fn thread_cpu_time(&self) -> Duration {
        Duration::ZERO
    }

    fn page_faults(&self) -> u64 {
        if self.is_paging { self.elapsed.as_micros() as u64 } else { 0 }
    }

    fn publish_time(&self, _: Nanos) {}

    fn all_threads(&self) -> Option<Vec<ThreadId>> {
        Some(self.threads.keys().copied().collect())
    }

    fn activity(&self, thread: ThreadId) -> Activity {
        self.threads.get(&thread).copied().unwrap_or(Activity::Gone)
    }

    fn tool_threads(&self) -> &BTreeSet<ThreadId> {
        &self.tool_threads
    }

    fn is_a_tool_thread_starting(&self) -> bool {
        false
    }

    fn thread_name(&self, thread: ThreadId) -> Option<Vec<u8>> {
        (thread != MAIN).then(|| b"worker".into())
    }

    fn may_be_woken_from_outside(&self, _: &[usize]) -> bool {
        self.has_timer
    }

    fn sleep(&mut self, _: Wakeup, limit: Duration) -> Result {
        let end = self.elapsed.saturating_add(limit);
        if let Some((time, thread, action)) = self.script.pop_front_if(|(time, ..)| *time <= end) {
            let (sleeper, mut other) = (self.me, Scheduler { host: Self(self.0.take()) });
            other.host.elapsed = other.host.elapsed.max(time);
            other.switch_to(thread, Activity::Waiting);
            action(&mut other);
            *self = other.host;
            self.me = sleeper;
            self.threads.insert(sleeper, Activity::Running);
            return Ok(());
        }
        self.elapsed = end.min(self.shutdown_at);
        if end > self.shutdown_at { Err(Status::HSA_STATUS_ERROR_NOT_INITIALIZED) } else { Ok(()) }
    }

    fn pause(&mut self, span: Duration) -> Result {
        self.sleep(Wakeup::Turns, span)
    }

    fn notify(&mut self, _: Wakeup) {}

    fn start(&mut self, service: Service) {
        self.started.push(service);
    }

    fn call_handler(&mut self, ready: &ReadyHandler) -> Result<bool> {
        Ok((ready.handler.callback)(ready.value))
    }

    fn act_on(&mut self, _: Notice) -> Option<Handler> {
        panic!("no work in these tests goes wrong")
    }

    fn due_kernel(&mut self) -> Option<Execution> {
        self.state.model.due_kernel(|_| true)
    }

    fn run_slice(&mut self, _: &mut Execution) -> (std::result::Result<Progress, Fault>, Vec<SignalId>) {
        (Ok(self.slices.pop_front().unwrap_or(Progress::Done)), Vec::new())
    }

    fn flush_truth(&mut self) -> Result {
        Ok(())
    }

    fn end_if_failed(&mut self) {}

    fn leaves_deadlocks(&self) -> bool {
        false
    }

    fn end_in_deadlock(&mut self, diagnosis: String) -> Result {
        self.diagnosis = Some(diagnosis);
        self.shutdown_at = self.elapsed;
        Err(Status::HSA_STATUS_ERROR_NOT_INITIALIZED)
    }
}
