//! Ways in which other tracers have failed in the field. Addresses are under github.com.

use std::collections::BTreeSet;

use hsalab::Selection;
use hsalab::scenario::report::Fact;
use hsalab::scenario::*;
use hsalab_formats::trace::{self, AllocationKind, CodeObjectEvent, Record};

use crate::{catalogue, runtime};

/// The records of one kind in a trace.
macro_rules! all {
    ($records:expr, $kind:ident) => {
        $records
            .iter()
            .filter_map(|record| if let Record::$kind(it) = record { Some(it) } else { None })
            .collect::<Vec<_>>()
    };
}

/// Plays a scenario whose trace must pass its check.
fn trace(scenario: &Scenario) -> (Outcome, Vec<Record>) {
    trace_with_seed(scenario, 0)
}

fn trace_with_seed(scenario: &Scenario, seed: u64) -> (Outcome, Vec<Record>) {
    let outcome = runtime::play(&runtime::player(seed).trace(Selection::default()), scenario);
    let records = outcome.assert_consistent().trace().unwrap().records;
    (outcome, records)
}

/// The dispatches by queue and index. Each must name a recorded call of its own thread.
fn dispatches(scenario: &Scenario) -> Vec<trace::Dispatch> {
    let (_, records) = trace(scenario);
    let calls: BTreeSet<_> = all!(records, Call).iter().map(|call| (Some(call.id), call.thread)).collect();
    let mut dispatches: Vec<_> = all!(records, Dispatch).into_iter().copied().collect();
    assert_eq!(dispatches.iter().find(|it| !calls.contains(&(it.work.parent, it.work.thread))), None);
    dispatches.sort_by_key(|it| (it.packet.queue, it.packet.index));
    dispatches
}

/// Dispatches with a signal on the last only.
fn batch(count: usize, done: SignalId) -> impl Iterator<Item = Packet> {
    let packet = || Packet::dispatch(Kernel::Relu);
    (1..count).map(move |_| packet()).chain([packet().then(done)])
}

/// One doorbell and one wait for each size, all on the same signal.
pub fn batches(slots: u32, sizes: &[usize]) -> Scenario {
    let mut scenario = Scenario::new();
    let (queue, done) = (scenario.queue_with_slots(Gpu(0), slots), scenario.signal(1));
    for &size in sizes {
        scenario.steps.submit(queue, batch(size, done)).wait(done).reset(done, 1);
    }
    scenario
}

#[track_caller]
fn assert_batches_are_whole(slots: u32, sizes: &[usize]) {
    let dispatches = dispatches(&batches(slots, sizes));
    let ordinals: Vec<Vec<_>> = (dispatches.chunk_by(|a, b| a.work.parent == b.work.parent))
        .map(|batch| batch.iter().map(|it| it.packet.batch_ordinal).collect())
        .collect();
    assert_eq!(ordinals, sizes.iter().map(|&size| (0..size as u32).collect()).collect::<Vec<Vec<_>>>());
    assert_eq!(dispatches.iter().map(|it| it.work.id).collect::<BTreeSet<_>>().len(), dispatches.len());
}

// ROCm/legacy-rocm-build/issues/6102, ROCm/xla/pull/859, ROCm/rocm-systems/issues/8532
#[test]
fn each_replay_of_a_batch_has_one_parent_and_the_same_ordinals() {
    assert_batches_are_whole(64, &[64; 8]);
}

// ROCm/rocm-systems/pull/6215
#[test]
fn a_batch_across_the_end_of_the_ring_is_whole() {
    assert_batches_are_whole(64, &[60, 10]);
}

// sunway513/rocm-trace-lite/issues/67
#[test]
fn a_batch_larger_than_the_runtimes_staging_buffer_is_whole() {
    assert_batches_are_whole(1024, &[900, 300]);
}

// ROCm/rocprofiler/issues/148
#[test]
fn every_kernel_is_recorded_when_the_program_exits_at_once() {
    let mut scenario = batches(512, &[400]);
    scenario.ending = Ending::Exit;
    for seed in 0..16 {
        assert_eq!(all!(trace_with_seed(&scenario, seed).1, Dispatch).len(), 400, "with seed {seed}");
    }
}

// ROCm/rocm-systems/pull/855
#[test]
fn more_packets_than_the_ring_holds_all_lead_to_a_recorded_doorbell() {
    let mut scenario = Scenario::new();
    let (queue, done) = (scenario.queue_with_slots(Gpu(0), 64), scenario.signal(1));
    scenario.steps.submit_each(queue, batch(300, done)).wait(done);
    assert!(dispatches(&scenario).iter().map(|it| it.packet.index).eq(0..300));
}

// ROCm/rocm-systems/pull/5219
#[test]
fn several_producers_lose_no_packet() {
    let mut scenario = Scenario::new();
    let (queue, done) = (scenario.queue(Gpu(0)), scenario.signal(4));
    scenario.steps.threads(4, |_, steps| _ = steps.submit_each(queue, batch(12, done))).wait(done);
    assert!(dispatches(&scenario).iter().map(|it| it.packet.index).eq(0..48));
}

// ROCm/rocm-systems/issues/1327, ROCm/roctracer/issues/111
#[test]
fn queues_made_before_a_start_are_traced_and_a_restart_reuses_no_id() {
    let mut scenario = Scenario::new();
    let context = scenario.context(Context::new().buffer([Subject::Dispatch]));
    let queues = [(); 4].map(|()| scenario.queue(Gpu(0)));
    for control in [Control::Start, Control::Stop, Control::Start] {
        scenario.steps.control(context, control);
        for queue in queues {
            let done = scenario.signal(1);
            scenario.steps.submit(queue, batch(1, done)).wait(done);
        }
    }
    scenario.steps.control(context, Control::Flush);
    let outcome = runtime::play(&runtime::player(0), &scenario);
    let records: Vec<_> = outcome.report().records(context).collect();
    let indices: Vec<_> = records.iter().map(|record| record.packet.unwrap().1).collect();
    assert_eq!(indices, [0, 0, 0, 0, 2, 2, 2, 2]);
    assert_eq!(records.iter().map(|record| record.sighting.id).collect::<BTreeSet<_>>().len(), 8);
}

// ROCm/rocm-systems/issues/5811
#[test]
fn a_signal_reused_at_once_gives_each_kernels_recorded_times() {
    let mut scenario = Scenario::new();
    let (queue, done) = (scenario.queue(Gpu(0)), scenario.signal(1));
    scenario.steps.repeat(20, |steps| {
        steps.submit(queue, batch(1, done)).wait(done).read_dispatch_times(queue, done).reset(done, 1);
    });
    let (outcome, records) = trace(&scenario);
    let read = outcome.report().facts().filter_map(|fact| match *fact {
        Fact::Times { start, end, .. } => Some(hsalab_formats::Span::new(start, end)),
        _ => None,
    });
    let recorded: Vec<_> = all!(records, Dispatch).iter().map(|it| it.work.span).collect();
    assert_eq!((recorded.len(), read.collect::<Vec<_>>()), (20, recorded));
}

// ROCm/roctracer/issues/98
#[test]
fn a_device_has_a_node_a_visible_index_and_a_uuid() {
    let (_, records) = trace(&batches(64, &[1]));
    let agent = all!(records, Dispatch)[0].packet.agent;
    let gpu = all!(records, Agent).into_iter().find(|it| it.id == agent).unwrap();
    assert_eq!((gpu.index, gpu.node.0 > 0, gpu.uuid.as_bytes().starts_with(b"GPU-")), (0, true, true));
}

// ROCm/roctracer/issues/69
#[test]
fn a_kernel_keeps_its_mangled_name_and_has_its_registers() {
    let (_, records) = trace(&catalogue::round_trip());
    let kernel = all!(records, Kernel)[0];
    assert_eq!(kernel.name.as_bytes(), b"_ZN4blas5scaleIfEEvPKT_PS1_j");
    assert!(kernel.sgprs >= Some(16) && kernel.vgprs >= Some(4), "{kernel:?}");
}

#[test]
fn a_host_copy_is_recorded_and_never_with_an_earlier_copys_times() {
    let mut scenario = Scenario::new();
    let (source, done) = (scenario.buffer(Place::Host, 256), scenario.signal(1));
    for place in [Gpu(0).into(), Place::Host] {
        let target = scenario.buffer(place, 256);
        scenario.steps.copy(source, target, done).wait(done).reset(done, 1);
    }
    let (_, records) = trace(&scenario);
    let [device, host] = all!(records, Copy)[..] else { panic!("a copy is missing") };
    let span = host.work.span;
    assert!(span == Default::default() || span.start > device.work.span.end, "{device:?} {host:?}");
}

// ROCm/legacy-rocm-build/issues/1987
#[test]
fn a_free_has_its_allocations_size_and_both_lead_to_their_calls() {
    let mut scenario = Scenario::new();
    scenario.steps.call(Call::Allocate);
    let (_, records) = trace(&scenario);
    let blocks = all!(records, Allocation);
    let on_gpu: Vec<_> = blocks.iter().filter(|it| it.agent.is_some_and(|agent| agent.0 > 0)).collect();
    let [.., taken, freed] = on_gpu[..] else { panic!("{blocks:?}") };
    assert_eq!((taken.kind, freed.kind), (AllocationKind::Allocate, AllocationKind::Free));
    assert_eq!((taken.address, taken.bytes), (freed.address, freed.bytes));
    let calls: BTreeSet<_> = all!(records, Call).iter().map(|call| Some(call.id)).collect();
    assert!(blocks.iter().all(|it| it.bytes > 0 && calls.contains(&it.parent)), "{blocks:?}");
}

#[test]
fn a_code_object_is_unloaded_as_it_was_loaded() {
    let (_, records) = trace(&batches(64, &[1]));
    let [load, unload] = all!(records, CodeObject)[..] else { panic!("not one load and one unload") };
    assert_eq!((load.event, unload.event), (CodeObjectEvent::Load, CodeObjectEvent::Unload));
    assert_eq!((load.handle, load.address, &load.uri), (unload.handle, unload.address, &unload.uri));
    assert!(load.bytes > 0 && load.agent.is_some() && !load.uri.is_empty(), "{load:?}");
}
