//! Format version 1, byte by byte, and the ways in which it may grow.

use hsalab_formats::trace::{Agent, End, Queue, Record};
use hsalab_formats::{AgentId, CorrelationId, QueueId, Span};

use crate::sample::{call, chunk, decode, encode, forge};

#[test]
fn a_file_has_the_documented_bytes() {
    let preamble = b"\x89HSAL\r\n\x1a\x01\0\x01\0\0\0\0\0\0\0\0\0";
    let expected = [
        &preamble[..],
        &crc32fast::hash(preamble).to_le_bytes(),
        &chunk(0, b"\x0f\0\0\x04node\x07\0\0\0\0\0\0\0"),
        &chunk(1, &[5, 4, 3, 1, 0x80, 0x01]),
        &chunk(2, &[1, 0x88, 0x80, 0, 0b1111, 7, 1, 10, 8, 0xc8, 0x01, 80]),
    ];
    let queue = Queue::default().id(QueueId(3)).agent(AgentId(1)).size(128);
    let call = call(5, Span::new(100, 140)).parent(Some(CorrelationId(4)));
    assert_eq!(encode(&[queue.into(), call.into()]), expected.concat());
}

#[test]
fn an_unknown_kind_of_record_is_skipped_and_counted() {
    let (records, condition) = decode(&forge(&[99, 2, 0xff, 0xff, 100, 0, 19, 0])).unwrap();
    assert_eq!(records, [End::default().into()]);
    assert_eq!(condition.unknown_records, 2);
}

#[test]
fn extra_fields_are_ignored_and_absent_ones_are_defaults() {
    let queue = Queue::default().id(QueueId(3));
    let expected: [Record; 2] = [queue.clone().size(8).into(), queue.into()];
    assert_eq!(decode(&forge(&[5, 5, 3, 0, 8, 0xff, 0xff, 5, 1, 3])).unwrap().0, expected);
}

#[test]
fn a_calls_extension_is_ignored() {
    let (records, _) = decode(&forge(&[1, 11, 0b100_0011, 7, 1, 2, 2, 2, 0xff, 0xff, 0, 2, 2])).unwrap();
    assert_eq!(records, [call(1, Span::new(1, 2)).into(), call(2, Span::new(3, 4)).into()]);
}

#[test]
fn an_unknown_enum_code_reads_as_unknown() {
    assert_eq!(decode(&forge(&[4, 2, 0, 77])).unwrap().0, [Agent::default().into()]);
}
