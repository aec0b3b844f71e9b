//! The table of vector opcodes, but for those in `cross_lane.rs`.

use crate::decode::encoding::Row;
use crate::decode::instruction_set::InstructionSet;
use crate::decode::operand::DataType::{self, *};

/// Where each encoding's opcodes start among VOP3's. Instructions are looked up by their VOP3 opcode.
pub(super) const VOP2: u16 = 0x100;
pub(super) const VOP1: u16 = 0x140;
pub(super) const VOP3: u16 = 0;
pub(super) const VOP3P: u16 = 0x380;

/// The first opcode that has no short encoding.
pub(super) const FIRST_VOP3_ONLY: u32 = 0x1c0;

/// How an opcode's operands and result differ from what its encoding's fields say.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Form {
    Plain,
    /// The third operand is the destination.
    Accumulate,
    /// The second operand is the word after the instruction.
    LiteralFactor,
    /// The third operand is.
    LiteralAddend,
    /// A 16-bit result of VOP3 clears the rest of its register, as those of VOP1 and VOP2 do.
    Legacy,
    /// It is computed twice, for the low and for the high half of the destination.
    Packed,
    /// As `Packed`, but the high half is computed from the second operand.
    PackedMove,
    /// The instruction selects both halves of the first two operands.
    DotOfPairs,
    /// Each operand is single or half precision, as the instruction says. A 16-bit result goes to the low half.
    Mixed,
    /// As `Mixed`, with the result in the high half.
    MixedHigh,
    FromAccumulator,
    ToAccumulator,
    BetweenAccumulators,
    /// A 16-bit result goes to the half that the instruction selects, and the other half stays.
    IntoHalf,
    /// Likewise for an 8-bit result.
    IntoByte,
    /// The fields of `neg`, `abs` and `omod` hold a truth table.
    TruthTable,
}

struct Signature {
    sources: &'static [DataType],
    results: &'static [DataType],
    form: Form,
}

/// Each row is `OPCODE MNEMONIC(SOURCE TYPES) -> RESULT TYPES [FORM] only INSTRUCTION_SET;`, where the [`Form`] and
/// the instruction set are optional. A row that gives an earlier mnemonic another meaning has a name of its own, and
/// ends in `as MNEMONIC`. `comparisons.rs` gives the comparisons their numbers.
macro_rules! opcodes {
    (
        $($encoding:ident {
            $($opcode:literal $name:ident($($source:ident),*) -> $($result:ident),* $([$form:ident])? $(only $set:ident)? $(as $mnemonic:ident)?;)*
        })*
        @comparisons { $($comparison:ident($a:ident, $b:ident);)* }
    ) => {
        /// A vector instruction's opcode, named by its mnemonic.
        ///
        /// All comparisons of one type share a variant: `v_cmp_f32` stands for `v_cmp_lt_f32`, `v_cmpx_eq_f32` and so on.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[non_exhaustive]
        #[allow(missing_docs, non_camel_case_types, reason = "a mnemonic is what people search for")]
        pub enum VectorOpcode {
            $($($name,)*)*
            $($comparison,)*
        }

        impl VectorOpcode {
            /// By the value of each variant.
            pub(crate) const NAMES: &[&str] = &[$($(stringify!($name),)*)* $(stringify!($comparison),)*];
            pub(crate) const ALL: &[Self] = &[$($(Self::$name,)*)* $(Self::$comparison,)*];
        }

        static SIGNATURES: &[Signature] = &[
            $($(Signature {
                sources: &[$($source),*],
                results: &[$($result),*],
                form: [$(Form::$form,)? Form::Plain][0],
            },)*)*
            $(Signature { sources: &[$a, $b], results: &[Mask], form: Form::Plain },)*
        ];

        pub(super) static ROWS: &[Row<VectorOpcode>] = &[$($(
            Row::new($encoding + $opcode, [$(stringify!($mnemonic),)? stringify!($name)][0], VectorOpcode::$name)$(.only_in(InstructionSet::$set))?,
        )*)*];
    };
}

impl VectorOpcode {
    /// The type of each source. A mask comes last.
    pub const fn sources(self) -> &'static [DataType] {
        SIGNATURES[self as usize].sources
    }

    /// The type of the result that goes to vector registers.
    pub const fn result(self) -> Option<DataType> {
        match SIGNATURES[self as usize].results[0] {
            Mask => None,
            result => Some(result),
        }
    }

    /// Whether each lane also, or only, gives a bit for scalar registers.
    pub const fn writes_mask(self) -> bool {
        matches!(SIGNATURES[self as usize].results, [.., Mask])
    }

    pub(super) fn form(self) -> Form {
        SIGNATURES[self as usize].form
    }
}

opcodes! {
    VOP2 {
        0 v_cndmask_b32(B32, B32, Mask) -> B32;
        1 v_add_f32(F32, F32) -> F32;
        2 v_sub_f32(F32, F32) -> F32;
        3 v_subrev_f32(F32, F32) -> F32;
        4 v_fmac_f64(F64, F64, F64) -> F64 [Accumulate];
        5 v_mul_f32(F32, F32) -> F32;
        6 v_mul_i32_i24(B32, B32) -> B32;
        7 v_mul_hi_i32_i24(B32, B32) -> B32;
        8 v_mul_u32_u24(B32, B32) -> B32;
        9 v_mul_hi_u32_u24(B32, B32) -> B32;
        10 v_min_f32(F32, F32) -> F32;
        11 v_max_f32(F32, F32) -> F32;
        12 v_min_i32(B32, B32) -> B32;
        13 v_max_i32(B32, B32) -> B32;
        14 v_min_u32(B32, B32) -> B32;
        15 v_max_u32(B32, B32) -> B32;
        16 v_lshrrev_b32(B32, B32) -> B32;
        17 v_ashrrev_i32(B32, B32) -> B32;
        18 v_lshlrev_b32(B32, B32) -> B32;
        19 v_and_b32(B32, B32) -> B32;
        20 v_or_b32(B32, B32) -> B32;
        21 v_xor_b32(B32, B32) -> B32;
        22 v_mac_f32(F32, F32, F32) -> F32 [Accumulate] only Gfx90a;
        22 v_dot2c_f32_bf16(Bf16x2, Bf16x2, F32) -> F32 [Accumulate] only Gfx950;
        23 v_madmk_f32(F32, F32, F32) -> F32 [LiteralFactor] only Gfx90a;
        23 v_fmamk_f32(F32, F32, F32) -> F32 [LiteralFactor] only Gfx942;
        24 v_madak_f32(F32, F32, F32) -> F32 [LiteralAddend] only Gfx90a;
        24 v_fmaak_f32(F32, F32, F32) -> F32 [LiteralAddend] only Gfx942;
        25 v_add_co_u32(B32, B32) -> B32, Mask;
        26 v_sub_co_u32(B32, B32) -> B32, Mask;
        27 v_subrev_co_u32(B32, B32) -> B32, Mask;
        28 v_addc_co_u32(B32, B32, Mask) -> B32, Mask;
        29 v_subb_co_u32(B32, B32, Mask) -> B32, Mask;
        30 v_subbrev_co_u32(B32, B32, Mask) -> B32, Mask;
        31 v_add_f16(F16, F16) -> F16;
        32 v_sub_f16(F16, F16) -> F16;
        33 v_subrev_f16(F16, F16) -> F16;
        34 v_mul_f16(F16, F16) -> F16;
        35 v_mac_f16(F16, F16, F16) -> F16 [Accumulate];
        36 v_madmk_f16(F16, F16, F16) -> F16 [LiteralFactor];
        37 v_madak_f16(F16, F16, F16) -> F16 [LiteralAddend];
        38 v_add_u16(B16, B16) -> B16;
        39 v_sub_u16(B16, B16) -> B16;
        40 v_subrev_u16(B16, B16) -> B16;
        41 v_mul_lo_u16(B16, B16) -> B16;
        42 v_lshlrev_b16(B16, B16) -> B16;
        43 v_lshrrev_b16(B16, B16) -> B16;
        44 v_ashrrev_i16(B16, B16) -> B16;
        45 v_max_f16(F16, F16) -> F16;
        46 v_min_f16(F16, F16) -> F16;
        47 v_max_u16(B16, B16) -> B16;
        48 v_max_i16(B16, B16) -> B16;
        49 v_min_u16(B16, B16) -> B16;
        50 v_min_i16(B16, B16) -> B16;
        51 v_ldexp_f16(F16, B16) -> F16;
        52 v_add_u32(B32, B32) -> B32;
        53 v_sub_u32(B32, B32) -> B32;
        54 v_subrev_u32(B32, B32) -> B32;
        55 v_dot2c_f32_f16(F16x2, F16x2, F32) -> F32 [Accumulate];
        56 v_dot2c_i32_i16(B32, B32, B32) -> B32 [Accumulate];
        57 v_dot4c_i32_i8(B32, B32, B32) -> B32 [Accumulate];
        58 v_dot8c_i32_i4(B32, B32, B32) -> B32 [Accumulate];
        59 v_fmac_f32(F32, F32, F32) -> F32 [Accumulate];
        60 v_pk_fmac_f16(F16x2, F16x2, B32) -> B32 [Accumulate];
        61 v_xnor_b32(B32, B32) -> B32;
    }
    VOP1 {
        1 v_mov_b32(B32) -> B32;
        3 v_cvt_i32_f64(F64) -> B32;
        4 v_cvt_f64_i32(B32) -> F64;
        5 v_cvt_f32_i32(B32) -> F32;
        6 v_cvt_f32_u32(B32) -> F32;
        7 v_cvt_u32_f32(F32) -> B32;
        8 v_cvt_i32_f32(F32) -> B32;
        10 v_cvt_f16_f32(F32) -> F16;
        11 v_cvt_f32_f16(F16) -> F32;
        12 v_cvt_rpi_i32_f32(F32) -> B32;
        13 v_cvt_flr_i32_f32(F32) -> B32;
        14 v_cvt_off_f32_i4(B32) -> F32;
        15 v_cvt_f32_f64(F64) -> F32;
        16 v_cvt_f64_f32(F32) -> F64;
        17 v_cvt_f32_ubyte0(B32) -> F32;
        18 v_cvt_f32_ubyte1(B32) -> F32;
        19 v_cvt_f32_ubyte2(B32) -> F32;
        20 v_cvt_f32_ubyte3(B32) -> F32;
        21 v_cvt_u32_f64(F64) -> B32;
        22 v_cvt_f64_u32(B32) -> F64;
        23 v_trunc_f64(F64) -> F64;
        24 v_ceil_f64(F64) -> F64;
        25 v_rndne_f64(F64) -> F64;
        26 v_floor_f64(F64) -> F64;
        27 v_fract_f32(F32) -> F32;
        28 v_trunc_f32(F32) -> F32;
        29 v_ceil_f32(F32) -> F32;
        30 v_rndne_f32(F32) -> F32;
        31 v_floor_f32(F32) -> F32;
        32 v_exp_f32(F32) -> F32;
        33 v_log_f32(F32) -> F32;
        34 v_rcp_f32(F32) -> F32;
        35 v_rcp_iflag_f32(F32) -> F32;
        36 v_rsq_f32(F32) -> F32;
        37 v_rcp_f64(F64) -> F64;
        38 v_rsq_f64(F64) -> F64;
        39 v_sqrt_f32(F32) -> F32;
        40 v_sqrt_f64(F64) -> F64;
        41 v_sin_f32(F32) -> F32;
        42 v_cos_f32(F32) -> F32;
        43 v_not_b32(B32) -> B32;
        44 v_bfrev_b32(B32) -> B32;
        45 v_ffbh_u32(B32) -> B32;
        46 v_ffbl_b32(B32) -> B32;
        47 v_ffbh_i32(B32) -> B32;
        48 v_frexp_exp_i32_f64(F64) -> B32;
        49 v_frexp_mant_f64(F64) -> F64;
        50 v_fract_f64(F64) -> F64;
        51 v_frexp_exp_i32_f32(F32) -> B32;
        52 v_frexp_mant_f32(F32) -> F32;
        56 v_mov_b64(U64) -> U64 only Gfx942;
        57 v_cvt_f16_u16(B16) -> F16;
        58 v_cvt_f16_i16(B16) -> F16;
        59 v_cvt_u16_f16(F16) -> B16;
        60 v_cvt_i16_f16(F16) -> B16;
        61 v_rcp_f16(F16) -> F16;
        62 v_sqrt_f16(F16) -> F16;
        63 v_rsq_f16(F16) -> F16;
        64 v_log_f16(F16) -> F16;
        65 v_exp_f16(F16) -> F16;
        66 v_frexp_mant_f16(F16) -> F16;
        67 v_frexp_exp_i16_f16(F16) -> B16;
        68 v_floor_f16(F16) -> F16;
        69 v_ceil_f16(F16) -> F16;
        70 v_trunc_f16(F16) -> F16;
        71 v_rndne_f16(F16) -> F16;
        72 v_fract_f16(F16) -> F16;
        73 v_sin_f16(F16) -> F16;
        74 v_cos_f16(F16) -> F16;
        75 v_exp_legacy_f32(F32) -> F32;
        76 v_log_legacy_f32(F32) -> F32;
        77 v_cvt_norm_i16_f16(F16) -> B16;
        78 v_cvt_norm_u16_f16(F16) -> B16;
        79 v_sat_pk_u8_i16(B32) -> B32;
        82 v_accvgpr_mov_b32(B32) -> B32 [BetweenAccumulators];
        84 v_cvt_f32_fp8(B32) -> F32 only Gfx942;
        85 v_cvt_f32_bf8(B32) -> F32 only Gfx942;
        86 v_cvt_pk_f32_fp8(B32) -> U64 only Gfx942;
        87 v_cvt_pk_f32_bf8(B32) -> U64 only Gfx942;
        84 v_cvt_f32_fp8_ocp(B32) -> F32 only Gfx950 as v_cvt_f32_fp8;
        85 v_cvt_f32_bf8_ocp(B32) -> F32 only Gfx950 as v_cvt_f32_bf8;
        86 v_cvt_pk_f32_fp8_ocp(B32) -> U64 only Gfx950 as v_cvt_pk_f32_fp8;
        87 v_cvt_pk_f32_bf8_ocp(B32) -> U64 only Gfx950 as v_cvt_pk_f32_bf8;
        88 v_prng_b32(B32) -> B32 only Gfx950;
        91 v_cvt_f32_bf16(Bf16) -> F32 only Gfx950;
    }
    VOP3 {
        448 v_mad_legacy_f32(F32, F32, F32) -> F32 only Gfx90a;
        449 v_mad_f32(F32, F32, F32) -> F32 only Gfx90a;
        450 v_mad_i32_i24(B32, B32, B32) -> B32;
        451 v_mad_u32_u24(B32, B32, B32) -> B32;
        456 v_bfe_u32(B32, B32, B32) -> B32;
        457 v_bfe_i32(B32, B32, B32) -> B32;
        458 v_bfi_b32(B32, B32, B32) -> B32;
        459 v_fma_f32(F32, F32, F32) -> F32;
        460 v_fma_f64(F64, F64, F64) -> F64;
        461 v_lerp_u8(B32, B32, B32) -> B32;
        462 v_alignbit_b32(B32, B32, B32) -> B32;
        463 v_alignbyte_b32(B32, B32, B32) -> B32;
        464 v_min3_f32(F32, F32, F32) -> F32;
        465 v_min3_i32(B32, B32, B32) -> B32;
        466 v_min3_u32(B32, B32, B32) -> B32;
        467 v_max3_f32(F32, F32, F32) -> F32;
        468 v_max3_i32(B32, B32, B32) -> B32;
        469 v_max3_u32(B32, B32, B32) -> B32;
        470 v_med3_f32(F32, F32, F32) -> F32;
        471 v_med3_i32(B32, B32, B32) -> B32;
        472 v_med3_u32(B32, B32, B32) -> B32;
        473 v_sad_u8(B32, B32, B32) -> B32;
        474 v_sad_hi_u8(B32, B32, B32) -> B32;
        475 v_sad_u16(B32, B32, B32) -> B32;
        476 v_sad_u32(B32, B32, B32) -> B32;
        477 v_cvt_pk_u8_f32(F32, B32, B32) -> B32;
        478 v_div_fixup_f32(F32, F32, F32) -> F32;
        479 v_div_fixup_f64(F64, F64, F64) -> F64;
        480 v_div_scale_f32(F32, F32, F32) -> F32, Mask;
        481 v_div_scale_f64(F64, F64, F64) -> F64, Mask;
        482 v_div_fmas_f32(F32, F32, F32, Mask) -> F32;
        483 v_div_fmas_f64(F64, F64, F64, Mask) -> F64;
        484 v_msad_u8(B32, B32, B32) -> B32;
        488 v_mad_u64_u32(B32, B32, U64) -> U64, Mask;
        489 v_mad_i64_i32(B32, B32, I64) -> I64, Mask;
        490 v_mad_legacy_f16(F16, F16, F16) -> F16 [Legacy];
        491 v_mad_legacy_u16(B16, B16, B16) -> B16 [Legacy];
        492 v_mad_legacy_i16(B16, B16, B16) -> B16 [Legacy];
        493 v_perm_b32(B32, B32, B32) -> B32;
        494 v_fma_legacy_f16(F16, F16, F16) -> F16 [Legacy];
        495 v_div_fixup_legacy_f16(F16, F16, F16) -> F16 [Legacy];
        497 v_mad_u32_u16(B16, B16, B32) -> B32;
        498 v_mad_i32_i16(B16, B16, B32) -> B32;
        499 v_xad_u32(B32, B32, B32) -> B32;
        500 v_min3_f16(F16, F16, F16) -> F16;
        501 v_min3_i16(B16, B16, B16) -> B16;
        502 v_min3_u16(B16, B16, B16) -> B16;
        503 v_max3_f16(F16, F16, F16) -> F16;
        504 v_max3_i16(B16, B16, B16) -> B16;
        505 v_max3_u16(B16, B16, B16) -> B16;
        506 v_med3_f16(F16, F16, F16) -> F16;
        507 v_med3_i16(B16, B16, B16) -> B16;
        508 v_med3_u16(B16, B16, B16) -> B16;
        509 v_lshl_add_u32(B32, B32, B32) -> B32;
        510 v_add_lshl_u32(B32, B32, B32) -> B32;
        511 v_add3_u32(B32, B32, B32) -> B32;
        512 v_lshl_or_b32(B32, B32, B32) -> B32;
        513 v_and_or_b32(B32, B32, B32) -> B32;
        514 v_or3_b32(B32, B32, B32) -> B32;
        515 v_mad_f16(F16, F16, F16) -> F16;
        516 v_mad_u16(B16, B16, B16) -> B16;
        517 v_mad_i16(B16, B16, B16) -> B16;
        518 v_fma_f16(F16, F16, F16) -> F16;
        519 v_div_fixup_f16(F16, F16, F16) -> F16;
        520 v_lshl_add_u64(U64, B32, U64) -> U64 only Gfx942;
        563 v_bitop3_b16(B16, B16, B16) -> B16 [TruthTable] only Gfx950;
        564 v_bitop3_b32(B32, B32, B32) -> B32 [TruthTable] only Gfx950;
        613 v_ashr_pk_i8_i32(B32, B32, B32) -> B16 only Gfx950;
        614 v_ashr_pk_u8_i32(B32, B32, B32) -> B16 only Gfx950;
        615 v_cvt_pk_f16_f32(F32, F32) -> F16x2 only Gfx950;
        616 v_cvt_pk_bf16_f32(F32, F32) -> Bf16x2 only Gfx950;
        640 v_add_f64(F64, F64) -> F64;
        641 v_mul_f64(F64, F64) -> F64;
        642 v_min_f64(F64, F64) -> F64;
        643 v_max_f64(F64, F64) -> F64;
        644 v_ldexp_f64(F64, B32) -> F64;
        645 v_mul_lo_u32(B32, B32) -> B32;
        646 v_mul_hi_u32(B32, B32) -> B32;
        647 v_mul_hi_i32(B32, B32) -> B32;
        648 v_ldexp_f32(F32, B32) -> F32;
        651 v_bcnt_u32_b32(B32, B32) -> B32;
        652 v_mbcnt_lo_u32_b32(B32, B32) -> B32;
        653 v_mbcnt_hi_u32_b32(B32, B32) -> B32;
        655 v_lshlrev_b64(B32, U64) -> U64;
        656 v_lshrrev_b64(B32, U64) -> U64;
        657 v_ashrrev_i64(B32, I64) -> I64;
        658 v_trig_preop_f64(F64, B32) -> F64;
        659 v_bfm_b32(B32, B32) -> B32;
        660 v_cvt_pknorm_i16_f32(F32, F32) -> B32;
        661 v_cvt_pknorm_u16_f32(F32, F32) -> B32;
        662 v_cvt_pkrtz_f16_f32(F32, F32) -> B32;
        663 v_cvt_pk_u16_u32(B32, B32) -> B32;
        664 v_cvt_pk_i16_i32(B32, B32) -> B32;
        665 v_cvt_pknorm_i16_f16(F16, F16) -> B32;
        666 v_cvt_pknorm_u16_f16(F16, F16) -> B32;
        668 v_add_i32(B32, B32) -> B32;
        669 v_sub_i32(B32, B32) -> B32;
        670 v_add_i16(B16, B16) -> B16;
        671 v_sub_i16(B16, B16) -> B16;
        672 v_pack_b32_f16(F16, F16) -> B32;
        673 v_mul_legacy_f32(F32, F32) -> F32;
        674 v_cvt_pk_fp8_f32(F32, F32) -> B32 [IntoHalf] only Gfx942;
        675 v_cvt_pk_bf8_f32(F32, F32) -> B32 [IntoHalf] only Gfx942;
        676 v_cvt_sr_fp8_f32(F32, B32) -> B32 [IntoByte] only Gfx942;
        677 v_cvt_sr_bf8_f32(F32, B32) -> B32 [IntoByte] only Gfx942;
        674 v_cvt_pk_fp8_f32_ocp(F32, F32) -> B32 [IntoHalf] only Gfx950 as v_cvt_pk_fp8_f32;
        675 v_cvt_pk_bf8_f32_ocp(F32, F32) -> B32 [IntoHalf] only Gfx950 as v_cvt_pk_bf8_f32;
        676 v_cvt_sr_fp8_f32_ocp(F32, B32) -> B32 [IntoByte] only Gfx950 as v_cvt_sr_fp8_f32;
        677 v_cvt_sr_bf8_f32_ocp(F32, B32) -> B32 [IntoByte] only Gfx950 as v_cvt_sr_bf8_f32;
        678 v_cvt_sr_f16_f32(F32, B32) -> F16 only Gfx950;
        679 v_cvt_sr_bf16_f32(F32, B32) -> Bf16 only Gfx950;
        680 v_minimum3_f32(F32, F32, F32) -> F32 only Gfx950;
        681 v_maximum3_f32(F32, F32, F32) -> F32 only Gfx950;
    }
    VOP3P {
        0 v_pk_mad_i16(B16, B16, B16) -> B16 [Packed];
        1 v_pk_mul_lo_u16(B16, B16) -> B16 [Packed];
        2 v_pk_add_i16(B16, B16) -> B16 [Packed];
        3 v_pk_sub_i16(B16, B16) -> B16 [Packed];
        4 v_pk_lshlrev_b16(B16, B16) -> B16 [Packed];
        5 v_pk_lshrrev_b16(B16, B16) -> B16 [Packed];
        6 v_pk_ashrrev_i16(B16, B16) -> B16 [Packed];
        7 v_pk_max_i16(B16, B16) -> B16 [Packed];
        8 v_pk_min_i16(B16, B16) -> B16 [Packed];
        9 v_pk_mad_u16(B16, B16, B16) -> B16 [Packed];
        10 v_pk_add_u16(B16, B16) -> B16 [Packed];
        11 v_pk_sub_u16(B16, B16) -> B16 [Packed];
        12 v_pk_max_u16(B16, B16) -> B16 [Packed];
        13 v_pk_min_u16(B16, B16) -> B16 [Packed];
        14 v_pk_fma_f16(F16, F16, F16) -> F16 [Packed];
        15 v_pk_add_f16(F16, F16) -> F16 [Packed];
        16 v_pk_mul_f16(F16, F16) -> F16 [Packed];
        17 v_pk_min_f16(F16, F16) -> F16 [Packed];
        18 v_pk_max_f16(F16, F16) -> F16 [Packed];
        26 v_dot2_f32_bf16(Bf16x2, Bf16x2, F32) -> F32 [DotOfPairs] only Gfx950;
        27 v_pk_minimum3_f16(F16, F16, F16) -> F16 [Packed] only Gfx950;
        28 v_pk_maximum3_f16(F16, F16, F16) -> F16 [Packed] only Gfx950;
        32 v_fma_mix_f32(F32, F32, F32) -> F32 [Mixed];
        33 v_fma_mixlo_f16(F32, F32, F32) -> F16 [Mixed];
        34 v_fma_mixhi_f16(F32, F32, F32) -> F16 [MixedHigh];
        35 v_dot2_f32_f16(F16x2, F16x2, F32) -> F32 [DotOfPairs];
        38 v_dot2_i32_i16(B32, B32, B32) -> B32 [DotOfPairs];
        39 v_dot2_u32_u16(B32, B32, B32) -> B32 [DotOfPairs];
        40 v_dot4_i32_i8(B32, B32, B32) -> B32;
        41 v_dot4_u32_u8(B32, B32, B32) -> B32;
        42 v_dot8_i32_i4(B32, B32, B32) -> B32;
        43 v_dot8_u32_u4(B32, B32, B32) -> B32;
        48 v_pk_fma_f32(F32, F32, F32) -> F32 [Packed];
        49 v_pk_mul_f32(F32, F32) -> F32 [Packed];
        50 v_pk_add_f32(F32, F32) -> F32 [Packed];
        51 v_pk_mov_b32(B32, B32) -> B32 [PackedMove];
        88 v_accvgpr_read_b32(B32) -> B32 [FromAccumulator];
        89 v_accvgpr_write_b32(B32) -> B32 [ToAccumulator];
    }
    @comparisons {
        v_cmp_class_f32(B32, B32);
        v_cmp_class_f64(F64, B32);
        v_cmp_class_f16(F16, B32);
        v_cmp_f16(F16, F16);
        v_cmp_f32(F32, F32);
        v_cmp_f64(F64, F64);
        v_cmp_i16(B16, B16);
        v_cmp_u16(B16, B16);
        v_cmp_i32(B32, B32);
        v_cmp_u32(B32, B32);
        v_cmp_i64(I64, I64);
        v_cmp_u64(U64, U64);
    }
}
