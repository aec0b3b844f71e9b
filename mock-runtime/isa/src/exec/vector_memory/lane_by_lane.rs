//! Checks and moves one lane after another, lowest first.

use super::address::{LaneAddresses, Space};
use super::transfer::{LoweredTransfer, Update};
use crate::decode::Transfer;
use crate::exec::access::{Access, AddressSpace};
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
                match transfer.decoded {
                    Transfer::Load { .. } | Transfer::Store { .. }
                        if space == AddressSpace::Global && bytes > 4 =>
                    {
                        move_reachable_words(transfer, lane, address, wave, context)
                    }
                    _ => outside |= 1 << lane,
                }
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

/// Loads or stores those of a lane's words that lie in global memory. The others read as zero.
#[cold]
fn move_reachable_words(
    transfer: &LoweredTransfer,
    lane: usize,
    address: u64,
    wave: &mut Wave,
    context: &mut Context<'_, '_>,
) {
    for index in 0..transfer.bytes / 4 {
        let word = &mut wave.vector_mut(transfer.register.after(index))[lane];
        let address = address.wrapping_add((4 * index).into());
        match context.global.bytes(address, 4, transfer.access, &transfer.hint) {
            bytes if transfer.access == Access::Read => *word = bytes.map_or(0, |bytes| bytes.word(0)),
            bytes => bytes.iter().for_each(|bytes| bytes.write(0, word.to_le_bytes())),
        }
    }
}
