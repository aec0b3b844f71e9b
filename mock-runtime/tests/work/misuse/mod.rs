//! Each misuse check, under each response.

mod copies;
mod handles;
mod in_flight;
mod mappings;
mod packets;
mod reports;

use std::ffi::c_void;
use std::ptr::{null, null_mut};

use hsalab_formats::truth::{self, EndReason, Record};
use hsalab_mock_runtime::{Machine, Misuse};
use wildmatch::WildMatch;

use crate::child::{Ended, in_child, is_child};
use crate::program::{hsa_status_t as Status, *};

/// What a child said and recorded.
struct Run {
    ended: Ended,
    misuses: Vec<truth::Misuse>,
    end: Option<EndReason>,
}

/// Runs a program with these lines in its `[misuse]` section.
fn run(section: &str, program: impl FnOnce()) -> Run {
    if is_child() {
        in_child(&[], program);
    }
    let folder = tempfile::tempdir().unwrap();
    let config = format!("[misuse]\n{section}").parse().unwrap();
    let machine = Machine::default().with_config(config).variables();
    let mut variables = Vec::from_iter(machine.iter().map(|(name, value)| (*name, value.to_str().unwrap())));
    variables.extend([("HSALAB_OUTPUT", folder.path().to_str().unwrap()), ("HSALAB_KERNELS", "skip")]);
    let mut run = Run { ended: in_child(&variables, || {}), misuses: Vec::new(), end: None };
    let file = std::fs::read_dir(&folder).unwrap().next().unwrap().unwrap().path();
    for record in truth::Reader::open(&file).unwrap() {
        match record.unwrap() {
            Record::Misuse(misuse) => run.misuses.push(misuse),
            Record::End(end) => run.end = Some(end.reason),
            _ => {}
        }
    }
    run
}

impl Run {
    /// Compares the reports with the snapshot that is named after the running test.
    fn assert_snapshot(&self) {
        // Addresses differ from run to run.
        let hide = |word| if WildMatch::new("0x????????*").matches(word) { "ADDRESS," } else { word };
        let lines = Vec::from_iter(self.misuses.iter().map(|it| format!("{}: {}", it.check, it.message)));
        let text = lines.join("\n");
        let test = std::thread::current();
        insta::with_settings!({
            snapshot_path => concat!(env!("CARGO_MANIFEST_DIR"), "/../snapshots/misuse"),
            prepend_module_to_snapshot => false,
            omit_expression => true,
        }, {
            let name = test.name().unwrap().rsplit(':').next().unwrap();
            insta::assert_snapshot!(name, Vec::from_iter(text.split(' ').map(hide)).join(" "));
        });
    }

    /// Asserts that these messages, with `*` for any text, were all that was printed and recorded.
    #[track_caller]
    fn reported(&self, level: &str, check: Misuse, messages: &[&str]) {
        let stderr = &self.ended.stderr;
        let is_report =
            |line: &&str| line.starts_with("hsalab: warning[") || line.starts_with("hsalab: error[");
        let printed = Vec::from_iter(stderr.lines().filter(is_report));
        assert_eq!((printed.len(), self.misuses.len()), (messages.len(), messages.len()), "{stderr}");
        for ((line, misuse), message) in printed.into_iter().zip(&self.misuses).zip(messages) {
            assert!(WildMatch::new(&format!("hsalab: {level}[{check}]: {message}")).matches(line), "{line}");
            assert_eq!(line, format!("hsalab: {level}[{}]: {}", misuse.check, misuse.message));
        }
    }
}

/// Asserts that a program passes in silence when a check is allowed, passes with these messages when it
/// warns, and is ended at the first when it fails.
#[track_caller]
fn finds(check: Misuse, messages: &[&str], program: impl Fn()) {
    let under = |response| run(&format!("{check} = '{response}'"), &program);
    for (response, messages) in [("allow", &[][..]), ("warn", messages)] {
        let run = under(response);
        run.reported("warning", check, messages);
        if response == "warn" {
            run.assert_snapshot();
        }
        run.ended.passed();
    }
    let failed = under("fail");
    failed.reported("error", check, if check == Misuse::Leak { messages } else { &messages[..1] });
    assert_eq!((failed.ended.status.code(), failed.end), (Some(1), Some(EndReason::Misuse)));
    let last = failed.ended.stderr.lines().last().unwrap();
    assert!(WildMatch::new("hsalab: *hsalab run *--seed 0 *--config * -- *").matches(last), "{last}");
}

/// System memory that no GPU has been given access to.
fn private_memory(program: &Program, size: usize) -> *mut c_void {
    unsafe extern "C" fn first(pool: hsa_amd_memory_pool_t, out: *mut c_void) -> Status {
        unsafe { out.cast::<hsa_amd_memory_pool_t>().write(pool) };
        Status::HSA_STATUS_INFO_BREAK
    }
    let (mut pool, mut memory) = (hsa_amd_memory_pool_t::default(), null_mut());
    let _ = unsafe { hsa_amd_agent_iterate_memory_pools(program.cpu, Some(first), (&raw mut pool).cast()) };
    ok(unsafe { hsa_amd_memory_pool_allocate(pool, size, 0, &mut memory) });
    memory
}

fn memory(program: &Program, size: usize) -> *mut c_void {
    let memory = private_memory(program, size);
    ok(unsafe { hsa_amd_agents_allow_access(1, &program.gpu, null(), memory) });
    memory
}

/// Has the GPU copy, and gives the completion signal.
fn copy(program: &Program, to: *mut c_void, from: *mut c_void, size: usize) -> hsa_signal_t {
    let done = signal(1);
    ok(unsafe { hsa_amd_memory_async_copy(to, program.gpu, from, program.cpu, size, 0, null(), done) });
    done
}

/// Lets the program live through a memory fault.
fn accept_faults() {
    extern "C" fn accept(_: *const hsa_amd_event_t, _: *mut c_void) -> Status {
        Status::HSA_STATUS_SUCCESS
    }
    ok(unsafe { hsa_amd_register_system_event_handler(Some(accept), null_mut()) });
}

/// A queue whose errors the program lives through.
fn tolerant_queue(program: &Program) -> Queue {
    extern "C" fn ignore(_: Status, _: *mut hsa_queue_t, _: *mut c_void) {}
    let mut queue = null_mut();
    ok(unsafe {
        hsa_amd_queue_intercept_create(program.gpu, RING_SIZE, 0, Some(ignore), null_mut(), 0, 0, &mut queue)
    });
    Queue(queue)
}

/// A barrier that waits for a signal.
fn barrier_after(gate: hsa_signal_t) -> Packet {
    let dep_signal = [gate, NO_SIGNAL, NO_SIGNAL, NO_SIGNAL, NO_SIGNAL];
    hsa_barrier_and_packet_t { dep_signal, ..barrier(NO_SIGNAL).into() }.into()
}
