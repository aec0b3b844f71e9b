//! AVX2 with FMA, and AVX-512.

use std::arch::x86_64::*;

use super::vectors::Vectors;
use crate::lanes::Lanes;

/// Defines a type whose values prove that the processor has some features, and its implementation of [`Vectors`].
/// It also defines the macro `$with`, which compiles a function for those features.
macro_rules! extension {
    ($proof:ident, $with:ident, [$($feature:tt),*], $words:ty;
        $(fn $method:ident($($parameter:ident: $type:ty),*) $(-> $result:ty)? $body:block)*
        @unsafe $(fn $raw:ident($($raw_parameter:ident: $raw_type:ty),*) $(-> $raw_result:ty)? $raw_body:block)*
    ) => {
        #[derive(Clone, Copy)]
        pub(crate) struct $proof(());

        impl $proof {
            pub(super) fn is_present() -> bool {
                $(is_x86_feature_detected!($feature))&&*
            }

            #[inline]
            $(#[target_feature(enable = $feature)])*
            pub(crate) fn new() -> Self {
                Self(())
            }

            $(#[target_feature(enable = $feature)])*
            fn with_features<R, F: FnOnce() -> R>(work: F) -> R {
                work()
            }
        }

        macro_rules! $with {
            ($function:item) => { $(#[target_feature(enable = $feature)])* $function };
        }
        pub(crate) use $with;

        impl Vectors for $proof {
            const WIDTH: usize = size_of::<$words>() / size_of::<u32>();
            type Words = $words;

            #[inline(always)]
            fn call<R, F: FnOnce() -> R>(self, work: F) -> R {
                // The compiler ignores `#[inline(never)]` on a function with features, so it must not see which this is.
                let function: unsafe fn(F) -> R = std::hint::black_box(Self::with_features::<R, F>);
                // SAFETY: `self` proves the features.
                unsafe { function(work) }
            }

            #[inline(always)]
            fn prefetch(self, address: *const u8) {
                // SAFETY: every x86-64 has the instruction, and it never faults.
                unsafe { _mm_prefetch::<_MM_HINT_T0>(address.cast()) }
            }

            #[inline(always)]
            fn load(self, lanes: &Lanes, first: usize) -> $words {
                // SAFETY: the slice has a vector's size, and any bits are a vector.
                unsafe { lanes[first..first + Self::WIDTH].as_ptr().cast::<$words>().read_unaligned() }
            }

            #[inline(always)]
            fn store(self, lanes: &mut Lanes, first: usize, words: $words) {
                // SAFETY: the slice has a vector's size, and any bits are words.
                unsafe { lanes[first..first + Self::WIDTH].as_mut_ptr().cast::<$words>().write_unaligned(words) }
            }

            $(
                #[inline(always)]
                fn $method(self, $($parameter: $type),*) $(-> $result)? {
                    // SAFETY: `self` proves the features, and no memory is touched.
                    unsafe { $body }
                }
            )*

            $(
                #[inline(always)]
                unsafe fn $raw(self, $($raw_parameter: $raw_type),*) $(-> $raw_result)? {
                    // SAFETY: `self` proves the features, and the caller vouches for the words that are not masked.
                    unsafe { $raw_body }
                }
            )*
        }
    };
}

extension! {
    Avx2, with_avx2, ["avx2", "fma", "bmi1", "bmi2", "lzcnt", "popcnt"], __m256i;

    fn splat(word: u32) -> __m256i { _mm256_set1_epi32(word as i32) }
    fn and(a: __m256i, b: __m256i) -> __m256i { _mm256_and_si256(a, b) }
    fn subtract(a: __m256i, b: __m256i) -> __m256i { _mm256_sub_epi32(a, b) }
    fn select(bits: u64, set: __m256i, clear: __m256i) -> __m256i { _mm256_blendv_epi8(clear, set, spread(bits)) }
    fn is_negative(a: __m256i) -> u64 { signs(a) }
    fn greater(a: __m256i, b: __m256i) -> __m256i { _mm256_max_epu32(a, b) }
    fn is_above(a: __m256i, b: __m256i) -> u64 { signs(_mm256_cmpeq_epi32(_mm256_min_epu32(a, b), a)) ^ 0xff }

    @unsafe
    fn read_where(bits: u64, from: *const u8, otherwise: __m256i) -> __m256i {
        _mm256_blendv_epi8(otherwise, _mm256_maskload_epi32(from.cast(), spread(bits)), spread(bits))
    }
    fn write_where(bits: u64, to: *mut u8, words: __m256i) { _mm256_maskstore_epi32(to.cast(), spread(bits), words) }
}

extension! {
    // It includes all the features above, since steps with no AVX-512 version run their AVX2 version.
    Avx512, with_avx512,
    ["avx2", "fma", "avx512f", "avx512bw", "avx512cd", "avx512dq", "avx512vl", "bmi1", "bmi2", "lzcnt", "popcnt"], __m512i;

    fn splat(word: u32) -> __m512i { _mm512_set1_epi32(word as i32) }
    fn and(a: __m512i, b: __m512i) -> __m512i { _mm512_and_si512(a, b) }
    fn subtract(a: __m512i, b: __m512i) -> __m512i { _mm512_sub_epi32(a, b) }
    fn select(bits: u64, set: __m512i, clear: __m512i) -> __m512i { _mm512_mask_blend_epi32(bits as u16, clear, set) }
    fn is_negative(a: __m512i) -> u64 { _mm512_movepi32_mask(a).into() }
    fn greater(a: __m512i, b: __m512i) -> __m512i { _mm512_max_epu32(a, b) }
    fn is_above(a: __m512i, b: __m512i) -> u64 { _mm512_cmpgt_epu32_mask(a, b).into() }

    @unsafe
    fn read_where(bits: u64, from: *const u8, otherwise: __m512i) -> __m512i {
        _mm512_mask_loadu_epi32(otherwise, bits as u16, from.cast())
    }
    fn write_where(bits: u64, to: *mut u8, words: __m512i) { _mm512_mask_storeu_epi32(to.cast(), bits as u16, words) }
}

/// A word of ones for each of the eight lowest bits that is set.
#[inline]
#[target_feature(enable = "avx2")]
fn spread(bits: u64) -> __m256i {
    let each = _mm256_setr_epi32(1, 2, 4, 8, 16, 32, 64, 128);
    _mm256_cmpeq_epi32(_mm256_and_si256(_mm256_set1_epi32(bits as i32), each), each)
}

#[inline]
#[target_feature(enable = "avx2")]
fn signs(words: __m256i) -> u64 {
    _mm256_movemask_ps(_mm256_castsi256_ps(words)) as u64
}
