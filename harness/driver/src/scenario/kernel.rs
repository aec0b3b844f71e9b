//! The test kernels that a scenario can dispatch.

use std::ffi::CStr;
use std::fmt;

use serde::{Deserialize, Serialize};

/// A test kernel. Each reads one array of `f32` and writes another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Kernel {
    /// Adds the input to the output.
    VectorAdd,
    /// Copies the input, with 0 in place of negative values.
    Relu,
    /// Sums each workgroup's elements in local memory.
    ReduceSum,
    /// Halves the input. Its name is a mangled C++ template.
    Scale,
}

impl Kernel {
    /// Every kernel.
    pub const ALL: &[Self] = &[Self::VectorAdd, Self::Relu, Self::ReduceSum, Self::Scale];

    /// The work-items in each workgroup of every kernel.
    pub const WORKGROUP: u16 = 256;

    /// The name in the code object, as a tracer records it.
    pub fn name(self) -> &'static str {
        self.descriptor().to_str().map_or("", |symbol| symbol.trim_end_matches(".kd"))
    }

    pub(crate) fn descriptor(self) -> &'static CStr {
        match self {
            Self::VectorAdd => c"vector_add.kd",
            Self::Relu => c"relu_forward.kd",
            Self::ReduceSum => c"reduce_sum.kd",
            Self::Scale => c"_ZN4blas5scaleIfEEvPKT_PS1_j.kd",
        }
    }
}

impl fmt::Display for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
