//! The file tracer under injected faults. Every trace must pass its check against the ground truth.

use hsalab::scenario::*;
use hsalab::{Config, Fault, KernelPattern, Machine, Release, Selection, When};
use hsalab_abi::sys::hsa_status_t;
use hsalab_formats::trace::{Reader, Record};
use hsalab_formats::truth;

use crate::interceptor::Interceptor;
use crate::known_tracer_bugs::batches;

const EXHAUSTED: hsa_status_t = hsa_status_t::HSA_STATUS_ERROR_OUT_OF_RESOURCES;

fn machine(fault: &Fault) -> Machine {
    Machine::default().with_config(Config::default().with_fault(fault).unwrap())
}

struct Traced {
    outcome: Outcome,
    records: Vec<Record>,
    /// What was recorded of calls that returned [`EXHAUSTED`].
    exhausted: Vec<String>,
}

impl Traced {
    #[track_caller]
    fn new(machine: Machine, scenario: &Scenario) -> Self {
        Self::by(Player::mock(machine).trace(Selection::default()), scenario)
    }

    #[track_caller]
    fn by(player: Player, scenario: &Scenario) -> Self {
        let outcome = player.play(scenario).unwrap();
        let folder = outcome.folder().unwrap();
        let verdict = hsalab::check(&folder).unwrap();
        assert!(verdict.is_clean() && verdict.used_truth(), "{verdict}\n{outcome}");
        let mut reader = Reader::open(folder.trace_files().unwrap()[0]).unwrap();
        let records = Vec::from_iter(reader.by_ref().map(Result::unwrap));
        let exhausted = records.iter().filter_map(|record| match record {
            Record::Call(call) if call.result == u64::from(EXHAUSTED.0) => {
                Some(reader.catalogue().operation_name(call.operation).to_string())
            }
            _ => None,
        });
        Self { exhausted: exhausted.collect(), outcome, records }
    }

    fn count(&self, is_wanted: impl Fn(&Record) -> bool) -> usize {
        self.records.iter().filter(|record| is_wanted(record)).count()
    }

    fn dispatches(&self) -> usize {
        self.count(|record| matches!(record, Record::Dispatch(_)))
    }

    fn unfinished(&self) -> usize {
        self.count(|record| matches!(record, Record::Unfinished(_)))
    }
}

/// Each injected fault's message, and the ordinal of the call that it hit.
fn injected(outcome: &Outcome) -> Vec<(String, Option<u64>)> {
    let folder = outcome.folder().unwrap();
    let fault = |record| match record {
        truth::Record::Fault(fault) => Some((fault.message.to_string(), fault.call.map(|call| call.ordinal))),
        _ => None,
    };
    truth::Reader::open(folder.processes()[0].truth.as_ref().unwrap())
        .unwrap()
        .map(Result::unwrap)
        .filter_map(fault)
        .collect()
}

/// Two of everything: queues, signals, buffers and copies.
fn pairs() -> Scenario {
    let mut scenario = Scenario::new();
    let host = scenario.buffer(Place::Host, 1 << 20);
    for _ in 0..2 {
        let (_, device, done) =
            (scenario.queue(Gpu(0)), scenario.buffer(Gpu(0), 1 << 20), scenario.signal(1));
        scenario.steps.copy(host, device, done).wait(done);
    }
    scenario
}

#[test]
fn a_refused_call_is_the_same_traced_and_untraced_and_leaves_only_its_status() {
    let second = |call| (Fault::FailCall { call, status: EXHAUSTED, when: When::Nth(2) }, call);
    let cases = [
        (second(Operation::hsa_queue_create), 0),
        (second(Operation::hsa_amd_memory_async_copy), 1),
        (second(Operation::hsa_amd_memory_pool_allocate), 0),
        (second(Operation::hsa_queue_destroy), 2),
        ((Fault::OutOfQueues { limit: 1 }, Operation::hsa_queue_create), 0),
        ((Fault::OutOfSignals { limit: 1 }, Operation::hsa_signal_create), 0),
        ((Fault::OutOfMemory { limit: 3 << 19 }, Operation::hsa_amd_memory_pool_allocate), 0),
    ];
    for ((fault, call), copies) in cases {
        let untraced = Player::mock(machine(&fault)).play(&pairs()).unwrap();
        let traced = Traced::new(machine(&fault), &pairs());
        let failure = format!("{call} returned {EXHAUSTED}");
        assert_eq!([&untraced, &traced.outcome].map(|it| it.report().failure()), [Some(&*failure); 2]);
        assert_eq!((injected(&untraced).len(), injected(&untraced)), (1, injected(&traced.outcome)));
        assert_eq!(traced.exhausted, [call.name()]);
        assert_eq!(
            (traced.count(|it| matches!(it, Record::Copy(_))), traced.unfinished()),
            (copies, 0),
            "{fault}"
        );
        if call == Operation::hsa_queue_create {
            assert!(traced.count(|it| matches!(it, Record::Queue(_))) <= 1);
        }
    }
}

#[test]
fn a_limit_that_the_program_keeps_to_never_refuses_the_tracer() {
    let traced = Traced::new(machine(&Fault::OutOfSignals { limit: 1 }), &batches(64, &[64]));
    assert!(traced.outcome.is_success(), "{}", traced.outcome);
    assert_eq!(traced.dispatches(), 64);
    assert_eq!(traced.outcome.messages().matches("fault 1 never fired").count(), 1);
}

// ROCm/legacy-rocm-build/issues/6102, ROCm/rocm-systems/pull/6215, sunway513/rocm-trace-lite/issues/67
#[test]
fn batches_that_reach_the_tracer_in_one_call_are_whole_also_across_the_end_of_the_ring() {
    let shapes = [(64, &[64; 8][..]), (64, &[60, 10]), (1024, &[900, 300])];
    for (interceptor, (slots, sizes)) in
        Interceptor::ALL.into_iter().flat_map(|it| shapes.map(|shape| (it, shape)))
    {
        let player = Player::mock(machine(&Fault::BatchedInterception { packets: 1024 }));
        let traced = Traced::by(interceptor.beneath_tracer(player), &batches(slots, sizes));
        assert_eq!(injected(&traced.outcome).len(), sizes.len());
        let mut places = Vec::from_iter(traced.records.iter().filter_map(|record| match record {
            Record::Dispatch(dispatch) => Some((dispatch.packet.index, dispatch.packet.batch_ordinal)),
            _ => None,
        }));
        places.sort_unstable();
        assert_eq!(places, Vec::from_iter((0..).zip(sizes.iter().flat_map(|&size| 0..size as u32))));
    }
}

/// Submits kernels and exits without waiting for them.
fn abandoned(kernels: &[Kernel]) -> Scenario {
    let mut scenario = Scenario::new();
    let (queue, done) = (scenario.queue(Gpu(0)), scenario.signal(kernels.len() as u32));
    scenario.steps.submit(queue, kernels.iter().map(|&kernel| Packet::dispatch(kernel).then(done)));
    scenario.ending = Ending::Exit;
    scenario
}

// ROCm/rocm-systems/pull/3237, ROCm/rocm-systems/pull/2318
#[test]
fn work_that_completes_at_any_step_of_the_exit_is_recorded_once() {
    let mut fired = 0;
    for seed in 0..16 {
        let mut machine = machine(&Fault::CompleteAtExit {});
        (machine.seed, machine.rocm) = (seed, [Release::V6_3, Release::V7_2][seed as usize % 2]);
        let traced = Traced::new(machine, &abandoned(&[Kernel::Relu; 8]));
        assert!(traced.outcome.is_success(), "{}", traced.outcome);
        assert_eq!((traced.dispatches(), traced.unfinished()), (8, 0), "{}", traced.outcome);
        fired += injected(&traced.outcome).len();
    }
    assert!(fired >= 8, "{fired}");
}

// ROCm/TheRock/issues/1768
#[test]
fn an_endless_kernel_is_named_as_unfinished() {
    let fault = Fault::EndlessKernel { kernel: KernelPattern::matching("*reduce*"), when: When::Always };
    let traced = Traced::new(machine(&fault), &abandoned(&[Kernel::Relu, Kernel::ReduceSum]));
    let stuck = traced.records.iter().find_map(|record| match record {
        Record::Unfinished(unfinished) => unfinished.kernel,
        _ => None,
    });
    let is_named = |record: &Record| matches!(record, Record::Kernel(it) if Some(it.id) == stuck && it.name == Kernel::ReduceSum.name());
    assert_eq!((traced.dispatches(), traced.unfinished(), traced.count(is_named)), (1, 1, 1));
}
