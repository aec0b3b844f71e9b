//! Builds the programs in `programs/`.

use std::path::{Path, PathBuf};
use std::process::Command;

use crate::sandbox::Ran;

const SUITE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/hip");

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Toolchain {
    /// HIP 5.2.3, for gfx90a.
    Hip5,
    /// HIP 6.3.3, for gfx90a and gfx942.
    Hip6,
    /// The same code on HIP 6.0.2, which `older-releases` installs.
    Hip60,
    /// The same code on HIP 6.1.0, which `older-releases` installs.
    Hip61,
    /// The same code on HIP 6.4.3. It runs on the mock, and under `on-rocr 6.4.3`.
    Hip64,
    /// HIP 7.2.4, for gfx90a and gfx942. Its programs run on the mock, and under `on-rocr 7.2.4`.
    Hip7,
    /// LLVM 19's OpenMP offload, for gfx90a.
    OpenMp,
}

impl Toolchain {
    pub(crate) const HIP: [Self; 2] = [Self::Hip5, Self::Hip6];

    /// The path of the program made from `source`, a file in `programs/`. It is built once on a machine.
    pub(crate) fn build(self, source: &str) -> String {
        self.build_with(source, &[])
    }

    /// The same with more flags for the compiler and the linker.
    pub(crate) fn build_with(self, source: &str, flags: &[&str]) -> String {
        let name = match self {
            Self::Hip5 => "hip5",
            Self::Hip6 => "hip6",
            Self::Hip60 => "hip6.0",
            Self::Hip61 => "hip6.1",
            Self::Hip64 => "hip6.4",
            Self::Hip7 => "hip7",
            Self::OpenMp => "omp",
        };
        let suite = Path::new(SUITE);
        let mut build = Command::new(suite.join("build"));
        build.arg(name).arg(suite.join("programs").join(source)).args(flags);
        Ran::of(&mut build).success().trim_end().to_owned()
    }

    /// The HIP library that its programs load.
    pub(crate) fn library(self) -> PathBuf {
        let loaded =
            Ran::of(Command::new(self.build("traced.hip")).env("LD_TRACE_LOADED_OBJECTS", "1")).success();
        loaded.split_whitespace().find(|word| word.contains("/libamdhip64.so")).unwrap().into()
    }
}
