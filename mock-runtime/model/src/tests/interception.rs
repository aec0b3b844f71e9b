use hsalab_abi::Release;
use hsalab_abi::sys::hsa_queue_type_t;
use proptest::collection::vec;
use proptest::prelude::*;

use super::{Run, cases};
use crate::fake::{self, Program};
use crate::host_memory::Ring;
use crate::packet::Matcher;
use crate::queues::device_ring::{Attempt, Output};
use crate::queues::{QueueKind, QueueRequest};
use crate::{Effect, Notice, RingReason};

/// Smaller than HSA allows, so that a few packets fill it.
const SIZE: u32 = 8;

/// Takes a doorbell's steps as the mock does, with a handler that passes on what it is given.
fn ring(run: &mut Run, queue: u64) {
    let (caller, release) = (&fake::caller(&run.process), run.process.machine.rocm);
    let feed = |processor: &mut crate::PacketProcessor<_>, attempt| {
        if let Some(mut slots) = processor.reserve_device_slots(caller, attempt) {
            assert!(processor.fill_device_slots(&mut slots).is_none() && slots.is_empty());
        }
    };
    let mut processor = run.model.packet_processor(queue).unwrap();
    processor.fetch_for_handlers(caller);
    feed(&mut processor, Attempt::Retry);
    while let Some(mut processor) = run.model.packet_processor(queue)
        && let Some(left @ 1..) = processor.packets_to_offer()
    {
        let call = processor.next_handler_call(caller, left).unwrap();
        let matcher = Matcher::new(&call.submissions, release);
        let write = call.submissions.iter().map(|it| Output::Packet(matcher.identify(it.packet))).collect();
        if processor.take_write(caller, write) {
            feed(&mut processor, Attempt::First);
        }
        run.model.end_handler_call(&call);
    }
    run.model.queues.get(queue).unwrap().publish_read_index();
}

/// Runs one event and the doorbells that it asks for, and tells whether there was one.
fn step(run: &mut Run) -> bool {
    let had_event = run.step();
    for (_, effect) in std::mem::take(&mut run.effects) {
        let Effect::Notify(Notice::RingDoorbell(queue, reason)) = effect else {
            panic!("nothing else has an effect")
        };
        if reason == RingReason::RetryBarrier {
            run.model.queues.interception(queue).unwrap().device.begin_retry();
        }
        ring(run, queue);
    }
    had_event
}

proptest! {
    #![proptest_config(cases())]

    #[test]
    fn every_packet_reaches_the_device_once_and_in_order_however_full_its_ring_gets(
        bursts in vec(1..=u64::from(SIZE), 1..6),
        release in prop::sample::select(Release::ALL),
        config in prop::sample::select(&["", "[[fault]]\nkind = 'late-read-index'\ndelay = '9us'"][..]),
        seed: u64,
    ) {
        let mut machine = fake::machine(seed, config);
        machine.rocm = release;
        let mut run = Run::on(machine);
        let request = QueueRequest { kind: QueueKind::Intercept, ..QueueRequest::plain(SIZE, hsa_queue_type_t(0)) };
        let queue = run.model.create_queue(&fake::caller(&run.process), run.model.gpu(), request).unwrap().id;
        let ([kernel, _], mut written) = (run.model.load_kernels(), 0);
        for burst in bursts {
            while written + burst > run.model.queues.get(queue).unwrap().ring.read_index() + u64::from(SIZE) {
                prop_assert!(step(&mut run), "the program's ring stays full");
            }
            for _ in 0..burst {
                let (packet, _) = run.dispatch(kernel, true);
                let ring = &run.model.queues.get(queue).unwrap().ring;
                ring.put(ring.add_write_index(1), packet);
            }
            written += burst;
            prop_assert_eq!(run.model.ring_doorbell(&fake::caller(&run.process), queue), crate::Doorbell::Intercepted);
            ring(&mut run, queue);
        }
        while step(&mut run) {}
        prop_assert_eq!(Vec::from_iter(run.executed().iter().map(|it| it.index)), Vec::from_iter((0..written).map(Some)));
    }
}
