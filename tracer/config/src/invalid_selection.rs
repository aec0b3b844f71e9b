//! Why a setting of the file tracer is refused.

/// The longest pattern, in bytes. A library's kernels can have names of a thousand.
pub(super) const MAX_PATTERN: usize = 4096;

/// Why a pattern, a period or a variable was refused.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages say it")]
pub enum InvalidSelection {
    #[error(
        "{pattern:?} matches no function or activity; the nearest is {nearest} (for a kernel, put kernel: before it)"
    )]
    #[non_exhaustive]
    NoMatch { pattern: String, nearest: &'static str },
    #[error("a pattern is longer than {MAX_PATTERN} bytes")]
    TooLong,
    #[error("{value:?} is neither 1 nor 0")]
    #[non_exhaustive]
    Switch { value: String },
    #[error("{variable}: {error}")]
    #[non_exhaustive]
    Variable { variable: &'static str, error: Box<InvalidSelection> },
    #[error("a pattern is empty; * matches every name")]
    Empty,
    #[error("{period:?} {fault}; write DELAY:DURATION or DELAY:DURATION:REPEAT, as in 2s:500ms")]
    #[non_exhaustive]
    Period { period: String, fault: &'static str },
    #[error("the period \"{endless}\" never ends, so no other can follow it")]
    #[non_exhaustive]
    AfterEndlessPeriod { endless: String },
}
