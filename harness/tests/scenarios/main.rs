//! Properties and snapshots over scenarios, in one binary because linking is slow.

mod catalogue;
mod correlation;
mod delivery;
mod enablement;
mod fault_messages;
mod faults;
mod field_faults;
mod ground_truth;
mod host;
mod interceptor;
mod memory;
mod ordering;
mod playing;
mod reactions;
#[path = "../snapshot/mod.rs"]
mod snapshot;
mod snapshots;
mod submission;
mod test_api;
mod time_faults;
mod transparency;
mod witness;
