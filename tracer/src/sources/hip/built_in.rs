//! The kernels with which HIP fills and copies memory, and what their arguments mean in each release.

use std::ffi::c_void;

use super::release::Release;
use crate::Kernel;

/// What one run of a built-in kernel does.
#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Operands {
    Fill { bytes: u64 },
    Copy { source: u64, destination: u64, bytes: u64, rectangle: Option<[u32; 3]> },
}

/// What a dispatch does, if its kernel is one of those.
///
/// # Safety
/// `arguments` must be those of a packet that is being submitted. HIP writes them with the CPU.
pub(crate) unsafe fn operands(kernel: &Kernel, arguments: *const c_void) -> Option<Operands> {
    let name = kernel.name.strip_prefix("__amd_rocclr_").filter(|_| !arguments.is_null())?;
    let word = |index: usize| {
        let is_inside = (index + 1) * size_of::<u64>() <= kernel.kernarg_segment_size as usize;
        // SAFETY: the word lies within the kernel's arguments.
        is_inside.then(|| unsafe { arguments.cast::<u64>().add(index).read_unaligned() })
    };
    decode(super::library::known()?.release, name, word)
}

/// `word` gives the arguments, 64 bits at a time.
fn decode(release: Release, name: &str, word: impl Fn(usize) -> Option<u64>) -> Option<Operands> {
    let low_half = |index| word(index).map(|word| word & u64::from(u32::MAX));
    let product = |factors: &[u64]| factors.iter().copied().try_fold(1, u64::checked_mul);
    let fill = |bytes| Some(Operands::Fill { bytes });
    let copy =
        |bytes, rectangle| Some(Operands::Copy { source: word(0)?, destination: word(1)?, bytes, rectangle });
    match (name, release) {
        ("fillBufferAligned", Release::V5_2) => {
            // There is a pointer for each size of element, and only one is set.
            let element = 1 << (0..4).position(|index| word(index) != Some(0))?;
            fill(product(&[element, low_half(5)?, word(7)?])?)
        }
        ("fillBufferAligned", Release::V6_3) => fill(word(3)?.checked_sub(word(0)?)?),
        ("fillBufferAligned2D", _) => fill(product(&[word(7)?, word(8)?])?),
        // Each work-item copies four bytes, and one more takes the remainder.
        ("copyBuffer", Release::V5_2) => copy(product(&[word(4)?.checked_sub(1)?, 4])? | low_half(5)?, None),
        ("copyBuffer", Release::V6_3) => copy(word(2)?, None),
        ("copyBufferAligned", _) => copy(product(&[word(4)?, low_half(5)?])?, None),
        ("copyBufferRect" | "copyBufferRectAligned", _) => {
            let extent = [product(&[word(12)?, word(15)?])?, word(13)?, word(14)?];
            let [x, y, z] = extent.map(|length| u32::try_from(length).ok());
            copy(product(&extent)?, x.zip(y).zip(z).map(|((x, y), z)| [x, y, z]))
        }
        _ => None,
    }
}
