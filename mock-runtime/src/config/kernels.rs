//! `[kernels]`: how kernels execute.

use super::quantity;
use super::table::{Problem, Table};

/// The variable that overrides `instruction-limit`.
pub(crate) const INSTRUCTION_LIMIT: &str = "HSALAB_INSTRUCTION_LIMIT";

const DEFAULT_LIMIT: u64 = 200_000_000;

#[derive(Debug, Default, PartialEq)]
pub(super) struct KernelSettings {
    instruction_limit: Option<u64>,
}

impl KernelSettings {
    pub(super) fn read(table: &mut Table) -> Result<Self, Problem> {
        Ok(Self { instruction_limit: table.optional("instruction-limit", quantity::large_count)? })
    }

    pub(super) fn instruction_limit(&self) -> Result<u64, String> {
        match std::env::var_os(INSTRUCTION_LIMIT).unwrap_or_default().to_string_lossy().trim() {
            "" => Ok(self.instruction_limit.unwrap_or(DEFAULT_LIMIT)),
            text => quantity::large_count(text).map_err(|cause| format!("{INSTRUCTION_LIMIT}: {cause}")),
        }
    }
}
