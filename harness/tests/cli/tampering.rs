//! A trace that is rewritten with valid checksums and one record changed fails the check, which names it.

use std::path::Path;

use hsalab::check::{Rule, Verdict};
use hsalab::scenario::{self, Gpu, Kernel, Packet, Pattern, Place, Player, Scenario};
use hsalab::{Folder, Machine, Selection};
use hsalab_formats::trace::{Catalogue, Direction, Loss, LossCause, Reader, Record, Writer};
use hsalab_formats::{CorrelationId, Header, KernelId, Span, ThreadId};

use crate::snapshot::assert_snapshot;
use crate::snapshots::anonymous;

/// The most records of one kind and name that each change is tried on.
const SAMPLES: usize = 2;

/// Two kernels on each of two GPUs, a barrier between them, and copies each way.
fn program() -> Scenario {
    let mut scenario = Scenario::new();
    let queues = [0, 1].map(|gpu| scenario.queue(Gpu(gpu)));
    let (host, device) = (scenario.buffer(Place::Host, 4096), scenario.buffer(Gpu(0), 4096));
    let [arrived, first, second, returned] = [1; 4].map(|value| scenario.signal(value));
    let kernels = |done| [Packet::dispatch(Kernel::Scale), Packet::dispatch(Kernel::Relu).then(done)];
    (scenario.steps.fill(host, Pattern(1)).copy(host, device, arrived).wait(arrived))
        .submit_each(queues[0], kernels(first))
        .submit(queues[1], [Packet::after_all([first])])
        .submit(queues[1], kernels(second))
        .wait(second)
        .copy(device, host, returned)
        .wait(returned);
    scenario
}

/// Checks a trace file that holds these records.
pub(crate) fn check_rewritten(header: &Header, records: &[Record], truth: Option<&Path>) -> Verdict {
    let folder = tempfile::tempdir().unwrap();
    let mut writer = Writer::create_for(folder.path(), header).unwrap();
    records.iter().for_each(|record| writer.write(record).unwrap());
    writer.finish().unwrap();
    let folder = Folder::open(folder.path()).unwrap();
    hsalab::check(&truth.map_or(folder.clone(), |truth| folder.with_truth_from(truth).unwrap())).unwrap()
}

struct Original {
    outcome: scenario::Outcome,
    header: Header,
    catalogue: Catalogue,
    records: Vec<Record>,
}

impl Original {
    fn traced(selection: Selection) -> Self {
        let mut machine = Machine::default();
        machine.gpus = "2".parse().unwrap();
        let outcome = Player::mock(machine).trace(selection).play(&program()).unwrap();
        assert!(outcome.is_success(), "{outcome}");
        let mut reader = Reader::open(outcome.folder().unwrap().trace_files().unwrap()[0]).unwrap();
        let records = reader.by_ref().collect::<Result<Vec<_>, _>>().unwrap();
        let original =
            Self { outcome, header: reader.header().clone(), catalogue: reader.into_catalogue(), records };
        let verdict = original.check(&original.records, Some(original.outcome.path()));
        assert!(verdict.is_clean() && verdict.used_truth(), "{verdict}");
        original
    }

    fn check(&self, records: &[Record], truth: Option<&Path>) -> Verdict {
        check_rewritten(&self.header, records, truth)
    }

    /// The words by which a finding must name a call, kernel, copy or barrier.
    fn name(&self, record: &Record) -> Option<String> {
        match record {
            Record::Call(call) => Some(self.catalogue.operation_name(call.operation).to_string()),
            Record::Dispatch(dispatch) => Some(self.catalogue.kernel_name(dispatch.kernel).to_string()),
            Record::Copy(copy) => Some(format!("copy of {} bytes", copy.bytes)),
            Record::Barrier(_) => Some("barrier".into()),
            _ => None,
        }
    }

    /// Puts what `change` gives in the place of one record after another: the first and last of each name.
    fn assert_caught(&self, rule: Rule, change: impl Fn(Record) -> Vec<Record>) {
        let mut places = std::collections::BTreeMap::<_, Vec<_>>::new();
        for (place, record) in self.records.iter().enumerate() {
            if let Some(name) = self.name(record) {
                let places = places.entry(name).or_default();
                places.truncate(SAMPLES - 1);
                places.push(place);
            }
        }
        assert!(places.len() > 3);
        for (name, place) in
            places.iter().flat_map(|(name, places)| places.iter().map(move |&place| (name, place)))
        {
            let mut records = self.records.clone();
            records.splice(place..=place, change(self.records[place].clone()));
            if records == self.records {
                continue;
            }
            let verdict = self.check(&records, Some(self.outcome.path()));
            let is_named =
                verdict.findings().iter().any(|found| found.rule == rule && found.message.contains(name));
            assert!(is_named, "expected {rule} for {name}, {:?}, in:\n{verdict}", self.records[place]);
        }
    }

    fn assert_edit_caught(&self, rule: Rule, edit: impl Fn(&mut Record)) {
        self.assert_caught(rule, |mut record| {
            edit(&mut record);
            vec![record]
        });
    }
}

fn fields(record: &mut Record) -> (&mut CorrelationId, &mut Option<CorrelationId>, &mut Span) {
    let work = match record {
        Record::Call(call) => return (&mut call.id, &mut call.parent, &mut call.span),
        Record::Dispatch(dispatch) => &mut dispatch.work,
        Record::Copy(copy) => &mut copy.work,
        Record::Barrier(barrier) => &mut barrier.work,
        other => panic!("{other:?} has no id"),
    };
    (&mut work.id, &mut work.parent, &mut work.span)
}

#[test]
fn a_dropped_record_is_missing() {
    Original::traced(Selection::default()).assert_caught(Rule::Missing, |_| vec![]);
}

#[test]
fn a_repeated_record_is_a_duplicate() {
    Original::traced(Selection::default()).assert_caught(Rule::Duplicate, |record| vec![record; 2]);
}

#[test]
fn a_record_repeated_under_a_new_id_is_caught() {
    let original = Original::traced(Selection::default());
    for rule in [Rule::Duplicate, Rule::Unexpected] {
        original.assert_caught(rule, |record| {
            let is_packet = matches!(record, Record::Dispatch(_) | Record::Barrier(_));
            let mut twin = record.clone();
            *fields(&mut twin).0 = CorrelationId(1 << 60);
            if is_packet == (rule == Rule::Duplicate) { vec![record, twin] } else { vec![record] }
        });
    }
}

#[test]
fn only_another_threads_call_may_outlast_the_ground_truth() {
    let original = Original::traced(Selection::default());
    let Some((Record::End(end), before)) = original.records.split_last() else { panic!("no end") };
    let Some(&Record::Call(mut call)) = before.iter().find(|it| matches!(it, Record::Call(_))) else {
        panic!("no call")
    };
    (call.id, call.parent) = (CorrelationId(1 << 60), None);
    let mut unexpected = |thread, time| {
        (call.thread, call.span) = (ThreadId(thread), Span::new(time, time));
        let records = [before, &[call.into(), (*end).into()]].concat();
        original.check(&records, Some(original.outcome.path())).count(Rule::Unexpected)
    };
    assert_eq!(unexpected(u32::MAX, end.time.0), 0);
    assert_eq!(unexpected(u32::MAX, end.time.0 - 1_000), 1);
    assert_eq!(unexpected(original.header.pid, end.time.0), 1);
}

#[test]
fn a_renamed_record_has_the_wrong_name() {
    let original = Original::traced(Selection::default());
    let catalogue = &original.catalogue;
    original.assert_edit_caught(Rule::WrongName, |record| match record {
        Record::Call(call) => {
            call.operation = catalogue.operations().find(|other| other.id != call.operation).unwrap().id
        }
        Record::Dispatch(dispatch) => {
            let name = catalogue.kernel_name(dispatch.kernel);
            dispatch.kernel = catalogue.kernels().find(|other| other.name != name).unwrap().id;
        }
        Record::Copy(copy) => copy.direction = Direction::HostToHost,
        _ => {}
    });
}

#[test]
fn a_record_retimed_by_a_nanosecond_or_a_second_has_the_wrong_time() {
    let original = Original::traced(Selection::default());
    for (start, end) in [(1, 0), (-1, 0), (0, 1), (0, -1), (1_000_000_000, 1_000_000_000)] {
        original.assert_edit_caught(Rule::WrongTime, |record| {
            let span = fields(record).2;
            *span = Span::new(span.start.0.wrapping_add_signed(start), span.end.0.wrapping_add_signed(end));
        });
    }
}

#[test]
fn a_record_given_another_parent_or_none_has_the_wrong_parent() {
    let original = Original::traced(Selection::default());
    let doorbell = original.records.iter().find_map(|record| record.work()?.parent);
    for parent in [doorbell, None, Some(CorrelationId(1 << 60))] {
        original.assert_edit_caught(Rule::WrongParent, |record| *fields(record).1 = parent);
    }
}

#[test]
fn a_parent_that_has_no_record_cannot_be_exchanged_for_another() {
    let mut selection = Selection::default();
    selection.except = vec!["hsa_*".parse().unwrap()];
    let original = Original::traced(selection);
    let elsewhere = original.records.iter().find_map(|record| record.work()?.parent);
    original.assert_edit_caught(Rule::WrongParent, |record| *fields(record).1 = elsewhere);
}

#[test]
fn a_changed_result_size_or_shape_is_a_wrong_detail() {
    Original::traced(Selection::default()).assert_edit_caught(Rule::WrongDetail, |record| match record {
        Record::Call(call) => call.result += 1,
        Record::Dispatch(dispatch) => dispatch.grid[0] += 1,
        Record::Copy(copy) => copy.work.thread.0 += 1,
        _ => {}
    });
}

#[test]
fn without_ground_truth_small_overlaps_pass_and_impossible_orders_do_not() {
    let original = Original::traced(Selection::default());
    let last = original.records.iter().rposition(|record| matches!(record, Record::Dispatch(_))).unwrap();
    let earlier_by = |shift| {
        let mut records = original.records.clone();
        for record in records.iter_mut().filter(|record| original.name(record).is_some()) {
            let span = fields(record).2;
            *span = Span::new(span.start.0 + 1_000_000_000, span.end.0 + 1_000_000_000);
        }
        fields(&mut records[last]).2.start.0 -= shift;
        original.check(&records, None)
    };
    assert!(earlier_by(568).is_clean(), "{}", earlier_by(568));
    assert!(earlier_by(500_000_000).count(Rule::OutOfOrder) > 0);
}

/// Breaks `rule`, where it can in the first dispatch, which is `records[first]`.
fn breach(rule: Rule, records: &mut Vec<Record>, first: usize) {
    let twin = records[first].clone();
    let Record::Dispatch(dispatch) = &mut records[first] else { panic!("{twin:?} is no dispatch") };
    match rule {
        Rule::Incomplete => records.retain(|record| !matches!(record, Record::End(_))),
        Rule::Lost => records.insert(first, Loss::default().cause(LossCause::Discarded).records(3).into()),
        Rule::Missing => _ = records.remove(first),
        Rule::Unexpected => dispatch.packet.index += 100,
        Rule::Duplicate => records.insert(first, twin),
        Rule::ZeroId => dispatch.work.id = CorrelationId(0),
        Rule::Undefined => dispatch.kernel = KernelId(999),
        Rule::NotEnabled => records.iter_mut().for_each(|record| {
            if let Record::Enablement(enablement) = record {
                enablement.activities.clear();
            }
        }),
        Rule::WrongName => dispatch.kernel.0 += 1,
        Rule::WrongTime => dispatch.work.span.end.0 += 1,
        Rule::WrongParent => dispatch.work.parent = None,
        Rule::WrongDetail => dispatch.grid[0] += 1,
        Rule::OutOfOrder => dispatch.work.span.start.0 -= 500_000_000,
        Rule::BlindSpot => records.insert(
            first,
            Loss::default().cause(LossCause::BlindSpot).records(2).detail("a packet".into()).into(),
        ),
        _ => panic!("say here how to break {rule}"),
    }
}

#[test]
fn a_breach_of_each_rule_gives_its_known_finding() {
    let original = Original::traced(Selection::default());
    let dispatches = original.records.iter().enumerate().filter(|(_, it)| matches!(it, Record::Dispatch(_)));
    let (first, _) = dispatches.min_by_key(|(_, record)| record.work().map(|work| work.id)).unwrap();
    let finding = |&rule: &Rule| {
        let mut records = original.records.clone();
        breach(rule, &mut records, first);
        // With ground truth, an impossible time is merely a wrong one.
        let verdict = original.check(&records, (rule != Rule::OutOfOrder).then(|| original.outcome.path()));
        let text = verdict.to_string();
        let line = text.lines().find(|line| line.starts_with(&format!("{rule}: ")));
        format!("{}\n", line.unwrap_or_else(|| panic!("no {rule} in:\n{text}")))
    };
    assert_snapshot(
        "findings",
        &anonymous(&String::from_iter(Rule::ALL.iter().map(finding)), &original.header),
    );
}
