//! rocprofv3's tables give the same records however they were saved, or a message with the cause.

use hsalab_formats::trace::{AllocationKind, Direction, Domain, MarkerKind};
use hsalab_formats::{CorrelationId, Span};

use super::traces::*;

const CALLS: &str = r#""Domain","Function","Process_Id","Thread_Id","Correlation_Id","Start_Timestamp","End_Timestamp"
"HIP_RUNTIME_API_EXT","hipLaunchKernel",31,32,1,2550000000000101,2550000000000907
"HSA_CORE_API","hsa_signal_store_relaxed",31,32,2,2550000000000202,2550000000000303
"#;
const OLD_KERNELS: &str = r#""Kind","Agent_Id","Queue_Id","Kernel_Id","Kernel_Name","Correlation_Id","Start_Timestamp","End_Timestamp","Private_Segment_Size","Group_Segment_Size","Workgroup_Size_X","Workgroup_Size_Y","Workgroup_Size_Z","Grid_Size_X","Grid_Size_Y","Grid_Size_Z"
"KERNEL_DISPATCH",2,139690710949888,15,"f(int, int).kd",2,2550000000000404,2550000000000505,24,512,64,1,1,1024,2,16
"#;

fn refusal(file: impl AsRef<[u8]>) -> String {
    import(file).unwrap_err()
}

#[test]
fn a_kernel_of_an_older_release_leads_to_its_calls() {
    let files = [("31_hip_api_trace.csv", CALLS.as_bytes()), ("31_kernel_trace.csv", OLD_KERNELS.as_bytes())];
    let [process] = &import_files(&files).unwrap()[..] else { panic!("both files are of one process") };
    let (dispatch, calls) = (all!(process.records, Dispatch)[0], all!(process.records, Call));
    assert_eq!((process.header.pid, dispatch.work.thread.0), (31, 32));
    assert_eq!((dispatch.scratch_size, dispatch.lds_size, dispatch.grid), (24, 512, [1024, 2, 16]));
    assert_eq!(process.catalogue.kernel_name(dispatch.kernel), "f(int, int)");
    assert_eq!(process.catalogue.agent_name(dispatch.packet.agent), "gpu0");
    assert_eq!((dispatch.work.parent, calls[0].parent), (Some(calls[0].id), Some(CorrelationId(1))));
    assert_eq!(process.catalogue.operation(calls[1].operation).unwrap().domain, Domain::Hip);
}

#[test]
fn each_prefix_is_a_process() {
    let files = ["5_kernel_trace.csv", "6_kernel_trace.csv"].map(|name| (name, OLD_KERNELS.as_bytes()));
    assert_eq!(Vec::from_iter(import_files(&files).unwrap().iter().map(|each| each.header.pid)), [5, 6]);
}

#[test]
fn a_table_gives_the_same_records_as_a_spreadsheet_saves_it() {
    let bare = CALLS.replace('"', "");
    let reversed = bare.lines().map(|row| Vec::from_iter(row.split(',').rev()).join(",") + "\n");
    let (header, rows) = bare.split_once('\n').unwrap();
    for file in [
        format!("\u{feff}{}", bare.replace('\n', "\r\n")),
        bare.replace(',', ";"),
        bare.replace('\n', "\n,,,,,,\n\n"),
        format!("Monday's run,,,\n\n{bare}"),
        format!("{}\n{rows}", header.to_uppercase().replace('_', " ")),
        reversed.collect(),
        bare.trim_end().into(),
        bare.trim_end().replace("2550000000000202", "2.550000000000202E+15"),
        format!("{bare}{header}\n"),
    ] {
        let imported = import(&file).unwrap();
        assert_eq!(
            (imported.records, imported.notes),
            (import(CALLS).unwrap().records, String::new()),
            "{file}"
        );
    }
}

#[test]
fn quotes_that_rocprofv3_did_not_escape_are_part_of_the_name() {
    let names = [r#"say "hi""#, r#"5" disk"#, r#"f("a","b")"#, r#"ends with""#, r#"",1,2"#];
    let rows = names
        .iter()
        .zip(1..)
        .map(|(name, id)| format!("\"MARKER_CORE_API\",\"{name}\",1,1,{id},{id},{id}\n"));
    let imported = import(format!("{}\n{}", CALLS.lines().next().unwrap(), String::from_iter(rows))).unwrap();
    let markers = all!(imported.records, Marker);
    assert_eq!(Vec::from_iter(markers.iter().map(|marker| marker.text.clone())), names);
    assert!(markers.iter().all(|marker| marker.kind == MarkerKind::Mark));
}

#[test]
fn a_copy_has_the_ends_that_its_direction_says() {
    let imported = import(
        "Kind,Direction,Source_Agent_Id,Destination_Agent_Id,Start_Timestamp,End_Timestamp\n\
         MEMORY_COPY,MEMORY_COPY_DEVICE_TO_DEVICE,Agent 5,Agent 4,1,2\nMEMORY_COPY,DEVICE_TO_HOST,4,CPU 0,3,4\n",
    );
    let imported = imported.unwrap();
    let copies = all!(imported.records, Copy);
    assert_eq!(
        (copies[0].direction, copies[1].direction),
        (Direction::DeviceToDevice, Direction::DeviceToHost)
    );
    assert_eq!([imported.ends(&copies[0]), imported.ends(&copies[1])], [["gpu1", "gpu0"], ["gpu0", "cpu0"]]);
}

#[test]
fn a_free_has_the_size_and_agent_of_its_block() {
    let imported = import(
        "Operation,Agent_Id,Allocation_Size,Address,Start_Timestamp,End_Timestamp\n\
         MEMORY_ALLOCATION_FREE,,0,0x10,3,4\nMEMORY_ALLOCATION_ALLOCATE,Agent 4,96,0x10,1,2\n",
    );
    let [block, free] = all!(imported.as_ref().unwrap().records, Allocation)[..] else { panic!("two rows") };
    assert_eq!(free, block.kind(AllocationKind::Free).span(Span::new(3, 4)));
}

#[test]
fn rounded_timestamps_are_named_as_the_cause() {
    let message = refusal(CALLS.replace("2550000000000101", "2.55E+15"));
    assert!(message.contains("line 2: \"2.55E+15\"") && message.contains("spreadsheet"), "{message}");
    let row = "HSA_CORE_API,hsa_init,1,1,0,2550000000000100,2550000000000900\n";
    let zeroed = import(format!("{}\n{}", CALLS.lines().next().unwrap(), row.repeat(4))).unwrap();
    assert!(zeroed.notes.contains("a spreadsheet keeps 15 digits"), "{}", zeroed.notes);
}

#[test]
fn a_table_that_is_no_trace_is_refused_with_what_it_is() {
    assert!(refusal("Name,Calls,TotalDurationNs\nf,1,5\n").contains("only statistics"));
    assert!(refusal("Node_Id,Agent_Type\n0,CPU\n").contains("only a list of agents"));
    let counters = "Kernel_Name,Counter_Name,Counter_Value,Start_Timestamp,End_Timestamp\nf,SQ_WAVES,4,1,2\n";
    assert!(refusal(counters).contains("holds hardware counters"));
    assert!(refusal("Function,Start_Timestamp\nf,1\n").ends_with("has no column End_Timestamp"));
    assert!(
        refusal("Function,Start_Timestamp,End_Timestamp\nf,1,2,3\n")
            .ends_with("has 4 cells, and the header 3")
    );
    assert!(refusal("Function,Start_Timestamp,End_Timestamp\nf,-1,2\n").ends_with("is out of range"));
}

#[test]
fn a_file_cut_inside_a_row_gives_the_rows_before_and_says_so() {
    for length in CALLS.find("\"HSA_CORE").unwrap() + 1..CALLS.len() - 1 {
        let imported = import(&CALLS[..length]).unwrap();
        let spans: Vec<_> = all!(imported.records, Call).iter().map(|call| call.span.duration()).collect();
        assert_eq!((spans, imported.is_truncated()), (vec![Some(806)], true), "{length}");
    }
}

#[test]
fn a_last_number_that_may_be_cut_is_pointed_out() {
    let imported = import(&OLD_KERNELS[..OLD_KERNELS.len() - 2]).unwrap();
    assert!(imported.notes.contains("line 2 has no line end"), "{}", imported.notes);
}
