//! gfx950's conversions between wide and narrow formats with a scale, `v_cvt_scalef32_*`.

use super::alu::Source;
use crate::decode::encoding::{Decoded, Row, Words};
use crate::decode::error::DecodeError;
use crate::decode::float_format::FloatFormat;
use crate::decode::instruction_set::InstructionSet;
use crate::decode::operand::{DataType, Operand, Vgpr};

/// Each active lane converts some values, which lie packed in its registers with the first in the lowest bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ScaledConversion {
    /// The format of the values.
    pub from: FloatFormat,
    /// That of the results.
    pub to: FloatFormat,
    /// How many there are.
    pub count: u8,
    /// The first register with values. Its `abs` and `neg` apply to each.
    pub values: Source,
    /// If there is one, it has every second value.
    pub odd_values: Option<Source>,
    /// The bit at which the values start.
    pub first_source_bit: u8,
    /// The random bits for stochastic rounding. Without them it rounds to nearest.
    pub seed: Option<Operand>,
    /// Only its exponent counts. Values are multiplied by it if they get wider, and divided by it if not.
    pub scale: Operand,
    /// The first register for the results. Its other bits keep their values.
    pub destination: Vgpr,
    /// The bit at which the results start.
    pub first_destination_bit: u8,
}

/// What lies between the first operand and the scale.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Form {
    Plain,
    /// Every second value.
    Interleaved,
    /// A seed.
    Stochastic,
}

/// Each row is `OPCODE MNEMONIC(FORMAT; COUNT) -> FORMAT [FORM];`.
macro_rules! rows {
    ($($opcode:literal $name:ident($from:ident; $count:literal) -> $to:ident [$form:ident];)*) => {
        &[$(
            Row::new($opcode, stringify!($name), (FloatFormat::$from, $count, FloatFormat::$to, Form::$form))
                .only_in(InstructionSet::Gfx950),
        )*]
    };
}

static ROWS: &[Row<(FloatFormat, u8, FloatFormat, Form)>] = rows! {
    565 v_cvt_scalef32_pk_fp8_f32(F32; 2) -> Fp8 [Interleaved];
    566 v_cvt_scalef32_pk_bf8_f32(F32; 2) -> Bf8 [Interleaved];
    567 v_cvt_scalef32_sr_fp8_f32(F32; 1) -> Fp8 [Stochastic];
    568 v_cvt_scalef32_sr_bf8_f32(F32; 1) -> Bf8 [Stochastic];
    569 v_cvt_scalef32_pk_f32_fp8(Fp8; 2) -> F32 [Plain];
    570 v_cvt_scalef32_pk_f32_bf8(Bf8; 2) -> F32 [Plain];
    571 v_cvt_scalef32_f32_fp8(Fp8; 1) -> F32 [Plain];
    572 v_cvt_scalef32_f32_bf8(Bf8; 1) -> F32 [Plain];
    573 v_cvt_scalef32_pk_fp4_f32(F32; 2) -> Fp4 [Interleaved];
    574 v_cvt_scalef32_sr_pk_fp4_f32(F32; 2) -> Fp4 [Stochastic];
    575 v_cvt_scalef32_pk_f32_fp4(Fp4; 2) -> F32 [Plain];
    576 v_cvt_scalef32_pk_fp8_f16(F16; 2) -> Fp8 [Plain];
    577 v_cvt_scalef32_pk_bf8_f16(F16; 2) -> Bf8 [Plain];
    578 v_cvt_scalef32_sr_fp8_f16(F16; 1) -> Fp8 [Stochastic];
    579 v_cvt_scalef32_sr_bf8_f16(F16; 1) -> Bf8 [Stochastic];
    580 v_cvt_scalef32_pk_fp8_bf16(Bf16; 2) -> Fp8 [Plain];
    581 v_cvt_scalef32_pk_bf8_bf16(Bf16; 2) -> Bf8 [Plain];
    582 v_cvt_scalef32_sr_fp8_bf16(Bf16; 1) -> Fp8 [Stochastic];
    583 v_cvt_scalef32_sr_bf8_bf16(Bf16; 1) -> Bf8 [Stochastic];
    584 v_cvt_scalef32_pk_f16_fp8(Fp8; 2) -> F16 [Plain];
    585 v_cvt_scalef32_pk_f16_bf8(Bf8; 2) -> F16 [Plain];
    586 v_cvt_scalef32_f16_fp8(Fp8; 1) -> F16 [Plain];
    587 v_cvt_scalef32_f16_bf8(Bf8; 1) -> F16 [Plain];
    588 v_cvt_scalef32_pk_fp4_f16(F16; 2) -> Fp4 [Plain];
    589 v_cvt_scalef32_pk_fp4_bf16(Bf16; 2) -> Fp4 [Plain];
    590 v_cvt_scalef32_sr_pk_fp4_f16(F16; 2) -> Fp4 [Stochastic];
    591 v_cvt_scalef32_sr_pk_fp4_bf16(Bf16; 2) -> Fp4 [Stochastic];
    592 v_cvt_scalef32_pk_f16_fp4(Fp4; 2) -> F16 [Plain];
    593 v_cvt_scalef32_pk_bf16_fp4(Fp4; 2) -> Bf16 [Plain];
    594 v_cvt_scalef32_2xpk16_fp6_f32(F32; 32) -> Fp6 [Interleaved];
    595 v_cvt_scalef32_2xpk16_bf6_f32(F32; 32) -> Bf6 [Interleaved];
    596 v_cvt_scalef32_sr_pk32_fp6_f32(F32; 32) -> Fp6 [Stochastic];
    597 v_cvt_scalef32_sr_pk32_bf6_f32(F32; 32) -> Bf6 [Stochastic];
    598 v_cvt_scalef32_pk32_f32_fp6(Fp6; 32) -> F32 [Plain];
    599 v_cvt_scalef32_pk32_f32_bf6(Bf6; 32) -> F32 [Plain];
    600 v_cvt_scalef32_pk32_fp6_f16(F16; 32) -> Fp6 [Plain];
    601 v_cvt_scalef32_pk32_fp6_bf16(Bf16; 32) -> Fp6 [Plain];
    602 v_cvt_scalef32_pk32_bf6_f16(F16; 32) -> Bf6 [Plain];
    603 v_cvt_scalef32_pk32_bf6_bf16(Bf16; 32) -> Bf6 [Plain];
    604 v_cvt_scalef32_sr_pk32_fp6_f16(F16; 32) -> Fp6 [Stochastic];
    605 v_cvt_scalef32_sr_pk32_fp6_bf16(Bf16; 32) -> Fp6 [Stochastic];
    606 v_cvt_scalef32_sr_pk32_bf6_f16(F16; 32) -> Bf6 [Stochastic];
    607 v_cvt_scalef32_sr_pk32_bf6_bf16(Bf16; 32) -> Bf6 [Stochastic];
    608 v_cvt_scalef32_pk32_f16_fp6(Fp6; 32) -> F16 [Plain];
    609 v_cvt_scalef32_pk32_bf16_fp6(Fp6; 32) -> Bf16 [Plain];
    610 v_cvt_scalef32_pk32_f16_bf6(Bf6; 32) -> F16 [Plain];
    611 v_cvt_scalef32_pk32_bf16_bf6(Bf6; 32) -> Bf16 [Plain];
    617 v_cvt_scalef32_pk_bf16_fp8(Fp8; 2) -> Bf16 [Plain];
    618 v_cvt_scalef32_pk_bf16_bf8(Bf8; 2) -> Bf16 [Plain];
};

/// `None` unless the VOP3 instruction is such a conversion.
#[inline(never)]
pub(super) fn decode(words: Words) -> Result<Option<Decoded<ScaledConversion>>, DecodeError> {
    let Some(row) = words.find(ROWS, words.field(16, 10)) else { return Ok(None) };
    let (from, count, to, form) = row.details;
    let operand =
        |position: u32, data_type| Operand::decode(words.field(32 + 9 * position, 9), data_type, None);
    let data_type = match from {
        FloatFormat::F16 => DataType::F16,
        FloatFormat::Bf16 => DataType::Bf16,
        _ => DataType::F32,
    };
    let source = |position| {
        let (is_absolute, is_negated) = (words.flag(8 + position), words.flag(61 + position));
        operand(position, data_type).map(|it| Source {
            is_absolute,
            is_negated,
            ..Source::plain(it, data_type)
        })
    };
    // If values or results fill only a part of a register, `op_sel` says which.
    let first_bit = |format: FloatFormat, byte: u32, half: u32| match format.bits() * u32::from(count) {
        8 => 8 * words.field(byte, 2) as u8,
        16 => 16 * words.field(half, 1) as u8,
        _ => 0,
    };
    let operation = ScaledConversion {
        from,
        to,
        count,
        values: source(0)?,
        odd_values: (form == Form::Interleaved).then(|| source(1)).transpose()?,
        first_source_bit: first_bit(from, 11, 11),
        seed: (form == Form::Stochastic).then(|| operand(1, DataType::B32)).transpose()?,
        scale: operand(if form == Form::Plain { 1 } else { 2 }, DataType::F32)?,
        destination: Vgpr::new(words.field(0, 8)),
        first_destination_bit: first_bit(to, 13, 14),
    };
    Ok(Some(Decoded { mnemonic: row.mnemonic, size: 8, operation }))
}
