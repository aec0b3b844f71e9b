//! Workloads for the benchmarks, timed inside the scenario driver's process.
//!
//! Starting the process and the runtime is not counted. The mock runs them, unless `HSALAB_BENCH_RUNTIME` is
//! `installed`.

use std::time::Duration;

use hsalab::scenario::{
    Call, Context, Control, Gpu, Kernel, Operation, Packet, Player, Scenario, Steps, Subject,
};
use hsalab::{Machine, Selection};

const RUNTIME_VARIABLE: &str = "HSALAB_BENCH_RUNTIME";

/// How many dispatches go between two waits.
const BURST: u64 = 256;

/// Who watches a workload.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tracing {
    /// Nobody: no slot is swapped.
    Untraced,
    /// A context that is never started.
    Stopped,
    /// A context with callbacks that do nothing. Only calls have them.
    Callback,
    /// A context with a lossless buffer, whose records are thrown away on delivery.
    Buffered,
    /// The file tracer.
    File,
}

/// The time that `count` calls of `hsa_signal_load_relaxed` take.
pub fn calls(tracing: Tracing, count: u64) -> Duration {
    let mut scenario = Scenario::new();
    let call = Call::LoadSignal(scenario.signal(1));
    measure(scenario, tracing, Operation::hsa_signal_load_relaxed.into(), count, |steps, count| {
        steps.call_times(call, count);
    })
}

/// The time that `count` dispatches take, each with its own doorbell, until the last is done.
pub fn dispatches(tracing: Tracing, count: u64) -> Duration {
    let mut scenario = Scenario::new();
    let (queue, done) = (scenario.queue_with_slots(Gpu(0), 1024), scenario.signal(0));
    let kernel = || Packet::dispatch(Kernel::Relu);
    let burst = |steps: &mut Steps, length: u64| {
        steps.reset(done, 1).repeat(length - 1, |steps| _ = steps.submit(queue, [kernel()]));
        steps.submit(queue, [kernel().then(done)]).wait(done);
    };
    measure(scenario, tracing, Subject::Dispatch, count, |steps, count| {
        steps.repeat(count / BURST, |steps| burst(steps, BURST));
        if count % BURST != 0 {
            burst(steps, count % BURST);
        }
    })
}

/// Does the work once to warm up and to see that it is traced as claimed, then `count` times by the clock.
fn measure(
    mut scenario: Scenario,
    tracing: Tracing,
    subject: Subject,
    count: u64,
    work: impl Fn(&mut Steps, u64),
) -> Duration {
    let context = match tracing {
        Tracing::Untraced | Tracing::File => None,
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

    let outcome = player(tracing).play(&scenario).unwrap_or_else(|error| panic!("{error}"));
    assert!(outcome.is_success(), "{outcome}");
    let report = outcome.report();
    let in_file = outcome.folder().is_ok_and(|folder| folder.trace_files().is_ok());
    let seen = context.is_some_and(|id| report.callbacks(id).count() + report.records(id).count() > 0);
    assert_eq!((in_file, seen), (tracing == Tracing::File, started.is_some()), "{tracing:?} is mislabelled");
    report.elapsed()
}

fn player(tracing: Tracing) -> Player {
    let player = match std::env::var_os(RUNTIME_VARIABLE) {
        Some(name) if name == "installed" => Player::installed(),
        Some(name) if name != "mock" => panic!("{RUNTIME_VARIABLE} must be mock or installed, not {name:?}"),
        _ => Player::mock(Machine::default()).without_ground_truth(),
    };
    if tracing == Tracing::File { player.trace(Selection::default()) } else { player }
}
