//! Tells the observer of a vector access, in a step before the one that makes it.

use super::address::{Address, LaneAddresses, Space};
use super::transfer::access_of;
use crate::decode::Transfer;
use crate::exec::access::AddressSpace;
use crate::exec::context::Context;
use crate::exec::step_list::{Reporter, StepList};
use crate::exec::wave::Wave;
use crate::lanes::lanes_of;

/// Appends the step that reports an access, if there is an observer.
pub(super) fn push(transfer: Transfer, address: Address, steps: &mut StepList<'_>) {
    if let Some(reporter) = steps.reporter() {
        steps.push_plain((reporter, transfer, address), |(reporter, transfer, address), wave, context| {
            report(reporter, *transfer, &mut address.of_each_lane(wave), wave, context);
            Ok(())
        });
    }
}

/// Reports the lanes in each address space. The addresses in LDS and scratch memory become offsets.
#[inline(never)]
pub(super) fn report(
    reporter: &Reporter,
    transfer: Transfer,
    at: &mut LaneAddresses,
    wave: &Wave,
    context: &mut Context<'_, '_>,
) {
    const SPACES: [AddressSpace; 3] = [AddressSpace::Global, AddressSpace::Lds, AddressSpace::Scratch];
    let mut lanes_in = [0; SPACES.len()];
    match at.space {
        Space::Fixed(space) => lanes_in[space as usize] = at.lanes,
        Space::Flat => lanes_of(at.lanes)
            .for_each(|lane| lanes_in[at.space.of(at.addresses[lane]) as usize] |= 1 << lane),
    }
    for space in SPACES {
        let lanes = lanes_in[space as usize];
        // Global memory comes first, and is the only one whose addresses have a high word.
        if space != AddressSpace::Global && lanes != 0 {
            at.addresses.iter_mut().for_each(|address| *address &= u64::from(u32::MAX));
        }
        reporter.report_access(
            (space, access_of(transfer), transfer.bytes(), Some(transfer)),
            (lanes, &at.addresses),
            wave,
            context,
        );
    }
}
