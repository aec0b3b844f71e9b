//! Turns fragments into a scenario. Work depends only on work that was submitted before it, so nothing hangs.

use std::collections::{BTreeMap, BTreeSet};
use std::num::NonZeroUsize;

use super::fragments::{Doorbells, Fragment, LONG_QUEUE, LONG_SLOTS, Pick, SLOTS, Switch};
use crate::scenario::*;

pub(super) fn compose(
    gpus: NonZeroUsize,
    fragments: &[Fragment],
    contexts: Vec<Context>,
    ending: Ending,
) -> Scenario {
    let mut composer = Composer {
        gpus,
        scenario: Scenario::new(),
        queues: BTreeMap::new(),
        undrained: BTreeSet::new(),
        issued: Vec::new(),
        checks: Vec::new(),
    };
    let contexts: Vec<_> = contexts.into_iter().map(|context| composer.scenario.context(context)).collect();
    composer.control_all(&contexts, Control::Start);
    fragments.iter().for_each(|next| composer.make(next));
    composer.settle();
    composer.control_all(&contexts, Control::Stop);
    composer.control_all(&contexts, Control::Flush);
    composer.scenario.ending = ending;
    composer.scenario
}

struct Composer {
    gpus: NonZeroUsize,
    scenario: Scenario,
    /// Queues are declared on first use.
    queues: BTreeMap<Pick, QueueId>,
    /// Queues whose last packets have no completion signal after them.
    undrained: BTreeSet<QueueId>,
    /// Signals of submitted work that the current thread may depend on. None is ever reset.
    issued: Vec<SignalId>,
    /// What buffers must hold at the end.
    checks: Vec<(BufferId, Pattern)>,
}

impl Composer {
    fn make(&mut self, next: &Fragment) {
        match *next {
            Fragment::Call(call) => self.push(Step::Call { call, times: 1 }),
            Fragment::Load => {
                let signal = self.scenario.signal(7);
                self.scenario.steps.call(Call::LoadSignal(signal));
            }
            Fragment::Dispatch { queue, ref kernels, doorbells, signalled } => {
                let done = signalled.then(|| self.issue(1));
                self.dispatch(queue, kernels, doorbells, done);
            }
            Fragment::Graph { queue, length } => {
                let done = self.issue(1);
                self.dispatch(
                    queue,
                    &vec![(Kernel::Relu, Order::Ordered); length],
                    Doorbells::One,
                    Some(done),
                );
            }
            Fragment::Flood { queue, length, doorbells } => {
                self.dispatch(queue, &vec![(Kernel::Scale, Order::Ordered); length], doorbells, None);
            }
            Fragment::Barrier { queue, ref after, any } => self.barrier(queue, after, any),
            Fragment::RoundTrip { ref via, bytes, after } => self.round_trip(via, bytes, after),
            Fragment::Share { ref queues, copies } => self.share(queues, copies),
            Fragment::Reuse { queue, rounds } => self.reuse(queue, rounds),
            Fragment::ProfileDispatch { queue } => {
                let done = self.issue(1);
                let queue = self.submit(queue, vec![Packet::dispatch(Kernel::Scale).then(done)]);
                self.scenario.steps.wait(done).read_dispatch_times(queue, done);
            }
            Fragment::ProfileCopy { gpu } => {
                let done = self.issue(1);
                self.upload(gpu, done);
                self.scenario.steps.wait(done).read_copy_times(done);
            }
            Fragment::Wait(pick) => {
                let signal = self.earlier(pick);
                self.scenario.steps.wait(signal);
            }
            Fragment::Handle(pick) => {
                let (signal, done) = (self.earlier(pick), self.issue(1));
                self.scenario.steps.handle(signal, done);
            }
            Fragment::Gate { queue, held, meanwhile } => {
                let gate = self.scenario.signal(1);
                let held = std::iter::repeat_n(Packet::dispatch(Kernel::VectorAdd), held);
                self.submit(queue, [Packet::after_all([gate])].into_iter().chain(held).collect());
                self.scenario.steps.call(meanwhile).release(gate);
            }
            Fragment::Switch { context, switch } => self.switch(context, switch),
            Fragment::Pause { context, subject, ref fragments } => {
                self.switch(context, subject.map_or(Switch::Stop, Switch::Disable));
                fragments.iter().for_each(|next| self.make(next));
                self.switch(context, subject.map_or(Switch::Start, Switch::Enable));
            }
            Fragment::Label { context, id, ref fragments } => match self.context(context) {
                Some(context) => {
                    let steps = self.apart(fragments);
                    self.push(Step::Label { context, id, steps });
                }
                None => fragments.iter().for_each(|next| self.make(next)),
            },
            Fragment::Threads(ref threads) => self.threads(threads),
            Fragment::Sequence(ref fragments) => fragments.iter().for_each(|next| self.make(next)),
        }
    }

    fn dispatch(
        &mut self,
        queue: Pick,
        kernels: &[(Kernel, Order)],
        bells: Doorbells,
        done: Option<SignalId>,
    ) {
        let packet = |&(kernel, order): &(Kernel, Order)| match order {
            Order::Ordered => Packet::dispatch(kernel),
            Order::Unordered => Packet::dispatch(kernel).unordered(),
        };
        let mut packets: Vec<_> = kernels.iter().map(packet).collect();
        if let Some(last) = packets.last_mut() {
            last.done = done;
        }
        let batch = match bells {
            Doorbells::Each => 1,
            Doorbells::One => slots(queue) as usize,
        };
        for packets in packets.chunks(batch) {
            self.submit(queue, packets.to_vec());
        }
    }

    fn barrier(&mut self, queue: Pick, after: &[Pick], any: bool) {
        let after: BTreeSet<_> = after.iter().map(|&pick| self.earlier(pick)).collect();
        let packet = if any { Packet::after_any(after) } else { Packet::after_all(after) };
        self.submit(queue, vec![packet]);
    }

    fn round_trip(&mut self, via: &[Pick], bytes: usize, after: Option<Pick>) {
        let pattern = Pattern(self.checks.len() as u8);
        let mut after = after.map(|pick| self.earlier(pick));
        let mut from = self.scenario.buffer(Place::Host, bytes);
        self.scenario.steps.fill(from, pattern);
        let gpus = self.gpus;
        for place in via.iter().map(|&pick| Gpu(pick % gpus).into()).chain([Place::Host]) {
            let (to, done) = (self.scenario.buffer(place, bytes), self.issue(1));
            self.scenario.steps.copy_after(after, from, to, done);
            (from, after) = (to, Some(done));
        }
        self.checks.push((from, pattern));
    }

    fn share(&mut self, queues: &[Pick], copies: usize) {
        let done = self.issue((queues.len() + copies) as u32);
        for &queue in queues {
            self.submit(queue, vec![Packet::dispatch(Kernel::ReduceSum).then(done)]);
        }
        (0..copies).for_each(|gpu| self.upload(gpu, done));
    }

    fn reuse(&mut self, queue: Pick, rounds: u64) {
        let (queue, done) = (self.queue(queue), self.scenario.signal(0));
        self.scenario.steps.repeat(rounds, |steps| {
            steps.reset(done, 1).submit(queue, [Packet::dispatch(Kernel::VectorAdd).then(done)]).wait(done);
        });
    }

    fn switch(&mut self, context: Pick, switch: Switch) {
        let Some(context) = self.context(context) else { return };
        let subjects: Vec<_> = self.scenario.contexts[context.0].subjects().collect();
        let control = match switch {
            Switch::Stop => Some(Control::Stop),
            Switch::Start => Some(Control::Start),
            Switch::Disable(pick) => choose(&subjects, pick).map(Control::Disable),
            Switch::Enable(pick) => choose(&subjects, pick).map(Control::Enable),
            Switch::Flush => Some(Control::Flush),
        };
        if let Some(control) = control {
            self.scenario.steps.control(context, control);
        }
    }

    /// No thread sees another's signals, and one thread's signal does not show that another's packets have finished.
    fn threads(&mut self, threads: &[Vec<Fragment>]) {
        let (shared, mut all) = (self.issued.len(), Vec::new());
        let bodies = threads.iter().map(|fragments| {
            let steps = self.apart(fragments);
            all.extend(self.issued.drain(shared..));
            steps
        });
        let step = Step::Threads(bodies.collect());
        self.push(step);
        self.issued.extend(all);
        self.undrained.extend(self.queues.values());
    }

    /// Waits for everything, and checks the data.
    fn settle(&mut self) {
        for queue in std::mem::take(&mut self.undrained) {
            let done = self.issue(1);
            self.scenario.steps.submit(queue, [Packet::after_all([]).then(done)]);
        }
        let steps = &mut self.scenario.steps;
        self.issued.iter().fold(&mut *steps, |steps, &signal| steps.wait(signal));
        self.checks.iter().fold(steps, |steps, &(buffer, pattern)| steps.verify(buffer, pattern));
    }

    fn control_all(&mut self, contexts: &[ContextId], control: Control) {
        contexts.iter().for_each(|&context| self.push(Step::Control { context, control }));
    }

    /// The steps of these fragments, as a list of their own.
    fn apart(&mut self, fragments: &[Fragment]) -> Steps {
        let outer = std::mem::take(&mut self.scenario.steps);
        fragments.iter().for_each(|next| self.make(next));
        std::mem::replace(&mut self.scenario.steps, outer)
    }

    fn submit(&mut self, queue: Pick, packets: Vec<Packet>) -> QueueId {
        let queue = self.queue(queue);
        if packets.last().is_some_and(|last| last.order == Order::Ordered && last.done.is_some()) {
            self.undrained.remove(&queue);
        } else {
            self.undrained.insert(queue);
        }
        self.push(Step::Submit { queue, packets });
        queue
    }

    fn upload(&mut self, gpu: Pick, done: SignalId) {
        let [from, to] = [Place::Host, Gpu(gpu % self.gpus).into()].map(|at| self.scenario.buffer(at, 4096));
        self.scenario.steps.copy(from, to, done);
    }

    fn push(&mut self, step: Step) {
        self.scenario.steps.push(step);
    }

    fn queue(&mut self, pick: Pick) -> QueueId {
        *self
            .queues
            .entry(pick)
            .or_insert_with(|| self.scenario.queue_with_slots(Gpu(pick % self.gpus), slots(pick)))
    }

    fn context(&self, pick: Pick) -> Option<ContextId> {
        pick.checked_rem(self.scenario.contexts.len()).map(ContextId)
    }

    fn issue(&mut self, value: u32) -> SignalId {
        let signal = self.scenario.signal(value);
        self.issued.push(signal);
        signal
    }

    /// A signal of earlier work, or one that is 0 from the start if there is none.
    fn earlier(&mut self, pick: Pick) -> SignalId {
        choose(&self.issued, pick).unwrap_or_else(|| self.scenario.signal(0))
    }
}

fn slots(queue: Pick) -> u32 {
    if queue == LONG_QUEUE { LONG_SLOTS } else { SLOTS }
}

/// Counts from the end, where the work that is still running is.
fn choose<T: Copy>(items: &[T], pick: Pick) -> Option<T> {
    items.iter().rev().nth(pick.checked_rem(items.len())?).copied()
}
