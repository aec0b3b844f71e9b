//! What a GPU does not promise, chosen by a seed: the order of workgroups and wavefronts, and what fresh memory holds.

/// Workgroups change places only within so many, since kernels may wait for earlier ones to start, as they can on hardware.
const WINDOW: u32 = 64;

/// How much SplitMix64's state grows for each number.
const GOLDEN_GAMMA: u64 = 0x9e37_79b9_7f4a_7c15;

/// The number that SplitMix64 gives next from a state. The standard library's hashers may change between Rust releases.
#[inline]
pub fn split_mix(state: u64) -> u64 {
    let value = state.wrapping_add(GOLDEN_GAMMA);
    let value = (value ^ value >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let value = (value ^ value >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    value ^ value >> 31
}

/// A seed for those choices.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Scramble(pub u64);

impl Scramble {
    /// SplitMix64's numbers, from a start that depends on a workgroup's id.
    fn numbers(self, [x, y, z]: [u32; 3]) -> impl Iterator<Item = u64> {
        let start = self.0 ^ u64::from(x) ^ u64::from(y) << 24 ^ u64::from(z) << 48;
        (0..).map(move |step: u64| split_mix(start.wrapping_add(step.wrapping_mul(GOLDEN_GAMMA))))
    }

    /// The workgroup that starts in the place of another. Each window of a row is turned round by some places, and may be reversed.
    #[cold]
    pub(super) fn workgroup(self, [x, y, z]: [u32; 3], [width, ..]: [u32; 3]) -> [u32; 3] {
        let first = x - x % WINDOW;
        let (size, choice) =
            (WINDOW.min(width - first), self.numbers([first, y, z]).next().unwrap_or_default());
        let place = (x - first + (choice >> 48) as u32) % size;
        [first + if choice & 1 == 1 { size - 1 - place } else { place }, y, z]
    }

    #[cold]
    pub(super) fn shuffle<T>(self, workgroup: [u32; 3], items: &mut [T]) {
        for (last, number) in (1..items.len()).zip(self.numbers(workgroup)) {
            items.swap(last, number as usize % (last + 1));
        }
    }

    /// Fills memory with garbage, which differs from one workgroup to the next.
    #[cold]
    pub fn fill(self, workgroup: [u32; 3], bytes: &mut [u8]) {
        for (bytes, number) in bytes.chunks_mut(8).zip(self.numbers(workgroup)) {
            bytes.copy_from_slice(&number.to_le_bytes()[..bytes.len()]);
        }
    }
}
