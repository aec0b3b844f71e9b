//! What the arguments of each built-in kernel mean, in each form that it has had.

use super::Operands;
use super::arguments::Arguments;
use super::metadata::Parameters;

pub(super) type Decode = fn(&Arguments) -> Option<Operands>;

/// Older fills have a pointer for each size of element, from 1 byte up. Only one of them is set.
const POINTERS: [&str; 5] = ["bufUChar", "bufUShort", "bufUInt", "bufULong", "bufULong2"];

/// Each kernel's name, the parameters that tell one form of it from the others, and what that form does.
const VARIANTS: &[(&str, &[&str], Decode)] = &[
    // Up to HIP 6.0. Each work-item copies four bytes, and one more takes the remainder.
    ("copyBuffer", &["srcI", "remain"], |it| {
        let words = it.number("size")?.checked_sub(1)?;
        copy(it, ["srcI", "dstI"], product([words, 4])? | it.number("remain")?, None)
    }),
    // HIP 6.1.
    ("copyBuffer", &["srcI", "end_ptr"], |it| copy(it, ["srcI", "dstI"], it.number("size")?, None)),
    ("copyBuffer", &["src", "end_ptr"], |it| copy(it, ["src", "dst"], it.number("size")?, None)),
    ("copyBufferAligned", &["alignment"], |it| {
        copy(it, ["src", "dst"], product([it.number("size")?, it.number("alignment")?])?, None)
    }),
    ("copyBufferRect", &["srcRect"], rectangle),
    ("copyBufferRectAligned", &["srcRect"], rectangle),
    // Up to HIP 6.0.
    ("fillBufferAligned", &["bufUChar", "size"], |it| {
        fill(product([target(it)?.element, it.number("patternSize")?, it.number("size")?])?)
    }),
    // HIP 6.1.
    ("fillBufferAligned", &["bufUChar", "end_ptr"], |it| {
        let Target { address, element } = target(it)?;
        let start = address.checked_add(product([it.number("offset")?, element])?)?;
        fill(it.number("end_ptr")?.checked_sub(start)?)
    }),
    ("fillBufferAligned", &["buf", "end_ptr"], |it| {
        fill(it.number("end_ptr")?.checked_sub(it.number("buf")?)?)
    }),
    // Each work-item that lies within the width writes the pattern once.
    ("fillBufferAligned2D", &["bufUChar", "width"], |it| {
        let pattern = product([target(it)?.element, it.number("patternSize")?])?;
        fill(product([pattern, it.number("width")?.min(it.grid_width), it.number("height")?])?)
    }),
    // After HIP 7.2. Single bytes and then 8-byte words lie at either end of 16-byte tiles.
    ("fillBufferUnAligned", &["counts"], |it| {
        let [head, leading_words, trailing_words, tail] = it.vector("counts")?;
        let words = product([leading_words.checked_add(trailing_words)?, 8])?;
        let tiles = product([it.number("body_tile_count")?, 16])?;
        fill([head, words, tiles, tail].into_iter().try_fold(0, u64::checked_add)?)
    }),
];

/// `job` is the kernel's name without its prefix.
pub(super) fn find(job: &str, parameters: &Parameters) -> Option<Decode> {
    let has_all = |names: &[&str]| names.iter().all(|name| parameters.place(name).is_some());
    VARIANTS.iter().find(|(name, telling, _)| *name == job && has_all(telling)).map(|&(.., decode)| decode)
}

/// The memory that a fill writes, and the bytes in each of its elements.
struct Target {
    address: u64,
    element: u64,
}

fn target(arguments: &Arguments) -> Option<Target> {
    POINTERS.iter().enumerate().find_map(|(index, name)| {
        let address = arguments.number(name).filter(|&address| address != 0)?;
        Some(Target { address, element: 1 << index })
    })
}

fn rectangle(arguments: &Arguments) -> Option<Operands> {
    let [columns, rows, slices, element] = arguments.vector("size")?;
    let extent = [product([columns, element])?, rows, slices];
    let [x, y, z] = extent.map(|length| u32::try_from(length).ok());
    copy(arguments, ["src", "dst"], product(extent)?, x.zip(y).zip(z).map(|((x, y), z)| [x, y, z]))
}

fn copy(arguments: &Arguments, ends: [&str; 2], bytes: u64, rectangle: Option<[u32; 3]>) -> Option<Operands> {
    let [source, destination] = ends.map(|name| arguments.number(name));
    Some(Operands::Copy { source: source?, destination: destination?, bytes, rectangle })
}

fn fill(bytes: u64) -> Option<Operands> {
    Some(Operands::Fill { bytes })
}

fn product(factors: impl IntoIterator<Item = u64>) -> Option<u64> {
    factors.into_iter().try_fold(1, u64::checked_mul)
}

/// The forms of the releases that no suite runs, with the arguments that their sources would pass.
#[cfg(test)]
mod tests {
    use super::*;

    const BUFFER: u64 = 0x7f00_0000_0000;
    const OTHER: u64 = 0x7f00_0100_0000;

    /// Lays out arguments, each a name, a size and a value, and decodes them.
    fn decode(job: &str, arguments: &[(&str, usize, u64)]) -> Option<Operands> {
        let (mut parameters, mut bytes) = (Parameters::default(), Vec::new());
        for &(name, size, value) in arguments {
            parameters.0.push((name.into(), bytes.len()..bytes.len() + size));
            bytes.extend(&value.to_le_bytes()[..size]);
        }
        find(job, &parameters)?(&Arguments { parameters: &parameters, bytes: &bytes, grid_width: 256 })
    }

    #[test]
    fn hip_6_1_counts_a_copy_in_bytes_where_6_0_counts_words() {
        let ends = [("srcI", 8, OTHER), ("dstI", 8, BUFFER), ("srcOrigin", 8, 0), ("dstOrigin", 8, 0)];
        let of_6_0 = [("size", 8, 251), ("remain", 4, 3)];
        let of_6_1 = [("size", 8, 1003), ("remainder", 4, 11), ("end_ptr", 8, BUFFER + 992)];
        for rest in [&of_6_0[..], &of_6_1] {
            let expected =
                Operands::Copy { source: OTHER, destination: BUFFER, bytes: 1003, rectangle: None };
            assert_eq!(decode("copyBuffer", &[&ends, rest].concat()), Some(expected));
        }
    }

    #[test]
    fn a_fill_of_hip_6_1_starts_at_an_offset_in_elements() {
        let pointers = POINTERS.map(|name| (name, 8, if name == "bufULong2" { BUFFER } else { 0 }));
        let rest = [("pattern_size", 4, 1), ("offset", 8, 2), ("end_ptr", 8, BUFFER + 32 + 4096)];
        assert_eq!(decode("fillBufferAligned", &[&pointers[..], &rest].concat()), fill(4096));
    }

    #[test]
    fn an_unaligned_fill_adds_up_its_five_parts() {
        let counts = 3 | 1 << 16 | 1 << 32 | 5 << 48;
        let arguments = [("buf", 8, BUFFER + 5), ("body_tile_count", 8, 10), ("counts", 8, counts)];
        assert_eq!(decode("fillBufferUnAligned", &arguments), fill(3 + 8 + 160 + 8 + 5));
    }

    #[test]
    fn parameters_may_move_but_not_go_missing() {
        let moved = [("new", 4, 1), ("end_ptr", 8, BUFFER + 64), ("buf", 8, BUFFER)];
        assert_eq!(decode("fillBufferAligned", &moved), fill(64));
        assert_eq!(decode("fillBufferAligned", &moved[..2]), None);
        assert_eq!(decode("copyBuffer", &[("src", 8, OTHER), ("end_ptr", 8, BUFFER)]), None);
    }
}
