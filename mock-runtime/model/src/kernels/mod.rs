//! Kernels that the interpreter has begun to execute.
//!
//! A kernel executes when its simulated time is up, and nearly all end there and then. One that waits for memory, or goes
//! on for very long, is suspended. It keeps its place in its queue and has no event, so the clock, the host and other
//! queues go on. The model's owner runs the interpreter, and decides when a suspended kernel runs again.
//!
//! A kernel that has read a later time than the simulator's, or waits for one, gets a new event at that time.

pub(crate) mod errors;
mod gpu_memory_view;

use std::collections::BTreeMap;

pub use gpu_memory_view::{GpuMemoryView, Window};
use hsalab_abi::aql::{Body, Packet};
use hsalab_abi::sys::hsa_kernel_dispatch_packet_t;
use hsalab_isa::{ComputeUnits, Dispatch, Launch, Overrun, Progress, Scramble};
use hsalab_sanitizer::WorkKey;

use crate::events::RunId;
use crate::host_memory::QueueRef;
use crate::packet::PacketJob;
use crate::packet::fields::{grid, workgroup};
use crate::platform::Agent;
use crate::platform::profile::{GPU_COUNTER_HZ, GpuProfile};
use crate::time::Nanos;

/// A dispatch's queue, and how many packets reached that queue's device before it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct KernelKey(u64, u64);

impl KernelKey {
    pub(crate) fn of(job: &PacketJob) -> Self {
        Self(job.queue, job.arrival)
    }

    /// The sanitizer's name for it.
    pub fn work(self) -> WorkKey {
        WorkKey::Packet { queue: self.0, arrival: self.1 }
    }
}

/// One dispatch on its way through the interpreter.
pub struct Execution {
    pub agent: Agent,
    /// The copy that the kernel reads, since the ring's slot is free from the launch on. It is always a plain dispatch.
    pub packet: Box<Packet>,
    /// How its last slice ended.
    pub progress: Progress,
    /// The interpreter's state, from the first slice on.
    pub dispatch: Option<Dispatch>,
    /// If its own clock is ahead of the simulator's: when it can go on, or end. [Resume](crate::Model::resume_kernel) it.
    pub resumes_at: Option<Nanos>,
    /// The start and end of each window that it used in its last slice, if it was waiting before that.
    pub polled: BTreeMap<usize, usize>,
    pub(crate) key: KernelKey,
    pub(crate) run: RunId,
    pub(crate) queue: QueueRef,
    /// The index of the submitted packet that it stands for, or was added beside.
    pub(crate) index: u64,
}

impl Execution {
    /// Whether it has had a slice.
    pub fn has_begun(&self) -> bool {
        self.dispatch.is_some()
    }

    pub fn key(&self) -> KernelKey {
        self.key
    }

    /// The address of its kernel's descriptor.
    pub fn kernel_object(&self) -> u64 {
        self.fields().kernel_object
    }

    /// Whether it waits for memory.
    pub fn is_polling(&self) -> bool {
        matches!(self.progress, Progress::Waiting | Progress::Stuck)
    }

    pub fn fields(&self) -> hsa_kernel_dispatch_packet_t {
        let Body::Dispatch(fields) = self.packet.body() else { unreachable!("only a dispatch is executed") };
        fields
    }

    /// What the interpreter needs to begin it.
    pub fn launch(
        &self,
        instruction_limit: u64,
        tolerated: Vec<Overrun>,
        scramble: Option<Scramble>,
    ) -> Launch {
        let packet = &self.fields();
        let dimensions = usize::from(self.packet.setup() & 0b11);
        let used =
            |sizes: [u32; 3]| std::array::from_fn(|axis| if axis < dimensions { sizes[axis] } else { 1 });
        let profile = self.agent.gpu().map(|gpu| gpu.profile);
        Launch {
            descriptor: packet.kernel_object,
            arguments: packet.kernarg_address.addr() as u64,
            packet: std::ptr::from_ref(&*self.packet).addr() as u64,
            queue: self.queue.handle,
            dispatch_id: self.index,
            grid: used(grid(packet)),
            workgroup: used(workgroup(packet)).map(|size: u32| size as u16),
            group_segment_size: packet.group_segment_size,
            private_segment_size: packet.private_segment_size,
            units: profile.map(units_of).unwrap_or_default(),
            instruction_limit,
            clock_mhz: profile.map_or(0, |gpu| gpu.clock_mhz),
            real_time_hz: GPU_COUNTER_HZ,
            tolerated,
            scramble,
        }
    }
}

fn units_of(gpu: &GpuProfile) -> ComputeUnits {
    ComputeUnits {
        count: gpu.compute_units,
        dies: gpu.compute_dies,
        engines_per_die: gpu.shader_engines / gpu.compute_dies,
        waves: gpu.waves_per_unit,
        lds_size: gpu.lds_size,
        lds_granule: gpu.lds_granule,
    }
}

/// The kernels that have begun and not ended.
#[derive(Default)]
pub struct Executions {
    /// Those that have no event.
    pub(crate) suspended: BTreeMap<KernelKey, Execution>,
    /// Those that have an event at which they go on.
    pub(crate) resumed: BTreeMap<KernelKey, Execution>,
    /// Kernels only take time, and the user has been told so.
    pub(crate) are_skipped: bool,
}

impl Executions {
    #[inline]
    pub fn any_is_suspended(&self) -> bool {
        !self.suspended.is_empty()
    }

    /// Each suspended kernel, and how its last slice ended.
    pub fn suspended(&self) -> impl Iterator<Item = (KernelKey, Progress)> {
        self.suspended.iter().map(|(&key, execution)| (key, execution.progress))
    }

    /// Whether no kernel can get any further until someone else writes to memory.
    pub fn all_are_stuck(&self) -> bool {
        self.suspended().all(|(_, progress)| progress == Progress::Stuck)
    }

    /// Takes a suspended kernel out to run it, unless an error has stopped its queue since it was listed.
    pub fn take_suspended(&mut self, key: KernelKey) -> Option<Execution> {
        self.suspended.remove(&key)
    }

    /// Keeps a kernel that has no event, until memory may have changed.
    pub fn suspend(&mut self, execution: Execution) {
        self.suspended.insert(execution.key, execution);
    }

    /// Gives a suspended kernel its whole instruction limit again.
    pub fn restart_count(&mut self, key: KernelKey) {
        let dispatch = self.suspended.get_mut(&key).and_then(|kernel| kernel.dispatch.as_mut());
        dispatch.into_iter().for_each(Dispatch::restart_count);
    }

    pub(crate) fn abandon_queue(&mut self, queue: u64) {
        self.suspended.retain(|key, _| key.0 != queue);
        self.resumed.retain(|key, _| key.0 != queue);
    }
}
