//! Odd times and late events that have broken other tracers in the field. Addresses are under github.com.

use hsalab::report::Report;
use hsalab::scenario::report::Fact;
use hsalab::scenario::*;
use hsalab::{Clock, Machine, Selection};
use hsalab_formats::trace::{self, Record};
use hsalab_formats::{Flaw, Span, export, truth};

use crate::runtime;

/// Every kernel takes 9 µs.
const COSTS: &str = "[costs]\njitter = 0\n[costs.kernels]\n'*' = '9us'\n";
const KERNEL: u64 = 9_000;

fn player(clock: Clock, config: &str) -> Player {
    let mut machine = Machine::default().with_config(format!("{COSTS}{config}").parse().unwrap());
    machine.clock = clock;
    Player::mock(machine).trace(Selection::default())
}

/// A traced run that has passed its check.
struct Traced {
    outcome: Outcome,
    records: Vec<Record>,
}

impl Traced {
    fn of(player: &Player, scenario: &Scenario) -> Self {
        let outcome = runtime::succeed(player, scenario);
        let folder = outcome.folder().unwrap();
        let verdict = hsalab::check(&folder).unwrap();
        assert!(verdict.is_clean(), "{verdict}");
        let reader = trace::Reader::open(folder.trace_files().unwrap()[0]).unwrap();
        Self { records: reader.map(Result::unwrap).collect(), outcome }
    }

    /// A run in which the fault `kind` is injected. `keys` are the other lines of its table.
    fn with_fault(kind: &str, keys: &str, scenario: &Scenario) -> Self {
        let traced =
            Self::of(&player(Clock::Virtual, &format!("[[fault]]\nkind = '{kind}'\n{keys}")), scenario);
        let folder = traced.outcome.folder().unwrap();
        let mut truth = truth::Reader::open(folder.processes()[0].truth.as_ref().unwrap()).unwrap();
        assert!(truth.any(|record| matches!(record.unwrap(), truth::Record::Fault(it) if it.name == kind)));
        traced
    }

    /// The times of the kernels, in the order of their queue.
    fn kernels(&self) -> Vec<Span> {
        let mut kernels = Vec::from_iter(self.records.iter().filter_map(|record| match record {
            Record::Dispatch(dispatch) => Some((dispatch.packet.index, dispatch.work.span)),
            _ => None,
        }));
        kernels.sort();
        kernels.into_iter().map(|(_, span)| span).collect()
    }

    fn calls(&self) -> impl Iterator<Item = Span> {
        self.records.iter().filter(|record| matches!(record, Record::Call(_))).filter_map(Record::span)
    }

    /// The times of the calls and of the device work, each in order.
    fn spans(&self) -> Vec<Span> {
        let mut work = Vec::from_iter(self.records.iter().filter_map(|record| Some(record.work()?.span)));
        work.sort();
        self.calls().chain(work).collect()
    }

    /// The times that the program read from its own signals.
    fn times_read(&self) -> Vec<Span> {
        let times = |fact: &Fact| match *fact {
            Fact::Times { start, end, .. } => Some(Span::new(start, end)),
            _ => None,
        };
        self.outcome.report().facts().filter_map(times).collect()
    }

    /// The lengths of the kernels in the chrome export, in nanoseconds and sorted. No event's is negative.
    fn exported_lengths(&self) -> Vec<u64> {
        let mut json = Vec::new();
        export::chrome(&self.outcome.folder().unwrap(), &mut json).unwrap();
        let json: serde_json::Value = serde_json::from_slice(&json).unwrap();
        let mut lengths = Vec::new();
        for event in json["traceEvents"].as_array().unwrap() {
            let Some(microseconds) = event["dur"].as_f64() else { continue };
            assert!((0.0..1e6).contains(&microseconds), "{event}");
            lengths.extend((event["cat"] == "kernel").then_some((microseconds * 1e3).round() as u64));
        }
        lengths.sort();
        lengths
    }

    fn report(&self) -> Report {
        Report::of(&self.outcome.folder().unwrap()).unwrap()
    }
}

/// Three kernels in a row, each with a signal from which the program reads its times.
fn three_kernels() -> Scenario {
    let mut scenario = Scenario::new();
    let (queue, signals) = (scenario.queue(Gpu(0)), [1; 3].map(|value| scenario.signal(value)));
    scenario.steps.submit(queue, signals.map(|done| Packet::dispatch(Kernel::Relu).then(done)));
    for done in signals {
        scenario.steps.wait(done).read_dispatch_times(queue, done);
    }
    scenario
}

fn kernels_and_a_copy() -> Scenario {
    let mut scenario = three_kernels();
    let (from, to) = (scenario.buffer(Place::Host, 4096), scenario.buffer(Gpu(0), 4096));
    let done = scenario.signal(1);
    scenario.steps.copy(from, to, done).wait(done);
    scenario
}

fn faultless(scenario: &Scenario) -> Traced {
    Traced::of(&player(Clock::Virtual, ""), scenario)
}

/// Hits the second of three kernels, and gives the run with the first two kernels' times.
fn distorted(kind: &str) -> (Traced, Span, Span) {
    let (traced, plain) =
        (Traced::with_fault(kind, "nth = 2", &three_kernels()), faultless(&three_kernels()));
    let (kernels, true_times) = (traced.kernels(), plain.kernels());
    assert_eq!(kernels, traced.times_read(), "the trace holds the raw times");
    assert_eq!([kernels[0], kernels[2]], [true_times[0], true_times[2]], "no other kernel is touched");
    assert!(traced.calls().eq(plain.calls()), "nothing happens at another time");
    (traced, kernels[0], kernels[1])
}

#[track_caller]
fn assert_flagged_and_left_out(traced: &Traced, flaw: Flaw) {
    let report = traced.report();
    let warning = format!("1 record with {flaw} times");
    assert!(report.warnings().iter().any(|line| line.contains(&warning)), "{report}");
    let text = report.to_string();
    let row = text.lines().find(|line| line.contains("relu")).unwrap();
    assert!(row.contains("18.0"), "the total is that of two kernels: {row}");
    assert_eq!(
        Vec::from_iter(traced.exported_lengths().into_iter().filter(|&length| length > 0)),
        [KERNEL; 2]
    );
}

// ROCm/roctracer/issues/105
#[test]
fn a_kernel_that_starts_as_the_last_one_ends_is_not_shortened() {
    let (traced, first, second) = distorted("tied-times");
    assert_eq!(second.start, first.end);
    assert_eq!(traced.exported_lengths(), [KERNEL, KERNEL, KERNEL + 200]);
}

// ROCm/roctracer/issues/104
#[test]
fn kernels_that_overlap_are_both_exported_whole() {
    let (traced, first, second) = distorted("overlapping-times");
    assert_eq!(second.start.0, first.end.0 - 27);
    assert_eq!(traced.exported_lengths(), [KERNEL, KERNEL, KERNEL + 227]);
}

// ROCm/rocm-systems/pull/1568
#[test]
fn a_kernel_inside_another_gives_no_negative_duration() {
    let (traced, first, second) = distorted("nested-times");
    assert!(first.start < second.start && second.end < first.end);
    assert_eq!(traced.exported_lengths(), [KERNEL / 3, KERNEL, KERNEL]);
}

// ROCm/legacy-rocm-build/issues/6005
#[test]
fn a_kernel_that_ends_before_it_starts_is_flagged() {
    let (traced, _, second) = distorted("inverted-times");
    assert_eq!(second.start.0, second.end.0 + KERNEL);
    assert_flagged_and_left_out(&traced, Flaw::Inverted);
}

// ROCm/rocm-systems/issues/9018
#[test]
fn a_kernel_with_zero_times_is_flagged() {
    let (traced, _, second) = distorted("zero-times");
    assert_eq!(second, Span::new(0, 0));
    assert_flagged_and_left_out(&traced, Flaw::Unset);
}

#[test]
fn a_kernel_that_is_reported_before_its_own_doorbell_passes_the_check() {
    let mut scenario = Scenario::new();
    let work = (scenario.queue(Gpu(0)), scenario.signal(0));
    crate::delivery::dispatch(&mut scenario.steps, work, 1, 5);
    for (kind, keys) in [("tied-times", ""), ("overlapping-times", "by = '1h'"), ("nested-times", "")] {
        assert_eq!(Traced::with_fault(kind, keys, &scenario).kernels().len(), 5);
    }
}

// ROCm/rocm-systems/pull/11667, ROCm/roctracer/issues/102
#[test]
fn an_offset_or_a_drift_moves_calls_and_device_work_alike() {
    type Shift = fn(u64) -> u64;
    let faults: [(_, _, Shift); 4] = [
        ("offset-times", "by = '1h'", |time| time + 3_600_000_000_000),
        ("offset-times", "by = '-999ms'", |time| time - 999_000_000),
        ("drifting-times", "by = '25%'", |time| time + (time - 1_000_000_000) / 4),
        ("drifting-times", "by = '-50%'", |time| 1_000_000_000 + (time - 1_000_000_000) / 2),
    ];
    let plain = faultless(&kernels_and_a_copy()).spans();
    for (kind, keys, shift) in faults {
        let traced = Traced::with_fault(kind, keys, &kernels_and_a_copy());
        let shifted = plain.iter().map(|span| Span::new(shift(span.start.0), shift(span.end.0)));
        assert_eq!(traced.spans(), Vec::from_iter(shifted), "{keys}");
        assert_eq!(traced.kernels(), traced.times_read());
    }
}

#[test]
fn on_the_host_clock_kernels_lie_among_the_calls_even_if_the_runtimes_clock_parts_from_it() {
    for config in
        ["", "[[fault]]\nkind = 'offset-times'\nby = '1h'", "[[fault]]\nkind = 'drifting-times'\nby = '1%'"]
    {
        let traced = Traced::of(&player(Clock::Host, config), &kernels_and_a_copy());
        let run =
            Span { start: traced.calls().next().unwrap().start, end: traced.calls().last().unwrap().end };
        assert_eq!(traced.kernels().into_iter().filter(|&kernel| run.contains(kernel)).count(), 3);
    }
}

// pytorch/kineto/pull/840
#[test]
fn a_flush_does_not_wait_for_late_handlers_and_counts_what_is_pending() {
    let mut scenario = Scenario::new();
    let context = scenario.context(Context::new().buffer([Subject::Dispatch]));
    let (queue, [first, handled, gate, last]) =
        (scenario.queue(Gpu(0)), [1; 4].map(|value| scenario.signal(value)));
    let relu = |done| Packet::dispatch(Kernel::Relu).then(done);
    let steps = scenario.steps.control(context, Control::Start).handle(first, handled);
    steps.submit(queue, [relu(first), Packet::after_all([gate]), relu(last)]);
    steps.wait(first).control(context, Control::Flush);
    steps.wait(handled).release(gate).wait(last).control(context, Control::Flush);

    let traced = Traced::with_fault("late-handlers", "delay = '1h'", &scenario);
    let flushes = traced.outcome.report().flushes(context).map(|flush| (flush.delivered, flush.pending));
    assert_eq!(Vec::from_iter(flushes), [(1, 1), (2, 0)]);
    let kernels = traced.kernels();
    assert!(kernels[1].start.0 > kernels[0].end.0 + 3_600_000_000_000);
}

// ROCm/rocm-systems/pull/7874
#[test]
fn a_full_ring_drains_though_its_read_index_is_late() {
    let mut scenario = Scenario::new();
    let (queue, done) = (scenario.queue_with_slots(Gpu(0), 64), scenario.signal(200));
    scenario.steps.submit_each(queue, vec![Packet::dispatch(Kernel::Relu).then(done); 200]).wait(done);
    let kernels = Traced::with_fault("late-read-index", "delay = '5ms'", &scenario).kernels();
    assert_eq!(kernels.len(), 200);
    assert!(kernels.iter().zip(&kernels[64..]).all(|(old, new)| new.start.0 >= old.end.0 + 5_000_000));
}
