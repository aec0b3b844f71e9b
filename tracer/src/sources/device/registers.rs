//! What a kernel's descriptor says: its entry, and register counts from its granules.

use crate::Registers;

/// A kernel descriptor, as the AMDGPU back end of LLVM documents it.
pub(super) type Descriptor = [u32; 16];

const ENTRY: usize = 4;
const RSRC3: usize = 11;
const RSRC1: usize = 12;
const CODE_PROPERTIES: usize = 14;
const WAVE32: u32 = 1 << 10;

/// How far the kernel's first instruction lies from its descriptor.
pub(super) fn entry_offset(descriptor: &Descriptor) -> i64 {
    i64::from(descriptor[ENTRY + 1] as i32) << 32 | i64::from(descriptor[ENTRY])
}

/// What a kernel is given on a target such as `gfx90a`, unless its encoding is unknown.
pub(super) fn allocated(descriptor: &Descriptor, target: &str) -> Option<Registers> {
    let version = u32::from_str_radix(target.strip_prefix("gfx")?, 16).ok()?;
    let (vector_granules, scalar_field) = ((descriptor[RSRC1] & 0x3f) + 1, descriptor[RSRC1] >> 6 & 0xf);
    let scalar = match version {
        ..0x900 => (scalar_field + 1) * 8,
        0x900..0x1000 => (scalar_field / 2 + 1) * 16,
        _ => 128,
    };
    let (vector, accumulation) = match version {
        0x908 => (vector_granules * 4, vector_granules * 4),
        // One file holds both kinds, split at an offset.
        0x90a | 0x940..0x1000 => {
            let offset = ((descriptor[RSRC3] & 0x3f) + 1) * 4;
            (offset, (vector_granules * 8).saturating_sub(offset))
        }
        0x1000..0x1250 if descriptor[CODE_PROPERTIES] & WAVE32 != 0 => (vector_granules * 8, 0),
        ..0x1250 => (vector_granules * 4, 0),
        _ => return None,
    };
    Some(Registers { scalar, vector, accumulation })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_family_has_its_own_granules() {
        let mut descriptor = Descriptor::default();
        (descriptor[RSRC1], descriptor[RSRC3], descriptor[CODE_PROPERTIES]) = (2 << 6 | 3, 4, WAVE32);
        let on =
            |target| allocated(&descriptor, target).map(|all| [all.scalar, all.vector, all.accumulation]);
        assert_eq!(on("gfx803"), Some([24, 16, 0]));
        assert_eq!(on("gfx906"), Some([32, 16, 0]));
        assert_eq!(on("gfx908"), Some([32, 16, 16]));
        assert_eq!(on("gfx90a"), Some([32, 20, 12]));
        assert_eq!(on("gfx942"), Some([32, 20, 12]));
        assert_eq!(on("gfx1100"), Some([128, 32, 0]));
        assert_eq!(on("aie2"), None);
    }
}
