//! What a dispatch is given, and the registers with which its wavefronts start.

use super::access::Access;
use super::compute_units::{ComputeUnits, Place};
use super::fault::Cause;
use super::memory::{GlobalMemory, RegionHint, SCRATCH_BUFFER};
use super::mode::Mode;
use super::overrun::Overrun;
use super::registers::{Aligned, Register};
use super::scramble::Scramble;
use super::simd::Simd;
use super::wave::{Scalars, Wave};
use crate::decode::Sgpr;
use crate::descriptor::{KernelDescriptor, Preset};
use crate::lanes::{ALL_LANES, LANES, Lanes};

/// The hardware allocates each work-item's scratch memory in multiples of this.
const SCRATCH_GRANULE: u32 = 16;

const MAX_WORKGROUP: u64 = 1024;
const MAX_SCRATCH: u32 = 256 << 10;

/// A kernel that has arguments preloaded starts with this much code for firmware that does not do so.
const PRELOAD_HEADER: u64 = 256;

/// A dispatch packet's contents, and the facts of the GPU that runs it. Addresses are the GPU's.
#[derive(Clone, Debug, Default)]
pub struct Launch {
    /// The address of the kernel's descriptor.
    pub descriptor: u64,
    /// The address of its arguments, hidden ones included.
    pub arguments: u64,
    /// The address of the packet.
    pub packet: u64,
    /// The address of the queue's descriptor.
    pub queue: u64,
    /// The packet's index.
    pub dispatch_id: u64,
    /// The grid's size in work-items, with 1 for a dimension that it lacks.
    pub grid: [u32; 3],
    /// A workgroup's size, likewise.
    pub workgroup: [u16; 3],
    /// Bytes of LDS for each workgroup, dynamic LDS included.
    pub group_segment_size: u32,
    /// Bytes of scratch memory for each work-item.
    pub private_segment_size: u32,
    /// The GPU's compute units.
    pub units: ComputeUnits,
    /// How many instructions one workgroup may run.
    pub instruction_limit: u64,
    /// The rate of the clock that `clock64` reads.
    pub clock_mhz: u32,
    /// The rate of the clock that `wall_clock64` reads.
    pub real_time_hz: u64,
    /// The kinds of overrun that do not stop the kernel.
    pub tolerated: Vec<Overrun>,
    /// Without it, workgroups and wavefronts start in their order, and LDS as zeros.
    pub scramble: Option<Scramble>,
}

/// What all wavefronts of a dispatch start with.
#[derive(Debug)]
pub(super) struct WaveSetup {
    pub(super) launch: Launch,
    pub(super) descriptor: KernelDescriptor,
    /// How many workgroups there are in each dimension.
    pub(super) workgroups: [u32; 3],
    pub(super) lds_size: usize,
    scratch_size: usize,
    entry: u64,
    /// The scalar registers, but for those that tell workgroups and wavefronts apart. All lanes are active.
    scalars: Aligned<Scalars>,
    /// The register that takes the workgroup's id in each dimension.
    id_registers: [Option<Sgpr>; 3],
    info_register: Option<Sgpr>,
    /// The packed work-item ids of each wavefront in a workgroup of full size.
    work_item_ids: Vec<Aligned<Lanes>>,
    simd: Simd,
    /// The shape of every workgroup, if all have the same.
    only_shape: Option<Shape>,
}

impl WaveSetup {
    pub(super) fn new(launch: Launch, global: &mut GlobalMemory<'_>) -> Result<Self, Cause> {
        let bytes = global.bytes(
            launch.descriptor,
            KernelDescriptor::SIZE as u32,
            Access::Read,
            &RegionHint::default(),
        )?;
        let descriptor = KernelDescriptor::from(bytes.read(0));
        let lds = launch.group_segment_size;
        let scratch = launch.private_segment_size.max(descriptor.private_segment_size());
        let work_items: u64 = launch.workgroup.map(u64::from).iter().product();
        if !(1..=MAX_WORKGROUP).contains(&work_items) || lds > launch.units.lds_size || scratch > MAX_SCRATCH
        {
            return Err(Cause::Unsupported(format!(
                "room for {work_items} work-items with {lds} bytes of LDS and {scratch} bytes of stack each"
            )));
        }
        if let Some(what) = Mode(descriptor.mode()).unsupported() {
            return Err(Cause::Unsupported(what.into()));
        }
        let mut user_registers = presets(&launch, &descriptor);
        let mut entry = launch.descriptor.wrapping_add_signed(descriptor.entry_offset());
        if let Some(words) = descriptor.preloaded_arguments() {
            let first = user_registers.len();
            user_registers.resize(first + words.len(), 0);
            let address = launch.arguments.wrapping_add(4 * words.start as u64);
            global.read_words(address, &mut user_registers[first..])?;
            entry = entry.wrapping_add(PRELOAD_HEADER);
        }
        user_registers.resize(descriptor.user_registers(), 0);
        let lds_size = lds.next_multiple_of(launch.units.lds_granule.max(1)) as usize;
        let scratch_size = scratch.next_multiple_of(SCRATCH_GRANULE) as usize;

        let mut scalars: Scalars = [0; _];
        for (register, value) in scalars.as_chunks_mut().0.iter_mut().zip(&user_registers) {
            *register = value.to_le_bytes();
        }
        scalars[4 * usize::from(Sgpr::EXEC.number())..].copy_from_slice(&ALL_LANES.to_le_bytes());
        // After these may come the offset of the wavefront's scratch memory. Each has its own, so that stays 0.
        let mut free = user_registers.len() as u32..;
        let mut next_if = |is_wanted: bool| is_wanted.then(|| free.next()).flatten().map(Sgpr::new);
        let id_registers = [0, 1, 2].map(|axis| next_if(descriptor.wants_workgroup_id(axis)));
        let info_register = next_if(descriptor.wants_workgroup_info());
        let full = Shape::new(launch.workgroup.map(u32::from));
        let mut work_item_ids = Vec::with_capacity(full.waves());
        for index in 0..full.waves() {
            work_item_ids.push(Aligned(full.packed_ids(index, &descriptor)));
        }
        let is_even = (0..3).all(|axis| launch.grid[axis].is_multiple_of(full.size[axis]));
        Ok(Self {
            only_shape: is_even.then_some(full),
            workgroups: std::array::from_fn(|axis| launch.grid[axis].div_ceil(launch.workgroup[axis].into())),
            launch,
            descriptor,
            lds_size,
            scratch_size,
            entry,
            scalars: Aligned(scalars),
            id_registers,
            info_register,
            work_item_ids,
            simd: Simd::default(),
        })
    }

    /// A workgroup's size. Those at the grid's far edges may be smaller than the rest.
    #[inline(always)]
    pub(super) fn shape(&self, workgroup: [u32; 3]) -> Shape {
        self.only_shape.unwrap_or_else(|| self.shape_in_uneven_grid(workgroup))
    }

    #[inline(never)]
    fn shape_in_uneven_grid(&self, workgroup: [u32; 3]) -> Shape {
        Shape::new(std::array::from_fn(|axis| {
            let full = u32::from(self.launch.workgroup[axis]);
            full.min(self.launch.grid[axis] - workgroup[axis] * full)
        }))
    }

    /// Sets up the wavefronts of a workgroup of this shape.
    #[inline(always)]
    pub(super) fn prepare(&self, waves: &mut [Wave], workgroup: &[u32; 3], place: Place, shape: Shape) {
        // Most of this is copying. A wide load of what narrower stores have written would also wait for them to finish.
        self.simd.run_widely(
            #[inline(always)]
            || {
                for (index, (wave, ids)) in (0..).zip(waves.iter_mut().zip(&self.work_item_ids)) {
                    wave.restart(self.entry, Mode(self.descriptor.mode()), &self.scalars.0);
                    (wave.index, wave.place) = (index, place);
                    wave.vector_mut(Register::V0).copy_from_slice(&ids.0);
                    for (register, &id) in self.id_registers.iter().zip(workgroup) {
                        if let Some(register) = *register {
                            wave.set_scalar(register, id);
                        }
                    }
                }
            },
        );
        let is_usual = shape.work_items == self.work_item_ids.len() * LANES
            && self.info_register.is_none()
            && waves.iter().all(|wave| wave.scratch.len() == self.scratch_size * LANES);
        if !is_usual {
            self.finish_unusual(waves, shape);
        }
    }

    #[inline(never)]
    fn finish_unusual(&self, waves: &mut [Wave], shape: Shape) {
        for (index, wave) in waves.iter_mut().enumerate() {
            if wave.scratch.len() != self.scratch_size * LANES {
                wave.scratch = vec![0; self.scratch_size * LANES];
            }
            if let Some(register) = self.info_register {
                wave.set_scalar(register, u32::from(index == 0) << 31 | shape.waves() as u32);
            }
            let lanes = (shape.work_items - index * LANES).min(LANES);
            wave.set_lane_mask(Sgpr::EXEC, ALL_LANES >> (LANES - lanes));
            if shape.size != self.launch.workgroup.map(u32::from) {
                *wave.vector_mut(Register::V0) = shape.packed_ids(index, &self.descriptor);
            }
        }
    }
}

fn presets(launch: &Launch, descriptor: &KernelDescriptor) -> Vec<u32> {
    let pair = |value: u64| [value as u32, (value >> 32) as u32];
    let all: [(_, &[u32]); _] = [
        (Preset::ScratchBuffer, &SCRATCH_BUFFER),
        (Preset::Packet, &pair(launch.packet)),
        (Preset::Queue, &pair(launch.queue)),
        (Preset::Arguments, &pair(launch.arguments)),
        (Preset::DispatchId, &pair(launch.dispatch_id)),
        (Preset::FlatScratch, &pair(0)),
        (Preset::ScratchSize, &[launch.private_segment_size]),
    ];
    let mut words = Vec::new();
    for &(preset, value) in &all {
        if descriptor.wants(preset) {
            words.extend_from_slice(value);
        }
    }
    words
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Shape {
    /// A workgroup's size in each dimension, and their product.
    size: [u32; 3],
    work_items: usize,
}

impl Shape {
    fn new(size: [u32; 3]) -> Self {
        Self { size, work_items: (size[0] * size[1] * size[2]) as usize }
    }

    pub(super) fn waves(self) -> usize {
        self.work_items.div_ceil(LANES)
    }

    /// The id of the work-item that comes after `count` others.
    pub(super) fn work_item(self, count: usize) -> [u32; 3] {
        let ([width, height, _], count) = (self.size, count as u32);
        [count % width, count / width % height, count / width / height]
    }

    /// What `v0` starts with in the wavefront with this index.
    #[inline(never)]
    fn packed_ids(self, index: usize, descriptor: &KernelDescriptor) -> Lanes {
        let wanted = (1_u64 << (10 * descriptor.work_item_dimensions())) - 1;
        let mut id = self.work_item(index * LANES);
        let mut lanes = [0; LANES];
        for packed in &mut lanes {
            *packed = (id[0] | id[1] << 10 | id[2] << 20) & wanted as u32;
            self.step(&mut id);
        }
        lanes
    }

    fn step(self, id: &mut [u32; 3]) {
        for (id, size) in id.iter_mut().zip(self.size) {
            *id += 1;
            if *id < size {
                return;
            }
            *id = 0;
        }
    }
}
