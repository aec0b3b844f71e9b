//! What the `.atp` export writes.

use hsalab_formats::trace::*;
use hsalab_formats::{CorrelationId, OperationId, Span};

use super::traces::*;
use crate::sample::{call, header};

fn with_call(function: &str, more: &[Record]) -> String {
    let operation = Operation::default().id(OperationId(1)).name(function.into()).domain(Domain::Hsa);
    atp_of(
        &[&definitions("k".into()), &[operation.into(), call(1, Span::new(5, 6)).into()][..], more].concat(),
    )
    .0
}

#[test]
fn a_trace_gives_rcps_sections() {
    let (file, exported) = atp_of(&small());
    insta::with_settings!({ snapshot_path => "../../../../snapshots", prepend_module_to_snapshot => false }, {
        insta::assert_snapshot!("export_atp", file.replace(env!("CARGO_PKG_VERSION"), "VERSION"));
    });
    let left_out = "left out, since an .atp file has no place for them: allocation records (1), barriers (1), \
                    calls of HIP and other APIs (1)";
    assert_eq!(exported.warnings, [left_out]);
}

#[test]
fn a_size_stands_where_rcp_looks_for_it() {
    let details = CallDetails::default().call(CorrelationId(1)).bytes(Some(40));
    for (function, list) in [
        ("hsa_memory_allocate", "region=?;size=40;ptr=?"),
        ("hsa_memory_copy", "dst=?;src=?;size=40"),
        ("hsa_amd_memory_fill", "ptr=?;value=?;count=10"),
    ] {
        let file = with_call(function, &[details.clone().into()]);
        assert!(file.contains(&format!("\n{function} ( {list} )\n")), "{file}");
    }
}

#[test]
fn a_rectangular_copy_keeps_its_extent_and_its_ends() {
    let copy = Copy::default().work(work(2, 1, Span::new(7, 9))).rectangle(Some([2, 3, 4])).bytes(24);
    let copy = copy.direction(Direction::HostToDevice).source(CPU).destination(GPU);
    let file = with_call("hsa_amd_memory_async_copy_rect", &[copy.into()]);
    assert!(file.contains("range={2,3,4};copy_agent={handle=1,name=gfx90a};dir=hsaHostToDevice"), "{file}");
    let imported = import(file).unwrap();
    let found = all!(imported.records, Copy)[0];
    assert_eq!(
        (found.rectangle, found.bytes, imported.ends(&found)),
        (copy.rectangle, 24, ["cpu0", "gpu0"].map(String::from))
    );
}

#[test]
fn a_long_function_name_does_not_run_into_the_time() {
    let function = "hsa_amd_profiling_convert_tick_to_system_domain";
    assert!(with_call(function, &[]).contains(&format!("\n118  {function} 5 ")));
}

#[test]
fn several_processes_become_the_threads_and_queues_of_one() {
    let trace = small();
    let (file, exported) = atp_of_all(&[(header(7), &trace), (header(8), &trace)]);
    assert!(exported.warnings[1].contains("2 are merged into one"));
    let imported = import(file).unwrap();
    let threads: Vec<_> = all!(imported.records, Call).iter().map(|call| call.thread.0).collect();
    assert_eq!(threads, [7, 7, 1 << 22, 1 << 22]);
    assert_eq!((imported.catalogue.queues().count(), imported.catalogue.agents().count()), (2, 2));
}

#[test]
fn what_has_no_line_to_stand_on_is_counted() {
    let ranges =
        [(1, 5), (2, 3), (4, 8)].map(|(start, end)| range(start, "a".into(), Span::new(start, end)).into());
    let (file, exported) =
        atp_of(&[&ranges[..], &[Copy::default().work(work(9, 8, Span::new(1, 2))).into()]].concat());
    assert!(
        exported.warnings[0].ends_with("async_copy call (1), ranges that do not nest (1)"),
        "{exported:?}"
    );
    let spans: Vec<_> = all!(import(file).unwrap().records, Marker).iter().map(|range| range.span).collect();
    assert_eq!(spans, [Span::new(1, 5), Span::new(2, 3)]);
}
