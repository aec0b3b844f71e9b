//! Properties and snapshots over scenarios, in one binary because linking is slow.

mod catalogue;
mod correlation;
mod delivery;
mod enablement;
mod faults;
mod field_faults;
mod ground_truth;
mod host;
mod memory;
mod ordering;
mod playing;
mod reactions;
mod snapshots;
mod submission;
mod time_faults;
mod transparency;
mod witness;
