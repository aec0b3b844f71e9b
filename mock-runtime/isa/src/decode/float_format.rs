//! The floating-point formats between which instructions convert.

/// A binary format of up to 32 bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum FloatFormat {
    /// Single precision.
    F32,
    /// Half precision.
    F16,
    /// The high half of a single-precision value.
    Bf16,
    /// gfx942's E4M3. It has no infinity, and the bits of -0 are its NaN.
    Fp8Fnuz,
    /// gfx942's E5M2, likewise.
    Bf8Fnuz,
    /// The Open Compute Project's E4M3, as on gfx950. It has a NaN of each sign, and no infinity.
    Fp8,
    /// Its E5M2, with infinities and NaNs as in IEEE 754.
    Bf8,
    /// E2M3. It has only finite values, as the next two do.
    Fp6,
    /// E3M2.
    Bf6,
    /// E2M1.
    Fp4,
}

impl FloatFormat {
    /// How many bits a value has.
    pub const fn bits(self) -> u32 {
        match self {
            Self::F32 => 32,
            Self::F16 | Self::Bf16 => 16,
            Self::Fp8Fnuz | Self::Bf8Fnuz | Self::Fp8 | Self::Bf8 => 8,
            Self::Fp6 | Self::Bf6 => 6,
            Self::Fp4 => 4,
        }
    }
}
