//! Scalar loads and stores, and reading the clocks.

use crate::decode::{ScalarAddress, ScalarMemory, Sgpr};
use crate::exec::access::{Access, AddressSpace};
use crate::exec::context::Context;
use crate::exec::exit::Exit;
use crate::exec::fault::{Cause, StepFault, StepResult};
use crate::exec::memory::RegionHint;
use crate::exec::step::{Function, Step};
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
pub(in crate::exec) fn lower(operation: &ScalarMemory, steps: &mut StepList<'_>) -> Option<Exit> {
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
                steps.push_plain(Reading { destination, pc: steps.pc, is_real_time }, read_clock);
                return Some(Exit::Continue);
            }
        };
    let address = Address::from(address);
    if let Some(reporter) = steps.reporter() {
        let what = (AddressSpace::Global, kind, 4 * u32::from(words), None);
        steps.push_plain((reporter, what, address), |(reporter, what, address), wave, context| {
            let lanes = 1 << first_lane(wave.exec());
            reporter.report_access(*what, (lanes, &[address.value(wave); LANES]), wave, context);
            Ok(())
        });
    }
    steps.push_plain(Operands { data, words, address, is_uncached, hint: RegionHint::default() }, function);
    None
}

/// Where a step finds its region, if it is a scalar access.
pub(in crate::exec) fn hint_of(step: &Step) -> Option<&RegionHint> {
    step.operands::<Operands>().map(|operands| &operands.hint)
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
    /// If the fault is tolerated, moves the words that can be reached, and reads the others as zero.
    #[cold]
    fn after_fault(
        &self,
        cause: Cause,
        access: Access,
        wave: &mut Wave,
        context: &mut Context<'_, '_>,
    ) -> StepResult {
        if context.dispatch.overruns.tolerates(&cause) {
            let first = self.address.value(wave);
            for index in 0..self.words {
                let (register, address) = (self.data.after(index), first.wrapping_add(4 * u64::from(index)));
                match context.global.bytes(address, 4, access, &self.hint) {
                    bytes if access == Access::Read => {
                        wave.set_scalar(register, bytes.map_or(0, |it| it.word(0)))
                    }
                    bytes => bytes.iter().for_each(|it| it.write(0, wave.scalar(register).to_le_bytes())),
                }
            }
            if !context.dispatch.overruns.meet(&cause) {
                return Ok(());
            }
        }
        // The first active lane stands for all, since they share the address.
        Err(StepFault::in_lane(first_lane(wave.exec()), cause))
    }
}

fn load<const BYTES: usize>(
    operands: &Operands,
    wave: &mut Wave,
    context: &mut Context<'_, '_>,
) -> StepResult {
    match context.global.bytes(operands.address.value(wave), BYTES as u32, Access::Read, &operands.hint) {
        Ok(bytes) => wave.set_scalar_bytes::<BYTES>(operands.data, bytes.read(0)),
        Err(cause) => return operands.after_fault(cause, Access::Read, wave, context),
    }
    if operands.is_uncached {
        wave.note_poll();
    }
    Ok(())
}

fn store(operands: &Operands, wave: &mut Wave, context: &mut Context<'_, '_>) -> StepResult {
    let (address, size) = (operands.address.value(wave), 4 * u32::from(operands.words));
    let bytes = match context.global.bytes(address, size, Access::Write, &operands.hint) {
        Ok(bytes) => bytes,
        Err(cause) => return operands.after_fault(cause, Access::Write, wave, context),
    };
    for index in 0..operands.words {
        bytes.write(4 * u32::from(index), wave.scalar(operands.data.after(index)).to_le_bytes());
    }
    wave.note_write();
    Ok(())
}

/// An instruction that reads a clock. It ends its block, since it may have to run again.
struct Reading {
    destination: Sgpr,
    pc: u64,
    is_real_time: bool,
}

fn read_clock(reading: &Reading, wave: &mut Wave, context: &mut Context<'_, '_>) -> StepResult {
    let clock = &mut context.dispatch.clock;
    let hertz = if reading.is_real_time { clock.real_time_hz } else { clock.shader_hz };
    match clock.read(hertz, reading.pc, wave.activity.has_written, &mut wave.clock_readings) {
        Some(ticks) => wave.set_pair(reading.destination, ticks),
        None => (wave.pc, wave.flow) = (reading.pc, Flow::Sleep),
    }
    Ok(())
}
