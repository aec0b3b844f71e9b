//! Why a scenario is refused.

use std::fmt;

use super::{BufferId, ContextId, Gpu, Pattern, QueueId, SignalId, Step, Subject};

/// A broken rule, and the step that breaks it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Invalid {
    reason: Reason,
    /// The way from the step out to the main thread.
    path: Vec<String>,
    step: Option<String>,
}

/// The rules that a scenario can break.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's message describes it")]
pub enum Reason {
    #[error("{0} is not declared")]
    Undeclared(String),
    #[error("{what} must be from {least} to {most}, not {found}")]
    OutOfRange { what: &'static str, least: u64, most: u64, found: u64 },
    #[error("the ring size of {0} must be a power of two")]
    RingSize(QueueId),
    #[error("{0} and {1} must be two different buffers of one size")]
    Mismatched(BufferId, BufferId),
    #[error("{0} is device memory, which the host must not touch")]
    DeviceMemory(BufferId),
    #[error("{0} is another GPU's memory, so a kernel on {1} cannot use it")]
    ForeignMemory(BufferId, Gpu),
    #[error("{0} was not configured to trace {1}")]
    Unconfigured(ContextId, Subject),
    #[error("{0} asks for callbacks on {1}, but only calls have them")]
    NoCallbacks(ContextId, Subject),
    #[error("only the main thread may start threads, fork or time steps")]
    MainThreadOnly,
    #[error("{0} is reserved by load and store, so only the main thread may submit to it")]
    LoneProducer(QueueId),
    #[error("the wait would never end, because {0} stops at {1}")]
    Deadlock(SignalId, u32),
    #[error("{0} would be full of packets that cannot run yet")]
    QueueFull(QueueId),
    #[error("while threads run, no work may depend on a later step or on another thread")]
    HeldWork,
    #[error("{0} would fall below 0")]
    Overdrawn(SignalId),
    #[error("two uses of {0} race, because nothing orders them; add a wait or a dependency")]
    Race(String),
    #[error("{0} cannot be known to hold {1} here")]
    UnknownData(BufferId, Pattern),
    #[error("{0} must have been completed by exactly one {1} since it was set")]
    NoTimes(SignalId, &'static str),
    #[error("each round must leave signals, buffers and waiting work as the first one did")]
    Drifts,
    #[error("work may still be running at shutdown; wait for all of it, or end by exiting")]
    Unfinished,
    #[error("kernels cannot be reloaded inside another step")]
    NestedReload,
    #[error("work may still be running when the kernels are unloaded; wait for all of it")]
    BusyReload,
}

impl Invalid {
    /// The rule that is broken.
    pub fn reason(&self) -> &Reason {
        &self.reason
    }

    /// Places the error at, or inside, the step with this index.
    pub(super) fn at(mut self, index: usize, step: &Step) -> Self {
        self.step.get_or_insert_with(|| step.to_string());
        self.path.push(format!("step {}", index + 1));
        self
    }

    pub(super) fn on_thread(mut self, thread: usize) -> Self {
        self.path.push(format!("thread {thread}"));
        self
    }
}

impl From<Reason> for Invalid {
    fn from(reason: Reason) -> Self {
        Self { reason, path: Vec::new(), step: None }
    }
}

impl fmt::Display for Invalid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(step) = &self.step {
            write!(f, "{} ({step}): ", self.path.join(" of "))?;
        }
        self.reason.fmt(f)
    }
}

impl std::error::Error for Invalid {}
