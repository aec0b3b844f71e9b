//! The thread that runs events for a program that waits outside HSA, and looks for deadlocks.
//!
//! It polls by the host's clock, but what it does depends only on the state of the program's threads, short
//! of the budget. Stepping by a timer would leak the host's speed into the trace.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use hsalab_formats::truth::Rescue;

use super::deadlock::Detector;
use super::kernels::RETRY_EVERY;
use super::lock::Bell;
use super::{Locked, Runtime, clock};
use crate::api::Result;
use crate::os::task;
use crate::sim::Nanos;
use crate::truth;

/// How long a program may keep work waiting without a call, and a thread may keep its turn.
pub(super) const BUDGET: Duration = Duration::from_secs(1);

/// How many budgets a program gets while it touches new memory. That is work rather than a spin, and HIP does about
/// a second of it to compile its built-in kernels for each device.
const BUDGETS_AT_WORK: u32 = 8;

const SHORTEST_SLEEP: Duration = Duration::from_millis(1);
const IDLE_SLEEP: Duration = Duration::from_millis(100);
const FLUSH_EVERY: Duration = Duration::from_millis(500);

/// A passive thread loops on the time, which it cannot move.
static CLOCK_IS_AWAITED: AtomicBool = AtomicBool::new(false);

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Watchdog {
    #[default]
    NotStarted,
    Watching,
    /// In a long sleep, since nothing is pending.
    Idle,
}

/// A stretch in which the clock has stood still.
struct Lull {
    clock: Nanos,
    /// A kernel that computes is no lull, though it takes no simulated time.
    kernel_advances: u64,
    /// Processor time while the program ran, and wall time while it slept.
    spent: Duration,
    wall: Instant,
    cpu: Duration,
    page_faults: u64,
}

impl Lull {
    fn begin(runtime: &Locked) -> Self {
        let (cpu, page_faults) = (task::cpu_time(), task::page_faults());
        let (clock, kernel_advances) = (runtime.sim.now(), runtime.executor.advances());
        Self { clock, kernel_advances, spent: Duration::ZERO, wall: Instant::now(), cpu, page_faults }
    }

    fn extend(&mut self, runtime: &Locked) {
        let next = Self::begin(runtime);
        let wall = next.wall - self.wall;
        let spent = match (runtime.a_mover_is_running(), runtime.is_resting()) {
            (true, _) if next.page_faults > self.page_faults => {
                wall.min(next.cpu - self.cpu) / BUDGETS_AT_WORK
            }
            (true, _) => wall.min(next.cpu - self.cpu),
            (false, true) => Duration::ZERO,
            (false, false) => wall,
        };
        *self = Self { spent: self.spent + spent, ..next };
    }
}

impl Locked {
    /// Has the watchdog watch, because there is work that the program may fail to run.
    pub(crate) fn alert_watchdog(&mut self) {
        match std::mem::replace(&mut self.watchdog, Watchdog::Watching) {
            Watchdog::NotStarted => self.spawn("hsalab-watchdog", watch),
            Watchdog::Idle => Bell::Watchdog.ring(),
            Watchdog::Watching => {}
        }
    }

    /// Makes sure that there is a watchdog, to look for a deadlock.
    pub(super) fn start_watchdog(&mut self) {
        if self.watchdog == Watchdog::NotStarted {
            self.alert_watchdog();
        }
    }

    /// Asks for the clock to move after a budget, even if no event is pending.
    pub(crate) fn await_clock(&mut self) {
        CLOCK_IS_AWAITED.store(true, Ordering::Relaxed);
        self.alert_watchdog();
    }

    fn needs_watching(&self) -> bool {
        !clock::follows_host()
            && (self.sim.next_event().is_some() || CLOCK_IS_AWAITED.load(Ordering::Relaxed))
    }

    fn rescue(&mut self) -> Result {
        let time = self.sim.now();
        self.rescue = Some(Rescue::default().time(time.into()));
        while self.sim.next_event().is_some() {
            let events = self.jump()?;
            self.rescue.iter_mut().for_each(|rescue| rescue.events += events);
        }
        if CLOCK_IS_AWAITED.swap(false, Ordering::Relaxed) {
            self.advance_to(time + Nanos(BUDGET.as_nanos() as u64))?;
        }
        self.record_rescue();
        Ok(())
    }
}

impl Runtime {
    /// Logs the rescue in progress, with the events counted so far. A rescue lets go of the lock while another
    /// thread has its turn, so the program that it has freed may reach its end first.
    pub(super) fn record_rescue(&mut self) {
        self.rescue.take().into_iter().for_each(|rescue| truth::record(|| rescue));
    }
}

/// Runs suspended kernels for a program that makes no call, such as one that spins on memory.
#[derive(Default)]
struct Nurse {
    /// The time at which it last did. While the clock stays there, the program still needs it.
    served_at: Option<Nanos>,
}

impl Nurse {
    /// Sleeps while no event is pending, and then runs the kernels unless the program has come back.
    fn sleep(&mut self, runtime: &mut Locked) -> Result {
        let before = runtime.sim.now();
        let is_needed = runtime.executor.any_is_suspended()
            && (self.served_at == Some(before) || runtime.program_is_blocked());
        runtime.sleep(Bell::Watchdog, if is_needed { RETRY_EVERY } else { IDLE_SLEEP })?;
        let is_neglected = |runtime: &Locked| {
            runtime.executor.any_is_suspended()
                && !clock::follows_host()
                && runtime.sim.now() == before
                && runtime.sim.next_event().is_none()
                && !runtime.waits.has_idle_movers()
                && !runtime.is_resting()
        };
        while is_neglected(runtime) {
            self.served_at = Some(before);
            if !runtime.drive_kernels()? {
                break;
            }
            runtime.advance_to(before)?;
        }
        Ok(())
    }
}

fn watch(mut runtime: Locked) -> Result {
    let mut detector = runtime.unlocked(Detector::new)?;
    let mut lull = Lull::begin(&runtime);
    let mut nurse = Nurse::default();
    let mut flushed = Instant::now();
    loop {
        runtime.sleep(Bell::Watchdog, (lull.spent / 16).max(SHORTEST_SLEEP))?;
        if flushed.elapsed() >= FLUSH_EVERY {
            runtime.unlocked(truth::flush)?;
            flushed = Instant::now();
        }
        let has_moved = runtime.sim.now() != lull.clock && !clock::follows_host();
        if has_moved {
            CLOCK_IS_AWAITED.store(false, Ordering::Relaxed);
        }
        // A thread that repeats timed waits moves the clock, even in a deadlock.
        if !runtime.needs_watching() && (!has_moved || runtime.waits.untimed_waiters().next().is_some()) {
            runtime.watchdog = Watchdog::Idle;
            nurse.sleep(&mut runtime)?;
            if runtime.watchdog == Watchdog::Idle {
                runtime.find_unannounced_changes();
                detector.look(&mut runtime)?;
            } else {
                detector.acquit();
            }
        } else if !has_moved
            && runtime.executor.advances() == lull.kernel_advances
            && !serve_blocked_program(&mut runtime)?
        {
            lull.extend(&runtime);
            if lull.spent < BUDGET {
                continue;
            }
            runtime.rescue()?;
        }
        lull = Lull::begin(&runtime);
    }
}

/// Runs events one time after another for as long as the program is blocked, and tells whether it ran any.
fn serve_blocked_program(runtime: &mut Locked) -> Result<bool> {
    let mut events = 0;
    while runtime.sim.next_event().is_some() && runtime.program_is_blocked() {
        events += runtime.jump()?;
    }
    Ok(events > 0)
}
