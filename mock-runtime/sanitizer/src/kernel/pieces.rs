//! Divides the access of a wavefront by lines.

use hsalab_isa::{LANES, MemoryAccess};

use crate::byte_mask::{ByteMask, LINE, lines_of};
use crate::line::LaneMap;

/// So many lanes are compared at once.
const STEP: usize = 8;

/// The part of an access that lies in one line. A line may have several.
#[derive(Clone, Copy)]
pub(super) struct Piece {
    /// The line's first address.
    pub(super) line: u64,
    pub(super) bytes: ByteMask,
    pub(super) lanes: LaneMap,
}

/// Replaces `pieces` by those of an access. Most have a few runs of lanes whose addresses are equally far apart.
#[inline]
pub(super) fn split(access: &MemoryAccess<'_>, pieces: &mut Vec<Piece>) {
    pieces.clear();
    let (addresses, bytes, mut left) = (access.all_addresses(), u64::from(access.bytes), access.lanes);
    while left != 0 {
        let first = left.trailing_zeros() as usize;
        let active = (left >> first).trailing_ones() as usize;
        let (start, run) = (addresses[first], &addresses[first..first + active]);
        let stride = run.get(1).map_or(0, |second| second.wrapping_sub(start));
        // Lanes that go backwards through an array without gaps are taken as one run too.
        if stride == bytes.wrapping_neg() {
            let count = run_length(run, stride);
            left &= u64::MAX.checked_shl((first + count) as u32).unwrap_or(0);
            let last_of_lane_0 = start.wrapping_add((first as u64 + 1) * bytes - 1);
            pieces.extend(lines_of(run[count - 1]..start.saturating_add(bytes)).map(|(line, mask)| {
                let lanes =
                    LaneMap::Reversed { end: last_of_lane_0.wrapping_sub(line) as i16, stride: bytes as u8 };
                Piece { line, bytes: mask, lanes }
            }));
            continue;
        }
        let count = if stride == 0 || (bytes..LINE).contains(&stride) { run_length(run, stride) } else { 1 };
        left &= u64::MAX.checked_shl((first + count) as u32).unwrap_or(0);
        let mut push = |start: u64, size: u64| {
            for (line, bytes) in lines_of(start..start.saturating_add(size)) {
                let lanes = if stride == 0 || count == 1 {
                    LaneMap::One(first as u8)
                } else {
                    let origin = addresses[first].wrapping_sub(line).wrapping_sub(first as u64 * stride);
                    LaneMap::Strided { origin: origin as i16, stride: stride as u8 }
                };
                match pieces.last_mut() {
                    // Where lanes share bytes, any of them will do.
                    Some(last) if last.line == line && last.bytes == bytes => {}
                    Some(last) if last.line == line && (last.lanes == lanes || count == 1) => {
                        (last.bytes, last.lanes) = (last.bytes | bytes, last.lanes.merged(lanes));
                    }
                    _ => pieces.push(Piece { line, bytes, lanes }),
                }
            }
        };
        if stride <= bytes || count == 1 {
            push(start, bytes.wrapping_add(stride.wrapping_mul(count as u64 - 1)));
        } else {
            run[..count].iter().for_each(|&address| push(address, bytes));
        }
    }
}

/// How many of the addresses, from the first on, are `stride` apart.
#[inline(always)]
fn run_length(addresses: &[u64], stride: u64) -> usize {
    let (mut count, length) = (1, addresses.len().min(LANES));
    while let Some(window) = addresses[count - 1..].first_chunk::<{ STEP + 1 }>()
        && (0..STEP).fold(0, |all, lane| all | (window[lane + 1].wrapping_sub(window[lane]) ^ stride)) == 0
    {
        count += STEP;
    }
    while count < length && addresses[count].wrapping_sub(addresses[count - 1]) == stride {
        count += 1;
    }
    count
}
