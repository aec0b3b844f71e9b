//! The encoding DS: the local data share, and the exchanges between lanes that pass through it.

use self::Kind::*;
use super::transfer::AtomicOperation::{self, *};
use super::transfer::Narrow::{I8, I16, U8, U16};
use super::transfer::RegisterPart::{High, Low, Whole};
use super::transfer::TransferKind::{self, Atomic, Load, Store};
use super::transfer::{Transfer, Width, data_register};
use crate::decode::encoding::{Decoded, Row, Words};
use crate::decode::error::DecodeError;
use crate::decode::instruction_set::InstructionSet;
use crate::decode::operand::Vgpr;

/// A DS instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the fields are named for what they hold")]
pub enum Lds {
    /// One access.
    Access(LdsAccess),
    /// `ds_read2*` and `ds_write2*`. Both accesses use the address from before the instruction.
    TwoAccesses([LdsAccess; 2]),
    /// `ds_read_b64_tr_*`: a load of two words, after which each 16 lanes transpose their elements. Laid end to end,
    /// those make rows of 16, and each lane gets one column.
    Transposed { access: LdsAccess, element_bits: u32 },
    /// It moves a word between lanes, and touches no memory.
    Exchange { pattern: LaneExchange, data: Vgpr, destination: Vgpr },
    /// `ds_gws_init`.
    GridBarrierInit,
    /// `ds_gws_barrier`. The first active lane of `others` holds how many other wavefronts to wait for.
    GridBarrier { others: Vgpr },
    /// `ds_nop`.
    Nop,
}

/// An access at each lane's address plus an offset.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct LdsAccess {
    /// What is moved.
    pub transfer: Transfer,
    /// Each lane's address.
    pub address: Vgpr,
    /// In bytes.
    pub offset: u32,
}

/// Which lanes exchange words. An address plus the offset is four times a lane's number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "the fields are named for what they hold")]
pub enum LaneExchange {
    /// `ds_swizzle_b32`, with the pattern in its offset field.
    Swizzle(u16),
    /// `ds_permute_b32`: each lane names the lane that it writes to.
    Permute { address: Vgpr, offset: u32 },
    /// `ds_bpermute_b32`: each lane names the lane that it reads from.
    BackwardPermute { address: Vgpr, offset: u32 },
}

#[derive(Clone, Copy)]
enum Kind {
    One(TransferKind),
    /// An atomic operation on this many words that returns the old value.
    Returning(AtomicOperation, u32),
    /// Two transfers of `words` each, whose offsets count in units of `stride` such transfers.
    LoadTwo {
        words: u32,
        stride: u32,
    },
    StoreTwo {
        words: u32,
        stride: u32,
    },
    /// Of elements with this many bits.
    LoadTransposed(u32),
    Swizzle,
    Permute,
    BackwardPermute,
    GridBarrierInit,
    GridBarrier,
    Nop,
}

macro_rules! rows {
    ($($opcode:literal $name:ident $($only:ident)? = $kind:expr;)*) => {
        &[$(Row::new($opcode, stringify!($name), $kind)$(.only_in(InstructionSet::$only))?),*]
    };
}

/// Each operation has four opcodes: one for 32 bits, plus 32 if it returns the old value, plus 64 for 64 bits.
macro_rules! atomics {
    ($($opcode:literal $name:ident $type:ident = $atomic:ident;)*) => {
        &[$(
            Row::new($opcode, concat!(stringify!($name), "_", stringify!($type), "32"), One(Atomic($atomic, 1))),
            Row::new($opcode + 32, concat!(stringify!($name), "_rtn_", stringify!($type), "32"), Returning($atomic, 1)),
            Row::new($opcode + 64, concat!(stringify!($name), "_", stringify!($type), "64"), One(Atomic($atomic, 2))),
            Row::new($opcode + 96, concat!(stringify!($name), "_rtn_", stringify!($type), "64"), Returning($atomic, 2)),
        )*]
    };
}

static ATOMICS: &[Row<Kind>] = atomics! {
    0 ds_add u = Add;
    1 ds_sub u = Subtract;
    2 ds_rsub u = SubtractFrom;
    3 ds_inc u = Increment;
    4 ds_dec u = Decrement;
    5 ds_min i = SignedMin;
    6 ds_max i = SignedMax;
    7 ds_min u = Min;
    8 ds_max u = Max;
    9 ds_and b = And;
    10 ds_or b = Or;
    11 ds_xor b = Xor;
    12 ds_mskor b = MaskOr;
    16 ds_cmpst b = CompareStore;
    17 ds_cmpst f = FloatCompareStore;
    18 ds_min f = FloatMin;
    19 ds_max f = FloatMax;
};

static ROWS: &[Row<Kind>] = rows! {
    13 ds_write_b32 = One(Store(Width::Words(1)));
    14 ds_write2_b32 = StoreTwo { words: 1, stride: 1 };
    15 ds_write2st64_b32 = StoreTwo { words: 1, stride: 64 };
    20 ds_nop = Nop;
    21 ds_add_f32 = One(Atomic(FloatAdd, 1));
    23 ds_pk_add_f16 Gfx942 = One(Atomic(PackedAddF16, 1));
    24 ds_pk_add_bf16 Gfx942 = One(Atomic(PackedAddBf16, 1));
    30 ds_write_b8 = One(Store(Width::Narrow(U8, Low)));
    31 ds_write_b16 = One(Store(Width::Narrow(U16, Low)));
    45 ds_wrxchg_rtn_b32 = Returning(Swap, 1);
    52 ds_wrap_rtn_b32 = Returning(Wrap, 1);
    53 ds_add_rtn_f32 = Returning(FloatAdd, 1);
    54 ds_read_b32 = One(Load(Width::Words(1)));
    55 ds_read2_b32 = LoadTwo { words: 1, stride: 1 };
    56 ds_read2st64_b32 = LoadTwo { words: 1, stride: 64 };
    57 ds_read_i8 = One(Load(Width::Narrow(I8, Whole)));
    58 ds_read_u8 = One(Load(Width::Narrow(U8, Whole)));
    59 ds_read_i16 = One(Load(Width::Narrow(I16, Whole)));
    60 ds_read_u16 = One(Load(Width::Narrow(U16, Whole)));
    61 ds_swizzle_b32 = Swizzle;
    62 ds_permute_b32 = Permute;
    63 ds_bpermute_b32 = BackwardPermute;
    77 ds_write_b64 = One(Store(Width::Words(2)));
    78 ds_write2_b64 = StoreTwo { words: 2, stride: 1 };
    79 ds_write2st64_b64 = StoreTwo { words: 2, stride: 64 };
    84 ds_write_b8_d16_hi = One(Store(Width::Narrow(U8, High)));
    85 ds_write_b16_d16_hi = One(Store(Width::Narrow(U16, High)));
    86 ds_read_u8_d16 = One(Load(Width::Narrow(U8, Low)));
    87 ds_read_u8_d16_hi = One(Load(Width::Narrow(U8, High)));
    88 ds_read_i8_d16 = One(Load(Width::Narrow(I8, Low)));
    89 ds_read_i8_d16_hi = One(Load(Width::Narrow(I8, High)));
    90 ds_read_u16_d16 = One(Load(Width::Narrow(U16, Low)));
    91 ds_read_u16_d16_hi = One(Load(Width::Narrow(U16, High)));
    92 ds_add_f64 = One(Atomic(FloatAdd, 2));
    109 ds_wrxchg_rtn_b64 = Returning(Swap, 2);
    118 ds_read_b64 = One(Load(Width::Words(2)));
    119 ds_read2_b64 = LoadTwo { words: 2, stride: 1 };
    120 ds_read2st64_b64 = LoadTwo { words: 2, stride: 64 };
    124 ds_add_rtn_f64 = Returning(FloatAdd, 2);
    153 ds_gws_init = GridBarrierInit;
    157 ds_gws_barrier = GridBarrier;
    183 ds_pk_add_rtn_f16 Gfx942 = Returning(PackedAddF16, 1);
    184 ds_pk_add_rtn_bf16 Gfx942 = Returning(PackedAddBf16, 1);
    222 ds_write_b96 = One(Store(Width::Words(3)));
    223 ds_write_b128 = One(Store(Width::Words(4)));
    224 ds_read_b64_tr_b4 Gfx950 = LoadTransposed(4);
    226 ds_read_b64_tr_b8 Gfx950 = LoadTransposed(8);
    227 ds_read_b64_tr_b16 Gfx950 = LoadTransposed(16);
    254 ds_read_b96 = One(Load(Width::Words(3)));
    255 ds_read_b128 = One(Load(Width::Words(4)));
};

#[inline(never)]
pub(in crate::decode) fn decode(words: Words) -> Result<Decoded<Lds>, DecodeError> {
    let opcode = words.field(17, 8);
    let row = words.find(ATOMICS, opcode).map_or_else(|| words.require("DS", ROWS, opcode), Ok)?;
    if words.flag(16) && !matches!(row.details, GridBarrierInit | GridBarrier | Nop) {
        return Err(DecodeError::Unsupported("an access to the global data share"));
    }
    let (offset, address) = (words.field(0, 16), Vgpr::new(words.field(32, 8)));
    let data = [data_register(words, 40, 25), data_register(words, 48, 25)];
    let destination = data_register(words, 56, 25);
    let one = |transfer| Lds::Access(LdsAccess { transfer, address, offset });
    let two = |kind: fn(Width) -> TransferKind, words: u32, stride: u32| {
        let access = |data, destination, offset: u32| LdsAccess {
            transfer: kind(Width::Words(words)).with([data; 2], destination, false),
            address,
            offset: offset * 4 * words * stride,
        };
        let second = access(data[1], destination.after(words), offset >> 8);
        Lds::TwoAccesses([access(data[0], destination, offset & 0xff), second])
    };
    let exchange = |pattern, data| Lds::Exchange { pattern, data, destination };
    let operation = match row.details {
        One(kind) => one(kind.with(data, destination, false)),
        Returning(operation, words) => one(Atomic(operation, words).with(data, destination, true)),
        LoadTwo { words, stride } => two(Load, words, stride),
        StoreTwo { words, stride } => two(Store, words, stride),
        LoadTransposed(element_bits) => {
            let transfer = Load(Width::Words(2)).with(data, destination, false);
            Lds::Transposed { access: LdsAccess { transfer, address, offset }, element_bits }
        }
        Swizzle if offset >= 0xe000 => {
            return Err(DecodeError::Unsupported("a swizzle for Fourier transforms"));
        }
        // A swizzle has its data in the field for the address.
        Swizzle => exchange(LaneExchange::Swizzle(offset as u16), address),
        Permute => exchange(LaneExchange::Permute { address, offset }, data[0]),
        BackwardPermute => exchange(LaneExchange::BackwardPermute { address, offset }, data[0]),
        GridBarrierInit => Lds::GridBarrierInit,
        GridBarrier => Lds::GridBarrier { others: address },
        Nop => Lds::Nop,
    };
    Ok(Decoded { mnemonic: row.mnemonic, size: 8, operation })
}
