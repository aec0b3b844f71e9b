//! Turns each vector encoding's fields into one description of operands and result.

use std::sync::LazyLock;

use super::cross_lane::{self, CrossLane};
use super::dpp::Dpp;
use super::kind::Type;
use super::lanewise::{Destination, Lanewise, Origin, Part, Rest, Source};
use super::{Form, Semantics, Table, VOP1, VOP2, VOP3P};
use super::{compare, convert, division, float, half, integer, packed, small_float};
use crate::execute::wave::{VCC, Vgpr};
use crate::instruction::scalar::operand::{LITERAL, Uniform};
use crate::instruction::{Instruction, Operation, Row, Step, Undecodable, Words};
use crate::simd::Routine;

/// Operand codes: the first vector register, and those that announce a second word.
const VECTOR: u32 = 256;
const SDWA: u32 = 249;
const DPP: u32 = 250;

/// The first opcode that has no short encoding.
const LONG_ONLY: u32 = 0x1c0;

/// The fields that every encoding has, in one form.
struct Fields {
    encoding: &'static str,
    opcode: u32,
    codes: [u32; 3],
    destination: u32,
    literal: Option<u32>,
}

/// VOP1, VOP2 and VOPC.
pub(in crate::instruction) fn decode_short(words: Words) -> Result<Instruction, Undecodable> {
    let (encoding, opcode) = match words.field(25, 6) {
        0x3f => ("VOP1", u32::from(VOP1) + words.field(9, 8)),
        0x3e => ("VOPC", words.field(17, 8)),
        opcode => ("VOP2", u32::from(VOP2) + opcode),
    };
    if opcode >= LONG_ONLY {
        return Err(format!("the VOP1 instruction with opcode {}", words.field(9, 8)));
    }
    let (first, second) = (words.field(0, 9), words.field(9, 8));
    let register = |number, is_scalar: bool| if is_scalar { number } else { VECTOR + number };
    let codes = match first {
        SDWA => [register(words.field(32, 8), words.flag(55)), register(second, words.flag(63)), VCC.into()],
        DPP => [VECTOR + words.field(32, 8), VECTOR + second, VCC.into()],
        _ => [first, VECTOR + second, VCC.into()],
    };
    let fields =
        Fields { encoding, opcode, codes, destination: words.field(17, 8), literal: Some(words.second()) };
    let size = if matches!(first, SDWA | DPP | LITERAL) { 8 } else { 4 };
    if let Some(instruction) = fields.cross_lane(words, size)? {
        return Ok(instruction);
    }
    let row = fields.row(words)?;
    let mut operation = fields.lanewise(row)?;
    match first {
        SDWA => add_sdwa(&mut operation, words)?,
        DPP => {
            operation.dpp = Some(Dpp::decode(words)?);
            operation.sign(0, words.flag(53), words.flag(52));
            operation.sign(1, words.flag(55), words.flag(54));
        }
        _ => {}
    }
    let has_constant = matches!(row.does.form, Form::LiteralFactor | Form::LiteralAddend);
    Ok(finish(row.name, if has_constant { 8 } else { size }, vec![operation], words))
}

/// VOP3 and VOP3P.
pub(in crate::instruction) fn decode_long(words: Words) -> Result<Instruction, Undecodable> {
    let opcode = words.field(16, 10);
    let is_packed = opcode >= VOP3P.into();
    let fields = Fields {
        encoding: if is_packed { "VOP3P" } else { "VOP3" },
        opcode,
        codes: [32, 41, 50].map(|first| words.field(first, 9)),
        destination: words.field(0, 8),
        literal: None,
    };
    if let Some(instruction) = fields.cross_lane(words, 8)? {
        return Ok(instruction);
    }
    let row = fields.row(words)?;
    let mut operation = fields.lanewise(row)?;
    operation.destination.clamps = words.flag(15);
    let operations = if is_packed {
        add_vop3p(operation, &fields, words)?
    } else {
        add_vop3(&mut operation, words);
        vec![operation]
    };
    Ok(finish(row.name, 8, operations, words))
}

/// `operations` are one, or the two halves of a packed instruction.
fn finish(name: &'static str, size: u8, operations: Vec<Lanewise>, words: Words) -> Instruction {
    let direct = Lanewise::direct_steps(&operations, words.mode);
    let general =
        || vec![Step::new(Routine::vectorised::<Lanewise>(), Operation::Lanewise(operations.into()))];
    Instruction::new(name, size, direct.unwrap_or_else(general))
}

impl Fields {
    fn row(&self, words: Words) -> Result<&'static Row<Semantics>, Undecodable> {
        static TABLES: LazyLock<Vec<Table>> = LazyLock::new(|| {
            let others = [division::ROWS, packed::ROWS, small_float::ROWS, &compare::ROWS[..]];
            [integer::ROWS, float::ROWS, half::ROWS, convert::ROWS, &others].concat()
        });
        words.find(self.encoding, &TABLES, self.opcode).map_err(|_| {
            match self.opcode.checked_sub(VOP3P.into()) {
                Some(0x3e..) => "a matrix instruction".into(),
                _ => format!("the {} instruction with VOP3 opcode {}", self.encoding, self.opcode),
            }
        })
    }

    fn origin(&self, code: u32, read_as: Type) -> Result<Origin, Undecodable> {
        Ok(match code {
            VECTOR.. => Origin::Vector(Vgpr::new(code)),
            _ => Origin::Uniform(Uniform::decode(code, read_as.reading(), self.literal)?),
        })
    }

    fn cross_lane(&self, words: Words, size: u8) -> Result<Option<Instruction>, Undecodable> {
        let Ok(row) = words.find(self.encoding, &[cross_lane::ROWS], self.opcode) else { return Ok(None) };
        let sources =
            [self.origin(self.codes[0], Type::Integer32)?, self.origin(self.codes[1], Type::Integer32)?];
        let operation = CrossLane { run: row.does, sources, destination: self.destination };
        Ok(Some(Instruction::new(row.name, size, [operation.into_step()])))
    }

    /// The operation without modifiers.
    fn lanewise(&self, row: &'static Row<Semantics>) -> Result<Lanewise, Undecodable> {
        let (semantics, [first, second, _]) = (&row.does, self.codes);
        let codes = match semantics.form {
            Form::Accumulate => [first, second, VECTOR + self.destination],
            Form::LiteralFactor => [first, LITERAL, second],
            Form::LiteralAddend => [first, second, LITERAL],
            _ => self.codes,
        };
        let (mut sources, mut mask) = ([None; 3], Uniform::Register(VCC));
        for ((source, code), &read_as) in sources.iter_mut().zip(codes).zip(semantics.operands) {
            match read_as {
                Type::Absent => {}
                Type::Mask => mask = Uniform::decode(code, read_as.reading(), None)?,
                _ => *source = Some(Source::plain(self.origin(code, read_as)?, read_as)),
            }
        }
        let mut register = Vgpr::new(self.destination);
        if matches!(semantics.form, Form::ToAccumulator | Form::BetweenAccumulators) {
            register = register.accumulator();
        }
        if matches!(semantics.form, Form::FromAccumulator | Form::BetweenAccumulators) {
            sources[0] = Some(Source::plain(Origin::Vector(Vgpr::new(first).accumulator()), Type::Integer32));
        }
        let destination =
            Destination { register, part: Part::WHOLE, rest: Rest::Zero, scale: None, clamps: false };
        Ok(Lanewise { semantics, opcode: row.opcode, sources, mask, destination, flags: VCC, dpp: None })
    }
}

impl Source {
    fn plain(origin: Origin, read_as: Type) -> Self {
        Self {
            origin,
            read_as,
            part: Part::WHOLE,
            extends_sign: false,
            clear: 0,
            flip: 0,
            is_widened: false,
            halves: None,
        }
    }
}

impl Lanewise {
    fn sign(&mut self, position: usize, is_absolute: bool, is_negated: bool) {
        let Some(source) = &mut self.sources[position] else { return };
        let bit = if source.read_as.bits() == 16 || source.is_widened { 15 } else { 31 };
        (source.clear, source.flip) = (u32::from(is_absolute) << bit, u32::from(is_negated) << bit);
    }

    fn write_half(&mut self, is_high: bool) {
        (self.destination.part, self.destination.rest) = (Part::half(is_high), Rest::Kept);
    }
}

fn scale(code: u32) -> Option<f32> {
    [None, Some(2.0), Some(4.0), Some(0.5)][code as usize]
}

fn add_sdwa(operation: &mut Lanewise, words: Words) -> Result<(), Undecodable> {
    let part = |first| match words.field(first, 3) {
        byte @ 0..=3 => Ok(Part { first: 8 * byte, bits: 8 }),
        word @ 4..=5 => Ok(Part::half(word == 5)),
        6 => Ok(Part::WHOLE),
        _ => Err(Undecodable::from("a reserved SDWA selector")),
    };
    for (position, first) in [48, 56].into_iter().enumerate() {
        operation.sign(position, words.flag(first + 5), words.flag(first + 4));
        if let Some(source) = &mut operation.sources[position] {
            (source.part, source.extends_sign) = (part(first)?, words.flag(first + 3));
        }
    }
    if operation.semantics.result == Type::Absent {
        operation.flags = if words.flag(47) { words.field(40, 7) as u8 } else { VCC };
        return Ok(());
    }
    let rest = [Rest::Zero, Rest::Sign, Rest::Kept, Rest::Zero][words.field(43, 2) as usize];
    let (part, scale, clamps) = (part(40)?, scale(words.field(46, 2)), words.flag(45));
    operation.destination = Destination { part, rest, scale, clamps, ..operation.destination };
    Ok(())
}

fn add_vop3(operation: &mut Lanewise, words: Words) {
    let Semantics { result, has_flag, form, .. } = *operation.semantics;
    // With both a result and a flag, the flag's register takes the place of "absolute" and of the selectors.
    let has_both = has_flag && result != Type::Absent;
    operation.flags = words.field(if has_both { 8 } else { 0 }, 7) as u8;
    operation.destination.scale = scale(words.field(59, 2));
    for position in 0..3 {
        let bit = position as u32;
        operation.sign(position, !has_both && words.flag(8 + bit), words.flag(61 + bit));
        if let Some(source) = &mut operation.sources[position]
            && source.read_as.bits() == 16
            && words.flag(11 + bit)
        {
            source.part = Part::HIGH;
        }
    }
    let is_new = u32::from(operation.opcode) >= LONG_ONLY && form != Form::Legacy;
    if (result.bits() == 16 && is_new) || form == Form::IntoHalf {
        operation.write_half(words.flag(14));
    }
}

fn add_vop3p(mut operation: Lanewise, fields: &Fields, words: Words) -> Result<Vec<Lanewise>, Undecodable> {
    // For each half of the result: which half of each operand it takes, and whether that is negated.
    let selects = [[11, 12, 13], [59, 60, 14]].map(|bits| bits.map(|bit| words.flag(bit)));
    let negates = [61, 8].map(|first| [0, 1, 2].map(|position| words.flag(first + position)));
    match operation.semantics.form {
        Form::Packed | Form::PackedMove => {
            return Ok([0, 1].map(|half| packed_half(operation, half, selects, negates[half])).into());
        }
        form @ (Form::Mixed | Form::MixedHigh) => {
            for position in 0..3 {
                let read_as = if selects[1][position] { Type::Half } else { Type::Single };
                let origin = fields.origin(fields.codes[position], read_as)?;
                let is_widened = read_as == Type::Half;
                let part = if is_widened { Part::half(selects[0][position]) } else { Part::WHOLE };
                operation.sources[position] =
                    Some(Source { part, is_widened, ..Source::plain(origin, read_as) });
                operation.sign(position, negates[1][position], negates[0][position]);
            }
            if operation.semantics.result == Type::Half {
                operation.write_half(form == Form::MixedHigh);
            }
        }
        // Dot products, which take both halves of their first two operands at once.
        form @ (Form::Plain | Form::DotOfPairs) => {
            for (position, source) in operation.sources.iter_mut().flatten().enumerate() {
                let halves = selects.map(|selects| selects[position]);
                if position < 2 && halves != [false, true] {
                    if form == Form::Plain {
                        return Err("a dot product of small elements that selects halves".into());
                    }
                    source.halves = Some(halves.map(Part::half));
                }
                let [low, high] = negates.map(|negates| u32::from(negates[position]));
                source.flip = if position < 2 { low << 15 | high << 31 } else { low << 31 };
            }
        }
        _ => {}
    }
    Ok(vec![operation])
}

fn packed_half(
    mut operation: Lanewise,
    half: usize,
    selects: [[bool; 3]; 2],
    negates: [bool; 3],
) -> Lanewise {
    let is_move = operation.semantics.form == Form::PackedMove;
    for (position, is_high) in selects[if is_move { 0 } else { half }].into_iter().enumerate() {
        operation.sign(position, false, negates[position]);
        let Some(source) = &mut operation.sources[position] else { continue };
        match &mut source.origin {
            _ if source.read_as.bits() == 16 => source.part = Part::half(is_high),
            _ if !is_high => {}
            Origin::Vector(register) => *register = register.after(1),
            Origin::Uniform(uniform) => *uniform = uniform.high_half(),
        }
    }
    if is_move {
        operation.sources[0] = operation.sources[half];
    }
    match operation.semantics.result.bits() {
        16 => operation.write_half(half == 1),
        _ => operation.destination.register = operation.destination.register.after(half as u32),
    }
    operation
}
