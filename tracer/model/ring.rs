//! The tracer's own ring source, under every interleaving and every reordering that loom knows.

mod memory;
#[path = "../src/core/ring/protocol.rs"]
mod protocol;

use std::panic::catch_unwind;

use loom::thread;

/// A writer offers `count` values, drops those that find no room, and leaves. Meanwhile the reader takes at
/// most `batch` at a time, and retires the ring if it seems finished. It must get exactly the accepted values.
fn hand_over(capacity: usize, count: u32, batch: usize) {
    loom::model(move || {
        let (mut writer, mut reader) = protocol::ring(capacity);
        let writing = thread::spawn(move || {
            let mut offer = |value| {
                writer.push(value) || {
                    writer.grant(capacity);
                    writer.push(value)
                }
            };
            (0..count).filter(|&value| offer(value)).collect::<Vec<_>>()
        });
        let mut taken = Vec::new();
        let retired = (0..2).any(|_| {
            reader.take(batch, |values| taken.extend_from_slice(values));
            reader.is_finished()
        });
        let accepted = writing.join().unwrap();
        if !retired {
            reader.take(usize::MAX, |values| taken.extend_from_slice(values));
        }
        assert!(reader.is_finished());
        assert!(accepted.len() >= capacity, "a value was refused while there was room");
        assert_eq!(taken, accepted);
    });
}

fn reuse_one_slot() {
    hand_over(1, 2, 1);
}

#[test]
fn a_slot_is_reused_only_after_it_was_read() {
    reuse_one_slot();
}

#[test]
fn values_arrive_once_and_in_order_across_the_end_of_the_ring() {
    hand_over(2, 3, 1);
    hand_over(2, 3, 2);
}

#[test]
fn weakening_any_one_ordering_breaks_the_model() {
    reuse_one_slot();
    let sites = memory::ORDERED.take();
    assert_eq!(sites.len(), 6, "two cursors and a flag are each released and acquired: {sites:?}");
    for site in sites {
        memory::WEAKENED.set(Some(site));
        assert!(catch_unwind(reuse_one_slot).is_err(), "the model holds with `Relaxed` at {site}");
    }
}
