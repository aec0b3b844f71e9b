//! Pauses, selected ranges, collection periods and selected kernels leave out what they should, and the trace says so.

use hsalab::check::{Rule, Verdict};
use hsalab::{Folder, Machine, Player, Selection, scenario};
use hsalab_formats::trace::Record;
use hsalab_formats::{export, import};

use super::fixture::{Fixture, SDK, Traced};
use crate::sandbox::{HSALAB, Ran};
use crate::tampering::check_rewritten;

fn fixture() -> Fixture {
    Fixture::new(Some(SDK))
}

/// What the report says was left out, and which limits matched nothing.
fn notes(folder: &Folder) -> Vec<String> {
    let json: serde_json::Value =
        serde_json::from_str(&hsalab::report::Report::of(folder).unwrap().to_json()).unwrap();
    let without_process =
        |note: &serde_json::Value| note.as_str().unwrap().split_once(": ").unwrap().1.to_owned();
    let notes = json["notes"].as_array().unwrap().iter().map(without_process);
    notes.map(|note| note.replace("left out on request: ", "")).collect()
}

impl Traced {
    fn notes(&self) -> Vec<String> {
        notes(&self.folder())
    }

    fn check_edited(&self, edit: impl FnOnce(&mut Vec<Record>)) -> Verdict {
        let mut records = self.records();
        edit(&mut records);
        check_rewritten(self.reader().header(), &records, Some(self.output.path()))
    }

    /// Drops each piece of work and each doorbell store in turn, those at the edges of what was left out among them.
    #[track_caller]
    fn assert_all_work_is_required(&self) {
        let records = self.records();
        let parents = Vec::from_iter(records.iter().filter_map(|record| record.work()?.parent));
        let is_tried = |record: &Record| match record {
            Record::Call(call) => parents.contains(&call.id),
            other => other.work().is_some(),
        };
        for (place, record) in records.iter().enumerate().filter(|(_, record)| is_tried(record)) {
            let verdict = self.check_edited(|records| _ = records.remove(place));
            assert_eq!(verdict.count(Rule::Missing), 1, "without {record:?}:\n{verdict}");
        }
    }
}

#[test]
fn a_pause_leaves_out_what_is_submitted_in_it_whether_or_not_markers_are_traced() {
    let steps = "init gpu add copy pause-all relu copy mark hidden pause-all resume-all scale resume-all pause-all finish";
    for options in [&[][..], &["--kernel-trace", "--memory-copy-trace"], &["--clock", "host"]] {
        let traced = fixture().trace(options, steps);
        assert_eq!(traced.work(), "add scale copy", "{options:?}");
        assert!(
            !traced.outline().iter().any(|name| name == "'hidden'" || name == "hsa_signal_wait_scacquire")
        );
        assert_eq!(traced.notes(), ["2 paused spans (still paused at the end)"]);
        traced.assert_all_work_is_required();
    }
}

#[test]
fn a_pause_is_an_enablement_that_the_check_holds_the_trace_to() {
    let traced = fixture().trace(&[], "init gpu add pause-all relu resume-all call scale finish");
    let enablements = traced.records().into_iter().filter_map(|record| match record {
        Record::Enablement(enablement) => Some((enablement.operations, enablement.activities)),
        _ => None,
    });
    let [before, paused, resumed] = &Vec::from_iter(enablements)[..] else { panic!("there are not three") };
    assert!(*paused == (vec![], vec![]) && before == resumed && !before.0.is_empty());

    let unexplained =
        traced.check_edited(|records| records.retain(|record| record.enablement_change().is_none()));
    assert_eq!(unexplained.count(Rule::Missing), 3, "{unexplained}");
    let never_resumed = traced.check_edited(|records| {
        records.remove(records.iter().rposition(|record| record.enablement_change().is_some()).unwrap());
    });
    assert!(never_resumed.count(Rule::NotEnabled) > 2, "{never_resumed}");
}

#[test]
fn one_thread_is_paused_by_its_id_and_the_last_request_for_it_holds() {
    for (steps, work) in [
        ("pause-me add thread relu end resume-me scale", "relu scale"),
        ("thread pause-main relu end add copy thread resume-all end scale", "relu scale"),
        ("pause-all thread resume-me relu end add resume-me scale pause-all add", "relu scale"),
    ] {
        let traced = fixture().trace(&[], &format!("init gpu {steps} finish"));
        assert_eq!(traced.work(), work, "{steps}");
        assert_eq!(traced.notes().len(), 1);
    }
    let traced = fixture().trace(&[], "init gpu add pause-me relu resume-me scale finish");
    assert_eq!(traced.notes(), ["the pauses of 1 thread"]);
    traced.assert_all_work_is_required();
}

#[test]
fn a_pause_is_obeyed_through_dlsym_too_unless_it_names_no_thread() {
    let traced = Fixture::new(None)
        .trace(&[], &format!("open {SDK} init pause-me call resume-me mark seen pause-wild call"));
    assert_eq!(traced.outline(), ["'seen'", "hsa_status_string"]);
    assert_eq!(
        traced.warnings(),
        ["ignored a pause or a resume whose thread id is neither 0 nor from roctxGetThreadId"]
    );
}

#[test]
fn a_pause_holds_from_before_the_runtime_starts_and_across_its_restart() {
    let steps = "mark a push outer pause-all mark b push hidden init call shut-down init resume-all call pop call pop";
    let inside = "hsa_status_string in [outer]";
    assert_eq!(fixture().trace(&[], steps).outline(), ["'a'", "[outer]", inside, inside]);
    let steps = "pause-all push hidden resume-all push shown mark a init call pop call pop";
    let expected = ["[shown]", "'a' in [shown]", "hsa_status_string in [shown]", "hsa_status_string"];
    assert_eq!(fixture().trace(&[], steps).outline(), expected);
}

#[test]
fn a_call_in_progress_at_a_pause_is_recorded_even_if_it_never_returns() {
    for ending in ["end", "quit"] {
        let traced = fixture().trace(&[], &format!("init callback pause-all call {ending}"));
        assert_eq!(traced.outline(), ["hsa_iterate_agents"]);
    }
    let traced = fixture().trace(&[], "init pause-all callback resume-all call end");
    assert_eq!(traced.outline(), ["hsa_status_string"]);
}

#[test]
fn selected_regions_start_paused() {
    let traced =
        fixture().trace(&["--selected-regions"], "init gpu add resume-all relu pause-all scale finish");
    assert_eq!(traced.work(), "relu");
    traced.assert_all_work_is_required();
    let early = fixture().trace(&["--selected-regions"], "mark a resume-all mark b init call");
    assert_eq!(early.outline(), ["'b'", "hsa_status_string"]);
    let never = fixture().trace(&["--selected-regions"], "init call");
    assert_eq!(
        never.warnings(),
        ["--selected-regions recorded nothing: roctxProfilerResume was never called"]
    );
}

#[test]
fn only_what_is_submitted_in_a_selected_range_is_recorded() {
    for (steps, work) in [
        (
            "add push step1 relu push other copy push Step2 pop scale pop pop add push other add pop",
            "relu scale copy",
        ),
        ("start step1 add start step2 stop 201 relu thread stop 202 end scale", "add relu"),
        ("push step1 add thread relu push step2 copy pop relu end scale pop", "add scale copy"),
        ("start step1 thread relu end stop 201 thread add end", "relu"),
        ("push step1 add pause-all relu pop push step2 relu resume-all scale pop relu", "add scale"),
        ("pause-me start step1 add thread relu end resume-me scale", "relu scale"),
    ] {
        for options in [&[][..], &["--kernel-trace", "--memory-copy-trace"]] {
            let traced = fixture().trace(
                &[options, &["--marker-range", "step?"]].concat(),
                &format!("init gpu {steps} finish"),
            );
            assert_eq!(traced.work(), work, "{steps}");
            let notes = traced.notes();
            assert_eq!(notes[0], "all outside the marker ranges that match \"step?\"");
            assert_eq!(notes.len(), 1 + usize::from(steps.contains("pause")));
        }
    }
    let traced = fixture()
        .trace(&["--marker-range=a"], "init gpu add push a relu copy pop add start a scale stop 201 finish");
    traced.assert_all_work_is_required();
}

#[test]
fn a_selected_range_is_recorded_without_those_around_it_and_may_begin_before_the_runtime() {
    let steps = "push main mark out push a mark early pop push b init call push c pop pop call pop";
    let traced = fixture().trace(&["--marker-range", "a,b,typo"], steps);
    assert_eq!(traced.outline(), ["[a]", "'early' in [a]", "[b]", "hsa_status_string in [b]", "[c] in [b]"]);
    assert_eq!(traced.warnings(), ["--marker-range \"typo\" matched no range"]);
    assert_eq!(traced.notes()[1], traced.warnings()[0]);
    let exported = tempfile::NamedTempFile::with_suffix(".json").unwrap();
    export::chrome(&traced.folder(), exported.as_file()).unwrap();
    let imported = import::open(exported.path()).unwrap();
    assert!(hsalab::check(&imported).unwrap().is_clean());
    assert_eq!(notes(&imported), traced.notes());
    assert_eq!(fixture().trace(&["--marker-range=b", "--hsa-trace"], steps).outline(), ["hsa_status_string"]);
    let marks = fixture().trace(&["--marker-range=a", "--only=roctx_mark"], steps);
    assert_eq!(marks.outline(), ["'early'"]);
}

#[test]
fn threads_that_race_every_kind_of_limit_leave_a_trace_that_passes() {
    for clock in ["virtual", "host"] {
        for options in [&[][..], &["--marker-range=flood"], &["-P", "20us:30us:0"]] {
            let traced =
                fixture().trace(&[options, &["--clock", clock]].concat(), "init flicker 40 flood 20");
            assert!(!traced.outline().is_empty() || options.contains(&"-P"));
        }
    }
}

#[test]
fn collection_periods_have_exact_edges_on_the_virtual_clock() {
    let steps = "init gpu add until 1000000000 relu copy until 2000000000 scale until 3000000000 add finish";
    for (periods, work, note) in [
        ("1:1", "relu copy", "1s from 1s"),
        (":1", "add", "1s from 0ns"),
        ("2:", "scale add", "the time from 2s on"),
        ("1:1:0", "relu add copy", "1s from 1s (every 2s)"),
        ("0:500ms,1.5:500ms", "add scale", "500ms from 0ns and 500ms from 2s"),
    ] {
        let traced = fixture().trace(&["--collection-period", periods], steps);
        assert_eq!(traced.work(), work, "{periods}");
        assert_eq!(traced.notes(), [format!("all but {note}, counted from hsa_init")]);
        traced.assert_all_work_is_required();
    }
    let paused = fixture().trace(&["-P", "1:2"], &steps.replace("relu", "pause-all relu resume-all"));
    assert_eq!(paused.work(), "scale copy");
    let late = fixture().trace(&["-P", "1h:1"], steps);
    assert!(
        late.work().is_empty() && late.ran.stderr.contains("--collection-period recorded nothing"),
        "{}",
        late.ran
    );
}

#[test]
fn kernels_are_selected_by_any_of_their_names_and_the_rest_are_counted() {
    let steps = "init gpu add relu scale relu copy finish";
    for (options, work) in [
        (&["--only", "relu_forward"][..], "relu relu"),
        (&["--only", "blas::scale<float>(float const*, float*, unsigned int),memory_copy"], "scale copy"),
        (&["--only", "*add*"], "add"),
        (&["--except", "_ZN4blas*", "--except", "kernel:vector_add"], "relu relu copy"),
        (&["--kernel-trace", "--only", "*r*", "--except", "scale,relu*"], "add"),
    ] {
        let traced = fixture().trace(options, steps);
        assert_eq!(traced.work(), work, "{options:?}");
        assert!(!traced.ran.stderr.contains("matched no"), "{}", traced.ran);
        traced.assert_all_work_is_required();
    }
    let traced = fixture().trace(&["--except", "relu*,gemm<float, 4>"], steps);
    let unused = "--except \"gemm<float, 4>\" matched no function, no activity and none of the kernels that were traced";
    assert_eq!(traced.notes(), ["2 dispatches of relu_forward", unused]);
    assert!(traced.ran.stderr.contains(unused), "{}", traced.ran);
    let unexplained =
        traced.check_edited(|records| records.retain(|record| !matches!(record, Record::OmittedKernel(_))));
    assert_eq!(unexplained.count(Rule::Missing), 2, "{unexplained}");
}

#[test]
fn the_limits_can_be_set_through_variables_and_from_rust() {
    let Fixture(sandbox) = fixture();
    let mut command = sandbox.command(HSALAB);
    command.args(["run", "-o", "out", "--tool"]).arg(hsalab::Libraries::unpack().unwrap().tracer());
    let ran = Ran::of(command.env("HSALAB_COLLECTION_PERIOD", "1:0").args(["./steps", "init"]));
    assert!(
        ran.stderr.contains("not tracing: HSALAB_COLLECTION_PERIOD: \"1:0\" would record for no time"),
        "{ran}"
    );

    let mut selection = Selection::default();
    selection.collection_periods = vec!["0:1h".parse().unwrap()];
    selection.only = vec!["scale<float>".parse().unwrap()];
    let outcome = Player::mock(Machine::default()).gpus(2).trace(selection).play(&scenario::demo()).unwrap();
    let trace = outcome.assert_success().assert_consistent().trace().unwrap();
    assert!(trace.dispatches().count() > 0 && trace.calls().count() == 0);
    let replay = outcome.to_string();
    assert!(replay.contains("--only 'scale<float>' --collection-period 0:1h"), "{replay}");
}
