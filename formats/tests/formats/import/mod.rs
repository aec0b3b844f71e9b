//! Opening traces by content, and the two JSON formats.

mod bad_input;
mod files;
mod kineto;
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
