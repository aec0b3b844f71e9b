//! Asks for a cache line that is about to be written.

use std::arch::asm;

/// The bytes in a cache line.
pub(crate) const LINE: usize = 64;

#[inline(always)]
pub(crate) fn for_writing(base: *const u8, offset: usize) {
    ahead_for_writing::<0>(base, offset);
}

/// Takes the place in three parts, which the instruction adds by itself.
#[inline(always)]
pub(crate) fn ahead_for_writing<const LOOKAHEAD: usize>(base: *const u8, offset: usize) {
    // SAFETY: a prefetch is only a hint, and never faults.
    unsafe {
        #[cfg(target_arch = "x86_64")]
        asm!(
            "prefetchw [{} + {} + {}]",
            in(reg) base,
            in(reg) offset,
            const LOOKAHEAD,
            options(nostack, readonly, preserves_flags),
        );
        #[cfg(target_arch = "aarch64")]
        asm!(
            "prfm pstl1keep, [{}, {}]",
            in(reg) base,
            in(reg) offset + LOOKAHEAD,
            options(nostack, readonly, preserves_flags),
        );
    }
}
