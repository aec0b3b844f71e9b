use std::ptr::{null, null_mut, without_provenance};

use super::*;

const GPU: hsa_agent_t = hsa_agent_t { handle: 0xab };
const TO_DEVICE: hsa_amd_copy_direction_t = hsa_amd_copy_direction_t::hsaHostToDevice;

fn shown(arguments: Arguments, succeeded: bool) -> Vec<String> {
    let mut shown = Vec::new();
    let _ = arguments.visit(succeeded, |argument| {
        shown.push(argument.to_string());
        ControlFlow::<()>::Continue(())
    });
    shown
}

fn rect(range: *const hsa_dim3_t, dir: hsa_amd_copy_direction_t) -> Arguments {
    Arguments::hsa_amd_memory_async_copy_rect {
        dst: null(),
        dst_offset: null(),
        src: null(),
        src_offset: null(),
        range,
        copy_agent: GPU,
        dir,
        num_dep_signals: 0,
        dep_signals: null(),
        completion_signal: hsa_signal_t::default(),
    }
}

fn bytes(arguments: Arguments) -> Option<u64> {
    MemoryRequest::of(&arguments, false, |_| None).unwrap().bytes
}

#[test]
fn every_function_visits_each_of_its_parameters() {
    macro_rules! zeroed {
        ($($id:literal $table:ident $since:ident $linkage:ident
            fn $name:ident($($arg:ident: $ty:ty),*) -> $ret:ty;)*) => {
            // SAFETY: zero is a value of every C parameter.
            [$((Operation::$name, Arguments::$name { $($arg: unsafe { std::mem::zeroed() }),* })),*]
        };
    }
    for (function, arguments) in hsalab_abi::for_each_function!(zeroed) {
        assert_eq!(shown(arguments, true).len(), function.parameters().len(), "{function}");
        let is_listed = MemoryRequest::operations().contains(function);
        assert_eq!(MemoryRequest::of(&arguments, true, |_| None).is_some(), is_listed, "{function}");
    }
}

#[test]
fn a_visitor_can_stop_and_read_through_the_address() {
    let mut seen = 0;
    let found = Arguments::hsa_amd_memory_fill { ptr: null_mut(), value: 7, count: 2 }.visit(false, |each| {
        seen += 1;
        match each.name() {
            // SAFETY: the parameter has this type.
            "value" => ControlFlow::Break(unsafe { *each.address().cast::<u32>() }),
            _ => ControlFlow::Continue(()),
        }
    });
    assert_eq!((found, seen), (ControlFlow::Break(7), 2));
}

#[test]
fn enumerators_are_named_even_from_an_extension() {
    let info = |number| {
        let attribute = hsa_agent_info_t(number);
        shown(Arguments::hsa_agent_get_info { agent: GPU, attribute, value: null_mut() }, true).join(" ")
    };
    assert_eq!(info(0), "agent=0xab attribute=HSA_AGENT_INFO_NAME value=null");
    assert_eq!(info(0xa000), "agent=0xab attribute=HSA_AMD_AGENT_INFO_CHIP_ID value=null");
    assert_eq!(info(999), "agent=0xab attribute=999 value=null");
}

#[test]
fn strings_are_whole_escaped_once_and_bounded() {
    let name = |name| shown(Arguments::hsa_isa_from_name { name, isa: null_mut() }, false).remove(0);
    assert_eq!(name(c"a=b;&amp;lt;\x1b\"".as_ptr()), r#"name="a=b;&amp;lt;\x1b\"""#);
    let most = "x".repeat(Value::MAX_TEXT);
    assert_eq!(name(CString::new(&*most).unwrap().as_ptr()), format!("name=\"{most}\""));
    assert_eq!(name(CString::new(most.repeat(9)).unwrap().as_ptr()), format!("name=\"{most}\"..."));
    assert_eq!(name(without_provenance(8)), "name=0x8");
}

#[test]
fn an_output_is_shown_only_after_success() {
    let mut size = 4096;
    let arguments = Arguments::hsa_amd_interop_map_buffer {
        num_agents: 0,
        agents: null_mut(),
        interop_handle: -1,
        flags: 0,
        size: &raw mut size,
        ptr: null_mut(),
        metadata_size: null_mut(),
        metadata: null_mut(),
    };
    assert_eq!(shown(arguments, true)[4..6], ["size=[4096]", "ptr=null"]);
    assert_eq!(shown(arguments, false)[4], format!("size={:p}", &raw const size));
    assert_eq!(
        (bytes(arguments), MemoryRequest::of(&arguments, true, |_| None).unwrap().bytes),
        (None, Some(4096))
    );
}

#[test]
fn a_rectangle_is_taken_by_value_and_a_bad_one_has_no_size() {
    let range = hsa_dim3_t { x: 2, y: 3, z: 4 };
    for (range, text, size) in [
        (&raw const range, "range={x=2,y=3,z=4}", Some(24)),
        (null(), "range=null", None),
        (without_provenance(8), "range=0x8", None),
    ] {
        let arguments = rect(range, TO_DEVICE);
        assert_eq!((&*shown(arguments, false)[4], bytes(arguments)), (text, size));
    }
}

#[test]
fn a_fill_counts_words_and_no_product_wraps() {
    let fill = |count| bytes(Arguments::hsa_amd_memory_fill { ptr: null_mut(), value: 0, count });
    assert_eq!([fill(3), fill(1 << 62)], [Some(12), None]);
    let rect = |z| bytes(rect(&hsa_dim3_t { x: 1 << 31, y: 1 << 31, z }, TO_DEVICE));
    assert_eq!([rect(1), rect(4)], [Some(1 << 62), None]);
}

#[test]
fn each_direction_of_a_rectangle_has_its_own_ends() {
    let ends = |direction| {
        let request =
            MemoryRequest::of(&rect(null(), hsa_amd_copy_direction_t(direction)), true, |_| None).unwrap();
        request.source.zip(request.destination)
    };
    let (host, gpu) = (Endpoint::Host, Endpoint::Agent(GPU));
    assert_eq!([0, 1, 2, 3].map(ends), [(host, host), (host, gpu), (gpu, host), (gpu, gpu)].map(Some));
    assert_eq!(ends(4), None);
}

#[test]
fn results_have_their_functions_type() {
    assert_eq!(returned(Operation::hsa_init, 0x1000), Some(Value::Named("HSA_STATUS_ERROR")));
    assert_eq!(returned(Operation::hsa_signal_load_relaxed, u64::MAX), Some(Value::Signed(-1)));
    assert_eq!(returned(Operation::hsa_signal_store_relaxed, 0), None);
}
