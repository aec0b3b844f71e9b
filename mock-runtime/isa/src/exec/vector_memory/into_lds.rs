//! Loads straight into LDS. Each is a load into temporary registers, and then a store of those.

use super::address::{Address, Space};
use super::{all_lanes, report};
use crate::decode::{InstructionSet, Sgpr, Transfer, Width};
use crate::exec::access::AddressSpace;
use crate::exec::registers::Register;
use crate::exec::step_list::StepList;
use crate::exec::wave::hidden;

/// The same load, into the register that [`push_store`] stores.
pub(super) fn staged(mut transfer: Transfer) -> Transfer {
    if let Transfer::Load { destination, .. } = &mut transfer {
        *destination = Register::STAGING;
    }
    transfer
}

/// Appends the steps that store what each active lane has loaded. The instruction's offset counts in LDS too.
///
/// Less than a word is stored as a whole one, and three words take the room of four.
#[inline(never)]
pub(super) fn push_store(load: Transfer, offset: i64, steps: &mut StepList<'_>) {
    let words = load.bytes().div_ceil(4);
    let offsets = Register::from(Register::STAGING).after(words);
    let m0_bits: u32 = if steps.options.set == InstructionSet::Gfx950 { 0x3_ffff } else { 0xffff };
    steps.push_plain(
        (offsets, m0_bits, 4 * words.next_power_of_two()),
        |&(offsets, m0_bits, stride), wave, _| {
            let first = wave.scalar(Sgpr::M0) & m0_bits;
            *wave.vector_mut(offsets) = std::array::from_fn(|lane| first + stride * lane as u32);
            Ok(())
        },
    );
    let (space, store) = (
        Space::Fixed(AddressSpace::Lds),
        Transfer::Store { data: Register::STAGING, width: Width::Words(words) },
    );
    let address =
        Address { space, base: hidden::ZERO, offset, low: Some(offsets), high: None, lanes: Sgpr::EXEC };
    report::push(store, address, steps);
    steps.push_step(all_lanes::step(store, address, steps));
}
