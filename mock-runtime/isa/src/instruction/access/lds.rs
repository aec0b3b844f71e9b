//! The local data share, the encoding DS, with the exchanges between lanes that go through it.

use self::Effect::*;
use super::Narrow::{I8, I16, U8, U16};
use super::Part::{High, Low, Whole};
use super::Transfer::{self, Atomic, Load, LoadNarrow, Store, StoreNarrow};
use super::atomic::{self, *};
use super::{Addressing, Encoding, Movement, Space, data_register};
use crate::execute::Context;
use crate::execute::wave::{LANES, Lanes, Vgpr, Wave, lanes_of};
use crate::instruction::{self, Exit, Flow, Generation, Instruction, Row, Step, Undecodable, Words};
use crate::simd::Routine;

#[derive(Clone, Copy)]
enum Effect {
    One(Transfer),
    /// Two transfers, whose offsets count this many elements each.
    Two(Transfer, u32),
    /// An atomic operation that gives the old value.
    Returning(atomic::Atomic),
    Swizzle,
    Push,
    Pull,
    GridBarrier,
    Nothing,
}

macro_rules! rows {
    ($($opcode:literal $name:ident $($only:ident)? = $effect:expr;)*) => {
        &[$(Row::new($opcode, stringify!($name), $effect)$(.only(Generation::$only))?),*]
    };
}

/// Each has four opcodes: for 32 bits, 32 more if it gives the old value, and 64 more for 64 bits.
macro_rules! atomics {
    ($($opcode:literal $name:ident $type:ident = $atomic:ident;)*) => {
        &[$(
            Row::new($opcode, concat!(stringify!($name), "_", stringify!($type), "32"), One(Atomic($atomic[0]))),
            Row::new($opcode + 32, concat!(stringify!($name), "_rtn_", stringify!($type), "32"), Returning($atomic[0])),
            Row::new($opcode + 64, concat!(stringify!($name), "_", stringify!($type), "64"), One(Atomic($atomic[1]))),
            Row::new($opcode + 96, concat!(stringify!($name), "_rtn_", stringify!($type), "64"), Returning($atomic[1])),
        )*]
    };
}

static ATOMICS: &[Row<Effect>] = atomics! {
    0 ds_add u = ADD;
    1 ds_sub u = SUBTRACT;
    2 ds_rsub u = SUBTRACT_FROM;
    3 ds_inc u = INCREMENT;
    4 ds_dec u = DECREMENT;
    5 ds_min i = SIGNED_MIN;
    6 ds_max i = SIGNED_MAX;
    7 ds_min u = MIN;
    8 ds_max u = MAX;
    9 ds_and b = AND;
    10 ds_or b = OR;
    11 ds_xor b = XOR;
    12 ds_mskor b = MASK_OR;
    16 ds_cmpst b = COMPARE_STORE;
    17 ds_cmpst f = REAL_COMPARE_STORE;
    18 ds_min f = REAL_MIN;
    19 ds_max f = REAL_MAX;
};

static ROWS: &[Row<Effect>] = rows! {
    13 ds_write_b32 = One(Store(1));
    14 ds_write2_b32 = Two(Store(1), 1);
    15 ds_write2st64_b32 = Two(Store(1), 64);
    20 ds_nop = Nothing;
    21 ds_add_f32 = One(Atomic(REAL_ADD[0]));
    23 ds_pk_add_f16 Gfx942 = One(Atomic(ADD_HALVES));
    24 ds_pk_add_bf16 Gfx942 = One(Atomic(ADD_BRAIN_HALVES));
    30 ds_write_b8 = One(StoreNarrow(U8, Low));
    31 ds_write_b16 = One(StoreNarrow(U16, Low));
    45 ds_wrxchg_rtn_b32 = Returning(SWAP[0]);
    52 ds_wrap_rtn_b32 = Returning(WRAP[0]);
    53 ds_add_rtn_f32 = Returning(REAL_ADD[0]);
    54 ds_read_b32 = One(Load(1));
    55 ds_read2_b32 = Two(Load(1), 1);
    56 ds_read2st64_b32 = Two(Load(1), 64);
    57 ds_read_i8 = One(LoadNarrow(I8, Whole));
    58 ds_read_u8 = One(LoadNarrow(U8, Whole));
    59 ds_read_i16 = One(LoadNarrow(I16, Whole));
    60 ds_read_u16 = One(LoadNarrow(U16, Whole));
    61 ds_swizzle_b32 = Swizzle;
    62 ds_permute_b32 = Push;
    63 ds_bpermute_b32 = Pull;
    77 ds_write_b64 = One(Store(2));
    78 ds_write2_b64 = Two(Store(2), 1);
    79 ds_write2st64_b64 = Two(Store(2), 64);
    84 ds_write_b8_d16_hi = One(StoreNarrow(U8, High));
    85 ds_write_b16_d16_hi = One(StoreNarrow(U16, High));
    86 ds_read_u8_d16 = One(LoadNarrow(U8, Low));
    87 ds_read_u8_d16_hi = One(LoadNarrow(U8, High));
    88 ds_read_i8_d16 = One(LoadNarrow(I8, Low));
    89 ds_read_i8_d16_hi = One(LoadNarrow(I8, High));
    90 ds_read_u16_d16 = One(LoadNarrow(U16, Low));
    91 ds_read_u16_d16_hi = One(LoadNarrow(U16, High));
    92 ds_add_f64 = One(Atomic(REAL_ADD[1]));
    109 ds_wrxchg_rtn_b64 = Returning(SWAP[1]);
    118 ds_read_b64 = One(Load(2));
    119 ds_read2_b64 = Two(Load(2), 1);
    120 ds_read2st64_b64 = Two(Load(2), 64);
    124 ds_add_rtn_f64 = Returning(REAL_ADD[1]);
    // Each dispatch has a barrier of its own, and is told the count at every arrival.
    153 ds_gws_init = Nothing;
    157 ds_gws_barrier = GridBarrier;
    183 ds_pk_add_rtn_f16 Gfx942 = Returning(ADD_HALVES);
    184 ds_pk_add_rtn_bf16 Gfx942 = Returning(ADD_BRAIN_HALVES);
    222 ds_write_b96 = One(Store(3));
    223 ds_write_b128 = One(Store(4));
    254 ds_read_b96 = One(Load(3));
    255 ds_read_b128 = One(Load(4));
};

/// An access to memory.
pub(in crate::instruction) struct Operation {
    movement: Movement,
    address: Vgpr,
    offset: u32,
}

/// An instruction that touches no memory.
pub(in crate::instruction) struct Exchange {
    effect: Effect,
    address: Vgpr,
    data: Vgpr,
    destination: Vgpr,
    offset: u32,
}

pub(in crate::instruction) fn decode(words: Words) -> Result<Instruction, Undecodable> {
    let row = words.find("DS", &[ATOMICS, ROWS], words.field(17, 8))?;
    if words.flag(16) && !matches!(row.does, GridBarrier | Nothing) {
        return Err("an access to the global data share".into());
    }
    let offset = words.field(0, 16);
    if matches!(row.does, Swizzle) && offset >= 0xe000 {
        return Err("a swizzle for Fourier transforms".into());
    }
    let (address, destination) = (Vgpr::new(words.field(32, 8)), data_register(words, 56, 25));
    let data = [40, 48].map(|first| data_register(words, first, 25));
    let access = |movement: Movement, offset| {
        let routine = movement.transfer.routine::<Operation>();
        Step::new(routine, instruction::Operation::Lds(Operation { movement, address, offset }))
    };
    let steps = match row.does {
        One(one) => vec![access(Movement::new(one, data, destination, false), offset)],
        Returning(atomic) => vec![access(Movement::new(Atomic(atomic), data, destination, true), offset)],
        Two(each, elements) => {
            let (step, size) = (each.bytes() * elements, each.bytes() / 4);
            let first = access(Movement::new(each, data, destination, false), (offset & 0xff) * step);
            let second = access(
                Movement::new(each, [data[1]; 2], destination.after(size), false),
                (offset >> 8) * step,
            );
            // The load that overwrites the address comes last.
            let overwrites = matches!(each, Load(_)) && address.is_among(destination, size);
            if overwrites { vec![second, first] } else { vec![first, second] }
        }
        effect => vec![Exchange { effect, address, data: data[0], destination, offset }.into_step()],
    };
    Ok(Instruction {
        exit: matches!(row.does, GridBarrier).then_some(Exit::ONWARD),
        ..Instruction::new(row.name, 8, steps)
    })
}

impl Encoding for Operation {
    #[inline(always)]
    fn locate<'a>(operation: &'a instruction::Operation, _: &Wave) -> (&'a Movement, Addressing) {
        let instruction::Operation::Lds(Self { movement, address, offset }) = operation else {
            unreachable!()
        };
        (movement, Addressing { space: Space::Lds, base: (*offset).into(), low: Some(*address), high: None })
    }
}

impl Exchange {
    fn into_step(self) -> Step {
        let routine = Routine::plain(|operation, wave, context| {
            let instruction::Operation::Exchange(exchange) = operation else { unreachable!() };
            exchange.execute(wave, context);
            Ok(())
        });
        Step::new(routine, instruction::Operation::Exchange(self))
    }

    fn execute(&self, wave: &mut Wave, context: &mut Context<'_, '_>) {
        let (addresses, data) = (*wave.vector(self.address), self.data);
        let named_lane = |lane: usize| addresses[lane].wrapping_add(self.offset) as usize / 4 % LANES;
        match self.effect {
            Swizzle => self.pull(&addresses, |lane| swizzled(self.offset as usize, lane), wave),
            Pull => self.pull(&wave.vector(data).clone(), named_lane, wave),
            Push => {
                let mut received = [0; LANES];
                lanes_of(wave.exec()).for_each(|lane| received[named_lane(lane)] = wave.vector(data)[lane]);
                self.pull(&received, |lane| lane, wave);
            }
            GridBarrier => wave.flow = wait_for_grid(&addresses, wave, context),
            One(_) | Two(..) | Returning(_) | Nothing => {}
        }
    }

    /// Gives each active lane another's value, or 0 if that lane is not active.
    fn pull(&self, values: &Lanes, source: impl Fn(usize) -> usize, wave: &mut Wave) {
        let exec = wave.exec();
        for lane in lanes_of(exec) {
            let source = source(lane);
            wave.vector_mut(self.destination)[lane] =
                if exec >> source & 1 == 1 { values[source] } else { 0 };
        }
    }
}

/// The lane that a lane reads under a swizzle's pattern.
fn swizzled(pattern: usize, lane: usize) -> usize {
    let [and, or, xor] = [0, 5, 10].map(|first| pattern >> first & 31);
    match pattern {
        0xc000.. => {
            let (fixed, distance) = (and, if pattern & 0x400 == 0 { or } else { 32 - or });
            lane & (32 | fixed) | (lane + distance) & 31 & !fixed
        }
        0x8000.. => lane & !3 | pattern >> (2 * (lane & 3)) & 3,
        _ => lane & 32 | (lane & and | or) ^ xor,
    }
}

/// The first active lane holds how many other wavefronts to wait for. Until they come, the instruction repeats.
fn wait_for_grid(others: &Lanes, wave: &mut Wave, context: &mut Context<'_, '_>) -> Flow {
    let barrier = &mut context.shared.grid_barrier;
    if wave.grid_round.is_none() {
        wave.grid_round = Some(barrier.round);
        wave.note_write();
        barrier.arrived += 1;
        if barrier.arrived > others[wave.exec().trailing_zeros() as usize % LANES] {
            (barrier.arrived, barrier.round) = (0, barrier.round + 1);
        }
    }
    if wave.grid_round.take_if(|round| *round < barrier.round).is_some() {
        return Flow::Next;
    }
    wave.pc -= 8;
    Flow::Sleep
}
