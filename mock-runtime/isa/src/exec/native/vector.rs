//! The code of vector arithmetic. It evaluates an opcode's formula for one quarter of the lanes after another.

use super::assembler::{Flags, Integer, OnMasks, Place, RAX, Size, Wide};
use super::builder::{Builder, FREE_MASKS, RESULTS, TEMPORARIES, scalar};
use super::effects::is_unused;
use super::formulas::{self, Bit, Formula, Value};
use crate::decode::{
    BitField, DataType, Destination, Instruction, Operand, Operation, ScalarOperand, Sgpr, Source,
    UnusedBits, VectorAlu, VectorOpcode,
};
use crate::exec::registers::Register;
use crate::exec::vector::needs_modifiers;

/// Translates the first of the instructions that are left of a block, or the first two, and tells how many.
/// `None`, with nothing done, if the first is left to its steps. `operations` are its one, or the halves of a packed one.
#[inline(never)]
pub(super) fn translate(
    left: &[Instruction],
    operations: &[VectorAlu],
    builder: &mut Builder,
) -> Option<usize> {
    let (first, last) = (&operations[0], &operations[operations.len() - 1]);
    let comparison = formulas::of_comparison(first.opcode, first.relations);
    let formula = comparison.as_ref().or_else(|| formulas::of(first.opcode))?;
    if !is_plain(first, builder)
        || !is_plain(last, builder)
        || (operations.len() == 2 && reads_result_of(last, first))
    {
        return None;
    }
    builder.catch_up();
    if let Some(high) = high_addition(first, left).filter(|high| is_plain(high, builder)) {
        let (mut both, Operands { sources: [a, b, ..], destinations: [register, _], .. }) =
            (Operands::of(first), Operands::of(high));
        (both.sources[2], both.sources[3], both.destinations[1]) = (a, b, register);
        translate_integers(&both, &formulas::ADD_64, &left[2..], builder);
        return Some(2);
    }
    for operation in operations {
        match operation.destination {
            Some(destination @ Destination { data_type: DataType::F16 | DataType::F32, .. }) => {
                let alone = Instruction { operation: Operation::Vector(*operation), ..left[0] };
                translate_floats(&alone, &Operands::of(operation), &destination, formula, builder);
            }
            _ => translate_integers(&Operands::of(operation), formula, &left[1..], builder),
        }
    }
    Some(1)
}

/// Whether it has no modifiers but `abs`, `neg` and selections of bits, and those only on operands of up to a word.
#[inline(never)]
fn is_plain(operation: &VectorAlu, builder: &Builder) -> bool {
    let (mut bare, mode) = (*operation, builder.options.mode);
    let mut is_plain = matches!(operation.mask_source, None | Some(ScalarOperand::Register(_)));
    for source in &mut bare.sources {
        let Some(source) = source else { break };
        is_plain &= matches!(
            source.operand,
            Operand::Vector(_) | Operand::Scalar(ScalarOperand::Register(_) | ScalarOperand::Constant(_))
        );
        if source.data_type.bits() <= 32 {
            (source.is_absolute, source.is_negated, source.is_widened, source.bits) =
                (false, false, false, BitField::WHOLE);
        }
    }
    if let Some(destination @ Destination { data_type: DataType::F16, .. }) = &mut bare.destination {
        is_plain &= destination.bits.width >= 16
            && destination.unused != UnusedBits::SignExtend
            && !mode.saturates_narrow_results();
        destination.bits = BitField::WHOLE;
    }
    is_plain && !needs_modifiers(&bare, mode)
}

/// Whether one operation reads bits that another writes.
#[inline(never)]
fn reads_result_of(reader: &VectorAlu, writer: &VectorAlu) -> bool {
    let Some(written) = writer.destination else { return false };
    let end =
        if written.unused == UnusedBits::Preserve { written.bits.first + written.bits.width } else { 32 };
    Operands::of(reader).reads(written.register.into(), end)
}

/// The second of the instructions that are left, if it makes an addition of 64 bits with the first, which is `low`.
#[inline(never)]
pub(super) fn high_addition<'a>(low: &VectorAlu, left: &'a [Instruction]) -> Option<&'a VectorAlu> {
    match &left.get(1)?.operation {
        Operation::Vector(high) if takes_carry_of(high, low) => Some(high),
        _ => None,
    }
}

/// Whether two additions make one of 64 bits, whose first carry nothing else sees.
fn takes_carry_of(high: &VectorAlu, low: &VectorAlu) -> bool {
    (low.opcode, high.opcode) == (VectorOpcode::v_add_co_u32, VectorOpcode::v_addc_co_u32)
        && low.mask_destination.is_some_and(|carry| {
            let is_part = |source: &Option<Source>| {
                matches!(source, Some(Source { operand: Operand::Scalar(ScalarOperand::Register(it)), .. })
                    if it.number().wrapping_sub(carry.number()) < 2)
            };
            (high.mask_source, high.mask_destination) == (Some(ScalarOperand::Register(carry)), Some(carry))
                && carry.number() <= Sgpr::VCC.number()
                && !(is_part(&high.sources[0]) || is_part(&high.sources[1]))
        })
        && !reads_result_of(high, low)
}

/// What a formula works on.
struct Operands {
    sources: [Option<Source>; 4],
    mask_source: Option<ScalarOperand>,
    /// For the low and the high word.
    destinations: [Register; 2],
    mask_destination: Sgpr,
}

impl Operands {
    #[inline(never)]
    fn of(operation: &VectorAlu) -> Self {
        let ([a, b, c], low) =
            (operation.sources, operation.destination.map_or(Register::V0, |it| it.register.into()));
        let mask_destination = operation.mask_destination.unwrap_or(Sgpr::VCC);
        Self {
            sources: [a, b, c, None],
            mask_source: operation.mask_source,
            destinations: [low, low.after(1)],
            mask_destination,
        }
    }

    /// Makes sure that the code can reach the lanes of each source.
    fn prepare(&self, builder: &mut Builder) {
        builder.store_linear_if(&|it| it.value.stride != 0 && self.reads(it.register, 32));
    }

    /// Whether a source has any of a register's bits below `end`.
    #[inline(never)]
    fn reads(&self, register: Register, end: u8) -> bool {
        self.sources.iter().any(|source| {
            let Some(Source { operand: Operand::Vector(first), is_high_word, data_type, bits, .. }) = *source
            else {
                return false;
            };
            let first = Register::from(first).after(is_high_word.into());
            bits.first < end && (first == register || (data_type.bits() == 64 && first.after(1) == register))
        })
    }
}

/// Nothing is written until all quarters are known to have no NaN. The steps choose which NaN a result is.
fn translate_floats(
    instruction: &Instruction,
    operands: &Operands,
    destination: &Destination,
    formula: &Formula,
    builder: &mut Builder,
) {
    const IS_NAN: Wide = Wide::COMPARE_FLOATS.with(3);
    let (mut detour, [_, even, odd], register) =
        (builder.detour(instruction), FREE_MASKS, operands.destinations[0]);
    let keeps_half = destination.bits != BitField::WHOLE && destination.unused == UnusedBits::Preserve;
    operands.prepare(builder);
    let old = builder.hold(register, keeps_half || operands.reads(register, 32));
    builder.load_exec();
    for quarter in 0..builder.quarters {
        let result = RESULTS + quarter;
        let value = Quarter { builder, operands, quarter, first_source: None }.value(
            formula.words[0],
            result,
            TEMPORARIES,
        );
        builder.assign(0, result, value);
        let (mask, is_last) = (if quarter % 2 == 0 { even } else { odd }, quarter + 1 == builder.quarters);
        let (active, code, value) = (builder.active(quarter), &mut builder.code, Place::Register(result));
        code.wide(IS_NAN, active, mask, result, value);
        if destination.data_type == DataType::F16 {
            code.wide(Wide::PACK_AS_HALVES, 0, result, 0, value);
            code.wide(Wide::UNPACK, 0, result, 0, value);
        }
        if destination.bits.first != 0 {
            code.wide(Wide::SHIFT_LEFT, 0, result, result, Place::Constant(16));
        }
        if keeps_half {
            const ADD_BITS: Wide = Wide::TRUTH_TABLE.with(0xf0 | (0xcc & 0xaa));
            code.wide(
                ADD_BITS,
                0,
                result,
                old + quarter,
                Place::Constant(!(0xffff << destination.bits.first)),
            );
        }
        if quarter % 2 == 1 || is_last {
            code.on_masks(OnMasks::TEST_16, even, 0, Place::Register(mask));
            builder.detour_if(Flags::NotEqual, &mut detour);
        }
    }
    builder.commit(register);
    if formula.bit.is_some() {
        builder.code.set(RAX, 0);
        builder.set_scalar(operands.mask_destination, Size::Pair);
    }
    builder.rejoin(detour);
}

#[inline(never)]
fn translate_integers(
    operands: &Operands,
    formula: &Formula,
    following: &[Instruction],
    builder: &mut Builder,
) {
    let ([_, low_bits, high_bits], mut firsts, words) = (FREE_MASKS, [0; 2], formula.words.len());
    operands.prepare(builder);
    for (first, &register) in firsts.iter_mut().zip(&operands.destinations[..words]) {
        *first = builder.hold(register, operands.reads(register, 32));
        builder.load_exec();
    }
    let bit = formula.bit.as_ref().filter(|_| !is_unused(operands.mask_destination, following));
    // A comparison needs few registers, so one can keep a scalar source for all quarters.
    let mut first_source = None;
    if words == 0
        && bit.is_some()
        && matches!(operands.sources[0], Some(Source { operand: Operand::Scalar(_), .. }))
    {
        let value = Quarter { builder, operands, quarter: 0, first_source }.source(0, 0, RESULTS);
        first_source = Some(builder.in_register(value, RESULTS));
    }
    for quarter in 0..builder.quarters {
        let (mut this, mut results) = (
            Quarter { builder, operands, quarter, first_source },
            [Place::Register(RESULTS), Place::Register(RESULTS + 1)],
        );
        for (word, value) in (0..).zip(formula.words) {
            // No result is written while a source may still be needed. So only a lone one can come straight from its source.
            match this.value(value, RESULTS + word, RESULTS + 2) {
                value if words == 1 && bit.is_none() => results[0] = value,
                value => this.builder.assign(0, RESULTS + word, value),
            }
        }
        if let Some(bit) = bit {
            let half = if quarter < 2 { low_bits } else { high_bits };
            this.bit(bit, if quarter % 2 == 0 { half } else { 0 }, RESULTS + 2);
            if quarter % 2 == 1 {
                builder.code.on_masks(OnMasks::JOIN_16, half, 0, Place::Register(half));
            }
        }
        for word in 0..words {
            builder.assign(builder.active(quarter), firsts[word] + quarter, results[word]);
        }
    }
    if bit.is_some() {
        if builder.quarters > 2 {
            builder.code.on_masks(OnMasks::JOIN_32, low_bits, high_bits, Place::Register(low_bits));
        }
        builder.code.on_masks(OnMasks::TO_GENERAL, RAX.0, 0, Place::Register(low_bits));
        builder.code.integer(Integer::AND, Size::Pair, RAX, scalar(Sgpr::EXEC, 0));
        builder.set_scalar(operands.mask_destination, Size::Pair);
    }
}

/// Evaluates formulas for a quarter of the lanes. It may use the host's registers from `spare` to the last temporary.
struct Quarter<'a> {
    builder: &'a mut Builder,
    operands: &'a Operands,
    quarter: u8,
    /// The host's register that already has the first source.
    first_source: Option<u8>,
}

impl Quarter<'_> {
    /// Gives the value's place, which is `target` if it had to be computed.
    #[inline(never)]
    fn value(&mut self, value: &Value, target: u8, spare: u8) -> Place {
        assert!(target < TEMPORARIES + 4, "a formula is too deep");
        match *value {
            Value::Source(0) if let Some(register) = self.first_source => return Place::Register(register),
            Value::Source(position) => return self.source(position, 0, target),
            Value::HighWord(position) => return self.source(position, 1, target),
            Value::Result(word) => return Place::Register(RESULTS + word),
            Value::Constant(word) => return Place::Constant(word),
            Value::Unary(opcode, a) => {
                let a = self.value(a, target, spare);
                self.builder.code.wide(opcode, 0, target, 0, a);
            }
            Value::Binary(opcode, a, b) => {
                let a = self.value(a, target, spare);
                let b = self.value(b, spare, spare + 1);
                if let Some(known) = folded(opcode, a, b) {
                    // The caller may use `spare` for something else.
                    return if known == Place::Register(spare) { self.moved(known, target) } else { known };
                }
                let b = if opcode.needs_register() { self.moved(b, spare) } else { b };
                self.apply(opcode, target, a, b);
            }
            Value::Ternary(opcode, a, b, c) => {
                let a = self.value(a, target, spare);
                self.moved(a, target);
                let (b, c) = self.two(b, c, spare, spare + 1);
                let c = if opcode.needs_register() { self.moved(c, spare + 1) } else { c };
                self.builder.code.wide(opcode, 0, target, b, c);
            }
            Value::Carried(opcode, value, bit) => {
                let value = self.value(value, target, spare);
                self.moved(value, target);
                self.bit(bit, FREE_MASKS[0], spare);
                self.builder.code.wide(opcode, FREE_MASKS[0], target, target, Place::Constant(1));
            }
            Value::Select(bit, set, clear) => {
                // Neither value has a bit of its own.
                self.bit(bit, FREE_MASKS[0], spare);
                let (clear, set) = self.two(clear, set, target, spare);
                self.builder.code.wide(Wide::BLEND, FREE_MASKS[0], target, clear, set);
            }
        }
        Place::Register(target)
    }

    /// An opcode's two sources, of which the first must be in a register.
    #[inline(never)]
    fn two(&mut self, a: &Value, b: &Value, target: u8, spare: u8) -> (u8, Place) {
        let a = self.value(a, target, spare);
        (self.builder.in_register(a, target), self.value(b, spare, spare + 1))
    }

    fn moved(&mut self, value: Place, target: u8) -> Place {
        self.builder.assign(0, target, value);
        Place::Register(target)
    }

    #[inline(never)]
    fn apply(&mut self, opcode: Wide, target: u8, a: Place, b: Place) -> Place {
        let a = self.builder.in_register(a, target);
        self.builder.code.wide(opcode, 0, target, a, b);
        Place::Register(target)
    }

    #[inline(never)]
    fn bit(&mut self, bit: &Bit, mask: u8, spare: u8) {
        match *bit {
            Bit::MaskSource => {
                let Some(ScalarOperand::Register(source)) = self.operands.mask_source else {
                    unreachable!("it is plain")
                };
                self.builder.code.on_masks(OnMasks::LOAD_16, mask, 0, scalar(source, 2 * self.quarter));
            }
            Bit::Compare(opcode, a, b) => {
                let (a, b) = self.two(a, b, spare, spare + 1);
                self.builder.code.wide(opcode, 0, mask, a, b);
            }
            Bit::Sign(value) => {
                let value = self.value(value, spare, spare + 1);
                let register = self.builder.in_register(value, spare);
                self.builder.code.wide(Wide::SIGNS, 0, mask, 0, Place::Register(register));
            }
            Bit::Never => unreachable!("it needs no code"),
        }
    }

    /// A word of a source, with its modifiers.
    #[inline(never)]
    fn source(&mut self, position: usize, word: u8, target: u8) -> Place {
        let Some(source) = self.operands.sources[position] else {
            unreachable!("a formula has its opcode's sources")
        };
        let word = word + u8::from(source.is_high_word);
        let mut value = match source.operand {
            Operand::Vector(register) => {
                self.builder.vector(Register::from(register).after(word.into()), self.quarter)
            }
            Operand::Scalar(ScalarOperand::Register(register)) => scalar(register, 4 * word).broadcast(),
            Operand::Scalar(ScalarOperand::Constant(value)) => Place::Constant((value >> (32 * word)) as u32),
            Operand::Scalar(_) => unreachable!("it is plain"),
        };
        let BitField { first, width } = source.bits;
        let (is_half, sign) =
            if source.data_type == DataType::F16 { (true, 1 << 15) } else { (false, 1 << 31) };
        let down = if source.extends_sign { Wide::SHIFT_RIGHT_SIGNED } else { Wide::SHIFT_RIGHT };
        for (is_wanted, opcode, word) in [
            (first + width < 32, Wide::SHIFT_LEFT, u32::from(32 - first - width)),
            (width < 32, down, u32::from(32 - width)),
            (source.is_absolute, Wide::AND, !sign),
            (source.is_negated, Wide::XOR, sign),
        ] {
            if is_wanted {
                value = self.apply(opcode, target, value, Place::Constant(word));
            }
        }
        if is_half {
            let bits = self.builder.in_register(value, target);
            value = Place::Register(target);
            self.builder.code.wide(Wide::PACK_LOW_HALVES, 0, bits, 0, value);
            self.builder.code.wide(Wide::UNPACK_AS_SINGLES, 0, target, 0, value);
        }
        value
    }
}

/// A result that needs no code. Most shift counts are constants, so this leaves little of the formulas with shifts.
fn folded(opcode: Wide, a: Place, b: Place) -> Option<Place> {
    use Place::Constant;
    Some(match (opcode, a, b) {
        (Wide::AND, Constant(a), Constant(b)) => Constant(a & b),
        (Wide::SUBTRACT, Constant(a), Constant(b)) => Constant(a.wrapping_sub(b)),
        (Wide::SHIFT_LEFT | Wide::SHIFT_RIGHT, _, Constant(32..)) => Constant(0),
        (Wide::SHIFT_LEFT, Constant(a), Constant(count)) => Constant(a << count),
        (Wide::SHIFT_LEFT | Wide::SHIFT_RIGHT | Wide::OR | Wide::ADD, same, Constant(0)) => same,
        _ => return None,
    })
}
