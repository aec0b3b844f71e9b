//! The table of scalar opcodes, but for the SOPP instructions in `control.rs`.

use crate::decode::encoding::Row;
use crate::decode::operand::DataType::{self, B32, I64, U64};

/// Each row is `OPCODE MNEMONIC(SOURCE TYPES) -> RESULT TYPE;`, without the arrow if it writes no destination.
///
/// The second source of SOP1 is the destination's old value. The sources of SOPK are the immediate and that old
/// value, and the source of SOPP is the immediate.
macro_rules! opcodes {
    ($($encoding:ident { $($opcode:literal $name:ident($($source:ident),*) $(-> $result:ident)?;)* })*) => {
        /// A scalar instruction's opcode, named by its mnemonic.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[non_exhaustive]
        #[allow(missing_docs, non_camel_case_types, reason = "a mnemonic is what people search for")]
        pub enum ScalarOpcode {
            $($($name,)*)*
        }

        impl ScalarOpcode {
            /// By the value of each variant.
            pub(crate) const NAMES: &[&str] = &[$($(stringify!($name),)*)*];
            pub(crate) const ALL: &[Self] = &[$($(Self::$name,)*)*];
        }

        static SOURCES: &[&[DataType]] = &[$($(&[$($source),*],)*)*];
        static RESULTS: &[&[DataType]] = &[$($(&[$($result)?],)*)*];

        $(pub(super) static $encoding: &[Row<ScalarOpcode>] =
            &[$(Row::new($opcode, stringify!($name), ScalarOpcode::$name)),*];)*
    };
}

impl ScalarOpcode {
    /// The type of each source.
    pub const fn sources(self) -> &'static [DataType] {
        SOURCES[self as usize]
    }

    /// The type of the result, if it writes a destination.
    pub const fn result(self) -> Option<DataType> {
        RESULTS[self as usize].first().copied()
    }
}

opcodes! {
    SOP2 {
        0 s_add_u32(B32, B32) -> B32;
        1 s_sub_u32(B32, B32) -> B32;
        2 s_add_i32(B32, B32) -> B32;
        3 s_sub_i32(B32, B32) -> B32;
        4 s_addc_u32(B32, B32) -> B32;
        5 s_subb_u32(B32, B32) -> B32;
        6 s_min_i32(B32, B32) -> B32;
        7 s_min_u32(B32, B32) -> B32;
        8 s_max_i32(B32, B32) -> B32;
        9 s_max_u32(B32, B32) -> B32;
        10 s_cselect_b32(B32, B32) -> B32;
        11 s_cselect_b64(U64, U64) -> U64;
        12 s_and_b32(B32, B32) -> B32;
        13 s_and_b64(U64, U64) -> U64;
        14 s_or_b32(B32, B32) -> B32;
        15 s_or_b64(U64, U64) -> U64;
        16 s_xor_b32(B32, B32) -> B32;
        17 s_xor_b64(U64, U64) -> U64;
        18 s_andn2_b32(B32, B32) -> B32;
        19 s_andn2_b64(U64, U64) -> U64;
        20 s_orn2_b32(B32, B32) -> B32;
        21 s_orn2_b64(U64, U64) -> U64;
        22 s_nand_b32(B32, B32) -> B32;
        23 s_nand_b64(U64, U64) -> U64;
        24 s_nor_b32(B32, B32) -> B32;
        25 s_nor_b64(U64, U64) -> U64;
        26 s_xnor_b32(B32, B32) -> B32;
        27 s_xnor_b64(U64, U64) -> U64;
        28 s_lshl_b32(B32, B32) -> B32;
        29 s_lshl_b64(U64, B32) -> U64;
        30 s_lshr_b32(B32, B32) -> B32;
        31 s_lshr_b64(U64, B32) -> U64;
        32 s_ashr_i32(B32, B32) -> B32;
        33 s_ashr_i64(I64, B32) -> U64;
        34 s_bfm_b32(B32, B32) -> B32;
        35 s_bfm_b64(B32, B32) -> U64;
        36 s_mul_i32(B32, B32) -> B32;
        37 s_bfe_u32(B32, B32) -> B32;
        38 s_bfe_i32(B32, B32) -> B32;
        39 s_bfe_u64(U64, B32) -> U64;
        40 s_bfe_i64(I64, B32) -> U64;
        42 s_absdiff_i32(B32, B32) -> B32;
        44 s_mul_hi_u32(B32, B32) -> B32;
        45 s_mul_hi_i32(B32, B32) -> B32;
        46 s_lshl1_add_u32(B32, B32) -> B32;
        47 s_lshl2_add_u32(B32, B32) -> B32;
        48 s_lshl3_add_u32(B32, B32) -> B32;
        49 s_lshl4_add_u32(B32, B32) -> B32;
        50 s_pack_ll_b32_b16(B32, B32) -> B32;
        51 s_pack_lh_b32_b16(B32, B32) -> B32;
        52 s_pack_hh_b32_b16(B32, B32) -> B32;
    }
    SOPK {
        0 s_movk_i32(B32) -> B32;
        1 s_cmovk_i32(B32, B32) -> B32;
        2 s_cmpk_eq_i32(B32, B32);
        3 s_cmpk_lg_i32(B32, B32);
        4 s_cmpk_gt_i32(B32, B32);
        5 s_cmpk_ge_i32(B32, B32);
        6 s_cmpk_lt_i32(B32, B32);
        7 s_cmpk_le_i32(B32, B32);
        8 s_cmpk_eq_u32(B32, B32);
        9 s_cmpk_lg_u32(B32, B32);
        10 s_cmpk_gt_u32(B32, B32);
        11 s_cmpk_ge_u32(B32, B32);
        12 s_cmpk_lt_u32(B32, B32);
        13 s_cmpk_le_u32(B32, B32);
        14 s_addk_i32(B32, B32) -> B32;
        15 s_mulk_i32(B32, B32) -> B32;
        17 s_getreg_b32(B32) -> B32;
        18 s_setreg_b32(B32, B32);
        20 s_setreg_imm32_b32(B32, B32);
        21 s_call_b64(B32) -> U64;
    }
    SOP1 {
        0 s_mov_b32(B32) -> B32;
        1 s_mov_b64(U64) -> U64;
        2 s_cmov_b32(B32, B32) -> B32;
        3 s_cmov_b64(U64, U64) -> U64;
        4 s_not_b32(B32) -> B32;
        5 s_not_b64(U64) -> U64;
        6 s_wqm_b32(B32) -> B32;
        7 s_wqm_b64(U64) -> U64;
        8 s_brev_b32(B32) -> B32;
        9 s_brev_b64(U64) -> U64;
        10 s_bcnt0_i32_b32(B32) -> B32;
        11 s_bcnt0_i32_b64(U64) -> B32;
        12 s_bcnt1_i32_b32(B32) -> B32;
        13 s_bcnt1_i32_b64(U64) -> B32;
        14 s_ff0_i32_b32(B32) -> B32;
        15 s_ff0_i32_b64(U64) -> B32;
        16 s_ff1_i32_b32(B32) -> B32;
        17 s_ff1_i32_b64(U64) -> B32;
        18 s_flbit_i32_b32(B32) -> B32;
        19 s_flbit_i32_b64(U64) -> B32;
        20 s_flbit_i32(B32) -> B32;
        21 s_flbit_i32_i64(I64) -> B32;
        22 s_sext_i32_i8(B32) -> B32;
        23 s_sext_i32_i16(B32) -> B32;
        24 s_bitset0_b32(B32, B32) -> B32;
        25 s_bitset0_b64(B32, U64) -> U64;
        26 s_bitset1_b32(B32, B32) -> B32;
        27 s_bitset1_b64(B32, U64) -> U64;
        28 s_getpc_b64() -> U64;
        29 s_setpc_b64(U64);
        30 s_swappc_b64(U64) -> U64;
        32 s_and_saveexec_b64(U64) -> U64;
        33 s_or_saveexec_b64(U64) -> U64;
        34 s_xor_saveexec_b64(U64) -> U64;
        35 s_andn2_saveexec_b64(U64) -> U64;
        36 s_orn2_saveexec_b64(U64) -> U64;
        37 s_nand_saveexec_b64(U64) -> U64;
        38 s_nor_saveexec_b64(U64) -> U64;
        39 s_xnor_saveexec_b64(U64) -> U64;
        40 s_quadmask_b32(B32) -> B32;
        41 s_quadmask_b64(U64) -> U64;
        42 s_movrels_b32(B32) -> B32;
        43 s_movrels_b64(B32) -> U64;
        44 s_movreld_b32(B32, B32);
        45 s_movreld_b64(U64, B32);
        48 s_abs_i32(B32) -> B32;
        50 s_set_gpr_idx_idx(B32);
        51 s_andn1_saveexec_b64(U64) -> U64;
        52 s_orn1_saveexec_b64(U64) -> U64;
        53 s_andn1_wrexec_b64(U64) -> U64;
        54 s_andn2_wrexec_b64(U64) -> U64;
        55 s_bitreplicate_b64_b32(B32) -> U64;
    }
    SOPC {
        0 s_cmp_eq_i32(B32, B32);
        1 s_cmp_lg_i32(B32, B32);
        2 s_cmp_gt_i32(B32, B32);
        3 s_cmp_ge_i32(B32, B32);
        4 s_cmp_lt_i32(B32, B32);
        5 s_cmp_le_i32(B32, B32);
        6 s_cmp_eq_u32(B32, B32);
        7 s_cmp_lg_u32(B32, B32);
        8 s_cmp_gt_u32(B32, B32);
        9 s_cmp_ge_u32(B32, B32);
        10 s_cmp_lt_u32(B32, B32);
        11 s_cmp_le_u32(B32, B32);
        12 s_bitcmp0_b32(B32, B32);
        13 s_bitcmp1_b32(B32, B32);
        14 s_bitcmp0_b64(U64, B32);
        15 s_bitcmp1_b64(U64, B32);
        17 s_set_gpr_idx_on(B32, B32);
        18 s_cmp_eq_u64(U64, U64);
        19 s_cmp_lg_u64(U64, U64);
    }
    SOPP {
        16 s_sendmsg(B32);
        18 s_trap(B32);
        23 s_cbranch_cdbgsys();
        24 s_cbranch_cdbguser();
        25 s_cbranch_cdbgsys_or_user();
        26 s_cbranch_cdbgsys_and_user();
        28 s_set_gpr_idx_off();
        29 s_set_gpr_idx_mode(B32);
    }
}
