use hsalab_formats::truth::Record;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::Index;

use super::{Run, cases};
use crate::SignalId;
use crate::fake::{self, Program};
use crate::host_memory::{QueueRef, Ring, Stamps};

/// One packet of a program with three queues.
#[derive(Clone, Debug)]
pub(super) struct Step {
    queue: usize,
    /// The earlier packets that a barrier waits for. Without any, it is a dispatch.
    after: Vec<Index>,
    barrier_bit: bool,
    /// How long the program idles before it submits this.
    pause: u64,
}

pub(super) fn programs() -> impl Strategy<Value = Vec<Step>> {
    let after = prop_oneof![2 => Just(Vec::new()), 1 => vec(any::<Index>(), 1..=5)];
    let step = (0..3_usize, after, any::<bool>(), prop_oneof![Just(0), 0..9_000_u64]);
    vec(step.prop_map(|(queue, after, barrier_bit, pause)| Step { queue, after, barrier_bit, pause }), 1..16)
}

/// Submits a program, and gives its queues and each packet's completion signal.
pub(super) fn submit(run: &mut Run, program: &[Step]) -> ([QueueRef; 3], Vec<SignalId>) {
    let ([kernel, _], queues) = (run.model.load_kernels(), [(); 3].map(|()| run.model.new_queue(64)));
    let mut signals = Vec::<SignalId>::new();
    for step in program {
        run.pass(step.pause);
        let (mut packet, signal) = run.dispatch(kernel, step.barrier_bit);
        if !step.after.is_empty() && !signals.is_empty() {
            let after = Vec::from_iter(step.after.iter().map(|earlier| *earlier.get(&signals)));
            packet = fake::barrier(run.model.memory(), &after, signal);
        }
        run.model.submit(queues[step.queue], packet);
        signals.push(signal);
    }
    (queues, signals)
}

proptest! {
    #![proptest_config(cases())]

    #[test]
    fn every_packet_completes_once_and_is_logged_as_it_was_submitted(program in programs(), seed: u64) {
        let mut run = Run::new(seed, "");
        let (queues, signals) = submit(&mut run, &program);
        run.drain();
        prop_assert_eq!(run.values(&signals), vec![0; program.len()]);
        for (position, queue) in queues.into_iter().enumerate() {
            let packets = program.iter().filter(|step| step.queue == position).count();
            prop_assert_eq!(run.model.queues.get(queue.id).unwrap().ring.read_index(), packets as u64);
        }
        let mut submitted = run.records(|record| match record {
            Record::PacketSubmitted(it) => Some((it.queue.0, Some(it.index), it.digest.0)),
            _ => None,
        });
        let mut executed = Vec::from_iter(run.executed().iter().map(|it| (it.queue.0, it.index, it.digest.0)));
        submitted.sort_unstable();
        executed.sort_unstable();
        prop_assert_eq!(submitted.len(), program.len());
        prop_assert_eq!(submitted, executed);
        prop_assert!(run.log.messages().is_empty());
    }

    #[test]
    fn the_times_in_the_signals_keep_the_order_that_the_packets_ask_for(program in programs(), seed: u64) {
        let mut run = Run::new(seed, "");
        let (_, signals) = submit(&mut run, &program);
        run.drain();
        let times = Vec::from_iter(signals.iter().map(|&signal| run.model.memory().times(signal, Stamps::Public)));
        for (position, (step, this)) in program.iter().zip(&times).enumerate().skip(1) {
            prop_assert!(this.start < this.end);
            for awaited in &step.after {
                prop_assert!(awaited.get(&times[..position]).end <= this.end);
            }
            for (_, earlier) in program[..position].iter().zip(&times).filter(|(it, _)| it.queue == step.queue) {
                let earliest = if step.barrier_bit { earlier.end } else { earlier.start };
                prop_assert!(earliest <= this.start);
            }
        }
    }

    #[test]
    fn a_seed_gives_the_same_ground_truth_every_time(program in programs(), seed: u64) {
        let [first, second] = [(); 2].map(|()| {
            let mut run = Run::new(seed, "");
            submit(&mut run, &program);
            run.drain();
            run.log.records()
        });
        prop_assert_eq!(first, second);
    }

    #[test]
    fn no_packet_passes_a_slot_that_has_not_been_published(
        order in Just(Vec::from_iter(0..8_usize)).prop_shuffle(),
        seed: u64,
    ) {
        let mut run = Run::new(seed, "");
        let ([kernel, _], queue) = (run.model.load_kernels(), run.model.new_queue(64));
        let (packets, signals): (Vec<_>, Vec<_>) = order.iter().map(|_| run.dispatch(kernel, false)).unzip();
        run.model.queues.get(queue.id).unwrap().ring.add_write_index(8);
        for (published, &index) in (1..).zip(&order) {
            run.model.queues.get(queue.id).unwrap().ring.put(index as u64, packets[index]);
            let _ = run.model.ring_doorbell(&fake::caller(&run.process), queue.id);
            run.drain();
            let first_gap = (0..8).find(|slot| !order[..published].contains(slot)).unwrap_or(8);
            prop_assert_eq!(run.values(&signals), Vec::from_iter((0..8).map(|slot| i64::from(slot >= first_gap))));
        }
    }

    #[test]
    fn a_destroyed_queue_abandons_its_work_and_is_reported_only_if_it_had_any(
        program in programs(),
        seed: u64,
        wait in 0..30_000_u64,
    ) {
        let mut run = Run::new(seed, "");
        let ([queue, ..], signals) = submit(&mut run, &program);
        let own = program.iter().zip(signals).filter(|(step, _)| step.queue == 0);
        let signals = Vec::from_iter(own.map(|(_, signal)| signal));
        run.pass(wait);
        let before = run.values(&signals);
        run.model.destroy_queue(&fake::caller(&run.process), queue.handle).unwrap();
        run.drain();
        prop_assert_eq!(&run.values(&signals), &before);
        prop_assert_eq!(run.misuses(), Vec::from_iter(before.contains(&1).then_some("destroy-in-flight")));
    }
}
