//! Files of format version 1 open whole, for ever.
//!
//! The files in `fixtures/version-1` stand for those that users have kept. Nothing here can write them.
//! If a test fails, the reader has broken: mend it, and leave the files and these values alone.

use std::collections::HashSet;
use std::path::Path;
use std::{fs, mem};

use hsalab_formats::*;

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/version-1");

#[test]
fn the_files_are_those_that_were_first_committed() {
    let checksum = |name| crc32fast::hash(&fs::read(Path::new(FOLDER).join(name)).unwrap());
    assert_eq!(["node-4242.hsatrace", "node-4242.hsatruth"].map(checksum), [0x9db5_2808, 0x14d0_08b0]);
}

#[test]
fn the_trace_opens_whole_with_every_kind_of_record() {
    let folder = Folder::open(FOLDER).unwrap();
    let mut reader = trace::Reader::open(folder.trace_files().unwrap()[0]).unwrap();
    let records = reader.by_ref().collect::<Result<Vec<_>, _>>().unwrap();
    assert_eq!((reader.header(), &records), (&header(), &trace_records()));
    assert!(reader.condition().is_complete() && reader.condition().unknown_records == 0);
    assert_eq!(HashSet::<_>::from_iter(records.iter().map(mem::discriminant)).len(), 19);
}

#[test]
fn the_ground_truth_pairs_with_it_and_opens_whole_with_every_kind_of_record() {
    let folder = Folder::open(FOLDER).unwrap();
    let [process] = folder.processes() else { panic!("the two files are one process's") };
    let mut reader = truth::Reader::open(process.truth.as_ref().unwrap()).unwrap();
    let records = reader.by_ref().collect::<Result<Vec<_>, _>>().unwrap();
    assert_eq!((reader.header(), &records), (&header(), &truth_records()));
    assert!(reader.condition().is_complete() && reader.condition().unknown_records == 0);
    assert_eq!(HashSet::<_>::from_iter(records.iter().map(mem::discriminant)).len(), 17);
}

#[test]
fn a_run_of_dispatches_opens_whole() {
    let Some(&trace::Record::Dispatch(first)) =
        trace_records().iter().find(|record| record.packet().is_some())
    else {
        panic!("the first packet is a dispatch")
    };
    let work = first.work.id(CorrelationId(15)).parent(None).span(Span::new(1600, 2500));
    let expected = [first, first.work(work).packet(first.packet.index(21).batch_ordinal(1))];
    let path = format!("{FOLDER}-runs.hsatrace");
    let records: Result<Vec<_>, _> = trace::Reader::open(Path::new(&path)).unwrap().collect();
    assert_eq!(records.unwrap(), expected.map(trace::Record::Dispatch));
}

fn header() -> Header {
    let header = Header::default().producer("hsalab 0.1.0".into()).run("first".into()).host("node".into());
    let header = header.pid(4242).image(77).created(1_700_000_000_000_000_000).rank(Some(1));
    header.world_size(Some(2)).command(vec!["./app".into(), b"caf\xe9"[..].into()])
}

/// Neighbouring fields differ, so that a reader that swaps two is caught.
#[rustfmt::skip]
fn trace_records() -> Vec<trace::Record> {
    use trace::*;

    let (cpu, gpu, queue, kernel) = (AgentId(1), AgentId(2), QueueId(3), KernelId(4));
    let (thread, operation, external) = (ThreadId(4243), OperationId(5), Some(ExternalId(6)));
    let (range, launch, stream) = (CorrelationId(10), CorrelationId(11), Some(Handle(0x7f00)));
    let call = Call::default().thread(thread).operation(operation);
    let work = |id, start| {
        let work = Work::default().id(CorrelationId(id)).parent(Some(launch)).external(external);
        work.thread(thread).span(Span::new(start, start + 700)).stream(stream)
    };
    let packet = |index| Packet::default().agent(gpu).queue(queue).index(index).batch_ordinal(index as u32 - 20);
    vec![
        Runtime::default().time(Nanos(100)).library("libhsa-runtime64.so.1".into()).release("7.2".into())
            .newer_than_known(true).unknown_functions(2).into(),
        Operation::default().id(operation).name("hipLaunchKernel".into()).domain(Domain::Hip)
            .returns(Returns::Status).group("runtime".into()).into(),
        StatusName::default().domain(Domain::Hip).code(101).name("hipErrorInvalidDevice".into()).into(),
        Agent::default().id(cpu).kind(AgentKind::Cpu).into(),
        Agent::default().id(gpu).kind(AgentKind::Gpu).node(NodeId(8)).index(1).uuid("GPU-1".into())
            .name("gfx90a".into()).product("MI210".into()).memory(64 << 30).compute_units(104).simds_per_unit(4)
            .waves_per_unit(32).wavefront_size(64).max_workgroup_size(1024).lds_size(65536).clock_mhz(1700).into(),
        Queue::default().id(queue).agent(gpu).size(256).into(),
        Enablement::default().time(Nanos(110)).operations(vec![operation])
            .activities(vec![Activity::Dispatch, Activity::Marker]).into(),
        CodeObject::default().handle(Handle(9)).parent(Some(range)).thread(thread).event(CodeObjectEvent::Load)
            .time(Nanos(210)).agent(Some(gpu)).uri("file:///app".into()).address(Address(0x1000)).bytes(512).into(),
        Kernel::default().id(kernel).name("_Z1fv".into()).demangled("f()".into()).code_object(Some(Handle(9)))
            .kernarg_size(24).lds_size(128).scratch_size(16).sgprs(Some(32)).vgprs(Some(8)).agprs(Some(4)).into(),
        Allocation::default().parent(Some(range)).thread(thread).kind(AllocationKind::Allocate)
            .span(Span::new(220, 230)).agent(Some(gpu)).address(Address(0x2000)).bytes(4096).into(),
        CallDetails::default().call(launch).bytes(Some(48)).source(Some(cpu)).destination(Some(gpu))
            .arguments(vec![Argument::default().name("f".into()).value("0x10".into()).kind(ArgumentKind::Opaque)])
            .stream(stream).kernel(Some(kernel)).into(),
        call.id(launch).parent(Some(range)).external(external).span(Span::new(300, 400)).into(),
        call.id(CorrelationId(12)).span(Span::new(410, 420)).result(101).into(),
        call.id(CorrelationId(900)).thread(ThreadId(4244)).span(Span::new(350, 340)).into(),
        Dispatch::default().work(work(13, 1000)).packet(packet(20)).kernel(kernel).grid([640, 6, 2])
            .workgroup([64, 3, 1]).lds_size(256).scratch_size(16).into(),
        Barrier::default().work(work(14, 2000)).packet(packet(21)).kind(BarrierKind::Or).into(),
        Memset::default().work(work(15, 3000)).packet(packet(22)).bytes(1024).into(),
        Copy::default().work(work(16, 4000)).direction(Direction::DeviceToHost).source(gpu).destination(cpu)
            .bytes(48).engine(Some(1)).rectangle(Some([8, 3, 2])).packet(Some(packet(23))).into(),
        Marker::default().id(range).parent(Some(CorrelationId(7))).external(external).thread(thread)
            .kind(MarkerKind::ThreadRange).text("étape".into()).span(Span::new(200, 6000)).left_open(true).into(),
        Loss::default().cause(LossCause::Discarded).records(3).time(Some(Nanos(5000))).detail("calls".into()).into(),
        Unfinished::default().work(work(17, 5100)).activity(Activity::Dispatch).packet(Some(packet(24)))
            .kernel(Some(kernel)).bytes(Some(5)).into(),
        End::default().time(Nanos(6000)).reason(EndReason::Signal).signal(Some(15)).into(),
    ]
}

#[rustfmt::skip]
fn truth_records() -> Vec<truth::Record> {
    use truth::*;

    let (node, queue, operation, object) = (NodeId(8), QueueId(3), OperationId(5), Some(Handle(0x1100)));
    let call = Call::default().thread(ThreadId(4243)).ordinal(2).enclosing(Some(1)).operation(operation);
    let (cause, done, grid) = (Some(call.reference()), Some(Handle(30)), [640, 6, 2]);
    vec![
        Machine::default().gpu("mi210".into()).gpus(2).seed(7).rocm("7.2".into())
            .settings(vec!["clock=virtual".into()]).into(),
        Agent::default().node(node).kind(AgentKind::Gpu).name("gfx90a".into()).uuid("GPU-1".into()).into(),
        Queue::default().id(queue).node(node).size(256).into(),
        Operation::default().id(operation).name("hsa_signal_store_relaxed".into()).into(),
        Tool::default().path("tool.so".into()).outcome(ToolOutcome::Refused).reason("old".into())
            .swapped(vec![operation]).into(),
        Overrun::default().tool("tool.so".into()).table("core".into()).size(1016).offset(1024).is_write(true).into(),
        call.result(4096).outer(Span::new(300, 400)).inner(Some(Span::new(310, 390))).tools_loaded(true).into(),
        PacketSubmitted::default().queue(queue).index(20).kind(PacketKind::Dispatch).batch(4).time(Nanos(320))
            .call(cause).completion(done).dependencies(vec![Handle(31)]).barrier_bit(true).kernel("_Z1fv".into())
            .grid(grid).workgroup([64, 3, 1]).lds_size(256).scratch_size(16).raced(true).digest(Digest(u64::MAX))
            .kernel_object(object).into(),
        PacketExecuted::default().queue(queue).index(Some(20)).span(Span::new(1000, 1700)).kind(PacketKind::Dispatch)
            .digest(Digest(u64::MAX)).kernel_object(object).grid(grid).barrier_bit(true).arrival(9).into(),
        CopySubmitted::default().id(CopyId(6)).time(Nanos(330)).call(cause).source(node).destination(NodeId(1))
            .bytes(48).completion(done).dependencies(vec![Handle(32)]).digest(Digest(55)).requested_bytes(64)
            .requested_dependencies(vec![Handle(33)]).into(),
        CopyExecuted::default().id(CopyId(6)).span(Span::new(4000, 4700)).by_tool(true).bytes(48)
            .digest(Digest(55)).into(),
        Fault::default().time(Nanos(4800)).name("hang".into()).message("f hangs".into()).call(cause).into(),
        Rescue::default().time(Nanos(4900)).events(2).into(),
        Misuse::default().time(Nanos(5000)).check("leak".into()).message("a signal".into()).call(cause).into(),
        Census::default().time(Nanos(5500)).occasion(Occasion::ShutDown).signals(1).queues(2).allocations(3)
            .handlers(4).heap_bytes(Some(5)).packets(6).batches(7).calls(8).copies(9).into(),
        Loss::default().records(3).into(),
        End::default().time(Nanos(6000)).reason(EndReason::Signal).into(),
    ]
}
