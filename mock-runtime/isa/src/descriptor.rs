//! Kernel descriptors: what a dispatch packet's `kernel_object` points to.

use std::ops::Range;

/// Something that a kernel can ask to find in scalar registers.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Preset {
    ScratchBuffer,
    Packet,
    Queue,
    Arguments,
    DispatchId,
    FlatScratch,
    ScratchSize,
}

/// The 64 bytes that tell a GPU how to start a kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct KernelDescriptor([u8; Self::SIZE]);

impl From<[u8; Self::SIZE]> for KernelDescriptor {
    fn from(bytes: [u8; Self::SIZE]) -> Self {
        Self(bytes)
    }
}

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

    /// Whether the kernel wants it in its first scalar registers. Those that it wants come in the order of the variants.
    pub(crate) fn wants(&self, preset: Preset) -> bool {
        self.has_property(preset as u16)
    }

    /// The words of its arguments that follow the presets.
    pub(crate) fn preloaded_arguments(&self) -> Option<Range<usize>> {
        let field = usize::from(u16::from_le_bytes(self.field(58)));
        let (count, first) = (field & 0x7f, field >> 7);
        (count > 0).then_some(first..first + count)
    }

    /// How many scalar registers come before those that differ between workgroups.
    pub(crate) fn user_registers(&self) -> usize {
        self.resource(2, 1, 5) as usize
    }

    /// How many vector registers it uses, without accumulation registers.
    pub(crate) fn vector_registers(&self) -> usize {
        (self.resource(3, 0, 6) as usize + 1) * 4
    }

    pub(crate) fn accumulation_registers(&self) -> usize {
        let both = (self.resource(1, 0, 6) as usize + 1) * 8;
        both.saturating_sub(self.vector_registers()).min(256)
    }

    pub(crate) fn wants_workgroup_id(&self, axis: usize) -> bool {
        self.resource(2, 7 + axis as u32, 1) == 1
    }

    pub(crate) fn wants_workgroup_info(&self) -> bool {
        self.resource(2, 10, 1) == 1
    }

    /// How many of a work-item's three ids it wants.
    pub(crate) fn work_item_dimensions(&self) -> u32 {
        self.resource(2, 11, 2) + 1
    }

    /// The first value of the MODE register.
    pub(crate) fn mode(&self) -> u32 {
        let flag = |from, to: u32| self.resource(1, from, 1) << to;
        self.resource(1, 12, 8) | flag(21, 8) | flag(23, 9) | flag(26, 23)
    }

    /// A field of `COMPUTE_PGM_RSRC1`, 2 or 3.
    fn resource(&self, register: usize, first: u32, width: u32) -> u32 {
        u32::from_le_bytes(self.field([48, 52, 44][register - 1])) >> first & ((1 << width) - 1)
    }

    fn has_property(&self, bit: u16) -> bool {
        u16::from_le_bytes(self.field(56)) >> bit & 1 == 1
    }

    fn field<const N: usize>(&self, offset: usize) -> [u8; N] {
        *self.0[offset..].first_chunk().expect("a field lies in the descriptor")
    }
}
