//! Checks and moves one lane after another, lowest first.

use super::address::{LaneAddresses, Space};
use super::transfer::{LoweredTransfer, Update};
use crate::exec::access::AddressSpace;
use crate::exec::context::Context;
use crate::exec::fault::{Cause, StepFault, StepResult};
use crate::exec::memory::CheckedBytes;
use crate::exec::wave::Wave;
use crate::lanes::{LANES, lanes_of};

/// After a tolerated overrun it finishes the transfer. It then returns that fault only if it is the first of its kind.
#[inline(never)]
pub(super) fn run(
    transfer: &LoweredTransfer,
    at: &LaneAddresses,
    wave: &mut Wave,
    context: &mut Context<'_, '_>,
) -> StepResult {
    let (bytes, access) = (transfer.bytes, transfer.access);
    let (mut is_visible_to_others, mut has_changed) = (false, false);
    let (mut outside, mut result) = (0, Ok(()));
    for lane in lanes_of(at.lanes) {
        let address = at.addresses[lane];
        let (space, offset) = (at.space.of(address), address as u32);
        let checked = match space {
            AddressSpace::Global => context.global.bytes(address, bytes, access, &transfer.hint),
            AddressSpace::Lds => {
                let size = context.lds.len() as u32;
                CheckedBytes::within(context.lds, offset, bytes).ok_or(Cause::Lds {
                    offset,
                    bytes,
                    access,
                    size,
                })
            }
            AddressSpace::Scratch => {
                let size = wave.scratch.len() / LANES;
                CheckedBytes::within(&mut wave.scratch[lane * size..][..size], offset, bytes)
                    .ok_or(Cause::Scratch { offset, bytes, access, size: size as u32 })
            }
        };
        let checked = match checked {
            Ok(checked) => checked,
            Err(cause) if context.dispatch.overruns.tolerates(&cause) => {
                outside |= 1 << lane;
                if result.is_ok() && context.dispatch.overruns.meet(&cause) {
                    result = Err(StepFault::in_lane(lane, cause));
                }
                continue;
            }
            Err(cause) => return Err(StepFault::in_lane(lane, cause)),
        };
        match transfer.apply(lane, checked, &mut wave.vectors) {
            Update::Changed => has_changed = true,
            Update::Unchanged => {}
            Update::Misaligned => {
                let is_offset = matches!(at.space, Space::Fixed(AddressSpace::Lds | AddressSpace::Scratch));
                let address = if is_offset { offset.into() } else { address };
                return Err(StepFault::in_lane(lane, Cause::Misaligned { address, bytes }));
            }
        }
        is_visible_to_others |= space != AddressSpace::Scratch;
    }
    if is_visible_to_others {
        transfer.note_activity(has_changed, wave);
    }
    if outside != 0 {
        transfer.load_zeros(outside, wave);
    }
    result
}
