//! The test kernels: their arguments, and a code object for any GPU.

use std::borrow::Cow;
use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

use crate::failure::Failure;
use crate::runtime::rocm_folders;
use crate::scenario::Kernel;

const SOURCE: &str = include_str!("../../kernels/kernels.cl");
const FLAGS: &str = include_str!("../../kernels/flags");
const COMPILED: &[(&str, &[u8])] = &[
    ("gfx90a", include_bytes!("../../kernels/gfx90a.co")),
    ("gfx942", include_bytes!("../../kernels/gfx942.co")),
    ("gfx950", include_bytes!("../../kernels/gfx950.co")),
    ("gfx1100", include_bytes!("../../kernels/gfx1100.co")),
];

/// The arguments of every kernel.
#[repr(C)]
pub(crate) struct Arguments {
    pub(crate) input: *const f32,
    pub(crate) output: *mut f32,
    pub(crate) count: u32,
}

/// Which names a code object gives its kernels.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Naming {
    AsCompiled,
    /// Two whose names are equally long have each other's, so nothing in the code object moves.
    Traded,
}

impl Naming {
    pub(crate) fn other(self) -> Self {
        if self == Self::AsCompiled { Self::Traded } else { Self::AsCompiled }
    }

    pub(crate) fn apply(self, mut image: Cow<'static, [u8]>) -> Cow<'static, [u8]> {
        let [one, other] = [Kernel::VectorAdd, Kernel::ReduceSum].map(|kernel| kernel.name().as_bytes());
        if self == Self::Traded {
            let original = image.clone();
            for (at, found) in
                original.windows(one.len()).enumerate().filter(|(_, it)| [one, other].contains(it))
            {
                image.to_mut()[at..][..one.len()].copy_from_slice(if found == one { other } else { one });
            }
        }
        image
    }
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
