//! Which tools go to rocprofiler-sdk, and which SDK a program gets.

use std::fs;

use hsalab::{Libraries, Machine, Player};

use super::fixture::Fixture;

fn fixture() -> Fixture {
    Fixture::new().sdk_and_tools(&["a", "b"]).tool("both", "announce.c", &["-DCONFIGURE"])
}

/// Makes `rocm` a ROCm folder, and gives what the command says of its SDK.
fn install_rocm(Fixture(sandbox): &Fixture) -> String {
    let library = sandbox.path("rocm/lib/librocprofiler-sdk.so");
    fs::create_dir_all(sandbox.path("rocm/lib")).unwrap();
    fs::copy(sandbox.path("sdk"), &library).unwrap();
    format!("hsalab: using the rocprofiler-sdk at {}\n", library.display())
}

#[test]
fn inherited_tools_come_first_and_none_is_lost_or_loaded_twice() {
    let fixture = fixture();
    for variable in ["ROCP_TOOL_LIBRARIES=./b", "HSALAB_TOOL=./b"] {
        for command in ["run", "play"] {
            let ran = fixture.hsalab(
                variable,
                &format!(
                    "{command} --sdk sdk --tool a --tool a {} -- ./host init",
                    if command == "play" { "--working-folder ." } else { "" }
                ),
            );
            assert!(!ran.stderr.contains("did not load"), "{ran}");
            assert!(ran.success().ends_with("instance 0\nconfigure b\nconfigure a\ninit 0\n"));
        }
    }
}

#[test]
fn our_sdk_starts_each_tool_once_with_or_without_a_handshake_and_is_named_once() {
    let fixture = fixture();
    for (variables, options) in [
        ("", "--tool b --tool a"),
        ("", "--tool b --tool a --rocm 5.2"),
        ("ROCP_TOOL_LIBRARIES=./b:./a", ""),
        ("HSA_TOOLS_DISABLE_REGISTER=1", "--tool b --tool a"),
        ("", "env ROCP_TOOL_LIBRARIES=./b:./a"),
    ] {
        let ran = fixture.hsalab(variables, &format!("run {options} ./host init signal shut_down"));
        let is_named = ran.stderr.starts_with("hsalab: using hsalab's rocprofiler-sdk");
        assert!(is_named && ran.stderr.lines().count() == 1, "{ran}");
        assert_eq!(ran.success(), "configure b\nconfigure a\ninit 0\nshut_down 0\n");
    }
}

#[test]
fn a_tool_with_both_entry_points_is_the_runtimes_unless_an_sdk_is_named() {
    let fixture = fixture();
    let plain = fixture.hsalab("LD_PRELOAD=./both", "run --tool both ./host init");
    assert_eq!((&plain.stderr[..], &plain.stdout[..]), ("", "load both\ninit 0\n"));
    assert!(
        fixture
            .hsalab("", "run --sdk sdk --tool both ./host init")
            .success()
            .ends_with("0\nconfigure both\ninit 0\n")
    );
}

#[test]
fn each_command_names_the_sdk_once_and_ours_is_the_default() {
    let (fixture, ours) = (fixture(), "hsalab: using hsalab's rocprofiler-sdk\n");
    let amds = &install_rocm(&fixture)[..];
    let preloaded = format!("LD_PRELOAD={}", fixture.0.path("rocm/lib/librocprofiler-sdk.so").display());
    for (variables, words, said) in [
        ("", "run --tool a true", ours),
        ("", "run --sdk hsalab true", ours),
        ("ROCP_TOOL_LIBRARIES=./a ROCM_PATH=rocm", "run true", ours),
        ("ROCP_TOOL_LIBRARIES=./a ROCM_PATH=rocm", "trace true", amds),
        ("ROCP_TOOL_LIBRARIES=./a ROCM_PATH=absent", "trace true", ours),
        ("ROCM_PATH=rocm", "trace --tool a true", ours),
        (&preloaded, "run --tool a true", amds),
        ("HSALAB_SDK=rocm", "env", amds),
        ("HSALAB_SDK=rocm", "play --sdk hsalab -- true", ours),
        ("", "explore --seeds 2 --sdk rocm --tool a ./host init", amds),
    ] {
        let ran = fixture.hsalab(variables, words);
        assert!(ran.stderr.starts_with(said) && ran.stderr.matches("using").count() == 1, "{words}: {ran}");
    }
}

#[test]
fn a_program_that_opens_the_sdk_by_name_gets_the_chosen_one_even_inside_another_launch() {
    let fixture = fixture();
    install_rocm(&fixture);
    let (ours, open) = (Libraries::unpack().unwrap().sdk_folder(), "./host open librocprofiler-sdk.so");
    let inner = format!("--sdk hsalab {} run --sdk rocm", crate::sandbox::HSALAB);
    for (options, is_ours) in [("", true), ("--sdk rocm", false), (&inner, false)] {
        let ran = fixture.hsalab("", &format!("run {options} env LD_DEBUG=libs {open}"));
        let started = format!("calling init: {}", ours.display());
        assert!(ran.code == Some(0) && ran.stderr.contains(&started) == is_ours, "{options}: {ran}");
    }
}

#[test]
fn what_is_no_sdk_is_refused_before_the_program_starts() {
    let fixture = fixture().tool("c:d", "announce.c", &["-DNO_ON_LOAD", "-DCONFIGURE"]);
    for (options, reason) in [
        ("--sdk gone", "No such file"),
        ("--sdk .", "there is no librocprofiler-sdk.so in it"),
        ("--sdk a", "does not export rocprofiler_set_api_table"),
        ("--tool c:d", "a path with a colon"),
    ] {
        let ran = fixture.hsalab("", &format!("run {options} echo ran"));
        assert!(ran.code == Some(2) && ran.stdout.is_empty() && ran.stderr.contains(reason), "{ran}");
    }
}

#[test]
fn replays_name_the_tool_and_the_sdk() {
    let fixture = fixture();
    let [sdk, tool, host] = ["sdk", "a", "host"].map(|name| fixture.0.path(name));
    let options = format!("--tool {} --sdk {} -- ", tool.display(), sdk.display());
    let outcome = Player::mock(Machine::default())
        .sdk(sdk)
        .tool(tool)
        .run([host.as_os_str(), "init".as_ref()])
        .unwrap();
    assert!(
        outcome.stdout().contains("configure a") && outcome.replay_command().contains(&options),
        "{outcome}"
    );

    fs::write(fixture.0.path("strict.toml"), "[misuse]\nall = 'fail'").unwrap();
    let ran = fixture
        .hsalab("", "run --config strict.toml --sdk sdk --tool a ./host init freeze_nothing shut_down");
    assert!(ran.stderr.contains(&options), "{ran}");
}
