//! HIP's calls are traced and joined to their work, on the mock and on the real runtime.

use std::collections::BTreeMap;

use hsalab_formats::folder::Folder;
use hsalab_formats::trace::{Call, CallDetails, Catalogue, Direction, Domain, Reader, Record, Work};
use hsalab_formats::{CorrelationId, Handle};

use crate::sandbox::{HSALAB, Ran, Sandbox};
use crate::toolchain::Toolchain;

pub(crate) const TESTS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests");

const NULL_STREAM: Option<Handle> = Some(Handle(0));

#[derive(Clone, Copy, Debug)]
pub(crate) enum Runtime {
    /// Kernels only take time.
    Mock,
    MockWithKernels,
    Rocr(&'static str),
    /// The stand-in executes no kernel, so a program that checks their results exits with 1.
    RocrWithWrongResults(&'static str),
    RocrWithTwoGpus(&'static str),
}

/// HIP 5.2 aborts on a newer ROCr than its own, traced or not.
pub(crate) const STACKS: [(Toolchain, Runtime); 4] = [
    (Toolchain::Hip5, Runtime::Mock),
    (Toolchain::Hip6, Runtime::Mock),
    (Toolchain::Hip5, Runtime::Rocr("5.2.3")),
    (Toolchain::Hip6, Runtime::Rocr("6.3.3")),
];

/// A trace that has passed `hsalab check`.
pub(crate) struct Traced {
    pub(crate) ran: Ran,
    pub(crate) records: Vec<Record>,
    pub(crate) catalogue: Catalogue,
    pub(crate) calls: BTreeMap<CorrelationId, Call>,
}

impl Traced {
    fn case((toolchain, runtime): (Toolchain, Runtime), options: &[&str], case: &str) -> Self {
        Self::of(&Sandbox::new(), runtime, &[options, &[&toolchain.build("traced.hip"), case]].concat())
    }

    pub(crate) fn of(sandbox: &Sandbox, runtime: Runtime, arguments: &[&str]) -> Self {
        let on_rocr = format!("{TESTS}/stand-in/on-rocr");
        let tracing: &[&str] = match runtime {
            Runtime::Mock => &[HSALAB, "trace", "--mock", "--kernels", "skip"],
            Runtime::MockWithKernels => &[HSALAB, "trace", "--mock"],
            Runtime::Rocr(version) | Runtime::RocrWithWrongResults(version) => {
                &[&on_rocr, version, HSALAB, "trace"]
            }
            Runtime::RocrWithTwoGpus(version) => &[&on_rocr, "--gpus", "2", version, HSALAB, "trace"],
        };
        let ran =
            Ran::of(sandbox.command("timeout").arg("60").args(tracing).args(["-o", "out"]).args(arguments));
        assert_eq!(ran.code, Some(matches!(runtime, Runtime::RocrWithWrongResults(_)).into()), "{ran}");
        sandbox.hsalab(&["check", "out"]).success();
        let folder = Folder::open(sandbox.path("out")).unwrap();
        let mut reader = Reader::open(folder.trace_files().unwrap()[0]).unwrap();
        let records: Vec<_> = reader.by_ref().map(Result::unwrap).collect();
        let calls = records.iter().filter_map(|record| match record {
            Record::Call(call) => Some((call.id, *call)),
            _ => None,
        });
        Self { ran, calls: calls.collect(), records, catalogue: reader.into_catalogue() }
    }

    /// The streams that the program printed.
    pub(crate) fn streams(&self) -> Vec<Option<Handle>> {
        let with_handle = |handle| self.catalogue.streams().find(|stream| stream.handle == Some(handle));
        let ids = self.ran.stdout.lines().map(|line| with_handle(Handle(line.parse().unwrap())).unwrap().id);
        ids.map(Some).collect()
    }

    pub(crate) fn name(&self, call: &Call) -> String {
        self.catalogue.operation_name(call.operation).to_string()
    }

    pub(crate) fn kernel_name(&self, dispatch: &hsalab_formats::trace::Dispatch) -> String {
        self.catalogue.kernel_name(dispatch.kernel).to_string()
    }

    fn is_hip(&self, call: &Call) -> bool {
        self.catalogue.operation(call.operation).unwrap().domain == Domain::Hip
    }

    pub(crate) fn hip_calls(&self) -> impl Iterator<Item = &Call> {
        self.calls.values().filter(|call| self.is_hip(call))
    }

    /// The HIP call that some work's chain of parents leads to.
    pub(crate) fn cause(&self, work: &Work) -> &Call {
        let recorded = |id: Option<CorrelationId>| self.calls.get(&id?);
        let mut chain = std::iter::successors(recorded(work.parent), |call| recorded(call.parent));
        chain.find(|call| self.is_hip(call)).unwrap_or_else(|| panic!("{work:?} leads to no HIP call"))
    }

    pub(crate) fn details(&self, call: &Call) -> &CallDetails {
        self.details_if_any(call).unwrap()
    }

    pub(crate) fn details_if_any(&self, call: &Call) -> Option<&CallDetails> {
        self.records.iter().find_map(|record| match record {
            Record::CallDetails(details) if details.call == call.id => Some(details),
            _ => None,
        })
    }

    pub(crate) fn dispatches(&self) -> impl Iterator<Item = &hsalab_formats::trace::Dispatch> {
        self.records.iter().filter_map(|record| match record {
            Record::Dispatch(dispatch) => Some(dispatch),
            _ => None,
        })
    }
}

#[test]
fn every_kernel_names_its_launch_and_stream_whatever_else_is_recorded() {
    let selections: [&[&str]; 3] =
        [&[], &["--hip-trace", "--kernel-trace"], &["--only", "hipLaunch*,kernel_dispatch"]];
    for (stack, options) in STACKS.into_iter().zip(selections.into_iter().cycle()) {
        let traced = Traced::case(stack, options, "launches");
        let mut seen = Vec::new();
        for dispatch in traced.dispatches() {
            let call = traced.cause(&dispatch.work);
            assert_eq!((traced.name(call).as_str(), call.thread), ("hipLaunchKernel", dispatch.work.thread));
            let details = traced.details(call);
            assert_eq!((details.kernel, details.stream), (Some(dispatch.kernel), dispatch.work.stream));
            seen.push((dispatch.grid[0] / 64, dispatch.work.stream));
        }
        seen.sort();
        let streams = traced.streams();
        assert_eq!(seen, [(2, NULL_STREAM), (3, streams[0]), (4, streams[1])], "{stack:?}");
    }
}

#[test]
fn each_thread_has_its_own_per_thread_stream_and_the_legacy_stream_is_null() {
    for toolchain in Toolchain::HIP {
        let traced = Traced::case((toolchain, Runtime::Mock), &[], "special-streams");
        let mut kernels = BTreeMap::<_, u32>::new();
        for dispatch in traced.dispatches() {
            assert_eq!(traced.details(traced.cause(&dispatch.work)).stream, dispatch.work.stream);
            *kernels.entry(dispatch.work.stream).or_default() += 1;
        }
        assert_eq!(kernels.remove(&NULL_STREAM), Some(1), "{toolchain:?}");
        assert_eq!(Vec::from_iter(kernels.into_values()), [2, 2], "{toolchain:?}");
    }
}

#[test]
fn eight_replays_of_64_kernels_give_512_records() {
    for stack in STACKS {
        let traced = Traced::case(stack, &[], "graph");
        let mut by_launch = BTreeMap::<_, u32>::new();
        for dispatch in traced.dispatches() {
            let call = traced.cause(&dispatch.work);
            assert_eq!(
                (traced.name(call).as_str(), dispatch.work.stream),
                ("hipGraphLaunch", traced.streams()[0])
            );
            *by_launch.entry(call.id).or_default() += 1;
        }
        assert_eq!(Vec::from_iter(by_launch.into_values()), [64; 8], "{stack:?}");
    }
}

#[test]
fn a_graph_may_be_destroyed_at_once_and_later_calls_are_still_traced() {
    for stack in [(Toolchain::Hip7, Runtime::Rocr("7.2.4")), (Toolchain::Hip6, Runtime::Mock)] {
        let traced = Traced::case(stack, &["--hip-trace", "--kernel-trace"], "short-lived-graphs");
        let count = |name| traced.hip_calls().filter(|call| traced.name(call) == name).count();
        assert_eq!(["hipGraphLaunch", "__hipPushCallConfiguration"].map(count), [40, 1], "{stack:?}");
        assert_eq!(traced.dispatches().count(), 81, "{stack:?}");
    }
}

#[test]
fn a_call_with_a_width_and_a_height_has_the_bytes_of_its_elements() {
    let traced =
        Traced::case((Toolchain::Hip7, Runtime::Mock), &["--only", "hipMalloc*,hipMemset*"], "shapes");
    let bytes = traced.hip_calls().map(|call| traced.details(call).bytes);
    assert_eq!(Vec::from_iter(bytes), [3000, 600, 36, 480].map(Some));
}

#[test]
fn fills_and_copies_have_their_calls_bytes_however_hip_makes_them() {
    for stack in STACKS {
        let traced = Traced::case(stack, &["--except", "hsa_*"], "transfers");
        let mut moved = BTreeMap::new();
        for record in &traced.records {
            let (work, direction, bytes) = match record {
                Record::Memset(fill) => (fill.work, None, fill.bytes),
                Record::Copy(copy) => (copy.work, Some(copy.direction), copy.bytes),
                _ => continue,
            };
            *moved.entry((traced.cause(&work).id, direction, work.stream)).or_insert(0) += bytes;
        }
        let seen = moved.into_iter().map(|((call, direction, stream), bytes)| {
            assert_eq!(traced.details(&traced.calls[&call]).bytes, Some(bytes));
            (traced.name(&traced.calls[&call]), direction, bytes, stream)
        });
        let stream = traced.streams()[0];
        let expected = [
            ("hipMemset", None, 1001, NULL_STREAM),
            ("hipMemsetD32Async", None, 2000, stream),
            ("hipMemset2DAsync", None, 3000, stream),
            ("hipMemcpy", Some(Direction::DeviceToDevice), 4003, NULL_STREAM),
            ("hipMemcpy2DAsync", Some(Direction::DeviceToDevice), 5120, stream),
            ("hipMemcpyAsync", Some(Direction::HostToDevice), 1 << 20, stream),
            ("hipMemcpyAsync", Some(Direction::DeviceToHost), 700, stream),
        ];
        let expected =
            expected.map(|(name, direction, bytes, stream)| (name.to_owned(), direction, bytes, stream));
        assert_eq!(Vec::from_iter(seen), expected, "{stack:?}");
        assert_eq!(traced.dispatches().count(), 0);
    }
}

#[test]
fn calls_are_traced_however_the_program_finds_their_functions() {
    for toolchain in [Toolchain::Hip6, Toolchain::Hip7] {
        // `hipGetProcAddress` opens the library by this name.
        let sandbox = Sandbox::new();
        std::os::unix::fs::symlink(toolchain.library(), sandbox.path("libamdhip64.so")).unwrap();
        let command =
            format!("LD_LIBRARY_PATH=$LD_LIBRARY_PATH:. exec {} indirect", toolchain.build("traced.hip"));
        let traced = Traced::of(&sandbox, Runtime::Mock, &["--only", "hipSetDevice", "sh", "-c", &command]);
        let results = traced.hip_calls().map(|call| traced.catalogue.status(call).unwrap().to_string());
        assert_eq!(
            Vec::from_iter(results),
            ["hipErrorInvalidDevice", "hipSuccess"].repeat(2),
            "{toolchain:?}"
        );
    }
}

#[test]
fn a_launch_has_its_arguments_on_request() {
    for toolchain in [Toolchain::Hip5, Toolchain::Hip6, Toolchain::Hip7] {
        let traced =
            Traced::case((toolchain, Runtime::Mock), &["--args", "--only", "hipLaunchK*"], "launches");
        assert_eq!(traced.calls.len(), 3);
        let arguments = &traced.details(traced.hip_calls().next().unwrap()).arguments;
        let shown = arguments[1..3].iter().map(|each| format!("{}={}", each.name, each.value));
        assert_eq!(Vec::from_iter(shown), ["numBlocks={x=2,y=1,z=1}", "dimBlocks={x=64,y=1,z=1}"]);
    }
}

/// Builds a C file of `programs/` into the sandbox.
pub(crate) fn compile(sandbox: &Sandbox, source: &str, output: &str, flags: &[&str]) {
    sandbox.compile(output, &[&[&*format!("{TESTS}/hip/programs/{source}")], flags].concat());
}

#[test]
fn the_first_call_is_traced_when_hip_is_loaded_after_the_runtime() {
    let sandbox = Sandbox::new();
    compile(&sandbox, "late_hip.c", "late", &["-ldl"]);
    let traced = Traced::of(&sandbox, Runtime::Rocr("5.2.3"), &["--hip-trace", "./late", "libamdhip64.so.5"]);
    assert_eq!(Vec::from_iter(traced.calls.values().map(|call| traced.name(call))), ["hipGetDevice"]);
}

#[test]
fn hip_7_is_traced_when_it_is_opened_late() {
    let sandbox = Sandbox::new();
    let library = Toolchain::Hip7.library();
    let folder = library.parent().unwrap().display();
    let linking =
        format!("-Wl,--dynamic-linker={folder}/ld-linux-x86-64.so.2,--disable-new-dtags,-rpath,{folder}");
    compile(&sandbox, "late_hip.c", "late", &[&linking]);
    let traced = Traced::of(&sandbox, Runtime::Mock, &["--hip-trace", "./late", "libamdhip64.so.7"]);
    assert_eq!(Vec::from_iter(traced.calls.values().map(|call| traced.name(call))), ["hipGetDevice"]);
}

#[test]
fn two_tracers_from_hsa_tools_lib_alone_share_the_hook() {
    let sandbox = Sandbox::new();
    compile(&sandbox, "late_hip.c", "late", &["-ldl"]);
    let copy = r#"cp "$HSA_TOOLS_LIB" one.so && cp one.so other.so && mkdir out"#;
    let copied = sandbox.hsalab(&["trace", "-o", "unused", "sh", "-c", copy]);
    assert!(sandbox.path("out").exists(), "{copied}");
    let mut program = sandbox.command(format!("{TESTS}/stand-in/on-rocr"));
    program.args(["5.2.3", "./late", "libamdhip64.so.5"]);
    Ran::of(program.env("HSA_TOOLS_LIB", "./one.so ./other.so").env("HSALAB_OUTPUT", "out")).success();
    let text = sandbox.hsalab(&["export", "--format", "text", "out"]).success();
    assert_eq!(text.matches(" hipGetDevice status=hipSuccess ").count(), 2, "{text}");
}

#[test]
fn tracing_copies_alone_has_those_that_hip_makes_with_kernels_and_no_other_kernel() {
    for stack in STACKS {
        let moved = |options| {
            let Traced { records, .. } = Traced::case(stack, options, "transfers");
            let mut moved =
                Vec::from_iter(records.iter().filter(|record| record.work().is_some()).map(|record| {
                    match record {
                        Record::Copy(copy) => Some((copy.direction, copy.bytes, copy.packet.is_some())),
                        _ => None,
                    }
                }));
            moved.sort_unstable();
            moved
        };
        let (alone, mut expected) =
            (moved(&["--memory-copy-trace"]), moved(&["--memory-copy-trace", "--kernel-trace"]));
        expected.retain(Option::is_some);
        assert_eq!(alone, expected, "{stack:?}");
        assert!(alone.iter().flatten().any(|&(_, _, by_kernel)| by_kernel), "{stack:?}");
    }
}
