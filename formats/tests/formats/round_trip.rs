//! What is written is what is read.

use hsalab_formats::trace::{Dispatch, Packet, Reader, Record, Work, Writer};
use hsalab_formats::{CorrelationId, Handle, Header, OperationId, Span, truth};
use proptest::prelude::*;

use crate::generate;
use crate::sample::{self, decode, encode, header};

fn pack(calls: impl IntoIterator<Item = hsalab_formats::trace::Call>) -> Vec<u8> {
    let mut file = Vec::new();
    Writer::new(&mut file, &header(7)).unwrap().write_calls(calls).unwrap();
    file
}

fn pack_dispatches(dispatches: impl IntoIterator<Item = Dispatch>) -> Vec<u8> {
    let mut file = Vec::new();
    Writer::new(&mut file, &header(7)).unwrap().write_dispatches(dispatches).unwrap();
    file
}

proptest! {
    #![proptest_config(generate::seeded(128))]

    #[test]
    fn every_kind_of_record_reads_back(records in generate::records()) {
        prop_assert_eq!(decode(&encode(&records)).unwrap().0, records);
    }

    #[test]
    fn any_calls_read_back_from_a_run(calls in prop::collection::vec(generate::call(), 0..80)) {
        let expected: Vec<_> = calls.iter().copied().map(Record::Call).collect();
        prop_assert_eq!(decode(&pack(calls)).unwrap().0, expected);
    }

    #[test]
    fn any_dispatches_read_back_from_a_run_also_where_one_field_differs(
        pairs in prop::collection::vec((generate::dispatch(), generate::dispatch()), 1..4),
    ) {
        let changes: [fn(&mut Dispatch, &Dispatch); 15] = [
            |it, other| it.work.id = other.work.id,
            |it, other| it.work.parent = other.work.parent,
            |it, other| it.work.external = other.work.external,
            |it, other| it.work.thread = other.work.thread,
            |it, other| it.work.span = other.work.span,
            |it, other| it.work.stream = other.work.stream,
            |it, other| it.packet.agent = other.packet.agent,
            |it, other| it.packet.queue = other.packet.queue,
            |it, other| it.packet.index = other.packet.index,
            |it, other| it.packet.batch_ordinal = other.packet.batch_ordinal,
            |it, other| it.kernel = other.kernel,
            |it, other| it.grid = other.grid,
            |it, other| it.workgroup = other.workgroup,
            |it, other| it.lds_size = other.lds_size,
            |it, other| it.scratch_size = other.scratch_size,
        ];
        let mut dispatches = Vec::new();
        for (mut dispatch, other) in pairs {
            for change in changes {
                dispatches.push(dispatch);
                change(&mut dispatch, &other);
            }
            dispatches.extend([dispatch, other]);
        }
        let expected: Vec<_> = dispatches.iter().copied().map(Record::Dispatch).collect();
        prop_assert_eq!(decode(&pack_dispatches(dispatches)).unwrap().0, expected);
    }

    #[test]
    fn polling_reads_back_whatever_interrupts_it(
        polls in prop::collection::vec((generate::call(), 0..3u64, 0..300u64, -2..70i64, -2..70i64), 0..8),
    ) {
        let (mut id, mut time, mut calls) = (0, 1_000_000u64, Vec::new());
        for (other, result, repeats, gap, length) in polls {
            for _ in 0..repeats {
                let start = time.wrapping_add_signed(gap);
                (id, time) = (id + 1, start.wrapping_add_signed(length));
                calls.push(sample::call(id, Span::new(start, time)).result(result));
            }
            calls.extend((repeats % 2 == 0).then_some(other));
        }
        let expected: Vec<_> = calls.iter().copied().map(Record::Call).collect();
        prop_assert_eq!(decode(&pack(calls)).unwrap().0, expected);
    }

    #[test]
    fn ground_truth_reads_back(kernel in generate::name(), number in generate::number()) {
        let call = truth::Call::default().ordinal(number).inner(Some(Span::new(number, 1)));
        let packet = truth::PacketSubmitted::default().kernel(kernel).dependencies(vec![Handle(number)]);
        let records: [truth::Record; 2] = [call.into(), packet.call(Some(call.reference())).into()];
        let mut file = Vec::new();
        let mut writer = truth::Writer::new(&mut file, &header(7)).unwrap();
        records.iter().for_each(|record| writer.write(record).unwrap());
        drop(writer);
        let read: Result<Vec<_>, _> = truth::Reader::new(file.as_slice()).unwrap().collect();
        prop_assert_eq!(read.unwrap(), records);
    }
}

#[test]
fn a_batch_spans_many_chunks_at_under_six_bytes_a_call() {
    let varied = || sample::calls(50_000).map(|call| call.operation(OperationId(call.id.0 as u32 % 150)));
    let file = pack(varied());
    assert!(file.len() < 6 * 50_000, "{} bytes", file.len());
    assert!(decode(&file).unwrap().0.into_iter().eq(varied().map(Record::Call)));
}

#[test]
fn like_dispatches_span_many_chunks_at_under_nine_bytes_each() {
    let dispatch = |n: u64| {
        let work = Work::default().id(CorrelationId(2 * n + 2)).parent(Some(CorrelationId(2 * n + 1)));
        let work = work.span(Span::new(5000 * n + 1, 5000 * n + 4000));
        Dispatch::default().work(work).packet(Packet::default().index(n)).grid([1024, 1, 1])
    };
    let file = pack_dispatches((0..30_000).map(dispatch));
    assert!(file.len() < 9 * 30_000, "{} bytes", file.len());
    assert!(decode(&file).unwrap().0.into_iter().eq((0..30_000).map(dispatch).map(Record::Dispatch)));
}

#[test]
fn the_header_describes_this_process() {
    let (mut file, written) = (Vec::new(), Header::of_this_process());
    Writer::new(&mut file, &written).unwrap().finish().unwrap();
    assert_eq!(Reader::new(file.as_slice()).unwrap().header(), &written);
    assert_eq!(written.pid, std::process::id());
    assert_eq!(written.command.len(), std::env::args_os().count());
}
