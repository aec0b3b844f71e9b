//! Shows on a terminal that a long conversion is getting on.
//!
//! The figures come from `/proc`, so they cover every reader, sort and writer, and none has to report.

use std::fs;
use std::io::{self, IsTerminal};
use std::path::Path;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use indicatif::{HumanBytes, ProgressBar, ProgressStyle};

/// Work that is done sooner shows nothing.
const PATIENCE: Duration = Duration::from_millis(500);
const REFRESH: Duration = Duration::from_millis(100);

/// Does `work`, which reads `input` and must not write to the terminal, under a line that goes when it is done.
pub(super) fn during<T>(doing: &'static str, input: &Path, work: impl FnOnce() -> T) -> T {
    if !io::stderr().is_terminal() {
        return work();
    }
    let (working, done) = mpsc::channel::<()>();
    let show = move || {
        let Ok(style) = ProgressStyle::with_template("{spinner} {prefix}, {elapsed}: {wide_msg}") else {
            return;
        };
        let line = ProgressBar::new_spinner().with_style(style).with_prefix(doing);
        let mut pause = PATIENCE;
        while done.recv_timeout(pause) == Err(RecvTimeoutError::Timeout) {
            line.set_message(Vec::from_iter(traffic().into_iter().chain(position(input))).join(", "));
            line.tick();
            pause = REFRESH;
        }
        if pause == REFRESH {
            line.finish_and_clear();
        }
    };
    thread::scope(|scope| {
        // With no thread to be had, the work goes on unseen.
        _ = thread::Builder::new().spawn_scoped(scope, show);
        let _working = working;
        work()
    })
}

/// All that this process has read and written, temporary files included.
fn traffic() -> Option<String> {
    let counters = fs::read_to_string("/proc/self/io").ok()?;
    let (read, written) = (field(&counters, "rchar:")?, field(&counters, "wchar:")?);
    Some(format!("{} read, {} written", HumanBytes(read), HumanBytes(written)))
}

/// How far the reading of a file of `input` has got, if one is open.
fn position(input: &Path) -> Option<String> {
    let input = input.canonicalize().ok()?;
    fs::read_dir("/proc/self/fd").ok()?.flatten().find_map(|descriptor| {
        let file = fs::read_link(descriptor.path()).ok().filter(|file| file.starts_with(&input))?;
        let details = fs::read_to_string(Path::new("/proc/self/fdinfo").join(descriptor.file_name())).ok()?;
        // An export that is written beside the trace is always at its end.
        let (at, length) = (field(&details, "pos:")?, file.metadata().ok()?.len());
        let name = hsalab_formats::Name::from(file.file_name()?);
        (at < length).then(|| format!("at {}% of {name}", at * 100 / length))
    })
}

fn field(text: &str, label: &str) -> Option<u64> {
    text.lines().find_map(|line| line.strip_prefix(label))?.trim().parse().ok()
}
