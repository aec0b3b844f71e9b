//! Memory that HIP builds on virtual memory management and on SVM works, is checked, and is traced.

use crate::hip_trace::{Runtime, Traced};
use crate::sandbox::{HSALAB, Ran, Sandbox};
use crate::toolchain::Toolchain::{self, Hip5, Hip6, Hip7, Hip64};

fn run(toolchain: Toolchain, source: &str, options: &[&str], case: &[&str]) -> Ran {
    let (sandbox, program) = (Sandbox::new(), toolchain.build(source));
    Ran::of(sandbox.command("timeout").args(["60", HSALAB, "run"]).args(options).arg(program).args(case))
}

/// A case must stop at a memory fault whose message has these phrases.
#[track_caller]
fn assert_faults(toolchain: Toolchain, source: &str, case: &str, phrases: [&str; 2]) {
    let ran = run(toolchain, source, &[], &[case]);
    let report = ran.stderr.lines().find(|line| line.contains("memory access fault")).unwrap_or_default();
    assert!(ran.code != Some(0) && phrases.iter().all(|phrase| report.contains(phrase)), "{case}\n{ran}");
}

#[test]
fn pools_graph_allocations_and_mappings_hold_their_data() {
    for (toolchain, gpu, rocm) in [(Hip6, "mi210", "6.3"), (Hip64, "mi300x", "6.4"), (Hip7, "mi300x", "7.2")]
    {
        let ran = run(toolchain, "virtual_memory.hip", &["--gpu", gpu, "--gpus", "2", "--rocm", rocm], &[]);
        assert!(ran.stderr.is_empty() && ran.stdout.ends_with("\n4 of 4 right\n"), "{toolchain:?}\n{ran}");
    }
}

#[test]
fn a_kernel_faults_outside_the_mappings_and_beyond_its_permission() {
    for (case, phrases) in [
        ("bad-never-mapped", ["offset 4194304 of address range 1", "where nothing is mapped"]),
        ("bad-overrun", ["a 4-byte read", "just past the end of mapping 1"]),
        ("bad-unmapped", ["freed memory: mapping 1", "unmapped by hsa_amd_vmem_unmap"]),
        ("bad-no-access", ["a 4-byte read", "to which GPU node 1 has no access"]),
        ("bad-read-only", ["a 4-byte write", "which GPU node 1 may only read"]),
    ] {
        assert_faults(Hip7, "virtual_memory.hip", case, phrases);
    }
}

#[test]
fn a_trace_of_mapped_memory_passes_its_check_and_replays() {
    for (toolchain, rocm) in [(Hip64, "6.4"), (Hip7, "7.2")] {
        let arguments = ["--rocm", rocm, "--seed", "3", &toolchain.build("virtual_memory.hip")];
        let [first, second] = [(); 2].map(|()| {
            let traced = Traced::of(&Sandbox::new(), Runtime::MockWithKernels, &arguments);
            Vec::from_iter(traced.dispatches().map(|dispatch| dispatch.work.span))
        });
        assert!(!first.is_empty() && first == second, "{first:?}\n{second:?}");
    }
}

#[test]
fn managed_memory_takes_advice_and_prefetches_and_its_trace_passes_the_check() {
    for toolchain in [Hip5, Hip6, Hip64, Hip7] {
        let ran = run(toolchain, "managed.hip", &["--gpus", "2"], &[]);
        assert!(ran.stderr.is_empty() && ran.stdout.ends_with("\n4 of 4 right\n"), "{toolchain:?}\n{ran}");
    }
    Traced::of(&Sandbox::new(), Runtime::MockWithKernels, &["--gpus", "2", &Hip7.build("managed.hip")]);
}

#[test]
fn a_kernel_faults_past_the_end_of_managed_memory_and_once_it_is_freed() {
    for toolchain in [Hip6, Hip7] {
        assert_faults(
            toolchain,
            "managed.hip",
            "bad-overrun",
            ["a 4-byte read", "just past the end of the SVM range of 4000 bytes"],
        );
        assert_faults(toolchain, "managed.hip", "bad-freed", ["a 4-byte read", "freed memory"]);
    }
}
