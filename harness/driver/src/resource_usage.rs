//! What the process uses, as the kernel counts it.

use std::io;

use crate::failure::Failure;
use crate::report::Usage;

const STATUS: &str = "/proc/self/status";

pub(crate) fn measure() -> Result<Usage, Failure> {
    read().map_err(|source| Failure::File { path: STATUS.into(), source })
}

fn read() -> io::Result<Usage> {
    let status = std::fs::read_to_string(STATUS)?;
    let field = |name: &str| {
        let value = status.lines().find_map(|line| line.strip_prefix(name)?.split_whitespace().next());
        value
            .and_then(|value| value.parse().ok())
            .ok_or_else(|| io::Error::other(format!("it has no {name}")))
    };
    // One of them is the listing's own.
    let descriptors = std::fs::read_dir("/proc/self/fd")?.skip(1).count() as u64;
    Ok(Usage { peak_kib: field("VmHWM:")?, threads: field("Threads:")?, descriptors })
}
