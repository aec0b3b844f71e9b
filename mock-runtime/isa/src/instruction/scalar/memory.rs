//! Scalar memory and the clocks: the encoding SMEM.

use crate::execute::wave::Wave;
use crate::execute::{Access, Context, Stop};
use crate::instruction::{self, Instruction, Row, Undecodable, Words};

#[derive(Clone, Copy)]
enum Effect {
    /// Of this many words.
    Load(u8),
    Store(u8),
    ShaderClock,
    RealTimeClock,
    /// There are no caches.
    Nothing,
}

static ROWS: &[Row<Effect>] = &[
    Row::new(0, "s_load_dword", Effect::Load(1)),
    Row::new(1, "s_load_dwordx2", Effect::Load(2)),
    Row::new(2, "s_load_dwordx4", Effect::Load(4)),
    Row::new(3, "s_load_dwordx8", Effect::Load(8)),
    Row::new(4, "s_load_dwordx16", Effect::Load(16)),
    Row::new(16, "s_store_dword", Effect::Store(1)),
    Row::new(17, "s_store_dwordx2", Effect::Store(2)),
    Row::new(18, "s_store_dwordx4", Effect::Store(4)),
    Row::new(32, "s_dcache_inv", Effect::Nothing),
    Row::new(33, "s_dcache_wb", Effect::Nothing),
    Row::new(34, "s_dcache_inv_vol", Effect::Nothing),
    Row::new(35, "s_dcache_wb_vol", Effect::Nothing),
    Row::new(36, "s_memtime", Effect::ShaderClock),
    Row::new(37, "s_memrealtime", Effect::RealTimeClock),
    Row::new(38, "s_atc_probe", Effect::Nothing),
    Row::new(39, "s_atc_probe_buffer", Effect::Nothing),
    Row::new(40, "s_dcache_discard", Effect::Nothing),
    Row::new(41, "s_dcache_discard_x2", Effect::Nothing),
];

pub(in crate::instruction) struct Operation {
    effect: Effect,
    data: u8,
    base: u8,
    offset: i32,
    offset_register: Option<u8>,
    is_uncached: bool,
}

pub(in crate::instruction) fn decode(words: Words) -> Result<Instruction, Undecodable> {
    let row = words.find("SMEM", &[ROWS], words.field(18, 8))?;
    let (has_immediate, has_register) = (words.flag(17), words.flag(14));
    let operation = Operation {
        effect: row.does,
        data: words.field(6, 7) as u8,
        base: 2 * words.field(0, 6) as u8,
        offset: if has_immediate { words.signed(32, 21) } else { 0 },
        offset_register: match (has_register, has_immediate) {
            (true, _) => Some(words.field(57, 7) as u8),
            (false, false) => Some(words.field(32, 7) as u8),
            (false, true) => None,
        },
        is_uncached: words.flag(16),
    };
    Ok(Instruction { name: row.name, size: 8, operation: instruction::Operation::ScalarMemory(operation) })
}

impl Operation {
    pub(in crate::instruction) fn execute(
        &self,
        wave: &mut Wave,
        context: &mut Context<'_, '_>,
    ) -> Result<(), Box<Stop>> {
        let offset = i64::from(self.offset) + self.offset_register.map_or(0, |at| i64::from(wave.scalar(at)));
        let address = wave.pair(self.base).wrapping_add_signed(offset) & !3;
        // The first active lane stands for all, since they share the address.
        let lane = wave.exec().trailing_zeros() as usize % 64;
        let blame = |cause| Stop::in_lane(lane, cause);
        match self.effect {
            Effect::Load(count) => {
                let place =
                    context.global.place(address, 4 * u32::from(count), Access::Read).map_err(blame)?;
                (0..count).for_each(|index| wave.set_scalar(self.data + index, place.word(index.into())));
                wave.activity.polls += u32::from(self.is_uncached);
            }
            Effect::Store(count) => {
                let place =
                    context.global.place(address, 4 * u32::from(count), Access::Write).map_err(blame)?;
                for index in 0..count {
                    place.write(4 * u32::from(index), wave.scalar(self.data + index).to_le_bytes());
                }
                wave.activity.note_write();
            }
            Effect::ShaderClock => {
                let time = context.shared.clock.shader_cycles(&mut wave.clock_readings);
                wave.set_pair(self.data, time);
            }
            Effect::RealTimeClock => {
                let time = context.shared.clock.real_time(&mut wave.clock_readings);
                wave.set_pair(self.data, time);
            }
            Effect::Nothing => {}
        }
        Ok(())
    }
}
