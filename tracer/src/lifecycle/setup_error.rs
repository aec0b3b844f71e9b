//! The mistakes that a tool can make in its configuration.

use crate::core::route::MAX_CONTEXTS;
use crate::{BufferOptions, Operation};

/// A mistake in a tool's configuration.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages say it")]
pub enum SetupError {
    #[error("a tool can have at most {MAX_CONTEXTS} contexts")]
    TooManyContexts,
    #[error("a context has two {service} services; give each its own context")]
    #[non_exhaustive]
    RepeatedService { service: &'static str },
    #[error("a buffer is from an earlier configuration or a parent process; create it in this one")]
    ForeignBuffer,
    #[error("the {service} service cannot trace {operation}")]
    #[non_exhaustive]
    WrongDomain { service: &'static str, operation: Operation },
    #[error(
        "a buffer has size {size} and watermark {watermark}; it needs 1 <= watermark <= size <= {}",
        BufferOptions::MAX_SIZE
    )]
    #[non_exhaustive]
    BufferSize { size: usize, watermark: usize },
}
