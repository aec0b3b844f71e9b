//! Small traces, written and read through the public interface.

use std::path::Path;

use hsalab_formats::container::Condition;
use hsalab_formats::trace::{Call, Reader, Record, Writer};
use hsalab_formats::{CorrelationId, Error, Header, OperationId, Span, ThreadId};

pub fn header(pid: u32) -> Header {
    Header::default().host("node".into()).pid(pid)
}

pub fn call(id: u64, span: Span) -> Call {
    Call::default().id(CorrelationId(id)).thread(ThreadId(7)).operation(OperationId(1)).span(span)
}

/// Back-to-back calls on one thread.
pub fn calls(count: u64) -> impl Iterator<Item = Call> {
    (1..=count).map(|id| call(id, Span::new(id * 100, id * 100 + 40)))
}

/// A file with each record in a chunk of its own.
pub fn encode(records: &[Record]) -> Vec<u8> {
    let mut file = Vec::new();
    let mut writer = Writer::new(&mut file, &header(7)).unwrap();
    for record in records {
        writer.write(record).unwrap();
        writer.flush().unwrap();
    }
    drop(writer);
    file
}

pub fn decode(file: &[u8]) -> Result<(Vec<Record>, Condition), Error> {
    let mut reader = Reader::new(file)?;
    Ok((reader.by_ref().collect::<Result<_, _>>()?, reader.condition()))
}

pub fn save(folder: &Path, header: &Header, records: &[Record]) {
    let mut writer = Writer::create_for(folder, header).unwrap();
    records.iter().for_each(|record| writer.write(record).unwrap());
    writer.finish().unwrap();
}

/// A chunk with valid checksums, built from the documented layout alone.
pub fn chunk(sequence: u32, payload: &[u8]) -> Vec<u8> {
    let head = [payload.len() as u32, sequence, crc32fast::hash(payload)].map(u32::to_le_bytes).concat();
    [&head, &crc32fast::hash(&head).to_le_bytes()[..], payload].concat()
}

/// A file whose one chunk of records is `payload`.
pub fn forge(payload: &[u8]) -> Vec<u8> {
    [encode(&[]), chunk(1, payload)].concat()
}
