//! One dispatch's arguments, by name.

use super::metadata::Parameters;

pub(super) struct Arguments<'a> {
    pub(super) parameters: &'a Parameters,
    pub(super) bytes: &'a [u8],
    /// The number of work-items along x.
    pub(super) grid_width: u64,
}

impl Arguments<'_> {
    /// An unsigned integer or a pointer.
    pub(super) fn number(&self, name: &str) -> Option<u64> {
        self.vector(name).map(|[number]| number)
    }

    /// A vector of unsigned integers, such as a `ulong4`.
    pub(super) fn vector<const N: usize>(&self, name: &str) -> Option<[u64; N]> {
        let bytes = self.bytes.get(self.parameters.place(name)?)?;
        let width = bytes.len() / N;
        let element = |index| {
            let little_endian = bytes[index * width..][..width].iter().rev();
            little_endian.fold(0, |number, &byte| number << u8::BITS | u64::from(byte))
        };
        (1..=size_of::<u64>()).contains(&width).then(|| std::array::from_fn(element))
    }
}
