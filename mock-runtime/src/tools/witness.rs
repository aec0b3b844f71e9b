//! What the ground truth is told of a library that gets the API table, or fails to.

use std::ffi::CStr;

use hsalab_abi::Operation;
use hsalab_formats::truth::{Tool, ToolOutcome};

use super::overrun;
use super::table::tables;
use crate::message;
use crate::process::state::process;
use crate::process::truth_file;

pub(super) fn about(name: &CStr) -> Tool {
    Tool::default().path(name.to_bytes().into())
}

/// Runs the code in which a library takes the table, and gives its record too, with the slots that it has swapped.
pub(super) fn watch<T>(name: &CStr, take_table: impl FnOnce() -> T) -> (T, Tool) {
    let (tool, before) = (about(name), tables().contents());
    let result = overrun::watch(&tables().guards, tool.path.clone(), take_table);
    let slots = Operation::ALL.iter().zip(before.into_iter().zip(tables().contents()));
    let swapped = slots.filter(|(_, (old, new))| old != new).map(|(&it, _)| truth_file::operation_id(it));
    (result, tool.swapped(swapped.collect()))
}

/// Says and logs that a tool did not load.
pub(super) fn fail(name: &CStr, tool: Tool, outcome: ToolOutcome, reason: &str) -> ToolOutcome {
    message::say(format_args!("the tool {name:?} did not load: {}", reason.escape_debug()));
    process().truth.record(|| tool.outcome(outcome).reason(reason.into()));
    outcome
}
