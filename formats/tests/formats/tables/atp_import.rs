//! Files as RCP and CodeXL write them.

use hsalab_formats::Span;
use hsalab_formats::trace::{Direction, Record};

use super::traces::*;

const PACKET: &str = "HSA_PACKET_TYPE_KERNEL_DISPATCH    5   {2,3,64,1,1,0,1024,2,16,24,512,4096,0,0,{77}}";

/// One call, whose line of times ends in `more`.
fn one_call(function: &str, list: &str, more: &str) -> Imported {
    let file = format!(
        "TraceFileVersion=3.2\n=====hsa API Trace Output=====\n7\n1\nHSA_STATUS_ERROR = {function} ( {list} )\n\
         =====hsa Timestamp Output=====\n7\n1\n1    {function:<45}{:<21}{:<21}{more}\n",
        100, 200
    );
    import(file).unwrap()
}

fn bytes(function: &str, list: &str) -> Option<u64> {
    all!(one_call(function, list, "").records, CallDetails)[0].bytes
}

fn rectangle(range: &str, direction: &str) -> Imported {
    let list = format!(
        "dst=a;dst_offset=b;src=c;src_offset=d;range={range};copy_agent={{handle=9,name=gfx900}};dir={direction}"
    );
    one_call("hsa_amd_memory_async_copy_rect", &list, "300 400")
}

#[test]
fn each_memory_function_has_its_size_in_its_own_place() {
    for (function, list) in [
        ("hsa_memory_allocate", "region={1};size=40;ptr=[0x10]"),
        ("hsa_memory_register", "ptr=0x10;size=40"),
        ("hsa_memory_deregister", "ptr=0x10;size=40"),
        ("hsa_memory_copy", "dst=0x10;src=0x20;size=40"),
        ("hsa_amd_memory_pool_allocate", "memory_pool={1};size=40;flags=0;ptr=[0x10]"),
        ("hsa_amd_memory_lock", "host_ptr=0x10;size= 40;agents=NULL;num_agent=0;agent_ptr=[0x10]"),
        ("hsa_amd_memory_fill", "ptr=0x10;value=3;count=10"),
        (
            "hsa_amd_interop_map_buffer",
            "num_agents=1;agents=[{handle=1,name=a&nbsp;b}];interop_handle=3;flags=0;size=[40]",
        ),
    ] {
        assert_eq!(bytes(function, list), Some(40), "{function}");
    }
}

#[test]
fn a_bad_size_is_not_zero_and_a_product_does_not_wrap() {
    let (fill, wide) = ("ptr=0x10;value=3;count=4611686018427387905", "[{4294967295,4294967295,2}]");
    for imported in [
        one_call("hsa_memory_copy", "dst=0x10;src=0x20;size=4x", ""),
        one_call("hsa_amd_memory_fill", fill, ""),
        rectangle(wide, "hsaHostToDevice"),
    ] {
        assert_eq!(all!(imported.records, CallDetails)[0].bytes, None);
        assert!(imported.notes.ends_with("1 sizes that are no 64-bit number"), "{}", imported.notes);
    }
}

#[test]
fn a_rectangle_has_a_size_with_or_without_its_brackets() {
    for range in ["[{2,3,4}]", "{2,3,4}"] {
        let copy = all!(rectangle(range, "hsaHostToDevice").records, Copy)[0];
        assert_eq!((copy.bytes, copy.rectangle, copy.work.span), (24, Some([2, 3, 4]), Span::new(300, 400)));
    }
}

#[test]
fn a_rectangle_goes_to_the_host_only_if_its_direction_says_so() {
    for (name, direction, ends) in [
        ("hsaHostToDevice", Direction::HostToDevice, ["cpu0", "gpu0"]),
        ("hsaDeviceToHost", Direction::DeviceToHost, ["gpu0", "cpu0"]),
        ("hsaDeviceToDevice", Direction::DeviceToDevice, ["gpu0", "gpu0"]),
        ("hsaHostToHost", Direction::HostToHost, ["cpu0", "cpu0"]),
    ] {
        let imported = rectangle("[{1,1,1}]", name);
        let copy = all!(imported.records, Copy)[0];
        assert_eq!((copy.direction, imported.ends(&copy)), (direction, ends.map(String::from)));
    }
}

#[test]
fn an_equals_sign_inside_a_value_does_not_cut_it() {
    let list = "0x10;{handle=140001,name=Fiji};0x20;{handle=140002,name=Intel(R)&nbsp;Xeon};64;0;NULL;{3}";
    let imported = one_call("hsa_amd_memory_async_copy", list, "300 400");
    let copy = all!(imported.records, Copy)[0];
    assert_eq!((copy.direction, copy.bytes), (Direction::HostToDevice, 64));
    assert_eq!(imported.catalogue.agent(copy.source).unwrap().name, "Intel(R) Xeon");
    assert_eq!(all!(imported.records, CallDetails)[0].arguments[1].value, "{handle=140001,name=Fiji}");
}

#[test]
fn entities_are_decoded_once_and_divide_no_arguments() {
    let imported = one_call("hsa_isa_from_name", "name=\"&amp;lt;&comma;a;b&#64;\";isa=[{1}]", "");
    let arguments = &all!(imported.records, CallDetails)[0].arguments;
    assert_eq!(Vec::from_iter(arguments.iter().map(|each| each.value.clone())), ["\"&lt;,a;b@\"", "[{1}]"]);
}

#[test]
fn a_long_name_is_parted_from_the_time_that_it_runs_into() {
    let function = "hsa_amd_profiling_convert_tick_to_system_domain";
    let imported = one_call(function, "", "");
    let call = all!(imported.records, Call)[0];
    assert_eq!(
        (imported.catalogue.operation_name(call.operation), call.span),
        (function.into(), Span::new(100, 200))
    );
    assert_eq!((imported.catalogue.status(&call), call.result), (Some("HSA_STATUS_ERROR".into()), 0x1000));
}

#[test]
fn a_dispatch_is_read_under_every_version_and_heading() {
    for (version, product, queue, gpu) in [("3.2", "", "6 1", "gpu1"), ("3.1", "CodeXL ", "6", "gpu0")] {
        let imported = import(format!(
            "TraceFileVersion={version}\r\n====={product}hsa Kernel Timestamp Output=====\r\n2\r\n\
             gfx900 {{9}} {queue} HSA_PACKET_TYPE_BARRIER_AND 4 {{3}}\r\n\
             f(int&comma;&nbsp;int) 0x1000 100 200 gfx900 {{9}} {queue} {PACKET}\r\n"
        ));
        let imported = imported.unwrap();
        let [dispatch] = all!(imported.records, Dispatch)[..] else { panic!("one packet is a dispatch") };
        assert_eq!(imported.catalogue.kernel_name(dispatch.kernel), "f(int, int)");
        assert_eq!((dispatch.packet.queue.0, dispatch.packet.index), (6, 5));
        assert_eq!(imported.catalogue.agent_name(dispatch.packet.agent), gpu);
        assert_eq!((dispatch.grid, dispatch.scratch_size, dispatch.lds_size), ([1024, 2, 16], 24, 512));
        assert!(!imported.is_truncated() && imported.notes.ends_with("1 packets without times"));
    }
}

#[test]
fn sections_that_disagree_are_refused_with_both_lines() {
    let file = atp_of(&small()).0.replace("1    hsa_init", "2    hsa_shut_down");
    assert!(
        import(file)
            .unwrap_err()
            .ends_with("line 18 times hsa_shut_down, but its call on line 13 is hsa_init")
    );
}

#[test]
fn a_file_cut_inside_a_line_says_so_and_gives_no_wrong_time() {
    let file = atp_of(&small()).0;
    let whole: Vec<_> = import(&file).unwrap().records.iter().filter_map(Record::span).collect();
    let (first, last) = (file.find("HSA_STATUS").unwrap(), file.find("=====Perfmarker").unwrap() - 1);
    let is_inside = |&length: &usize| {
        let rest = file[length..].split('\n').next().unwrap();
        !file[..length].ends_with('\n') && !rest.trim().is_empty()
    };
    for length in (first..last).step_by(13).filter(is_inside) {
        let imported = import(&file[..length]).unwrap();
        let mut spans = imported.records.iter().filter_map(Record::span);
        assert!(imported.is_truncated(), "{}", &file[..length]);
        assert!(spans.all(|span| whole.contains(&span) || span == Span::default()), "{}", &file[..length]);
    }
}
