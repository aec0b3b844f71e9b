//! `[kernels]`: how kernels execute.

use crate::choices::KernelThreadCount;
use crate::misuse::Response;
use crate::quantity;
use crate::table::{Problem, Table, quoted};

/// The variable that overrides `instruction-limit`.
pub const INSTRUCTION_LIMIT: &str = "HSALAB_INSTRUCTION_LIMIT";

/// It has no key in the file, since it concerns the host and changes no result.
const SIMD: &str = "HSALAB_SIMD";

const DEFAULT_LIMIT: u64 = 200_000_000;

/// How the interpreter runs kernels.
#[derive(Clone, Copy, Debug)]
pub struct Interpreter {
    /// After this many instructions a kernel is stopped with an error.
    pub instruction_limit: u64,
    /// One of [`available_simd`].
    pub simd: &'static str,
}

/// Something that a kernel may do wrong, or need and not have.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum KernelCheck {
    /// An access so far past LDS that it is taken to be deliberate.
    LdsFarAccess,
    /// Any other read past LDS.
    LdsOverRead,
    /// Any other write or atomic operation past LDS.
    LdsOverrun,
    /// An access past a work-item's scratch memory.
    StackOverrun,
    /// An access to any other memory that the kernel may not use in that way.
    MemoryFault,
    /// An atomic operation whose address is no multiple of its size.
    MisalignedAtomic,
    /// An `abort`, or a failed `assert`.
    Trap,
    /// An instruction, a mode or a target that the interpreter lacks.
    Unsupported,
    /// A workgroup that runs too long.
    InstructionLimit,
}

impl KernelCheck {
    /// Every check.
    pub const ALL: [Self; 9] = [
        Self::LdsFarAccess,
        Self::LdsOverRead,
        Self::LdsOverrun,
        Self::StackOverrun,
        Self::MemoryFault,
        Self::MisalignedAtomic,
        Self::Trap,
        Self::Unsupported,
        Self::InstructionLimit,
    ];

    /// The check's stable name.
    pub const fn name(self) -> &'static str {
        match self {
            Self::LdsFarAccess => "lds-far-access",
            Self::LdsOverRead => "lds-over-read",
            Self::LdsOverrun => "lds-overrun",
            Self::StackOverrun => "stack-overrun",
            Self::MemoryFault => "memory-fault",
            Self::MisalignedAtomic => "misaligned-atomic",
            Self::Trap => "trap",
            Self::Unsupported => "unsupported",
            Self::InstructionLimit => "instruction-limit",
        }
    }

    const fn default_response(self) -> Response {
        match self {
            Self::LdsFarAccess | Self::LdsOverRead => Response::Allow,
            _ => Response::Fail,
        }
    }
}

/// `[kernels.checks]`: the response to each [`KernelCheck`] that the file sets.
#[derive(Debug, Default, PartialEq)]
struct Checks([Option<Response>; KernelCheck::ALL.len()]);

impl Checks {
    fn read(table: &mut Table) -> Result<Self, Problem> {
        let (all, mut checks) = (table.optional("all", Response::parse)?, Self::default());
        for check in KernelCheck::ALL {
            checks.0[check as usize] = table.optional(check.name(), Response::parse)?.or(all);
        }
        Ok(checks)
    }
}

#[derive(Debug, Default, PartialEq)]
pub(crate) struct KernelSettings {
    instruction_limit: Option<u64>,
    pub(crate) threads: Option<KernelThreadCount>,
    checks: Checks,
}

impl KernelSettings {
    pub(crate) fn read(table: &mut Table) -> Result<Self, Problem> {
        Ok(Self {
            instruction_limit: table.optional("instruction-limit", quantity::large_count)?,
            threads: table
                .optional("threads", |text| quantity::count(text, 1..=KernelThreadCount::MAX))?
                .and_then(KernelThreadCount::new),
            checks: table.section("checks", Checks::read)?,
        })
    }

    pub(crate) fn response(&self, check: KernelCheck) -> Response {
        self.checks.0[check as usize].unwrap_or(check.default_response())
    }

    pub(crate) fn interpreter(&self) -> Result<Interpreter, String> {
        let limit = variable(INSTRUCTION_LIMIT, quantity::large_count)?.or(self.instruction_limit);
        let simd = variable(SIMD, simd)?.unwrap_or_else(|| available_simd()[0]);
        Ok(Interpreter { instruction_limit: limit.unwrap_or(DEFAULT_LIMIT), simd })
    }
}

fn variable<T>(name: &str, parse: fn(&str) -> Result<T, String>) -> Result<Option<T>, String> {
    match std::env::var_os(name).unwrap_or_default().to_string_lossy().trim() {
        "" => Ok(None),
        text => parse(text).map(Some).map_err(|cause| format!("{name}: {cause}")),
    }
}

fn simd(name: &str) -> Result<&'static str, String> {
    let names = available_simd();
    if name.eq_ignore_ascii_case("auto") {
        return Ok(names[0]);
    }
    names.iter().copied().find(|simd| simd.eq_ignore_ascii_case(name)).ok_or_else(|| {
        format!("{} is not among this processor's choices: auto, {}", quoted(name), names.join(", "))
    })
}

/// The sets of vector instructions that can run kernels on this processor, fastest first.
///
/// The interpreter has the same list, and a test of the mock holds the two equal. This one lets the harness refuse a
/// bad `HSALAB_SIMD` before it starts a program.
pub fn available_simd() -> Vec<&'static str> {
    let mut names = Vec::new();
    #[cfg(target_arch = "x86_64")]
    {
        macro_rules! has {
            ($($feature:tt),+) => { $(is_x86_feature_detected!($feature))&&+ };
        }
        if has!("bmi1", "bmi2", "lzcnt", "popcnt") {
            names.extend(has!("avx512f", "avx512bw", "avx512cd", "avx512dq", "avx512vl").then_some("avx512"));
            names.extend(has!("avx2", "fma").then_some("avx2"));
        }
    }
    names.push("portable");
    names
}
