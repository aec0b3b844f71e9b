//! Atomic operations for a whole wavefront, whose bounds have been checked at once.
//!
//! No host has vector instructions that are atomic, so the aim is to need few of its atomic ones. LDS and the stack need
//! none, since one thread runs a workgroup. In global memory, neighbouring lanes with one address share one.

use super::atomic::new_value;
use crate::decode::{AtomicOperation, Transfer};
use crate::exec::access::AddressSpace;
use crate::exec::bits::join;
use crate::exec::memory::Scattered;
use crate::exec::registers::{Register, VectorFile};
use crate::exec::simd::{Portable, Vectors};
use crate::lanes::{ALL_LANES, LANES, Lanes, lanes_of};

/// Tells whether memory has changed. Does nothing, and returns `None`, if an address is misaligned.
#[inline(never)]
pub(super) fn run(
    transfer: Transfer,
    space: AddressSpace,
    scattered: &Scattered<'_>,
    vectors: &mut VectorFile,
) -> Option<bool> {
    let Transfer::Atomic { operation, words, operands, destination } = transfer else { return None };
    let first = scattered.first_if_aligned()?;
    let (a, b) = (vectors.pair(operands[0].into()), vectors.pair(operands[1].into()));
    let (mut olds, active) = ([[0; LANES]; 2], scattered.active());
    let mut update = Update { scattered, is_shared: space == AddressSpace::Global, olds: &mut olds };
    let has_changed = match (operation, words) {
        (AtomicOperation::Add, 1)
            if destination.is_none() && active == ALL_LANES && scattered.is_one_place() =>
        {
            let (sum, any) = a[0].iter().fold((0_u32, 0), |(sum, any), &it| (sum.wrapping_add(it), any | it));
            first.add_to_word(sum);
            any != 0
        }
        (AtomicOperation::Add, 1) if update.is_shared => {
            scattered.each(|lane, bytes| olds[0][lane] = bytes.add_to_word(a[0][lane]));
            lanes_of(active).any(|lane| a[0][lane] != 0)
        }
        (AtomicOperation::Add, 1) => update.words(|old, lane| old.wrapping_add(a[0][lane])),
        (AtomicOperation::FloatAdd, 1) => update.words(|old, lane| {
            let sum = f32::from_bits(old) + f32::from_bits(a[0][lane]);
            // Which NaN a sum is depends on the order of the operands, so one copy of the code gives them all.
            if sum.is_nan() {
                new_value(operation, 1, old.into(), [a[0][lane].into(), 0]) as u32
            } else {
                sum.to_bits()
            }
        }),
        _ => update.atomically(|old, lane| {
            new_value(operation, words, old, [join(a[0][lane], a[1][lane]), join(b[0][lane], b[1][lane])])
        }),
    };
    if let Some(first) = destination.map(Register::from) {
        for index in 0..words {
            Portable.merge(vectors.get_mut(first.after(index)), &olds[index as usize], active);
        }
    }
    Some(has_changed)
}

/// Its methods take the new value for an old one and a lane, and tell whether any differed.
struct Update<'a> {
    scattered: &'a Scattered<'a>,
    /// Whether other threads can reach the memory.
    is_shared: bool,
    /// The value that each lane found.
    olds: &'a mut [Lanes; 2],
}

impl Update<'_> {
    #[inline(always)]
    fn words(&mut self, new: impl Fn(u32, usize) -> u32) -> bool {
        if self.is_shared {
            return self.atomically(|old, lane| new(old as u32, lane).into());
        }
        let mut changes = 0;
        self.scattered.each(|lane, bytes| {
            let old = bytes.word(0);
            let new = new(old, lane);
            bytes.write(0, new.to_le_bytes());
            (self.olds[0][lane], changes) = (old, changes | old ^ new);
        });
        changes != 0
    }

    #[inline(always)]
    fn atomically(&mut self, new: impl Fn(u64, usize) -> u64) -> bool {
        let mut has_changed = false;
        self.scattered.each_place(|lanes, bytes| {
            let mut changes = 0;
            bytes.update(|mut value| {
                changes = 0;
                for lane in lanes_of(lanes) {
                    (self.olds[0][lane], self.olds[1][lane]) = (value as u32, (value >> 32) as u32);
                    let old = value;
                    value = new(old, lane);
                    changes |= old ^ value;
                }
                value
            });
            has_changed |= changes != 0;
        });
        has_changed
    }
}
