//! The main scenarios, one for each thing that programs commonly do.

use hsalab::scenario::*;

pub fn all() -> [(&'static str, Scenario); 8] {
    [
        ("round_trip", round_trip()),
        ("copies", copies()),
        ("batch", batch()),
        ("barriers", barriers()),
        ("shared_signal", shared_signal()),
        ("own_times", own_times()),
        ("exit", ending(Ending::Exit)),
        ("reinit", ending(Ending::Reinit { times: 1 })),
    ]
}

/// Copies data in, reads it with a kernel, and copies it out.
pub fn round_trip() -> Scenario {
    let mut scenario = Scenario::new();
    let queue = scenario.queue(Gpu(0));
    let [source, result] = [(); 2].map(|()| scenario.buffer(Place::Host, 4096));
    let [data, scaled] = [(); 2].map(|()| scenario.buffer(Gpu(0), 4096));
    let [arrived, computed, returned] = [1; 3].map(|value| scenario.signal(value));
    (scenario.steps.fill(source, Pattern(1)).copy(source, data, arrived).wait(arrived))
        .submit(queue, [Packet::compute(Kernel::Scale, data, scaled).then(computed)])
        .copy_after([computed], data, result, returned)
        .wait(returned)
        .verify(result, Pattern(1));
    scenario
}

/// A chain of copies that goes in every direction: host to host, to a GPU, within it, to a peer, and back.
fn copies() -> Scenario {
    let mut scenario = Scenario::new();
    let (mut from, mut after) = (scenario.buffer(Place::Host, 1000), None);
    scenario.steps.fill(from, Pattern(1));
    for place in [Place::Host, Gpu(0).into(), Gpu(0).into(), Gpu(1).into(), Place::Host] {
        let (to, done) = (scenario.buffer(place, 1000), scenario.signal(1));
        scenario.steps.copy_after(after, from, to, done);
        (from, after) = (to, Some(done));
    }
    after.into_iter().fold(&mut scenario.steps, Steps::wait).verify(from, Pattern(1));
    scenario
}

/// Every kernel on one doorbell, with a signal on the last only.
fn batch() -> Scenario {
    let mut scenario = Scenario::new();
    let (queue, done) = (scenario.queue(Gpu(0)), scenario.signal(1));
    let kernels = Kernel::ALL.iter().map(|&kernel| Packet::dispatch(kernel));
    scenario.steps.submit(queue, kernels.chain([Packet::dispatch(Kernel::Relu).then(done)])).wait(done);
    scenario
}

/// Two queues that take turns, and a handler on the result.
fn barriers() -> Scenario {
    let mut scenario = Scenario::new();
    let [left, right] = [(); 2].map(|()| scenario.queue(Gpu(0)));
    let [first, second, third, never, noticed] = [1; 5].map(|value| scenario.signal(value));
    (scenario.steps.submit(left, [Packet::dispatch(Kernel::VectorAdd).then(first)]))
        .submit(right, [Packet::after_all([first]), Packet::dispatch(Kernel::Relu).then(second)])
        .submit(left, [Packet::after_any([never, second]), Packet::dispatch(Kernel::ReduceSum).then(third)])
        .handle(third, noticed)
        .wait(noticed)
        .wait(second);
    scenario
}

/// Three copies on one signal, let go one at a time.
pub fn shared_signal() -> Scenario {
    let mut scenario = Scenario::new();
    let (source, left) = (scenario.buffer(Place::Host, 256), scenario.signal(3));
    let gates = [1; 3].map(|value| scenario.signal(value));
    for gate in gates {
        let target = scenario.buffer(Gpu(0), 256);
        scenario.steps.copy_after([gate], source, target, left);
    }
    for (gate, value) in gates.into_iter().zip([2, 1, 0]) {
        scenario.steps.release(gate).wait_until(left, value);
    }
    scenario
}

/// A program that profiles its own copy and dispatch.
pub fn own_times() -> Scenario {
    let mut scenario = Scenario::new();
    let (queue, done) = (scenario.queue(Gpu(0)), scenario.signal(1));
    let (source, target) = (scenario.buffer(Place::Host, 256), scenario.buffer(Gpu(0), 256));
    scenario.steps.copy(source, target, done).wait(done).read_copy_times(done).reset(done, 1);
    let kernel = Packet::dispatch(Kernel::Relu).then(done);
    scenario.steps.submit(queue, [kernel]).wait(done).read_dispatch_times(queue, done);
    scenario
}

fn ending(ending: Ending) -> Scenario {
    let mut scenario = Scenario::new();
    let (queue, done) = (scenario.queue(Gpu(0)), scenario.signal(1));
    scenario.steps.submit(queue, [Packet::dispatch(Kernel::Relu).then(done)]).wait(done);
    scenario.ending = ending;
    scenario
}
