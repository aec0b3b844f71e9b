//! What is traced agrees with what the mock says that the program did.

use std::collections::BTreeMap;

use hsalab::formats::truth;
use hsalab::scenario::{self, Subject, strategy};
use hsalab::{Fault, Release, Selection};
use proptest::prelude::*;
use proptest::sample::select;

use crate::interceptor::Interceptor;
use crate::{catalogue, observer, runtime};

#[test]
fn the_demo_and_each_main_scenario_agree_with_the_ground_truth() {
    for scenario in catalogue::all().map(|(_, scenario)| scenario).into_iter().chain([scenario::demo()]) {
        runtime::succeed(&runtime::mock(0).trace(Selection::default()), &scenario).assert_consistent();
    }
}

fn sorted<T: Ord>(items: impl Iterator<Item = T>) -> Vec<T> {
    let mut items = Vec::from_iter(items);
    items.sort();
    items
}

proptest! {
    #![proptest_config(strategy::config(16))]

    /// A real runtime gives no ground truth, so there this checks the invariants alone.
    #[test]
    fn any_program_leaves_a_trace_that_checks(
        scenario in strategy::programs(runtime::gpus()),
        seed in runtime::seeds(),
    ) {
        runtime::play(&runtime::player(seed).trace(Selection::default()), &scenario).assert_consistent();
    }
}

proptest! {
    #![proptest_config(strategy::config(16))]

    #[test]
    fn the_trace_is_complete_on_any_release(
        scenario in strategy::programs(2),
        seed in runtime::seeds(),
        release in select(Release::ALL),
    ) {
        runtime::succeed(&runtime::mock(seed).rocm(release).trace(Selection::default()), &scenario).assert_consistent();
    }

    #[test]
    fn the_trace_is_complete_however_another_tools_intercept_queue_batches_packets(
        scenario in strategy::programs(2),
        seed in runtime::seeds(),
        release in select(Release::ALL),
        packets in 1..=64u32,
        interceptor in select(&Interceptor::ALL[..]),
    ) {
        let player = runtime::mock(seed).rocm(release).fault(Fault::BatchedInterception { packets });
        runtime::succeed(&interceptor.beneath_tracer(player), &scenario).assert_consistent();
    }

    #[test]
    fn a_context_gets_each_packet_and_copy_once_whatever_other_contexts_do(
        scenario in strategy::watched_programs(2).prop_map(observer::watch),
        seed in runtime::seeds(),
    ) {
        let outcome = runtime::succeed(&runtime::mock(seed), &scenario);
        let truth = outcome.truth().unwrap();
        let records = || outcome.report().records(observer::of(&scenario));

        let packets = records().filter_map(|it| Some((it.packet?, it.kernel.clone().unwrap_or_default())));
        let submitted = truth.packets().map(|it| ((it.queue.0, it.index), it.kernel.to_string()));
        assert_eq!(sorted(packets), sorted(submitted));

        let copies = records().filter(|it| it.sighting.subject == Subject::Copy);
        let sizes = BTreeMap::from_iter(truth.copies().map(|copy| (copy.id, copy.bytes)));
        let executed = truth.records.iter().filter_map(|record| match record {
            truth::Record::CopyExecuted(copy) if !copy.by_tool => Some(sizes.get(&copy.id).copied()),
            _ => None,
        });
        assert_eq!(sorted(copies.map(|copy| copy.bytes)), sorted(executed));
    }
}
