//! How many records a second each export converts. `scale` has the large sizes, and the memory.

mod sampling;

use std::io;
use std::time::Instant;

use hsalab_benches::Fallible;
use hsalab_benches::synthetic::{self, Shape};
use hsalab_formats::export::{self, Exported};
use hsalab_formats::{Error, Folder};
use sampling::Sampler;

const RECORDS: u64 = 50_000;

fn main() -> Fallible<()> {
    let mut sampler = Sampler::from_arguments();
    let (trace, tables) = (tempfile::tempdir()?, tempfile::tempdir()?);
    synthetic::write(trace.path(), Shape::Mixed, RECORDS)?;
    let folder = Folder::open(trace.path())?;
    let mut bench = |name, export: &dyn Fn() -> Result<Exported, Error>| {
        sampler.bench("export", name, RECORDS, |count| {
            let start = Instant::now();
            (0..count).try_for_each(|_| export().map(drop))?;
            Ok(start.elapsed())
        });
    };
    bench("chrome", &|| export::chrome(&folder, io::sink()));
    bench("perfetto", &|| export::perfetto(&folder, io::sink()));
    bench("atp", &|| export::atp(&folder, io::sink()));
    bench("rocpd", &|| export::rocpd(&folder, io::sink()));
    bench("csv", &|| export::csv(&folder, tables.path()));
    Ok(())
}
