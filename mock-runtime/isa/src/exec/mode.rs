//! The MODE register, which governs floating-point arithmetic and the indexing of registers.

/// A value of the register.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Mode(pub(crate) u32);

impl Mode {
    /// While it is set, M0 is added to the numbers of vector registers.
    pub(crate) const INDEXING: u32 = 1 << 27;
    /// The bits on which the choice of an instruction's steps depends.
    pub(crate) const AFFECTS_STEPS: u32 = Self::INDEXING | Self::NARROW_OVERFLOW | 0x30;
    const ROUNDING: u32 = 0xf;
    const OTHER_DENORMALS: u32 = 0xc0;
    const IEEE: u32 = 1 << 9;
    const NARROW_OVERFLOW: u32 = 1 << 23;

    pub(crate) fn flushes_single_inputs(self) -> bool {
        self.0 & 0x10 == 0
    }

    pub(crate) fn flushes_single_results(self) -> bool {
        self.0 & 0x20 == 0
    }

    /// The hardware ignores an output modifier's factor in IEEE mode, and while it keeps denormal results.
    pub(crate) fn scales_single_results(self) -> bool {
        self.0 & Self::IEEE == 0 && self.flushes_single_results()
    }

    /// FP16_OVFL: whether a finite result that is too large for half precision or 8 bits becomes the largest that fits.
    pub(crate) fn saturates_narrow_results(self) -> bool {
        self.0 & Self::NARROW_OVERFLOW != 0
    }

    /// What it asks for that arithmetic here would get wrong.
    pub(crate) fn unsupported(self) -> Option<&'static str> {
        if self.0 & Self::ROUNDING != 0 {
            Some("a rounding mode other than to nearest")
        } else {
            (self.0 & Self::OTHER_DENORMALS != Self::OTHER_DENORMALS)
                .then_some("flushing of half and double denormals")
        }
    }
}
