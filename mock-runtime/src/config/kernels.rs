//! `[kernels]`: how kernels execute.

use hsalab_isa::Simd;

use super::quantity;
use super::table::{Problem, Table, quoted};

/// The variable that overrides `instruction-limit`.
pub(crate) const INSTRUCTION_LIMIT: &str = "HSALAB_INSTRUCTION_LIMIT";

/// It has no key in the file, since it concerns the host and changes no result.
const SIMD: &str = "HSALAB_SIMD";

const DEFAULT_LIMIT: u64 = 200_000_000;

/// How the interpreter runs kernels.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Interpreter {
    pub(crate) instruction_limit: u64,
    pub(crate) simd: Simd,
}

#[derive(Debug, Default, PartialEq)]
pub(super) struct KernelSettings {
    instruction_limit: Option<u64>,
}

impl KernelSettings {
    pub(super) fn read(table: &mut Table) -> Result<Self, Problem> {
        Ok(Self { instruction_limit: table.optional("instruction-limit", quantity::large_count)? })
    }

    pub(super) fn interpreter(&self) -> Result<Interpreter, String> {
        let limit = variable(INSTRUCTION_LIMIT, quantity::large_count)?.or(self.instruction_limit);
        let simd = variable(SIMD, simd)?.unwrap_or_default();
        Ok(Interpreter { instruction_limit: limit.unwrap_or(DEFAULT_LIMIT), simd })
    }
}

fn variable<T>(name: &str, parse: fn(&str) -> Result<T, String>) -> Result<Option<T>, String> {
    match std::env::var_os(name).unwrap_or_default().to_string_lossy().trim() {
        "" => Ok(None),
        text => parse(text).map(Some).map_err(|cause| format!("{name}: {cause}")),
    }
}

fn simd(name: &str) -> Result<Simd, String> {
    if name.eq_ignore_ascii_case("auto") {
        return Ok(Simd::default());
    }
    Simd::available().find(|simd| simd.to_string().eq_ignore_ascii_case(name)).ok_or_else(|| {
        let names: Vec<_> = Simd::available().map(|simd| simd.to_string()).collect();
        format!("{} is not among this processor's choices: auto, {}", quoted(name), names.join(", "))
    })
}
