//! The methods that build a list of steps.

use std::ops::Deref;

use super::{BufferId, Call, Child, ContextId, Control, Packet, Pattern, QueueId, SignalId, Step, Steps};

impl Steps {
    /// Appends any step.
    pub fn push(&mut self, step: Step) -> &mut Self {
        self.0.push(step);
        self
    }

    /// Writes packets to a queue and rings its doorbell once.
    pub fn submit(&mut self, queue: QueueId, packets: impl IntoIterator<Item = Packet>) -> &mut Self {
        self.push(Step::Submit { queue, packets: packets.into_iter().collect() })
    }

    /// Writes packets to a queue and rings its doorbell after each.
    pub fn submit_each(&mut self, queue: QueueId, packets: impl IntoIterator<Item = Packet>) -> &mut Self {
        packets.into_iter().fold(self, |steps, packet| steps.submit(queue, [packet]))
    }

    /// Starts an asynchronous copy between two buffers of one size, which counts `done` down.
    pub fn copy(&mut self, from: BufferId, to: BufferId, done: SignalId) -> &mut Self {
        self.copy_after([], from, to, done)
    }

    /// Starts a copy that first waits for all of `after` to be 0.
    pub fn copy_after(
        &mut self,
        after: impl IntoIterator<Item = SignalId>,
        from: BufferId,
        to: BufferId,
        done: SignalId,
    ) -> &mut Self {
        self.push(Step::Copy { from, to, after: after.into_iter().collect(), done })
    }

    /// Writes a pattern to a host buffer.
    pub fn fill(&mut self, buffer: BufferId, pattern: Pattern) -> &mut Self {
        self.push(Step::Fill { buffer, pattern })
    }

    /// Fails the scenario unless a host buffer holds the pattern.
    pub fn verify(&mut self, buffer: BufferId, pattern: Pattern) -> &mut Self {
        self.push(Step::Verify { buffer, pattern })
    }

    /// Waits for a signal to reach 0.
    pub fn wait(&mut self, signal: SignalId) -> &mut Self {
        self.wait_until(signal, 0)
    }

    /// Waits for a signal to fall to `value` or below.
    pub fn wait_until(&mut self, signal: SignalId, value: u32) -> &mut Self {
        self.push(Step::Wait { signal, value })
    }

    /// Counts a signal down from the host, to let go of work that depends on it.
    pub fn release(&mut self, signal: SignalId) -> &mut Self {
        self.push(Step::Release { signal })
    }

    /// Stores a new value in a signal, to use it again.
    pub fn reset(&mut self, signal: SignalId, value: u32) -> &mut Self {
        self.push(Step::Reset { signal, value })
    }

    /// Registers an asynchronous handler that runs once `signal` is 0, and counts `done` down.
    pub fn handle(&mut self, signal: SignalId, done: SignalId) -> &mut Self {
        self.push(Step::Handle { signal, done })
    }

    /// Reads the times of the finished dispatch that completed `signal`. The queue is profiled for it.
    pub fn read_dispatch_times(&mut self, queue: QueueId, signal: SignalId) -> &mut Self {
        self.push(Step::ReadDispatchTimes { queue, signal })
    }

    /// Reads the times of the finished copy that completed `signal`. All copies are profiled for it.
    pub fn read_copy_times(&mut self, signal: SignalId) -> &mut Self {
        self.push(Step::ReadCopyTimes { signal })
    }

    /// Makes a plain API call.
    pub fn call(&mut self, call: Call) -> &mut Self {
        self.call_times(call, 1)
    }

    /// Makes a plain API call in a tight loop.
    pub fn call_times(&mut self, call: Call, times: u64) -> &mut Self {
        self.push(Step::Call { call, times })
    }

    /// Starts, stops, flushes or narrows a context.
    pub fn control(&mut self, context: ContextId, control: Control) -> &mut Self {
        self.push(Step::Control { context, control })
    }

    /// Pushes an external correlation id on a context, takes the steps, and pops it.
    pub fn label(&mut self, context: ContextId, id: u64, body: impl FnOnce(&mut Self)) -> &mut Self {
        self.push(Step::Label { context, id, steps: Self::built(body) })
    }

    /// Starts `count` threads and joins them. `body` gets each one's index and steps.
    ///
    /// Threads may share queues and completion signals, but none may wait for another.
    pub fn threads(&mut self, count: usize, mut body: impl FnMut(usize, &mut Self)) -> &mut Self {
        self.push(Step::Threads((0..count).map(|index| Self::built(|steps| body(index, steps))).collect()))
    }

    /// Takes the same steps many times. Each round must leave signals and buffers as the first did.
    pub fn repeat(&mut self, times: u64, body: impl FnOnce(&mut Self)) -> &mut Self {
        self.push(Step::Repeat { times, steps: Self::built(body) })
    }

    /// Reports how long the steps take by the host's clock, and nothing else about them.
    pub fn timed(&mut self, body: impl FnOnce(&mut Self)) -> &mut Self {
        self.push(Step::Timed(Self::built(body)))
    }

    /// Creates a queue on the first GPU, waits for one barrier packet on it, and destroys it.
    pub fn use_new_queue(&mut self) -> &mut Self {
        self.push(Step::UseNewQueue)
    }

    /// Reports the process's peak memory so far, and its numbers of threads and of open files.
    pub fn measure(&mut self) -> &mut Self {
        self.push(Step::Measure)
    }

    /// Forks, waits for the child, and fails the scenario unless it ends as it should. Work may be in flight.
    pub fn fork(&mut self, child: Child) -> &mut Self {
        self.push(Step::Fork(child))
    }

    /// Unloads the kernels, and loads a code object in which `vector_add` and `reduce_sum` have traded names. A runtime
    /// that puts it in the same place thus gives an old address a new name. All work must be over.
    pub fn reload_kernels(&mut self) -> &mut Self {
        self.push(Step::ReloadKernels)
    }

    /// These steps and all that they hold, each once, in the order written.
    pub fn walk(&self) -> impl Iterator<Item = &Step> {
        let mut stack: Vec<&Step> = self.iter().rev().collect();
        std::iter::from_fn(move || {
            let step = stack.pop()?;
            stack.extend(step.bodies().iter().rev().flat_map(|body| body.iter().rev()));
            Some(step)
        })
    }

    fn built(body: impl FnOnce(&mut Self)) -> Self {
        let mut steps = Self::default();
        body(&mut steps);
        steps
    }
}

impl Deref for Steps {
    type Target = [Step];

    fn deref(&self) -> &[Step] {
        &self.0
    }
}

impl FromIterator<Step> for Steps {
    fn from_iter<I: IntoIterator<Item = Step>>(steps: I) -> Self {
        Self(steps.into_iter().collect())
    }
}
