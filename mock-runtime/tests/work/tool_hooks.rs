//! What only tools hear of: scratch memory, and the runtime's own queue.

use std::ffi::{CString, c_void};
use std::ptr::{NonNull, null_mut};
use std::sync::Mutex;

use hsalab_abi::{ApiTable, Operation, Table, ToolsApiTable};

use crate::child::in_child;
use crate::code_objects::{GFX90A, GFX942, dispatch};
use crate::program::{hsa_status_t as Status, *};

static HEARD: Mutex<Vec<String>> = Mutex::new(Vec::new());

fn heard() -> Vec<String> {
    std::mem::take(&mut HEARD.lock().unwrap())
}

/// Runs a body in a child, which has the table that a tool was given.
fn as_tool(gpu: &str, body: impl FnOnce(Program, ApiTable)) {
    let folder = tempfile::tempdir().unwrap();
    let source = "void *table; _Bool OnLoad(void *given) { table = given; return 1; }";
    std::fs::write(folder.path().join("tool.c"), source).unwrap();
    let mut compiler = std::process::Command::new("cc");
    compiler.args(["-shared", "-fPIC", "tool.c", "-o", "tool.so"]).current_dir(&folder);
    assert!(compiler.status().unwrap().success());
    let tool = folder.path().join("tool.so").into_os_string().into_string().unwrap();
    let ended = in_child(&[("HSA_TOOLS_LIB", &tool), ("HSALAB_GPU", gpu)], move || unsafe {
        // The child has compiled a copy of its own, and exits without unwinding.
        drop(folder);
        let program = Program::start();
        let path = CString::new(std::env::var("HSA_TOOLS_LIB").unwrap()).unwrap();
        let table = libc::dlsym(libc::dlopen(path.as_ptr(), libc::RTLD_NOW), c"table".as_ptr());
        body(program, ApiTable::new(NonNull::new(*table.cast()).unwrap()));
    });
    ended.passed();
}

fn listen_for_scratch(table: ApiTable) {
    unsafe extern "C" fn hook(event: hsa_amd_tool_event_t) -> Status {
        let start = unsafe { &*event.scratch_free_start };
        let names = ["", "alloc", "allocated", "free", "freed", "reclaim", "reclaimed"];
        let mut line = format!("{} flags={}", names[start.kind.0 as usize], start.flags.0);
        if start.kind == hsa_amd_tool_event_kind_t::HSA_AMD_TOOL_EVENT_SCRATCH_ALLOC_END {
            let end = unsafe { &*event.scratch_alloc_end };
            line += &format!(" packet={} bytes={} waves={}", end.dispatch_id, end.size, end.num_slots);
        }
        HEARD.lock().unwrap().push(line);
        Status::HSA_STATUS_SUCCESS
    }
    let hook: hsa_amd_tool_event = Some(hook);
    let hooks = unsafe { table.table(Table::Tools).unwrap().cast::<ToolsApiTable>().as_mut() };
    (hooks.scratch_alloc_start, hooks.scratch_alloc_end) = (hook, hook);
    (hooks.scratch_free_start, hooks.scratch_free_end) = (hook, hook);
    (hooks.scratch_async_reclaim_start, hooks.scratch_async_reclaim_end) = (hook, hook);
}

/// What tools hear of a dispatch with this much scratch for each work-item.
fn run(queue: Queue, kernel: hsa_kernel_dispatch_packet_t, private_segment_size: u32) -> Vec<String> {
    let done = signal(1);
    queue.submit(hsa_kernel_dispatch_packet_t { private_segment_size, ..kernel }.into());
    queue.submit(barrier(done));
    assert_eq!(settled(done), 0);
    heard()
}

#[test]
fn scratch_grows_on_demand_and_is_used_once_when_large() {
    as_tool("mi210", |program, table| {
        listen_for_scratch(table);
        let (queue, kernel) = (program.queue(), dispatch(&program, GFX90A));
        assert_eq!(
            run(queue, kernel, 10),
            ["alloc flags=0", "allocated flags=0 packet=0 bytes=3407872 waves=8"]
        );
        assert_eq!(run(queue, kernel, 16), [""; 0]);
        assert_eq!(
            run(queue, kernel, 4096),
            [
                "alloc flags=0",
                "allocated flags=1 packet=4 bytes=2097152 waves=8",
                "free flags=1",
                "freed flags=1"
            ]
        );
        let refused = unsafe { hsa_amd_agent_set_async_scratch_limit(program.gpu, 0) };
        assert_eq!(refused, Status::HSA_STATUS_ERROR_INVALID_ARGUMENT);
    });
}

#[test]
fn lowering_the_limit_reclaims_scratch_where_the_firmware_can() {
    as_tool("mi300x", |program, table| {
        listen_for_scratch(table);
        let (queue, kernel) = (program.queue(), dispatch(&program, GFX942));
        assert_eq!(run(queue, kernel, 4096).len(), 2);
        ok(unsafe { hsa_amd_agent_set_async_scratch_limit(program.gpu, 1 << 20) });
        assert_eq!(heard(), ["reclaim flags=0", "reclaimed flags=0"]);
        assert_eq!(run(queue, kernel, 4096).last().unwrap(), "freed flags=1");
    });
}

/// Has the sizes of the runtime's own queues heard.
fn listen_for_queues(table: ApiTable) -> Status {
    type Register = unsafe extern "C" fn(hsa_amd_runtime_queue_notifier, *mut c_void) -> Status;
    unsafe extern "C" fn note(queue: *const hsa_queue_t, _: hsa_agent_t, _: *mut c_void) {
        HEARD.lock().unwrap().push(format!("size={}", unsafe { (*queue).size }));
    }
    let slot = table.slot(Operation::hsa_amd_runtime_queue_create_register).unwrap();
    unsafe { (*slot.as_ptr().cast::<Register>())(Some(note), null_mut()) }
}

#[test]
fn the_notifier_is_shown_the_runtimes_own_queue_once_at_its_first_need() {
    as_tool("mi210", |program, table| {
        ok(listen_for_queues(table));
        assert_eq!(listen_for_queues(table), Status::HSA_STATUS_ERROR);
        dispatch(&program, GFX90A);
        assert_eq!(heard(), ["size=64"]);
        program.queue();
        assert_eq!(heard(), [""; 0]);
    });
}

#[test]
fn the_notifier_is_shown_a_preloaded_queue_a_new_cooperative_one_and_each_described_one() {
    as_tool("mi210", |program, table| unsafe {
        ok(listen_for_queues(table));
        ok(hsa_amd_agent_preload(program.gpu, 2));
        assert_eq!(heard(), [""; 0]);
        ok(hsa_amd_agent_preload(program.gpu, 0));
        assert_eq!(heard(), ["size=64"]);
        for _ in 0..2 {
            ok(hsa_queue_create(program.gpu, 64, 2, None, null_mut(), 0, 0, &mut null_mut()));
        }
        let mut descriptor =
            hsa_amd_queue_create_desc_t { version: 1, queue_size_bytes: 8192, ..Default::default() };
        ok(hsa_amd_queue_create(program.gpu, &mut descriptor, 1));
        assert_eq!(heard(), ["size=16384", "size=128"]);
    });
}
