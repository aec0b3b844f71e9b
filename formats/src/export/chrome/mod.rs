//! The Chrome trace JSON that PyTorch's profiler, Kineto, writes.

mod json;
mod lanes;
mod order;
mod slice;
mod timeline;

use std::collections::{BTreeMap, HashMap};
use std::io::{BufWriter, Write};
use std::path::Path;

use json::{Object, Quoted, array};
use timeline::Timeline;

use super::{Exported, Scanned};
use crate::trace::{Agent, AgentKind};
use crate::{Error, Folder, Name, Nanos};

/// A trace file that has been read once, and so is known to be sound.
struct Source<'a> {
    file: &'a Path,
    scanned: Scanned,
}

/// Writes all processes as one timeline for Perfetto, `chrome://tracing` and HolisticTraceAnalysis.
///
/// Memory is bounded: a large trace is sorted in a temporary file. A corrupt one is refused
/// before anything is written.
pub fn chrome(folder: &Folder, out: impl Write) -> Result<Exported, Error> {
    let mut exported = Exported::new(folder);
    let mut sources = Vec::new();
    // Viewers round times as large as a clock's, and the clocks of two hosts are unrelated.
    let mut bases = HashMap::<Name, Nanos>::new();
    for file in folder.trace_files()? {
        let mut earliest = None;
        let scanned = exported.scan(file, |record| {
            earliest = record.span().and_then(order::first_time).into_iter().chain(earliest).min();
        })?;
        if let Some(time) = earliest {
            bases
                .entry(scanned.header.host.clone())
                .and_modify(|base| *base = time.min(*base))
                .or_insert(time);
        }
        sources.push(Source { file, scanned });
    }
    let base = |source: &Source| bases.get(&source.scanned.header.host).copied().unwrap_or_default();

    let mut out = BufWriter::with_capacity(64 << 10, out);
    let mut top = preface(&sources);
    top.name("traceName", &folder.path().into()).optional("baseTimeNanoseconds", sources.first().map(base));
    top.raw("warnings", array(exported.warnings.iter().map(|warning| Quoted(warning))));
    write!(out, "{{{},\n\"traceEvents\": [", top.members())?;
    let mut timeline = Timeline::new(&mut out);
    sources.iter().try_for_each(|source| timeline.draw(source, base(source)))?;
    writeln!(out, "\n]}}")?;
    out.flush()?;
    Ok(exported)
}

fn preface(sources: &[Source]) -> Object {
    let agents = sources.iter().rev().flat_map(|source| source.scanned.catalogue.agents());
    let gpus: BTreeMap<_, _> =
        agents.filter(|agent| agent.kind == AgentKind::Gpu).map(|gpu| (gpu.index, gpu)).collect();
    let mut top = Object::default();
    top.raw("schemaVersion", 1).raw("deviceProperties", array(gpus.into_values().map(device_properties)));
    // The format has room for one rank, so a merge of several claims none.
    let mut headers = sources.iter().map(|source| &source.scanned.header);
    if let Some(first) = headers.next().filter(|first| headers.all(|other| other.rank == first.rank))
        && let Some(rank) = first.rank
    {
        top.raw(
            "distributedInfo",
            Object::default().raw("rank", rank).optional("world_size", first.world_size),
        );
    }
    top.text("displayTimeUnit", "ms");
    top
}

fn device_properties(gpu: &Agent) -> Object {
    let (major, minor) = gfx_version(&gpu.name).unzip();
    let mut properties = Object::default();
    properties
        .raw("id", gpu.index)
        .name("name", if gpu.product.is_empty() { &gpu.name } else { &gpu.product })
        .raw("totalGlobalMem", gpu.memory)
        .optional("computeMajor", major)
        .optional("computeMinor", minor)
        .raw("maxThreadsPerBlock", gpu.max_workgroup_size)
        .raw("maxThreadsPerMultiprocessor", u64::from(gpu.waves_per_unit) * u64::from(gpu.wavefront_size))
        .raw("warpSize", gpu.wavefront_size)
        .raw("sharedMemPerBlock", gpu.lds_size)
        .raw("numSms", gpu.compute_units)
        .raw("maxSharedMemoryPerMultiProcessor", gpu.lds_size);
    properties
}

/// 9 and 0 for `gfx90a`, 11 and 0 for `gfx1100`: the last two digits are the minor and the stepping.
fn gfx_version(name: &Name) -> Option<(u32, u32)> {
    let [major @ .., minor, _] = name.as_bytes().strip_prefix(b"gfx")? else { return None };
    Some((str::from_utf8(major).ok()?.parse().ok()?, char::from(*minor).to_digit(16)?))
}
