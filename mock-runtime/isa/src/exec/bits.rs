//! Operations on bits that the scalar and the vector unit both need. A search gives all ones if it finds nothing.

#[inline(always)]
pub(super) fn join(low: u32, high: u32) -> u64 {
    u64::from(high) << 32 | u64::from(low)
}

pub(super) fn first_set(value: u64) -> u32 {
    if value == 0 { u32::MAX } else { value.trailing_zeros() }
}

/// `value` has `width` bits.
pub(super) fn leading_zeros(value: u64, width: u32) -> u32 {
    if value == 0 { u32::MAX } else { value.leading_zeros() - (64 - width) }
}

/// How many bits, from the top, equal the sign.
pub(super) fn leading_sign(value: i64, width: u32) -> u32 {
    leading_zeros((value ^ (value >> 63)) as u64, width)
}

/// The `width` bits from `first` on, of words that are laid end to end.
pub(super) fn packed_field(word: impl Fn(u32) -> u32, first: u32, width: u32) -> u32 {
    (join(word(first / 32), word(first / 32 + 1)) >> (first % 32)) as u32 & u32::MAX >> (32 - width)
}
