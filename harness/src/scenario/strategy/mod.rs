//! proptest strategies for valid, deadlock-free scenarios.
//!
//! A scenario is composed from a list of fragments, any subset of which is valid too. So shrinking drops fragments,
//! and with them the queues, buffers and signals that only they used.
//!
//! ```
//! use hsalab::scenario::strategy;
//! use proptest::test_runner::TestRunner;
//!
//! TestRunner::new(strategy::config(16)).run(&strategy::programs(2), |scenario| {
//!     proptest::prop_assert_eq!(scenario.validate(), Ok(()));
//!     Ok(())
//! })?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod compose;
mod fragments;

use std::num::NonZeroUsize;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::subsequence;
use proptest::test_runner::RngSeed;

use self::compose::compose;
use super::{Context, Ending, Operation, Scenario, Subject};

const FRAGMENTS: usize = 14;
const CASES_VARIABLE: &str = "HSALAB_CASES";

/// Settings for a property that is seeded, keeps no files, and tries `cases` scenarios, or as many as
/// `HSALAB_CASES` says.
///
/// # Panics
/// If `HSALAB_CASES` is not a positive number.
pub fn config(cases: u32) -> ProptestConfig {
    let asked = std::env::var_os(CASES_VARIABLE).filter(|text| !text.is_empty()).map(|text| {
        let number = text.to_str().and_then(|text| text.trim().parse().ok()).filter(|&number| number > 0);
        number.unwrap_or_else(|| panic!("{CASES_VARIABLE} must be a positive number, not {text:?}"))
    });
    ProptestConfig {
        cases: asked.unwrap_or(cases),
        rng_seed: RngSeed::Fixed(0),
        failure_persistence: None,
        max_shrink_iters: 2000,
        // A hang costs a whole time limit at each step of shrinking.
        max_shrink_time: 60_000,
        ..ProptestConfig::default()
    }
}

/// Plain applications, with no context, on up to `gpus` GPUs. All their work is finished when they end.
pub fn programs(gpus: usize) -> impl Strategy<Value = Scenario> {
    scenarios(gpus, Just(Vec::new()))
}

/// Programs under one to three contexts that trace a few subjects each. They start, stop, narrow, label and
/// flush the contexts as they go, and stop and flush them all at the end.
pub fn watched_programs(gpus: usize) -> impl Strategy<Value = Scenario> {
    let context = (calls(), calls(), subsequence(&Subject::WORK[..], 0..=Subject::WORK.len()))
        .prop_map(|(callbacks, calls, work)| Context::new().call_back(callbacks).buffer(calls).buffer(work));
    scenarios(gpus, vec(context, 1..=3))
}

fn scenarios(gpus: usize, contexts: impl Strategy<Value = Vec<Context>>) -> impl Strategy<Value = Scenario> {
    let gpus = NonZeroUsize::new(gpus).unwrap_or(NonZeroUsize::MIN);
    let ending = prop_oneof![
        4 => Just(Ending::ShutDown),
        1 => Just(Ending::Exit),
        1 => Just(Ending::Reinit { times: 1 }),
    ];
    (vec(fragments::on_main_thread(), 0..=FRAGMENTS), contexts, ending)
        .prop_map(move |(fragments, contexts, ending)| compose(gpus, &fragments, contexts, ending))
}

/// Some of the functions that steps call.
fn calls() -> impl Strategy<Value = Vec<Operation>> {
    const CALLS: &[Operation] = &[
        Operation::hsa_signal_store_screlease,
        Operation::hsa_signal_wait_scacquire,
        Operation::hsa_signal_load_relaxed,
        Operation::hsa_signal_create,
        Operation::hsa_queue_add_write_index_scacq_screl,
        Operation::hsa_system_get_info,
        Operation::hsa_iterate_agents,
        Operation::hsa_agent_get_info,
        Operation::hsa_amd_memory_async_copy,
        Operation::hsa_amd_memory_pool_allocate,
        Operation::hsa_amd_signal_async_handler,
    ];
    subsequence(CALLS, 0..=CALLS.len())
}

#[cfg(test)]
mod tests {
    use std::ops::Range;

    use proptest::strategy::ValueTree;
    use proptest::test_runner::{TestError, TestRunner};

    use super::*;
    use crate::scenario::{Command, Control, Step};

    proptest! {
        #![proptest_config(config(300))]

        #[test]
        fn every_generated_scenario_is_valid(scenario in watched_programs(3)) {
            prop_assert_eq!(scenario.validate(), Ok(()));
            prop_assert!(scenario.gpus() <= 3);
        }

        #[test]
        fn a_scenario_survives_json(scenario in watched_programs(2)) {
            let json = serde_json::to_string(&scenario).unwrap();
            prop_assert_eq!(serde_json::from_str::<Scenario>(&json).unwrap(), scenario);
        }
    }

    /// Asserts that some scenario has such a step, and that it shrinks to one with at most `most` steps.
    #[track_caller]
    fn assert_found(most: usize, is_wanted: impl Fn(&Step) -> bool) {
        // The search ends at the first find, so a soak has nothing to add.
        let config = ProptestConfig { cases: 500, ..config(1) };
        let result = TestRunner::new(config).run(&watched_programs(2), |scenario| {
            prop_assert!(!scenario.steps.walk().any(&is_wanted));
            Ok(())
        });
        let Err(TestError::Fail(_, smallest)) = result else { panic!("no scenario had such a step") };
        assert_eq!(smallest.validate(), Ok(()));
        // A context is always started, stopped and flushed.
        assert!(smallest.contexts.len() == 1 && smallest.steps.walk().count() <= 3 + most, "{smallest}");
    }

    #[test]
    fn each_kind_of_work_is_generated_and_shrinks_to_what_matters() {
        let submits = |is_wanted: fn(&Command) -> bool| move |step: &Step| matches!(step, Step::Submit { packets, .. } if packets.iter().any(|it| is_wanted(&it.command)));
        assert_found(4, submits(|command| matches!(command, Command::Dispatch { .. })));
        assert_found(4, submits(|command| matches!(command, Command::BarrierOr(_))));
        assert_found(
            6,
            submits(|command| matches!(command, Command::BarrierAnd(after) if !after.is_empty())),
        );
        assert_found(5, |step| matches!(step, Step::Submit { packets, .. } if packets.len() > 8));
        assert_found(6, |step| matches!(step, Step::Copy { after, .. } if !after.is_empty()));
        assert_found(2, |step| matches!(step, Step::Handle { .. }));
    }

    #[test]
    fn threads_labels_and_changes_of_enablement_are_generated_and_shrink_to_what_matters() {
        assert_found(3, |step| matches!(step, Step::Threads(threads) if threads.len() > 1));
        assert_found(2, |step| matches!(step, Step::Label { .. }));
        assert_found(2, |step| matches!(step, Step::Control { control: Control::Disable(_), .. }));
        assert_found(2, |step| matches!(step, Step::Control { control: Control::Enable(_), .. }));
    }

    /// Whether any of 200 programs has such a batch. `is_wanted` gets the ring's size, the indices of the batch, and the
    /// index of the first packet since the main thread last waited.
    fn some_batch(is_wanted: impl Fn(usize, Range<usize>, usize) -> bool) -> bool {
        let (mut runner, programs) = (TestRunner::new(config(1)), programs(2));
        (0..200).any(|_| {
            let scenario = programs.new_tree(&mut runner).unwrap().current();
            let (mut next, mut unawaited) = (vec![0; scenario.queues.len()], vec![0; scenario.queues.len()]);
            scenario.steps.walk().any(|step| match step {
                Step::Submit { queue, packets } => {
                    let batch = next[queue.0]..next[queue.0] + packets.len();
                    next[queue.0] = batch.end;
                    is_wanted(scenario.queues[queue.0].slots as usize, batch, unawaited[queue.0])
                }
                Step::Wait { .. } => {
                    unawaited.clone_from(&next);
                    false
                }
                _ => false,
            })
        })
    }

    #[test]
    fn some_programs_overfill_a_ring_and_some_submit_a_long_batch_across_its_end() {
        assert!(some_batch(|slots, batch, unawaited| batch.len() == 1 && batch.end - unawaited > slots));
        assert!(some_batch(|slots, batch, _| batch.len() == slots));
        assert!(some_batch(|slots, batch, _| batch.len() > 256 && batch.start % slots + batch.len() > slots));
    }

    #[test]
    fn contexts_are_often_stopped_and_started_again_around_work() {
        let mut runner = TestRunner::new(config(1));
        let restarts = (0..200).filter(|_| {
            let scenario = watched_programs(2).new_tree(&mut runner).unwrap().current();
            let mut steps = scenario.steps.iter();
            steps.any(|step| matches!(step, Step::Control { control: Control::Stop, .. }))
                && steps.any(|step| matches!(step, Step::Submit { .. } | Step::Copy { .. }))
                && steps.any(|step| matches!(step, Step::Control { control: Control::Start, .. }))
        });
        assert!(restarts.count() >= 20);
    }
}
