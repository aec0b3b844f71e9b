//! A HIP program's pause and names, on the mock and on the real runtime.

use hsalab_formats::trace::{Record, Subject};

use crate::hip_trace::{Runtime, Traced};
use crate::sandbox::Sandbox;
use crate::toolchain::Toolchain;

fn kernels(traced: &Traced) -> Vec<String> {
    let demangled = |symbol: String| hsalab_formats::demangle(symbol.as_bytes()).unwrap();
    traced.dispatches().map(|dispatch| demangled(traced.kernel_name(dispatch))).collect()
}

#[test]
fn a_paused_warm_up_is_left_out_and_each_stream_keeps_its_own_name() {
    for (toolchain, runtime) in [(Toolchain::Hip6, Runtime::Mock), (Toolchain::Hip7, Runtime::Rocr("7.2.4"))]
    {
        let sandbox = Sandbox::new();
        let traced = Traced::of(&sandbox, runtime, &[&toolchain.build("paused.hip")]);
        assert_eq!(kernels(&traced), ["void measured<int, 2>(int*)", "void measured<int, 3>(int*)"]);
        let calls = Vec::from_iter(traced.calls.values().map(|call| traced.name(call)));
        let count = |name| calls.iter().filter(|&call| call == name).count();
        assert_eq!(["hipMalloc", "hipStreamCreate", "hipLaunchKernel"].map(count), [0, 1, 2]);

        let named = traced.records.iter().filter_map(|record| match record {
            Record::Label(label) if label.subject == Subject::Stream => {
                Some((label.id, label.name.to_string()))
            }
            _ => None,
        });
        let streams = traced.dispatches().map(|dispatch| dispatch.work.stream.unwrap().0);
        assert_eq!(Vec::from_iter(named), Vec::from_iter(streams.zip(["uploads".into(), "results".into()])));
        let timeline = sandbox.hsalab(&["export", "out", "-f", "chrome"]).success();
        for name in ["feeder", "trainer", "uploads", "results"] {
            assert!(timeline.contains(&format!(r#" \"{name}\""#)), "no {name} on {runtime:?}");
        }
        let report = sandbox.hsalab(&["report", "out"]).success();
        assert!(report.contains(r#"gpu0 "trainer" stream 1 "uploads""#), "{report}");
        let text = sandbox.hsalab(&["export", "out", "-f", "text"]).success();
        let last = text.lines().rfind(|line| line.starts_with("  dispatch")).unwrap();
        let stream = last.split(' ').find(|word| word.starts_with("stream=#")).unwrap();
        assert!(text.contains(&format!(r#"name {stream} "results""#)), "{text}");
    }
}

#[test]
fn a_template_is_selected_by_its_arguments_without_hips_own_kernels() {
    let options = ["--only", "measured<int, 3>,hipStreamSynchronize", &Toolchain::Hip6.build("paused.hip")];
    let traced = Traced::of(&Sandbox::new(), Runtime::Mock, &options);
    assert_eq!((kernels(&traced), traced.calls.len()), (vec!["void measured<int, 3>(int*)".into()], 2));
}
