//! Each of HIP's copies is recorded between the owners of its memory, whether an engine or a kernel makes it.

use hsalab_formats::trace::{AgentKind, Copy, Record};

use crate::hip_trace::{Runtime, Traced};
use crate::sandbox::Sandbox;
use crate::toolchain::Toolchain::{Hip5, Hip6, Hip7};

/// The trace's copies in the order of their submission, each also as the program prints it.
fn copies(traced: &Traced) -> Vec<(String, Copy)> {
    let agents = traced.records.iter().filter_map(|record| match record {
        Record::Agent(agent) if agent.kind == AgentKind::Gpu => Some(agent.id),
        _ => None,
    });
    let gpus = Vec::from_iter(agents);
    let name =
        |end| gpus.iter().position(|&gpu| gpu == end).map_or("host".into(), |index| format!("gpu{index}"));
    let mut copies = Vec::from_iter(traced.records.iter().filter_map(|record| match record {
        Record::Copy(copy) => {
            Some((format!("{} {} {}", name(copy.source), name(copy.destination), copy.bytes), *copy))
        }
        _ => None,
    }));
    copies.sort_by_key(|(_, copy)| copy.work.id);
    copies
}

#[test]
fn tracing_copies_alone_gives_each_with_its_bytes_and_ends() {
    for (toolchain, runtime, machine) in [
        (Hip6, Runtime::Mock, &["--gpus", "2", "--gpu", "mi210"][..]),
        (Hip6, Runtime::Mock, &["--gpus", "2", "--gpu", "mi300x"]),
        (Hip7, Runtime::Mock, &["--gpus", "2", "--gpu", "mi210"]),
        (Hip7, Runtime::Mock, &["--gpus", "2", "--gpu", "mi300x"]),
        (Hip6, Runtime::RocrWithTwoGpus("6.3.3"), &[]),
        (Hip7, Runtime::RocrWithTwoGpus("7.2.4"), &[]),
    ] {
        let program = toolchain.build("copies.hip");
        let traced =
            Traced::of(&Sandbox::new(), runtime, &[machine, &["--memory-copy-trace", &program]].concat());
        let (lines, copies): (Vec<_>, Vec<_>) = copies(&traced).into_iter().unzip();
        assert_eq!(
            lines,
            Vec::from_iter(traced.ran.stdout.lines()),
            "{toolchain:?} on {runtime:?} {machine:?}"
        );
        let by_kernel = copies.iter().filter(|copy| copy.packet.is_some()).count();
        assert!(0 < by_kernel && by_kernel < copies.len(), "{by_kernel} of {} are kernels", copies.len());
    }
}

#[test]
fn a_copy_from_a_peer_takes_the_time_of_the_link_though_hip_7_names_one_gpu_for_both_ends() {
    let sandbox = Sandbox::new();
    let costs = "[costs]\njitter = 0\ncopy = '0ns'\nbandwidth.between-devices = '1GB/s'\n";
    std::fs::write(sandbox.path("costs.toml"), costs).unwrap();
    let options = ["--gpus", "2", "--config", "costs.toml", "--memory-copy-trace", &Hip7.build("copies.hip")];
    let copies = copies(&Traced::of(&sandbox, Runtime::Mock, &options));
    let pulls = copies.iter().filter(|(line, _)| line == "gpu1 gpu0 2097152");
    let nanoseconds = pulls.map(|(_, copy)| copy.work.span.end.0 - copy.work.span.start.0);
    assert_eq!(Vec::from_iter(nanoseconds), [2097152; 2]);
}

#[test]
fn a_built_in_kernel_that_cannot_be_decoded_is_counted_for_those_who_would_have_got_it() {
    for (option, fills) in [("--memory-copy-trace", 0), ("--kernel-trace", 1)] {
        let (sandbox, program) = (Sandbox::new(), Hip5.build("copies.hip"));
        sandbox.hsalab(&["trace", "--mock", "-o", "out", option, &program, "unknown-kernels"]).success();
        let checked = sandbox.hsalab(&["check", "out"]);
        assert_eq!(checked.code, Some(1), "{checked}");
        let naming = |kernel| {
            Vec::from_iter(
                checked.stdout.lines().filter(|line| line.starts_with("blind-spot") && line.contains(kernel)),
            )
        };
        assert!(
            matches!(naming("__amd_rocclr_copyBufferSideways")[..], [line] if line.contains("3 times")),
            "{checked}"
        );
        assert_eq!(naming("__amd_rocclr_fillBufferSideways").len(), fills, "{checked}");
    }
}
