//! Flat, global and scratch instructions.

use super::address::{Address, Space};
use super::{all_lanes, into_lds, report};
use crate::decode::{FlatAccess, Segment, Sgpr};
use crate::exec::access::AddressSpace;
use crate::exec::registers::Register;
use crate::exec::step_list::StepList;
use crate::exec::wave::hidden;

#[inline(never)]
pub(in crate::exec) fn lower(access: &FlatAccess, steps: &mut StepList<'_>) {
    let address = Address {
        space: match access.segment {
            Segment::Flat => Space::Flat,
            Segment::Global => Space::Fixed(AddressSpace::Global),
            Segment::Scratch => Space::Fixed(AddressSpace::Scratch),
        },
        base: access.base.unwrap_or(hidden::ZERO),
        offset: access.offset.into(),
        low: access.low.map(Register::from),
        high: access.high.map(Register::from),
        lanes: Sgpr::EXEC,
    };
    let transfer = if access.is_into_lds { into_lds::staged(access.transfer) } else { access.transfer };
    report::push(transfer, address, steps);
    steps.push_step(all_lanes::step(transfer, address, steps));
    if access.is_into_lds {
        into_lds::push_store(transfer, address.offset, steps);
    }
}
