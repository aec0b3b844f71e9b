//! Our rocprofiler-sdk, as a profiler in C meets it. `client.c` checks most of each case itself.

use crate::sandbox::{HSALAB, Ran, Sandbox};

const CLIENT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cli/sdk/client.c");
const LOGGER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/programs/sdk_logger.c");

/// Gives the case's output, and what the library has said.
#[track_caller]
fn run_with(case: &str, options: &[&str], variables: &[(&str, &str)]) -> (String, String) {
    let (sandbox, libraries) = (Sandbox::new(), hsalab::Libraries::unpack().unwrap());
    let folder = format!("-L{}", libraries.sdk_folder().display());
    sandbox.compile_program("client", &[CLIENT, "-pthread", "-lrocprofiler-sdk", &folder]);
    let mut command = sandbox.command(HSALAB);
    let ran = Ran::of(
        command.arg("run").args(options).args(["--", "./client", case]).envs(variables.iter().copied()),
    );
    let is_the_librarys =
        |line: &&str| !line.contains("using hsalab's") && !line.contains("mock was never initialised");
    let said = Vec::from_iter(ran.stderr.lines().filter(is_the_librarys)).join("\n");
    (ran.success(), said)
}

/// The library is only linked, so the runtime must find it by itself.
#[track_caller]
fn run(case: &str) -> (String, String) {
    run_with(case, &[], &[])
}

#[track_caller]
fn assert_passes_quietly(case: &str, output: &str) {
    assert_eq!(run(case), (output.to_owned(), String::new()));
}

#[test]
fn a_buffer_delivers_at_its_watermark_and_at_a_flush_and_the_rest_is_reported_as_never_flushed() {
    let (output, said) = run("watermark");
    assert_eq!(output, "finalised with 35 records\n");
    assert_eq!(said, r#"hsalab: the profiler in "./client" never flushed the last 7 record(s) of a buffer"#);
}

#[test]
fn a_second_sdk_in_the_process_is_named() {
    let sandbox = Sandbox::new();
    sandbox.compile("librocprofiler-sdk.so", &["-shared", "-xc", "/dev/null"]);
    let script = "LD_PRELOAD=$LD_PRELOAD:./librocprofiler-sdk.so exec true";
    let ran = sandbox.hsalab(&["run", "--sdk", "hsalab", "--", "sh", "-c", script]);
    assert!(ran.stderr.contains(r#""./librocprofiler-sdk.so" is loaded beside hsalab's"#), "{ran}");
}

#[test]
fn a_lossless_buffer_waits_for_a_slow_callback() {
    assert_passes_quietly("slow_callback", "");
}

#[test]
fn a_flush_that_waits_long_for_its_callback_is_no_deadlock() {
    for variables in [&[][..], &[("SLEEPS", "1")]] {
        assert_eq!(run_with("long_callback", &[], variables).0, "");
    }
}

#[test]
fn a_buffer_that_discards_counts_its_drops() {
    assert!(run("discard").1.contains("lost 36 record(s)"));
}

#[test]
fn a_buffers_callback_may_call_hsa_and_stop_its_context_and_cannot_wait_for_a_buffer() {
    assert_passes_quietly("from_callback", "");
}

#[test]
fn external_ids_may_be_pushed_early_and_for_any_thread_and_fall_back_on_the_main_threads() {
    assert_passes_quietly("external_ids", "");
}

#[test]
fn each_mistake_gets_its_status_and_a_kind_without_records_is_named() {
    assert!(run("mistakes").1.starts_with("hsalab: a profiler asks for buffered records of SCRATCH_MEMORY"));
}

#[test]
fn a_profiler_that_asks_to_end_is_finalised_once_and_hears_no_more() {
    assert_passes_quietly("early_end", "finalised with 4 records\n");
}

#[test]
fn a_profiler_may_start_after_the_runtime_and_is_told_what_it_misses() {
    assert!(run("late_start").1.contains("has started after HSA"));
}

#[test]
fn contexts_outlive_a_shutdown_and_each_start_offers_its_table() {
    assert_passes_quietly("restart", "table 1, instance 0, 1 of them\ntable 1, instance 1, 1 of them\n");
}

#[test]
fn a_forked_child_finalises_only_what_it_has_traced_itself() {
    assert_passes_quietly("forks", "finalised with 2 records\nfinalised with 3 records\n");
}

#[test]
fn timestamps_follow_the_boot_clock_before_during_and_after_the_runtimes_life() {
    assert_passes_quietly("timestamps", "");
}

#[test]
fn a_buffer_gets_the_thread_that_it_is_assigned_and_each_thread_is_announced() {
    assert_passes_quietly("callback_threads", "");
}

#[test]
fn a_profiler_from_the_environment_runs_beside_a_forced_one() {
    let sandbox = Sandbox::new();
    sandbox.compile("liblogger.so", &[LOGGER, "-shared", "-fPIC"]);
    let logger = sandbox.path("liblogger.so");
    let (output, said) = run_with(
        "watermark",
        &["--tool", logger.to_str().unwrap()],
        &[("SDK_PLAN", "context;buffer HSA_CORE_API")],
    );
    assert_eq!((&*output, said.lines().count()), ("finalised with 35 records\n", 1));
}

#[test]
fn arguments_have_names_types_and_texts_also_before_hsa_starts_and_behind_a_wild_pointer() {
    let expected = "\
roctxRangePushA message:PKc=outer -> 0
roctxProfilerPause tid:m=0 -> 0
roctxNameHipDevice name:PKc=(null) device_id:i=-2 -> 0
roctxThreadRangeA message:PKc=outer -> 0
roctxRangePop -> 0
hsa_signal_create initial_value:l=5 num_consumers:j=0 consumers:PK11hsa_agent_s=(null) signal:P12hsa_signal_s*=ADDRESS -> 0
hsa_signal_load_relaxed signal:12hsa_signal_s=ADDRESS -> 5
hsa_signal_create initial_value:l=-1 num_consumers:j=1 consumers:PK11hsa_agent_s=(null) signal:P12hsa_signal_s=ADDRESS -> 4097
";
    assert_passes_quietly("arguments", expected);
}

#[test]
fn agents_are_known_before_hsa_starts_with_the_runtimes_that_can_see_them() {
    let visible = [("ROCR_VISIBLE_DEVICES", "2,0"), ("HIP_VISIBLE_DEVICES", "1")];
    let (output, said) = run_with("agents", &["--gpu", "mi300x", "--gpus", "3"], &visible);
    let line = |(index, hsa, hip)| {
        format!(
            "GPU {index}: gfx942, AMD Instinct MI300X, 304 units of 64, seen by HSA {hsa} and HIP {hip}\n"
        )
    };
    assert_eq!((output, &*said), ([(0, 1, 1), (1, 0, 0), (2, 1, 0)].map(line).concat(), ""));
}
