//! Which of the host's vector instructions run kernels.

use std::fmt;

#[cfg(target_arch = "x86_64")]
use super::x86;

/// A set of the host's instructions that can run kernels here. All give the same results, to the bit.
///
/// ```
/// use hsalab_isa::Simd;
///
/// assert_eq!(Simd::available().last().unwrap().to_string(), "portable");
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Simd(Extension);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Extension {
    #[cfg(target_arch = "x86_64")]
    Avx512,
    #[cfg(target_arch = "x86_64")]
    Avx2,
    Portable,
}

impl Simd {
    pub(crate) fn extension(self) -> Extension {
        self.0
    }

    /// Whether blocks can be translated into these instructions.
    pub(crate) fn has_translator(self) -> bool {
        #[cfg(target_arch = "x86_64")]
        return self.0 == Extension::Avx512;
        #[cfg(not(target_arch = "x86_64"))]
        false
    }

    /// Runs `work`, which has a version for AVX-512 besides the portable one. Only what is inlined into it gets those instructions.
    #[inline(always)]
    pub(crate) fn run_widely(self, work: impl FnOnce()) {
        #[cfg(target_arch = "x86_64")]
        if self.0 == Extension::Avx512 {
            // SAFETY: `available` has found the features.
            return super::Vectors::call(unsafe { x86::Avx512::new() }, work);
        }
        work()
    }

    /// Those that this processor has, fastest first.
    pub fn available() -> impl Iterator<Item = Self> {
        let choices = [
            #[cfg(target_arch = "x86_64")]
            x86::Avx512::is_present().then_some(Extension::Avx512),
            #[cfg(target_arch = "x86_64")]
            x86::Avx2::is_present().then_some(Extension::Avx2),
            Some(Extension::Portable),
        ];
        choices.into_iter().flatten().map(Self)
    }
}

/// The fastest.
impl Default for Simd {
    fn default() -> Self {
        Self::available().next().unwrap_or(Self(Extension::Portable))
    }
}

impl fmt::Display for Simd {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self.0 {
            #[cfg(target_arch = "x86_64")]
            Extension::Avx512 => "avx512",
            #[cfg(target_arch = "x86_64")]
            Extension::Avx2 => "avx2",
            Extension::Portable => "portable",
        })
    }
}
