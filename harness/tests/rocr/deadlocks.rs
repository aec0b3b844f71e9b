//! Replay and deadlock diagnosis, with C programs that were linked against the real library.

use crate::built;
use crate::sandbox::Sandbox;

#[test]
fn a_seed_gives_the_same_trace_of_four_streams_every_time() {
    let export = || {
        let sandbox = Sandbox::new();
        sandbox
            .hsalab(&["trace", "--mock", "--seed", "5", "-o", "out", &built("workloads"), "streams"])
            .success();
        sandbox.hsalab(&["export", "out", "-f", "text"]).success()
    };
    let first = export();
    for run in 1..100 {
        assert!(export() == first, "run {run} differs");
    }
}

#[test]
fn a_dispatch_behind_a_barrier_that_nobody_opens_is_diagnosed() {
    for start in [&["run"][..], &["trace", "--mock", "-o", "out"]] {
        let ran = Sandbox::new().hsalab(&[start, &[&built("workloads"), "deadlock"]].concat());
        assert_eq!(ran.code, Some(3), "{ran}");
        let link = "packet 1 of queue 1 (kernel add_one) is behind packet 0 of queue 1 (barrier-AND)";
        assert!(ran.stderr.contains(link), "{ran}");
    }
}

#[test]
fn a_kernel_that_never_ends_is_named() {
    let sandbox = Sandbox::new();
    std::fs::write(sandbox.path("hang.toml"), "[[fault]]\nkind = \"endless-kernel\"\n").unwrap();
    let ran = sandbox.hsalab(&["run", "--config", "hang.toml", &built("workloads"), "basic"]);
    assert_eq!(ran.code, Some(3), "{ran}");
    assert!(ran.stderr.contains("packet 0 of queue 1 (kernel add_one) never ends"), "{ran}");
}
