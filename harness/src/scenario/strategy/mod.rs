//! proptest strategies for valid, deadlock-free scenarios.
//!
//! A scenario is composed from a list of moves, any subset of which is valid too. So shrinking drops moves,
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
mod moves;

use std::num::NonZeroUsize;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::subsequence;
use proptest::test_runner::RngSeed;

use self::compose::compose;
use super::{Context, Ending, Operation, Scenario, Subject};

const MOVES: usize = 14;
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
    (vec(moves::on_main_thread(), 0..=MOVES), contexts, ending)
        .prop_map(move |(moves, contexts, ending)| compose(gpus, &moves, contexts, ending))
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
    use proptest::test_runner::{TestError, TestRunner};

    use super::*;
    use crate::scenario::Step;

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

    #[test]
    fn a_counterexample_shrinks_to_what_matters() {
        let result = TestRunner::new(config(100)).run(&programs(2), |scenario| {
            prop_assert_eq!(scenario.validate(), Ok(()));
            let has_handler = scenario.steps.walk().any(|step| matches!(step, Step::Handle { .. }));
            prop_assert!(!has_handler);
            Ok(())
        });
        let Err(TestError::Fail(_, smallest)) = result else { panic!("no scenario had a handler") };
        assert_eq!(smallest.validate(), Ok(()));
        assert!(smallest.steps.walk().count() <= 6, "{smallest}");
    }
}
