//! A chrome or rocpd export, imported again, has every field that the format has.

use hsalab_formats::trace::*;
use hsalab_formats::*;
use proptest::prelude::*;
use proptest::{collection, option};

use super::{Imported, open, processes};
use crate::generate::{number, seeded};
use crate::sample::{header, save};

/// A call or marker, and the work that it submitted.
#[derive(Debug, Clone)]
struct Step {
    text: String,
    numbers: [u64; 6],
    external: Option<u64>,
    kinds: (usize, usize),
}

fn step() -> impl Strategy<Value = Step> {
    let numbers = std::array::from_fn(|_| number());
    ("[a-z\"\\\\,\n\x1bé😀]{1,12}", numbers, option::of(number()), (0..3_usize, 0..5_usize))
        .prop_map(|(text, numbers, external, kinds)| Step { text, numbers, external, kinds })
}

fn records(steps: &[Step]) -> Vec<Record> {
    let gpu = |index| {
        let gpu =
            Agent::default().id(AgentId(index)).kind(AgentKind::Gpu).index(index).product("MI210".into());
        gpu.memory(1 << 36).compute_units(104).wavefront_size(64).waves_per_unit(32).lds_size(65536)
    };
    let cpu = Agent::default().id(AgentId(2)).kind(AgentKind::Cpu).index(1);
    let mut records = vec![gpu(0).into(), gpu(1).into(), cpu.into()];
    (1..).zip(steps).for_each(|(index, step)| add(&mut records, index, step));
    records.push(End::default().into());
    records
}

fn add(records: &mut Vec<Record>, index: u32, Step { text, numbers, external, kinds }: &Step) {
    let [a, b, c, d, wide, other] = *numbers;
    let (name, narrow, external) =
        (Name::from(format!("{text}{index}")), wide as u32, external.map(ExternalId));
    let (id, thread) = (CorrelationId(2 * u64::from(index)), ThreadId(7 + narrow % 2));
    let (operation, kernel, stream) = (OperationId(index), KernelId(index.into()), Some(Handle(other)));
    records.push(Operation::default().id(operation).name(name.clone()).returns(Returns::Status).into());
    records.push(Kernel::default().id(kernel).name(name.clone()).vgprs(Some(narrow)).into());
    let parent = (index > 1 && other % 2 == 0).then_some(CorrelationId(2));
    let call = Call::default().id(id).parent(parent).external(external).thread(thread).span(Span::new(a, b));
    match kinds.0 {
        0 => records.push(call.operation(operation).result(other).into()),
        1 => {
            let argument = Argument::default().name("size".into()).value(name).kind(ArgumentKind::Plain);
            let details =
                CallDetails::default().call(id).bytes(Some(wide)).stream(stream).kernel(Some(kernel));
            records.extend([details.arguments(vec![argument]).into(), call.operation(operation).into()]);
        }
        _ => {
            let kind = if a == b {
                MarkerKind::Mark
            } else {
                [MarkerKind::ThreadRange, MarkerKind::ProcessRange][narrow as usize % 2]
            };
            let marker = Marker::default().id(id).parent(parent).external(external).thread(thread).kind(kind);
            let shape = Argument::default().name("Input Dims".into()).value(format!("[[{wide}], []]").into());
            let marker = marker.is_operator(other % 2 == 1).arguments(vec![shape.kind(ArgumentKind::Json)]);
            records.push(marker.text(name).span(call.span).left_open(wide == 1).into());
        }
    }
    let work = Work::default().id(CorrelationId(id.0 + 1)).parent(Some(id)).thread(thread).external(external);
    let (work, agent) = (work.span(Span::new(c, d)).stream(stream), AgentId(narrow % 2));
    let packet = Packet::default().agent(agent).queue(QueueId(other)).index(wide >> 1);
    let copy = Copy::default().work(work).bytes(wide).source(agent).destination(AgentId(2));
    let dispatch = Dispatch::default().work(work).packet(packet).kernel(kernel).grid([narrow, 3, 0]);
    records.push(match kinds.1 {
        0 => dispatch.workgroup([other as u32, 2, 1]).lds_size(narrow).scratch_size(other as u32).into(),
        1 => copy.direction(Direction::DeviceToHost).into(),
        2 => copy.direction(Direction::DeviceToHost).packet(Some(packet)).into(),
        3 => Memset::default().work(work).packet(packet).bytes(wide).into(),
        _ => Barrier::default().work(work).packet(packet).kind(BarrierKind::Or).into(),
    });
}

/// Each record, with names in place of the ids that only its own file knows.
fn facts(Imported { header, catalogue, records, gaps }: &Imported) -> Vec<String> {
    let agent = |id: &mut AgentId| catalogue.agent_name(std::mem::take(id));
    let kernel = |id: &mut KernelId| catalogue.kernel_name(std::mem::take(id));
    let fact = |record: &Record| {
        let mut record = record.clone();
        let names = match &mut record {
            Record::Call(call) => {
                let status = catalogue.status(call).filter(|_| call.result != 0);
                format!("{} {status:?}", catalogue.operation_name(std::mem::take(&mut call.operation)))
            }
            Record::CallDetails(details) => format!("{:?}", details.kernel.as_mut().map(kernel)),
            Record::Dispatch(it) => {
                let registers = catalogue.kernel(it.kernel).unwrap().vgprs;
                format!("{} {registers:?} {}", kernel(&mut it.kernel), agent(&mut it.packet.agent))
            }
            Record::Copy(it) => {
                let queued = it.packet.as_mut().map(|packet| agent(&mut packet.agent));
                format!("{} {} {queued:?}", agent(&mut it.source), agent(&mut it.destination))
            }
            Record::Memset(Memset { packet, .. }) | Record::Barrier(Barrier { packet, .. }) => {
                agent(&mut packet.agent)
            }
            Record::Agent(gpu) if gpu.kind == AgentKind::Gpu => agent(&mut gpu.id),
            Record::Marker(_) => String::new(),
            _ => return None,
        };
        Some(format!("{names} {record:?}"))
    };
    let mut facts: Vec<_> = records.iter().filter_map(fact).collect();
    facts.sort();
    [vec![format!("{} {:?} {gaps:?}", header.pid, header.rank)], facts].concat()
}

type Export = fn(&Folder, &mut Vec<u8>) -> Result<export::Exported, Error>;
const CHROME: Export = |folder, out| export::chrome(folder, out);
const ROCPD: Export = |folder, out| export::rocpd(folder, out);

/// The processes before and after.
fn export_and_import(export: Export, ranks: &[Vec<Record>]) -> [Vec<Imported>; 2] {
    let place = tempfile::tempdir().unwrap();
    for (rank, records) in (0..).zip(ranks) {
        save(place.path(), &header(100 + rank).rank(Some(rank)), records);
    }
    let (original, mut file) = (Folder::open(place.path()).unwrap(), Vec::new());
    export(&original, &mut file).unwrap();
    [processes(&original), processes(&open(file).unwrap())]
}

proptest! {
    #![proptest_config(seeded(100))]

    #[test]
    fn export_then_import_keeps_every_field(ranks in collection::vec(collection::vec(step(), 0..8), 1..3)) {
        let ranks: Vec<_> = ranks.iter().map(|steps| records(steps)).collect();
        let [before, after] = export_and_import(CHROME, &ranks).map(|all| all.iter().flat_map(facts).collect::<Vec<_>>());
        prop_assert_eq!(before.len(), after.len());
        for (before, after) in before.iter().zip(&after) {
            prop_assert_eq!(before, after);
        }
    }
}

/// Adds the records and fields that rocpd has and Kineto's JSON lacks.
fn with_what_only_rocpd_has(steps: &[Step]) -> Vec<Record> {
    // There an external id of 0 is none.
    let step = |step: &Step| Step { external: step.external.filter(|&id| id != 0), ..step.clone() };
    let mut records = records(&Vec::from_iter(steps.iter().map(step)));
    records.retain(|record| !matches!(record, Record::Barrier(_)));
    for record in &mut records {
        if let Record::Kernel(kernel) = record {
            let id = kernel.id.0;
            (kernel.kernarg_size, kernel.lds_size, kernel.scratch_size) = (8, 16, id as u32);
            (kernel.sgprs, kernel.agprs, kernel.code_object) =
                (Some(24), Some(0), (id % 2 == 0).then_some(Handle(id)));
        }
    }
    let more =
        (1..).zip(steps).flat_map(|(index, Step { text, numbers: [start, end, wide, other, ..], .. })| {
            let (thread, name) = (ThreadId(7), Name::from(text.as_str()));
            let block = Allocation::default()
                .parent(Some(CorrelationId(2)))
                .thread(thread)
                .span(Span::new(*start, *end));
            let block = block
                .kind([AllocationKind::Allocate, AllocationKind::Free][index % 2])
                .agent(Some(AgentId(1)));
            let code =
                CodeObject::default().handle(Handle(*other)).event(CodeObjectEvent::Load).time(Nanos(*start));
            [
                block.address(Address(*wide)).bytes(*other | 1).into(),
                code.uri(name).address(Address(*wide)).bytes(*end).into(),
            ]
        });
    let label = Label::default().subject(Subject::Agent).id(1).name("trainer".into());
    records.splice(3..3, more.chain([label.into()]));
    records
}

/// Device work has no id of its own in rocpd, and kernels are listed only if something names them.
fn rocpd_facts(mut process: Imported) -> Vec<String> {
    let mut more = Vec::new();
    for record in &mut process.records {
        match record {
            Record::Dispatch(Dispatch { work, kernel, .. }) => {
                work.id = CorrelationId(0);
                more.push(format!("{:?}", process.catalogue.kernel(*kernel)));
            }
            Record::Copy(Copy { work, .. }) | Record::Memset(Memset { work, .. }) => {
                work.id = CorrelationId(0)
            }
            Record::Allocation(_) | Record::CodeObject(_) | Record::Label(_) => {
                more.push(format!("{record:?}"))
            }
            _ => {}
        }
    }
    more.sort();
    [facts(&process), more, vec![process.header.host.to_string()]].concat()
}

proptest! {
    #![proptest_config(seeded(24))]

    #[test]
    fn rocpd_export_then_import_keeps_every_field(ranks in collection::vec(collection::vec(step(), 0..12), 1..3)) {
        let ranks: Vec<_> = ranks.iter().map(|steps| with_what_only_rocpd_has(steps)).collect();
        let [before, after] = export_and_import(ROCPD, &ranks).map(|all| Vec::from_iter(all.into_iter().flat_map(rocpd_facts)));
        for (before, after) in before.iter().zip(&after) {
            prop_assert_eq!(before, after);
        }
        prop_assert_eq!(before.len(), after.len());
    }
}

#[test]
fn an_export_keeps_its_losses() {
    let loss = Loss::default().cause(LossCause::Discarded).records(3);
    for export in [CHROME, ROCPD] {
        let [before, after] = export_and_import(export, &[vec![loss.clone().into()]]);
        assert_eq!((before[0].gaps.len(), &before[0].gaps), (2, &after[0].gaps));
    }
}
