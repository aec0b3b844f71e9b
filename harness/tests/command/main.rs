//! The `hsalab` command, as a user meets it.

mod bad_input;
mod conform;
mod demo;
mod endings;
mod exploring;
mod exporting;
mod faults;
mod imports;
mod markers;
mod programs;
mod records;
mod replaying;
mod reporting;
mod sandbox;
#[path = "../snapshot/mod.rs"]
mod snapshot;
mod snapshots;
mod stalls;
mod tampering;
mod terminal;
mod tools;
