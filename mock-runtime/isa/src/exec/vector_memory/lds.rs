//! DS instructions.

use super::address::{Address, Space};
use super::{all_lanes, grid_barrier, lane_exchange, report, transpose};
use crate::decode::{Lds, LdsAccess, Sgpr, Transfer};
use crate::exec::access::AddressSpace;
use crate::exec::exit::Exit;
use crate::exec::step_list::StepList;
use crate::exec::wave::hidden;

#[inline(never)]
pub(in crate::exec) fn lower(operation: &Lds, steps: &mut StepList<'_>) -> Option<Exit> {
    match *operation {
        Lds::Access(access) => lower_access(&access, steps),
        Lds::TwoAccesses(both) => in_order(both).iter().for_each(|access| lower_access(access, steps)),
        Lds::Transposed { access, element_bits } => {
            lower_access(&access, steps);
            if let Transfer::Load { destination, .. } = access.transfer {
                transpose::push(destination, element_bits, steps);
            }
        }
        Lds::Exchange { pattern, data, destination } => {
            lane_exchange::lower(pattern, data, destination, steps)
        }
        Lds::GridBarrier { others } => {
            steps.push_plain(others.into(), grid_barrier::wait);
            return Some(Exit::Continue);
        }
        // Each dispatch has a grid barrier of its own, which is told the count at every arrival.
        Lds::GridBarrierInit | Lds::Nop => {}
    }
    None
}

/// The accesses of one instruction. A load that overwrites the address must come last.
pub(in crate::exec) fn in_order([first, second]: [LdsAccess; 2]) -> [LdsAccess; 2] {
    if overwrites_address(&first) { [second, first] } else { [first, second] }
}

fn overwrites_address(access: &LdsAccess) -> bool {
    let Transfer::Load { destination, width, .. } = access.transfer else { return false };
    u32::from(access.address.index().wrapping_sub(destination.index())) < width.bytes() / 4
}

#[inline(never)]
fn lower_access(access: &LdsAccess, steps: &mut StepList<'_>) {
    let (space, low) = (Space::Fixed(AddressSpace::Lds), Some(access.address.into()));
    let address = Address {
        space,
        base: hidden::ZERO,
        offset: access.offset.into(),
        low,
        high: None,
        lanes: Sgpr::EXEC,
    };
    report::push(access.transfer, address, steps);
    steps.push_step(all_lanes::step(access.transfer, address, steps));
}
