//! One dispatch on its way through the interpreter.

use hsalab_abi::aql::{Body, Packet};
use hsalab_abi::sys::hsa_kernel_dispatch_packet_t;
use hsalab_isa::{Cause, Dispatch, Fault, Launch, Progress};

use super::Key;
use super::reach::Reach;
use crate::os::queue_block::QueueBlock;
use crate::platform::Agent;
use crate::platform::profile::GPU_COUNTER_HZ;
use crate::runtime::packets::{PacketJob, grid, workgroup};
use crate::runtime::{Runtime, dial};
use crate::sim::RunId;

pub(super) struct Execution {
    pub(super) key: Key,
    pub(super) run: RunId,
    pub(super) agent: Agent,
    pub(super) queue: &'static QueueBlock,
    /// The index of the packet that it stands for or beside.
    pub(super) index: u64,
    /// The copy that the kernel reads, since the ring's slot is free from the launch on. It is always a plain dispatch.
    pub(super) packet: Box<Packet>,
    /// How its last stint ended.
    pub(super) progress: Progress,
    dispatch: Option<Dispatch>,
}

/// How long a kernel may run at a stretch. It is counted in the kernel's own steps, so that runs replay.
#[derive(Clone, Copy)]
pub(super) struct Allowance {
    /// Of about a million instructions.
    slices: u32,
    /// In which every wavefront polls or sleeps.
    idle_rounds: u32,
}

impl Allowance {
    pub(super) const FULL: Self = Self { slices: 32, idle_rounds: 256 };
    /// For a kernel that may be waiting for the host, and would use up its instructions meanwhile.
    pub(super) const BRIEF: Self = Self { slices: 4, idle_rounds: 16 };
}

/// What came of running a kernel for a while.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Stint {
    /// It was stuck, and still is.
    Fruitless,
    Advanced,
    /// It changed a signal, and stopped there to let others hear of it.
    Signalled,
}

impl Execution {
    pub(super) fn new(
        run: RunId,
        job: &PacketJob,
        dispatch: hsa_kernel_dispatch_packet_t,
        agent: Agent,
    ) -> Self {
        Self {
            key: super::key(job),
            run,
            agent,
            queue: job.block,
            index: job.position,
            packet: Box::new(dispatch.into()),
            progress: Progress::Busy,
            dispatch: None,
        }
    }

    pub(super) fn has_begun(&self) -> bool {
        self.dispatch.is_some()
    }

    pub(super) fn fields(&self) -> hsa_kernel_dispatch_packet_t {
        let Body::Dispatch(fields) = self.packet.body() else { unreachable!("only a dispatch is executed") };
        fields
    }

    fn launch(&self, instruction_limit: u64) -> Launch {
        let packet = &self.fields();
        let dimensions = usize::from(self.packet.setup() & 0b11);
        let used =
            |sizes: [u32; 3]| std::array::from_fn(|axis| if axis < dimensions { sizes[axis] } else { 1 });
        let profile = self.agent.gpu().map(|gpu| gpu.profile);
        Launch {
            descriptor: packet.kernel_object,
            arguments: packet.kernarg_address.addr() as u64,
            packet: std::ptr::from_ref(&*self.packet).addr() as u64,
            queue: self.queue.handle().addr() as u64,
            dispatch_id: self.index,
            grid: used(grid(packet)),
            workgroup: used(workgroup(packet)).map(|size: u32| size as u16),
            group_segment_size: packet.group_segment_size,
            private_segment_size: packet.private_segment_size,
            resident_waves: profile.map_or(0, |gpu| gpu.compute_units * gpu.waves_per_unit),
            instruction_limit,
            clock_mhz: profile.map_or(0, |gpu| gpu.clock_mhz),
            real_time_hz: GPU_COUNTER_HZ,
        }
    }
}

impl Runtime {
    /// Runs a kernel until it ends, is stuck, changes a signal or has used its allowance.
    pub(super) fn execute(
        &mut self,
        execution: &mut Execution,
        allowance: Allowance,
    ) -> Result<Stint, Fault> {
        let Allowance { mut slices, mut idle_rounds } = allowance;
        let mut stint = Stint::Fruitless;
        while slices > 0 && idle_rounds > 0 {
            if self.run_slice(execution)? {
                stint = Stint::Signalled;
                break;
            }
            match execution.progress {
                Progress::Stuck => break,
                // One round of very many stuck wavefronts takes several slices, so this is no news yet.
                Progress::Busy if slices > 1 => slices -= 1,
                Progress::Busy | Progress::Done => (slices, stint) = (0, Stint::Advanced),
                Progress::Waiting => (idle_rounds, stint) = (idle_rounds - 1, Stint::Advanced),
            }
        }
        self.executor.advances += u64::from(stint != Stint::Fruitless);
        Ok(stint)
    }

    /// Tells whether the slice changed a signal.
    fn run_slice(&mut self, execution: &mut Execution) -> Result<bool, Fault> {
        let (agent, arguments) = (execution.agent, execution.fields().kernarg_address.addr());
        let program = self.executor.program.as_mut();
        let program = program.ok_or_else(|| Cause::Unsupported(format!("the target {}", agent.name())))?;
        let mut reach = Reach::new(&self.platform.memory, agent.handle, &execution.packet, arguments);
        let dispatch = match &mut execution.dispatch {
            Some(dispatch) => dispatch,
            None => {
                let launch = execution.launch(self.executor.interpreter.instruction_limit);
                execution.dispatch.insert(Dispatch::new(launch, &mut reach)?)
            }
        };
        let result = dispatch.run(program, &mut reach, dial::shown(self.sim.now()).0);
        let changed = reach.changed_signals();
        for &signal in &changed {
            if self.sim.gates_on(signal).is_empty() && result != Ok(Progress::Done) {
                self.executor.unheard = Some(signal);
            }
            self.sim.signal_changed(signal);
        }
        execution.progress = result?;
        Ok(!changed.is_empty())
    }
}
