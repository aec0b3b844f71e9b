//! How single values are laid out in a record: varints, options, lists and length prefixes.

/// Bytes that passed their checksum and still are no valid record.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Malformed(pub(crate) &'static str);

/// The most bytes that a 64-bit varint takes.
pub(crate) const MAX_VARINT: usize = 10;

/// A value that can be a field of a record. Every value takes at least one byte.
pub(crate) trait Field: Sized {
    fn put(&self, out: &mut Vec<u8>);
    fn take(input: &mut &[u8]) -> Result<Self, Malformed>;
}

/// Writes `value` at `out[at..]` and returns the position after it.
#[inline(always)]
pub(crate) fn put_varint_at(out: &mut [u8], mut at: usize, mut value: u64) -> usize {
    while value >= 0x80 {
        out[at] = value as u8 | 0x80;
        value >>= 7;
        at += 1;
    }
    out[at] = value as u8;
    at + 1
}

/// The step from `base` to `value`, folded so that a small step either way is a small number.
#[inline(always)]
pub(crate) fn delta(base: u64, value: u64) -> u64 {
    let step = value.wrapping_sub(base) as i64;
    ((step << 1) ^ (step >> 63)) as u64
}

/// Reads a [`delta`] and applies it to `base`.
pub(crate) fn take_delta(input: &mut &[u8], base: u64) -> Result<u64, Malformed> {
    let folded = u64::take(input)?;
    Ok(base.wrapping_add((folded >> 1) ^ (folded & 1).wrapping_neg()))
}

/// Writes the length of what `body` appends, and then that.
pub(crate) fn put_sized(out: &mut Vec<u8>, body: impl FnOnce(&mut Vec<u8>)) {
    let prefix_at = out.len();
    out.push(0);
    body(out);
    let mut prefix = [0; MAX_VARINT];
    let width = put_varint_at(&mut prefix, 0, (out.len() - prefix_at - 1) as u64);
    if width == 1 {
        out[prefix_at] = prefix[0];
    } else {
        out.splice(prefix_at..=prefix_at, prefix[..width].iter().copied());
    }
}

/// Reads a length and that many bytes.
pub(crate) fn take_sized<'a>(input: &mut &'a [u8]) -> Result<&'a [u8], Malformed> {
    let length = usize::try_from(u64::take(input)?).unwrap_or(usize::MAX);
    input.split_off(..length).ok_or(Malformed("a length reaches past the end of what holds it"))
}

impl Field for u64 {
    fn put(&self, out: &mut Vec<u8>) {
        let mut bytes = [0; MAX_VARINT];
        let width = put_varint_at(&mut bytes, 0, *self);
        out.extend_from_slice(&bytes[..width]);
    }

    #[inline]
    fn take(input: &mut &[u8]) -> Result<Self, Malformed> {
        let mut value = 0;
        for shift in (0..u64::BITS).step_by(7) {
            let byte = *input.split_off_first().ok_or(Malformed("a record ends inside a field"))?;
            if shift == 63 && byte > 1 {
                break;
            }
            value |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Ok(value);
            }
        }
        Err(Malformed("a number has more than 64 bits"))
    }
}

impl Field for u32 {
    fn put(&self, out: &mut Vec<u8>) {
        u64::from(*self).put(out);
    }

    fn take(input: &mut &[u8]) -> Result<Self, Malformed> {
        u64::take(input)?.try_into().map_err(|_| Malformed("a 32-bit field holds a larger number"))
    }
}

impl Field for bool {
    fn put(&self, out: &mut Vec<u8>) {
        out.push(u8::from(*self));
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
    fn put(&self, out: &mut Vec<u8>) {
        self.is_some().put(out);
        if let Some(value) = self {
            value.put(out);
        }
    }

    fn take(input: &mut &[u8]) -> Result<Self, Malformed> {
        bool::take(input)?.then(|| T::take(input)).transpose()
    }
}

impl<T: Field> Field for Vec<T> {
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
    fn put(&self, out: &mut Vec<u8>) {
        self.iter().for_each(|item| item.put(out));
    }

    fn take(input: &mut &[u8]) -> Result<Self, Malformed> {
        Ok([T::take(input)?, T::take(input)?, T::take(input)?])
    }
}
