//! The export in Perfetto's own format. The harness's `rocr` suite has Perfetto read it.

use hsalab_formats::trace::*;
use hsalab_formats::*;
use proptest::prelude::*;

use crate::sample::{call, calls, header, save};
use crate::{generate, protobuf};

fn export(records: &[Record]) -> String {
    let (output, mut bytes) = (tempfile::tempdir().unwrap(), Vec::new());
    save(output.path(), &header(7), records);
    export::perfetto(&Folder::open(output.path()).unwrap(), &mut bytes).unwrap();
    protobuf::to_text(&bytes)
}

fn memory(kind: AllocationKind, agent: u32, span: Span, bytes: u64) -> Record {
    Allocation::default().kind(kind).agent(Some(AgentId(agent))).span(span).bytes(bytes).into()
}

fn numbers(text: &str, after: &str) -> Vec<u64> {
    let digits = |rest: &str| rest.split(|c: char| !c.is_ascii_digit()).next().unwrap().parse().unwrap();
    text.split(after).skip(1).map(digits).collect()
}

proptest! {
    #![proptest_config(generate::seeded(32))]

    #[test]
    fn any_trace_begins_and_ends_a_slice_per_timed_record(records in generate::records()) {
        let (types, timed) = (numbers(&export(&records), "type="), records.iter().filter_map(Record::span).count());
        prop_assert_eq!([1, 2].map(|kind| types.iter().filter(|&&it| it == kind).count()), [timed; 2]);
    }
}

#[test]
fn a_launch_a_copy_and_an_allocation_are_written_as_known() {
    let work = |id, span| Work::default().id(CorrelationId(id)).parent(Some(CorrelationId(1))).span(span);
    let dispatch = Dispatch::default().grid([128, 1, 1]).workgroup([64, 1, 1]);
    let text = export(&[
        Agent::default().kind(AgentKind::Gpu).into(),
        Operation::default().id(OperationId(1)).name("launch".into()).into(),
        Kernel::default().name("_Z5saxpyPf".into()).into(),
        memory(AllocationKind::Allocate, 0, Span::new(1000, 1010), 4096),
        call(1, Span::new(1100, 1200)).into(),
        dispatch.work(work(2, Span::new(1300, 1400))).into(),
        dispatch.work(work(3, Span::new(1373, 1500))).into(),
        Copy::default()
            .work(work(4, Span::new(1200, 1300)))
            .direction(Direction::DeviceToDevice)
            .bytes(250)
            .into(),
    ]);
    insta::with_settings!({
        snapshot_path => concat!(env!("CARGO_MANIFEST_DIR"), "/../snapshots"),
        prepend_module_to_snapshot => false,
        omit_expression => true,
    }, { insta::assert_snapshot!("export_perfetto", text) });
}

#[test]
fn memory_is_counted_per_agent_in_order_of_time_and_a_reused_block_once() {
    let text = export(&[
        memory(AllocationKind::Allocate, 1, Span::new(25, 40), 100),
        memory(AllocationKind::Free, 1, Span::new(30, 50), 100),
        memory(AllocationKind::Allocate, 2, Span::new(15, 16), 7),
        memory(AllocationKind::Allocate, 1, Span::new(10, 20), 100),
        End::default().into(),
    ]);
    assert_eq!(numbers(&text, "counter="), [100, 0, 100, 7]);
    assert_eq!(numbers(&text, "timestamp="), [10, 20, 30, 6]);
}

#[test]
fn a_name_is_written_once_however_often_it_is_used() {
    let mut records = vec![Operation::default().id(OperationId(1)).name("hsa_init".into()).into()];
    records.extend(calls(100).map(Record::from));
    assert_eq!(export(&records).matches("hsa_init").count(), 1);
}
