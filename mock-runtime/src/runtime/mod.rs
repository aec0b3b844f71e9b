//! The state of an initialised runtime: the simulator, tied to real memory and real threads.
//!
//! Methods of [`Runtime`] keep the lock throughout. Those of [`Locked`] may let go of it, to sleep or to
//! call back, and so fail if the runtime is shut down meanwhile.

mod batch;
pub(crate) mod census;
pub(crate) mod clock;
pub(crate) mod copies;
pub(crate) mod copy_checks;
pub(crate) mod cost_patterns;
mod deadlock;
mod device_ring;
pub(crate) mod dial;
mod digest;
mod distortion;
mod doorbell;
mod extended_dispatch;
pub(crate) mod faults;
pub(crate) mod handlers;
mod in_flight;
pub(crate) mod injection;
pub(crate) mod intercept;
mod intercept_queue;
mod kernels;
mod lateness;
pub(crate) mod lock;
pub(crate) mod originals;
pub(crate) mod outlook;
mod pacer;
mod packet_checks;
mod packets;
pub(crate) mod queues;
pub(crate) mod quotas;
mod scratch;
mod shared_queues;
pub(crate) mod signals;
mod stand_in;
pub(crate) mod startup;
mod threads;
mod turns;
mod waits;
mod watchdog;

use hsalab_formats::truth::Rescue;
pub(crate) use lock::{Locked, is_initialised, lock};
pub(crate) use signals::Cause;

use crate::Machine;
use crate::boundary::callback::SystemEventHandler;
use crate::os::log::Log;
use crate::os::queue_block::QueueBlock;
use crate::os::signal_block::Blocks;
use crate::platform::Platform;
use crate::sim::{Costs, Simulator};

/// What is left to do when a piece of work ends. Packets are the most frequent, so nothing larger is held inline.
enum Job {
    Packet(packets::PacketJob),
    Copy(Box<copies::CopyJob>),
    /// Comes before an extended dispatch, and waits for its dependency.
    Dependency(deadlock::WorkId),
    /// Comes before a dispatch that uses scratch memory.
    Scratch {
        queue: &'static QueueBlock,
        demand: scratch::Demand,
    },
    /// Stands in for a packet that stops its queue, or comes before a kernel that never ends.
    Fault {
        queue: u64,
        index: u64,
        fault: Box<faults::PacketFault>,
    },
    /// The barrier after which an intercept queue tries again to write to its device's ring.
    Retry {
        queue: u64,
    },
}

/// Everything that lives from the first `hsa_init` to the last `hsa_shut_down`.
pub(crate) struct Runtime {
    pub(crate) machine: Machine,
    pub(crate) platform: Platform,
    pub(crate) signals: signals::Signals,
    pub(crate) queues: queues::Queues,
    pub(crate) shared_queues: shared_queues::SharedQueues,
    pub(crate) copies: copies::Copies,
    pub(crate) system_event_handlers: Vec<SystemEventHandler>,
    pub(crate) log: Log,
    pub(crate) quotas: quotas::Quotas,
    pub(crate) in_flight: in_flight::InFlight,
    pub(crate) executor: kernels::Executor,
    /// The executor has said that it skips kernels, and has no more part in events.
    is_skipping: bool,
    scratch_limits: scratch::Limits,
    costs: Costs,
    sim: Simulator<Job, Blocks>,
    pacer: pacer::Pacer,
    predecessors: distortion::Predecessors,
    handlers: handlers::Handlers,
    waits: waits::Waits,
    turns: turns::Turns,
    threads: threads::Threads,
    neglect: stand_in::Neglect,
    watchdog: watchdog::Watchdog,
    /// One that has begun, and has not been logged.
    rescue: Option<Rescue>,
}

impl Runtime {
    pub(crate) fn new(machine: &Machine, interpreter: hsalab_mock_config::settings::Interpreter) -> Self {
        dial::record_faults();
        cost_patterns::watch(machine);
        Self {
            machine: machine.clone(),
            platform: Platform::new(machine),
            signals: signals::Signals::new(),
            queues: Default::default(),
            shared_queues: shared_queues::SharedQueues::new(),
            copies: Default::default(),
            system_event_handlers: Vec::new(),
            log: Default::default(),
            quotas: Default::default(),
            in_flight: Default::default(),
            is_skipping: false,
            executor: kernels::Executor::new(interpreter),
            scratch_limits: Default::default(),
            costs: Costs::new(machine.seed, machine.config.clone()),
            sim: Simulator::new(clock::now(), Blocks).with_slot_delay(lateness::Late::ReadIndex.delay()),
            pacer: Default::default(),
            predecessors: Default::default(),
            handlers: Default::default(),
            waits: Default::default(),
            turns: Default::default(),
            threads: Default::default(),
            neglect: Default::default(),
            watchdog: Default::default(),
            rescue: None,
        }
    }

    /// Forgets the threads that a forked child does not have. The runtime's own start again on demand.
    fn forget_threads(&mut self) {
        self.handlers.forget_thread();
        self.pacer = Default::default();
        self.turns = Default::default();
        self.threads = Default::default();
        self.watchdog = Default::default();
        self.rescue = None;
    }
}
