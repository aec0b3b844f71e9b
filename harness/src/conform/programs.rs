//! What the catalogue's scenarios do.
//!
//! Whatever a program observes is the same under every seed, so that one run without a tool is the baseline
//! for all runs on its release. Only the main thread starts copies, so their order names them. The host
//! releases no signal of a barrier-OR, so the ground truth shows what let one pass. Only the scenarios that are
//! about it have work share a signal, so that one mistake does not fail them all.

use crate::scenario::{
    Call, Child, Ending, Gpu, Kernel, Packet, Pattern, Place, Producer, QueueType, Scenario, SignalId, Steps,
};

/// Enough for a kernel or a copy to outlast any work that fails to wait for it.
const SLOW_BYTES: usize = 1 << 20;
const BYTES: usize = 4096;

/// Dispatches in which neighbours differ, so that one cannot pass for another.
fn kernels(count: usize) -> impl Iterator<Item = Packet> {
    Kernel::ALL.iter().cycle().take(count).map(|&kernel| Packet::dispatch(kernel))
}

/// As a graph's replay submits them: only the last has a signal.
fn graph(count: usize, done: SignalId) -> impl Iterator<Item = Packet> {
    kernels(count)
        .enumerate()
        .map(move |(at, packet)| if at + 1 == count { packet.then(done) } else { packet })
}

fn wait_for_all(steps: &mut Steps, signals: impl IntoIterator<Item = SignalId>) -> &mut Steps {
    signals.into_iter().fold(steps, Steps::wait)
}

/// One doorbell and one wait for each of these numbers of dispatches.
fn graphs(slots: u32, sizes: &[usize]) -> Scenario {
    let mut scenario = Scenario::new();
    let queue = scenario.queue_with_slots(Gpu(0), slots);
    for &size in sizes {
        let done = scenario.signal(1);
        scenario.steps.submit(queue, graph(size, done)).wait(done).call(Call::LoadSignal(done));
    }
    scenario
}

pub(super) fn calls() -> Scenario {
    use Call::*;
    let mut scenario = Scenario::new();
    let signal = scenario.signal(7);
    for call in [SystemInfo, AgentInfo, UnknownAttribute, IterateAgents, CreateSignal, Allocate] {
        scenario.steps.call(call);
    }
    scenario.steps.call(LoadSignal(signal)).release(signal).call(LoadSignal(signal));
    scenario.steps.threads(2, |_, steps| _ = steps.call_times(LoadSignal(signal), 3).call(AgentInfo));
    scenario
}

pub(super) fn dispatch() -> Scenario {
    let mut scenario = Scenario::new();
    let queue = scenario.queue(Gpu(0));
    let [input, output] = [(); 2].map(|()| scenario.buffer(Gpu(0), SLOW_BYTES));
    let [first, last] = [1; 2].map(|value| scenario.signal(value));
    let slow = Packet::compute(Kernel::Scale, input, output);
    (scenario.steps.submit(queue, [slow.clone().then(first)]).wait(first))
        .submit(queue, [slow])
        .submit_each(queue, kernels(2).map(Packet::unordered))
        .submit_each(queue, graph(3, last))
        .wait(last)
        .call(Call::LoadSignal(first))
        .call(Call::LoadSignal(last));
    scenario
}

pub(super) fn copies() -> Scenario {
    const BYTES: usize = 100_003;
    let mut scenario = Scenario::new();
    let (mut from, mut after) = (scenario.buffer(Place::Host, BYTES), None);
    scenario.steps.fill(from, Pattern(1));
    for place in [Gpu(0).into(), Gpu(0).into(), Gpu(1).into(), Place::Host, Place::Host] {
        let (to, done) = (scenario.buffer(place, BYTES), scenario.signal(1));
        scenario.steps.copy_after(after, from, to, done);
        (from, after) = (to, Some(done));
    }
    if let Some(last) = after {
        scenario.steps.wait(last).verify(from, Pattern(1));
    }
    scenario
}

pub(super) fn barriers() -> Scenario {
    let mut scenario = Scenario::new();
    let [left, right] = [(); 2].map(|()| scenario.queue(Gpu(0)));
    let [input, output] = [(); 2].map(|()| scenario.buffer(Gpu(0), SLOW_BYTES));
    let result = scenario.buffer(Place::Host, SLOW_BYTES);
    let [gate, computed, passed, copied, last, never] = [1; 6].map(|value| scenario.signal(value));
    let relu = || Packet::dispatch(Kernel::Relu).unordered();
    let compute = Packet::compute(Kernel::Scale, input, output).then(computed);
    (scenario.steps.submit(left, [Packet::after_all([gate]), compute]))
        .submit(right, [Packet::after_all([gate, computed]).then(passed), relu()])
        .copy_after([passed], output, result, copied)
        .submit(right, [Packet::after_any([never, copied]), relu().then(last)])
        .call_times(Call::AgentInfo, 100)
        .release(gate)
        .wait(last)
        .wait(copied);
    let drained = scenario.signal(1);
    scenario.steps.submit(right, [Packet::after_all([]).then(drained)]).wait(drained);
    scenario
}

pub(super) fn batch() -> Scenario {
    graphs(256, &[64, 64])
}

pub(super) fn wrapped_ring() -> Scenario {
    graphs(64, &[29, 30, 10])
}

pub(super) fn large_batch() -> Scenario {
    graphs(512, &[250, 300])
}

pub(super) fn full_ring() -> Scenario {
    let mut scenario = Scenario::new();
    let (queue, signals) = (scenario.queue(Gpu(0)), [1; 3].map(|value| scenario.signal(value)));
    for (size, done) in [64, 64, 7].into_iter().zip(signals) {
        scenario.steps.submit(queue, graph(size, done));
    }
    wait_for_all(&mut scenario.steps, signals.into_iter().rev());
    scenario
}

/// Another queue holds a barrier while the program submits two rings of dispatches, one for each doorbell. An intercept
/// queue lets it run ahead, and then takes the second ring in one run.
pub(super) fn run_ahead() -> Scenario {
    let mut scenario = Scenario::new();
    let [slow, queue] = [(); 2].map(|()| scenario.queue_with_slots(Gpu(0), 512));
    let [gate, done] = [1; 2].map(|value| scenario.signal(value));
    (scenario.steps.submit(queue, kernels(32)).submit(slow, graph(250, gate)))
        .submit(queue, [Packet::after_all([gate])])
        .submit_each(queue, graph(1024, done))
        .wait(done);
    scenario
}

/// A tool that waits for any of its signals finds that the last one falls first.
pub(super) fn reverse_waits() -> Scenario {
    let mut scenario = Scenario::new();
    let streams = [(); 8].map(|()| (scenario.queue(Gpu(0)), scenario.signal(1), scenario.signal(1)));
    for (queue, gate, done) in streams {
        scenario.steps.submit(queue, [Packet::after_all([gate])].into_iter().chain(graph(1, done)));
    }
    for (_, gate, done) in streams.into_iter().rev() {
        scenario.steps.release(gate).wait(done);
    }
    scenario
}

/// Lets three pieces of work go one at a time, and looks at the signal that they share after each.
fn shared_signal(mut submit: impl FnMut(&mut Scenario, SignalId, SignalId)) -> Scenario {
    let mut scenario = Scenario::new();
    let left = scenario.signal(3);
    let gates = [1; 3].map(|value| scenario.signal(value));
    for gate in gates {
        submit(&mut scenario, gate, left);
    }
    for (gate, value) in gates.into_iter().zip([2, 1, 0]) {
        scenario.steps.release(gate).wait_until(left, value).call(Call::LoadSignal(left));
    }
    scenario
}

pub(super) fn shared_by_copies() -> Scenario {
    shared_signal(|scenario, gate, left| {
        let (source, target) = (scenario.buffer(Place::Host, BYTES), scenario.buffer(Gpu(0), BYTES));
        scenario.steps.copy_after([gate], source, target, left);
    })
}

pub(super) fn shared_by_dispatches() -> Scenario {
    let mut queue = None;
    let mut scenario = shared_signal(|scenario, gate, left| {
        let queue = *queue.get_or_insert_with(|| scenario.queue(Gpu(0)));
        scenario.steps.submit(queue, [Packet::after_all([gate]), Packet::dispatch(Kernel::Relu).then(left)]);
    });
    // Then two batches on each of three queues, with nothing to hold them back.
    let left = scenario.signal(6);
    for queue in [(); 3].map(|()| scenario.queue(Gpu(0))) {
        scenario.steps.submit(queue, graph(2, left)).submit(queue, graph(1, left));
    }
    scenario.steps.wait(left).call(Call::LoadSignal(left));
    scenario
}

pub(super) fn own_times() -> Scenario {
    let mut scenario = Scenario::new();
    let (queue, done) = (scenario.queue(Gpu(0)), scenario.signal(1));
    let (source, target) = (scenario.buffer(Place::Host, BYTES), scenario.buffer(Gpu(0), BYTES));
    for kernel in kernels(2) {
        scenario.steps.submit(queue, [kernel.then(done)]).wait(done);
        scenario.steps.read_dispatch_times(queue, done).reset(done, 1);
    }
    scenario.steps.copy(source, target, done).wait(done).read_copy_times(done);
    scenario
}

pub(super) fn handlers() -> Scenario {
    let mut scenario = Scenario::new();
    let queue = scenario.queue(Gpu(0));
    let [computed, noticed, last] = [1; 3].map(|value| scenario.signal(value));
    (scenario.steps.submit(queue, graph(3, computed)).handle(computed, noticed))
        .submit(queue, [Packet::after_all([noticed])])
        .submit(queue, graph(3, last))
        .wait(last);
    scenario
}

/// Four threads submit batches to one queue, each of `smallest` packets and one more than the thread before.
fn threads(producer: Producer, rounds: usize, smallest: usize) -> Scenario {
    const THREADS: usize = 4;
    let mut scenario = Scenario::new();
    let queue = scenario.queue(Gpu(0));
    scenario.queues[queue.0].producer = producer;
    let signals = [(); THREADS].map(|()| Vec::from_iter((0..rounds).map(|_| scenario.signal(1))));
    scenario.steps.threads(THREADS, |thread, steps| {
        for &done in &signals[thread] {
            steps.submit(queue, graph(smallest + thread, done));
        }
        wait_for_all(steps, signals[thread].iter().rev().copied());
    });
    scenario
}

pub(super) fn producers() -> Scenario {
    threads(Producer::Adds, 8, 1)
}

pub(super) fn crowded_ring() -> Scenario {
    threads(Producer::Adds, 3, 24)
}

pub(super) fn swapped_index() -> Scenario {
    threads(Producer::Swaps, 4, 1)
}

/// Two small batches, and then two that overfill the ring.
fn lone(producer: Producer) -> Scenario {
    let mut scenario = Scenario::new();
    let queue = scenario.queue(Gpu(0));
    scenario.queues[queue.0].producer = producer;
    for sizes in [[1, 3], [50, 20]] {
        let [first, second] = [1; 2].map(|value| scenario.signal(value));
        scenario.steps.submit(queue, graph(sizes[0], first)).submit(queue, graph(sizes[1], second));
        scenario.steps.wait(second).wait(first);
    }
    scenario
}

pub(super) fn stored_index() -> Scenario {
    lone(Producer::Stores)
}

pub(super) fn read_back_index() -> Scenario {
    lone(Producer::ReadsBack)
}

pub(super) fn out_of_order() -> Scenario {
    lone(Producer::Reverses)
}

pub(super) fn cooperative() -> Scenario {
    let mut scenario = Scenario::new();
    let (queue, done) = (scenario.queue(Gpu(0)), scenario.signal(1));
    scenario.queues[queue.0].queue_type = QueueType::Cooperative;
    for size in [1, 3] {
        scenario.steps.submit(queue, graph(size, done)).wait(done);
        scenario.steps.read_dispatch_times(queue, done).reset(done, 1);
    }
    scenario
}

pub(super) fn many_queues() -> Scenario {
    let mut scenario = Scenario::new();
    let signals = [1; 12].map(|value| scenario.signal(value));
    for (number, done) in signals.into_iter().enumerate() {
        let queue = scenario.queue(Gpu(number % 4));
        scenario.steps.submit(queue, graph(1 + number % 3, done));
    }
    wait_for_all(&mut scenario.steps, signals).use_new_queue();
    scenario
}

pub(super) fn reload() -> Scenario {
    let mut scenario = Scenario::new();
    let queue = scenario.queue(Gpu(0));
    for round in 0..3 {
        if round > 0 {
            scenario.steps.reload_kernels();
        }
        let done = scenario.signal(1);
        scenario.steps.submit_each(queue, graph(Kernel::ALL.len(), done)).wait(done);
    }
    scenario
}

/// Takes a round's steps many times, and measures the process halfway and at the end.
///
/// The rounds are timed, which spares the driver a report of each step. The program exits without shutting down, because
/// a tool that frees its objects only in `OnUnload` has still piled them up.
fn repeated(mut scenario: Scenario, rounds: u64, round: impl Fn(&mut Steps)) -> Scenario {
    for _ in 0..2 {
        scenario.steps.timed(|steps| _ = steps.repeat(rounds / 2, &round)).measure();
    }
    scenario.ending = Ending::Exit;
    scenario
}

pub(super) fn many_dispatches(rounds: u64) -> Scenario {
    let mut scenario = Scenario::new();
    let (queue, [computed, copied]) = (scenario.queue(Gpu(0)), [1; 2].map(|value| scenario.signal(value)));
    let (source, target) = (scenario.buffer(Place::Host, 64), scenario.buffer(Gpu(0), 64));
    repeated(scenario, rounds, |steps| {
        steps.submit(queue, graph(2, computed)).copy(source, target, copied);
        steps.wait(computed).wait(copied).reset(computed, 1).reset(copied, 1);
    })
}

pub(super) fn queue_churn(rounds: u64) -> Scenario {
    repeated(Scenario::new(), rounds, |steps| _ = steps.use_new_queue())
}

/// Starts dispatches and a copy, which bring the signals to 0.
fn busy(ending: Ending) -> (Scenario, [SignalId; 2]) {
    let mut scenario = Scenario::new();
    let (queue, [computed, copied]) = (scenario.queue(Gpu(0)), [1; 2].map(|value| scenario.signal(value)));
    let (source, target) = (scenario.buffer(Place::Host, BYTES), scenario.buffer(Gpu(0), BYTES));
    scenario.steps.submit_each(queue, graph(8, computed)).copy(source, target, copied);
    scenario.ending = ending;
    (scenario, [computed, copied])
}

fn ending(ending: Ending) -> Scenario {
    let (mut scenario, signals) = busy(ending);
    wait_for_all(&mut scenario.steps, signals).call(Call::LoadSignal(signals[0]));
    scenario
}

pub(super) fn exit() -> Scenario {
    ending(Ending::Exit)
}

pub(super) fn exit_in_flight() -> Scenario {
    busy(Ending::Exit).0
}

pub(super) fn reinit() -> Scenario {
    ending(Ending::Reinit { times: 2 })
}

/// The first child inherits work that has finished, and work that a gate holds. Work that could go on would do so only if
/// the host took long over the child, and the run would not replay.
pub(super) fn fork() -> Scenario {
    let mut scenario = Scenario::new();
    let [held, free] = [(); 2].map(|()| scenario.queue(Gpu(0)));
    let [gate, computed, done, copied] = [1; 4].map(|value| scenario.signal(value));
    let (source, target) = (scenario.buffer(Place::Host, BYTES), scenario.buffer(Gpu(0), BYTES));
    let [input, output] = [(); 2].map(|()| scenario.buffer(Gpu(0), SLOW_BYTES));
    (scenario.steps.submit(held, [Packet::after_all([gate])]).submit_each(held, graph(8, done)))
        .copy_after([gate], source, target, copied)
        .submit(free, [Packet::compute(Kernel::Scale, input, output).then(computed)])
        .wait(computed);
    scenario.steps.fork(Child::Exits).release(gate).wait(done).wait(copied).call(Call::LoadSignal(done));
    scenario.steps.fork(Child::IsTerminated).fork(Child::Execs).use_new_queue();
    scenario
}
