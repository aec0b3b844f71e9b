//! Async copies. Their bytes move at completion, so a program that does not wait reads stale data.

mod checks;
mod transfer;

pub use checks::{Access, check_bounds};
use hsalab_abi::Release;
use hsalab_abi::sys::hsa_signal_t;
use hsalab_formats::truth::{CallRef, CopyExecuted, CopyId, CopySubmitted};
use hsalab_formats::{Handle, NodeId, Span};
pub(crate) use transfer::Overrun;
pub use transfer::{CopyMode, Side, Transfer};

use crate::costs::{CostKey, Costs};
use crate::events::{Channel, Condition, Dependency, Need, Order, SignalId, Times, Timing, Work};
use crate::host_memory::{HostMemory, Stamps};
use crate::misuse::Caller;
use crate::misuse::in_flight::{HoldId, InFlight, Submitted, WorkName};
use crate::platform::{Agent, Platform};
use crate::process::Process;
use crate::signals::Signals;
use crate::time::Nanos;
use crate::truth;
use crate::work_id::WorkId;

#[derive(Default)]
pub struct Copies {
    /// Whether completion signals get the times of their copies.
    pub profiled: bool,
    /// How many the application has submitted.
    submitted: u64,
}

/// What carries a copy out.
#[derive(Clone, Copy)]
pub enum CopyEngine {
    /// A thread on the host.
    Host,
    /// A kernel of ROCr's own on this GPU.
    Kernel(Agent),
    /// The DMA engine with this index on this GPU.
    Dma(Agent, u32),
}

/// The signals of a copy.
pub struct CopySignals {
    pub after: Vec<SignalId>,
    pub completion: SignalId,
}

/// A copy as the application asked for it, before any tool changed it.
pub struct CopyRequest<'a> {
    pub call: CallRef,
    pub transfer: Transfer,
    pub after: &'a [hsa_signal_t],
    pub completion: hsa_signal_t,
}

/// One transfer of a piece of work. Only an operation of a batch has several, and each is a copy in the ground truth.
pub struct Part<'a> {
    pub transfer: Transfer,
    /// Absent for a tool's own.
    pub request: Option<CopyRequest<'a>>,
}

/// One piece of work for a copy engine.
pub struct AsyncCopy<'a> {
    /// At least one.
    pub parts: &'a [Part<'a>],
    pub mode: CopyMode,
    pub engine: CopyEngine,
    pub signals: CopySignals,
}

struct PendingPart {
    id: u64,
    transfer: Transfer,
    by_tool: bool,
    hold: HoldId,
}

pub(crate) struct CopyJob {
    /// That of its first part.
    pub(crate) id: u64,
    parts: Vec<PendingPart>,
    pub(crate) mode: CopyMode,
    pub(crate) engine: CopyEngine,
    pub(crate) completion: SignalId,
    /// The completion signal that the application gave, which a tool may have swapped.
    pub(crate) submitted_with: hsa_signal_t,
    /// Where its times go, if it is profiled.
    stamps: Option<Stamps>,
}

impl CopyJob {
    pub(crate) fn is_tools(&self) -> bool {
        self.parts.iter().all(|part| part.by_tool)
    }

    /// Those that the application asked for.
    pub(crate) fn transfers(&self) -> Vec<Transfer> {
        self.parts.iter().filter(|part| !part.by_tool).map(|part| part.transfer).collect()
    }

    pub(crate) fn bytes(&self) -> u64 {
        self.parts.iter().map(|part| part.transfer.bytes()).fold(0, u64::saturating_add)
    }
}

/// The copies' state, and the other parts of the model that a copy touches.
pub(crate) struct CopyProcessor<'a, M> {
    pub(crate) copies: &'a mut Copies,
    pub(crate) signals: &'a mut Signals<M>,
    pub(crate) in_flight: &'a mut InFlight,
    pub(crate) platform: &'a Platform,
    pub(crate) costs: &'a Costs,
    pub(crate) process: &'a Process,
}

impl<M: HostMemory> CopyProcessor<'_, M> {
    /// Checks and logs a copy, and gives the work for the simulator. A tool's own takes no time.
    pub(crate) fn submit(
        &mut self,
        caller: &Caller,
        copy: &AsyncCopy,
        now: Nanos,
    ) -> (Channel, Work<CopyJob>) {
        let &AsyncCopy { parts, mode, engine, ref signals } = copy;
        let pending = Vec::from_iter(parts.iter().map(|part| {
            let id = self.process.copy_ids.next();
            self.process
                .truth
                .record(|| self.submission_record(id, part, signals).time(self.process.truth.shown(now)));
            let hold = self.check_and_hold(caller, id, part, copy);
            PendingPart { id, transfer: part.transfer, by_tool: part.request.is_none(), hold }
        }));
        let (id, request, completion) = (pending[0].id, parts[0].request.as_ref(), signals.completion);

        let (channel, stamps) = match engine {
            CopyEngine::Host => (Channel::Thread(id), Stamps::Public),
            CopyEngine::Kernel(gpu) => (Channel::Blit { node: gpu.node }, Stamps::Public),
            CopyEngine::Dma(gpu, index) => (Channel::Engine { node: gpu.node, index }, Stamps::Engine),
        };
        let can_profile = !matches!(engine, CopyEngine::Host) || self.platform.release > Release::V5_2;
        let stamps = (self.copies.profiled && can_profile).then_some(stamps);
        if stamps.is_some() {
            self.signals[completion].has_copy_agent = true;
            self.signals.memory.stamp(completion, Stamps::Engine, Span::default());
        }

        let timing = request.map_or(Timing::default(), |_| {
            self.copies.submitted += 1;
            let directions = if mode == CopyMode::Swap { 2 } else { 1 };
            let load = |Part { transfer, .. }: &Part| {
                (transfer.route(self.platform), transfer.bytes().saturating_mul(directions))
            };
            self.costs.copy(CostKey::Copy(self.copies.submitted), parts.iter().map(load))
        });
        let submitted_with =
            request.map_or(self.signals.memory.signal_handle(completion), |it| it.completion);
        self.signals.note_submitted(WorkId::Copy(id), submitted_with);
        let job = CopyJob { id, parts: pending, mode, engine, completion, submitted_with, stamps };
        let dependencies =
            signals.after.iter().map(|&signal| Dependency { signal, condition: Condition::ZERO }).collect();
        (channel, Work { job, slot: 0, order: Order::ALONE, dependencies, need: Need::All, timing })
    }

    /// Moves a copy's bytes, logs it, and decrements its signal. One that overruns its memory never completes.
    pub(crate) fn complete(&mut self, job: &CopyJob, times: Times) -> Result<(), Overrun> {
        job.parts.iter().for_each(|part| self.in_flight.release(part.hold));
        for part in &job.parts {
            part.transfer.run(job.mode, &self.platform.memory, &self.signals.memory)?;
        }
        let span = self.process.truth.span(times.started, times.ended);
        for part in &job.parts {
            self.process.truth.record(|| {
                CopyExecuted::default()
                    .id(CopyId(part.id))
                    .span(span)
                    .by_tool(part.by_tool)
                    .bytes(part.transfer.bytes())
                    .digest(part.transfer.digest())
            });
        }
        if let Some(stamps) = job.stamps {
            self.signals.memory.stamp(job.completion, stamps, span);
        }
        self.signals.note_completed(WorkId::Copy(job.id), job.submitted_with);
        self.signals.memory.decrement(job.completion);
        Ok(())
    }

    /// Makes the misuse checks on one part of a copy, and notes the objects that it needs until it completes.
    fn check_and_hold(&mut self, caller: &Caller, id: u64, part: &Part, copy: &AsyncCopy) -> HoldId {
        let mut objects = self.in_flight.new_list();
        let given = copy.signals.after.iter().chain([&copy.signals.completion]);
        objects.extend(given.map(|&signal| self.signals.object(signal)));
        // A tool that swaps the completion signal completes the original later.
        objects
            .extend(part.request.as_ref().and_then(|request| self.signals.live_object(request.completion)));
        let Transfer { source, destination, shape } = &part.transfer;
        for access in [
            Access::read(source.address, source.extent(shape)),
            Access::write(destination.address, destination.extent(shape)),
        ] {
            check_bounds(caller, self.platform, access);
            if let CopyEngine::Kernel(gpu) | CopyEngine::Dma(gpu, _) = copy.engine {
                checks::check_access(caller, self.platform, gpu, access);
            }
            let blocks = self.platform.memory.blocks_under(access.address, access.bytes);
            objects.extend(blocks.filter_map(|block| self.platform.owner_of(block)));
        }
        self.in_flight.hold(Submitted { work: WorkName::Copy(id), by: caller.site }, objects)
    }

    fn submission_record(
        &self,
        id: u64,
        Part { transfer, request }: &Part,
        signals: &CopySignals,
    ) -> CopySubmitted {
        let (request, handle) = (request.as_ref(), |signal| self.signals.memory.signal_handle(signal));
        let completion = request.map_or(handle(signals.completion), |it| it.completion);
        let after = Vec::from_iter(signals.after.iter().map(|&signal| handle(signal)));
        let (asked, asked_after) = request.map_or((transfer, &after[..]), |it| (&it.transfer, it.after));
        let handles = |signals: &[hsa_signal_t]| signals.iter().map(|it| Handle(it.handle)).collect();
        let [source, destination] = transfer.ends(self.platform);
        CopySubmitted::default()
            .id(CopyId(id))
            .call(request.map(|it| it.call))
            .source(NodeId(source.node))
            .destination(NodeId(destination.node))
            .bytes(transfer.bytes())
            .completion(truth::optional_signal(completion))
            .dependencies(handles(&after))
            .digest(asked.digest())
            .requested_bytes(asked.bytes())
            .requested_dependencies(handles(asked_after))
    }
}
