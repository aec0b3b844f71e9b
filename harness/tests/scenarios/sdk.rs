//! Correlation, ordering and per-operation enablement, through the C interface of our rocprofiler-sdk.
//!
//! A logging profiler watches generated programs. Its first context sees everything, and gives the others their orders.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::LazyLock;

use hsalab::scenario::report::{Actor, Fact};
use hsalab::scenario::{Command, Gpu, Kernel, Outcome, Packet, Scenario, Subject, strategy};
use hsalab_abi::{Operation, Table};
use proptest::prelude::*;
use proptest::sample::{select, subsequence};

use crate::c_library;
use crate::runtime::{self, SLACK};
use crate::sdk_log::{self, Line, REQUESTED};

const DISPATCH: &str = "KERNEL_DISPATCH";
const COPY: &str = "MEMORY_COPY";
const RETIREMENT: &str = "CORRELATION_ID_RETIREMENT";
const WITNESS: usize = 0;
const WITNESS_PLAN: &str = "context;callback HSA_CORE_API;callback HSA_AMD_EXT_API;buffer HSA_CORE_API;buffer HSA_AMD_EXT_API;\
                            callback CODE_OBJECT;callback KERNEL_DISPATCH;callback MEMORY_COPY;buffer KERNEL_DISPATCH;buffer MEMORY_COPY";

static LOGGER: LazyLock<PathBuf> = LazyLock::new(|| c_library::build("sdk_logger", "sdk_logger.c", &[]));

/// A kind and one of its operations, by name.
type Traced = (&'static str, &'static str);

#[derive(Clone, Debug)]
struct Context {
    callbacks: Vec<Traced>,
    buffered: Vec<Traced>,
    is_stopped: bool,
    requests: bool,
}

/// What the logger is to do.
#[derive(Clone, Debug)]
struct Plan {
    /// They follow the witness.
    contexts: Vec<Context>,
    /// After how many calls, what, and to which context.
    orders: Vec<(u64, &'static str, usize)>,
    retires: bool,
}

/// The first four are functions that only the program calls, and never the runtime itself.
fn traceable() -> Vec<Traced> {
    use Operation::*;
    let calls = [
        hsa_iterate_agents,
        hsa_queue_create,
        hsa_amd_memory_async_copy,
        hsa_amd_signal_async_handler,
        hsa_signal_store_screlease,
        hsa_signal_wait_scacquire,
        hsa_signal_load_relaxed,
        hsa_agent_get_info,
    ];
    let kind = |call: Operation| if call.table() == Table::Core { "HSA_CORE_API" } else { "HSA_AMD_EXT_API" };
    let copies = ["MEMORY_COPY_HOST_TO_DEVICE", "MEMORY_COPY_DEVICE_TO_HOST", "MEMORY_COPY_DEVICE_TO_DEVICE"];
    let work =
        copies.map(|direction| (COPY, direction)).into_iter().chain([(DISPATCH, "KERNEL_DISPATCH_COMPLETE")]);
    calls.map(|call| (kind(call), call.name())).into_iter().chain(work).collect()
}

fn plans() -> impl Strategy<Value = Plan> {
    let some = || subsequence(traceable(), 0..=8);
    let context = (some(), some(), prop::bool::weighted(0.3), prop::bool::weighted(0.2)).prop_map(
        |(callbacks, buffered, is_stopped, requests)| Context { callbacks, buffered, is_stopped, requests },
    );
    prop::collection::vec(context, 1..=3).prop_flat_map(|contexts| {
        let what = select(&["start", "start", "stop", "flush", "push", "push", "pop"][..]);
        let orders = prop::collection::vec((1..150u64, what, 1..=contexts.len()), 0..24);
        (Just(contexts), orders, prop::bool::weighted(0.3)).prop_map(|(contexts, orders, retires)| Plan {
            contexts,
            orders,
            retires,
        })
    })
}

impl Context {
    fn text(&self) -> String {
        let mut text = String::from("context");
        for (service, traced) in [("callback", &self.callbacks), ("buffer", &self.buffered)] {
            for kind in BTreeSet::from_iter(traced.iter().map(|&(kind, _)| kind)) {
                text += &format!(";{service} {kind}");
                text.extend(traced.iter().filter(|it| it.0 == kind).map(|(_, name)| format!(" {name}")));
            }
        }
        text + if self.is_stopped { ";stopped" } else { "" } + if self.requests { ";request" } else { "" }
    }
}

impl Plan {
    fn play(&self, scenario: &Scenario, seed: u64) -> (Outcome, Vec<Line>) {
        let witness =
            WITNESS_PLAN.to_owned() + if self.retires { ";buffer CORRELATION_ID_RETIREMENT" } else { "" };
        let orders = self
            .orders
            .iter()
            .zip(1..)
            .map(|((after, what, context), id)| format!("at {after} {what} {context} {id}"));
        play(
            scenario,
            seed,
            Vec::from_iter(
                [witness].into_iter().chain(self.contexts.iter().map(Context::text)).chain(orders),
            ),
        )
    }
}

fn play(scenario: &Scenario, seed: u64, statements: Vec<String>) -> (Outcome, Vec<Line>) {
    let player = runtime::player(seed).tool(&*LOGGER).sdk("hsalab").env("SDK_PLAN", statements.join(";"));
    let outcome = runtime::play(&player, scenario);
    assert!(!outcome.stderr().contains("hsalab:"), "{}", outcome.stderr());
    let log = sdk_log::read(outcome.working_folder());
    (outcome, log)
}

#[test]
fn work_has_had_its_last_callback_by_the_call_after_the_wait_for_it() {
    let mut scenario = Scenario::new();
    let queue = scenario.queue(Gpu(0));
    for _ in 0..3 {
        let done = scenario.signal(1);
        scenario.steps.submit(queue, [Packet::dispatch(Kernel::Relu).then(done)]).wait(done);
    }
    let plan = "context;callback KERNEL_DISPATCH;callback HSA_CORE_API hsa_signal_store_screlease hsa_signal_destroy";
    let (_, log) = play(&scenario, 0, vec![plan.into()]);
    let mut untold = 0;
    for line in &log {
        match (&*line.what, &*line.kind) {
            ("enter", DISPATCH) => untold += 1,
            ("none", DISPATCH) => untold -= 1,
            ("enter", _) => assert_eq!(untold, 0, "{log:#?}"),
            _ => {}
        }
    }
    assert_eq!(seen(&log, WITNESS, "none").count(), 3);
}

fn cases() -> impl Strategy<Value = (Scenario, Plan, u64)> {
    (strategy::programs(runtime::gpus()), plans(), runtime::seeds())
}

fn is_call(line: &Line) -> bool {
    line.kind.starts_with("HSA_")
}

fn is_work(line: &Line) -> bool {
    [DISPATCH, COPY].contains(&&*line.kind)
}

fn seen<'a>(log: &'a [Line], context: usize, what: &'a str) -> impl Iterator<Item = &'a Line> {
    log.iter().filter(move |line| line.context == context && line.what == what)
}

/// The witness's record of each call, by id.
fn calls(log: &[Line]) -> BTreeMap<u64, &Line> {
    let mut calls = BTreeMap::new();
    for call in seen(log, WITNESS, "record").filter(|line| is_call(line)) {
        assert!(call.id != 0 && calls.insert(call.id, call).is_none(), "{call:?}");
    }
    calls
}

/// Handlers are left out, because their calls race with the main thread's orders.
fn program_threads(outcome: &Outcome) -> BTreeSet<u32> {
    let events = outcome.report().events.iter();
    events
        .filter(|event| matches!(event.actor, Actor::Main | Actor::Thread(_)))
        .map(|event| event.thread)
        .collect()
}

/// For each call, whether the context was started at its entry, and the main thread's external id then.
fn states(log: &[Line], plan: &Plan, context: usize) -> BTreeMap<u64, (bool, u64)> {
    let (mut is_started, mut externals, mut states) =
        (!plan.contexts[context - 1].is_stopped, Vec::new(), BTreeMap::new());
    for line in log {
        match &*line.what {
            "enter" if line.context == WITNESS && is_call(line) => {
                states.insert(line.id, (is_started, externals.last().copied().unwrap_or(0)));
            }
            "start" | "stop" if line.context == context => is_started = line.what == "start",
            "push" if line.context == context => externals.push(line.external),
            "pop" if line.context == context => assert_eq!(line.external, externals.pop().unwrap_or(0)),
            _ => {}
        }
    }
    states
}

fn sorted<T: Ord>(items: impl Iterator<Item = T>) -> Vec<T> {
    let mut items = Vec::from_iter(items);
    items.sort();
    items
}

fn assert_ids_agree_and_lead_to_their_causes(log: &[Line]) {
    let calls = calls(log);
    for line in log.iter().filter(|line| is_call(line)) {
        let call = calls.get(&line.id).unwrap_or_else(|| panic!("{line:?} has no record"));
        assert_eq!(
            (&line.operation, line.thread, line.ancestor),
            (&call.operation, call.thread, call.ancestor)
        );
    }
    for work in log.iter().filter(|line| is_work(line)) {
        let call = calls.get(&work.id).unwrap_or_else(|| panic!("{work:?} has no call"));
        let submitter = if work.kind == COPY { "hsa_amd_memory_async_copy" } else { "hsa_signal_store" };
        assert!(
            call.operation.starts_with(submitter) && call.thread == work.thread,
            "{work:?} from {call:?}"
        );
    }
}

fn assert_callbacks_nest_and_times_keep_their_order(log: &[Line], contexts: usize) {
    let calls = calls(log);
    for context in 0..=contexts {
        let (mut stacks, mut clocks) = (BTreeMap::<_, Vec<_>>::new(), BTreeMap::new());
        for line in
            log.iter().filter(|line| line.context == context && is_call(line) && line.what != "record")
        {
            let (stack, call) = (stacks.entry(line.thread).or_default(), calls[&line.id]);
            if line.what == "exit" {
                assert_eq!(stack.pop(), Some(line.id));
            } else {
                assert!(
                    context != WITNESS || line.ancestor == stack.last().copied().unwrap_or(0),
                    "{line:?}"
                );
                stack.push(line.id);
            }
            let now = if line.what == "exit" { call.end } else { call.start };
            assert!(clocks.insert(line.thread, now).unwrap_or(0) <= now, "time ran back at {call:?}");
        }
        assert!(stacks.values().all(Vec::is_empty), "never exited: {stacks:?}");
    }
    let mut phases = BTreeMap::<_, Vec<_>>::new();
    for work in log.iter().filter(|line| line.context == WITNESS && is_work(line)) {
        // A dispatch has an id of its own, and a call makes one copy.
        let identity =
            (&*work.kind, if work.kind == COPY { work.id } else { work.detail(1).parse().unwrap() });
        phases.entry(identity).or_default().push(&*work.what);
        let is_timed = work.what == "record";
        assert!(
            !is_timed || (calls[&work.id].start <= work.start + SLACK && work.start <= work.end),
            "{work:?}"
        );
    }
    for ((kind, _), phases) in phases {
        assert_eq!(
            phases,
            if kind == COPY {
                &["enter", "exit", "record"][..]
            } else {
                &["enter", "exit", "none", "record"]
            }
        );
    }
}

fn assert_each_id_retires_once_after_its_records(log: &[Line]) {
    let (mut open, mut retired) = (BTreeSet::new(), BTreeSet::new());
    for record in seen(log, WITNESS, "record") {
        assert!(!retired.contains(&record.id), "{record:?} comes after its retirement");
        match record.kind == RETIREMENT {
            true => assert!(open.remove(&record.id) && retired.insert(record.id), "{record:?}"),
            false => _ = open.insert(record.id),
        }
    }
    assert_eq!(open, BTreeSet::new());
}

proptest! {
    #![proptest_config(strategy::config(8))]

    #[test]
    fn ids_agree_and_work_leads_to_its_call_and_everything_keeps_its_order((scenario, plan, seed) in cases()) {
        let (_, log) = plan.play(&scenario, seed);
        assert_ids_agree_and_lead_to_their_causes(&log);
        assert_callbacks_nest_and_times_keep_their_order(&log, plan.contexts.len());
        if plan.retires {
            assert_each_id_retires_once_after_its_records(&log);
        }
    }

    #[test]
    fn a_context_sees_exactly_its_operations_while_it_is_started_and_with_its_external_ids((scenario, plan, seed) in cases()) {
        let (outcome, log) = plan.play(&scenario, seed);
        let threads = program_threads(&outcome);
        for (context, configured) in (1..).zip(&plan.contexts) {
            let states = states(&log, &plan, context);
            for (what, traced) in [("enter", &configured.callbacks), ("exit", &configured.callbacks), ("none", &configured.callbacks), ("record", &configured.buffered)] {
                let of = |context| seen(&log, context, what).filter(|line| threads.contains(&line.thread));
                let is_due = |line: &&Line| traced.contains(&(&line.kind, &line.operation)) && states[&line.id].0;
                let external = |id| if configured.requests { REQUESTED + id } else { states[&id].1 };
                let expected = of(WITNESS).filter(is_due).map(|line| (line.id, &line.operation, external(line.id)));
                let found = of(context).map(|line| (line.id, &line.operation, line.external));
                assert_eq!(sorted(found), sorted(expected), "{} of context {}", what, context);
            }
        }
    }

    /// With no callback for calls, these take the tracer's fast path.
    #[test]
    fn a_profiler_that_only_buffers_gets_all_that_the_program_says_it_did(
        scenario in strategy::programs(runtime::gpus()),
        seed in runtime::seeds(),
        calls in subsequence(traceable()[..4].to_vec(), 1..=4),
    ) {
        let context = Context { callbacks: Vec::new(), buffered: calls.clone(), is_stopped: false, requests: false };
        let (outcome, log) = play(&scenario, seed, vec![context.text(), "callback CODE_OBJECT;buffer KERNEL_DISPATCH;buffer MEMORY_COPY".into()]);
        let threads = program_threads(&outcome);
        let events = outcome.report().events.iter().filter(|event| threads.contains(&event.thread));
        let done = events.flat_map(|event| match &event.fact {
            Fact::Calling(Subject::Call(call)) if calls.iter().any(|it| it.1 == call.name()) => vec![call.name().to_owned()],
            Fact::Copying { bytes, .. } => vec![bytes.to_string()],
            Fact::Submitting { packets, .. } => Vec::from_iter(packets.iter().filter_map(|packet| match packet.command {
                Command::Dispatch { kernel, .. } => Some(format!("{}.kd", kernel.name())),
                _ => None,
            })),
            _ => Vec::new(),
        });
        let records = seen(&log, 0, "record").filter(|line| threads.contains(&line.thread));
        let recorded = records.map(|line| if is_call(line) { line.operation.clone() } else { line.detail(0).to_owned() });
        assert_eq!(sorted(recorded), sorted(done));
    }
}
