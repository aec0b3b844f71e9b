//! Scalar loads and stores, and reading the clocks.

use crate::decode::{ScalarAddress, ScalarMemory, Sgpr};
use crate::exec::access::{Access, AddressSpace};
use crate::exec::context::Context;
use crate::exec::fault::{StepFault, StepResult};
use crate::exec::memory::{CheckedBytes, RegionHint};
use crate::exec::step::Function;
use crate::exec::step_list::StepList;
use crate::exec::wave::{Flow, Wave, hidden};
use crate::lanes::{LANES, first_lane};

#[derive(Clone, Copy)]
struct Address {
    base: Sgpr,
    offset: i32,
    offset_register: Sgpr,
}

struct Operands {
    data: Sgpr,
    words: u8,
    address: Address,
    is_uncached: bool,
    hint: RegionHint,
}

#[inline(never)]
pub(in crate::exec) fn lower(operation: &ScalarMemory, steps: &mut StepList<'_>) {
    let (function, kind, data, words, address, is_uncached): (Function<Operands>, _, _, _, _, _) =
        match *operation {
            ScalarMemory::Load { destination, words, address, is_uncached } => {
                let load = [load::<4>, load::<8>, load::<16>, load::<32>, load::<64>][words.ilog2() as usize];
                (load, Access::Read, destination, words, address, is_uncached)
            }
            ScalarMemory::Store { data, words, address } => {
                (store, Access::Write, data, words, address, false)
            }
            ScalarMemory::ShaderClock { destination } | ScalarMemory::RealTimeClock { destination } => {
                let is_real_time = matches!(operation, ScalarMemory::RealTimeClock { .. });
                return steps.push_plain(Reading { destination, pc: steps.pc, is_real_time }, read_clock);
            }
        };
    let address = Address::from(address);
    if let Some(reporter) = steps.reporter() {
        let what = (AddressSpace::Global, kind, 4 * u32::from(words));
        steps.push_plain((reporter, what, address), |(reporter, what, address), wave, context| {
            let lanes = 1 << first_lane(wave.exec());
            reporter.report_access(*what, (lanes, &[address.value(wave); LANES]), wave, context);
            Ok(())
        });
    }
    steps.push_plain(Operands { data, words, address, is_uncached, hint: RegionHint::default() }, function);
}

impl From<ScalarAddress> for Address {
    fn from(ScalarAddress { base, offset, offset_register }: ScalarAddress) -> Self {
        Self { base, offset, offset_register: offset_register.unwrap_or(hidden::ZERO) }
    }
}

impl Address {
    #[inline(always)]
    fn value(&self, wave: &Wave) -> u64 {
        let offset = i64::from(self.offset) + i64::from(wave.scalar(self.offset_register));
        wave.pair(self.base).wrapping_add_signed(offset) & !3
    }
}

impl Operands {
    #[inline(always)]
    fn bytes<'a>(
        &self,
        bytes: u32,
        access: Access,
        wave: &Wave,
        context: &'a mut Context<'_, '_>,
    ) -> Result<CheckedBytes<'a>, Box<StepFault>> {
        // The first active lane stands for all, since they share the address.
        let blame = |cause| StepFault::in_lane(first_lane(wave.exec()), cause);
        context.global.bytes(self.address.value(wave), bytes, access, &self.hint).map_err(blame)
    }
}

fn load<const BYTES: usize>(
    operands: &Operands,
    wave: &mut Wave,
    context: &mut Context<'_, '_>,
) -> StepResult {
    let bytes: [u8; BYTES] = operands.bytes(BYTES as u32, Access::Read, wave, context)?.read(0);
    wave.set_scalar_bytes(operands.data, bytes);
    if operands.is_uncached {
        wave.note_poll();
    }
    Ok(())
}

fn store(operands: &Operands, wave: &mut Wave, context: &mut Context<'_, '_>) -> StepResult {
    let bytes = operands.bytes(4 * u32::from(operands.words), Access::Write, wave, context)?;
    for index in 0..operands.words {
        bytes.write(4 * u32::from(index), wave.scalar(operands.data.after(index)).to_le_bytes());
    }
    wave.note_write();
    Ok(())
}

/// An instruction that reads a clock.
struct Reading {
    destination: Sgpr,
    pc: u64,
    is_real_time: bool,
}

fn read_clock(reading: &Reading, wave: &mut Wave, context: &mut Context<'_, '_>) -> StepResult {
    let clock = &mut context.dispatch.clock;
    let hertz = if reading.is_real_time { clock.real_time_hz } else { clock.shader_hz };
    let ticks = clock.read(hertz, reading.pc, wave.activity.has_written, &mut wave.clock_readings);
    wave.set_pair(reading.destination, ticks);
    if wave.clock_readings.is_waiting {
        wave.flow = Flow::Sleep;
    }
    Ok(())
}
