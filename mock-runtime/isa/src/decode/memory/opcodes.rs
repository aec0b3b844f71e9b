//! The opcodes that the flat, global, scratch and buffer instructions share.

use super::transfer::AtomicOperation::*;
use super::transfer::Narrow::{I8, I16, U8, U16};
use super::transfer::RegisterPart::{High, Low, Whole};
use super::transfer::TransferKind::{self, Atomic, Load, Store};
use super::transfer::Width;
use crate::decode::encoding::Row;
use crate::decode::instruction_set::InstructionSet;

/// Makes a table for each of the four, whose mnemonics differ in their first word alone.
macro_rules! rows {
    ($($opcode:literal $name:ident $($only:ident)? = $transfer:expr;)*) => {
        rows!(@tables [FLAT "flat_" GLOBAL "global_" SCRATCH "scratch_" BUFFER "buffer_"]
            {$($opcode $name $($only)? = $transfer;)*});
    };
    (@tables [$($table:ident $prefix:literal)*] $rows:tt) => {
        $(pub(super) static $table: &[Row<TransferKind>] = rows!(@table $prefix $rows);)*
    };
    (@table $prefix:literal {$($opcode:literal $name:ident $($only:ident)? = $transfer:expr;)*}) => {
        &[$(Row::new($opcode, concat!($prefix, stringify!($name)), $transfer)$(.only_in(InstructionSet::$only))?),*]
    };
}

/// gfx942's loads straight into LDS. On gfx90a those are plain loads with a bit set.
macro_rules! into_lds {
    ($prefix:literal $($more:tt)*) => {
        rows!(@table $prefix {
            38 load_lds_ubyte Gfx942 = Load(Width::Narrow(U8, Whole));
            39 load_lds_sbyte Gfx942 = Load(Width::Narrow(I8, Whole));
            40 load_lds_ushort Gfx942 = Load(Width::Narrow(U16, Whole));
            41 load_lds_sshort Gfx942 = Load(Width::Narrow(I16, Whole));
            42 load_lds_dword Gfx942 = Load(Width::Words(1));
            $($more)*
        })
    };
}

pub(super) static GLOBAL_INTO_LDS: &[Row<TransferKind>] = into_lds! { "global_"
    125 load_lds_dwordx4 Gfx950 = Load(Width::Words(4));
    126 load_lds_dwordx3 Gfx950 = Load(Width::Words(3));
};
pub(super) static SCRATCH_INTO_LDS: &[Row<TransferKind>] = into_lds!("scratch_");

rows! {
    16 load_ubyte = Load(Width::Narrow(U8, Whole));
    17 load_sbyte = Load(Width::Narrow(I8, Whole));
    18 load_ushort = Load(Width::Narrow(U16, Whole));
    19 load_sshort = Load(Width::Narrow(I16, Whole));
    20 load_dword = Load(Width::Words(1));
    21 load_dwordx2 = Load(Width::Words(2));
    22 load_dwordx3 = Load(Width::Words(3));
    23 load_dwordx4 = Load(Width::Words(4));
    24 store_byte = Store(Width::Narrow(U8, Low));
    25 store_byte_d16_hi = Store(Width::Narrow(U8, High));
    26 store_short = Store(Width::Narrow(U16, Low));
    27 store_short_d16_hi = Store(Width::Narrow(U16, High));
    28 store_dword = Store(Width::Words(1));
    29 store_dwordx2 = Store(Width::Words(2));
    30 store_dwordx3 = Store(Width::Words(3));
    31 store_dwordx4 = Store(Width::Words(4));
    32 load_ubyte_d16 = Load(Width::Narrow(U8, Low));
    33 load_ubyte_d16_hi = Load(Width::Narrow(U8, High));
    34 load_sbyte_d16 = Load(Width::Narrow(I8, Low));
    35 load_sbyte_d16_hi = Load(Width::Narrow(I8, High));
    36 load_short_d16 = Load(Width::Narrow(U16, Low));
    37 load_short_d16_hi = Load(Width::Narrow(U16, High));
    64 atomic_swap = Atomic(Swap, 1);
    65 atomic_cmpswap = Atomic(CompareSwap, 1);
    66 atomic_add = Atomic(Add, 1);
    67 atomic_sub = Atomic(Subtract, 1);
    68 atomic_smin = Atomic(SignedMin, 1);
    69 atomic_umin = Atomic(Min, 1);
    70 atomic_smax = Atomic(SignedMax, 1);
    71 atomic_umax = Atomic(Max, 1);
    72 atomic_and = Atomic(And, 1);
    73 atomic_or = Atomic(Or, 1);
    74 atomic_xor = Atomic(Xor, 1);
    75 atomic_inc = Atomic(Increment, 1);
    76 atomic_dec = Atomic(Decrement, 1);
    77 atomic_add_f32 = Atomic(FloatAdd, 1);
    78 atomic_pk_add_f16 = Atomic(PackedAddF16, 1);
    79 atomic_add_f64 = Atomic(FloatAdd, 2);
    80 atomic_min_f64 = Atomic(FloatMin, 2);
    81 atomic_max_f64 = Atomic(FloatMax, 2);
    82 atomic_pk_add_bf16 Gfx942 = Atomic(PackedAddBf16, 1);
    96 atomic_swap_x2 = Atomic(Swap, 2);
    97 atomic_cmpswap_x2 = Atomic(CompareSwap, 2);
    98 atomic_add_x2 = Atomic(Add, 2);
    99 atomic_sub_x2 = Atomic(Subtract, 2);
    100 atomic_smin_x2 = Atomic(SignedMin, 2);
    101 atomic_umin_x2 = Atomic(Min, 2);
    102 atomic_smax_x2 = Atomic(SignedMax, 2);
    103 atomic_umax_x2 = Atomic(Max, 2);
    104 atomic_and_x2 = Atomic(And, 2);
    105 atomic_or_x2 = Atomic(Or, 2);
    106 atomic_xor_x2 = Atomic(Xor, 2);
    107 atomic_inc_x2 = Atomic(Increment, 2);
    108 atomic_dec_x2 = Atomic(Decrement, 2);
}
