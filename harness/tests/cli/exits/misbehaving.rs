//! A program that closes descriptors, leaves callbacks by a jump, or exits in a handler still gets true records.

use std::collections::HashMap;
use std::fs;

use hsalab::Folder;
use hsalab::scenario::strategy::config;
use hsalab_formats::trace::Abandonment::{self, ProcessEnded, Unwound};
use hsalab_formats::{trace, truth};

use crate::sandbox::{HSALAB, Ran, Sandbox};

const SOURCE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/programs/unruly.c");
const CODE_OBJECT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/driver/kernels/gfx90a.co");

pub(super) const ITERATE: &str = "hsa_iterate_agents";
const POOLS: &str = "hsa_amd_agent_iterate_memory_pools";
const WAIT: &str = "hsa_signal_wait_scacquire";

/// What a trace or a ground truth says of a run.
#[derive(Debug, Default, PartialEq)]
pub(super) struct Calls {
    /// The function in which each `hsa_system_get_info` was called, or "".
    probes: Vec<String>,
    abandoned: Vec<(String, Abandonment)>,
}

impl Calls {
    pub(super) fn new(probes: &[&str], abandoned: &[&str], cause: Abandonment) -> Self {
        let probes = probes.iter().map(|&name| name.into()).collect();
        Self { probes, abandoned: abandoned.iter().map(|&name| (name.into(), cause)).collect() }
    }

    /// Takes each call's id, parent and function, and why it never returned. Every parent must be among them.
    fn of<Id: Copy + Eq + std::hash::Hash>(
        calls: Vec<(Id, Option<Id>, String, Option<Abandonment>)>,
    ) -> Self {
        let names: HashMap<_, _> = calls.iter().map(|(id, _, name, _)| (*id, name.clone())).collect();
        let mut found = Self::default();
        for (_, parent, name, abandoned) in calls {
            let parent = parent.map(|id| names.get(&id).expect("a call's parent has no record").clone());
            if name == "hsa_system_get_info" {
                found.probes.push(parent.unwrap_or_default());
            }
            found.abandoned.extend(abandoned.map(|cause| (name, cause)));
        }
        found
    }
}

/// A sandbox that holds `./unruly`.
pub(super) struct Misbehaving(pub(super) Sandbox);

impl Misbehaving {
    pub(super) fn new() -> Self {
        Self::built_with(&["cc"])
    }

    pub(super) fn built_with(compiler: &[&str]) -> Self {
        let sandbox = Sandbox::new();
        sandbox.compile_program_with(
            compiler[0],
            "unruly",
            &[&compiler[1..], &[SOURCE, "-w", "-pthread"]].concat(),
        );
        Self(sandbox)
    }

    /// Runs the steps, which must succeed and leave whole files that `check` passes. Gives what each file says.
    #[track_caller]
    fn run(&self, launcher: &[&str], steps: &str) -> (Ran, Vec<Calls>) {
        fs::remove_dir_all(self.0.path("out")).ok();
        let mut command = self.0.command("timeout");
        command.args(["-s", "KILL", "60"]).args(launcher).args(["-o", "out", "./unruly"]);
        let ran = Ran::of(command.args(steps.split(' ').map(|step| step.replace("symbols", CODE_OBJECT))));
        assert_eq!(ran.code, Some(0), "{ran}");
        let folder = Folder::open(self.0.path("out")).unwrap();
        let traces = folder.trace_files().unwrap_or_default();
        if !traces.is_empty() {
            let check = self.0.hsalab(&["check", "out"]);
            assert_eq!(check.code, Some(0), "{ran}\n{check}");
        }
        let truths = folder.truth_files().unwrap_or_default().into_iter().map(read_truth);
        let files = Vec::from_iter(traces.into_iter().map(read_trace).chain(truths));
        assert!(!files.is_empty(), "{ran}");
        (ran, files)
    }

    #[track_caller]
    pub(super) fn expect(&self, steps: &str, expected: &Calls) {
        self.expect_of(&launchers(), steps, expected);
    }

    #[track_caller]
    pub(super) fn expect_of(&self, launchers: &[Vec<&str>], steps: &str, expected: &Calls) {
        for launcher in launchers {
            let (ran, files) = self.run(launcher, steps);
            assert!(files.iter().all(|calls| calls == expected), "{files:?}, not {expected:?}\n{ran}");
        }
    }

    /// Leaves each kind of callback, and then makes a call that lies in nothing.
    pub(super) fn expect_callbacks_to_be_left(&self, launchers: &[Vec<&str>], kinds: &[(&str, &str)]) {
        let steps = Vec::from_iter(kinds.iter().map(|(kind, _)| format!("leave {kind} probe")));
        let functions = Vec::from_iter(kinds.iter().map(|&(_, function)| function));
        let probes = Vec::from_iter(functions.iter().flat_map(|&function| [function, ""]));
        let tracers = launchers.iter().filter(|launcher| launcher.contains(&"trace"));
        let launchers =
            [launchers.to_vec(), tracers.map(|tracer| [tracer, &["--args"][..]].concat()).collect()].concat();
        self.expect_of(
            &launchers,
            &format!("{} work", steps.join(" ")),
            &Calls::new(&probes, &functions, Unwound),
        );
        let nested = Calls::new(&[POOLS, "", POOLS, ITERATE, ""], &[POOLS, ITERATE, POOLS], Unwound);
        self.expect_of(&launchers, "leave both probe leave_inner probe shut_down", &nested);
    }

    /// The moment is the machine's to choose, so each runtime gets several tries. `HSALAB_CASES` sets how many.
    pub(super) fn expect_whole_records_at_any_moment(&self, steps: impl Fn(u32) -> String) {
        for launcher in launchers() {
            (0..config(4).cases)
                .for_each(|round| drop(self.run(&launcher, &steps(3000 + 137 * (round % 50)))));
        }
    }
}

/// The callbacks that every release lets an exception out of, each with its function.
pub(super) const CALLBACKS: [(&str, &str); 5] = [
    ("agents", ITERATE),
    ("regions", "hsa_agent_iterate_regions"),
    ("pools", POOLS),
    ("pointer", "hsa_amd_pointer_info"),
    ("free", "hsa_amd_memory_pool_free"),
];

/// The tracers, and on the mock also a run with nothing but ground truth.
fn launchers() -> Vec<Vec<&'static str>> {
    let mut launchers = super::tracers();
    if launchers.iter().any(|launcher| launcher.contains(&"--mock")) {
        launchers.push(vec![HSALAB, "run"]);
    }
    launchers
}

fn read_trace(path: &std::path::Path) -> Calls {
    let (mut reader, mut calls, mut abandoned) =
        (trace::Reader::open(path).unwrap(), Vec::new(), HashMap::new());
    while let Some(record) = reader.next() {
        match record.unwrap() {
            trace::Record::CallDetails(details) => {
                assert!(abandoned.insert(details.call, details.abandoned).is_none())
            }
            trace::Record::Call(call) => {
                let name = reader.catalogue().operation_name(call.operation).to_string();
                calls.push((call.id, call.parent, name, abandoned.remove(&call.id).flatten()));
            }
            _ => {}
        }
    }
    Calls::of(calls)
}

fn read_truth(path: &std::path::Path) -> Calls {
    let (mut reader, mut calls) = (truth::Reader::open(path).unwrap(), Vec::new());
    while let Some(record) = reader.next() {
        match record.unwrap() {
            truth::Record::Call(call) => {
                let name = reader.catalogue().operation_name(call.operation).to_string();
                let parent = call.enclosing.map(|ordinal| call.reference().ordinal(ordinal));
                calls.push((call.reference(), parent, name, call.abandoned));
            }
            truth::Record::Loss(loss) => panic!("{loss:?}"),
            _ => {}
        }
    }
    assert!(reader.condition().is_complete(), "the ground truth has no end");
    Calls::of(calls)
}

#[test]
fn no_record_goes_through_a_descriptor_that_the_program_has_closed_or_replaced() {
    let (unruly, expected) = (Misbehaving::new(), Calls::new(&[""; 5000], &[], Unwound));
    for steps in ["take 0 calls 5000 check_own", "take 1 calls 5000 check_own", "take 2 calls 5000 check_own"]
    {
        unruly.expect(steps, &expected);
    }
    unruly.expect("chdir close calls 5000", &expected);
    assert_eq!(fs::read(unruly.0.path("own")).unwrap(), b"");
}

#[test]
fn no_record_goes_through_a_descriptor_that_another_thread_keeps_replacing() {
    let unruly = Misbehaving::new();
    unruly.expect("keep_taking calls 30000", &Calls::new(&[""; 30000], &[], Unwound));
    assert_eq!(fs::read(unruly.0.path("own")).unwrap(), b"");
}

#[test]
fn a_jump_out_of_any_callback_is_recorded_and_later_calls_have_their_parents() {
    let others = [
        ("isas", "hsa_agent_iterate_isas"),
        ("wavefronts", "hsa_isa_iterate_wavefronts"),
        ("symbols", "hsa_executable_iterate_symbols"),
    ];
    Misbehaving::new().expect_callbacks_to_be_left(&launchers(), &[&CALLBACKS[..], &others].concat());
}

#[test]
fn a_signal_handler_may_end_a_wait_or_jump_out_of_it() {
    let unruly = Misbehaving::new();
    unruly.expect("end_wait probe", &Calls::new(&[""], &[], Unwound));
    unruly.expect("jump_from_wait probe work", &Calls::new(&[""], &[WAIT], Unwound));
}

#[test]
fn the_calls_that_any_thread_is_in_when_the_process_ends_are_recorded() {
    let (unruly, expected) = (Misbehaving::new(), Calls::new(&[ITERATE], &[ITERATE], ProcessEnded));
    for steps in ["exit_in_callback", "quit_in_callback", "stay_in_callback", "stay_in_callback shut_down"] {
        unruly.expect(steps, &expected);
    }
}

#[test]
fn exit_in_a_signal_handler_leaves_whole_records() {
    let unruly = Misbehaving::new();
    for rest in ["make_signals", "keep_working", "wait"] {
        unruly
            .expect_whole_records_at_any_moment(|delay| format!("work probe_at_exit exit_in {delay} {rest}"));
    }
}

#[test]
fn exit_in_an_async_handler_leaves_whole_records() {
    let unruly = Misbehaving::new();
    for rest in ["wait", "keep_working"] {
        unruly.expect_whole_records_at_any_moment(|_| format!("probe_at_exit exit_in_handler {rest}"));
    }
}

#[test]
fn a_delayed_handler_runs_once_with_its_signals_details_and_its_flags() {
    Misbehaving::new().expect("check_handlers", &Calls::default());
}
