//! A tool loaded into a hand-made table, whose core part is cut short and has holes.

use std::ffi::c_void;
use std::ptr::{self, NonNull};
use std::sync::{Mutex, OnceLock};

use hsalab_tracer::abi::layout::{HEADER_SIZE, Layout, SLOT_SIZE};
use hsalab_tracer::abi::sys::*;
use hsalab_tracer::abi::{ApiTable, HsaApiTable, Operation as Function, Release, Table};
use hsalab_tracer::*;

const LOAD: Function = Function::hsa_signal_load_relaxed;
const NULL: Function = Function::hsa_signal_create;
const PAST_THE_END: Function = Function::hsa_signal_load_scacquire;
const UNWANTED: Function = Function::hsa_iterate_agents;

static LOG: Mutex<Vec<String>> = Mutex::new(Vec::new());
static HANDLES: OnceLock<(Context, Buffer)> = OnceLock::new();

fn log(line: String) {
    LOG.lock().unwrap().push(line);
}

fn take_log() -> Vec<String> {
    std::mem::take(&mut LOG.lock().unwrap())
}

struct Logger;

impl Callback for Logger {
    fn enter(&self, call: &CallInfo<'_>, user_data: &mut u64) {
        let Arguments::hsa_signal_load_relaxed { signal } = call.arguments else { return };
        log(format!("enter {}", signal.handle));
        *user_data = 42;
        call.context.push_external(9);
        call.context.stop();
    }

    fn exit(&self, call: &CallInfo<'_>, result: u64, user_data: u64) {
        log(format!("exit {result} {user_data} {:?}", call.context.pop_external()));
    }
}

impl Tool for Logger {
    type Error = SetupError;

    fn configure(setup: &mut Setup) -> Result<Self, SetupError> {
        let buffer = setup.buffer(BufferOptions::default(), |batch: &Batch<'_>| {
            batch.calls.iter().for_each(|call| log(format!("record {} {}", call.result, call.external)));
        })?;
        let calls = OperationSet::from_iter([LOAD, NULL, PAST_THE_END]);
        let misplaced = setup.context(Services::new().activity(calls.clone(), buffer));
        assert_eq!(misplaced.unwrap_err().to_string(), "the activity service cannot trace hsa_signal_create");
        let context = setup.context(Services::new().callback(calls.clone(), Self).buffered(calls, buffer))?;
        HANDLES.set((context, buffer)).unwrap();
        Ok(Self)
    }

    fn attached(&self, runtime: &Runtime) {
        log(format!("swapped {:?}", runtime.swapped));
    }
}

export_tool!(Logger);

unsafe extern "C" {
    fn OnLoad(
        table: *mut HsaApiTable,
        version: u64,
        failed: u64,
        names: *const *const std::ffi::c_char,
    ) -> bool;
    safe fn OnUnload();
}

extern "C" fn refuse() -> hsa_status_t {
    hsa_status_t::HSA_STATUS_ERROR
}

extern "C" fn double(signal: hsa_signal_t) -> i64 {
    signal.handle as i64 * 2
}

#[repr(C)]
struct Core {
    version: ApiTableVersion,
    slots: [*mut c_void; 64],
}

#[test]
fn a_tool_swaps_only_what_it_may_and_lives_across_reloads() {
    let layout = Layout::of(Release::NEWEST);
    let slot = |function| layout.slot(function).unwrap();
    let size = (HEADER_SIZE + slot(PAST_THE_END) * SLOT_SIZE) as u32;
    let version = ApiTableVersion { minor_id: size, ..layout.version(Table::Core).unwrap() };
    let mut slots = [refuse as *mut c_void; 64];
    (slots[slot(NULL)], slots[slot(LOAD)]) = (ptr::null_mut(), double as *mut c_void);
    let core = Box::into_raw(Box::new(Core { version, slots }));
    let mut root = HsaApiTable { version: layout.root_version(), tables: [ptr::null_mut(); _] };
    root.tables[0] = core.cast();
    let root = NonNull::from(Box::leak(Box::new(root)));
    // SAFETY: the tables are leaked, and only the functions set above are called with a purpose.
    let (load_tool, current, load) = unsafe {
        (
            || OnLoad(root.as_ptr(), 0, 0, ptr::null()),
            || (*core).slots,
            |handle| {
                ApiTable::new(root).functions().hsa_signal_load_relaxed.unwrap()(hsa_signal_t { handle })
            },
        )
    };

    for _ in 0..2 {
        assert!(load_tool());
        assert_eq!(take_log(), [r#"swapped {"hsa_signal_load_relaxed"}"#]);
        assert!([NULL, PAST_THE_END, UNWANTED].map(slot).iter().all(|&at| current()[at] == slots[at]));

        let (context, buffer) = HANDLES.get().unwrap();
        assert_eq!(load(1), 2);
        context.start();
        assert_eq!([load(2), load(3)], [4, 6]);
        buffer.flush();
        let mut lines = take_log();
        lines.sort();
        assert_eq!(lines, ["enter 2", "exit 4 42 Some(9)", "record 4 9"]);

        OnUnload();
        assert_eq!(current(), slots);
    }
}
