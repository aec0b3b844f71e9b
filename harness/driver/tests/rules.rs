//! Which scenarios are refused, and with what words.

use hsalab_driver::scenario::*;

const Q0: QueueId = QueueId(0);
const Q1: QueueId = QueueId(1);
const HOST: BufferId = BufferId(0);
const RESULT: BufferId = BufferId(1);
const DEVICE: BufferId = BufferId(2);
const SPARE: BufferId = BufferId(3);
const A: SignalId = SignalId(0);
const B: SignalId = SignalId(1);
const C: SignalId = SignalId(2);

/// Two queues on one GPU, two buffers on the host and two on the GPU, and three signals at 1.
fn scenario(body: impl FnOnce(&mut Steps) -> &mut Steps) -> Scenario {
    let mut scenario = Scenario::new();
    assert_eq!([Gpu(0); 2].map(|gpu| scenario.queue(gpu)), [Q0, Q1]);
    let places = [Place::Host, Place::Host, Gpu(0).into(), Gpu(0).into()];
    assert_eq!(places.map(|place| scenario.buffer(place, 64)), [HOST, RESULT, DEVICE, SPARE]);
    assert_eq!([1; 3].map(|value| scenario.signal(value)), [A, B, C]);
    body(&mut scenario.steps);
    scenario
}

#[track_caller]
fn accepted(body: impl FnOnce(&mut Steps) -> &mut Steps) {
    assert_eq!(scenario(body).validate(), Ok(()));
}

#[track_caller]
fn refused(body: impl FnOnce(&mut Steps) -> &mut Steps) -> Reason {
    scenario(body).validate().unwrap_err().reason().clone()
}

fn kernel() -> Packet {
    Packet::dispatch(Kernel::Relu)
}

fn writer() -> Packet {
    Packet::compute(Kernel::Relu, DEVICE, SPARE)
}

fn race(object: impl ToString) -> Reason {
    Reason::Race(object.to_string())
}

#[test]
fn an_error_names_the_step_and_its_thread() {
    let invalid = scenario(|steps| {
        steps.call(Call::SystemInfo).threads(2, |index, steps| _ = steps.wait_until(A, 1 - index as u32))
    });
    assert_eq!(
        invalid.validate().unwrap_err().to_string(),
        "step 1 of thread 1 of step 2 (wait for s0): the wait would never end, because s0 stops at 1"
    );
}

#[test]
fn everything_must_be_declared() {
    assert_eq!(refused(|s| s.wait(SignalId(9))), Reason::Undeclared("s9".into()));
    assert_eq!(refused(|s| s.submit(QueueId(9), [kernel()])), Reason::Undeclared("q9".into()));
    assert_eq!(refused(|s| s.copy(HOST, BufferId(9), A)), Reason::Undeclared("b9".into()));
    assert_eq!(refused(|s| s.control(ContextId(0), Control::Start)), Reason::Undeclared("c0".into()));
}

#[test]
fn packets_must_fit_the_hardware() {
    let out_of_range = |reason| matches!(reason, Reason::OutOfRange { .. });
    assert!(out_of_range(refused(|s| s.submit(Q0, []))));
    assert!(out_of_range(refused(|s| s.submit(Q0, vec![kernel(); 65]))));
    assert!(out_of_range(refused(|s| s.submit(Q0, [Packet::after_all([A; 6])]))));
    assert!(out_of_range(refused(|s| s.submit(Q0, [Packet::after_any([])]))));
    let mut odd = Scenario::new();
    odd.queue_with_slots(Gpu(0), 100);
    assert_eq!(odd.validate(), Err(Reason::RingSize(Q0).into()));
}

#[test]
fn memory_is_touched_only_by_those_who_may() {
    assert_eq!(refused(|s| s.fill(DEVICE, Pattern(0))), Reason::DeviceMemory(DEVICE));
    assert_eq!(refused(|s| s.copy(HOST, HOST, A)), Reason::Mismatched(HOST, HOST));
    let mut foreign = scenario(|steps| steps);
    let queue = foreign.queue(Gpu(1));
    foreign.steps.submit(queue, [writer()]);
    assert_eq!(foreign.validate().unwrap_err().reason(), &Reason::ForeignMemory(DEVICE, Gpu(1)));
}

#[test]
fn data_is_read_only_after_a_wait_for_it() {
    fn sent(steps: &mut Steps) -> &mut Steps {
        steps.fill(HOST, Pattern(1)).copy(HOST, RESULT, A)
    }
    accepted(|s| sent(s).wait(A).verify(RESULT, Pattern(1)));
    assert_eq!(refused(|s| sent(s).verify(RESULT, Pattern(1))), race(RESULT));
    assert_eq!(refused(|s| sent(s).fill(HOST, Pattern(2))), race(HOST));
    assert_eq!(refused(|s| sent(s).copy(RESULT, DEVICE, B)), race(RESULT));
    assert_eq!(
        refused(|s| sent(s).wait(A).verify(RESULT, Pattern(2))),
        Reason::UnknownData(RESULT, Pattern(2))
    );
}

#[test]
fn kernels_are_ordered_by_the_barrier_bit_or_a_barrier_and_but_not_by_a_barrier_or() {
    let after = |barrier: Packet| [barrier, writer().unordered().then(C)];
    accepted(|s| s.submit(Q0, [writer(), writer().then(A)]).wait(A));
    accepted(|s| s.submit(Q0, [writer().then(A)]).submit(Q1, after(Packet::after_all([A]))).wait(C));
    assert_eq!(refused(|s| s.submit(Q0, [writer(), writer().unordered()])), race(SPARE));
    let either = after(Packet::after_any([A, B]));
    assert_eq!(refused(|s| s.submit(Q0, [writer().then(A)]).submit(Q1, either)), race(SPARE));
}

#[test]
fn a_signal_is_reset_only_when_nothing_can_still_use_it() {
    accepted(|s| s.submit(Q0, [kernel().then(A)]).wait(A).reset(A, 1));
    assert_eq!(refused(|s| s.submit(Q0, [kernel().then(A)]).reset(A, 1)), race(A));
    assert_eq!(refused(|s| s.release(A).submit(Q0, [Packet::after_all([A])]).reset(A, 1)), race(A));
    assert_eq!(refused(|s| s.submit_each(Q0, vec![kernel().then(A); 2])), Reason::Overdrawn(A));
}

#[test]
fn work_may_wait_for_a_later_step_if_it_blocks_nothing_that_the_step_needs() {
    let held = || [Packet::after_all([A]), kernel().then(B)];
    accepted(|s| s.submit(Q0, held()).release(A).wait(B));
    assert_eq!(
        refused(|s| s.submit(Q0, held()).submit(Q0, [kernel().then(A)]).wait(B)),
        Reason::Deadlock(B, 1)
    );
    assert_eq!(refused(|s| s.submit(Q0, held()).submit(Q0, vec![kernel(); 63])), Reason::QueueFull(Q0));
    // Both copies may land on one engine.
    let reason = refused(|s| s.copy_after([A], HOST, DEVICE, B).copy(HOST, SPARE, A).wait(B));
    assert_eq!(reason, Reason::Deadlock(B, 1));
}

#[test]
fn threads_may_share_a_queue_but_not_rely_on_each_other() {
    let own = |index| [A, B][index];
    accepted(|s| s.threads(2, |i, s| _ = s.submit(Q0, [kernel().then(own(i))]).wait(own(i))));
    assert_eq!(refused(|s| s.threads(2, |_, s| _ = s.submit(Q0, [writer()]))), race(SPARE));
    let relay = |index, steps: &mut Steps| _ = if index == 0 { steps.release(A) } else { steps.wait(A) };
    assert_eq!(refused(|s| s.threads(2, relay)), Reason::Deadlock(A, 1));
    assert_eq!(
        refused(|s| s.threads(1, |_, s| _ = s.submit(Q0, [Packet::after_all([A])]))),
        Reason::HeldWork
    );
    assert_eq!(refused(|s| s.threads(1, |_, s| _ = s.threads(1, |_, _| ()))), Reason::MainThreadOnly);
}

#[test]
fn times_are_read_from_the_signal_of_one_finished_piece_of_work() {
    accepted(|s| s.submit(Q0, [kernel().then(A)]).wait(A).read_dispatch_times(Q0, A));
    assert_eq!(refused(|s| s.submit(Q0, [kernel().then(A)]).read_dispatch_times(Q0, A)), race(A));
    assert_eq!(refused(|s| s.release(A).read_copy_times(A)), Reason::NoTimes(A, "copy"));
}

#[test]
fn a_loop_of_any_length_is_judged_at_once() {
    accepted(|s| s.repeat(u64::MAX, |s| _ = s.reset(A, 1).submit(Q0, [kernel().then(A)]).wait(A)));
    assert_eq!(refused(|s| s.reset(A, 2).repeat(3, |s| _ = s.release(A))), Reason::Drifts);
}

#[test]
fn work_may_be_in_flight_at_exit_but_not_at_shutdown() {
    let mut scenario = scenario(|steps| steps.submit(Q0, [kernel(), kernel().unordered().then(A)]).wait(A));
    assert_eq!(scenario.validate(), Err(Reason::Unfinished.into()));
    scenario.ending = Ending::Exit;
    assert_eq!(scenario.validate(), Ok(()));
}

#[test]
fn size_and_nesting_are_limited() {
    fn nest(steps: &mut Steps, depth: u32) -> &mut Steps {
        if depth == 0 { steps } else { steps.repeat(2, |steps| _ = nest(steps, depth - 1)) }
    }
    accepted(|s| nest(s, 8));
    assert!(refused(|s| nest(s, 9)).to_string().starts_with("the nesting of steps must be from 0 to 8"));
    assert!(refused(|s| s.submit_each(Q0, vec![kernel(); 20_000])).to_string().contains("from 0 to 20000"));
}

#[test]
fn a_context_is_held_to_what_it_can_trace() {
    let mut scenario = Scenario::new();
    let id = scenario.context(Context::new().buffer([Subject::Copy]));
    scenario.steps.control(id, Control::Disable(Subject::Dispatch));
    assert_eq!(scenario.validate().unwrap_err().reason(), &Reason::Unconfigured(id, Subject::Dispatch));
    let id = scenario.context(Context::new().call_back([Subject::Copy]));
    assert_eq!(scenario.validate(), Err(Reason::NoCallbacks(id, Subject::Copy).into()));
}

#[test]
fn an_unknown_name_in_json_is_refused() {
    let error = serde_json::from_str::<Scenario>(r#"{"contexts": [{"buffered": ["hsa_int"]}]}"#).unwrap_err();
    assert!(error.to_string().starts_with(r#""hsa_int" is not an HSA function"#), "{error}");
}

#[test]
fn only_the_main_thread_submits_to_a_queue_that_is_reserved_by_load_and_store() {
    let stored = |mut scenario: Scenario| {
        scenario.queues[Q0.0].producer = Producer::Stores;
        scenario.validate().map_err(|invalid| invalid.reason().clone())
    };
    assert_eq!(stored(scenario(|steps| steps.submit(Q0, [kernel().then(A)]).wait(A))), Ok(()));
    let threaded =
        scenario(|steps| steps.threads(1, |_, steps| _ = steps.submit(Q0, [kernel().then(A)])).wait(A));
    assert_eq!(stored(threaded), Err(Reason::LoneProducer(Q0)));
}

#[test]
fn kernels_are_reloaded_only_between_the_outermost_steps_and_when_all_work_is_over() {
    accepted(|steps| steps.submit(Q0, [kernel().then(A)]).wait(A).reload_kernels());
    assert_eq!(
        refused(|steps| steps.submit(Q0, [kernel().then(A)]).reload_kernels().wait(A)),
        Reason::BusyReload
    );
    assert_eq!(refused(|steps| steps.repeat(2, |steps| _ = steps.reload_kernels())), Reason::NestedReload);
}
