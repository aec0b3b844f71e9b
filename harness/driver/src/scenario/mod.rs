//! Scenarios: HSA programs as data.
//!
//! A [`Scenario`] declares queues, buffers, signals and tracing contexts, and lists the [`Steps`] that use
//! them. [`Scenario::validate`] refuses one that could hang, race or fault on hardware.
//!
//! ```
//! use hsalab_driver::scenario::{Gpu, Kernel, Packet, Scenario};
//!
//! let mut scenario = Scenario::new();
//! let queue = scenario.queue(Gpu(0));
//! let done = scenario.signal(1);
//! scenario.steps.submit(queue, [Packet::dispatch(Kernel::Relu).then(done)]);
//! assert!(scenario.validate().is_err(), "it would shut down under a running kernel");
//!
//! scenario.steps.wait(done);
//! assert_eq!(scenario.validate(), Ok(()));
//! ```

mod builder;
mod context;
mod display;
mod happens_before;
mod invalid;
mod kernel;
mod limits;
mod packet;
mod producer;
mod reaction;
mod step;
mod validate;

use std::fmt;

use serde::{Deserialize, Serialize};

pub use self::context::{Context, Control, Subject};
pub use self::invalid::{Invalid, Reason};
pub use self::kernel::Kernel;
pub use self::packet::{Command, Order, Packet};
pub use self::producer::{Producer, QueueType};
pub use self::reaction::{Capacity, Hook, Reaction};
pub use self::step::{Call, Child, Pattern, Step, Steps};

macro_rules! ids {
    ($($(#[$doc:meta])* $name:ident $prefix:literal)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        pub struct $name(pub usize);

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                write!(f, concat!($prefix, "{}"), self.0)
            }
        }
    )*};
}

ids! {
    /// A GPU, counted from 0 in the runtime's order.
    Gpu "gpu"
    /// An index into [`Scenario::queues`].
    QueueId "q"
    /// An index into [`Scenario::buffers`].
    BufferId "b"
    /// An index into [`Scenario::signals`].
    SignalId "s"
    /// An index into [`Scenario::contexts`].
    ContextId "c"
}

/// An HSA program, and the tracing contexts that watch it.
#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Scenario {
    /// The queues, created before the first step.
    pub queues: Vec<Queue>,
    /// The buffers, allocated before the first step.
    pub buffers: Vec<Buffer>,
    /// Each signal's first value. Work counts a signal down, and dependencies wait for 0.
    pub signals: Vec<u32>,
    /// The contexts that the driver configures as a tool. With none it swaps no slot.
    pub contexts: Vec<Context>,
    /// What the main thread does.
    pub steps: Steps,
    /// What follows the last step.
    pub ending: Ending,
}

/// An AQL queue.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Queue {
    /// The GPU that runs its packets.
    pub gpu: Gpu,
    /// The size of its ring.
    pub slots: u32,
    /// What it is created as.
    #[serde(default, skip_serializing_if = "is_default")]
    pub queue_type: QueueType,
    /// How packets are put into it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub producer: Producer,
}

/// An allocation from a memory pool.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Buffer {
    /// Whose memory it is.
    pub place: Place,
    /// Its size.
    pub bytes: usize,
}

/// The owner of some memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Place {
    /// System memory, which every GPU of the scenario may use.
    Host,
    /// A GPU's own memory, which the host never touches.
    Device(Gpu),
}

impl From<Gpu> for Place {
    fn from(gpu: Gpu) -> Self {
        Self::Device(gpu)
    }
}

/// How a scenario's process ends.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
#[non_exhaustive]
pub enum Ending {
    /// Destroys everything and calls `hsa_shut_down`.
    #[default]
    ShutDown,
    /// Exits without any clean-up. Work may still be in flight.
    Exit,
    /// Shuts down, then plays the whole scenario again, from `hsa_init` to `hsa_shut_down`.
    Reinit {
        /// How many more times it is played.
        times: u32,
    },
}

impl Ending {
    /// How many times the steps are played.
    pub fn rounds(self) -> u64 {
        match self {
            Self::ShutDown | Self::Exit => 1,
            Self::Reinit { times } => 1 + u64::from(times),
        }
    }
}

impl Scenario {
    /// A scenario that initialises the runtime and shuts it down.
    pub fn new() -> Self {
        Self::default()
    }

    /// Declares a queue with the smallest ring, 64 slots.
    pub fn queue(&mut self, gpu: Gpu) -> QueueId {
        self.queue_with_slots(gpu, *limits::SLOTS.start())
    }

    /// Declares a queue whose ring has `slots` slots, a power of two.
    pub fn queue_with_slots(&mut self, gpu: Gpu, slots: u32) -> QueueId {
        let (queue_type, producer) = Default::default();
        QueueId(append(&mut self.queues, Queue { gpu, slots, queue_type, producer }))
    }

    /// Declares a buffer on a [`Gpu`] or in [`Place::Host`].
    pub fn buffer(&mut self, place: impl Into<Place>, bytes: usize) -> BufferId {
        BufferId(append(&mut self.buffers, Buffer { place: place.into(), bytes }))
    }

    /// Declares a signal that reaches 0 after `value` completions.
    pub fn signal(&mut self, value: u32) -> SignalId {
        SignalId(append(&mut self.signals, value))
    }

    /// Declares a tracing context.
    pub fn context(&mut self, context: Context) -> ContextId {
        ContextId(append(&mut self.contexts, context))
    }

    /// How many GPUs a machine needs to play it: at least one.
    pub fn gpus(&self) -> usize {
        let places = self.buffers.iter().filter_map(|buffer| buffer.place.gpu());
        let highest = self.queues.iter().map(|queue| queue.gpu).chain(places).max();
        highest.map_or(1, |gpu| gpu.0.saturating_add(1))
    }

    /// Checks that the scenario obeys hardware's rules, and ends whichever way its work is scheduled.
    pub fn validate(&self) -> Result<(), Invalid> {
        limits::check(self)?;
        validate::check_order(self)
    }
}

impl Place {
    /// The GPU, unless this is the host.
    pub fn gpu(self) -> Option<Gpu> {
        match self {
            Self::Host => None,
            Self::Device(gpu) => Some(gpu),
        }
    }
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

fn append<T>(list: &mut Vec<T>, item: T) -> usize {
    list.push(item);
    list.len() - 1
}
