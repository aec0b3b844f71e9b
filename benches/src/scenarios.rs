//! Workloads that are timed inside the scenario driver's process, and so need no ROCm.
//!
//! Starting the process and the runtime is not counted. The mock runs them, but the installed runtime runs those
//! that take a [`Tracing`] if `HSALAB_BENCH_RUNTIME` is `installed`.

use std::time::{Duration, Instant};

use hsalab::scenario::{
    Call, Context, Control, Gpu, Kernel, Operation, Packet, Player, QueueId, Scenario, SignalId, Steps,
    Subject,
};
use hsalab::{Kernels, Machine, Outcome, Selection, Threads};

use crate::{Fallible, programs, rocr};

/// How many dispatches go between two waits.
const BURST: u64 = 256;

/// Who watches a workload.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tracing {
    /// Nobody: no slot is swapped.
    Untraced,
    /// The least that a buffered tracer can cost. It sees only calls.
    Floor,
    /// A context that traces another function, so that this slot is not swapped.
    Unswapped,
    /// A context that is never started.
    Stopped,
    /// A context with callbacks that do nothing. Only calls have them.
    Callback,
    /// A context with a lossless buffer, whose records are thrown away on delivery.
    Buffered,
    /// The file tracer.
    File,
}

/// The time that `count` calls of `hsa_signal_load_relaxed` take, on each of some threads at once.
pub fn calls(tracing: Tracing, threads: usize, count: u64) -> Fallible<Duration> {
    let mut scenario = Scenario::new();
    let signals = Vec::from_iter((0..threads).map(|_| scenario.signal(1)));
    measure(scenario, tracing, Operation::hsa_signal_load_relaxed.into(), count, |steps, count| {
        steps
            .threads(threads, |thread, steps| _ = steps.call_times(Call::LoadSignal(signals[thread]), count));
    })
}

/// The time that `count` dispatches take, each with its own doorbell, until the last is done.
pub fn dispatches(tracing: Tracing, count: u64) -> Fallible<Duration> {
    let mut scenario = Scenario::new();
    let (queue, done) = (scenario.queue_with_slots(Gpu(0), 1024), scenario.signal(0));
    measure(scenario, tracing, Subject::Dispatch, count, |steps, count| dispatch(steps, queue, done, count))
}

/// The time that `count` dispatches take on the mock, beside idle queues and signals.
pub fn crowded_dispatches(queues: usize, signals: usize, count: u64) -> Fallible<Duration> {
    let mut scenario = Scenario::new();
    (0..queues).for_each(|_| _ = scenario.queue(Gpu(0)));
    (0..signals).for_each(|_| _ = scenario.signal(1));
    let (queue, done) = (scenario.queue_with_slots(Gpu(0), 1024), scenario.signal(0));
    scenario.steps.timed(|steps| dispatch(steps, queue, done, count));
    Ok(play(&mock(Kernels::Skip), &scenario)?.report().elapsed())
}

/// The time that the mock takes to run a kernel `count` times over some elements.
pub fn kernels(kernel: Kernel, elements: usize, count: u64) -> Fallible<Duration> {
    let mut scenario = Scenario::new();
    let (queue, done) = (scenario.queue(Gpu(0)), scenario.signal(0));
    let [input, output] = [(); 2].map(|()| scenario.buffer(Gpu(0), elements * size_of::<f32>()));
    let run = |steps: &mut Steps| {
        steps.reset(done, 1).submit(queue, [Packet::compute(kernel, input, output).then(done)]).wait(done);
    };
    run(&mut scenario.steps);
    scenario.steps.timed(|steps| _ = steps.repeat(count, run));
    Ok(play(&mock(Kernels::Run), &scenario)?.report().elapsed())
}

/// The time that the demo takes `count` times on the mock, each from its process's start to its end.
pub fn demos(count: u64) -> Fallible<Duration> {
    let (start, demo) = (Instant::now(), hsalab::scenario::demo());
    let player = mock(Kernels::Run).gpus(demo.gpus() as u32);
    (0..count).try_for_each(|_| play(&player, &demo).map(drop))?;
    Ok(start.elapsed())
}

fn dispatch(steps: &mut Steps, queue: QueueId, done: SignalId, count: u64) {
    let kernel = || Packet::dispatch(Kernel::Relu);
    let burst = |steps: &mut Steps, length: u64| {
        steps.reset(done, 1).repeat(length - 1, |steps| _ = steps.submit(queue, [kernel()]));
        steps.submit(queue, [kernel().then(done)]).wait(done);
    };
    steps.repeat(count / BURST, |steps| burst(steps, BURST));
    if !count.is_multiple_of(BURST) {
        burst(steps, count % BURST);
    }
}

/// Does the work once to warm up and to see that it is traced as claimed, then `count` times by the clock.
fn measure(
    mut scenario: Scenario,
    tracing: Tracing,
    subject: Subject,
    count: u64,
    work: impl Fn(&mut Steps, u64),
) -> Fallible<Duration> {
    let context = match tracing {
        Tracing::Untraced | Tracing::Floor | Tracing::File => None,
        Tracing::Unswapped => Some(scenario.context(Context::new().buffer([Operation::hsa_memory_copy]))),
        Tracing::Callback => Some(scenario.context(Context::new().call_back([subject]))),
        Tracing::Stopped | Tracing::Buffered => Some(scenario.context(Context::new().buffer([subject]))),
    };
    let started = context.filter(|_| tracing != Tracing::Stopped);
    let order = |steps: &mut Steps, control| _ = started.map(|context| steps.control(context, control).len());
    order(&mut scenario.steps, Control::Start);
    work(&mut scenario.steps, 1);
    order(&mut scenario.steps, Control::Flush);
    scenario.steps.timed(|steps| {
        work(steps, count);
        order(steps, Control::Flush);
    });

    let outcome = play(&player(tracing)?, &scenario)?;
    let report = outcome.report();
    let in_file = outcome.folder().is_ok_and(|folder| folder.trace_files().is_ok());
    let seen = context.is_some_and(|id| report.callbacks(id).count() + report.records(id).count() > 0);
    let by_floor = outcome.stderr().contains("threads wrote records");
    let is_seen = matches!(tracing, Tracing::Callback | Tracing::Buffered);
    if (in_file, seen, by_floor) != (tracing == Tracing::File, is_seen, tracing == Tracing::Floor) {
        return Err(format!("{tracing:?} is mislabelled").into());
    }
    Ok(report.elapsed())
}

fn play(player: &Player, scenario: &Scenario) -> Fallible<Outcome> {
    let outcome = player.play(scenario)?;
    if outcome.is_success() { Ok(outcome) } else { Err(outcome.to_string().into()) }
}

fn mock(kernels: Kernels) -> Player {
    let mut machine = Machine::default();
    machine.kernels = kernels;
    Player::mock(machine).without_ground_truth()
}

fn player(tracing: Tracing) -> Fallible<Player> {
    // As on a real runtime, the callers and the tracer's thread must run side by side.
    let parallel = || mock(Kernels::Skip).threads(Threads::Parallel);
    let player = if rocr::is_asked_for()? { Player::installed() } else { parallel() };
    Ok(match tracing {
        Tracing::File => player.trace(Selection::default()),
        Tracing::Floor => player.tool(programs::floor()?).env("FLOOR_REPORT", "1"),
        _ => player,
    })
}
