//! The test kernels: their names, their arguments and a code object for any GPU.

use std::borrow::Cow;
use std::ffi::CStr;
use std::fmt;
use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

use serde::{Deserialize, Serialize};

use crate::failure::Failure;
use crate::runtime::rocm_folders;

const SOURCE: &str = include_str!("../kernels/kernels.cl");
const FLAGS: &str = include_str!("../kernels/flags");
const COMPILED: &[(&str, &[u8])] = &[
    ("gfx90a", include_bytes!("../kernels/gfx90a.co")),
    ("gfx942", include_bytes!("../kernels/gfx942.co")),
    ("gfx1100", include_bytes!("../kernels/gfx1100.co")),
];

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

/// The arguments of every kernel.
#[repr(C)]
pub(crate) struct Arguments {
    pub(crate) input: *const f32,
    pub(crate) output: *mut f32,
    pub(crate) count: u32,
}

/// The kernels' code object for a GPU such as `gfx90a`: the committed one, or else a fresh one.
pub(crate) fn code_object(target: &str) -> Result<Cow<'static, [u8]>, Failure> {
    if let Some(&(_, image)) = COMPILED.iter().find(|(name, _)| *name == target) {
        return Ok(image.into());
    }
    let failure = |reason| Failure::Compile { target: target.to_owned(), reason };
    let clang = rocm_folders()
        .map(|folder| folder.join("llvm/bin/clang"))
        .find(|clang| clang.exists())
        .unwrap_or_else(|| "clang".into());
    compile(&clang, target).map(Cow::from).map_err(|error| failure(format!("{}: {error}", clang.display())))
}

fn compile(clang: &Path, target: &str) -> std::io::Result<Vec<u8>> {
    let mut child = Command::new(clang)
        .args(FLAGS.split_whitespace())
        .args([&format!("-mcpu={target}"), "-", "-o", "-"])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()?;
    // The source fits in a pipe. If clang has already given up, its own message says why.
    let written = child.stdin.take().map(|mut stdin| stdin.write_all(SOURCE.as_bytes()));
    let output = child.wait_with_output()?;
    if !output.status.success() {
        return Err(std::io::Error::other(String::from_utf8_lossy(&output.stderr).trim()));
    }
    written.transpose()?;
    Ok(output.stdout)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_committed_code_object_has_every_kernel() {
        for (target, image) in COMPILED {
            for kernel in Kernel::ALL {
                let symbol = kernel.descriptor().to_bytes_with_nul();
                assert!(image.windows(symbol.len()).any(|bytes| bytes == symbol), "{target} lacks {kernel}");
            }
        }
    }

    #[test]
    fn a_gpu_that_no_compiler_knows_is_named_in_the_error() {
        let error = code_object("gfx0").unwrap_err().to_string();
        assert!(error.starts_with("cannot compile the test kernels for gfx0: "), "{error}");
    }
}
