//! How single values are laid out in a record: varints, options, lists and length prefixes.

/// Bytes that passed their checksum and still are no valid record.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Malformed(pub(crate) &'static str);

/// A value that can be a field of a record. Every value takes at least one byte.
pub(crate) trait Field: Sized {
    fn put(&self, out: &mut Vec<u8>);
    fn take(input: &mut &[u8]) -> Result<Self, Malformed>;
}

/// The bit of each byte that says that a varint goes on.
const FOLLOWED: u64 = 0x8080_8080_8080_8080;

/// Room for many varints. Any `u8` is a place in it, so writing needs no bounds check.
pub(crate) type Window = [u8; 1 << u8::BITS];

/// Writes `value` at `out[at..]` and returns the position after it.
#[inline(always)]
pub(crate) fn put_varint_at(out: &mut Window, mut at: u8, value: u64) -> u8 {
    each_varint_byte(value, |byte| {
        out[usize::from(at)] = byte;
        at += 1;
    });
    at
}

#[inline(always)]
pub(crate) fn each_varint_byte(mut value: u64, mut put: impl FnMut(u8)) {
    while value >= 0x80 {
        put(value as u8 | 0x80);
        value >>= 7;
    }
    put(value as u8);
}

/// The step from `base` to `value`, folded so that a small step either way is a small number.
#[inline(always)]
pub(crate) fn delta(base: u64, value: u64) -> u64 {
    let step = value.wrapping_sub(base) as i64;
    ((step << 1) ^ (step >> 63)) as u64
}

/// Reads a [`delta`] and applies it to `base`.
#[inline]
pub(crate) fn take_delta(input: &mut &[u8], base: u64) -> Result<u64, Malformed> {
    let folded = u64::take(input)?;
    Ok(base.wrapping_add((folded >> 1) ^ (folded & 1).wrapping_neg()))
}

/// Writes the length of what `body` appends, and then that.
#[inline]
pub(crate) fn put_sized(out: &mut Vec<u8>, body: impl FnOnce(&mut Vec<u8>)) {
    let prefix_at = out.len();
    out.push(0);
    body(out);
    match out.len() - prefix_at - 1 {
        length @ ..0x80 => out[prefix_at] = length as u8,
        length => widen_prefix(out, prefix_at, length),
    }
}

#[cold]
fn widen_prefix(out: &mut Vec<u8>, prefix_at: usize, length: usize) {
    out.remove(prefix_at);
    put_varint(out, length as u64);
    let width = out.len() - prefix_at - length;
    out[prefix_at..].rotate_right(width);
}

/// Appends a varint of any size.
#[inline(never)]
fn put_varint(out: &mut Vec<u8>, value: u64) {
    // A fixed length takes a store to append, where the true one would take a call or a loop.
    let start = out.len();
    if value >> 56 != 0 || out.capacity() - start < size_of::<u64>() {
        return put_bytewise(out, value);
    }
    // Each step halves the groups of bits and moves the upper halves up, until each seven have a byte.
    let mut bytes = value + (value & 0x00ff_ffff_f000_0000) * 15;
    bytes += (bytes & 0x0fff_c000_0fff_c000) * 3;
    bytes += bytes & 0x3f80_3f80_3f80_3f80;
    let last = (bytes | 1).ilog2() / 8;
    out.extend_from_slice(&(bytes | FOLLOWED & ((1 << (last * 8)) - 1)).to_le_bytes());
    out.truncate(start + last as usize + 1);
}

#[cold]
#[inline(never)]
fn put_bytewise(out: &mut Vec<u8>, value: u64) {
    each_varint_byte(value, |byte| out.push(byte));
}

/// Reads a varint of any size.
#[inline(never)]
fn take_varint(input: &mut &[u8]) -> Result<u64, Malformed> {
    if let Some(bytes) = input.first_chunk()
        && let bytes = u64::from_le_bytes(*bytes)
        && let ends @ 1.. = !bytes & FOLLOWED
    {
        *input = &input[ends.trailing_zeros() as usize / 8 + 1..];
        // The steps of `put_varint`, backwards.
        let mut value = bytes & !FOLLOWED & (ends - 1);
        value = value & 0x007f_007f_007f_007f | (value & 0x7f00_7f00_7f00_7f00) >> 1;
        value = value & 0x0000_3fff_0000_3fff | (value & 0x3fff_0000_3fff_0000) >> 2;
        return Ok(value & 0x0fff_ffff | value >> 32 << 28);
    }
    // No iterator, since tests read millions of numbers with this unoptimised.
    let (mut value, mut shift) = (0, 0);
    loop {
        let [byte, ref rest @ ..] = **input else {
            return Err(Malformed("a record ends inside a field"));
        };
        *input = rest;
        if shift == 63 && byte > 1 {
            return Err(Malformed("a number has more than 64 bits"));
        }
        value |= ((byte & 0x7f) as u64) << shift;
        if byte < 0x80 {
            return Ok(value);
        }
        shift += 7;
    }
}

/// Reads a length and that many bytes.
#[inline]
pub(crate) fn take_sized<'a>(input: &mut &'a [u8]) -> Result<&'a [u8], Malformed> {
    let length = usize::try_from(u64::take(input)?).unwrap_or(usize::MAX);
    input.split_off(..length).ok_or(Malformed("a length reaches past the end of what holds it"))
}

impl Field for u64 {
    #[inline]
    fn put(&self, out: &mut Vec<u8>) {
        if *self < 0x80 && out.len() < out.capacity() {
            out.push(*self as u8)
        } else {
            put_varint(out, *self)
        }
    }

    #[inline]
    fn take(input: &mut &[u8]) -> Result<Self, Malformed> {
        if let [byte @ ..0x80, ref rest @ ..] = **input {
            *input = rest;
            return Ok(byte as u64);
        }
        take_varint(input)
    }
}

impl Field for u32 {
    #[inline]
    fn put(&self, out: &mut Vec<u8>) {
        u64::from(*self).put(out);
    }

    #[inline]
    fn take(input: &mut &[u8]) -> Result<Self, Malformed> {
        u64::take(input)?.try_into().map_err(|_| Malformed("a 32-bit field holds a larger number"))
    }
}

impl Field for bool {
    #[inline]
    fn put(&self, out: &mut Vec<u8>) {
        u64::from(*self).put(out);
    }

    fn take(input: &mut &[u8]) -> Result<Self, Malformed> {
        match u64::take(input)? {
            0 => Ok(false),
            1 => Ok(true),
            _ => Err(Malformed("a flag is neither 0 nor 1")),
        }
    }
}

impl<T: Field> Field for Option<T> {
    #[inline]
    fn put(&self, out: &mut Vec<u8>) {
        self.is_some().put(out);
        if let Some(value) = self {
            value.put(out);
        }
    }

    #[inline]
    fn take(input: &mut &[u8]) -> Result<Self, Malformed> {
        bool::take(input)?.then(|| T::take(input)).transpose()
    }
}

impl<T: Field> Field for Vec<T> {
    #[inline]
    fn put(&self, out: &mut Vec<u8>) {
        (self.len() as u64).put(out);
        self.iter().for_each(|item| item.put(out));
    }

    fn take(input: &mut &[u8]) -> Result<Self, Malformed> {
        // The count is not trusted with an allocation: a false one runs out of input first.
        (0..u64::take(input)?).map(|_| T::take(input)).collect()
    }
}

impl<T: Field> Field for [T; 3] {
    #[inline]
    fn put(&self, out: &mut Vec<u8>) {
        self.iter().for_each(|item| item.put(out));
    }

    #[inline(always)]
    fn take(input: &mut &[u8]) -> Result<Self, Malformed> {
        Ok([T::take(input)?, T::take(input)?, T::take(input)?])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_number_of_any_width_takes_the_fewest_bytes_and_reads_back() {
        let patterns = [u64::MAX, 1 << 63, 0xa5c3_9617_e84b_d27f];
        for value in patterns.into_iter().flat_map(|pattern| (0..64).map(move |shift| pattern >> shift)) {
            for mut out in [Vec::new(), Vec::with_capacity(16)] {
                value.put(&mut out);
                assert_eq!(out.len(), value.ilog2() as usize / 7 + 1);
                assert_eq!(u64::take(&mut &out[..]), Ok(value));
                out.extend([0x7f, 0xff].repeat(4));
                let mut input = &out[..];
                assert_eq!((u64::take(&mut input), input.len()), (Ok(value), 8));
            }
        }
    }
}
