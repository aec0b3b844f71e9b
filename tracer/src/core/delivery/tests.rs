use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use mockall::Sequence;

use super::*;
use crate::core::Store;
use crate::core::clock::{SharedTimeline, Timeline};
use crate::core::raw::RawCall;
use crate::{Batch, BufferOptions, CorrelationId, Policy, Sink, ThreadId, abi};

mockall::mock! {
    Receiver {}

    impl Sink for Receiver {
        fn deliver<'a>(&mut self, batch: &Batch<'a>);
        fn flush(&mut self);
    }
}

impl MockReceiver {
    fn expect_batch(&mut self, ids: &'static [u64], dropped: u64, order: &mut Sequence) {
        let has_ids =
            move |batch: &Batch<'_>| batch.calls.iter().map(|call| call.id.get()).eq(ids.iter().copied());
        let expectation =
            self.expect_deliver().withf(move |batch| has_ids(batch) && batch.dropped == dropped);
        expectation.once().in_sequence(order).return_const(());
    }
}

/// One buffer with one thread's ring, and a delivery thread that the test drives.
struct Rig {
    delivery: DeliveryThread,
    mailbox: Arc<Mailbox>,
    writer: CallWriter,
}

impl Rig {
    fn new(options: BufferOptions, sink: impl Sink) -> Self {
        let (store, mailbox) = (Arc::new(Store::new(options)), Arc::new(Mailbox::new()));
        let buffer: (_, Box<dyn Sink>) = (store.clone(), Box::new(sink));
        let delivery = DeliveryThread::new([buffer].into_iter(), SharedTimeline::new(Timeline::identity()));
        Self { delivery, writer: CallWriter::open(0, store, mailbox.clone(), ThreadId(7)).unwrap(), mailbox }
    }

    fn push_and_serve(&mut self, ids: impl IntoIterator<Item = u64>) {
        ids.into_iter().for_each(|id| self.writer.push(call(id)));
        self.delivery.serve(&self.mailbox, Duration::ZERO);
        assert!(self.delivery.has_every_sink(), "the sink got a batch that it did not expect");
    }
}

fn call(id: u64) -> RawCall {
    let (id, operation) = (CorrelationId(id.try_into().unwrap()), abi::Operation::hsa_init.into());
    crate::core::raw::raw_call(id, None, operation, [1, 2], 0)
}

#[test]
fn calls_wait_for_the_watermark_or_a_flush() {
    let (mut sink, mut order) = (MockReceiver::new(), Sequence::new());
    sink.expect_batch(&[1, 2, 3], 0, &mut order);
    sink.expect_batch(&[4], 0, &mut order);
    sink.expect_flush().once().in_sequence(&mut order).return_const(());
    let mut rig = Rig::new(BufferOptions::with_size(8).watermark(3), sink);
    (1..=4).for_each(|id| rig.push_and_serve([id]));
    rig.mailbox.post(Message::Flush(0));
    rig.push_and_serve([]);
}

#[test]
fn a_discarding_buffer_keeps_the_oldest_and_counts_the_rest() {
    let (mut sink, mut order) = (MockReceiver::new(), Sequence::new());
    sink.expect_batch(&[1, 2, 3], 0, &mut order);
    sink.expect_batch(&[], 4, &mut order);
    Rig::new(BufferOptions::with_size(3).policy(Policy::Discard), sink).push_and_serve(1..=7);
}

#[test]
fn a_lossless_buffer_holds_up_its_writer_and_outlives_it() {
    let last = Arc::new(AtomicU64::new(0));
    let seen = last.clone();
    let sink = move |batch: &Batch<'_>| {
        for call in batch.calls {
            assert_eq!(seen.swap(call.id.get(), Ordering::Relaxed) + 1, call.id.get());
        }
    };
    let Rig { mut delivery, mailbox, mut writer } = Rig::new(BufferOptions::with_size(4), sink);
    let thread = std::thread::spawn(move || (1..=501).for_each(|id| writer.push(call(id))));
    while !thread.is_finished() {
        delivery.serve(&mailbox, Duration::from_millis(1));
    }
    delivery.flush_all();
    assert!(delivery.has_every_sink());
    assert_eq!(last.load(Ordering::Relaxed), 501);
}

#[test]
fn a_sink_that_panics_is_dropped_and_holds_up_nobody() {
    let mut rig = Rig::new(BufferOptions::with_size(1), |_: &Batch<'_>| panic!("on purpose"));
    for id in 1..=3 {
        rig.writer.push(call(id));
        rig.delivery.serve(&rig.mailbox, Duration::ZERO);
    }
    assert!(!rig.delivery.has_every_sink());
}

#[test]
fn a_flush_by_a_sink_delivers_and_does_not_flush_the_sink_again() {
    let mut sink = MockReceiver::new();
    sink.expect_batch(&[1], 0, &mut Sequence::new());
    let mut rig = Rig::new(BufferOptions::with_size(8), sink);
    rig.push_and_serve([1]);
    assert!(!rig.mailbox.flush(0));
    rig.push_and_serve([]);
}

#[test]
fn a_discarding_buffer_holds_up_no_new_thread_while_its_sink_is_stuck() {
    let options = BufferOptions::with_size(100).watermark(1).policy(Policy::Discard);
    let (store, mailbox) = (Arc::new(Store::new(options)), Arc::new(Mailbox::new()));
    let open = |thread| CallWriter::open(0, store.clone(), mailbox.clone(), ThreadId(thread));
    let mut busy = open(1).unwrap();
    (1..=100).for_each(|id| busy.push(call(id)));
    assert!(open(2).is_some(), "one ring's watermarks filled the mailbox");
    let refused = (3..200).filter(|&thread| open(thread).is_none()).count();
    assert!(refused > 0);
    assert_eq!(store.take_losses().0, refused as u64);
}
