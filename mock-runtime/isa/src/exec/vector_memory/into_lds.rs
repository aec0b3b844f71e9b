//! Loads straight into LDS. Each is a load into a temporary register, and then a store of that.

use super::address::{Address, Space};
use super::{all_lanes, report};
use crate::decode::{Sgpr, Transfer, Width};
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

/// Appends the steps that store each active lane's word. The instruction's offset counts in LDS too.
#[inline(never)]
pub(super) fn push_store(offset: i64, steps: &mut StepList<'_>) {
    let offsets = Register::from(Register::STAGING).after(1);
    steps.push_plain(offsets, |&offsets, wave, _| {
        let first = wave.scalar(Sgpr::M0) & 0xffff;
        *wave.vector_mut(offsets) = std::array::from_fn(|lane| first + 4 * lane as u32);
        Ok(())
    });
    let (space, store) = (
        Space::Fixed(AddressSpace::Lds),
        Transfer::Store { data: Register::STAGING, width: Width::Words(1) },
    );
    let address = Address { space, base: hidden::ZERO, offset, low: Some(offsets), high: None };
    report::push(store, address, steps);
    steps.push_step(all_lanes::step(store, address, steps));
}
