use hsalab_formats::trace::Record;
use hsalab_formats::{Excerpt, Header};
use serde_json::{Value, json};

use super::Report;
use crate::sample::{Program, trace};

fn report(header: Header, ranks: &[&Program]) -> Value {
    serde_json::from_str(&Report::of(&trace(header, ranks).0).unwrap().to_json()).unwrap()
}

/// The kind, count and time at stake of each piece of advice.
fn advice(header: Header, ranks: &[&Program]) -> Value {
    report(header, ranks)["advice"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| json!([it["kind"], it["count"], it["at_stake_ns"]]))
        .collect()
}

fn measured(program: &Program) -> Value {
    advice(Header::default(), &[program])
}

#[test]
fn idle_time_is_put_down_to_what_the_launching_thread_did() {
    let mut program = Program::new();
    program
        .launch("k", 1000)
        .synchronise()
        .compute(300)
        .call_for("hipMalloc", 50, 0)
        .inside("hsa_signal_wait_relaxed", 5);
    program.call("hipSetDevice").launch("k", 1000).launch("k", 1000);
    let idle = &report(Header::default(), &[&program])["processes"][0]["devices"][0]["idle_ns"];
    assert_eq!(
        *idle,
        json!({ "synchronisation": 10, "host_code": 300, "allocation": 55, "other_calls": 10, "launch": 20 })
    );
}

#[test]
fn a_program_that_keeps_its_gpu_busy_gets_no_advice() {
    let mut program = Program::new();
    program
        .call("hipHostMalloc")
        .call("hipMalloc")
        .repeat(20, |it| it.upload(1 << 20).launch("k", 5000).synchronise());
    assert_eq!(measured(program.call("hipFree")), json!([]));
}

#[test]
fn each_habit_is_found_with_its_count_and_the_time_at_stake() {
    let new = Program::new;
    assert_eq!(measured(new().repeat(16, |it| it.upload(8))), json!([["tiny-copies", 16, 1600]]));
    assert_eq!(
        measured(new().call("hipMalloc").repeat(2, |it| it.upload(1 << 20))),
        json!([["pageable-copies", 2, 200]])
    );
    let pinning =
        |program: &mut Program| _ = program.call("hipMemcpy").inside("hsa_amd_memory_lock_to_pool", 90);
    let mut program = new();
    (0..3).for_each(|_| pinning(&mut program));
    assert_eq!(measured(&program), json!([["pageable-copies", 3, 300]]));
    assert_eq!(
        measured(new().launch("k", 99).repeat(3, |it| it.synchronise().call("hipGetLastError"))),
        json!([["repeated-synchronisation", 2, 20]])
    );
    assert_eq!(
        measured(new().repeat(9, |it| it.launch("k", 5).synchronise())),
        json!([["synchronisation-between-kernels", 8, 240]])
    );
    assert_eq!(measured(new().repeat(9, |it| it.borrow(64))), json!([["allocation-in-loop", 8, 160]]));
    assert_eq!(
        measured(new().repeat(11, |it| it.launch("k", 5).compute(95))),
        json!([["launch-bound", 10, 1000]])
    );
}

#[test]
fn the_straggler_is_the_rank_that_computes_longest_or_waits_least() {
    let rank = |compute, wait| {
        let mut program = Program::new();
        program.launch("gemm", compute).launch("ncclDevKernel_Generic", wait);
        program
    };
    for (odd, at_stake) in [(rank(1000, 100), 900), (rank(3000, 1000), 2000)] {
        let found = &report(Header::default(), &[&rank(1000, 1000), &odd, &rank(1000, 1000)])["advice"][0];
        assert!(
            found["evidence"].as_str().unwrap().contains("rank 1") && found["at_stake_ns"] == at_stake,
            "{found}"
        );
    }
    assert_eq!(advice(Header::default(), &[&rank(1000, 1000), &rank(1100, 900)]), json!([]));
}

#[test]
fn a_simulated_trace_gets_only_the_advice_that_needs_no_times() {
    let simulated = || Header::default().simulated(true);
    let (mut slow, mut fast) = (Program::new(), Program::new());
    slow.repeat(11, |it| it.launch("k", 500).compute(950)).repeat(16, |it| it.upload(8));
    fast.repeat(11, |it| it.launch("k", 50));
    assert_eq!(advice(simulated(), &[&slow, &fast]), json!([["tiny-copies", 16, null]]));
    assert_eq!(
        advice(simulated(), &[&fast, Program::new().launch("k", 5000)]),
        json!([["straggling-rank", 11, null]])
    );
}

#[test]
fn an_excerpt_gets_no_advice_that_the_rest_of_the_run_could_refute() {
    let of_range = |program: &Program| {
        let whole = trace(Header::default(), &[program]);
        let part = Excerpt::default().range("part").of(&whole.0).unwrap();
        serde_json::from_str::<Value>(&Report::of(&part).unwrap().to_json()).unwrap()
    };
    let [mut waits, mut pinned, mut busy, mut tiny] = [(); 4].map(|()| Program::new());
    waits.repeat(10, |it| it.launch("k", 50).range("part", Program::synchronise));
    pinned.call("hipHostMalloc").range("part", |it| it.call("hipMalloc").upload(1 << 20).upload(1 << 20));
    busy.repeat(10, |it| it.range("part", |it| it.launch("k", 5)).launch("long", 95).compute(80));
    for report in [&waits, &pinned, &busy].map(of_range) {
        assert!(
            report["advice"] == json!([]) && report["notes"].to_string().contains("withheld"),
            "{report}"
        );
    }
    let report = of_range(tiny.range("part", |it| it.repeat(16, |it| it.upload(8))));
    assert_eq!(report["advice"][0]["kind"], "tiny-copies");
}

#[test]
fn a_wait_for_work_whose_call_is_not_recorded_is_not_needless() {
    let mut program = Program::new();
    program.repeat(10, |it| it.launch("k", 50).synchronise()).synchronise().synchronise();
    program.records.retain(
        |record| !matches!(record, Record::Call(call) if call.span.duration() == Some(10) && call.id.0 < 20),
    );
    assert_eq!(measured(&program), json!([["repeated-synchronisation", 2, 20]]));
}

#[test]
fn copies_of_unknown_size_are_neither_tiny_nor_large() {
    assert_eq!(measured(Program::new().call("hipMalloc").repeat(20, |it| it.upload(0))), json!([]));
}
