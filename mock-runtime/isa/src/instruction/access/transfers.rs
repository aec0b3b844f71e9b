//! The loads, stores and atomic operations that the flat, global, scratch and buffer instructions share.

use super::Narrow::{I8, I16, U8, U16};
use super::Part::{High, Low, Whole};
use super::Transfer::{self, Atomic, Load, LoadNarrow, Store, StoreNarrow};
use super::atomic::*;
use crate::instruction::{Generation, Row};

/// Makes a table for each of the four, whose names differ in their first word alone.
macro_rules! rows {
    ($($opcode:literal $name:ident $($only:ident)? = $transfer:expr;)*) => {
        rows!(@tables [FLAT "flat_" GLOBAL "global_" SCRATCH "scratch_" BUFFER "buffer_"]
            {$($opcode $name $($only)? = $transfer;)*});
    };
    (@tables [$($table:ident $prefix:literal)*] $rows:tt) => {
        $(pub(super) static $table: &[Row<Transfer>] = rows!(@table $prefix $rows);)*
    };
    (@table $prefix:literal {$($opcode:literal $name:ident $($only:ident)? = $transfer:expr;)*}) => {
        &[$(Row::new($opcode, concat!($prefix, stringify!($name)), $transfer)$(.only(Generation::$only))?),*]
    };
}

rows! {
    16 load_ubyte = LoadNarrow(U8, Whole);
    17 load_sbyte = LoadNarrow(I8, Whole);
    18 load_ushort = LoadNarrow(U16, Whole);
    19 load_sshort = LoadNarrow(I16, Whole);
    20 load_dword = Load(1);
    21 load_dwordx2 = Load(2);
    22 load_dwordx3 = Load(3);
    23 load_dwordx4 = Load(4);
    24 store_byte = StoreNarrow(U8, Low);
    25 store_byte_d16_hi = StoreNarrow(U8, High);
    26 store_short = StoreNarrow(U16, Low);
    27 store_short_d16_hi = StoreNarrow(U16, High);
    28 store_dword = Store(1);
    29 store_dwordx2 = Store(2);
    30 store_dwordx3 = Store(3);
    31 store_dwordx4 = Store(4);
    32 load_ubyte_d16 = LoadNarrow(U8, Low);
    33 load_ubyte_d16_hi = LoadNarrow(U8, High);
    34 load_sbyte_d16 = LoadNarrow(I8, Low);
    35 load_sbyte_d16_hi = LoadNarrow(I8, High);
    36 load_short_d16 = LoadNarrow(U16, Low);
    37 load_short_d16_hi = LoadNarrow(U16, High);
    64 atomic_swap = Atomic(SWAP[0]);
    65 atomic_cmpswap = Atomic(COMPARE_SWAP[0]);
    66 atomic_add = Atomic(ADD[0]);
    67 atomic_sub = Atomic(SUBTRACT[0]);
    68 atomic_smin = Atomic(SIGNED_MIN[0]);
    69 atomic_umin = Atomic(MIN[0]);
    70 atomic_smax = Atomic(SIGNED_MAX[0]);
    71 atomic_umax = Atomic(MAX[0]);
    72 atomic_and = Atomic(AND[0]);
    73 atomic_or = Atomic(OR[0]);
    74 atomic_xor = Atomic(XOR[0]);
    75 atomic_inc = Atomic(INCREMENT[0]);
    76 atomic_dec = Atomic(DECREMENT[0]);
    77 atomic_add_f32 = Atomic(REAL_ADD[0]);
    78 atomic_pk_add_f16 = Atomic(ADD_HALVES);
    79 atomic_add_f64 = Atomic(REAL_ADD[1]);
    80 atomic_min_f64 = Atomic(REAL_MIN[1]);
    81 atomic_max_f64 = Atomic(REAL_MAX[1]);
    82 atomic_pk_add_bf16 Gfx942 = Atomic(ADD_BRAIN_HALVES);
    96 atomic_swap_x2 = Atomic(SWAP[1]);
    97 atomic_cmpswap_x2 = Atomic(COMPARE_SWAP[1]);
    98 atomic_add_x2 = Atomic(ADD[1]);
    99 atomic_sub_x2 = Atomic(SUBTRACT[1]);
    100 atomic_smin_x2 = Atomic(SIGNED_MIN[1]);
    101 atomic_umin_x2 = Atomic(MIN[1]);
    102 atomic_smax_x2 = Atomic(SIGNED_MAX[1]);
    103 atomic_umax_x2 = Atomic(MAX[1]);
    104 atomic_and_x2 = Atomic(AND[1]);
    105 atomic_or_x2 = Atomic(OR[1]);
    106 atomic_xor_x2 = Atomic(XOR[1]);
    107 atomic_inc_x2 = Atomic(INCREMENT[1]);
    108 atomic_dec_x2 = Atomic(DECREMENT[1]);
}
