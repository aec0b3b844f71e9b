//! Kernel descriptors: what a dispatch packet's `kernel_object` points to.

/// The 64 bytes that tell a GPU how to start a kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct KernelDescriptor([u8; Self::SIZE]);

impl KernelDescriptor {
    /// A descriptor's size and alignment.
    pub const SIZE: usize = 64;

    /// The descriptor at the start of `bytes`, if they are long enough.
    pub fn read(bytes: &[u8]) -> Option<Self> {
        bytes.first_chunk().copied().map(Self)
    }

    /// Bytes of LDS that a workgroup needs, without dynamic LDS.
    pub fn group_segment_size(&self) -> u32 {
        u32::from_le_bytes(self.field(0))
    }

    /// Bytes of scratch that a work-item needs, without a dynamic stack.
    pub fn private_segment_size(&self) -> u32 {
        u32::from_le_bytes(self.field(4))
    }

    /// Bytes of arguments. Older compilers leave it 0.
    pub fn kernarg_segment_size(&self) -> u32 {
        u32::from_le_bytes(self.field(8))
    }

    /// The distance from the descriptor to the kernel's first instruction.
    pub fn entry_offset(&self) -> i64 {
        i64::from_le_bytes(self.field(16))
    }

    /// The number of lanes that the kernel was compiled for.
    pub fn wavefront_size(&self) -> u32 {
        if self.has_property(10) { 32 } else { 64 }
    }

    /// Whether the kernel's stack depth is unknown until it runs.
    pub fn uses_dynamic_stack(&self) -> bool {
        self.has_property(11)
    }

    fn has_property(&self, bit: u16) -> bool {
        u16::from_le_bytes(self.field(56)) >> bit & 1 == 1
    }

    fn field<const N: usize>(&self, offset: usize) -> [u8; N] {
        std::array::from_fn(|i| self.0[offset + i])
    }
}
