//! The tracing contexts that the driver configures as a tool.

use std::collections::BTreeMap;
use std::collections::BTreeSet;
use std::fmt;
use std::sync::LazyLock;

use hsalab_abi::Operation;
use serde::{Deserialize, Serialize};

use super::{Capacity, Hook, Reaction};

/// What a context traces. It is stopped until a step starts it, and keeps its state across a re-init.
///
/// ```
/// use hsalab_abi::Operation;
/// use hsalab_driver::scenario::{Context, Subject};
///
/// let context = Context::new().call_back([Operation::hsa_queue_create]).buffer([Subject::Dispatch]);
/// assert_eq!(context.to_string(), "calls back on hsa_queue_create; buffers dispatch");
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Context {
    /// The calls at whose enter and exit it gets a callback.
    pub callbacks: BTreeSet<Subject>,
    /// What it gets records of.
    pub buffered: BTreeSet<Subject>,
    /// Whether it is also told of each piece of buffered work at its submission.
    pub announced: bool,
    /// Its buffer, unless that is the tracer's default, which is lossless.
    pub capacity: Option<Capacity>,
    /// What it does each time that a hook runs, in order.
    pub reactions: Vec<(Hook, Reaction)>,
}

impl Context {
    /// A context that traces nothing.
    pub fn new() -> Self {
        Self::default()
    }

    /// Asks for callbacks.
    #[must_use]
    pub fn call_back(mut self, subjects: impl IntoIterator<Item: Into<Subject>>) -> Self {
        self.callbacks.extend(subjects.into_iter().map(Into::into));
        self
    }

    /// Asks for buffered records.
    #[must_use]
    pub fn buffer(mut self, subjects: impl IntoIterator<Item: Into<Subject>>) -> Self {
        self.buffered.extend(subjects.into_iter().map(Into::into));
        self
    }

    /// Asks to be told of buffered work at its submission.
    #[must_use]
    pub fn announce(self) -> Self {
        Self { announced: true, ..self }
    }

    /// Sets the buffer's size and policy.
    #[must_use]
    pub fn capacity(self, capacity: Capacity) -> Self {
        Self { capacity: Some(capacity), ..self }
    }

    /// Adds something to do in a hook.
    #[must_use]
    pub fn react(mut self, hook: Hook, reaction: Reaction) -> Self {
        self.reactions.push((hook, reaction));
        self
    }

    /// Everything that it traces in either way.
    pub fn subjects(&self) -> impl Iterator<Item = Subject> {
        self.callbacks.union(&self.buffered).copied()
    }
}

/// Something that can be traced. In JSON it is its name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
#[non_exhaustive]
pub enum Subject {
    /// Calls of one function.
    Call(Operation),
    /// Kernel dispatches.
    Dispatch,
    /// Asynchronous copies.
    Copy,
    /// Barrier packets.
    Barrier,
}

impl Subject {
    /// Every kind of device work.
    pub const WORK: [Self; 3] = [Self::Dispatch, Self::Copy, Self::Barrier];

    /// Every function.
    pub fn calls() -> impl Iterator<Item = Self> {
        Operation::ALL.iter().copied().map(Self::Call)
    }

    /// Every function, and every kind of device work.
    pub fn all() -> impl Iterator<Item = Self> {
        Self::calls().chain(Self::WORK)
    }

    /// The function's name, or `dispatch`, `copy` or `barrier`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Call(operation) => operation.name(),
            Self::Dispatch => "dispatch",
            Self::Copy => "copy",
            Self::Barrier => "barrier",
        }
    }
}

impl From<Operation> for Subject {
    fn from(operation: Operation) -> Self {
        Self::Call(operation)
    }
}

impl From<Subject> for String {
    fn from(subject: Subject) -> Self {
        subject.name().to_owned()
    }
}

impl TryFrom<String> for Subject {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        // Most lines of a report name one.
        static BY_NAME: LazyLock<BTreeMap<&str, Subject>> =
            LazyLock::new(|| Subject::all().map(|subject| (subject.name(), subject)).collect());
        BY_NAME
            .get(&*name)
            .copied()
            .ok_or_else(|| format!("{name:?} is not an HSA function, nor dispatch, copy or barrier"))
    }
}

impl fmt::Display for Subject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// An order to a context.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Control {
    /// Starts it.
    Start,
    /// Stops it. Work that is already submitted is still recorded.
    Stop,
    /// Traces one of its subjects again.
    Enable(Subject),
    /// Stops tracing one of its subjects.
    Disable(Subject),
    /// Delivers its completed records.
    Flush,
}
