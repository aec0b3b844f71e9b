//! Buffer instructions. On gfx90a the stack is a buffer too, and only the descriptor tells it from the others.

use super::address::{Address, LaneAddresses, Space, or_zeros};
use super::report::report;
use super::transfer::LoweredTransfer;
use super::{all_lanes, into_lds, lane_by_lane};
use crate::decode::{BufferAccess, Sgpr, Transfer, Width};
use crate::exec::access::AddressSpace;
use crate::exec::bits::join;
use crate::exec::context::Context;
use crate::exec::fault::{StepFault, StepResult};
use crate::exec::memory::{PER_LANE, SWIZZLED};
use crate::exec::registers::Register;
use crate::exec::scalar_input::ScalarInput;
use crate::exec::simd::Vectors;
use crate::exec::step::{Routine, Step, Task};
use crate::exec::step_list::{Reporter, StepList};
use crate::exec::wave::{Wave, hidden};
use crate::lanes::{LANES, LaneMask, lanes_of};

/// The field for the size of a record, in the high half of a descriptor's second word.
const STRIDE: u32 = 0x3fff;

/// The temporary for each lane's offset. A load into LDS takes the first three.
const OFFSETS: u32 = 4;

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
    /// The same, for when the buffer is plain bytes and each lane lies wholly inside it or wholly outside.
    in_bytes: Step,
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
    let in_bytes = all_lanes::step(transfer, BufferAddress::in_bytes(), steps);
    let operands = Operands { address, transfer: LoweredTransfer::new(transfer), on_stack, in_bytes };
    steps.push(&Routine::one_version::<Operands>(run), operands);
    if access.is_into_lds {
        into_lds::push_store(transfer, access.offset.into(), steps);
    }
}

impl Task for Operands {
    type Operands = Self;

    #[inline(always)]
    fn run<V: Vectors>(simd: V, this: &Self, wave: &mut Wave, context: &mut Context<'_, '_>) -> StepResult {
        let Some(outside) = this.address.prepare_in_bytes(simd, this.transfer.bytes, wave) else {
            return run(this, wave, context);
        };
        let result = this.in_bytes.run(wave, context);
        if outside != 0 {
            this.transfer.load_zeros(outside, wave);
        }
        result
    }
}

/// Serves every case.
#[inline(never)]
fn run(operands: &Operands, wave: &mut Wave, context: &mut Context<'_, '_>) -> StepResult {
    let Operands { address, transfer, on_stack, .. } = operands;
    match address.kind(wave)? {
        Kind::Stack => {
            address.set_stack_frame(wave);
            on_stack.run(wave, context)
        }
        // What lies past the buffer's end reads as zero and takes no store, which libraries rely on.
        Kind::Linear => {
            let mut inside = address.in_linear_buffer(transfer.bytes, wave);
            let result = lane_by_lane::run(transfer, &inside.at, wave, context);
            transfer.load_zeros(wave.exec() & !inside.at.lanes, wave);
            result?;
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
        let (space, base) = (Space::Fixed(AddressSpace::Scratch), hidden::BUFFER_BASE);
        Address {
            space,
            base,
            offset: self.offset.into(),
            low: self.vector_offset,
            high: None,
            lanes: Sgpr::EXEC,
        }
    }

    /// The address of each lane that is inside, once [`prepare_in_bytes`](Self::prepare_in_bytes) has run.
    fn in_bytes() -> Address {
        let (space, low) = (Space::Fixed(AddressSpace::Global), Some(Register::temporary(OFFSETS)));
        Address { space, base: hidden::BUFFER_BASE, offset: 0, low, high: None, lanes: hidden::TEMPORARY }
    }

    /// Gives the active lanes that are outside. `None` if the buffer has records, or an access straddles its end.
    #[inline(always)]
    fn prepare_in_bytes<V: Vectors>(&self, simd: V, bytes: u32, wave: &mut Wave) -> Option<LaneMask> {
        if self.descriptor_word(1, wave) & (SWIZZLED | STRIDE << 16) != 0
            || self.descriptor_word(3, wave) & PER_LANE != 0
        {
            return None;
        }
        let (scalar, active) = (self.scalar_offset.word(wave), wave.exec());
        let room = self.descriptor_word(2, wave).saturating_sub(scalar);
        let (last, mut offsets) = (room.checked_sub(bytes)?, *or_zeros(self.vector_offset, &wave.vectors));
        offsets.iter_mut().for_each(|offset| *offset = offset.wrapping_add(self.offset));
        let outside = simd.above(&offsets, last) & active;
        if outside != 0 && outside != simd.above(&offsets, room - 1) & active {
            return None;
        }
        *wave.vector_mut(Register::temporary(OFFSETS)) = offsets;
        wave.set_pair(hidden::BUFFER_BASE, self.base(wave) + u64::from(scalar));
        wave.set_lane_mask(hidden::TEMPORARY, active & !outside);
        Some(outside)
    }

    #[inline(always)]
    fn base(&self, wave: &Wave) -> u64 {
        join(self.descriptor_word(0, wave), self.descriptor_word(1, wave) & 0xffff)
    }

    /// The buffer's base and the scalar offset count the bytes of all lanes together.
    fn set_stack_frame(&self, wave: &mut Wave) {
        let all_lanes = self.descriptor_word(0, wave).wrapping_add(self.scalar_offset.word(wave));
        wave.set_pair(hidden::BUFFER_BASE, (all_lanes / LANES as u32).into());
    }

    #[inline(never)]
    fn in_linear_buffer(&self, bytes: u32, wave: &Wave) -> Inside {
        let stride = u64::from(self.descriptor_word(1, wave) >> 16 & STRIDE);
        let records = u64::from(self.descriptor_word(2, wave));
        let (scalar, bytes) = (u64::from(self.scalar_offset.word(wave)), u64::from(bytes));
        let base = self.base(wave) + scalar;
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
