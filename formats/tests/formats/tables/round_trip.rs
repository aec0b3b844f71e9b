//! Export and then import keeps every field that the format has.

use std::fmt::Debug;

use hsalab_formats::trace::*;
use hsalab_formats::*;
use proptest::prelude::*;
use proptest::{collection, sample};

use super::traces::*;
use crate::generate::{number, seeded};
use crate::sample::call;

/// Made of the pieces that the two formats escape, or could mistake for an escape.
fn awkward_name() -> impl Strategy<Value = Name> {
    let pieces = "\"|\",1,2,3,4,5|,|;| |\n|\r|\t|'|=|+|-|@|\\|x1b|x5c|&|amp;|#35;|é|\u{a0}|\u{202e}|\x1b|\0|7|=====|{|}";
    let piece = prop_oneof![
        20 => sample::select(Vec::from_iter(pieces.split('|').map(Vec::from))),
        2 => any::<u8>().prop_map(|byte| vec![byte]),
        1 => Just(vec![b'n'; 2000]),
    ];
    collection::vec(piece, 1..8).prop_map(|pieces| pieces.concat().into())
}

fn trace() -> impl Strategy<Value = Vec<Record>> {
    let step = (awkward_name(), std::array::from_fn(|_| number()));
    collection::vec(step, 1..5).prop_map(|steps| {
        let steps =
            steps.into_iter().zip(1..).flat_map(|((name, numbers), step)| records(step * 10, name, numbers));
        definitions("k".into()).into_iter().chain(steps).collect()
    })
}

fn records(id: u64, name: Name, [start, end, wide, other]: [u64; 4]) -> [Record; 7] {
    let (span, narrow) = (Span::new(start, end), other as u32);
    let caused =
        |step| work(id + step, id, span).thread(ThreadId(narrow)).stream((wide > 0).then_some(Handle(wide)));
    let (source, destination) = if wide % 2 == 0 { (CPU, GPU) } else { (GPU, CPU) };
    let direction = if source == CPU { Direction::HostToDevice } else { Direction::DeviceToHost };
    let kernel = Kernel::default().id(KernelId(id)).name(name.clone());
    let mut run =
        dispatch(caused(1)).kernel(kernel.id).grid([narrow, 2, 3]).lds_size(narrow).scratch_size(wide as u32);
    run.packet.queue = QueueId(wide);
    let block =
        Allocation::default().parent(Some(CorrelationId(id))).kind(AllocationKind::Allocate).agent(Some(GPU));
    let argument = Argument::default().name("dst".into()).value(name.clone());
    [
        kernel.vgprs(Some(narrow)).agprs(Some(1)).sgprs(Some(2)).into(),
        CallDetails::default().call(CorrelationId(id)).arguments(vec![argument]).into(),
        call(id, span).operation(OperationId(2)).thread(ThreadId(narrow)).result(other).into(),
        run.into(),
        Copy::default()
            .work(caused(2))
            .direction(direction)
            .source(source)
            .destination(destination)
            .bytes(other)
            .into(),
        block.address(Address(wide)).bytes(other).span(span).into(),
        range(id + 3, name, Span::new(id, id + 5)).into(),
    ]
}

/// The fields of each record that `view` picks, in an order that does not depend on the records'.
fn seen(records: &[Record], view: fn(&Record, &Catalogue) -> Option<String>) -> Vec<String> {
    let file = crate::sample::encode(records);
    let mut reader = Reader::new(file.as_slice()).unwrap();
    reader.by_ref().for_each(drop);
    let mut seen: Vec<_> = records.iter().filter_map(|record| view(record, reader.catalogue())).collect();
    seen.sort();
    seen
}

fn fields(fields: impl Debug) -> Option<String> {
    Some(format!("{fields:?}"))
}

fn in_csv(record: &Record, catalogue: &Catalogue) -> Option<String> {
    let agent = |id| catalogue.agent(id).map(|agent| agent.clone().id(AgentId(0)));
    match record {
        Record::Call(call) => {
            let function =
                catalogue.operation(call.operation).map(|found| (&found.name, found.domain, &found.group));
            fields((function, call.id, call.thread, call.span))
        }
        Record::Marker(marker) => fields(marker.clone().parent(None)),
        Record::Dispatch(run) => fields((
            (
                run.work.id(CorrelationId(0)),
                agent(run.packet.agent),
                run.packet.queue,
                catalogue.kernel(run.kernel),
            ),
            (run.grid, run.workgroup, run.lds_size, run.scratch_size),
        )),
        Record::Copy(copy) => fields((
            copy.work.id(CorrelationId(0)),
            copy.direction,
            agent(copy.source),
            agent(copy.destination),
        )),
        Record::Allocation(block) => fields((block.agent(None).thread(ThreadId(0)), block.agent.map(agent))),
        _ => None,
    }
}

fn in_atp(record: &Record, catalogue: &Catalogue) -> Option<String> {
    let agent = |id| catalogue.agent(id).map(|agent| (&agent.name, agent.kind, agent.index));
    match record {
        Record::Call(call) => fields((
            catalogue.operation_name(call.operation),
            call.thread,
            call.span,
            call.result,
            catalogue.status(call),
        )),
        Record::CallDetails(details) => fields((&details.arguments[0].name, &details.arguments[0].value)),
        Record::Marker(marker) => fields((&marker.text, marker.thread, marker.kind, marker.span)),
        Record::Dispatch(run) => fields((
            (run.work.span, agent(run.packet.agent), run.packet.queue, run.packet.index, run.kernel),
            (catalogue.kernel_name(run.kernel), run.grid, run.workgroup, run.lds_size, run.scratch_size),
        )),
        Record::Copy(copy) => fields((
            copy.work.span,
            copy.work.thread,
            copy.direction,
            copy.bytes,
            agent(copy.source),
            agent(copy.destination),
        )),
        _ => None,
    }
}

fn is_printable(text: &str) -> bool {
    !text.contains(|c: char| (c.is_control() && !matches!(c, '\n' | '\t')) || c == '\u{202e}')
}

proptest! {
    #![proptest_config(seeded(32))]

    #[test]
    fn through_csv(trace in trace()) {
        let (folder, _) = csv_of(&trace);
        prop_assert!(files(folder.path()).values().all(|text| is_printable(text)));
        let imported = import_all(folder.path()).unwrap();
        prop_assert_eq!((imported.len(), imported[0].header.pid, imported[0].is_truncated()), (1, 7, false));
        prop_assert_eq!(seen(&imported[0].records, in_csv), seen(&trace, in_csv));
    }

    #[test]
    fn through_atp(trace in trace()) {
        let (file, _) = atp_of(&trace);
        prop_assert!(is_printable(&file));
        let imported = import(file).unwrap();
        prop_assert!(!imported.is_truncated());
        prop_assert_eq!(seen(&imported.records, in_atp), seen(&trace, in_atp));
    }
}
