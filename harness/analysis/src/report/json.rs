//! A report for scripts. `docs/reference/report.md` describes the layout.

use std::collections::BTreeMap;
use std::fmt::Write;

use hsalab_formats::{Name, truth};
use serde_json::{Value, json};

use super::advice::{Advice, Times};
use super::latency::Latency;
use super::statistics::{Durations, costliest_first};
use super::{Device, Process, Report, Transfers};

/// Rises when a member goes or changes its meaning. New members leave it alone.
const VERSION: u32 = 1;

pub(super) fn text(report: &Report) -> String {
    let calls = report.calls.iter().rev().flat_map(|(domain, calls)| {
        named(calls).map(move |call| merged(call, json!({ "domain": domain.to_string() })))
    });
    let copies = report
        .copies
        .iter()
        .map(|(way, row)| merged(transfers(row), json!({ "direction": way.to_string() })));
    let statuses = report.unsuccessful.iter().map(
        |((call, status), count)| json!({ "call": call.to_text(), "status": status.to_text(), "count": count }),
    );
    let unknown = report
        .unknown_statuses
        .iter()
        .map(|(call, count)| json!({ "call": call.to_text(), "status": "unknown", "count": count }));
    let incidents = report.incidents.iter().map(|(name, count)| json!({ "name": name, "count": count }));
    let whole = json!({
        "version": VERSION,
        "trace": Name::from(report.path.as_path()).to_text(),
        "warnings": report.warnings,
        "notes": report.notes,
        "machines": Value::from_iter(report.machines.iter().map(machine)),
        "processes": Value::from_iter(report.processes.iter().map(process)),
        "simulated": report.times == Times::Simulated,
        "advice": Value::from_iter(report.advice.iter().map(advice)),
        "timeline_ns": report.window,
        "kernels": Value::from_iter(named(&report.kernels)),
        "launch_latency": Value::from_iter(report.latencies.iter().map(latency)),
        "copies": Value::from_iter(copies),
        "memsets": transfers(&report.memsets),
        "markers": Value::from_iter(named(&report.markers)),
        "calls": Value::from_iter(calls),
        "statuses": Value::from_iter(statuses.chain(unknown)),
        "incidents": Value::from_iter(incidents),
    });
    ascii(&format!("{whole:#}\n"))
}

fn advice(Advice { kind, evidence, remedy, count, at_stake }: &Advice) -> Value {
    json!({ "kind": kind, "evidence": evidence, "remedy": remedy, "count": count, "at_stake_ns": at_stake })
}

fn machine(machine: &truth::Machine) -> Value {
    json!({ "gpu": machine.gpu.to_text(), "gpus": machine.gpus, "rocm": machine.rocm.to_text(), "seed": machine.seed })
}

fn process(process: &Process) -> Value {
    let header = &process.header;
    json!({
        "host": header.host.to_text(),
        "imported_from": header.origin.map(|origin| origin.to_string()),
        "pid": header.pid,
        "rank": header.rank,
        "command": Value::from_iter(header.command.iter().map(Name::to_text)),
        "runtime": process.runtime.as_ref().map(Name::to_text),
        "elapsed_ns": process.elapsed,
        "devices": Value::from_iter(process.devices.values().map(|each| device(each, process))),
    })
}

fn device(device: &Device, process: &Process) -> Value {
    let tracks = device.tracks.iter();
    let tracks = tracks
        .map(|(track, parts)| json!({ "name": track.name(process), "busy_ns": parts.iter().sum::<u64>() }));
    let memory = device.memory.map(|memory| {
        json!({ "allocations": memory.allocations, "peak_bytes": capped(memory.peak), "unfreed_bytes": capped(memory.held) })
    });
    json!({
        "device": device.label,
        "given_name": device.given_name.as_ref().map(Name::to_text),
        "name": device.agent.name.to_text(),
        "product": device.agent.product.to_text(),
        "kernels": device.kernels,
        "copies": device.copies,
        "busy_ns": device.busy,
        "idle_ns": Value::from_iter(device.idle.iter().map(|(cause, &nanos)| (cause.words().0, nanos))),
        "memory": memory,
        "tracks": Value::from_iter(tracks),
    })
}

fn named(rows: &BTreeMap<Name, Durations>) -> impl Iterator<Item = Value> {
    costliest_first(rows)
        .into_iter()
        .map(|(name, row)| merged(durations(row), json!({ "name": name.to_text() })))
}

fn durations(row: &Durations) -> Value {
    json!({
        "count": row.count,
        "flawed": row.count - row.measured,
        "total_ns": capped(row.total),
        "mean_ns": row.mean().map(rounded),
        "stddev_ns": row.deviation().map(rounded),
        "min_ns": row.mean().and(Some(row.min)),
        "max_ns": row.mean().and(Some(row.max)),
    })
}

fn transfers(row: &Transfers) -> Value {
    let sizes = json!({ "bytes": capped(row.bytes), "bytes_per_second": row.bandwidth().map(rounded) });
    merged(durations(&row.durations), sizes)
}

fn latency((call, row): (&Name, &Latency)) -> Value {
    let [min, median, ninety, ninety_nine, max] = row.percentiles;
    json!({
        "call": call.to_text(),
        "count": row.measured,
        "early": row.early,
        "min_ns": min,
        "median_ns": median,
        "p90_ns": ninety,
        "p99_ns": ninety_nine,
        "max_ns": max,
    })
}

fn merged(mut object: Value, more: Value) -> Value {
    if let (Value::Object(members), Value::Object(more)) = (&mut object, more) {
        members.extend(more);
    }
    object
}

fn rounded(value: f64) -> u64 {
    value.round() as u64
}

fn capped(sum: u128) -> u64 {
    sum.try_into().unwrap_or(u64::MAX)
}

/// JSON escapes only the lowest control characters, and terminals act on others too.
pub(crate) fn ascii(json: &str) -> String {
    let mut text = String::with_capacity(json.len());
    for letter in json.chars() {
        if letter < '\x7f' {
            text.push(letter);
        } else {
            letter.encode_utf16(&mut [0; 2]).iter().for_each(|unit| _ = write!(text, "\\u{unit:04x}"));
        }
    }
    text
}
