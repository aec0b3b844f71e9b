//! `hsalab diff`, parts of a trace, and databases, on traces from the mock.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use hsalab::scenario::{Gpu, Kernel, Packet, Place, Scenario};
use hsalab::{Machine, Player, Selection};
use serde_json::Value;

use crate::sandbox::Sandbox;
use crate::snapshot::assert_snapshot;

/// Traces three steps of a kernel and so many copies into the folder `name`.
fn trace(sandbox: &Sandbox, name: &str, seed: u64, copies: usize) {
    let mut scenario = Scenario::new();
    let queue = scenario.queue(Gpu(0));
    let (host, device) = (scenario.buffer(Place::Host, 4096), scenario.buffer(Gpu(0), 4096));
    for _ in 0..3 {
        for _ in 0..copies {
            let arrived = scenario.signal(1);
            scenario.steps.copy(host, device, arrived).wait(arrived);
        }
        let done = scenario.signal(1);
        scenario.steps.submit(queue, [Packet::dispatch(Kernel::Scale).then(done)]).wait(done);
    }
    let player = Player::mock(Machine::default()).seed(seed).trace(Selection::default());
    player.output(sandbox.path(name)).play(&scenario).unwrap().assert_success();
}

#[test]
fn another_seed_passes_and_a_copy_in_a_loop_fails_until_a_limit_allows_it() {
    let sandbox = Sandbox::new();
    [("old", 1, 1), ("same", 2, 1), ("more", 3, 2)]
        .into_iter()
        .for_each(|(name, seed, copies)| trace(&sandbox, name, seed, copies));
    assert!(sandbox.hsalab(&["diff", "old", "same"]).success().ends_with("diff passed: no changes\n"));

    for (name, options) in [("diff", &[][..]), ("diff_markdown", &["--markdown"])] {
        let ran = sandbox.hsalab(&[&["diff", "old", "more"], options].concat());
        assert_eq!(ran.code, Some(1), "{ran}");
        assert_snapshot(name, &ran.stdout);
    }
    fs::write(
        sandbox.path("limits.toml"),
        "copies = 3\ncopy-calls = 3\ncopy-bytes = '100%'\nsynchronisations = 0\n",
    )
    .unwrap();
    let json = sandbox
        .hsalab(&["diff", "old", "more", "--limits", "limits.toml", "--limit", "syncs=3", "--json"])
        .success();
    let change = &serde_json::from_str::<Value>(&json).unwrap()["changes"][0];
    assert_eq!(
        (&change["name"], &change["old"], &change["new"]),
        (&"host-to-device".into(), &3.into(), &6.into())
    );
}

#[test]
fn a_trace_equals_its_database_which_is_still_known_to_be_simulated() {
    let sandbox = Sandbox::new();
    trace(&sandbox, "out", 1, 1);
    sandbox.hsalab(&["export", "out", "-f", "rocpd", "-o", "out.db"]).success();
    assert!(
        sandbox.hsalab(&["diff", "out", "out.db", "--limit", "all=0"]).success().ends_with("no changes\n")
    );
    sandbox.hsalab(&["check", "out.db"]).success();
    let part = sandbox.hsalab(&["report", "out.db", "--from", "1ns", "--json"]).success();
    assert!(
        part.contains(r#""simulated": true"#) && part.contains("all but what starts from 1ns on"),
        "{part}"
    );
}

#[test]
fn an_export_replaces_only_a_database_of_its_own_that_is_writable_and_at_rest() {
    let sandbox = Sandbox::new();
    trace(&sandbox, "out", 1, 0);
    let export = |name| sandbox.hsalab(&["export", "out", "-f", "rocpd", "-o", name]);
    ["own.db", "own.db"].into_iter().for_each(|name| _ = export(name).success());
    let own = fs::read(sandbox.path("own.db")).unwrap();
    let foreign = [&own[..68], &[0; 4], &own[72..]].concat();
    let cases = [
        ("kept.db", &own, "read-only"),
        ("busy.db", &own, "is writing to"),
        ("theirs.db", &foreign, "did not write"),
    ];
    cases.iter().for_each(|(name, content, _)| fs::write(sandbox.path(name), content).unwrap());
    fs::set_permissions(sandbox.path("kept.db"), Permissions::from_mode(0o444)).unwrap();
    fs::write(sandbox.path("busy.db-journal"), "").unwrap();
    for (name, content, cause) in cases {
        let ran = export(name);
        assert!(
            ran.code == Some(2) && ran.stderr.contains(cause) && ran.stderr.lines().count() == 1,
            "{ran}"
        );
        assert!(fs::read(sandbox.path(name)).unwrap() == *content);
    }
}

#[test]
fn an_export_goes_neither_beside_a_stale_log_nor_among_the_files_that_it_imported() {
    let sandbox = Sandbox::new();
    trace(&sandbox, "out", 1, 0);
    let export = |input, format, output| sandbox.hsalab(&["export", input, "-f", format, "-o", output]);
    export("out", "rocpd", "ranks/").success();
    fs::write(sandbox.path("stale.db-wal"), "log").unwrap();
    for (output, cause) in
        [("stale.db", "-wal or -journal"), ("ranks/", "part of a trace"), ("ranks/all.db", "part of a trace")]
    {
        let ran = export("ranks", "rocpd", output);
        assert!(ran.code == Some(2) && ran.stderr.contains(cause), "{ran}");
    }
    export("ranks", "rocpd", "ranks/below/").success();
    export("ranks", "perfetto", "ranks/").success();
    assert!(sandbox.hsalab(&["diff", "out", "ranks"]).success().ends_with("no changes\n"));
}
