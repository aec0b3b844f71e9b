//! Every duration and count in the scheduler's rules. Durations are by the host's clock unless they say otherwise.

use std::time::Duration;

/// How long a program may leave work pending without a call, a thread may keep its turn, and a deadlock must last.
pub(crate) const BUDGET: Duration = Duration::from_secs(1);

/// How many budgets a program gets while it touches new memory. That is work rather than a spin, and HIP does about
/// a second of it to compile its built-in kernels for each device.
pub(super) const BUDGETS_AT_WORK: u32 = 8;

/// How long a deadlock must last if a tool's thread has been woken by a signal, and may yet pass that on.
pub(super) const TOOL_BUDGET: Duration = Duration::from_secs(10);

/// How often the thread whose turn it is gets looked at. Most turns are over before the first look.
pub(super) const TURN_POLL: Duration = Duration::from_micros(200);

/// How often a sleeping waiter looks for what nobody announces, such as a write to a signal's memory.
pub(super) const WAIT_POLL: Duration = Duration::from_millis(10);

/// How often a suspended kernel looks for the write of a thread that makes no call.
pub(super) const KERNEL_POLL: Duration = Duration::from_millis(1);

/// A thread that computes for this long between two timed waits does more than repeat them.
pub(super) const WORK_BETWEEN_WAITS: Duration = Duration::from_millis(1);

/// How long the clock must have stood still before a passive thread moves it. A thread that only wants a lock is blocked
/// for less.
pub(super) const PASSIVE_PATIENCE: Duration = Duration::from_millis(5);

/// How long after a `sched_yield` its thread still counts as spinning.
pub(super) const YIELD_LASTS: Duration = Duration::from_millis(5);

/// The most virtual time that one sleep lets pass. A longer one is meant to last for ever, and would use up the clock.
pub(super) const LONGEST_SLEEP: Duration = Duration::from_secs(365 * 24 * 60 * 60);

/// The watchdog's shortest sleep while work is pending, and its sleep while none is.
pub(super) const WATCHDOG_POLL: Duration = Duration::from_millis(1);
pub(super) const WATCHDOG_IDLE_POLL: Duration = Duration::from_millis(100);

/// How often the watchdog saves the ground truth.
pub(super) const FLUSH_INTERVAL: Duration = Duration::from_millis(500);

/// How long `hsa_init` waits for tools' new threads to reach their first wait, and how often it looks.
pub(super) const TOOL_STARTUP: Duration = Duration::from_millis(250);
pub(super) const TOOL_STARTUP_POLL: Duration = Duration::from_micros(100);

/// Under `--clock host`, the longest that a jump waits for the next event.
pub(super) const LONGEST_JUMP: Duration = Duration::from_millis(1);

/// How often code that may be in a signal handler tries the runtime's lock, for a budget in all.
pub(crate) const LOCK_POLL: Duration = Duration::from_micros(20);

/// How long a wait lasts after the runtime has been shut down, so that its caller's loop does not spin.
pub(crate) const WAIT_AFTER_SHUTDOWN: Duration = Duration::from_millis(1);

/// How long an abort is put off for a tracer's periodic flush. A short run would otherwise leave an empty trace.
pub(crate) const ABORT_DELAY: Duration = Duration::from_millis(750);

/// How often a poll must find its earlier value again before the thread counts as spinning.
pub(super) const SPIN_REPEATS: u32 = 2;

/// The most things that one loop is taken to poll in turn.
pub(super) const SPIN_LOOP_LENGTH: u32 = 64;

/// How many readings of the time in a row are free for the application.
pub(super) const FREE_READINGS: u64 = 16;

/// The same for a tool, which may take thousands to compare clocks.
pub(super) const FREE_TOOL_READINGS: u64 = 1 << 20;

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
