//! The Chrome trace JSON that PyTorch's profiler, Kineto, writes.

mod events;
mod json;

use std::collections::BTreeMap;
use std::io::{BufWriter, Write};

use events::{ArrowStart, Events, ExternalIds};
use json::{Object, Quoted, array};

use super::Exported;
use super::timeline::{Memory, Source, Timeline};
use crate::folder::Process;
use crate::trace::{Agent, AgentKind};
use crate::{Error, Folder, Name, Origin};

/// Writes all processes as one timeline for Perfetto, `chrome://tracing` and HolisticTraceAnalysis.
///
/// Memory is bounded: a large trace is sorted in a temporary file. A corrupt one is refused
/// before anything is written. HolisticTraceAnalysis wants a file for each rank: export a
/// [`Folder`] that was opened on one process's file.
pub fn chrome(folder: &Folder, mut out: impl Write) -> Result<Exported, Error> {
    export(folder, &mut out)
}

fn export(folder: &Folder, out: &mut dyn Write) -> Result<Exported, Error> {
    let timeline = Timeline::scan(folder, Memory::Omitted)?;
    let base = timeline.sources.first().map(|first| timeline.base(first));
    let mut top = metadata(&timeline.sources);
    top.name("traceName", &folder.path().into()).optional("baseTimeNanoseconds", base);
    top.optional("simulated", folder.processes().iter().any(Process::is_simulated).then_some(true));
    let is_kineto =
        timeline.sources.iter().all(|source| source.scanned.header.origin == Some(Origin::Kineto));
    let arrow_start = if is_kineto { ArrowStart::Call } else { ArrowStart::Earlier };
    let external_ids = match timeline.sources.iter().any(|source| source.looks_like_kineto) {
        true => ExternalIds::Recorded,
        false => ExternalIds::Correlation,
    };
    top.optional("externalIdIsCorrelation", (external_ids == ExternalIds::Correlation).then_some(true));
    top.raw("warnings", array(timeline.exported.warnings.iter().map(|warning| Quoted(warning))));

    let mut out = BufWriter::with_capacity(64 << 10, out);
    write!(out, "{{{},\n\"traceEvents\": [", top.members())?;
    let exported = timeline.draw(&mut Events::new(&mut out, arrow_start, external_ids))?;
    writeln!(out, "\n]}}")?;
    out.flush()?;
    Ok(exported)
}

fn metadata(sources: &[Source]) -> Object {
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
