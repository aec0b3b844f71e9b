//! The names that a program gives are shown where their threads and devices are.

use serde_json::Value;

use super::fixture::{Fixture, SDK};
use crate::sandbox::{HSALAB, Ran};

#[test]
fn threads_and_devices_go_by_their_last_names_in_every_output() {
    let fixture = Fixture::new(Some(SDK));
    let steps = "name-device 1 idle name-thread first init gpu name-agent \"odd\x1b pause-all name-thread feeder resume-all \
                 thread name-thread helper add end finish name-device 9 absent name-wild-agent";
    let traced = fixture.trace(&["--gpus", "3"], steps);
    assert_eq!(traced.work(), "add");
    assert!(
        traced.ran.stderr.contains("ignored the ROCTx name \"absent\", since the program has no such device")
    );
    assert_eq!(traced.warnings(), ["ignored a roctxNameHsaAgent whose agent cannot be read"]);
    let show = |words: &[&str]| {
        fixture.0.hsalab(&[words, &[traced.output.path().to_str().unwrap()]].concat()).success()
    };

    let report = show(&["report"]);
    for part in ["gpu1 \"idle\"  gfx90a", r#"gpu2 "\"odd\u{1b}"  gfx90a"#, r#"gpu2 "\"odd\u{1b}" queue"#] {
        assert!(report.contains(part), "no {part} in:\n{report}");
    }
    let json: Value = serde_json::from_str(&show(&["report", "--json"])).unwrap();
    let names =
        json["processes"][0]["devices"].as_array().unwrap().iter().filter_map(|it| it["given_name"].as_str());
    assert_eq!(Vec::from_iter(names), ["idle", "\"odd\x1b"]);

    let text = show(&["export", "-f", "text"]);
    for line in [
        "name thread=t1 \"feeder\"",
        "name thread=t2 \"helper\"",
        "name agent=gpu1 \"idle\"",
        "recording off",
    ] {
        assert!(text.contains(line), "no {line} in:\n{text}");
    }
    let chrome: Value = serde_json::from_str(&show(&["export", "-f", "chrome"])).unwrap();
    let rows =
        chrome["traceEvents"].as_array().unwrap().iter().filter_map(|event| event["args"]["name"].as_str());
    let rows = Vec::from_iter(rows);
    for (start, name) in [("thread ", "\"feeder\""), ("thread ", "\"helper\""), ("gpu2 ", r#""\"odd\u{1b}""#)]
    {
        assert!(rows.iter().any(|row| row.starts_with(start) && row.contains(name)), "no {name} in {rows:?}");
    }
    assert!(chrome.to_string().contains("left out on request: 1 paused span"));
}

#[test]
fn a_hip_device_is_the_gpu_that_its_list_of_visible_devices_makes_it() {
    let Fixture(sandbox) = Fixture::new(Some(SDK));
    for (variable, list) in [("HIP_VISIBLE_DEVICES", "2,2,0,x,1"), ("CUDA_VISIBLE_DEVICES", "2,0")] {
        let mut command = sandbox.command(HSALAB);
        command.env(variable, list).args(["trace", "--mock", "--gpus", "3", "-o", variable, "./steps"]);
        Ran::of(command.args("init name-device 0 a name-device 1 b name-device 2 c".split(' '))).success();
        let text = sandbox.hsalab(&["export", "-f", "text", variable]).success();
        let names = Vec::from_iter(text.lines().map(str::trim).filter(|line| line.starts_with("name ")));
        assert_eq!(names, ["name agent=gpu2 \"a\"", "name agent=gpu0 \"b\""]);
    }
}
