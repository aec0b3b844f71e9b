//! Why the driver could not play a scenario to its end.

use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::process::ExitStatus;

use hsalab_abi::Operation;
use hsalab_abi::sys::hsa_status_t;

use crate::scenario::{BufferId, Invalid};

#[derive(Debug, thiserror::Error)]
pub(crate) enum Failure {
    #[error("cannot use {}: {source}", path.display())]
    File { path: PathBuf, source: io::Error },
    #[error("{} is not a scenario: {source}", path.display())]
    Syntax { path: PathBuf, source: serde_json::Error },
    #[error("invalid scenario: {0}")]
    Invalid(#[from] Invalid),
    #[error("no HSA runtime is installed ({0}); install ROCm, set ROCM_PATH, or use the mock")]
    NoRuntime(String),
    #[error("no usable AMD GPU: hsa_init in {} returned {status}", library.display())]
    NoDriver { library: PathBuf, status: hsa_status_t },
    #[error("the scenario needs {needed} AMD GPU(s), but the runtime has {found}")]
    TooFewGpus { needed: usize, found: usize },
    #[error("the runtime has no {0}")]
    Lacks(&'static str),
    #[error("{operation} returned {status}")]
    Call { operation: Operation, status: hsa_status_t },
    #[error("cannot compile the test kernels for {target}: {reason}")]
    Compile { target: String, reason: String },
    #[error("{buffer} holds the wrong data, from byte {offset} on")]
    WrongData { buffer: BufferId, offset: usize },
    #[error("cannot start a thread: {0}")]
    Thread(io::Error),
    #[error("cannot fork, or wait for the child: {0}")]
    Fork(io::Error),
    #[error("the forked child ended with {0}")]
    Child(ExitStatus),
    #[error("the scenario has contexts, but the runtime did not load the driver from HSA_TOOLS_LIB")]
    NotAttached,
    #[error("the driver panicked, which is a bug in hsalab")]
    Panicked,
}

impl Failure {
    /// Turns a panic into a failure, for code that C calls.
    pub(crate) fn catching(body: impl FnOnce() -> Result<(), Self>) -> Result<(), Self> {
        catch_unwind(AssertUnwindSafe(body)).unwrap_or(Err(Self::Panicked))
    }
}
