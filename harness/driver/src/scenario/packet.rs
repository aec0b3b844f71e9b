//! The packets that a scenario puts in a queue.

use serde::{Deserialize, Serialize};

use super::{BufferId, Kernel, SignalId};

/// An AQL packet.
///
/// ```
/// use hsalab_driver::scenario::{Kernel, Packet, SignalId};
///
/// let packet = Packet::dispatch(Kernel::Relu).unordered().then(SignalId(3));
/// assert_eq!(packet.to_string(), "relu_forward, unordered -> s3");
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Packet {
    /// What it does.
    pub command: Command,
    /// Whether it waits for the packets before it.
    #[serde(default)]
    pub order: Order,
    /// Its completion signal.
    #[serde(default)]
    pub done: Option<SignalId>,
}

/// What a packet does.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
#[non_exhaustive]
pub enum Command {
    /// Runs a kernel.
    #[non_exhaustive]
    Dispatch {
        /// Which one.
        kernel: Kernel,
        /// Its input and output, with a work-item for each `f32`. With none, one workgroup touches nothing.
        #[serde(default)]
        data: Option<(BufferId, BufferId)>,
    },
    /// Holds the queue until all these signals are 0.
    BarrierAnd(Vec<SignalId>),
    /// Holds the queue until one of these signals is 0.
    BarrierOr(Vec<SignalId>),
}

/// A packet's barrier bit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Order {
    /// Set: the packet starts when all earlier ones in its queue have finished.
    #[default]
    Ordered,
    /// Clear: the packet may overlap earlier dispatches.
    Unordered,
}

impl Packet {
    /// Runs one workgroup of a kernel, on no data.
    pub fn dispatch(kernel: Kernel) -> Self {
        Command::Dispatch { kernel, data: None }.into()
    }

    /// Runs a kernel over two buffers of one size.
    pub fn compute(kernel: Kernel, input: BufferId, output: BufferId) -> Self {
        Command::Dispatch { kernel, data: Some((input, output)) }.into()
    }

    /// A barrier-AND on up to five signals.
    pub fn after_all(signals: impl IntoIterator<Item = SignalId>) -> Self {
        Command::BarrierAnd(signals.into_iter().collect()).into()
    }

    /// A barrier-OR on one to five signals.
    pub fn after_any(signals: impl IntoIterator<Item = SignalId>) -> Self {
        Command::BarrierOr(signals.into_iter().collect()).into()
    }

    /// Clears the barrier bit.
    #[must_use]
    pub fn unordered(self) -> Self {
        Self { order: Order::Unordered, ..self }
    }

    /// Counts `done` down on completion.
    #[must_use]
    pub fn then(self, done: SignalId) -> Self {
        Self { done: Some(done), ..self }
    }
}

impl From<Command> for Packet {
    fn from(command: Command) -> Self {
        Self { command, order: Order::Ordered, done: None }
    }
}

impl Command {
    /// The signals that it waits for.
    pub fn dependencies(&self) -> &[SignalId] {
        match self {
            Self::Dispatch { .. } => &[],
            Self::BarrierAnd(signals) | Self::BarrierOr(signals) => signals,
        }
    }
}
