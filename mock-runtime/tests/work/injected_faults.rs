//! The faults that a configuration injects into calls, kernels, interception and the program's end.

use std::ffi::c_void;
use std::ptr::{null, null_mut};
use std::sync::Mutex;

use hsalab_abi::Operation;
use hsalab_formats::Name;
use hsalab_formats::truth::{Reader, Record};
use hsalab_mock_runtime::{Config, Fault, KernelPattern, When};

use crate::child::{Ended, in_child};
use crate::code_objects::{GFX90A, dispatch};
use crate::device_errors::{mailbox, on_error, system_events};
use crate::program::{hsa_kernel_dispatch_packet_t as Dispatch, hsa_status_t as Status, *};

const SUCCESS: Status = Status::HSA_STATUS_SUCCESS;
const EXHAUSTED: Status = Status::HSA_STATUS_ERROR_OUT_OF_RESOURCES;

struct Run {
    ended: Ended,
    truth: Vec<Record>,
}

impl Run {
    /// Runs `body` in a child, whose configuration is `text`, given inline or as a file.
    fn of(text: &str, file: Option<&str>, seed: u64, body: impl FnOnce()) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let path = |name| folder.path().join(name).into_os_string().into_string().unwrap();
        let (output, config) = (path("out"), file.map_or(text.to_owned(), path));
        file.inspect(|_| std::fs::write(&config, text).unwrap());
        let seed = seed.to_string();
        let variables = [("HSALAB_CONFIG", &*config), ("HSALAB_OUTPUT", &output), ("HSALAB_SEED", &seed)];
        let ended = in_child(&variables, || {
            // The child exits without dropping its own folder, and has no `.fini_array` entry for the mock.
            std::fs::remove_dir_all(folder.path()).unwrap();
            unsafe { libc::atexit(at_exit) };
            body();
        });
        let file = std::fs::read_dir(&output).unwrap().next().unwrap().unwrap().path();
        let truth = Reader::open(&file).unwrap().map_while(Result::ok).collect();
        Self { ended, truth }
    }

    /// The messages of the faults injected.
    fn faults(&self) -> Vec<String> {
        let message = |record: &Record| match record {
            Record::Fault(fault) => Some(format!("{}: {}", fault.name, fault.message)),
            _ => None,
        };
        self.truth.iter().filter_map(message).collect()
    }
}

fn table(keys: &str) -> String {
    format!("[[fault]]\n{}\n", keys.replace(", ", "\n"))
}

/// Runs a body under a fault written in a file and under the same one from Rust. Each must log these faults.
#[track_caller]
fn assert_injects(keys: &str, fault: &Fault, logged: &[&str], body: impl Fn()) -> Vec<Record> {
    assert_eq!(table(keys).parse(), Config::default().with_fault(fault));
    let runs =
        [Run::of(&table(keys), Some("faults.toml"), 0, &body), Run::of(&fault.to_string(), None, 0, &body)];
    let [_, truth] = runs.map(|run| {
        let faults = run.faults();
        let said = run.ended.passed();
        assert_eq!(faults, logged);
        assert!(!said.contains("never fired"), "{said}");
        run.truth
    });
    truth
}

fn try_signal() -> Result<hsa_signal_t, Status> {
    let mut signal = NO_SIGNAL;
    match unsafe { hsa_signal_create(1, 0, null(), &mut signal) } {
        SUCCESS => Ok(signal),
        status => {
            assert_eq!(signal, NO_SIGNAL);
            Err(status)
        }
    }
}

/// Submits three kernels, and gives their signals' last values.
fn three_kernels(program: &Program, queue: Queue) -> [i64; 3] {
    let (kernel, signals) = (dispatch(program, GFX90A), [1; 3].map(signal));
    for completion_signal in signals {
        queue.submit(Dispatch { completion_signal, ..kernel }.into());
    }
    signals.map(settled)
}

#[test]
fn the_nth_call_fails_counting_across_a_shutdown_and_not_the_runtimes_own_calls() {
    let fault = Fault::FailCall { call: Operation::hsa_signal_create, status: EXHAUSTED, when: When::Nth(3) };
    let keys = "kind = 'fail-call', call = 'hsa_signal_create', status = 'out of resources', nth = 3";
    let logged = ["fail-call: hsa_signal_create returns HSA_STATUS_ERROR_OUT_OF_RESOURCES"];
    assert_injects(keys, &fault, &logged, || {
        let round = || {
            let program = Program::start();
            dispatch(&program, GFX90A);
            [try_signal().err(), try_signal().err()]
        };
        assert_eq!([round(), round()], [[None, None], [Some(EXHAUSTED), None]]);
    });
}

#[test]
fn a_failed_init_starts_nothing() {
    let status = Status::HSA_STATUS_ERROR;
    let fault = Fault::FailCall { call: Operation::hsa_init, status, when: When::Nth(1) };
    let logged = ["fail-call: hsa_init returns HSA_STATUS_ERROR"];
    assert_injects("kind = 'fail-call', call = 'hsa_init', nth = 1", &fault, &logged, || {
        assert_eq!(unsafe { hsa_init() }, status);
        assert_eq!(try_signal(), Err(Status::HSA_STATUS_ERROR_NOT_INITIALIZED));
        drop(Program::start());
    });
}

#[test]
fn a_probability_hits_its_share_of_calls_and_the_seed_says_which() {
    let hit = |seed| {
        let text = table("kind = 'fail-call', call = 'hsa_signal_create', probability = '25%'");
        let run = Run::of(&text, None, seed, || {
            let _program = Program::start();
            eprintln!("{:?}", Vec::from_iter((0..400).filter(|_| try_signal().is_err())));
        });
        assert!((70..130).contains(&run.faults().len()), "{}", run.faults().len());
        run.ended.passed()
    };
    assert_eq!(hit(1), hit(1));
    assert_ne!(hit(1), hit(2));
}

#[test]
fn memory_runs_out_at_the_limit_and_a_free_makes_room() {
    unsafe extern "C" fn first(region: hsa_region_t, found: *mut c_void) -> Status {
        unsafe { found.cast::<hsa_region_t>().write(region) };
        Status::HSA_STATUS_INFO_BREAK
    }
    let logged = ["out-of-memory: hsa_memory_allocate returns HSA_STATUS_ERROR_OUT_OF_RESOURCES: \
                   the program holds 1024 of 1024 bytes and asks for 1"];
    assert_injects(
        "kind = 'out-of-memory', limit = '1 KiB'",
        &Fault::OutOfMemory { limit: 1024 },
        &logged,
        || {
            let (program, mut region) = (Program::start(), hsa_region_t::default());
            let _ = unsafe { hsa_agent_iterate_regions(program.cpu, Some(first), (&raw mut region).cast()) };
            let mut blocks = [null_mut(); 3];
            let mut allocate = |index, size| unsafe { hsa_memory_allocate(region, size, &mut blocks[index]) };
            assert_eq!(
                [allocate(0_usize, 1000), allocate(1, 24), allocate(2, 1)],
                [SUCCESS, SUCCESS, EXHAUSTED]
            );
            ok(unsafe { hsa_memory_free(blocks[0]) });
            ok(unsafe { hsa_memory_allocate(region, 1000, &mut blocks[0]) });
        },
    );
}

#[test]
fn signals_run_out_at_the_limit_which_doorbells_do_not_count_toward() {
    let logged = ["out-of-signals: hsa_signal_create returns HSA_STATUS_ERROR_OUT_OF_RESOURCES: \
                   the program holds 2 of 2 signals and asks for 1"];
    assert_injects("kind = 'out-of-signals', limit = 2", &Fault::OutOfSignals { limit: 2 }, &logged, || {
        let program = Program::start();
        let (_queue, signals) = (program.queue(), [1; 2].map(signal));
        dispatch(&program, GFX90A);
        assert_eq!(try_signal(), Err(EXHAUSTED));
        ok(unsafe { hsa_signal_destroy(signals[0]) });
        try_signal().unwrap();
    });
}

#[test]
fn queues_run_out_at_the_limit_and_a_shutdown_gives_all_back() {
    let logged = ["out-of-queues: hsa_queue_create returns HSA_STATUS_ERROR_OUT_OF_RESOURCES: \
                   the program holds 1 of 1 queues and asks for 1"];
    assert_injects("kind = 'out-of-queues', limit = 1", &Fault::OutOfQueues { limit: 1 }, &logged, || {
        let program = Program::start();
        let (first, mut second) = (program.queue(), null_mut());
        let status = unsafe { hsa_queue_create(program.gpu, 64, 0, None, null_mut(), 0, 0, &mut second) };
        assert_eq!((status, second), (EXHAUSTED, null_mut()));
        ok(unsafe { hsa_queue_destroy(first.0) });
        program.queue();
        drop(program);
        Program::start().queue();
    });
}

#[test]
fn an_endless_kernel_starts_and_holds_up_its_own_queue_alone() {
    let fault = Fault::EndlessKernel { kernel: KernelPattern::matching("AD*"), when: When::Nth(2) };
    let logged = ["endless-kernel: packet 1 of queue 1 runs add into the injected fault endless-kernel"];
    assert_injects("kind = 'endless-kernel', kernel = 'AD*', nth = 2", &fault, &logged, || {
        let program = Program::start();
        let queue = program.queue();
        assert_eq!(three_kernels(&program, queue), [0, 1, 1]);
        assert_eq!(unsafe { hsa_queue_load_read_index_relaxed(queue.0) }, 2);
        assert_eq!(three_kernels(&program, program.queue()), [0; 3]);
    });
}

#[test]
fn a_queue_error_reaches_the_callback_and_only_the_one_that_struck_is_logged() {
    let status = Status::HSA_STATUS_ERROR_EXCEPTION;
    let fault = Fault::QueueError { kernel: KernelPattern::default(), status, when: When::Always };
    let logged = ["queue-error: packet 0 of queue 1 runs add into the injected fault queue-error"];
    assert_injects("kind = 'queue-error'", &fault, &logged, || {
        let (program, (data, errors), mut queue) = (Program::start(), mailbox(), null_mut());
        ok(unsafe { hsa_queue_create(program.gpu, RING_SIZE, 0, Some(on_error), data, 0, 0, &mut queue) });
        assert_eq!(three_kernels(&program, Queue(queue)), [1; 3]);
        assert_eq!(errors.recv(), Ok((status, queue as usize, true)));
    });
}

#[test]
fn a_memory_fault_reaches_the_system_event_handlers() {
    let fault = Fault::MemoryFault { kernel: KernelPattern::default(), when: When::Nth(3) };
    let logged = ["memory-fault: packet 2 of queue 1 runs add into the injected fault memory-fault"];
    assert_injects("kind = 'memory-fault', nth = 3", &fault, &logged, || {
        let (program, events) = (Program::start(), system_events());
        assert_eq!(three_kernels(&program, program.queue()), [0, 0, 1]);
        let (kind, fault) = events.recv().unwrap();
        assert_eq!((kind, fault.agent), (hsa_amd_event_type_t::HSA_AMD_GPU_MEMORY_FAULT_EVENT, program.gpu));
        // The handler hears of the shutdown too, so its mailbox must outlast that.
        drop(program);
    });
}

#[test]
fn a_fault_that_aborts_the_program_is_in_the_ground_truth() {
    let run = Run::of(&table("kind = 'memory-fault'"), None, 0, || {
        let program = Program::start();
        three_kernels(&program, program.queue());
    });
    assert_eq!(run.faults().len(), 1);
    run.ended.aborted_saying("the injected fault memory-fault");
}

#[test]
fn a_batch_comes_whole_across_the_rings_end_and_each_packet_is_known_among_added_and_dropped_ones() {
    /// The first index of each call, and its packets' grid sizes.
    static CALLS: Mutex<Vec<(u64, Vec<u32>)>> = Mutex::new(Vec::new());
    unsafe extern "C" fn handler(
        packets: *const c_void,
        count: u64,
        index: u64,
        _: *mut c_void,
        write: hsa_amd_queue_intercept_packet_writer,
    ) {
        let packets = unsafe { std::slice::from_raw_parts(packets.cast::<Dispatch>(), count as usize) };
        CALLS.lock().unwrap().push((index, packets.iter().map(|it| it.grid_size_x).collect()));
        for &packet in packets.iter().filter(|it| it.grid_size_x != 63) {
            unsafe { write.unwrap()([packet.into(), barrier(NO_SIGNAL)].as_ptr().cast(), 2) };
        }
    }
    let logged = [(0, 49), (50, 59), (60, 69)].map(|(first, last)| {
        format!("batched-interception: packets {first} to {last} of queue 1 come in one call")
    });
    let (keys, fault) =
        ("kind = 'batched-interception', packets = 50", Fault::BatchedInterception { packets: 50 });
    let truth = assert_injects(keys, &fault, &logged.each_ref().map(String::as_str), || {
        let (program, mut queue) = (Program::start(), null_mut());
        unsafe {
            ok(hsa_amd_queue_intercept_create(program.gpu, RING_SIZE, 0, None, null_mut(), 0, 0, &mut queue));
            ok(hsa_amd_queue_intercept_register(queue, Some(handler), null_mut()));
        }
        let kernel = dispatch(&program, GFX90A);
        for indices in [0..60, 60..70] {
            let done = signal(1);
            unsafe { hsa_queue_store_write_index_relaxed(queue, indices.end) };
            for index in indices.clone() {
                let completion_signal = if index + 1 == indices.end { done } else { NO_SIGNAL };
                let packet = Dispatch { grid_size_x: index as u32 + 1, completion_signal, ..kernel };
                Queue(queue).publish(index, packet.into());
            }
            Queue(queue).ring(indices.end - 1);
            assert_eq!(settled(done), 0);
        }
        let expected =
            [(0, 1..=50), (50, 51..=60), (60, 61..=70)].map(|(index, grids)| (index, grids.collect()));
        assert_eq!(*CALLS.lock().unwrap(), expected);
    });
    let executed = truth.iter().filter_map(|record| match record {
        Record::PacketExecuted(packet) => packet.index,
        _ => None,
    });
    assert_eq!(Vec::from_iter(executed), Vec::from_iter((0..70).filter(|&index| index != 62)));
}

/// Leaves a packet pending, whose handler says when it runs.
fn leave_work_pending(program: &Program) {
    unsafe extern "C" fn handler(_: i64, _: *mut c_void) -> bool {
        eprint!("H");
        false
    }
    let done = signal(1);
    ok(unsafe { hsa_amd_signal_async_handler(done, EQUAL, 0, Some(handler), null_mut()) });
    program.queue().submit(barrier(done));
}

#[test]
fn pending_work_completes_and_its_handler_runs_during_a_shutdown() {
    let logged = ["complete-at-exit: pending work completes as the program ends"];
    let truth = assert_injects("kind = 'complete-at-exit'", &Fault::CompleteAtExit {}, &logged, || {
        leave_work_pending(&Program::start());
    });
    assert!(truth.iter().any(|record| matches!(record, Record::PacketExecuted(_))));
}

#[test]
fn the_seed_picks_the_step_of_an_exit_handler_at_which_work_completes() {
    extern "C" fn clean_up() {
        for _ in 0..4 {
            eprint!(".");
            now();
        }
    }
    let story = |seed| {
        let run = Run::of(&table("kind = 'complete-at-exit'"), None, seed, || {
            unsafe { libc::atexit(clean_up) };
            leave_work_pending(&std::mem::ManuallyDrop::new(Program::start()));
        });
        run.ended.passed()
    };
    let stories = std::collections::BTreeSet::from_iter((0..16).map(story));
    assert!(
        stories.iter().all(|story| story.replacen('H', "", 1) == "...." && story.len() == 5),
        "{stories:?}"
    );
    assert!(stories.len() >= 3 && stories.contains("H....") && stories.contains("....H"), "{stories:?}");
}

#[test]
fn a_fault_that_never_fired_is_named_once_and_the_ground_truth_keeps_the_configuration() {
    let text = table("kind = 'endless-kernel', kernel = 'dad'") + &table("kind = 'memory-fault', nth = 4");
    let run = Run::of(&text, Some("faults.toml"), 0, || {
        let program = Program::start();
        assert_eq!(three_kernels(&program, program.queue()), [0; 3]);
    });
    let Record::Machine(machine) = &run.truth[0] else { panic!("{:?}", run.truth[0]) };
    let settings = ["HSALAB_CLOCK=virtual".to_owned(), format!("HSALAB_CONFIG=\n{}", text.trim())];
    assert_eq!(machine.settings[1..], settings.map(Name::from));
    assert_eq!(
        Vec::from_iter(run.ended.passed().lines().filter(|line| line.contains("never fired"))),
        [
            r#"hsalab: fault 1 never fired (kind = "endless-kernel", kernel = "dad")"#,
            r#"hsalab: fault 2 never fired (kind = "memory-fault", kernel = "*", nth = "4"); it had 3 to choose from"#,
        ]
    );
}
