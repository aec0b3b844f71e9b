//! A GPU's compute units, and what they hold.

/// How many compute units a GPU has, and the size of each.
#[derive(Clone, Copy, Debug, Default)]
pub struct ComputeUnits {
    /// How many there are in all.
    pub count: u32,
    /// How many wavefronts each holds at once. Workgroups that wait for each other must fit on the GPU together.
    pub waves: u32,
    /// The most bytes of LDS that a workgroup can have.
    pub lds_size: u32,
    /// A workgroup gets a multiple of this many.
    pub lds_granule: u32,
}

impl ComputeUnits {
    pub(super) fn resident_waves(self) -> usize {
        self.count as usize * self.waves as usize
    }
}
