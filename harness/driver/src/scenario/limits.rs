//! The rules that hold for each declaration and step alone. Those about order are in `validate`.

use std::fmt::Display;
use std::ops::RangeInclusive;

use super::*;

pub(super) const SLOTS: RangeInclusive<u32> = 64..=131_072;
const GPUS: usize = 64;
const QUEUES: usize = 128;
const BUFFER_BYTES: usize = 1 << 30;
const CONTEXTS: usize = 32;
const THREADS: usize = 64;
const NESTING: usize = 8;
/// Steps, packets and declarations as written. `Step::Repeat` makes longer programs.
const SIZE: usize = 20_000;
/// The dependency fields of a barrier packet.
const DEPENDENCIES: usize = 5;

pub(super) fn check(scenario: &Scenario) -> Result<(), Invalid> {
    check_declarations(scenario)?;
    Scope { scenario, depth: 0, thread: None }.check_steps(&scenario.steps)
}

fn check_declarations(scenario: &Scenario) -> Result<(), Reason> {
    let Scenario { queues, buffers, signals, contexts, steps, ending: _ } = scenario;
    let written = steps.walk().map(|step| match step {
        Step::Submit { packets, .. } => packets.len(),
        _ => 1,
    });
    let size = written.sum::<usize>() + buffers.len() + signals.len();
    within("the number of steps, packets and declarations", size, 0..=SIZE)?;
    within("the number of GPUs", scenario.gpus(), 1..=GPUS)?;
    within("the number of queues", queues.len(), 0..=QUEUES)?;
    for (index, queue) in queues.iter().enumerate() {
        within("a ring's size", queue.slots as usize, *SLOTS.start() as usize..=*SLOTS.end() as usize)?;
        require(queue.slots.is_power_of_two(), Reason::RingSize(QueueId(index)))?;
    }
    within("the number of contexts", contexts.len(), 0..=CONTEXTS)?;
    for (index, context) in contexts.iter().enumerate() {
        if let Some(Capacity::Lossless(records) | Capacity::Discarding(records)) = context.capacity {
            within("a context's capacity", records, 1..=hsalab_tracer_config::MAX_BUFFER_SIZE)?;
        }
        if let Some(work) = Subject::WORK.into_iter().find(|work| context.callbacks.contains(work)) {
            return Err(Reason::NoCallbacks(ContextId(index), work));
        }
    }
    buffers.iter().try_for_each(|buffer| within("a buffer's size", buffer.bytes, 1..=BUFFER_BYTES))
}

/// Where in a scenario a step stands.
#[derive(Clone, Copy)]
struct Scope<'a> {
    scenario: &'a Scenario,
    depth: usize,
    thread: Option<usize>,
}

impl<'a> Scope<'a> {
    fn check_steps(self, steps: &Steps) -> Result<(), Invalid> {
        for (index, step) in steps.iter().enumerate() {
            self.check_step(step).map_err(|reason| Invalid::from(reason).at(index, step))?;
            self.check_bodies(step).map_err(|invalid| invalid.at(index, step))?;
        }
        Ok(())
    }

    fn check_bodies(self, step: &Step) -> Result<(), Invalid> {
        let inner = Self { depth: self.depth + 1, ..self };
        step.bodies().iter().enumerate().try_for_each(|(index, body)| {
            within("the nesting of steps", inner.depth, 0..=NESTING)?;
            match step {
                Step::Threads(_) => Self { thread: Some(index), ..inner }
                    .check_steps(body)
                    .map_err(|invalid| invalid.on_thread(index)),
                _ => inner.check_steps(body),
            }
        })
    }

    fn check_step(self, step: &Step) -> Result<(), Reason> {
        match step {
            Step::Submit { queue: id, packets } => {
                let queue = self.queue(*id)?;
                require(
                    queue.producer != Producer::Stores || self.thread.is_none(),
                    Reason::LoneProducer(*id),
                )?;
                within("the size of a batch", packets.len(), 1..=queue.slots as usize)?;
                packets.iter().try_for_each(|packet| self.check_packet(packet, queue.gpu))
            }
            Step::Copy { from, to, after, done } => {
                self.pair(*from, *to)?;
                self.signals(after.iter().chain([done]))
            }
            Step::Fill { buffer, .. } | Step::Verify { buffer, .. } => {
                require(self.buffer(*buffer)?.place == Place::Host, Reason::DeviceMemory(*buffer))
            }
            Step::Wait { signal, .. }
            | Step::Release { signal }
            | Step::Reset { signal, .. }
            | Step::ReadCopyTimes { signal }
            | Step::Call { call: Call::LoadSignal(signal), .. } => self.signals([signal]),
            Step::Handle { signal, done } => self.signals([signal, done]),
            Step::ReadDispatchTimes { queue, signal } => self.queue(*queue).and(self.signals([signal])),
            Step::Control { context, control: Control::Enable(subject) | Control::Disable(subject) } => {
                let configured = self.context(*context)?.subjects().any(|other| other == *subject);
                require(configured, Reason::Unconfigured(*context, *subject))
            }
            Step::Control { context, .. } | Step::Label { context, .. } => self.context(*context).map(drop),
            Step::Threads(threads) => {
                require(self.thread.is_none(), Reason::MainThreadOnly)?;
                within("the number of threads", threads.len(), 1..=THREADS)
            }
            Step::Timed(_) | Step::Fork(_) => require(self.thread.is_none(), Reason::MainThreadOnly),
            Step::ReloadKernels => require(self.depth == 0, Reason::NestedReload),
            Step::Call { .. } | Step::Repeat { .. } | Step::UseNewQueue | Step::Measure => Ok(()),
        }
    }

    fn check_packet(self, packet: &Packet, gpu: Gpu) -> Result<(), Reason> {
        self.signals(packet.command.dependencies().iter().chain(&packet.done))?;
        match packet.command {
            Command::Dispatch { data: None, .. } => Ok(()),
            Command::Dispatch { data: Some((input, output)), .. } => {
                self.pair(input, output)?;
                [input, output].into_iter().try_for_each(|id| {
                    let owner = self.buffer(id)?.place.gpu();
                    require(owner.is_none_or(|owner| owner == gpu), Reason::ForeignMemory(id, gpu))
                })
            }
            Command::BarrierAnd(ref signals) => {
                within("the number of a barrier-AND's signals", signals.len(), 0..=DEPENDENCIES)
            }
            Command::BarrierOr(ref signals) => {
                within("the number of a barrier-OR's signals", signals.len(), 1..=DEPENDENCIES)
            }
        }
    }

    fn pair(self, from: BufferId, to: BufferId) -> Result<(), Reason> {
        let same_size = self.buffer(from)?.bytes == self.buffer(to)?.bytes;
        require(same_size && from != to, Reason::Mismatched(from, to))
    }

    fn queue(self, id: QueueId) -> Result<&'a Queue, Reason> {
        declared(&self.scenario.queues, id.0, id)
    }

    fn buffer(self, id: BufferId) -> Result<&'a Buffer, Reason> {
        declared(&self.scenario.buffers, id.0, id)
    }

    fn context(self, id: ContextId) -> Result<&'a Context, Reason> {
        declared(&self.scenario.contexts, id.0, id)
    }

    fn signals<'s>(self, ids: impl IntoIterator<Item = &'s SignalId>) -> Result<(), Reason> {
        ids.into_iter().try_for_each(|id| declared(&self.scenario.signals, id.0, id).map(drop))
    }
}

fn declared<T>(list: &[T], index: usize, id: impl Display) -> Result<&T, Reason> {
    list.get(index).ok_or_else(|| Reason::Undeclared(id.to_string()))
}

fn within(what: &'static str, found: usize, range: RangeInclusive<usize>) -> Result<(), Reason> {
    let [least, most] = [*range.start() as u64, *range.end() as u64];
    require(range.contains(&found), Reason::OutOfRange { what, least, most, found: found as u64 })
}

pub(super) fn require(holds: bool, otherwise: Reason) -> Result<(), Reason> {
    if holds { Ok(()) } else { Err(otherwise) }
}
