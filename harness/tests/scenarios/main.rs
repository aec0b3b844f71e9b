//! Properties and snapshots over scenarios, in one binary because linking is slow.

mod catalogue;
mod correlation;
mod enablement;
mod ground_truth;
mod host;
mod ordering;
mod playing;
mod snapshots;
mod transparency;
mod witness;
