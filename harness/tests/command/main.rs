//! The `hsalab` command, as a user meets it.

mod bad_input;
mod blind_spots;
mod completions;
mod conform;
mod demo;
mod documents;
mod endings;
mod exploring;
mod exporting;
mod faults;
mod homes;
mod imports;
#[path = "../manual/mod.rs"]
mod manual;
mod markers;
mod programs;
mod records;
mod replaying;
mod reporting;
mod rocm10;
mod sandbox;
#[path = "../snapshot/mod.rs"]
mod snapshot;
mod snapshots;
mod stalls;
mod tampering;
mod terminal;
mod tools;
