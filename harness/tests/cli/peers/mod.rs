//! What libraries for several GPUs need of the machine: its topology in `/sys`, and sharing between processes.

mod sharing;
mod topology;

const SOURCES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cli/peers");
