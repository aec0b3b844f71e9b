//! Turns four lanes of four words each into four words of four lanes each, and back.

#[cfg(target_arch = "x86_64")]
#[inline(always)]
pub(crate) fn transposed(rows: [[u32; 4]; 4]) -> [[u32; 4]; 4] {
    use std::arch::x86_64::*;
    // SAFETY: every x86-64 has these instructions, and any bits are a vector.
    unsafe {
        let [a, b, c, d] = std::mem::transmute::<[[u32; 4]; 4], [__m128i; 4]>(rows);
        let (low, high) = (
            [_mm_unpacklo_epi32(a, b), _mm_unpacklo_epi32(c, d)],
            [_mm_unpackhi_epi32(a, b), _mm_unpackhi_epi32(c, d)],
        );
        std::mem::transmute::<[__m128i; 4], [[u32; 4]; 4]>([
            _mm_unpacklo_epi64(low[0], low[1]),
            _mm_unpackhi_epi64(low[0], low[1]),
            _mm_unpacklo_epi64(high[0], high[1]),
            _mm_unpackhi_epi64(high[0], high[1]),
        ])
    }
}

#[cfg(not(target_arch = "x86_64"))]
#[inline(always)]
pub(crate) fn transposed(rows: [[u32; 4]; 4]) -> [[u32; 4]; 4] {
    std::array::from_fn(|column| rows.map(|row| row[column]))
}
