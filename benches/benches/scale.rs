//! Peak memory and processor time of the commands that read a trace, at two sizes.
//!
//! It takes about a quarter of an hour, so it runs only when it is named; further words choose the rows that have
//! them all. It fails if a command passes 300 MB or takes over twice as long per record on the larger trace.

use std::path::Path;
use std::process::{Command, Stdio};

use hsalab_benches::process::{self, Finished};
use hsalab_benches::synthetic::{self, Shape};
use hsalab_benches::{Fallible, programs};

const SIZES: [u64; 2] = [1_000_000, 10_000_000];
const MAX_MEGABYTES: f64 = 300.0;
const MAX_SLOWDOWN: f64 = 2.0;
const COMMANDS: [&str; 6] = [
    "report trace",
    "check trace",
    "export trace -f chrome",
    "export trace -f perfetto",
    "export trace -f atp",
    "export trace -f csv -o tables",
];
/// These run on the trace with ranges. The second imports what the first has written.
const WITH_RANGES: [&str; 4] = [
    "export trace -f rocpd -o trace.db",
    "report trace.db",
    "diff trace trace",
    "report trace --range step*0",
];

fn main() -> Fallible<()> {
    let hsalab = programs::command()?;
    println!("| Records | Command | 1 million | 10 million | Time per record |\n|---|---|---|---|---|");
    let mut is_within_bounds = true;
    let filters = Vec::from_iter(std::env::args().skip(1).filter(|word| !word.starts_with("--")));
    for (shape, commands) in
        [(Shape::Mixed, &COMMANDS[..]), (Shape::Kernels, &COMMANDS), (Shape::Ranges, &WITH_RANGES)]
    {
        let is_chosen =
            |words: &&&str| filters.iter().all(|filter| format!("{shape:?} {words}").contains(filter));
        let commands = Vec::from_iter(commands.iter().filter(is_chosen));
        if commands.is_empty() {
            continue;
        }
        let scratch = [tempfile::tempdir()?, tempfile::tempdir()?];
        scratch
            .iter()
            .zip(SIZES)
            .try_for_each(|(folder, size)| synthetic::write(&folder.path().join("trace"), shape, size))?;
        for words in commands {
            let [small, large] = scratch.each_ref().map(|folder| measure(&hsalab, words, folder.path()));
            let (small, large) = (small?, large?);
            let slowdown =
                large.processor_time.div_duration_f64(small.processor_time) / (SIZES[1] / SIZES[0]) as f64;
            let cell = |it: &Finished| {
                format!("{:.1} s, {:.0} MB", it.processor_time.as_secs_f64(), it.peak_megabytes)
            };
            println!("| {shape:?} | `{words}` | {} | {} | {slowdown:.2}x |", cell(&small), cell(&large));
            is_within_bounds &= large.peak_megabytes < MAX_MEGABYTES && slowdown < MAX_SLOWDOWN;
        }
    }
    if is_within_bounds { Ok(()) } else { Err("a command is out of bounds".into()) }
}

/// Runs a command on the trace in `folder`, with its output thrown away.
fn measure(hsalab: &Path, words: &str, folder: &Path) -> Fallible<Finished> {
    let mut command = Command::new(hsalab);
    process::measure_into(command.args(words.split(' ')).current_dir(folder), Stdio::null())
}
