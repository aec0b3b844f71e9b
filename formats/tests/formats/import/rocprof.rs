//! rocprofv3's JSON.

use hsalab_formats::trace::{AllocationKind, Direction, MarkerKind};
use hsalab_formats::{Address, CorrelationId, Handle, Origin, QueueId, Span};

use super::{ROCPROF, all, open, processes, read};

#[test]
fn each_process_has_its_header() {
    let folder = open(ROCPROF).unwrap();
    let [first, second] = &processes(&folder)[..] else { panic!() };
    assert_eq!((first.header.title(), second.header.pid), ("app (pid 908)".to_owned(), 1000));
    assert_eq!((first.header.origin, &first.header.host), (Some(Origin::RocprofJson), &"node0".into()));
    assert!(folder.notes()[0].ends_with("not imported: 1 counter_collection"));
}

#[test]
fn a_dispatch_has_its_kernel_agent_and_shape() {
    let process = read(ROCPROF);
    let dispatch = all!(process, Dispatch)[0];
    assert_eq!((dispatch.work.span, dispatch.work.stream), (Span::new(1500, 1900), Some(Handle(3))));
    assert_eq!((dispatch.packet.queue, dispatch.packet.index), (QueueId(16), 5));
    assert_eq!((dispatch.grid, dispatch.workgroup), ([256, 2, 1], [64, 1, 1]));
    assert_eq!((dispatch.lds_size, dispatch.scratch_size), (64, 520));
    let [kernel] = &all!(process, Kernel)[..] else { panic!("only a kernel that ran is defined") };
    assert_eq!((&kernel.name, &kernel.demangled), (&"_Z4reluPf".into(), &"relu(float*)".into()));
    assert_eq!((kernel.id, kernel.sgprs, kernel.vgprs), (dispatch.kernel, Some(48), Some(16)));
    let gpu = process.catalogue.agent(dispatch.packet.agent).unwrap();
    assert_eq!((gpu.index, gpu.node.0, gpu.memory, gpu.lds_size), (2, 4, 4096, 160 << 10));
}

#[test]
fn calls_nest_in_each_other_and_in_ranges_and_come_as_they_returned() {
    let process = read(ROCPROF);
    let describe = |call: &hsalab_formats::trace::Call| {
        format!(
            "{} {} in {}",
            call.id,
            process.catalogue.operation_name(call.operation),
            call.parent.unwrap()
        )
    };
    let calls: Vec<_> = all!(process, Call).iter().map(describe).collect();
    assert_eq!(calls, ["3 hsa_signal_store_screlease in 2", "2 hipLaunchKernel in 1"]);
    let range = &all!(process, Marker)[0];
    assert_eq!(
        (range.id, range.kind, &range.text),
        (CorrelationId(1), MarkerKind::ThreadRange, &"step 1".into())
    );
    assert_eq!(all!(process, CallDetails)[0].arguments[0].name, "sharedMemBytes");
}

#[test]
fn a_free_has_the_size_and_agent_of_its_block() {
    let process = read(ROCPROF);
    let ([taken, freed], copy) = (all!(process, Allocation).try_into().unwrap(), all!(process, Copy)[0]);
    assert_eq!((taken.kind, taken.address), (AllocationKind::Allocate, Address(0x7f00_0000_1000)));
    assert_eq!((freed.kind, freed.bytes, freed.agent), (AllocationKind::Free, 1024, Some(copy.source)));
    assert_eq!((copy.direction, copy.bytes), (Direction::DeviceToHost, 1024));
}

#[test]
fn the_order_of_keys_does_not_matter() {
    let sorted = serde_json::from_str::<serde_json::Value>(ROCPROF).unwrap().to_string();
    assert!(sorted.find("kernel_dispatch") < sorted.find("kernel_symbols"));
    assert_eq!(read(sorted).records, read(ROCPROF).records);
}

#[test]
fn a_hip_call_has_its_status_unless_it_returns_something_else() {
    let call = |id: u64, operation: u32, result: u64| {
        format!(
            r#"{{"kind": 0, "operation": {operation}, "correlation_id": {{"internal": {id}}}, "start_timestamp": {id}0,
                "end_timestamp": {id}5, "retval": {{"uint64_t_retval": {result}}}, "args": [{{"name": "size", "value": "64"}}]}}"#
        )
    };
    let calls = [call(1, 0, 2), call(2, 0, 0x7f00 << 32), call(3, 1, 0x7f00_1234)].join(",");
    let process = read(format!(
        r#"{{"rocprofiler-sdk-tool": [{{"buffer_records": {{"hip_api": [{calls}]}},
            "strings": {{"buffer_records": [{{"kind": "HIP_RUNTIME_API_EXT", "operations": ["hipMalloc", "hipGetErrorString"]}}]}}}}]}}"#
    ));
    let calls = all!(process, Call);
    assert_eq!(Vec::from_iter(calls.iter().map(|call| call.result)), [2, 0, 0]);
    assert_eq!(process.catalogue.status(&calls[0]), Some("error 2".into()));
    assert_eq!(all!(process, CallDetails)[0].bytes, Some(64));
}
