//! Ten times the work takes no more memory, and the tracer gives its signals back.

use hsalab::Selection;
use hsalab::scenario::*;
use hsalab_abi::Release;
use hsalab_abi::layout::{HEADER_SIZE, Layout, SLOT_SIZE};

use crate::delivery::dispatch;
use crate::{c_library, runtime};

const TOOL: ContextId = ContextId(0);

/// Plays `round` once and then nine times more, untraced, under a tool's context and under the file tracer.
/// Peak memory may grow by a tenth, and on real ROCr also by what it does untraced.
#[track_caller]
fn assert_flat(round: impl Fn(&mut Steps, (QueueId, SignalId))) {
    let play = |player: Player, context: Option<Context>| {
        let mut scenario = Scenario::new();
        let work = (scenario.queue(Gpu(0)), scenario.signal(0));
        if let Some(context) = context.map(|context| scenario.context(context)) {
            scenario.steps.control(context, Control::Start);
        }
        for times in [1, 9] {
            scenario.steps.timed(|steps| _ = steps.repeat(times, |steps| round(steps, work))).measure();
        }
        let outcome = runtime::play(&player.without_ground_truth(), &scenario);
        let peaks: Vec<_> = outcome.report().measurements().map(|usage| usage.peak_kib).collect();
        (peaks[0], peaks[1].saturating_sub(peaks[0]))
    };
    let untraced = play(runtime::player(0), None);
    let excused = if cfg!(feature = "real-hw") { untraced.1 } else { 0 };
    let context = Context::new().call_back(Subject::calls()).buffer(Subject::all());
    let tool = play(runtime::player(0), Some(context.capacity(Capacity::Lossless(256))));
    let file = play(runtime::player(0).trace(Selection::default()), None);
    for (name, (peak, growth)) in [("untraced", untraced), ("tool", tool), ("file", file)] {
        println!("{name}: {peak} KiB + {growth}");
        assert!(
            growth <= peak / 10 + excused,
            "{name}: {peak} KiB grew by {growth}, {excused} of it excused"
        );
    }
}

#[test]
fn ten_times_the_calls_take_no_more_memory() {
    assert_flat(|steps, _| {
        _ = steps.call_times(Call::SystemInfo, 25_000).call_times(Call::CreateSignal, 1000)
    });
}

#[test]
fn ten_times_the_dispatches_take_no_more_memory() {
    assert_flat(|steps, work| dispatch(steps, work, 50, 40));
}

#[test]
fn ten_times_the_queues_take_no_more_memory() {
    assert_flat(|steps, _| _ = steps.repeat(50, |steps| _ = steps.use_new_queue()));
}

#[test]
fn ten_times_the_threads_take_no_more_memory() {
    assert_flat(|steps, _| {
        steps
            .repeat(100, |steps| _ = steps.threads(2, |_, steps| _ = steps.call_times(Call::SystemInfo, 10)));
    });
}

#[test]
fn cycles_of_start_and_stop_reuse_the_tracers_signals_and_leave_none() {
    const BATCH: usize = 64;
    let slots = [
        ("CREATE", Release::NEWEST, Operation::hsa_signal_create),
        ("AMD_CREATE_5_2", Release::V5_2, Operation::hsa_amd_signal_create),
        ("AMD_CREATE", Release::NEWEST, Operation::hsa_amd_signal_create),
        ("DESTROY", Release::NEWEST, Operation::hsa_signal_destroy),
    ];
    let offset = |release, function| HEADER_SIZE + Layout::of(release).slot(function).unwrap() * SLOT_SIZE;
    let defines = slots.map(|(name, release, function)| format!("-D{name}={}", offset(release, function)));
    let flags = Vec::from_iter(defines.iter().map(String::as_str).chain(["-Wl,-z,nodelete"]));
    let counter = c_library::build("count_signals", "count_signals.c", &flags);

    let mut scenario = Scenario::new();
    scenario.context(Context::new().buffer(Subject::WORK));
    let work = (scenario.queue(Gpu(0)), scenario.signal(0));
    scenario.steps.repeat(100, |steps| {
        dispatch(steps.control(TOOL, Control::Start), work, BATCH, 1);
        steps.use_new_queue().control(TOOL, Control::Stop);
    });
    let outcome = runtime::play(&runtime::player(0).tool(counter), &scenario);
    assert_eq!(outcome.report().records(TOOL).count(), 100 * (BATCH + 1));
    let counts = outcome.messages().lines().find_map(|line| line.strip_prefix("signals: ")?.split_once(' '));
    let (left, most) = counts.unwrap();
    assert_eq!(left, "0");
    assert!((3..2 * BATCH).contains(&most.parse().unwrap()), "{most} signals were live at once");
}
