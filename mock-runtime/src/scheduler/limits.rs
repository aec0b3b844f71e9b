//! Every duration and count in the scheduler's rules. A `Duration` is the host's time, and `Nanos` are virtual.

use std::time::Duration;

use hsalab_mock_model::Nanos;

// The seeded choices.

/// The gap between two demotions is at most two to some power of steps. The seed picks that from 1 up to this.
pub(super) const LARGEST_SCALE: u64 = 8;

/// The gaps' bound grows by a step after so many demotions that changed the holder, so that long runs hand over less.
pub(super) const DEMOTIONS_PER_GROWTH: u64 = 16;

/// The most steps that any thread takes before the other ready ones get the baton.
pub(super) const LONGEST_GAP: u32 = 4096;

// Loops.

/// How often a poll must find its earlier value again before the thread counts as spinning.
pub(super) const SPIN_REPEATS: u32 = 2;

/// The same for a tool. One that only looks a few times may hold a lock, and must not change the program's order.
pub(super) const TOOL_SPIN_REPEATS: u32 = 256;

/// The most things that one loop is taken to poll in turn.
pub(super) const SPIN_LOOP_LENGTH: u32 = 64;

/// A thread that takes one lock so often, with no other step between, polls what the lock protects.
pub(crate) const LOCKS_PER_POLL: u32 = 256;

/// So does one that makes so many calls that cost nothing, while the clock stands still.
pub(crate) const FREE_CALLS_PER_LOOK: u32 = 32;

/// A spin takes long to find again, so it gets one look for so many of a poll, unless a thread blocks or an event runs.
pub(super) const POLLS_PER_SPIN: u64 = 32;

/// While the program is idle, a poll tells the scheduler of its rounds only so often.
pub(crate) const POLLS_PER_NOTE: u32 = 128;

/// How often a loop that polls has the mock look for what nobody announces, such as a write to a signal's memory.
pub(super) const POLLS_PER_LOOK: u64 = 1024;

/// What a round of a loop with no HSA call takes, when nothing but a timeout is pending.
pub(super) const YIELD_TIME: Nanos = Nanos(5000);

/// How many readings of a clock in a row are free for the application.
pub(crate) const FREE_READINGS: u64 = 16;

/// The same for a tool, which may take thousands to compare clocks.
pub(crate) const FREE_TOOL_READINGS: u64 = 1 << 20;

/// How far the C library's clocks move at each of the application's readings, so that no two are equal.
pub(crate) const READING_TIME: Duration = Duration::from_micros(1);

/// In a loop on those clocks a reading takes twice as long after so many, up to the longest.
pub(super) const READINGS_PER_DOUBLING: u64 = 8;
pub(super) const LONGEST_READING: Nanos = Nanos(1_000_000);

// Timeouts.

/// A longer timeout or sleep is meant to last for ever, and would use up the clock.
pub(super) const LONGEST_TIMEOUT: Duration = Duration::from_secs(365 * 24 * 60 * 60);

/// From this length, the timeout of a tool's thread is by the host's clock. It is then a period, as of a tracer's flush.
pub(super) const TOOL_PERIOD: Duration = Duration::from_millis(100);

/// How long it stays known, by either clock, that nothing outside the scheduler can act.
pub(super) const OUTSIDE_KNOWN_FOR: Duration = Duration::from_millis(10);

/// After so many timeouts in a row, only the host's clock counts for that.
pub(super) const TIMEOUTS_OF_A_LOOP: u64 = 16;

/// A program that has done nothing but time out for this long sleeps by the host's clock, to spare the processor.
pub(super) const IDLE_FOR: Duration = Duration::from_secs(6);

// The watchdog.

/// Its sleep at the least and at the most, and while it follows a spin.
pub(super) const SHORTEST_TICK: Duration = Duration::from_millis(1);
pub(super) const LONGEST_TICK: Duration = Duration::from_millis(20);
pub(super) const SPIN_TICK: Duration = Duration::from_micros(50);

/// How often it saves the ground truth.
pub(super) const FLUSH_INTERVAL: Duration = Duration::from_millis(500);

/// How long the holder may compute with no HSA call while others wait. One that has never made a call gets less, and so
/// does one that only counts in a loop.
pub(super) const BUDGET: Duration = Duration::from_secs(1);
pub(super) const HELPER_BUDGET: Duration = Duration::from_millis(100);
pub(super) const COUNTING_BUDGET: Duration = Duration::from_millis(50);

/// How many budgets it gets while it touches new memory. HIP does about a second of that to compile its built-in kernels.
pub(super) const BUDGETS_AT_WORK: u32 = 8;

/// How long it may block where the mock cannot see, while another thread is ready, and while only work or a timeout waits.
/// If no other thread or handler could hear of that work, it gets a budget.
pub(super) const BLOCKED_BEFORE_THREADS: Duration = Duration::from_millis(2);
pub(super) const BLOCKED_BEFORE_WORK: Duration = Duration::from_millis(50);

/// Once a thread has escaped, the run may not replay anyway, and this takes the place of all those.
pub(super) const PATIENCE_AFTER_ESCAPE: Duration = Duration::from_millis(1);

/// How long a tool's thread waits for the holder's next step before it borrows the baton.
pub(super) const TOOL_PATIENCE: Duration = Duration::from_millis(20);

/// How many equal samples of a thread's registers prove a spin, and how many samples are compared.
pub(super) const SAMPLES_OF_A_SPIN: usize = 3;
pub(super) const SAMPLES_KEPT: usize = 256;

/// For so many samples after a thread was found in a spin, the next comes at once.
pub(super) const QUICK_SAMPLES: usize = 64;

/// The most processor time between two samples.
pub(super) const LONGEST_SAMPLE_GAP: Duration = Duration::from_millis(5);

/// A thread that goes from one spin to the next so often, with no HSA call, escapes. Each takes milliseconds to find.
pub(super) const SPINS_IN_A_ROW: u32 = 500;

// Deadlocks.

/// How often the watchdog looks for one.
pub(super) const DEADLOCK_LOOK: Duration = Duration::from_millis(100);

/// How long every thread must stay blocked. It is longer if some repeat a poll or a timed wait, since they may give up.
pub(super) const DEADLOCK_LASTS: Duration = Duration::from_secs(1);
pub(super) const LOOPS_LAST: Duration = Duration::from_secs(2);

/// A loop is stuck if it goes round at least so often in that time, and uses no more than this for a round.
pub(super) const ROUNDS_OF_A_STUCK_LOOP: u64 = 100;
pub(super) const LONGEST_IDLE_ROUND: Duration = Duration::from_micros(50);

/// With no work pending, a loop is more likely to be computing. It must then last longer, and a poll or a yield do less.
pub(super) const LOOPS_LAST_WITHOUT_WORK: Duration = Duration::from_secs(5);
pub(super) const LONGEST_BARE_ROUND: Duration = Duration::from_micros(1);

// The shell's.

/// How long the next holder waits for a thread that has left the scheduler to be gone.
pub(crate) const EXIT_LASTS: Duration = Duration::from_secs(1);

/// How often code that may be in a signal handler tries the runtime's lock, and for how long.
pub(crate) const LOCK_POLL: Duration = Duration::from_micros(20);
pub(crate) const LOCK_PATIENCE: Duration = Duration::from_secs(1);

/// How long a wait lasts after the runtime has been shut down, so that its caller's loop does not spin.
pub(crate) const WAIT_AFTER_SHUTDOWN: Duration = Duration::from_millis(1);

/// How long an abort is put off for a tracer's periodic flush. A short run would otherwise leave an empty trace.
pub(crate) const ABORT_DELAY: Duration = Duration::from_millis(750);

// Kernels.

/// How long a kernel may run at a stretch. It is counted in the kernel's own steps, so that runs replay.
#[derive(Clone, Copy)]
pub(super) struct Allowance {
    /// Of about a million instructions each.
    pub(super) slices: u32,
    /// In which every wavefront polls or sleeps.
    pub(super) idle_rounds: u32,
}

pub(super) const FULL_ALLOWANCE: Allowance = Allowance { slices: 32, idle_rounds: 256 };

/// For a kernel that may be waiting for the host, and would use up its instructions meanwhile.
pub(super) const BRIEF_ALLOWANCE: Allowance = Allowance { slices: 4, idle_rounds: 16 };

/// What a brief allowance counts for against a thread's sleep.
pub(super) const BRIEF_ALLOWANCE_TIME: Nanos = Nanos(1_000_000);

/// How long the lock is let go between two allowances. It is not fair, so others get it only during a real pause.
pub(super) const KERNEL_PAUSE: Duration = Duration::from_micros(200);
