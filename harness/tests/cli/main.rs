//! The `hsalab` command, as a user meets it.

mod bad_input;
mod blind_spots;
mod cache_folders;
mod completions;
mod conform;
mod deadlocks;
mod demo;
mod diffing;
mod docs;
mod exits;
mod exploring;
mod exporting;
mod faults;
mod guest;
mod imports;
#[path = "../support/manual.rs"]
mod manual;
mod markers;
mod peers;
mod programs;
mod records;
mod released;
mod replaying;
mod reporting;
mod rocm10;
#[path = "../support/sandbox.rs"]
mod sandbox;
mod sdk;
#[path = "../support/snapshot.rs"]
mod snapshot;
mod snapshots;
mod tampering;
mod terminal;
mod threads;
mod tools;
