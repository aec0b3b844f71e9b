//! A program cannot tell that it is traced.

use hsalab::Selection;
use hsalab::scenario::report::{Fact, Observation};
use hsalab::scenario::strategy;
use proptest::prelude::*;

use crate::observer::{self, WITNESS};
use crate::{catalogue, runtime};

proptest! {
    #![proptest_config(strategy::config(12))]

    #[test]
    fn statuses_signal_values_and_data_are_the_same_traced_and_untraced(
        scenario in strategy::programs(runtime::gpus()),
        seed in runtime::seeds(),
    ) {
        let untraced = runtime::play(&runtime::player(seed), &scenario);
        let traced = runtime::play(&runtime::player(seed).trace(Selection::default()), &scenario);
        assert_eq!(traced.report().observations(), untraced.report().observations());
    }
}

proptest! {
    #![proptest_config(strategy::config(12))]

    #[test]
    fn statuses_signal_values_and_data_are_the_same_under_a_context_that_sees_everything(
        scenario in strategy::programs(runtime::gpus()),
        seed in runtime::seeds(),
    ) {
        let alone = runtime::play(&runtime::player(seed), &scenario);
        let watched = runtime::play(&runtime::player(seed), &observer::watch(scenario));
        assert_eq!(watched.report().observations(), alone.report().observations());
    }
}

#[test]
fn a_shared_signal_falls_one_step_at_a_time() {
    let outcome = runtime::play(&runtime::player(0).trace(Selection::default()), &catalogue::shared_signal());
    let values = outcome.report().facts().filter_map(|fact| match fact {
        Fact::Observed(Observation::Value(_, value)) => Some(*value),
        _ => None,
    });
    assert_eq!(values.collect::<Vec<_>>(), [2, 1, 0]);
}

#[test]
fn a_program_reads_from_its_own_signal_the_times_that_are_recorded() {
    let outcome = runtime::play(&runtime::player(0), &observer::watch(catalogue::own_times()));
    let read: Vec<_> = (outcome.report().facts())
        .filter_map(|fact| if let Fact::Times { start, end, .. } = *fact { Some([start, end]) } else { None })
        .collect();
    let mut recorded: Vec<_> = (outcome.report().records(WITNESS))
        .filter(|record| observer::is_work(record.sighting.subject))
        .map(|record| [record.start, record.end])
        .collect();
    recorded.sort_unstable();
    assert_eq!((read.len(), recorded.len()), (2, 2));
    // ROCr converts a device's ticks anew for each reading.
    for (read, recorded) in read.as_flattened().iter().zip(recorded.as_flattened()) {
        assert!((0..=runtime::SLACK).contains(&read.abs_diff(*recorded)), "read {read}, recorded {recorded}");
    }
}
