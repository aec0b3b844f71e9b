//! What is known of how a thread spends its time: in which loop, in which registers, and for how long.

use std::time::Duration;

use hsalab_mock_model::{Nanos, SignalId};

use super::limits::{QUICK_SAMPLES, SAMPLES_OF_A_SPIN, TOOL_PATIENCE};

/// A kind of object on which threads block.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Primitive {
    Mutex,
    RwLock,
    SpinLock,
    Condition,
    Semaphore,
    Barrier,
    Once,
    Futex,
}

/// What a thread does in each round.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Loop {
    /// It reads the signal or the queue that has this handle.
    Poll(u64),
    Yield,
    /// It looks at something, and may be doing more: it reads a clock too, or only takes a lock.
    Unclear,
    TimedSignalWait(Vec<SignalId>),
    TimedWait(Primitive, usize),
    /// It reads memory, with no call.
    Spin,
}

/// The rounds that a thread has gone since the program last made progress.
pub(super) struct Repeats {
    /// The last one.
    pub(super) round: Loop,
    pub(super) count: u64,
    pub(super) progress: u64,
}

/// What a thread has done with the baton since its last HSA call.
#[derive(Default)]
pub(super) struct Stint {
    /// The counts of calls and of progress when it was first looked at, and its processor time at the last look.
    pub(super) seen: Option<((u64, u64), Duration)>,
    pub(super) computed: Duration,
    pub(super) blocked: Duration,
    pub(super) was_blocked: bool,
    /// How long a tool's thread has been ready.
    pub(super) kept_tool_waiting: Duration,
}

impl Stint {
    pub(super) fn is_long(&self) -> bool {
        self.computed + self.blocked >= TOOL_PATIENCE
    }
}

/// A thread's state at one moment.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Sample {
    pub(crate) instruction: usize,
    /// The general registers, and a digest of the top of the stack.
    pub(crate) words: [u64; 32],
    /// A digest of the vector registers.
    pub(crate) vectors: u64,
    /// Whether it was in a system call, which may be waiting for anything.
    pub(crate) is_in_system_call: bool,
}

impl Sample {
    /// Whether the two could be of a spin that counts its rounds.
    pub(super) fn differs_by_a_counter(&self, other: &Self) -> bool {
        (self.instruction, self.vectors) == (other.instruction, other.vectors)
            && self.words.iter().zip(other.words).filter(|&(&own, other)| own != other).count() == 1
    }
}

/// What is known of one thread's loop. It goes with the thread's next step.
#[derive(Default)]
pub(super) struct Spins {
    /// The counts of calls and of steps at which the samples were taken.
    pub(super) place: (u64, u32),
    pub(super) samples: Vec<Sample>,
    /// The thread's processor time after the last one.
    pub(super) cpu: Duration,
    pub(super) is_requested: bool,
    /// Samples since the last stop that were signs of a spin.
    pub(super) hits: usize,
    /// Samples since two were equal, if any were.
    pub(super) since_equal: Option<usize>,
    /// Samples since it was last stopped, if it was.
    pub(super) since_spin: Option<usize>,
    /// The virtual time of the last stop, and how many at that time may have been of different spins.
    pub(super) in_a_row: (Nanos, u32),
    /// How many of the last samples had a counter's difference from an earlier one, less those that had not.
    pub(super) counting: usize,
}

impl Spins {
    /// Whether the thread is likely to be in the spin in which it was last found.
    pub(super) fn is_fresh(&self) -> bool {
        self.since_spin.is_some_and(|samples| samples < QUICK_SAMPLES)
    }

    pub(super) fn is_counting(&self) -> bool {
        self.counting >= SAMPLES_OF_A_SPIN
    }

    /// Whether the samples begin to look like a spin.
    pub(super) fn is_promising(&self) -> bool {
        self.is_fresh() || self.since_equal.is_some_and(|samples| samples < QUICK_SAMPLES)
    }
}
