//! Scalar memory and the clocks: the encoding SMEM.

use crate::execute::memory::{Hint, Place};
use crate::execute::wave::Wave;
use crate::execute::{Access, Context, Stop};
use crate::instruction::{self, Executed, Instruction, Row, Step, Undecodable, Words};
use crate::simd::Routine;

/// `None` for those that do nothing, since there are no caches.
static ROWS: &[Row<Option<Routine>>] = &[
    Row::new(0, "s_load_dword", Some(Routine::plain(load::<4>))),
    Row::new(1, "s_load_dwordx2", Some(Routine::plain(load::<8>))),
    Row::new(2, "s_load_dwordx4", Some(Routine::plain(load::<16>))),
    Row::new(3, "s_load_dwordx8", Some(Routine::plain(load::<32>))),
    Row::new(4, "s_load_dwordx16", Some(Routine::plain(load::<64>))),
    Row::new(16, "s_store_dword", Some(Routine::plain(store::<1>))),
    Row::new(17, "s_store_dwordx2", Some(Routine::plain(store::<2>))),
    Row::new(18, "s_store_dwordx4", Some(Routine::plain(store::<4>))),
    Row::new(32, "s_dcache_inv", None),
    Row::new(33, "s_dcache_wb", None),
    Row::new(34, "s_dcache_inv_vol", None),
    Row::new(35, "s_dcache_wb_vol", None),
    Row::new(36, "s_memtime", Some(Routine::plain(shader_clock))),
    Row::new(37, "s_memrealtime", Some(Routine::plain(real_time_clock))),
    Row::new(38, "s_atc_probe", None),
    Row::new(39, "s_atc_probe_buffer", None),
    Row::new(40, "s_dcache_discard", None),
    Row::new(41, "s_dcache_discard_x2", None),
];

pub(in crate::instruction) struct Operation {
    data: u8,
    base: u8,
    offset: i32,
    offset_register: Option<u8>,
    is_uncached: bool,
    hint: Hint,
}

pub(in crate::instruction) fn decode(words: Words) -> Result<Instruction, Undecodable> {
    let row = words.find("SMEM", &[ROWS], words.field(18, 8))?;
    let (has_immediate, has_register) = (words.flag(17), words.flag(14));
    let operation = Operation {
        data: words.field(6, 7) as u8,
        base: 2 * words.field(0, 6) as u8,
        offset: if has_immediate { words.signed(32, 21) } else { 0 },
        offset_register: match (has_register, has_immediate) {
            (true, _) => Some(words.field(57, 7) as u8),
            (false, false) => Some(words.field(32, 7) as u8),
            (false, true) => None,
        },
        is_uncached: words.flag(16),
        hint: Hint::default(),
    };
    let step = row.does.map(|routine| Step::new(routine, instruction::Operation::ScalarMemory(operation)));
    Ok(Instruction::new(row.name, 8, Vec::from_iter(step)))
}

impl Operation {
    #[inline(always)]
    fn of(operation: &instruction::Operation) -> &Self {
        let instruction::Operation::ScalarMemory(operation) = operation else { unreachable!() };
        operation
    }

    #[inline(always)]
    fn place<'a>(
        &self,
        bytes: u32,
        access: Access,
        wave: &Wave,
        context: &'a mut Context<'_, '_>,
    ) -> Result<Place<'a>, Box<Stop>> {
        let offset = i64::from(self.offset) + self.offset_register.map_or(0, |at| i64::from(wave.scalar(at)));
        let address = wave.pair(self.base).wrapping_add_signed(offset) & !3;
        // The first active lane stands for all, since they share the address.
        let blame = |cause| Stop::in_lane(wave.exec().trailing_zeros() as usize % 64, cause);
        context.global.place(address, bytes, access, &self.hint).map_err(blame)
    }
}

fn load<const BYTES: usize>(
    operation: &instruction::Operation,
    wave: &mut Wave,
    context: &mut Context<'_, '_>,
) -> Executed {
    let operation = Operation::of(operation);
    let bytes: [u8; BYTES] = operation.place(BYTES as u32, Access::Read, wave, context)?.read(0);
    wave.set_scalar_bytes(operation.data, bytes);
    if operation.is_uncached {
        wave.note_poll();
    }
    Ok(())
}

fn store<const WORDS: u8>(
    operation: &instruction::Operation,
    wave: &mut Wave,
    context: &mut Context<'_, '_>,
) -> Executed {
    let operation = Operation::of(operation);
    let place = operation.place(4 * u32::from(WORDS), Access::Write, wave, context)?;
    for index in 0..WORDS {
        place.write(4 * u32::from(index), wave.scalar(operation.data + index).to_le_bytes());
    }
    wave.note_write();
    Ok(())
}

fn shader_clock(
    operation: &instruction::Operation,
    wave: &mut Wave,
    context: &mut Context<'_, '_>,
) -> Executed {
    let time = context.shared.clock.shader_cycles(&mut wave.clock_readings);
    wave.set_pair(Operation::of(operation).data, time);
    Ok(())
}

fn real_time_clock(
    operation: &instruction::Operation,
    wave: &mut Wave,
    context: &mut Context<'_, '_>,
) -> Executed {
    let time = context.shared.clock.real_time(&mut wave.clock_readings);
    wave.set_pair(Operation::of(operation).data, time);
    Ok(())
}
