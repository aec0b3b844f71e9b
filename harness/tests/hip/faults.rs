//! Kernels that go wrong are stopped and named.

use std::fs;

use hsalab::Folder;
use hsalab_formats::truth::{self, Record};

use crate::sandbox::{HSALAB, Ran, Sandbox};
use crate::toolchain::Toolchain::{self, Hip6};

struct Failure {
    ran: Ran,
    /// The names of the kernel errors in the ground truth.
    errors: Vec<String>,
}

impl Failure {
    #[track_caller]
    fn of(toolchain: Toolchain, options: &[&str], case: &str) -> Self {
        Self::in_sandbox(&Sandbox::new(), &[], toolchain, options, case)
    }

    #[track_caller]
    fn in_sandbox(
        sandbox: &Sandbox,
        variables: &[(&str, &str)],
        toolchain: Toolchain,
        options: &[&str],
        case: &str,
    ) -> Self {
        let mut command = sandbox.command("timeout");
        command.args(["60", HSALAB, "run", "-o", "out"]).args(options).envs(variables.iter().copied());
        let ran = Ran::of(command.args([&toolchain.build("faulty.hip"), case]));
        assert!(!matches!(ran.code, Some(0 | 124)) && !ran.stdout.contains(" right\n"), "{ran}");
        let folder = Folder::open(sandbox.path("out")).unwrap();
        let truth = truth::Reader::open(folder.truth_files().unwrap()[0]).unwrap().map_while(Result::ok);
        let name = |record| match record {
            Record::KernelError(error) => Some(error.name.to_string()),
            _ => None,
        };
        Self { ran, errors: truth.filter_map(name).collect() }
    }

    /// One line of stderr has all these phrases, and the ground truth has this error alone.
    #[track_caller]
    fn is(&self, error: &str, phrases: &[&str]) {
        let has_all = |line: &str| phrases.iter().all(|phrase| line.contains(phrase));
        assert!(self.ran.stderr.lines().any(has_all), "no line has {phrases:?}\n{}", self.ran);
        assert_eq!(self.errors, [error]);
    }
}

#[test]
fn a_write_past_a_buffer_names_the_kernel_the_workgroup_the_lane_and_the_allocation() {
    for toolchain in Toolchain::HIP {
        Failure::of(toolchain, &[], "write-past").is(
            "memory-fault",
            &[
                "hsalab: memory access fault by GPU node ",
                "kernel fill(float*, unsigned int) (packet ",
                "a 4-byte write at 0x",
                "fa0, in workgroup (3, 0, 0), work-item (232, 0, 0), lane 40, at global_store_dword",
                "just past the end of allocation ",
                " of 4000 bytes",
            ],
        );
    }
}

#[test]
fn one_byte_too_many_is_caught_even_as_a_release_that_rounds_sizes_up() {
    for rocm in ["5.2", "7.2"] {
        Failure::of(Toolchain::Hip5, &["--rocm", rocm], "write-one-byte-past")
            .is("memory-fault", &["a 1-byte write at 0x", "3e9, ", "just past the end of allocation "]);
    }
}

#[test]
fn a_read_of_freed_memory_names_the_call_that_freed_it() {
    for toolchain in Toolchain::HIP {
        Failure::of(toolchain, &[], "read-freed").is(
            "memory-fault",
            &["kernel copy_one(", "a 4-byte read", "freed memory: ", "freed by hsa_amd_memory_pool_free"],
        );
    }
}

#[test]
fn other_wild_accesses_say_what_lies_at_their_address() {
    for (case, place) in [
        ("read-past", "4 bytes past the end of allocation "),
        ("read-null", "a null pointer"),
        ("write-host", "nor host memory that is locked"),
        ("read-peer", "has no access"),
    ] {
        Failure::of(Hip6, &["--gpu", "mi300x", "--gpus", "2"], case).is("memory-fault", &[place]);
    }
}

#[test]
fn a_failed_assert_prints_its_text_and_stops_the_queue_with_an_exception() {
    for toolchain in Toolchain::HIP {
        let failure = Failure::of(toolchain, &[], "assert");
        failure.is("trap", &["kernel insist(int)", "a trap", "HSA_STATUS_ERROR_EXCEPTION"]);
        let Ran { stdout, stderr, .. } = &failure.ran;
        assert!(format!("{stdout}{stderr}").contains("`value == 42' failed"), "{}", failure.ran);
    }
}

#[test]
fn an_unknown_instruction_names_the_kernel_and_suggests_skipping() {
    Failure::of(Hip6, &[], "unknown-instruction")
        .is("unsupported", &["kernel undefined_opcode()", "bfff0000", "--kernels skip"]);
}

#[test]
fn an_endless_kernel_ends_at_the_limit_of_the_configuration_or_of_the_variable() {
    for (variables, limit) in [(&[][..], "300000"), (&[("HSALAB_INSTRUCTION_LIMIT", "1e5")], "100000")] {
        let sandbox = Sandbox::new();
        fs::write(sandbox.path("limit.toml"), "[kernels]\ninstruction-limit = 300_000").unwrap();
        Failure::in_sandbox(&sandbox, variables, Hip6, &["--config", "limit.toml"], "endless").is(
            "instruction-limit",
            &["kernel count_for_ever(", &format!("after {limit} instructions"), "HSALAB_INSTRUCTION_LIMIT"],
        );
    }
}

#[test]
fn with_relaxed_checks_later_kernels_run_and_each_fault_is_shown_once_and_counted() {
    let said = |response: &str| {
        let sandbox = Sandbox::new();
        let config = format!("[kernels]\ninstruction-limit = 1e5\n[kernels.checks]\nall = '{response}'");
        fs::write(sandbox.path("checks.toml"), config).unwrap();
        let ran = sandbox.hsalab(&["run", "--config", "checks.toml", &Hip6.build("faulty.hip"), "all-kinds"]);
        assert!(ran.code == Some(0) && ran.stdout.ends_with("all-kinds ok\n1 of 1 right\n"), "{ran}");
        Vec::from_iter(ran.stderr.lines().filter_map(|line| line.strip_prefix("hsalab: ")).map(String::from))
    };
    assert_eq!(said("allow"), [""; 0]);
    let said = said("warn");
    assert_eq!(said.len(), 10, "{said:#?}");
    let checks = ["memory-fault", "misaligned-atomic", "trap", "unsupported", "instruction-limit"];
    for (check, (warning, count)) in checks.into_iter().zip(said.iter().zip(&said[5..])) {
        assert!(warning.starts_with(&format!("warning[{check}]: kernel ")), "{warning}");
        assert_eq!(
            warning.ends_with("the kernel ends there, and its queue goes on"),
            check != "memory-fault"
        );
        assert_eq!(*count, format!("{check} was found 3 times, of which 1 was shown"));
    }
}

#[test]
fn a_kernel_that_waits_for_what_never_comes_is_a_deadlock_on_either_clock() {
    for clock in ["virtual", "host"] {
        let Failure { ran, errors } = Failure::of(Hip6, &["--clock", clock], "stuck");
        let cause = "(kernel await_word(unsigned int volatile*)) spins on memory that nothing changes";
        assert!(ran.code == Some(3) && ran.stderr.contains(cause) && errors.is_empty(), "{ran}");
    }
}
