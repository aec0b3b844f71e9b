//! Buffer instructions. On gfx90a the stack is a buffer too, and only the descriptor tells it from the others.

use super::address::{Address, LaneAddresses, Space, or_zeros};
use super::report::report;
use super::transfer::LoweredTransfer;
use super::{all_lanes, into_lds, lane_by_lane};
use crate::decode::{BufferAccess, Sgpr, Transfer, Width};
use crate::exec::access::AddressSpace;
use crate::exec::context::Context;
use crate::exec::fault::{StepFault, StepResult};
use crate::exec::memory::{PER_LANE, SWIZZLED};
use crate::exec::registers::Register;
use crate::exec::scalar_input::ScalarInput;
use crate::exec::step::Step;
use crate::exec::step_list::{Reporter, StepList};
use crate::exec::wave::{Wave, hidden};
use crate::lanes::{LANES, LaneMask, lanes_of};

#[derive(Clone, Copy)]
struct BufferAddress {
    descriptor: Sgpr,
    index: Option<Register>,
    vector_offset: Option<Register>,
    scalar_offset: ScalarInput,
    offset: u32,
}

struct Operands {
    address: BufferAddress,
    transfer: LoweredTransfer,
    /// The same transfer, for when the buffer is the stack.
    on_stack: Step,
}

/// What a descriptor describes.
enum Kind {
    Stack,
    Linear,
}

/// The lanes whose access lies inside a linear buffer, wholly or in part.
struct Inside {
    /// The lanes that lie wholly inside, and the addresses of all active lanes.
    at: LaneAddresses,
    /// Those of which only the first one, two or three words do.
    cut_short: [LaneMask; 3],
}

impl Inside {
    /// Calls `each` with every shorter transfer that some lanes make. An atomic operation is never cut short.
    fn for_shorter(
        &mut self,
        mut transfer: Transfer,
        each: &mut dyn FnMut(Transfer, &mut LaneAddresses) -> StepResult,
    ) -> StepResult {
        for (words, lanes) in (1..).zip(self.cut_short).filter(|&(_, lanes)| lanes != 0) {
            if let Transfer::Load { width, .. } | Transfer::Store { width, .. } = &mut transfer {
                (*width, self.at.lanes) = (Width::Words(words), lanes);
                each(transfer, &mut self.at)?;
            }
        }
        Ok(())
    }
}

#[inline(never)]
pub(in crate::exec) fn lower(access: &BufferAccess, steps: &mut StepList<'_>) {
    let address = BufferAddress {
        descriptor: access.descriptor,
        index: access.index.map(Register::from),
        vector_offset: access.vector_offset.map(Register::from),
        scalar_offset: ScalarInput::lower(access.scalar_offset, steps),
        offset: access.offset,
    };
    let transfer = if access.is_into_lds { into_lds::staged(access.transfer) } else { access.transfer };
    if let Some(reporter) = steps.reporter() {
        steps.push_plain((reporter, transfer, address), report_access);
    }
    let on_stack = all_lanes::step(transfer, address.on_stack(), steps);
    steps.push_plain(Operands { address, transfer: LoweredTransfer::new(transfer), on_stack }, run);
    if access.is_into_lds {
        into_lds::push_store(transfer, access.offset.into(), steps);
    }
}

fn run(operands: &Operands, wave: &mut Wave, context: &mut Context<'_, '_>) -> StepResult {
    let Operands { address, transfer, on_stack } = operands;
    match address.kind(wave)? {
        Kind::Stack => {
            address.set_stack_frame(wave);
            on_stack.run(wave, context)
        }
        // What lies past the buffer's end reads as zero and takes no store, which libraries rely on.
        Kind::Linear => {
            let mut inside = address.in_linear_buffer(transfer.bytes, wave);
            lane_by_lane::run(transfer, &inside.at, wave, context)?;
            transfer.load_zeros(wave.exec() & !inside.at.lanes, wave);
            inside.for_shorter(transfer.decoded, &mut |shorter, at| {
                lane_by_lane::run(&LoweredTransfer::new(shorter), at, wave, context)
            })
        }
    }
}

fn report_access(
    (reporter, transfer, address): &(Reporter, Transfer, BufferAddress),
    wave: &mut Wave,
    context: &mut Context<'_, '_>,
) -> StepResult {
    let mut inside = match address.kind(wave)? {
        Kind::Stack => {
            address.set_stack_frame(wave);
            Inside { at: address.on_stack().of_each_lane(wave), cut_short: [0; 3] }
        }
        Kind::Linear => address.in_linear_buffer(transfer.bytes(), wave),
    };
    report(reporter, *transfer, &mut inside.at, wave, context);
    inside.for_shorter(*transfer, &mut |shorter, at| {
        report(reporter, shorter, at, wave, context);
        Ok(())
    })
}

impl BufferAddress {
    fn descriptor_word(&self, index: u8, wave: &Wave) -> u32 {
        wave.scalar(self.descriptor.after(index))
    }

    fn kind(&self, wave: &Wave) -> Result<Kind, Box<StepFault>> {
        match (self.descriptor_word(1, wave) & SWIZZLED != 0, self.descriptor_word(3, wave) & PER_LANE != 0) {
            (true, true) => Ok(Kind::Stack),
            (false, false) => Ok(Kind::Linear),
            _ => Err(StepFault::unsupported("a swizzled buffer other than the stack")),
        }
    }

    /// The address in each lane's stack, once [`set_stack_frame`](Self::set_stack_frame) has run.
    fn on_stack(&self) -> Address {
        let (space, base) = (Space::Fixed(AddressSpace::Scratch), hidden::STACK_FRAME);
        Address { space, base, offset: self.offset.into(), low: self.vector_offset, high: None }
    }

    /// The buffer's base and the scalar offset count the bytes of all lanes together.
    fn set_stack_frame(&self, wave: &mut Wave) {
        let all_lanes = self.descriptor_word(0, wave).wrapping_add(self.scalar_offset.word(wave));
        wave.set_pair(hidden::STACK_FRAME, (all_lanes / LANES as u32).into());
    }

    #[inline(never)]
    fn in_linear_buffer(&self, bytes: u32, wave: &Wave) -> Inside {
        let stride = u64::from(self.descriptor_word(1, wave) >> 16 & 0x3fff);
        let records = u64::from(self.descriptor_word(2, wave));
        let (scalar, bytes) = (u64::from(self.scalar_offset.word(wave)), u64::from(bytes));
        let base = (wave.pair(self.descriptor) & ((1 << 48) - 1)) + scalar;
        let (offsets, indices) =
            (or_zeros(self.vector_offset, &wave.vectors), or_zeros(self.index, &wave.vectors));
        let (mut addresses, mut lanes, mut cut_short) = ([0; LANES], 0, [0; 3]);
        for lane in lanes_of(wave.exec()) {
            let (offset, index) =
                (u64::from(offsets[lane].wrapping_add(self.offset)), u64::from(indices[lane]));
            let room = match stride {
                0 => records.saturating_sub(scalar + offset),
                _ if index < records => bytes,
                _ => 0,
            };
            if (4..bytes).contains(&room) {
                cut_short[room as usize / 4 - 1] |= 1 << lane;
            }
            addresses[lane] = base + index * stride + offset;
            lanes |= LaneMask::from(room >= bytes) << lane;
        }
        Inside {
            at: LaneAddresses { space: Space::Fixed(AddressSpace::Global), lanes, addresses },
            cut_short,
        }
    }
}
