//! Properties of the whole model, driven through its public interface on a fake host.

mod copies;
mod faults;
mod interception;
mod queues;
mod sanitize;
mod sharing;
mod signals;

use std::sync::Arc;

use hsalab_abi::aql::{Header, Packet};
use hsalab_abi::sys::{hsa_kernel_dispatch_packet_t, hsa_packet_type_t};
use hsalab_formats::truth::{PacketExecuted, Record};
use hsalab_mock_config::Machine;
use proptest::prelude::ProptestConfig;
use proptest::test_runner::RngSeed;

use crate::fake::{self, FakeInspector, FakeLog, FakeMemory, Program};
use crate::host_memory::SignalMemory;
use crate::{Effect, Model, Nanos, Process, SignalId, SignalValues};

fn cases() -> ProptestConfig {
    ProptestConfig {
        cases: 400,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

/// A model, its log, and the effects that it has given, each with its time.
struct Run {
    model: Model<FakeMemory>,
    process: Arc<Process>,
    log: Arc<FakeLog>,
    effects: Vec<(Nanos, Effect)>,
}

impl Run {
    fn new(seed: u64, config: &str) -> Self {
        Self::on(fake::machine(seed, config))
    }

    fn on(machine: Machine) -> Self {
        let log = Arc::new(FakeLog::default());
        let process = Arc::new(
            Process::new(machine, log.clone()).with_inspector(|| Arc::new(FakeInspector::default())),
        );
        let model = Model::new(process.clone(), FakeMemory::default(), Nanos::START);
        Self { model, process, log, effects: Vec::new() }
    }

    fn take_effects(&mut self) {
        let now = self.model.now();
        self.effects.extend(std::iter::from_fn(|| self.model.next_effect()).map(|effect| (now, effect)));
    }

    /// Runs one event, and tells whether there was one.
    fn step(&mut self) -> bool {
        self.take_effects();
        let has_event = self.model.next_event().is_some();
        self.model.run_event();
        self.take_effects();
        has_event
    }

    fn pass(&mut self, nanoseconds: u64) {
        let time = self.model.now() + Nanos(nanoseconds);
        self.take_effects();
        while self.model.next_event().is_some_and(|next| next <= time) {
            self.step();
        }
        self.model.idle_until(time);
    }

    fn drain(&mut self) {
        while self.step() {}
    }

    /// A kernel's dispatch, with a new completion signal of the value 1.
    fn dispatch(&mut self, kernel: hsa_kernel_dispatch_packet_t, barrier_bit: bool) -> (Packet, SignalId) {
        let signal = self.model.new_signal(1);
        let completion_signal = self.model.memory().signal_handle(signal);
        let header = Header::new(hsa_packet_type_t::HSA_PACKET_TYPE_KERNEL_DISPATCH);
        let packet = Packet::from(hsa_kernel_dispatch_packet_t { completion_signal, ..kernel });
        (packet.with_header(if barrier_bit { header.with_barrier() } else { header }), signal)
    }

    fn values(&self, signals: &[SignalId]) -> Vec<i64> {
        signals.iter().map(|&signal| self.model.memory().value(signal)).collect()
    }

    fn records<T>(&self, pick: impl Fn(Record) -> Option<T>) -> Vec<T> {
        self.log.records().into_iter().filter_map(pick).collect()
    }

    /// In the order of completion.
    fn executed(&self) -> Vec<PacketExecuted> {
        self.records(|record| if let Record::PacketExecuted(it) = record { Some(it) } else { None })
    }

    /// The names of the misuse checks that have reported.
    fn misuses(&self) -> Vec<String> {
        self.records(|record| if let Record::Misuse(it) = record { Some(it.check.to_string()) } else { None })
    }
}
