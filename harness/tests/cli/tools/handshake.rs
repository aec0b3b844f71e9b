//! The mock hands its table to rocprofiler-sdk as AMD's builds of ROCr do.

use super::fixture::Fixture;

const RUN: &str = "run --sdk sdk --tool a";
const TAKEN: &str = "sdk gets 1 hsa table of 11800, instance 0\nconfigure a\n";

fn fixture() -> Fixture {
    Fixture::new().sdk_and_tools(&["a", "b"]).plain_tools(&["old"])
}

#[test]
fn each_start_offers_the_table_as_the_next_instance_up_to_eight() {
    let ran =
        fixture().hsalab("", &format!("{RUN} ./host {}", "init init signal shut_down shut_down ".repeat(9)));
    assert_eq!(ran.stderr.matches("takes only 8 tables").count(), 1, "{ran}");
    let output = ran.success();
    let instances =
        output.lines().filter_map(|line| line.strip_prefix("sdk gets 1 hsa table of 11800, instance "));
    assert_eq!(String::from_iter(instances), "01234567");
    assert_eq!(output.matches("sdk sees a call").count(), 8);
}

#[test]
fn a_release_gives_its_own_version_and_one_before_6_1_says_that_it_has_no_handshake() {
    let fixture = fixture();
    let run = |release| fixture.hsalab("", &format!("{RUN} --rocm {release} ./host init"));
    for (release, version) in [("6.1", 11300), ("6.3", 11400), ("6.4", 11500), ("7.0", 11800)] {
        assert!(run(release).success().starts_with(&format!("sdk gets 1 hsa table of {version},")));
    }
    let old = run("6.0");
    assert!(old.stderr.contains("/a\" did not load") && old.stderr.contains("ROCm 6.0 is too old"), "{old}");
    assert_eq!(old.success(), "init 0\n");
}

#[test]
fn a_tool_is_present_by_a_variable_or_by_a_global_symbol() {
    let fixture = fixture();
    let offers =
        |variables| fixture.hsalab(variables, "run --sdk sdk ./host init").success().contains("sdk gets");
    assert!(!offers("") && !offers("ROCP_TOOL_LIBRARIES=./a ROCPROFILER_REGISTER_FORCE_LOAD=0"));
    for variables in ["ROCP_TOOL_LIBRARIES=./a", "ROCPROFILER_REGISTER_FORCE_LOAD=1", "LD_PRELOAD=./a"] {
        assert!(offers(variables), "{variables}");
    }
}

#[test]
fn an_sdk_is_opened_by_name_unless_the_program_has_one_even_privately_and_the_mock_says_which() {
    let fixture = fixture().tool("librocprofiler-sdk.so.1", "sdk.c", &["-ldl"]);
    let named = "run env ROCP_TOOL_LIBRARIES=./a ROCPROFILER_REGISTER_LIBRARY=./sdk ./host";
    let opened = fixture.hsalab("", &format!("{named} init signal"));
    assert_eq!(opened.stderr, "hsalab: using the rocprofiler-sdk at ./sdk\n");
    assert_eq!(opened.success(), format!("{TAKEN}init 0\nsdk sees a call, on one clock\n"));
    let private = fixture.hsalab("", &format!("{named} open ./librocprofiler-sdk.so.1 init"));
    assert!(private.success().starts_with("librocprofiler-sdk.so.1 gets"));
}

#[test]
fn a_tool_that_gets_no_table_is_named_with_the_reason_and_older_tools_load() {
    let fixture = fixture().tool("refusing", "sdk.c", &["-ldl", "-DANSWER=3"]);
    for (variable, reason) in [
        ("HSA_TOOLS_DISABLE_REGISTER=1", "HSA_TOOLS_DISABLE_REGISTER is 1"),
        ("ROCPROFILER_REGISTER_ENABLED=No", "ROCPROFILER_REGISTER_ENABLED is off"),
        ("ROCPROFILER_REGISTER_LIBRARY=./gone", "./gone: cannot open"),
        ("ROCPROFILER_REGISTER_LIBRARY=./old", "has no rocprofiler_set_api_table"),
        ("ROCPROFILER_REGISTER_LIBRARY=./refusing", "answered 3"),
    ] {
        let ran = fixture.hsalab(
            "HSA_TOOLS_LIB=./old",
            &format!("run env ROCP_TOOL_LIBRARIES=./a {variable} ./host init"),
        );
        assert!(ran.stderr.contains("\"./a\" did not load") && ran.stderr.contains(reason), "{ran}");
        assert!(ran.success().ends_with("load old\ninit 0\n"));
    }
}

#[test]
fn older_tools_follow_the_sdk_only_if_the_variable_allows_it_as_the_command_has_it_for_its_own() {
    let (fixture, both) = (fixture(), format!("{TAKEN}load old\ninit 0\n"));
    let run = |variable: &str| {
        fixture.hsalab(&format!("HSA_TOOLS_LIB=./old {variable}"), &format!("{RUN} ./host init"))
    };
    for value in ["1", "yes", "10", ""] {
        assert_eq!(run(&format!("HSA_TOOLS_ROCPROFILER_V1_TOOLS={value}")).success(), both);
    }
    for ran in ["", "HSA_TOOLS_ROCPROFILER_V1_TOOLS=00", "HSA_TOOLS_ROCPROFILER_V1_TOOLS=OFF"].map(run) {
        assert!(ran.stderr.contains("\"./old\" did not load: rocprofiler-sdk has the API table"), "{ran}");
        assert_eq!(ran.success(), format!("{TAKEN}init 0\n"));
    }
    assert_eq!(fixture.hsalab("", &format!("{RUN} --tool old ./host init")).success(), both);
}

#[test]
fn a_listed_tool_that_the_sdk_passes_over_is_named() {
    let ran = fixture().hsalab("", "run --sdk sdk env ROCP_TOOL_LIBRARIES=./a:./b ./host init");
    assert!(ran.stderr.ends_with("\"./b\" did not load: rocprofiler-sdk has not opened it\n"), "{ran}");
    assert!(!ran.stderr.contains("./a"), "{ran}");
}

#[test]
fn a_loaded_rocprofiler_register_is_called_and_decides() {
    let fixture = fixture().tool("librocprofiler-register.so.0", "register.c", &[]);
    let ran = fixture.hsalab("", &format!("{RUN} ./host open ./librocprofiler-register.so.0 init"));
    assert_eq!(ran.success(), "register gets 1 hsa table of 11800, major version 3\ninit 0\n");
}

#[test]
fn the_topology_is_there_for_the_sdks_constructor_at_the_fixed_path_and_by_the_variable() {
    let ran = fixture().hsalab("SHOW_TOPOLOGY=1", "run --sdk sdk --gpu mi300x ./host");
    assert_eq!(ran.success(), "node 1 is gfx942\n".repeat(2));
}

#[test]
fn the_boot_clock_is_the_runtimes_and_never_goes_back_or_else_the_mock_says_so() {
    let fixture = fixture();
    for (options, clocks) in
        [("", "one clock"), ("--clock host", "one clock"), ("--threads parallel", "two clocks")]
    {
        let ran = fixture.hsalab("", &format!("{RUN} {options} ./host init submit signal"));
        assert_eq!(ran.stderr.contains("use --clock host"), clocks == "two clocks", "{ran}");
        // Two clocks may agree by chance.
        assert!(clocks == "two clocks" || ran.success().ends_with("one clock\n"), "{options}");
    }
}

#[test]
fn the_tracer_works_beside_the_sdk() {
    let fixture = fixture();
    let output =
        fixture.hsalab("", "trace --mock -o out --sdk sdk --tool a ./host init submit shut_down").success();
    assert!(output.contains("sdk sees a call, on one clock"), "{output}");
    fixture.hsalab("", "check out").success();
}
