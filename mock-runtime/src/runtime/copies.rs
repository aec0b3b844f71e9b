//! Async copies. Their bytes move at completion, so a program that does not wait reads stale data.

use std::sync::atomic::{AtomicU64, Ordering};

use hsalab_abi::Release;
use hsalab_abi::sys::{hsa_amd_log_flag_t, hsa_signal_t};
use hsalab_formats::truth::{CallRef, CopyExecuted, CopyId, CopySubmitted};
use hsalab_formats::{Handle, NodeId};

use super::deadlock::WorkId;
use super::faults::MemoryFault;
use super::in_flight::Ticket;
use super::{Cause, Job, Locked, Runtime, dial, digest};
use crate::os::signal_block::{Stamps, block};
use crate::platform::Agent;
use crate::sim::{Condition, Dependency, Draw, Lane, Need, Order, Route, SignalId, Times, Timing, Work};
use crate::{message, truth};

#[derive(Default)]
pub(crate) struct Copies {
    pub(crate) profiled: bool,
    /// How many the application has submitted.
    submitted: u64,
}

/// One side of a copy.
#[derive(Clone, Copy)]
pub(crate) struct Side {
    pub(crate) agent: Agent,
    /// The first byte, as agents see it.
    pub(crate) address: usize,
    /// The distance between rows, and between slices.
    pub(crate) strides: [usize; 2],
}

/// The bytes to move. A linear copy is one row.
#[derive(Clone, Copy)]
pub(crate) struct Transfer {
    pub(crate) source: Side,
    pub(crate) destination: Side,
    /// Bytes in a row, rows in a slice, and slices. Only a broadcast can have rows of no bytes.
    pub(crate) shape: [usize; 3],
}

/// What happens to the two sides of a transfer.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Motion {
    Copy,
    /// They exchange their bytes.
    Swap,
}

/// What carries a copy out.
#[derive(Clone, Copy)]
pub(crate) enum Carrier {
    /// A thread on the host.
    Host,
    /// A kernel of ROCr's own on this GPU.
    Kernel(Agent),
    /// The DMA engine with this index on this GPU.
    Engine(Agent, u32),
}

/// The signals of a copy.
pub(crate) struct Ordered {
    pub(crate) after: Vec<SignalId>,
    pub(crate) completion: SignalId,
}

/// A copy as the application asked for it, before any tool changed it.
pub(crate) struct Request<'a> {
    pub(crate) call: CallRef,
    pub(crate) transfer: Transfer,
    pub(crate) after: &'a [hsa_signal_t],
    pub(crate) completion: hsa_signal_t,
}

/// One transfer of a piece of work. Only an operation of a batch has several, and each is a copy in the ground truth.
pub(crate) struct Part<'a> {
    pub(crate) transfer: Transfer,
    /// Absent for a tool's own.
    pub(crate) request: Option<Request<'a>>,
}

struct PendingPart {
    id: u64,
    transfer: Transfer,
    by_tool: bool,
    ticket: Ticket,
}

pub(super) struct CopyJob {
    /// That of its first part.
    pub(super) id: u64,
    parts: Vec<PendingPart>,
    motion: Motion,
    carrier: Carrier,
    pub(super) completion: SignalId,
    /// The completion signal that the application gave, which a tool may have swapped.
    pub(super) submitted_with: hsa_signal_t,
    /// Where its times go, if it is profiled.
    stamps: Option<Stamps>,
}

impl CopyJob {
    pub(super) fn is_a_tools(&self) -> bool {
        self.parts.iter().all(|part| part.by_tool)
    }

    pub(super) fn bytes(&self) -> u64 {
        self.parts.iter().map(|part| part.transfer.bytes()).fold(0, u64::saturating_add)
    }
}

/// A side of a copy that does not lie within its memory.
struct Overrun {
    address: usize,
    extent: usize,
}

impl Transfer {
    pub(crate) fn bytes(&self) -> u64 {
        self.shape.iter().fold(1, |bytes, &size| bytes.saturating_mul(size as u64))
    }

    fn route(&self) -> Route {
        let (source, destination) = (self.source.agent, self.destination.agent);
        match (source.is_gpu(), destination.is_gpu()) {
            (false, false) => Route::WithinHost,
            (true, true) if source.node == destination.node => Route::WithinDevice,
            (true, true) => Route::BetweenDevices,
            _ => Route::HostAndDevice,
        }
    }
}

impl Side {
    /// The distance from its first byte to the end of its last.
    pub(super) fn extent(&self, &[width, rows, slices]: &[usize; 3]) -> usize {
        self.offset(rows - 1, slices - 1).saturating_add(width)
    }

    fn offset(&self, row: usize, slice: usize) -> usize {
        row.saturating_mul(self.strides[0]).saturating_add(slice.saturating_mul(self.strides[1]))
    }
}

impl Locked {
    /// Schedules at least one transfer, as one piece of work. A tool's own takes no time.
    ///
    /// # Safety
    /// Memory on either side that the runtime does not manage must stay valid until the copy completes.
    pub(crate) unsafe fn submit_copy(
        &mut self,
        parts: &[Part],
        motion: Motion,
        carrier: Carrier,
        signals: Ordered,
    ) {
        static NEXT_ID: AtomicU64 = AtomicU64::new(1);
        let pending = Vec::from_iter(parts.iter().map(|Part { transfer, request }| {
            let id = NEXT_ID.fetch_add(1, Ordering::Relaxed);
            self.record_copy(id, transfer, &signals, request.as_ref());
            let ticket = self.hold_for_copy(id, transfer, carrier, &signals, request.as_ref());
            self.log_copy(transfer, carrier);
            PendingPart { id, transfer: *transfer, by_tool: request.is_none(), ticket }
        }));
        let (id, request) = (pending[0].id, parts[0].request.as_ref());

        let (lane, stamps) = match carrier {
            Carrier::Host => (Lane::Thread(id), Stamps::Public),
            Carrier::Kernel(gpu) => (Lane::Blit { node: gpu.node }, Stamps::Public),
            Carrier::Engine(gpu, index) => (Lane::Engine { node: gpu.node, index }, Stamps::Engine),
        };
        let can_profile = !matches!(carrier, Carrier::Host) || self.machine.rocm > Release::V5_2;
        let stamps = (self.copies.profiled && can_profile).then_some(stamps);
        if stamps.is_some() {
            self.signals[signals.completion].has_copy_agent = true;
            block(signals.completion).stamp(Stamps::Engine, Default::default(), Default::default());
        }

        let timing = request.map_or(Timing::default(), |_| {
            self.copies.submitted += 1;
            let directions = if motion == Motion::Swap { 2 } else { 1 };
            let load = |Part { transfer, .. }: &Part| {
                (transfer.route(), transfer.bytes().saturating_mul(directions))
            };
            self.costs.copy(Draw::Copy(self.copies.submitted), parts.iter().map(load))
        });
        let submitted_with = request.map_or(block(signals.completion).handle(), |it| it.completion);
        self.note_submitted(WorkId::Copy(id), submitted_with);
        let job = CopyJob {
            id,
            parts: pending,
            motion,
            carrier,
            completion: signals.completion,
            submitted_with,
            stamps,
        };
        let job = Box::new(job);
        let dependencies =
            signals.after.iter().map(|&signal| Dependency { signal, condition: Condition::ZERO }).collect();
        self.sim.submit(
            lane,
            Work { job: Job::Copy(job), slot: 0, order: Order::ALONE, dependencies, need: Need::All, timing },
        );
        self.wake(Cause::Application);
    }

    pub(super) fn finish_copy(&mut self, job: &CopyJob, times: Times) {
        job.parts.iter().for_each(|part| self.in_flight.release(part.ticket));
        let moved = job.parts.iter().try_for_each(|part| self.move_bytes(&part.transfer, job.motion));
        if let Err(Overrun { address, extent }) = moved {
            let cause = format!(
                "an async copy of {extent} bytes at {address:#x} overruns its memory, or that was freed"
            );
            return match job.carrier {
                Carrier::Host => message::stop(cause),
                Carrier::Kernel(gpu) | Carrier::Engine(gpu, _) => {
                    self.report_memory_fault(MemoryFault::unmapped(gpu, address as u64), cause);
                }
            };
        }
        let span = truth::span(times.started, times.ended);
        for part in &job.parts {
            truth::record(|| {
                CopyExecuted::default()
                    .id(CopyId(part.id))
                    .span(span)
                    .by_tool(part.by_tool)
                    .bytes(part.transfer.bytes())
                    .digest(digest::of_copy(&part.transfer))
            });
        }
        if let Some(stamps) = job.stamps {
            block(job.completion).stamp(stamps, dial::shown(times.started), dial::shown(times.ended));
        }
        self.note_completed(WorkId::Copy(job.id), job.submitted_with);
        self.complete(job.completion);
        self.wake_kernels();
    }
}

impl Runtime {
    fn log_copy(&self, transfer: &Transfer, carrier: Carrier) {
        let (topic, means, gpu) = match carrier {
            Carrier::Kernel(gpu) => (hsa_amd_log_flag_t::HSA_AMD_LOG_FLAG_BLIT_KERNEL_PKTS, "a kernel", gpu),
            Carrier::Engine(gpu, _) => (hsa_amd_log_flag_t::HSA_AMD_LOG_FLAG_SDMA, "a DMA engine", gpu),
            Carrier::Host => return,
        };
        let (bytes, from, to) = (transfer.bytes(), transfer.source.address, transfer.destination.address);
        let node = gpu.node;
        self.log.write(
            topic,
            format_args!("{means} of node {node} copies {bytes} bytes from {from:#x} to {to:#x}"),
        );
    }

    fn move_bytes(
        &self,
        Transfer { source, destination, shape }: &Transfer,
        motion: Motion,
    ) -> Result<(), Overrun> {
        let &[width, rows, slices] = shape;
        let host_address = |side: &Side| {
            let extent = side.extent(shape);
            self.platform.host_address(side.address, extent).ok_or(Overrun { address: side.address, extent })
        };
        let (from, to) = (host_address(source)?, host_address(destination)?);
        for (slice, row) in (0..slices).flat_map(|slice| (0..rows).map(move |row| (slice, row))) {
            let (from, to) = (from + source.offset(row, slice), to + destination.offset(row, slice));
            let (from, to) = (from as *mut u8, to as *mut u8);
            // SAFETY: the runtime's own memory was checked above, and the submitter vouched for any other.
            unsafe {
                match motion {
                    Motion::Copy => std::ptr::copy(from, to, width),
                    // The sides may overlap.
                    Motion::Swap => (0..width).for_each(|byte| from.add(byte).swap(to.add(byte))),
                }
            }
        }
        Ok(())
    }

    fn record_copy(&self, id: u64, transfer: &Transfer, signals: &Ordered, request: Option<&Request>) {
        truth::record(|| {
            let completion = request.map_or(block(signals.completion).handle(), |it| it.completion);
            let after = Vec::from_iter(signals.after.iter().map(|&signal| block(signal).handle()));
            let (asked, asked_after) = request.map_or((transfer, &after[..]), |it| (&it.transfer, it.after));
            let handles = |signals: &[hsa_signal_t]| signals.iter().map(|it| Handle(it.handle)).collect();
            CopySubmitted::default()
                .id(CopyId(id))
                .time(self.sim.now().into())
                .call(request.map(|it| it.call))
                .source(NodeId(transfer.source.agent.node))
                .destination(NodeId(transfer.destination.agent.node))
                .bytes(transfer.bytes())
                .completion(truth::optional_signal(completion))
                .dependencies(handles(&after))
                .digest(digest::of_copy(asked))
                .requested_bytes(asked.bytes())
                .requested_dependencies(handles(asked_after))
        });
    }
}
