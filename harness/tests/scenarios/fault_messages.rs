//! What each kind of fault says: in the ground truth, and on stderr.

use std::fmt::Write;

use hsalab::scenario::*;
use hsalab::{Fault, Kernels, Machine, Selection};

use crate::interceptor::Interceptor;
use crate::snapshot::assert_snapshot;

/// The keys that make a fault strike [`program`] once.
fn keys(kind: &str) -> &'static str {
    match kind {
        "fail-call" => "call = 'hsa_queue_create'",
        "out-of-memory" | "out-of-signals" | "out-of-queues" => "limit = 0",
        "late-handlers" | "late-read-index" => "delay = '1 ms'",
        "offset-times" => "by = '1 ms'",
        "drifting-times" => "by = 0.001",
        "batched-interception" | "complete-at-exit" | "reused-code-addresses" => "",
        _ => "nth = 2",
    }
}

/// Two kernels on one doorbell, a handler on them, and a third kernel that is pending at the exit.
fn program(kind: &str) -> Scenario {
    let mut scenario = Scenario::new();
    if kind == "reused-code-addresses" {
        scenario.steps.reload_kernels();
    }
    let (queue, [done, noticed]) = (scenario.queue(Gpu(0)), [1, 1].map(|value| scenario.signal(value)));
    let packets = [Packet::dispatch(Kernel::VectorAdd), Packet::dispatch(Kernel::Relu).then(done)];
    let steps = scenario.steps.submit(queue, packets).handle(done, noticed).wait(noticed);
    steps.submit(queue, [Packet::dispatch(Kernel::ReduceSum)]);
    scenario.ending = Ending::Exit;
    scenario
}

/// Addresses differ between hosts.
fn without_addresses(line: &str) -> String {
    let is_address = |word: &str| word.starts_with("0x") && word.len() > 10;
    Vec::from_iter(line.split(' ').map(|word| if is_address(word) { "ADDRESS" } else { word })).join(" ")
}

#[test]
fn each_fault_gives_its_known_messages() {
    let (mut text, mut machine) = (String::new(), Machine::default());
    machine.kernels = Kernels::Skip;
    for kind in Fault::NAMES {
        let player =
            Player::mock(machine.clone()).config(&format!("[[fault]]\nkind = '{kind}'\n{}", keys(kind)));
        let player = match *kind {
            "batched-interception" => Interceptor::Announced.beneath_tracer(player),
            _ => player.trace(Selection::default()),
        };
        let outcome = player.play(&program(kind)).unwrap();
        let truth = outcome.truth().unwrap();
        let first = truth.faults().next().unwrap_or_else(|| panic!("{kind} never struck: {outcome}"));
        writeln!(text, "{kind}: {}", first.message).unwrap();
        let remarks = outcome.stderr().lines().filter(|line| !line.contains("--kernels skip"));
        remarks.for_each(|line| writeln!(text, "  {}", without_addresses(line)).unwrap());
    }
    assert_snapshot("faults", &text);
}
