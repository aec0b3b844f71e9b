//! Opening traces by content, and the JSON formats and the databases.

mod bad_input;
mod databases;
mod excerpt;
mod files;
mod kineto;
mod other_tables;
mod rocpd;
mod rocprof;
mod round_trip;

use std::io::Write;

use flate2::write::GzEncoder;
use hsalab_formats::trace::{Catalogue, Gaps, Reader, Record};
use hsalab_formats::{Error, Folder, Header, import};

const KINETO: &str = include_str!("kineto.json");
const ROCPROF: &str = include_str!("rocprof.json");

/// One process, read whole.
struct Imported {
    header: Header,
    catalogue: Catalogue,
    records: Vec<Record>,
    gaps: Vec<String>,
}

/// The records of one kind in an [`Imported`].
macro_rules! all {
    ($process:expr, $kind:ident) => {
        ($process.records.iter())
            .filter_map(|record| match record {
                hsalab_formats::trace::Record::$kind(found) => Some(found.clone()),
                _ => None,
            })
            .collect::<Vec<_>>()
    };
}
use all;

fn processes(folder: &Folder) -> Vec<Imported> {
    let read = |file| {
        let (mut reader, mut gaps) = (Reader::open(file).unwrap(), Gaps::default());
        let records: Vec<_> =
            reader.by_ref().map(Result::unwrap).inspect(|record| gaps.observe(record)).collect();
        let gaps = gaps.describe(reader.condition(), reader.catalogue());
        Imported { header: reader.header().clone(), catalogue: reader.into_catalogue(), records, gaps }
    };
    folder.trace_files().unwrap().into_iter().map(read).collect()
}

/// Opens `content` as a file named `input`, which tells nothing of its format.
fn open(content: impl AsRef<[u8]>) -> Result<Folder, Error> {
    let place = tempfile::tempdir()?;
    std::fs::write(place.path().join("input"), content)?;
    import::open(place.path().join("input"))
}

fn read(content: impl AsRef<[u8]>) -> Imported {
    processes(&open(content).unwrap()).remove(0)
}

fn gzip(content: impl AsRef<[u8]>) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), flate2::Compression::default());
    encoder.write_all(content.as_ref()).unwrap();
    encoder.finish().unwrap()
}

/// Each record with times as a line of its kind, name, duration and size, in the order of their starts.
fn outline(Imported { catalogue, records, .. }: &Imported) -> Vec<String> {
    let line = |record: &Record| {
        let span = if let Record::Allocation(block) = record { block.span } else { record.span()? };
        let what = match record {
            Record::Call(call) => {
                let operation = catalogue.operation(call.operation).unwrap();
                format!("{} call {}", operation.domain, operation.name)
            }
            Record::Marker(marker) => format!("{} {}", marker.kind, marker.text),
            Record::Dispatch(run) => {
                let (name, agent) =
                    (catalogue.demangled_name(run.kernel), catalogue.agent_name(run.packet.agent));
                format!("kernel {name} of {} on {agent}", run.grid[0])
            }
            Record::Copy(copy) => format!("{} copy of {}", copy.direction, copy.bytes),
            Record::Memset(memset) => format!("memset of {}", memset.bytes),
            Record::Allocation(block) => format!("{} of {}", block.kind, block.bytes),
            _ => "barrier".to_owned(),
        };
        Some((span.start, format!("{what}, {} ns", span.duration().unwrap())))
    };
    let mut lines = Vec::from_iter(records.iter().filter_map(line));
    lines.sort();
    lines.into_iter().map(|(_, line)| line).collect()
}

/// The bytes of the database that these statements make.
fn database(sql: &str) -> Vec<u8> {
    let file = tempfile::NamedTempFile::new().unwrap();
    rusqlite::Connection::open(&file)
        .unwrap()
        .execute_batch(&format!("PRAGMA synchronous = OFF; {sql}"))
        .unwrap();
    std::fs::read(file).unwrap()
}
