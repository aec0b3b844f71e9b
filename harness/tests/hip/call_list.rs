//! The ground truth cannot see HIP calls, so traces are judged against a list that the program keeps of its own.

use std::collections::BTreeMap;
use std::fs;

use hsalab_formats::trace::Record;

use crate::hip_trace::{Runtime, Traced, compile};
use crate::sandbox::{Ran, Sandbox};
use crate::toolchain::Toolchain::{self, Hip5, Hip6, Hip7, Hip60, Hip61, Hip64};

/// The beginnings of the names of those that return no `hipError_t`, and are not traced.
const NOT_CALLS: [&str; 5] =
    ["__hipRegister", "__hipUnregister", "hipGetErrorName", "hipGetErrorString", "hipCreateChannelDesc"];

const UNREPORTED_BY_5_2: [&str; 3] = ["hipDriverGetVersion", "hipGetDeviceCount", "hipRuntimeGetVersion"];

/// Each thread's functions and results, in order.
type Calls = BTreeMap<u32, Vec<(String, u64)>>;

/// Traces a program, whose HIP calls must be exactly those of its own list, and all of whose work must lead to one.
fn judge(toolchain: Toolchain, runtime: Runtime, options: &[&str], command: &[&str]) -> Traced {
    judge_with(toolchain, runtime, options, command, "")
}

/// The same with another library preloaded.
pub(crate) fn judge_with(
    toolchain: Toolchain,
    runtime: Runtime,
    options: &[&str],
    command: &[&str],
    library: &str,
) -> Traced {
    let sandbox = Sandbox::new();
    let imports = Ran::of(sandbox.command("nm").args(["-Du", "--format=just-symbols", command[0]])).success();
    // One without a version is weak, and this release lacks it.
    let names = imports.lines().filter_map(|symbol| Some(symbol.split_once('@')?.0));
    let is_traced = |name: &&str| {
        name.trim_start_matches('_').starts_with("hip")
            && !NOT_CALLS.iter().any(|other| name.starts_with(other))
            && !(toolchain == Hip5 && UNREPORTED_BY_5_2.contains(name))
    };
    let functions = String::from_iter(names.filter(is_traced).map(|name| format!("LIST({name}) ")));
    compile(&sandbox, "call_list.c", "list.so", &["-shared", "-fPIC", &format!("-DFUNCTIONS={functions}")]);
    let preload = ["sh", "-c", r#"LD_PRELOAD="$LD_PRELOAD ./list.so $0" exec "$@""#, library];
    let traced = Traced::of(&sandbox, runtime, &[options, &preload, command].concat());

    let mut listed = Calls::new();
    for line in fs::read_to_string(sandbox.path("calls.list")).unwrap().lines() {
        let [thread, name, result] = line.split(' ').collect::<Vec<_>>()[..] else { panic!("{line}") };
        let call = (name.trim_end_matches("_spt").to_owned(), result.parse().unwrap());
        listed.entry(thread.parse().unwrap()).or_default().push(call);
    }
    let recorded = outermost_calls(&traced);
    let context = format!("{toolchain:?} {runtime:?} {command:?}");
    assert_eq!(Vec::from_iter(recorded.keys()), Vec::from_iter(listed.keys()), "{context}");
    for (recorded, listed) in recorded.values().zip(listed.values()) {
        let same = recorded.iter().zip(listed).take_while(|(one, other)| one == other).count();
        assert_eq!(recorded.get(same), listed.get(same), "call {same} of {context}");
    }
    for record in traced.records.iter().filter(|record| !matches!(record, Record::Barrier(_))) {
        if let Some(work) = record.work() {
            let named = traced.details_if_any(traced.cause(work)).and_then(|details| details.stream);
            assert!(
                work.stream.is_some() && named.is_none_or(|_| named == work.stream),
                "{record:?} of {context}"
            );
        }
    }
    traced
}

fn outermost_calls(traced: &Traced) -> Calls {
    let mut calls = Calls::new();
    for call in traced.hip_calls().filter(|call| call.parent.is_none()) {
        calls.entry(call.thread.0).or_default().push((traced.name(call), call.result));
    }
    calls
}

/// Judges the two client programs, which must get all their cases right.
fn judge_clients_on_the_mock(toolchain: Toolchain, runtime_gpu: &str, kernels_gpu: &str) {
    for (source, gpu, cases) in [("runtime.hip", runtime_gpu, 13), ("kernels.hip", kernels_gpu, 15)] {
        let options = ["--gpu", gpu, "--gpus", "2"];
        let traced = judge(toolchain, Runtime::MockWithKernels, &options, &[&toolchain.build(source)]);
        assert!(traced.ran.stdout.ends_with(&format!("\n{cases} of {cases} right\n")), "{}", traced.ran);
        assert!(traced.dispatches().count() >= cases);
    }
}

/// The stand-in executes no kernel, so the programs find wrong results, and exit with 1.
fn judge_clients_over_the_stand_in(toolchain: Toolchain, rocr: &'static str) {
    for source in ["runtime.hip", "kernels.hip"] {
        let traced = judge(toolchain, Runtime::RocrWithWrongResults(rocr), &[], &[&toolchain.build(source)]);
        assert!(
            traced.ran.stdout.ends_with(" right\n") && traced.dispatches().count() > 10,
            "{}",
            traced.ran
        );
    }
}

#[test]
fn the_clients_calls_are_traced_with_their_results_on_hip_5_2_and_6_3() {
    for toolchain in [Hip5, Hip6] {
        judge(toolchain, Runtime::MockWithKernels, &["--gpus", "2"], &[&toolchain.build("runtime.hip")]);
    }
}

#[test]
fn the_clients_calls_are_traced_with_their_results_on_hip_6_4() {
    judge_clients_on_the_mock(Hip64, "mi300x", "mi210");
    judge_clients_over_the_stand_in(Hip64, "6.4.3");
}

#[test]
fn the_clients_calls_are_traced_with_their_results_on_hip_7_2() {
    judge_clients_on_the_mock(Hip7, "mi210", "mi300x");
    judge_clients_over_the_stand_in(Hip7, "7.2.4");
}

/// The program prints what each query of the last error gives.
fn judge_errors(toolchain: Toolchain) {
    let command = [&toolchain.build("traced.hip"), "errors"];
    let untraced = Sandbox::new().hsalab(&[&["run"][..], &command].concat()).success();
    assert!(untraced.starts_with("hipErrorInvalidDevice\nhipSuccess\n"), "{untraced}");
    assert_eq!(judge(toolchain, Runtime::Mock, &[], &command).ran.stdout, untraced, "{toolchain:?}");
}

#[test]
fn failures_and_later_successes_are_recorded_and_the_last_error_is_as_untraced() {
    [Hip5, Hip6, Hip64, Hip7].into_iter().for_each(judge_errors);
}

#[test]
#[ignore = "`older-releases` installs HIP 6.0 and 6.1, and runs it"]
fn older_releases_are_traced_like_the_others() {
    for toolchain in [Hip60, Hip61] {
        judge_clients_on_the_mock(toolchain, "mi210", "mi210");
        judge_errors(toolchain);
        crate::streams::judge_identities(toolchain);
    }
}
