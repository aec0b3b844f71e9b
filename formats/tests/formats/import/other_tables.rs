//! The CSV tables of `rocpd convert`, rocprof v1 and the tools that collect counters.

use std::fs;

use hsalab_formats::{Origin, import};

use super::{open, outline, processes, read};

#[test]
fn the_tables_of_rocpd_convert_are_parted_by_guid() {
    let place = tempfile::tempdir().unwrap();
    let agents = |guid| format!("{guid},0,CPU,\n{guid},1,GPU,304\n{guid},2,GPU,304\n");
    let tables = [
        ("agent_info", format!("Guid,Node_Id,Agent_Type,Cu_Count\n{}{}", agents("a"), agents("b"))),
        (
            "regions_trace",
            "Guid,Domain,Function,Process_Id,Thread_Id,Correlation_Id,Start_Timestamp,End_Timestamp\n\
             a,HIP_RUNTIME_API_EXT,hipLaunchKernel,100,100,1,10,20\nb,RCCL_API,ncclAllReduce,200,200,1,10,30\n\
             b,MARKER_CORE_RANGE_API,step,200,200,2,5,35\n"
                .into(),
        ),
        (
            "kernel_trace",
            "Guid,Agent_Id,Dispatch_Id,Kernel_Name,Correlation_Id,Start_Timestamp,End_Timestamp\n\
             a,Agent 1,1,k(),1,100,600\nb,Agent 2,1,k(),1,100,700\n"
                .into(),
        ),
        (
            "memory_allocation_trace",
            "Guid,Operation,Agent_Id,Allocation_Size,Address,Start_Timestamp,End_Timestamp\n\
             a,MEMORY_ALLOCATION_ALLOCATE,Agent 1,64,0x10,1,2\na,MEMORY_ALLOCATION_FREE,\"\"\"\",0,0x10,800,801\n"
                .into(),
        ),
    ];
    tables
        .iter()
        .for_each(|(name, rows)| fs::write(place.path().join(format!("out_{name}.csv")), rows).unwrap());
    let found = processes(&import::open(place.path()).unwrap());
    assert_eq!(Vec::from_iter(found.iter().map(|process| process.header.pid)), [100, 200]);
    let first = [
        "allocate of 64, 1 ns",
        "hip call hipLaunchKernel, 10 ns",
        "kernel k() of 1 on gpu0, 500 ns",
        "free of 64, 1 ns",
    ];
    assert_eq!(outline(&found[0]), first);
    let totals = open(format!("{}Total,,,,,200,1300\n", tables[2].1)).unwrap_err().to_string();
    assert!(totals.contains("line 4"), "{totals}");
    assert_eq!(
        outline(&found[1]),
        ["range step, 30 ns", "rccl call ncclAllReduce, 20 ns", "kernel k() of 1 on gpu1, 600 ns"]
    );
}

#[test]
fn the_table_of_rocprof_v1_has_a_process_for_each_pid_and_its_counters_are_noted() {
    let table = "Index,KernelName,gpu-id,pid,tid,grd,wgr,SQ_WAVES,DispatchNs,BeginNs,EndNs,CompleteNs\n\
                 0,\"scale(float*, int) [clone .kd]\",2,7,7,256,64,4,1000,2000,5000,6000\n\
                 0,fill.kd,3,8,8,64,64,1,1000,2000,2500,6000\n";
    let folder = open(table).unwrap();
    let found = Vec::from_iter(processes(&folder).iter().flat_map(outline));
    assert_eq!(
        found,
        ["kernel scale(float*, int) of 256 on gpu0, 3000 ns", "kernel fill of 64 on gpu0, 500 ns"]
    );
    assert!(folder.notes()[0].ends_with("the counters in 1 of its columns"));
    assert_eq!(read(table).header.origin, Some(Origin::RocprofV1Csv));
}

#[test]
fn tables_of_counters_are_refused_as_such() {
    let cases = [
        (
            "Kernel_Name,Counter_Name,Counter_Value,Start_Timestamp,End_Timestamp\nk,SQ_WAVES,4.0,1,2\n",
            "holds hardware counters",
        ),
        ("Index,KernelName,gpu-id,grd,SQ_WAVES\n0,k,2,64,4\n", "`rocprof --timestamp on`"),
        (
            "Dispatch_ID,GPU_ID,Kernel_Name,Start_Timestamp,End_Timestamp\n0,2,k,1000.25,4000.25\n",
            "rocprof-compute's table",
        ),
    ];
    for (table, cause) in cases {
        let message = open(table).unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
}
