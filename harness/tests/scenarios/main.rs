//! Properties and snapshots over scenarios, in one binary because linking is slow.

mod c_library;
mod catalogue;
mod correlation;
mod delivery;
mod enablement;
mod fault_messages;
mod faults;
mod ground_truth;
mod interceptor;
mod known_tracer_bugs;
mod memory;
mod observer;
mod ordering;
mod playing;
mod reactions;
mod runtime;
mod sdk;
#[path = "../support/sdk_log.rs"]
mod sdk_log;
#[path = "../support/snapshot.rs"]
mod snapshot;
mod snapshots;
mod submission;
mod test_api;
mod time_faults;
mod transparency;
