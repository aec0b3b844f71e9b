//! What surrounds a row's computation: fetching operands, modifiers, and writing the active lanes.

use super::dpp::Dpp;
use super::kind::{Inputs, Outputs, Type, Wide, from_half, to_half};
use super::real::Real;
use super::{Semantics, Workspace};
use crate::execute::wave::{EXEC, LANES, Lanes, M0, Mode, Vgpr, Wave, join, lanes_of};
use crate::instruction::scalar::operand::Uniform;

#[derive(Clone, Copy)]
pub(in crate::instruction) struct Lanewise {
    pub(super) semantics: &'static Semantics,
    pub(super) opcode: u16,
    pub(super) sources: [Option<Source>; 3],
    /// Where a [`Bit`](super::kind::Bit) operand comes from.
    pub(super) mask: Uniform,
    pub(super) destination: Destination,
    /// The scalar registers for each lane's flag.
    pub(super) flags: u8,
    pub(super) dpp: Option<Dpp>,
}

#[derive(Clone, Copy)]
pub(super) enum Origin {
    Vector(Vgpr),
    Uniform(Uniform),
}

#[derive(Clone, Copy)]
pub(super) struct Source {
    pub(super) origin: Origin,
    pub(super) read_as: Type,
    pub(super) part: Part,
    pub(super) extends_sign: bool,
    /// The sign bits that "absolute" clears, and that "negate" then flips, in the operand's top word.
    pub(super) clear: u32,
    pub(super) flip: u32,
    /// Whether it is half precision, and the row wants single.
    pub(super) is_widened: bool,
    /// Where its low and its high half come from, if they are rearranged.
    pub(super) halves: Option<[Part; 2]>,
}

/// Some adjacent bits of a register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Part {
    pub(super) first: u32,
    pub(super) bits: u32,
}

impl Part {
    pub(super) const WHOLE: Self = Self { first: 0, bits: 32 };
    pub(super) const LOW: Self = Self { first: 0, bits: 16 };
    pub(super) const HIGH: Self = Self { first: 16, bits: 16 };

    pub(super) fn half(is_high: bool) -> Self {
        if is_high { Self::HIGH } else { Self::LOW }
    }

    fn mask(self) -> u32 {
        u32::MAX >> (32 - self.bits) << self.first
    }
}

/// What becomes of a destination's bits outside the part that is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Rest {
    Zero,
    Sign,
    Kept,
}

#[derive(Clone, Copy)]
pub(super) struct Destination {
    pub(super) register: Vgpr,
    pub(super) part: Part,
    pub(super) rest: Rest,
    /// The output modifier's factor.
    pub(super) scale: Option<f32>,
    pub(super) clamps: bool,
}

impl Lanewise {
    pub(super) fn execute<const N: usize>(
        operations: &[Self; N],
        wave: &mut Wave,
        workspace: &mut Workspace,
    ) {
        let indexed;
        let operations = if wave.mode.0 & Mode::INDEXING == 0 {
            operations
        } else {
            indexed = operations.map(|operation| operation.indexed(wave.scalar(M0)));
            &indexed
        };
        let mut active = 0;
        for (operation, outputs) in operations.iter().zip(&mut workspace.outputs) {
            active = operation.compute(wave, &mut workspace.operands, outputs);
        }
        for (operation, outputs) in operations.iter().zip(&mut workspace.outputs) {
            operation.write(outputs, active, wave);
        }
    }

    #[cold]
    fn indexed(mut self, m0: u32) -> Self {
        let offset = |operand: u32| if m0 >> (12 + operand) & 1 == 1 { m0 & 0xff } else { 0 };
        for (operand, source) in (0..).zip(&mut self.sources) {
            if let Some(Source { origin: Origin::Vector(register), .. }) = source {
                *register = register.after(offset(operand));
            }
        }
        self.destination.register = self.destination.register.after(offset(3));
        self
    }

    /// Gives the lanes that take part.
    fn compute(&self, wave: &Wave, rooms: &mut [Wide; 3], outputs: &mut Outputs) -> u64 {
        let (mut active, mut dpp) = (wave.exec(), self.dpp.as_ref());
        let mut operands = [[&[0; LANES]; 2]; 3];
        for ((operand, source), room) in operands.iter_mut().zip(&self.sources).zip(rooms) {
            let Some(source) = source else { break };
            *operand = source.fetch(wave, room, dpp.take(), &mut active);
        }
        outputs.saturates = self.destination.clamps;
        (self.semantics.compute)(
            &Inputs { operands, mask: self.mask.read(wave), opcode: self.opcode },
            outputs,
        );
        active
    }

    fn write(&self, outputs: &mut Outputs, active: u64, wave: &mut Wave) {
        let Semantics { result, has_flag, form, .. } = *self.semantics;
        if result != Type::Absent {
            self.destination.modify(result, wave.mode, &mut outputs.value);
            self.destination.write(result, &mut outputs.value, active, wave);
        }
        if has_flag {
            let flags = gather(&outputs.flags) & active;
            wave.set_pair(self.flags, flags);
            if form == super::Form::SetsExec {
                wave.set_pair(EXEC, flags);
            }
        }
    }
}

impl Source {
    #[inline(always)]
    fn fetch<'a>(
        &self,
        wave: &'a Wave,
        room: &'a mut Wide,
        dpp: Option<&Dpp>,
        active: &mut u64,
    ) -> [&'a Lanes; 2] {
        let flushes = self.read_as == Type::Single && wave.mode.flushes_single_inputs();
        let is_modified = self.part != Part::WHOLE
            || self.clear | self.flip != 0
            || self.is_widened
            || self.halves.is_some()
            || flushes;
        let words = if self.read_as.bits() == 64 { 2 } else { 1 };
        match (self.origin, dpp) {
            (Origin::Vector(register), None) if !is_modified => {
                return [wave.vector(register), wave.vector(register.after(1))];
            }
            (Origin::Vector(register), _) => {
                for (word, copy) in (0..words).zip(&mut room.0) {
                    match dpp {
                        Some(dpp) => {
                            *active &= dpp.exchange(wave.vector(register.after(word)), wave.exec(), copy)
                        }
                        None => *copy = *wave.vector(register.after(word)),
                    }
                }
            }
            (Origin::Uniform(uniform), _) => {
                let value = uniform.read(wave);
                (0..words).zip(&mut room.0).for_each(|(word, copy)| copy.fill((value >> (32 * word)) as u32));
            }
        }
        if is_modified {
            self.modify(&mut room.0[words as usize - 1], flushes);
        }
        room.0.each_ref()
    }

    fn modify(&self, words: &mut Lanes, flushes: bool) {
        if let Some([low, high]) = self.halves {
            change(words, |word| word >> low.first & 0xffff | word >> high.first << 16);
        }
        let (up, down) = (32 - self.part.first - self.part.bits, 32 - self.part.bits);
        if self.extends_sign {
            change(words, |word| ((word << up) as i32 >> down) as u32 & !self.clear ^ self.flip);
        } else {
            change(words, |word| word << up >> down & !self.clear ^ self.flip);
        }
        if self.is_widened {
            change(words, |word| from_half(word).to_bits());
        } else if flushes {
            change(words, flush);
        }
    }
}

impl Destination {
    fn modify(&self, result: Type, mode: Mode, Wide([low, high]): &mut Wide) {
        if self.scale.is_some() || self.clamps {
            // Only single precision can flush its results, so only it is ever scaled.
            let scale = self.scale.filter(|_| mode.scales_single_results()).unwrap_or(1.0);
            match result {
                Type::Half => change(low, |word| to_half(self.clamp(from_half(word)))),
                Type::Single => change(low, |word| self.clamp(f32::from_bits(word) * scale).to_bits()),
                Type::Double => {
                    for (low, high) in low.iter_mut().zip(high) {
                        let bits = self.clamp(f64::from_bits(join(*low, *high))).to_bits();
                        (*low, *high) = (bits as u32, (bits >> 32) as u32);
                    }
                }
                _ => {}
            }
        }
        if result == Type::Single && mode.flushes_single_results() {
            change(low, flush);
        }
    }

    /// NaN becomes 0.
    fn clamp<T: Real>(&self, value: T) -> T {
        let (zero, one) = (T::rounded(0.0), T::rounded(1.0));
        match value {
            _ if !self.clamps => value,
            _ if value > one => one,
            _ if value > zero => value,
            _ => zero,
        }
    }

    fn write(&self, result: Type, Wide([low, high]): &mut Wide, active: u64, wave: &mut Wave) {
        if self.part != Part::WHOLE {
            let (Part { first, bits }, mask) = (self.part, self.part.mask());
            for (new, &old) in low.iter_mut().zip(wave.vector(self.register)) {
                *new = match self.rest {
                    Rest::Zero => *new << first & mask,
                    Rest::Kept => *new << first & mask | old & !mask,
                    Rest::Sign => (((*new << (32 - bits)) as i32 >> (32 - bits)) << first) as u32,
                };
            }
        }
        merge(wave.vector_mut(self.register), low, active);
        if result.bits() == 64 {
            merge(wave.vector_mut(self.register.after(1)), high, active);
        }
    }
}

#[inline(always)]
fn change(words: &mut Lanes, change: impl Fn(u32) -> u32) {
    words.iter_mut().for_each(|word| *word = change(*word));
}

fn flush(word: u32) -> u32 {
    f32::from_bits(word).flushed().to_bits()
}

#[inline(always)]
fn merge(register: &mut Lanes, new: &Lanes, active: u64) {
    if active == u64::MAX {
        *register = *new;
    } else {
        lanes_of(active).for_each(|lane| register[lane] = new[lane]);
    }
}

/// Makes a bit of each byte. The product adds up eight of them in its top byte.
fn gather(flags: &[u8; LANES]) -> u64 {
    let eight = |bytes: &[u8; 8]| u64::from_le_bytes(*bytes).wrapping_mul(0x0102_0408_1020_4080) >> 56;
    flags.as_chunks().0.iter().rev().fold(0, |mask, bytes| mask << 8 | eight(bytes))
}
