use hsalab_abi::Operation;
use hsalab_formats::truth::Record;
use proptest::collection::vec;
use proptest::prelude::*;

use super::{Run, cases, queues};
use crate::fake::{self, Program};
use crate::faults::quotas::{Quotas, Resource};
use crate::{Effect, Notice, SignalId, Status};

fn fault(keys: &str) -> String {
    format!("[[fault]]\n{}\n", keys.replace(", ", "\n"))
}

fn fired(run: &Run) -> Vec<String> {
    run.records(|record| if let Record::Fault(it) = record { Some(it.name.to_string()) } else { None })
}

#[test]
fn two_models_with_different_faults_run_side_by_side() {
    let configs = [fault("kind = 'queue-error', nth = 2"), fault("kind = 'memory-fault', nth = 3")];
    let mut runs = configs.map(|config| Run::new(7, &config));
    let targets = runs.each_mut().map(|run| (run.model.new_queue(64), run.model.load_kernels()[0]));
    let mut signals = [(); 2].map(|()| Vec::<SignalId>::new());
    for side in [0, 1].repeat(4) {
        let (packet, signal) = runs[side].dispatch(targets[side].1, true);
        runs[side].model.submit(targets[side].0, packet);
        runs[side].step();
        signals[side].push(signal);
    }
    while runs[0].step() | runs[1].step() {}

    // Each counts its own queues, dispatches and faults.
    let [first, second] = &runs;
    assert_eq!(targets.map(|(queue, _)| queue.id), [1, 1]);
    assert_eq!([first.values(&signals[0]), second.values(&signals[1])], [[0, 1, 1, 1], [0, 0, 1, 1]]);
    assert_eq!([fired(first), fired(second)], [["queue-error"], ["memory-fault"]]);
    let exception = Status::HSA_STATUS_ERROR_EXCEPTION;
    assert!(
        matches!(first.effects[..], [(_, Effect::Notify(Notice::QueueError { status, .. }))] if status == exception)
    );
    assert!(matches!(second.effects[..], [(_, Effect::Notify(Notice::MemoryFault { .. }))]));
}

#[test]
fn a_kernel_gets_the_address_of_an_unloaded_one_only_under_the_fault_and_never_that_of_a_live_one() {
    for (config, is_reused) in [(String::new(), false), (fault("kind = 'reused-code-addresses'"), true)] {
        let mut run = Run::new(0, &config);
        let first = run.model.load_kernels()[0].kernel_object;
        let (process, executable) =
            (run.model.process.clone(), run.model.platform.loader.kernel(first).unwrap().executable);
        run.model.destroy_executable(&fake::caller(&process), executable).unwrap();
        let [second, third] = [(); 2].map(|()| run.model.load_kernels()[0].kernel_object);
        assert_eq!((second == first, fired(&run).len()), (is_reused, usize::from(is_reused)));
        assert!(third != first && third != second);
    }
}

proptest! {
    #![proptest_config(cases())]

    #[test]
    fn a_kernel_fault_stops_its_queue_at_the_nth_matching_dispatch_or_says_that_it_never_fired(
        kind in prop::sample::select(&["endless-kernel", "queue-error", "memory-fault"][..]),
        kernels in vec(0..2_usize, 1..10),
        nth in 1..5_usize,
        seed: u64,
    ) {
        let mut run = Run::new(seed, &fault(&format!("kind = '{kind}', kernel = 'rev*', nth = {nth}")));
        let (loaded, queue) = (run.model.load_kernels(), run.model.new_queue(64));
        let signals = Vec::from_iter(kernels.iter().map(|&kernel| {
            let (packet, signal) = run.dispatch(loaded[kernel], true);
            run.model.submit(queue, packet);
            signal
        }));
        run.drain();
        run.process.report_unused_settings();
        let hit = (0..kernels.len()).filter(|&position| kernels[position] == 1).nth(nth - 1);
        let is_stuck = |position| i64::from(hit.is_some_and(|hit| position >= hit));
        prop_assert_eq!(run.values(&signals), Vec::from_iter((0..kernels.len()).map(is_stuck)));
        prop_assert_eq!(fired(&run), Vec::from_iter(hit.map(|_| kind)));
        prop_assert_eq!(run.log.messages().iter().any(|it| it.contains("never fired")), hit.is_none());
    }

    #[test]
    fn a_fault_in_the_reported_times_changes_nothing_about_when_work_completes(
        program in queues::programs(),
        keys in prop::sample::select(&[
            "kind = 'tied-times'",
            "kind = 'overlapping-times'",
            "kind = 'nested-times', probability = 0.5",
            "kind = 'inverted-times'",
            "kind = 'zero-times'",
            "kind = 'offset-times', by = '-5ms'",
            "kind = 'drifting-times', by = 0.25",
        ][..]),
        seed: u64,
    ) {
        let [sound, faulty] = [String::new(), fault(keys)].map(|config| {
            let mut run = Run::new(seed, &config);
            let (_, signals) = queues::submit(&mut run, &program);
            Vec::from_iter(std::iter::from_fn(|| run.step().then(|| (run.model.now(), run.values(&signals)))))
        });
        prop_assert_eq!(sound, faulty);
    }

    #[test]
    fn a_call_faults_choices_depend_neither_on_other_calls_nor_on_later_faults(calls in vec(any::<bool>(), 1..40), seed: u64) {
        let [init, create] = [Operation::hsa_init, Operation::hsa_signal_create];
        let fail = |call: Operation| fault(&format!("kind = 'fail-call', call = '{call}', probability = 0.5"));
        let (alone, crowded) = (Run::new(seed, &fail(init)).process, Run::new(seed, &(fail(init) + &fail(create))).process);
        for is_init in calls {
            let is_hit = crowded.faults.hit_call(if is_init { init } else { create }).is_some();
            prop_assert!(!is_init || is_hit == alone.faults.hit_call(init).is_some());
        }
    }

    #[test]
    fn a_limit_refuses_just_the_requests_that_would_pass_it(
        limit in 1..100_u64,
        steps in vec(prop::option::of(1..40_u64), 1..30),
    ) {
        let process = fake::process(&fault(&format!("kind = 'out-of-memory', limit = {limit}")));
        let (mut quotas, mut held) = (Quotas::default(), Vec::<(u64, u64)>::new());
        for (handle, step) in (1..).zip(steps) {
            if let Some(bytes) = step {
                let fits = held.iter().map(|(_, bytes)| bytes).sum::<u64>() + bytes <= limit;
                prop_assert_eq!(quotas.reserve(&process.faults, Resource::Memory, bytes).is_ok(), fits);
                if fits {
                    quotas.settle(Resource::Memory, bytes, Some(handle));
                    held.push((handle, bytes));
                }
            } else if let Some((handle, bytes)) = held.pop() {
                prop_assert_eq!(quotas.withdraw(Resource::Memory, handle), Some(bytes));
                quotas.settle(Resource::Memory, bytes, None);
            }
        }
    }
}
