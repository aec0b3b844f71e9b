//! Simulates a scenario without a runtime, to prove that it neither hangs nor races.
//!
//! Hangs are found on the least helpful device that hardware may be: each queue runs one packet at a time,
//! and one engine runs all copies in order. Signals only fall between resets, so what ends there ends
//! anywhere. Races are found by what HSA promises and no more: waits, dependencies and the barrier bit.

use std::collections::VecDeque;

use super::happens_before::{Access, Action, History, Uses};
use super::limits::require;
use super::*;

/// Expects a scenario whose ids are all declared.
pub(super) fn check_order(scenario: &Scenario) -> Result<(), Invalid> {
    let mut dry_run = DryRun {
        scenario,
        signals: scenario.signals.iter().map(|&value| Signal { value, ..Signal::default() }).collect(),
        buffers: vec![Memory::default(); scenario.buffers.len()],
        queues: vec![Ring::default(); scenario.queues.len()],
        waiting: vec![VecDeque::new(); scenario.queues.len() + 1],
        handlers: Vec::new(),
        actions: 0,
        submitted: History::default(),
        host: History::default(),
        threaded: false,
    };
    dry_run.take_all(&scenario.steps)?;
    let finished = dry_run.host.includes(&dry_run.submitted);
    Ok(require(finished || scenario.ending == Ending::Exit, Reason::Unfinished)?)
}

#[derive(Clone)]
struct DryRun<'a> {
    scenario: &'a Scenario,
    signals: Vec<Signal>,
    buffers: Vec<Memory>,
    queues: Vec<Ring>,
    /// Work that cannot run yet: a list for each queue, then one for copies.
    waiting: Vec<VecDeque<Work<'a>>>,
    handlers: Vec<Work<'a>>,
    actions: usize,
    submitted: History,
    /// What the thread being simulated knows to be over.
    host: History,
    threaded: bool,
}

#[derive(Clone, Default)]
struct Signal {
    value: u32,
    uses: Uses,
    /// What is over once the value is 0.
    implies: History,
    /// Who has counted it down since it was set.
    sources: Vec<Source>,
}

#[derive(Clone, Copy, PartialEq)]
enum Source {
    Dispatch(QueueId),
    Copy,
    Other,
}

#[derive(Clone, Default)]
struct Memory {
    uses: Uses,
    pattern: Option<Pattern>,
}

/// What is over when a queue's next packet starts, with the barrier bit and without.
#[derive(Clone, Default)]
struct Ring {
    ordered: History,
    unordered: History,
}

#[derive(Clone)]
struct Work<'a> {
    job: Job<'a>,
    after: &'a [SignalId],
    done: Option<SignalId>,
    action: Action,
    past: History,
}

#[derive(Clone, Copy)]
enum Job<'a> {
    Packet(QueueId, &'a Packet),
    Copy(BufferId, BufferId),
    Handler,
}

impl Work<'_> {
    fn needs_all(&self) -> bool {
        let any = matches!(self.job, Job::Packet(_, Packet { command: Command::BarrierOr(_), .. }));
        !any || self.after.len() == 1
    }

    fn is_ready(&self, signals: &[Signal]) -> bool {
        let is_zero = |id: &SignalId| signals[id.0].value == 0;
        if self.needs_all() { self.after.iter().all(is_zero) } else { self.after.iter().any(is_zero) }
    }
}

/// The host's side.
impl<'a> DryRun<'a> {
    fn take_all(&mut self, steps: &'a Steps) -> Result<(), Invalid> {
        steps.iter().enumerate().try_for_each(|(index, step)| {
            self.take(step).and_then(|()| Ok(self.run_ready()?)).map_err(|invalid| invalid.at(index, step))
        })
    }

    fn take(&mut self, step: &'a Step) -> Result<(), Invalid> {
        match *step {
            Step::Submit { queue, ref packets } => self.submit(queue, packets)?,
            Step::Copy { from, to, ref after, done } => {
                let work = self.work(Job::Copy(from, to), after, Some(done));
                self.waiting[self.queues.len()].push_back(work);
            }
            Step::Handle { ref signal, done } => {
                let work = self.work(Job::Handler, std::slice::from_ref(signal), Some(done));
                self.handlers.push(work);
            }
            Step::Fill { buffer, pattern } => self.touch(buffer, Access::Exclusive)?.pattern = Some(pattern),
            Step::Verify { buffer, pattern } => {
                let found = self.touch(buffer, Access::Shared)?.pattern;
                require(found == Some(pattern), Reason::UnknownData(buffer, pattern))?;
            }
            Step::Wait { signal, value } => self.wait(signal, value)?,
            Step::Release { signal } => {
                let action = self.host_action();
                self.count_down(signal, Source::Other, action, &self.host.clone())?;
            }
            Step::Reset { signal, value } => {
                let signal = self.use_signal(signal, Access::Exclusive)?;
                *signal = Signal { value, uses: std::mem::take(&mut signal.uses), ..Signal::default() };
            }
            Step::ReadDispatchTimes { queue, signal } => {
                self.read_times(signal, Source::Dispatch(queue), "dispatch on this queue")?;
            }
            Step::ReadCopyTimes { signal } => self.read_times(signal, Source::Copy, "copy")?,
            Step::Call { .. } | Step::Control { .. } | Step::UseNewQueue | Step::Measure | Step::Fork(_) => {}
            Step::ReloadKernels => require(self.host.includes(&self.submitted), Reason::BusyReload)?,
            Step::Label { ref steps, .. } | Step::Timed(ref steps) => self.take_all(steps)?,
            Step::Threads(ref threads) => self.fork_and_join(threads)?,
            Step::Repeat { times, ref steps } => self.repeat(times, steps)?,
        }
        Ok(())
    }

    fn submit(&mut self, queue: QueueId, packets: &'a [Packet]) -> Result<(), Reason> {
        let slots = self.scenario.queues[queue.0].slots as usize;
        require(self.waiting[queue.0].len() + packets.len() <= slots, Reason::QueueFull(queue))?;
        for packet in packets {
            let work = self.work(Job::Packet(queue, packet), packet.command.dependencies(), packet.done);
            self.waiting[queue.0].push_back(work);
        }
        Ok(())
    }

    fn wait(&mut self, id: SignalId, wanted: u32) -> Result<(), Reason> {
        let value = self.use_signal(id, Access::Shared)?.value;
        require(value <= wanted, Reason::Deadlock(id, value))?;
        // Above 0, a value does not say which of the signal's work has finished.
        if wanted == 0 {
            self.host.merge(&self.signals[id.0].implies);
        }
        Ok(())
    }

    fn read_times(&mut self, id: SignalId, source: Source, what: &'static str) -> Result<(), Reason> {
        let signal = self.use_signal(id, Access::Shared)?;
        require(signal.value == 0 && signal.sources == [source], Reason::NoTimes(id, what))?;
        require(self.host.includes(&self.signals[id.0].implies), Reason::Race(id.to_string()))
    }

    /// A round that changes nothing stands for all later ones.
    fn repeat(&mut self, times: u64, steps: &'a Steps) -> Result<(), Invalid> {
        let mut states = Vec::new();
        for _ in 0..times.min(2) {
            self.take_all(steps)?;
            let values: Vec<_> = self.signals.iter().map(|signal| signal.value).collect();
            let patterns: Vec<_> = self.buffers.iter().map(|memory| memory.pattern).collect();
            states.push((values, patterns, self.held_work(), self.handlers.len()));
        }
        Ok(require(times <= 2 || states[0] == states[1], Reason::Drifts)?)
    }

    /// Each thread must get through alone. Then they are simulated one after another, each knowing only
    /// what was over at the fork, so that the order in which they happen to run proves nothing.
    fn fork_and_join(&mut self, threads: &'a [Steps]) -> Result<(), Invalid> {
        self.threaded = true;
        self.run_ready()?;
        let fork = self.clone();
        let (mut host, mut queues) = (self.host.clone(), self.queues.clone());
        for (index, steps) in threads.iter().enumerate() {
            (self.host, self.queues) = (fork.host.clone(), fork.queues.clone());
            let result = fork.clone().take_all(steps).and_then(|()| self.take_all(steps));
            result.map_err(|invalid| invalid.on_thread(index))?;
            host.merge(&self.host);
            for (joined, ring) in queues.iter_mut().zip(&self.queues) {
                joined.ordered.merge(&ring.ordered);
                joined.unordered.merge(&ring.unordered);
            }
        }
        (self.host, self.queues, self.threaded) = (host, queues, false);
        Ok(())
    }

    fn touch(&mut self, id: BufferId, access: Access) -> Result<&mut Memory, Reason> {
        let action = self.host_action();
        let memory = &mut self.buffers[id.0];
        memory.uses.add(id, access, action, &self.host).map(|()| memory)
    }

    fn use_signal(&mut self, id: SignalId, access: Access) -> Result<&mut Signal, Reason> {
        let action = self.host_action();
        let signal = &mut self.signals[id.0];
        signal.uses.add(id, access, action, &self.host).map(|()| signal)
    }

    fn work(&mut self, job: Job<'a>, after: &'a [SignalId], done: Option<SignalId>) -> Work<'a> {
        let action = self.next_action();
        self.submitted.insert(action);
        Work { job, after, done, action, past: self.host.clone() }
    }

    fn host_action(&mut self) -> Action {
        let action = self.next_action();
        self.host.insert(action);
        action
    }

    fn next_action(&mut self) -> Action {
        self.actions += 1;
        Action(self.actions)
    }
}

/// The device's side.
impl<'a> DryRun<'a> {
    fn run_ready(&mut self) -> Result<(), Reason> {
        while let Some(work) = self.next_ready() {
            self.run(work)?;
        }
        // Held work could block another thread's packets in a ring, or its copies in the engine.
        require(!self.threaded || self.held_work() == 0, Reason::HeldWork)
    }

    fn held_work(&self) -> usize {
        self.waiting.iter().map(VecDeque::len).sum()
    }

    fn next_ready(&mut self) -> Option<Work<'a>> {
        let signals = &self.signals;
        let lanes = &mut self.waiting;
        lanes.iter_mut().find_map(|lane| lane.pop_front_if(|work| work.is_ready(signals))).or_else(|| {
            let index = self.handlers.iter().position(|work| work.is_ready(signals))?;
            Some(self.handlers.swap_remove(index))
        })
    }

    fn run(&mut self, work: Work<'a>) -> Result<(), Reason> {
        let needs_all = work.needs_all();
        let Work { job, after, done, action, mut past } = work;
        if let Job::Packet(queue, packet) = job {
            let ring = &self.queues[queue.0];
            past.merge(if packet.order == Order::Ordered { &ring.ordered } else { &ring.unordered });
        }
        for &id in after {
            self.signals[id.0].uses.add(id, Access::Shared, action, &past)?;
        }
        if needs_all {
            after.iter().for_each(|id| past.merge(&self.signals[id.0].implies));
        }
        let source = match job {
            Job::Packet(queue, packet) => self.run_packet(queue, packet, action, &past)?,
            Job::Copy(from, to) => {
                self.transfer(from, to, self.buffers[from.0].pattern, action, &past)?;
                Source::Copy
            }
            Job::Handler => Source::Other,
        };
        done.map_or(Ok(()), |done| self.count_down(done, source, action, &past))
    }

    fn run_packet(
        &mut self,
        queue: QueueId,
        packet: &Packet,
        action: Action,
        past: &History,
    ) -> Result<Source, Reason> {
        let ring = &mut self.queues[queue.0];
        ring.ordered.merge(past);
        ring.ordered.insert(action);
        // Packets start in order, and none passes a barrier packet.
        ring.unordered.merge(past);
        let Command::Dispatch { data, .. } = packet.command else {
            ring.unordered.insert(action);
            return Ok(Source::Other);
        };
        if let Some((input, output)) = data {
            self.transfer(input, output, None, action, past)?;
        }
        Ok(Source::Dispatch(queue))
    }

    fn transfer(
        &mut self,
        from: BufferId,
        to: BufferId,
        result: Option<Pattern>,
        action: Action,
        past: &History,
    ) -> Result<(), Reason> {
        self.buffers[from.0].uses.add(from, Access::Shared, action, past)?;
        self.buffers[to.0].uses.add(to, Access::Exclusive, action, past)?;
        self.buffers[to.0].pattern = result;
        Ok(())
    }

    fn count_down(
        &mut self,
        id: SignalId,
        source: Source,
        action: Action,
        past: &History,
    ) -> Result<(), Reason> {
        let signal = &mut self.signals[id.0];
        signal.uses.add(id, Access::Shared, action, past)?;
        signal.value = signal.value.checked_sub(1).ok_or(Reason::Overdrawn(id))?;
        signal.implies.merge(past);
        signal.implies.insert(action);
        signal.sources.push(source);
        Ok(())
    }
}
