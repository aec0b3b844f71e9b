//! What surrounds a row in an instruction with modifiers. Operands are changed on their way into spare registers, and
//! results on their way out of them.

use super::dpp::Dpp;
use super::kind::{Operand, Type, from_half, to_half};
use super::real::Real;
use super::row::{Registers, Slot};
use super::{Form, Semantics};
use crate::Simd;
use crate::execute::Context;
use crate::execute::wave::{EXEC, Lanes, M0, Mode, SPARE, Vgpr, Wave, join};
use crate::instruction::scalar::operand::Uniform;
use crate::instruction::{Executed, Operation};
use crate::simd::{Task, Vectors};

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

impl Task for Lanewise {
    /// Both halves of a packed instruction read before either writes.
    #[inline(always)]
    fn run<V: Vectors>(
        simd: V,
        operation: &Operation,
        wave: &mut Wave,
        context: &mut Context<'_, '_>,
    ) -> Executed {
        let Operation::Lanewise(operations) = operation else { unreachable!() };
        let indexed: Vec<_>;
        let operations = if wave.mode.0 & Mode::INDEXING == 0 {
            &**operations
        } else {
            indexed = operations.iter().map(|operation| operation.indexed(wave.scalar(M0))).collect();
            &indexed
        };
        let (results, mut active) = ([Vgpr::spare(3), Vgpr::spare(4)], wave.exec());
        for (operation, result) in operations.iter().zip(results) {
            let mut registers = operation.registers(result, SPARE);
            let mut dpp = operation.dpp.as_ref();
            for ((position, slot), source) in (0..).zip(&mut registers.operands).zip(&operation.sources) {
                let Some(source) = source else { break };
                *slot = Slot::Register(source.fetch(wave, Vgpr::spare(position), dpp.take(), &mut active));
            }
            let form = if registers.saturates { Simd::PORTABLE } else { context.shared.simd };
            operation.semantics.routine.choose(form).call(&Operation::Row(registers), wave, context)?;
        }
        for (operation, result) in operations.iter().zip(results) {
            operation.write(simd, result, active, wave);
        }
        Ok(())
    }
}

impl Lanewise {
    /// All but the operands.
    #[inline(always)]
    pub(super) fn registers(&self, destination: Vgpr, flags: u8) -> Registers {
        let is_integer = !matches!(self.semantics.result, Type::Half | Type::Single | Type::Double);
        let saturates = self.destination.clamps && is_integer;
        let operands = [Slot::Register(destination); 3];
        Registers { operands, mask: self.mask, destination, flags, opcode: self.opcode, saturates }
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

    #[inline(always)]
    fn write<V: Vectors>(&self, simd: V, from: Vgpr, active: u64, wave: &mut Wave) {
        let Semantics { result, has_flag, form, .. } = *self.semantics;
        if result != Type::Absent {
            let mut value = *wave.vectors.pair(from);
            self.destination.modify(result, wave.mode, &mut value);
            self.destination.write(simd, result, &mut value, active, wave);
        }
        if has_flag {
            let flags = wave.pair(SPARE) & active;
            wave.set_pair(self.flags, flags);
            if form == Form::SetsExec {
                wave.set_pair(EXEC, flags);
            }
        }
    }
}

impl Source {
    #[inline(always)]
    fn flushes(&self, mode: Mode) -> bool {
        self.read_as == Type::Single && mode.flushes_single_inputs()
    }

    #[inline(always)]
    pub(super) fn is_modified(&self, mode: Mode) -> bool {
        self.part != Part::WHOLE
            || self.clear | self.flip != 0
            || self.is_widened
            || self.halves.is_some()
            || self.flushes(mode)
    }

    /// Gives the register that holds the operand as the row wants it: its own, or `spare`. DPP may leave fewer lanes active.
    #[inline(always)]
    fn fetch(&self, wave: &mut Wave, spare: Vgpr, dpp: Option<&Dpp>, active: &mut u64) -> Vgpr {
        let (is_modified, words) = (self.is_modified(wave.mode), self.read_as.bits().div_ceil(32));
        if let (Origin::Vector(register), None, false) = (self.origin, dpp, is_modified) {
            return register;
        }
        for word in 0..words {
            let mut lanes = match self.origin {
                Origin::Vector(register) => *wave.vector(register.after(word)),
                Origin::Uniform(uniform) => [(uniform.read(wave) >> (32 * word)) as u32; _],
            };
            if let Some(dpp) = dpp {
                *active &= dpp.exchange(&{ lanes }, wave.exec(), &mut lanes);
            }
            if is_modified && word + 1 == words {
                self.modify(&mut lanes, self.flushes(wave.mode));
            }
            *wave.vector_mut(spare.after(word)) = lanes;
        }
        spare
    }

    #[inline(always)]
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
    #[inline(always)]
    fn modify(&self, result: Type, mode: Mode, [low, high]: &mut Operand) {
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

    #[inline(always)]
    fn write<V: Vectors>(
        &self,
        simd: V,
        result: Type,
        [low, high]: &mut Operand,
        active: u64,
        wave: &mut Wave,
    ) {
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
        simd.merge(wave.vector_mut(self.register), low, active);
        if result.bits() == 64 {
            simd.merge(wave.vector_mut(self.register.after(1)), high, active);
        }
    }
}

#[inline(always)]
fn change(words: &mut Lanes, change: impl Fn(u32) -> u32) {
    for word in words {
        *word = change(*word);
    }
}

fn flush(word: u32) -> u32 {
    f32::from_bits(word).flushed().to_bits()
}
