//! The things that a scenario's threads do.

use serde::{Deserialize, Serialize};

use super::{BufferId, ContextId, Control, Packet, QueueId, SignalId};

/// One action of a host thread. [`Steps`] has a method for each kind, which describes it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
#[non_exhaustive]
#[allow(missing_docs, reason = "fields are the parameters of the method that each variant links to")]
pub enum Step {
    /// [`Steps::submit`].
    Submit { queue: QueueId, packets: Vec<Packet> },
    /// [`Steps::copy_after`].
    Copy { from: BufferId, to: BufferId, after: Vec<SignalId>, done: SignalId },
    /// [`Steps::fill`].
    Fill { buffer: BufferId, pattern: Pattern },
    /// [`Steps::verify`].
    Verify { buffer: BufferId, pattern: Pattern },
    /// [`Steps::wait_until`].
    Wait { signal: SignalId, value: u32 },
    /// [`Steps::release`].
    Release { signal: SignalId },
    /// [`Steps::reset`].
    Reset { signal: SignalId, value: u32 },
    /// [`Steps::handle`].
    Handle { signal: SignalId, done: SignalId },
    /// [`Steps::read_dispatch_times`].
    ReadDispatchTimes { queue: QueueId, signal: SignalId },
    /// [`Steps::read_copy_times`].
    ReadCopyTimes { signal: SignalId },
    /// [`Steps::call_times`].
    Call { call: Call, times: u64 },
    /// [`Steps::control`].
    Control { context: ContextId, control: Control },
    /// [`Steps::label`].
    Label { context: ContextId, id: u64, steps: Steps },
    /// [`Steps::threads`].
    Threads(Vec<Steps>),
    /// [`Steps::repeat`].
    Repeat { times: u64, steps: Steps },
    /// [`Steps::timed`].
    Timed(Steps),
    /// [`Steps::use_new_queue`].
    UseNewQueue,
    /// [`Steps::measure`].
    Measure,
    /// [`Steps::fork`].
    Fork(Child),
    /// [`Steps::reload_kernels`].
    ReloadKernels,
}

impl Step {
    /// The lists of steps that this one holds.
    pub fn bodies(&self) -> &[Steps] {
        match self {
            Self::Threads(threads) => threads,
            Self::Label { steps, .. } | Self::Repeat { steps, .. } | Self::Timed(steps) => {
                std::slice::from_ref(steps)
            }
            _ => &[],
        }
    }
}

/// A use of the API that submits no work and leaves nothing behind.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Call {
    /// `hsa_signal_load_relaxed`, the cheapest call there is.
    LoadSignal(SignalId),
    /// `hsa_system_get_info`.
    SystemInfo,
    /// `hsa_agent_get_info` on the first GPU.
    AgentInfo,
    /// `hsa_agent_get_info` for an attribute that does not exist, which returns an error.
    UnknownAttribute,
    /// `hsa_iterate_agents`, with a nested `hsa_agent_get_info` for each agent.
    IterateAgents,
    /// `hsa_signal_create`, then `hsa_signal_destroy`.
    CreateSignal,
    /// `hsa_amd_memory_pool_allocate` on the first GPU, then `hsa_amd_memory_pool_free`.
    Allocate,
}

/// How a forked child ends. It makes no HSA call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Child {
    /// It calls `exit`, which runs the exit handlers that it has inherited.
    Exits,
    /// It gets `SIGTERM`, as the workers of a process pool do.
    IsTerminated,
    /// It becomes a shell that does nothing.
    Execs,
}

/// Contents for a buffer. Two patterns differ in every byte.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pattern(pub u8);

impl Pattern {
    /// The pattern's bytes. Their period is prime, so data copied to a wrong offset does not match.
    #[cfg(feature = "play")]
    pub(crate) fn bytes(self) -> impl Iterator<Item = u8> {
        (1..=251).cycle().map(move |byte| self.0.wrapping_add(byte))
    }
}

/// What one thread does, in order. Each method appends a step.
///
/// ```
/// use hsalab_driver::scenario::{Gpu, Pattern, Place, Scenario};
///
/// let mut scenario = Scenario::new();
/// let [source, result] = [(); 2].map(|()| scenario.buffer(Place::Host, 4096));
/// let device = scenario.buffer(Gpu(0), 4096);
/// let [there, back] = [1, 1].map(|value| scenario.signal(value));
/// scenario
///     .steps
///     .fill(source, Pattern(7))
///     .copy(source, device, there)
///     .copy_after([there], device, result, back)
///     .wait(back)
///     .verify(result, Pattern(7));
/// assert_eq!(scenario.validate(), Ok(()));
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Steps(pub(super) Vec<Step>);
