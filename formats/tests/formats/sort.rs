//! The external sort.

use hsalab_formats::sort::Sorter;
use hsalab_formats::trace::{Abandonment, Barrier, BarrierKind, Copy, Direction, Note, Record};
use hsalab_formats::{AgentId, truth};
use proptest::prelude::*;

use crate::generate::{call, dispatch, number, records, seeded};

#[test]
fn it_sorts_more_streams_than_it_has_open_runs_and_entries_longer_than_a_block() {
    let note = |length| Record::from(Note::default().message("x".repeat(length).into()));
    let entry = |at: u64| {
        (
            [at * 7919 % 61 / 8, at % 3, at * 7919 % 61],
            note(if at % 500 == 7 { 70_000 } else { at as usize % 9 }),
        )
    };
    for budget in [0, 100_000, 1 << 30] {
        let mut entries =
            Vec::from_iter((0..2000).map(entry).chain((0..500).rev().map(|at| ([at, 0, 0], note(9)))));
        let mut sorter = Sorter::with_budget(budget);
        entries.iter().for_each(|(key, record)| sorter.push(*key, record).unwrap());
        entries.sort_by_key(|entry| entry.0);
        assert!(sorter.finish().unwrap().map(Result::unwrap).eq(entries), "{budget}");
    }
}

proptest! {
    #![proptest_config(seeded(64))]

    #[test]
    fn the_kinds_that_go_as_words_keep_every_field(
        sources in prop::collection::vec((call(), dispatch(), any::<[bool; 3]>()), 1..8),
    ) {
        let (mut sorter, mut expected) = (Sorter::default(), Vec::new());
        for (call, dispatch, [one, other, third]) in sources {
            let (work, packet) = (dispatch.work, dispatch.packet);
            let copy = Copy::default().work(work).direction(Direction::DeviceToHost).bytes(call.result);
            let copy = copy.source(packet.agent).destination(AgentId(call.operation.0));
            let copy = copy.engine(one.then_some(dispatch.lds_size)).packet(other.then_some(packet));
            let barrier = Barrier::default().work(work).packet(packet).kind(BarrierKind::Value);
            let made = truth::Call::default().thread(call.thread).ordinal(call.id.0).operation(call.operation);
            let made = made.enclosing(call.parent.map(|id| id.0)).result(call.result).tools_loaded(one);
            let made = made.outer(call.span).inner(other.then_some(work.span));
            let made = made.abandoned(third.then_some(Abandonment::ProcessEnded));
            for record in [Record::from(call), dispatch.into(), copy.into(), barrier.into()] {
                sorter.push([0], &(record.clone(), made)).unwrap();
                expected.push(([0], (record, made)));
            }
        }
        prop_assert_eq!(sorter.finish().unwrap().map(Result::unwrap).collect::<Vec<_>>(), expected);
    }

    #[test]
    fn it_is_a_stable_sort_whatever_its_budget(
        records in records(),
        keys in prop::collection::vec([number(), number()], 24),
        budget in 0..2000_usize,
    ) {
        let mut entries: Vec<_> = keys.into_iter().zip(records).collect();
        let mut sorter = Sorter::with_budget(budget);
        entries.iter().for_each(|(key, record)| sorter.push(*key, record).unwrap());
        entries.sort_by_key(|entry| entry.0);
        prop_assert_eq!(sorter.finish().unwrap().map(Result::unwrap).collect::<Vec<_>>(), entries);
    }
}
