//! [`Model`], which owns the parts and sequences the operations that cross several.
//!
//! | File | Operations |
//! |---|---|
//! | `objects` | Creating and destroying what pending work may need |
//! | `submit` | Doorbells, copies, handlers and waits |
//! | `run` | Events, and the effects that follow from them |
//! | `execute` | The kernels that the owner interprets |
//! | `sanitize` | The host's accesses, for the sanitizer |

mod execute;
mod objects;
mod peers;
mod prefetch;
mod run;
mod sanitize;
mod submit;

use std::collections::VecDeque;
use std::sync::Arc;

use hsalab_formats::NodeId;
use hsalab_formats::truth::{self as record, AgentKind, Census};
pub use prefetch::Prefetch;
pub use submit::Doorbell;

use crate::call_site::CallerKind;
use crate::copies::{Copies, CopyProcessor};
use crate::costs::Costs;
use crate::deadlock::{BlockedThread, Deadlock};
use crate::effect::Effect;
use crate::events::Simulator;
use crate::faults::delays::Late;
use crate::faults::quotas::Quotas;
use crate::handlers::Handlers;
use crate::host_memory::HostMemory;
use crate::job::Job;
use crate::kernels::Executions;
use crate::misuse::in_flight::InFlight;
use crate::object::ObjectKind;
use crate::packet_processor::PacketProcessor;
use crate::platform::Platform;
use crate::process::Process;
use crate::queues::scratch::ScratchLimits;
use crate::queues::{Queues, SharedQueues};
use crate::sanitize::Sanitizing;
use crate::signals::Signals;
use crate::time::Nanos;

/// One runtime, from the first `hsa_init` to the last `hsa_shut_down`. Dropping it abandons its work.
///
/// After any operation that submits work, changes a signal or runs an event, take its [effects](Self::next_effect).
pub struct Model<M: HostMemory> {
    pub process: Arc<Process>,
    pub platform: Platform,
    pub signals: Signals<M>,
    pub queues: Queues<M>,
    pub shared_queues: SharedQueues<M>,
    pub copies: Copies,
    pub kernels: Executions,
    pub quotas: Quotas,
    pub sanitizing: Option<Box<Sanitizing>>,
    events: Simulator<Job, M>,
    costs: Costs,
    handlers: Handlers,
    in_flight: InFlight,
    /// How many the application has submitted, and how many tools have.
    prefetches: [u64; 2],
    scratch_limits: ScratchLimits,
    effects: VecDeque<Effect>,
}

impl<M: HostMemory> Model<M> {
    /// A machine with no work, whose clock shows `start`.
    pub fn new(process: Arc<Process>, memory: M, start: Nanos) -> Self {
        let machine = &process.machine;
        process.faults.record_clock_skew();
        process.cost_patterns.watch(&machine.config);
        Self {
            platform: Platform::new(machine, memory.address_space()),
            signals: Signals::new(memory.clone()),
            queues: Queues::new(memory.clone()),
            shared_queues: SharedQueues::new(memory.clone()),
            copies: Copies::default(),
            kernels: Executions::default(),
            quotas: Quotas::default(),
            sanitizing: Sanitizing::new(&process),
            events: Simulator::new(start, memory).with_slot_delay(process.faults.delay(Late::ReadIndex)),
            costs: Costs::new(machine.seed, machine.config.clone()),
            handlers: Handlers::default(),
            in_flight: InFlight::default(),
            scratch_limits: ScratchLimits::new(machine.rocm),
            prefetches: [0; 2],
            effects: VecDeque::new(),
            process,
        }
    }

    /// The packet processor of the queue with an id, while that takes packets.
    #[inline]
    pub fn packet_processor(&mut self, queue: u64) -> Option<PacketProcessor<'_, M>> {
        Some(PacketProcessor {
            queue: self.queues.on_gpus.get_mut(queue).filter(|queue| queue.is_active)?,
            queues_used: &mut self.queues.used,
            signals: &mut self.signals,
            events: &mut self.events,
            in_flight: &mut self.in_flight,
            sanitizing: &mut self.sanitizing,
            platform: &self.platform,
            costs: &self.costs,
            process: &self.process,
        })
    }

    fn copy_processor(&mut self) -> CopyProcessor<'_, M> {
        let Self { copies, signals, in_flight, platform, costs, process, .. } = self;
        CopyProcessor { copies, signals, in_flight, platform, costs, process }
    }

    /// Explains why these threads cannot go on. No event may be pending.
    pub fn diagnose_deadlock(&self, threads: &[BlockedThread]) -> String {
        self.deadlock().diagnose(threads)
    }

    /// Whether any packet or copy has not completed. No event may be pending.
    pub fn has_stuck_work(&self) -> bool {
        self.deadlock().has_work()
    }

    fn deadlock(&self) -> Deadlock<'_, M> {
        let Self { events, queues, signals, kernels, platform, .. } = self;
        Deadlock { events, queues, signals, kernels, platform }
    }

    /// Logs the agents that the program sees.
    pub fn record_agents(&self) {
        for agent in self.platform.agents() {
            self.process.truth.record(|| {
                record::Agent::default()
                    .node(NodeId(agent.node))
                    .kind(if agent.is_gpu() { AgentKind::Gpu } else { AgentKind::Cpu })
                    .name(agent.name().into())
                    .uuid(agent.uuid().into())
            });
        }
    }

    /// Adds to a census what tools hold. `ready_handlers` are theirs that the owner has yet to run.
    pub fn count_tools_objects(&self, census: Census, ready_handlers: u64) -> Census {
        let held = |kind| self.process.misuse.held_by_tools(kind);
        census
            .signals(held(ObjectKind::Signal))
            .queues(held(ObjectKind::Queue))
            .allocations(held(ObjectKind::Allocation))
            .handlers(self.handlers.count_of(CallerKind::Tool) + ready_handlers)
    }

    /// Whether the application has a handler that is still to run.
    pub fn has_application_handlers(&self) -> bool {
        self.handlers.count_of(CallerKind::Application) > 0
    }
}
