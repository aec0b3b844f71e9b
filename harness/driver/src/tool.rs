//! The driver's side as a tool. It is never loaded as one, so steps on contexts fail.

use std::path::Path;

use crate::failure::Failure;
use crate::scenario::{Context, ContextId, Control};

pub(crate) fn prepare(_: &[Context]) {}

pub(crate) fn report_attachment(_: &Path) -> Result<(), Failure> {
    Ok(())
}

pub(crate) fn control(context: ContextId, _: Control) -> Result<(), Failure> {
    Err(Failure::Tracer(context.to_string()))
}

pub(crate) fn labelled(_: ContextId, _: u64, _: impl FnOnce() -> Result<(), Failure>) -> Result<(), Failure> {
    Err(Failure::NotAttached)
}
