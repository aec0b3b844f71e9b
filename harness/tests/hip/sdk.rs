//! A profiler on our rocprofiler-sdk sees real HIP's calls, streams, markers and work, on the mock and the real runtime.

use crate::hip_trace::{Runtime, Traced};
use crate::sandbox::Sandbox;
use crate::sdk_log::{self, Line, REQUESTED};
use crate::toolchain::Toolchain;

const LOGGER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/programs/sdk_logger.c");

const STACKS: [(Toolchain, Runtime); 3] = [
    (Toolchain::Hip7, Runtime::Mock),
    (Toolchain::Hip7, Runtime::Rocr("7.2.4")),
    (Toolchain::Hip64, Runtime::Mock),
];

/// Runs a program under the logger, beside our own tracer.
fn profile(runtime: Runtime, program: &str, plan: &str) -> (Traced, Vec<Line>) {
    let sandbox = Sandbox::new();
    sandbox.compile("liblogger.so", &[LOGGER, "-shared", "-fPIC"]);
    let plan = format!("SDK_PLAN={plan}");
    let traced = Traced::of(&sandbox, runtime, &["--tool", "liblogger.so", "--", "env", &plan, program]);
    (traced, sdk_log::read(&sandbox.path("")))
}

fn the<'a>(log: &'a [Line], what: &str, operation: &str) -> &'a Line {
    let found = log.iter().find(|line| line.what == what && line.operation == operation);
    found.unwrap_or_else(|| panic!("no {what} of {operation} in {log:#?}"))
}

#[test]
fn calls_have_their_arguments_in_callbacks_and_in_extended_records() {
    for (toolchain, runtime) in STACKS {
        let plan =
            "context;arguments;callback HIP_RUNTIME_API;callback HIP_COMPILER_API;buffer HIP_RUNTIME_API_EXT";
        let (traced, log) = profile(runtime, &toolchain.build("arguments.hip"), plan);
        let [device, host, stream] = Vec::from_iter(traced.ran.stdout.split_whitespace()).try_into().unwrap();
        for what in ["enter", "exit", "record"] {
            let arguments = |operation| &the(&log, what, operation).details;
            // The first call starts HIP, and comes through its hook.
            assert!(arguments("hipMalloc").ends_with(" size=4194304"));
            assert_eq!(
                arguments("hipMemset3D"),
                "pitchedDevPtr={32 bytes} value=0 extent={depth=2, height=4, width=256}"
            );
            assert!(
                arguments("hipLaunchKernel").contains("numBlocks={z=1, y=1, x=4} dimBlocks={z=1, y=1, x=64}")
            );
            assert_eq!(
                *arguments("hipMemcpyAsync"),
                format!("dst={host} src={device} sizeBytes=4194304 kind=DeviceToHost stream={stream}")
            );
            assert_eq!(*arguments("hipStreamQuery_spt"), format!("stream={stream}"));
        }
        assert_eq!(the(&log, "exit", "hipStreamCreate").details, format!("stream={stream}"));
        assert!(
            the(&log, "enter", "__hipPushCallConfiguration")
                .details
                .ends_with(&format!("sharedMem=0 stream={stream}"))
        );
    }
}

#[test]
fn work_has_had_its_last_callback_when_the_program_has_synchronised() {
    for (toolchain, runtime) in STACKS {
        let plan = "context;callback KERNEL_DISPATCH;callback MEMORY_COPY;callback HIP_RUNTIME_API hipStreamQuery_spt";
        let (_, log) = profile(runtime, &toolchain.build("arguments.hip"), plan);
        let before = Vec::from_iter(log.iter().take_while(|line| line.operation != "hipStreamQuery_spt"));
        let count = |what, kind| before.iter().filter(|line| line.what == what && line.kind == kind).count();
        assert!(before.len() < log.len() && count("enter", "KERNEL_DISPATCH") >= 4, "{log:#?}");
        assert_eq!(count("none", "KERNEL_DISPATCH"), count("enter", "KERNEL_DISPATCH"), "{log:#?}");
        assert_eq!(count("exit", "MEMORY_COPY"), count("enter", "MEMORY_COPY"), "{log:#?}");
    }
}

#[test]
fn work_has_the_id_of_its_hip_call_and_the_times_that_our_trace_has() {
    for (toolchain, runtime) in STACKS {
        let plan = "context;request;callback CODE_OBJECT;callback HIP_STREAM;buffer HIP_RUNTIME_API;buffer KERNEL_DISPATCH;\
                    buffer MEMORY_COPY;buffer MEMORY_ALLOCATION;buffer RUNTIME_INITIALIZATION";
        let (traced, log) = profile(runtime, &toolchain.build("arguments.hip"), plan);
        let [device, host, stream] = Vec::from_iter(traced.ran.stdout.split_whitespace()).try_into().unwrap();
        let caused_by = |call| {
            let id = the(&log, "record", call).id;
            Vec::from_iter(
                log.iter().filter(|line| line.id == id && line.what == "record" && line.operation != call),
            )
        };
        let kernels = |call| {
            Vec::from_iter(
                caused_by(call).into_iter().filter(|work| work.details.starts_with("_Z9incrementPi.kd ")),
            )
        };
        let (launched, replayed) = (kernels("hipLaunchKernel"), kernels("hipGraphLaunch"));
        let grids = |kernels: &[&Line]| {
            Vec::from_iter(kernels.iter().map(|it| [it.detail(4), it.detail(5)].join("/")))
        };
        assert_eq!(
            (grids(&launched), grids(&replayed)),
            (vec!["256/64".to_owned()], vec!["64/32".to_owned(); 3])
        );
        let in_trace = Vec::from_iter(
            traced
                .records
                .iter()
                .filter_map(|record| record.work())
                .map(|work| (work.span.start.0, work.span.end.0)),
        );
        for kernel in launched.iter().chain(&replayed) {
            assert_eq!(kernel.external, REQUESTED + kernel.id);
            assert!(in_trace.contains(&(kernel.start, kernel.end)), "{kernel:?}");
        }
        let copy = the(&log, "record", "MEMORY_COPY_DEVICE_TO_HOST");
        assert_eq!(
            (copy.id, &copy.details),
            (the(&log, "record", "hipMemcpyAsync").id, &format!("4194304 {device} {host}"))
        );
        assert!(
            caused_by("hipMalloc").iter().any(|block| block.details == format!("4194304 {device}")),
            "{log:#?}"
        );
        for (what, operation) in
            [("none", "HIP_STREAM_CREATE"), ("none", "HIP_STREAM_DESTROY"), ("enter", "HIP_STREAM_SET")]
        {
            assert_eq!(the(&log, what, operation).details, format!("1 {stream}"));
        }
        assert_eq!(
            the(&log, "record", "RUNTIME_INITIALIZATION_HIP").details,
            if toolchain == Toolchain::Hip7 { "70200 0" } else { "60400 0" }
        );

        let symbol = log.iter().find(|line| line.details.ends_with(" _Z9incrementPi.kd")).unwrap();
        let object = log
            .iter()
            .find(|line| line.operation == "CODE_OBJECT_LOAD" && line.detail(0) == symbol.detail(0))
            .unwrap();
        let is_inside = |address| (object.start..object.end).contains(&address);
        assert!(
            is_inside(symbol.start)
                && is_inside(symbol.end)
                && symbol.end % 256 == 0
                && symbol.end != symbol.start,
            "{symbol:?}"
        );
    }
}

#[test]
fn markers_reach_the_profiler_our_trace_and_the_programs_own_library() {
    let program = Toolchain::Hip7.build_with("markers.hip", &["-lroctx64"]);
    let (traced, log) = profile(Runtime::Mock, &program, "context;arguments;callback MARKER_CORE_RANGE_API");
    assert_eq!(traced.ran.stdout, "levels 2, range 1, unbalanced -1\n");
    let ended =
        log.iter().filter(|line| line.what == "exit").map(|line| line.details.trim_start_matches("message="));
    assert_eq!(Vec::from_iter(ended), ["filled", "first", "filled", "second", "all steps", "main"]);
    assert_eq!(
        traced
            .records
            .iter()
            .filter(|record| matches!(record, hsalab_formats::trace::Record::Marker(_)))
            .count(),
        6
    );
}
