//! The HSA objects that a scenario declares: set up before its first step, torn down after its last.

use std::collections::{BTreeMap, BTreeSet};

use super::agents::{Agent, Agents};
use super::code_object::{Arguments, Naming};
use super::memory::Allocation;
use super::module::Module;
use super::ring::Ring;
use super::signal::{self, Signal};
use crate::failure::Failure;
use crate::runtime::{Runtime, checked};
use crate::scenario::{BufferId, Command, Gpu, Kernel, Place, QueueId, Scenario, Step};

/// Room for the hidden arguments that some compilers reserve after ours. The kernels never read them.
const ARGUMENT_BYTES: usize = 512;

/// A dispatch's input and output.
pub(super) type Data = Option<(BufferId, BufferId)>;

pub(super) struct Resources<'a> {
    pub(super) runtime: &'static Runtime,
    pub(super) scenario: &'a Scenario,
    pub(super) agents: Agents,
    pub(super) modules: BTreeMap<Gpu, Module>,
    pub(super) buffers: Vec<Allocation>,
    /// Arguments never change, so all dispatches over the same data share them.
    pub(super) arguments: BTreeMap<Data, Allocation>,
    pub(super) signals: Vec<Signal>,
    pub(super) rings: Vec<Ring>,
}

/// What a scenario's steps need beyond its declarations.
#[derive(Default)]
struct Needs {
    kernels: BTreeMap<Gpu, BTreeSet<Kernel>>,
    data: BTreeSet<Data>,
    /// The GPUs on both ends of each buffer's peer copies.
    peers: BTreeMap<BufferId, BTreeSet<Gpu>>,
    profiled_queues: BTreeSet<QueueId>,
    profiled_copies: bool,
}

impl Needs {
    fn of(scenario: &Scenario) -> Self {
        let mut needs = Self::default();
        scenario.steps.walk().for_each(|step| needs.add(scenario, step));
        needs
    }

    fn add(&mut self, scenario: &Scenario, step: &Step) {
        match *step {
            Step::Submit { queue, ref packets } => {
                for packet in packets {
                    if let Command::Dispatch { kernel, data } = packet.command {
                        self.kernels.entry(scenario.queues[queue.0].gpu).or_default().insert(kernel);
                        self.data.insert(data);
                    }
                }
            }
            Step::Copy { from, to, .. } => {
                if let [Some(a), Some(b)] = [from, to].map(|id| scenario.buffers[id.0].place.gpu())
                    && a != b
                {
                    self.peers.entry(from).or_default().extend([a, b]);
                    self.peers.entry(to).or_default().extend([a, b]);
                }
            }
            Step::ReadDispatchTimes { queue, .. } => self.profiled_queues.extend([queue]),
            Step::ReadCopyTimes { .. } => self.profiled_copies = true,
            _ => {}
        }
    }
}

impl<'a> Resources<'a> {
    /// Expects a valid scenario and an initialised runtime.
    pub(super) fn set_up(runtime: &'static Runtime, scenario: &'a Scenario) -> Result<Self, Failure> {
        let needs = Needs::of(scenario);
        let mut resources = Self {
            runtime,
            scenario,
            agents: Agents::find(runtime, scenario.gpus())?,
            modules: BTreeMap::new(),
            buffers: Vec::new(),
            arguments: BTreeMap::new(),
            signals: Vec::new(),
            rings: Vec::new(),
        };
        for (&gpu, kernels) in &needs.kernels {
            resources.modules.insert(
                gpu,
                Module::load(runtime, resources.gpu(gpu), Naming::AsCompiled, kernels.iter().copied())?,
            );
        }
        for id in (0..scenario.buffers.len()).map(BufferId) {
            resources.buffers.push(resources.allocate(id, needs.peers.get(&id))?);
        }
        for &data in &needs.data {
            resources.arguments.insert(data, resources.write_arguments(data)?);
        }
        for &value in &scenario.signals {
            resources.signals.push(Signal::create(runtime, value)?);
        }
        for (index, queue) in scenario.queues.iter().enumerate() {
            resources.rings.push(Ring::create(runtime, QueueId(index), resources.gpu(queue.gpu), queue)?);
        }
        needs.profiled_queues.iter().try_for_each(|queue| resources.rings[queue.0].profile(runtime))?;
        if needs.profiled_copies {
            // SAFETY: the call takes no pointer.
            unsafe { checked!(runtime, hsa_amd_profiling_async_copy_enable(true)) }?;
        }
        Ok(resources)
    }

    pub(super) fn tear_down(self) -> Result<(), Failure> {
        signal::await_handlers();
        self.rings.into_iter().try_for_each(|ring| ring.destroy(self.runtime))?;
        self.signals.into_iter().try_for_each(Signal::destroy)?;
        self.arguments.into_values().chain(self.buffers).try_for_each(|memory| memory.free(self.runtime))?;
        self.modules.into_values().try_for_each(|module| module.unload(self.runtime))
    }

    pub(super) fn reload_kernels(&mut self) -> Result<(), Failure> {
        for (gpu, module) in std::mem::take(&mut self.modules) {
            self.modules.insert(gpu, module.reload(self.runtime, self.gpu(gpu))?);
        }
        Ok(())
    }

    pub(super) fn gpu(&self, gpu: Gpu) -> Agent {
        self.agents.at(gpu.into())
    }

    /// How many `f32` a kernel may touch in each of its arrays.
    pub(super) fn elements(&self, data: Data) -> u32 {
        data.map_or(0, |(input, _)| (self.buffers[input.0].bytes / size_of::<f32>()) as u32)
    }

    /// Device memory is opened only to the peers that need it, since not every pair of GPUs can share.
    fn allocate(&self, id: BufferId, peers: Option<&BTreeSet<Gpu>>) -> Result<Allocation, Failure> {
        let buffer = self.scenario.buffers[id.0];
        let owner = self.agents.at(buffer.place);
        match (buffer.place, peers) {
            (Place::Host, _) => Allocation::shared(self.runtime, owner, buffer.bytes, &self.agents.gpus),
            (Place::Device(_), None) => Allocation::new(self.runtime, owner, buffer.bytes),
            (Place::Device(_), Some(peers)) => {
                let peers: Vec<_> = peers.iter().map(|&gpu| self.gpu(gpu)).collect();
                Allocation::shared(self.runtime, owner, buffer.bytes, &peers)
            }
        }
    }

    fn write_arguments(&self, data: Data) -> Result<Allocation, Failure> {
        let memory = Allocation::shared(self.runtime, self.agents.cpu, ARGUMENT_BYTES, &self.agents.gpus)?;
        let address = |id: BufferId| self.buffers[id.0].start.cast::<f32>();
        let [input, output] = data.map_or([std::ptr::null_mut(); 2], |(a, b)| [address(a), address(b)]);
        // SAFETY: this is fresh, page-aligned host memory with room for the arguments.
        unsafe {
            memory.start.cast::<Arguments>().write(Arguments { input, output, count: self.elements(data) })
        };
        Ok(memory)
    }
}
