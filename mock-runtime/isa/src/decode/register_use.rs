//! Which registers an instruction reads and writes.

use std::fmt;

use super::instruction::{Instruction, Operation};
use super::memory::{LaneExchange, Lds, LdsAccess, ScalarAddress, ScalarMemory, Segment, Transfer};
use super::operand::{DataType, Operand, ScalarOperand, Sgpr, Vgpr};
use super::vector::{CrossLane, MatrixElement, MatrixMultiply, Source, VectorAlu};
use crate::lanes::LANES;

/// A register of any kind, by a number that can index an array. It displays as in assembly.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct AnyRegister(u16);

impl AnyRegister {
    /// Every [`index`](Self::index) is less than this.
    pub const COUNT: usize = 1024;
    /// The scalar condition code.
    pub const SCC: Self = Self(Self::COUNT as u16 - 1);
    /// An instruction's registers may run past the last of their kind, so the kinds lie apart.
    const FIRST_SCALAR: u16 = 640;

    /// Its number.
    #[inline(always)]
    pub const fn index(self) -> usize {
        self.0 as usize % Self::COUNT
    }

    /// The register `count` places further on.
    #[inline(always)]
    pub const fn after(self, count: u32) -> Self {
        Self(self.0.wrapping_add(count as u16))
    }

    /// Whether it has one value for the whole wavefront.
    #[inline(always)]
    pub const fn is_scalar(self) -> bool {
        self.0 >= Self::FIRST_SCALAR
    }

    /// The first register of an operand, unless that is a constant.
    #[inline]
    pub fn of(operand: Operand) -> Option<Self> {
        match operand {
            Operand::Vector(register) => Some(register.into()),
            Operand::Scalar(ScalarOperand::Register(register)) => Some(register.into()),
            Operand::Scalar(_) => None,
        }
    }

    /// The same for a source that may be the second word of its operand.
    #[inline]
    pub fn of_source(source: &Source) -> Option<Self> {
        Self::of(source.operand).map(|first| first.after(source.is_high_word.into()))
    }
}

impl From<Vgpr> for AnyRegister {
    #[inline(always)]
    fn from(register: Vgpr) -> Self {
        Self(register.index())
    }
}

impl From<Sgpr> for AnyRegister {
    #[inline(always)]
    fn from(register: Sgpr) -> Self {
        Self(Self::FIRST_SCALAR + u16::from(register.number()))
    }
}

impl fmt::Display for AnyRegister {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0.checked_sub(Self::FIRST_SCALAR) {
            _ if *self == Self::SCC => f.write_str("scc"),
            Some(number) => Sgpr::new(number.into()).fmt(f),
            None => Vgpr::new(0).after(self.0.into()).fmt(f),
        }
    }
}

/// The operations that `s_waitcnt` counts together, and that finish in their order unless they are scalar.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "the names say it all")]
pub enum Counter {
    VectorMemory,
    Lds,
    ScalarMemory,
}

/// The registers that an instruction names. Those that only its opcode implies, such as EXEC and SCC, are left out.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct RegisterUse {
    /// Those that it reads. The first [`addressing`](Self::addressing) of them make an address.
    pub reads: Vec<AnyRegister>,
    /// How many do.
    pub addressing: usize,
    /// Those that it writes, whole or in part.
    pub writes: Vec<AnyRegister>,
    /// If it finishes later, and its results with it: what counts it until then.
    pub counter: Option<Counter>,
}

fn words(data_type: DataType) -> u32 {
    if data_type == DataType::Mask { LANES as u32 / 32 } else { data_type.bits().div_ceil(32) }
}

#[inline(never)]
fn add(list: &mut Vec<AnyRegister>, first: Option<AnyRegister>, count: u32) {
    let Some(first) = first else { return };
    for index in 0..count {
        list.push(first.after(index));
    }
}

impl RegisterUse {
    /// Works them out.
    pub fn of(instruction: &Instruction) -> Self {
        let mut uses = Self::default();
        match instruction.operation {
            Operation::Control(_) => {}
            Operation::CacheControl => {
                uses.counter = instruction.mnemonic.starts_with("buffer_").then_some(Counter::VectorMemory);
            }
            Operation::Scalar(alu) => {
                for (source, &data_type) in alu.sources.into_iter().zip(alu.opcode.sources()) {
                    uses.read_operand(source.map(Operand::Scalar), words(data_type));
                }
                uses.write(alu.destination, alu.opcode.result().map_or(0, words));
            }
            Operation::ScalarMemory(operation) => uses.add_scalar_memory(operation),
            Operation::Vector(alu) => uses.add_vector(&alu),
            Operation::Packed(halves) => halves.iter().for_each(|half| uses.add_vector(half)),
            Operation::CrossLane(operation) => uses.add_cross_lane(operation),
            Operation::Matrix(operation) => uses.add_matrix(&operation),
            Operation::Conversion(it) => {
                let values = u32::from(it.count) >> u32::from(it.odd_values.is_some());
                for source in [Some(it.values), it.odd_values] {
                    uses.read_operand(source.map(|it| it.operand), (values * it.from.bits()).div_ceil(32));
                }
                uses.read_operand(it.seed, 1);
                uses.read_operand(Some(it.scale), 1);
                uses.write(Some(it.destination), (u32::from(it.count) * it.to.bits()).div_ceil(32));
            }
            Operation::Flat(access) => {
                uses.read(access.low, 1);
                uses.read(access.high, 1);
                uses.read(access.base, if access.segment == Segment::Scratch { 1 } else { 2 });
                uses.add_transfers(&[access.transfer], Counter::VectorMemory);
                if access.is_into_lds {
                    uses.writes.clear();
                }
            }
            Operation::Buffer(access) => {
                uses.read(Some(access.descriptor), 4);
                uses.read(access.index, 1);
                uses.read(access.vector_offset, 1);
                uses.read_operand(Some(Operand::Scalar(access.scalar_offset)), 1);
                uses.add_transfers(&[access.transfer], Counter::VectorMemory);
                if access.is_into_lds {
                    uses.writes.clear();
                }
            }
            Operation::Lds(operation) => uses.add_lds(operation),
        }
        uses
    }

    fn read(&mut self, first: Option<impl Into<AnyRegister>>, count: u32) {
        add(&mut self.reads, first.map(Into::into), count);
    }

    #[inline(never)]
    fn read_operand(&mut self, operand: Option<Operand>, count: u32) {
        add(&mut self.reads, operand.and_then(AnyRegister::of), count);
    }

    fn write(&mut self, first: Option<impl Into<AnyRegister>>, count: u32) {
        add(&mut self.writes, first.map(Into::into), count);
    }

    #[inline(never)]
    fn add_vector(&mut self, alu: &VectorAlu) {
        for source in alu.sources.iter().flatten() {
            add(&mut self.reads, AnyRegister::of_source(source), words(source.data_type));
        }
        self.read_operand(alu.mask_source.map(Operand::Scalar), words(DataType::Mask));
        self.write(
            alu.destination.map(|it| it.register),
            alu.destination.map_or(0, |it| words(it.data_type)),
        );
        self.write(alu.mask_destination, words(DataType::Mask));
    }

    fn add_cross_lane(&mut self, operation: CrossLane) {
        let (operands, destination): (_, AnyRegister) = match operation {
            CrossLane::Nop => return,
            CrossLane::ReadFirstLane { destination, source } => ([Some(source), None], destination.into()),
            CrossLane::ReadLane { destination, source, lane } => {
                ([Some(source), Some(lane)], destination.into())
            }
            CrossLane::WriteLane { destination, source, lane } => {
                ([Some(source), Some(lane)], destination.into())
            }
            CrossLane::Swap(first, second) | CrossLane::SwapRows { first, second, .. } => {
                self.write(Some(second), 1);
                ([first, second].map(|it| Some(Operand::Vector(it))), first.into())
            }
        };
        operands.into_iter().for_each(|operand| self.read_operand(operand, 1));
        self.writes.push(destination);
    }

    fn add_matrix(&mut self, operation: &MatrixMultiply) {
        let [size, depth, blocks] =
            [operation.shape.size, operation.shape.depth, operation.shape.blocks].map(u32::from);
        let registers = |elements: u32, bits: u32| (blocks * elements * bits).div_ceil(32 * LANES as u32);
        let [a, b] = operation.factors;
        self.read(
            Some(a.register),
            registers((size * depth) >> u32::from(operation.sparsity.is_some()), a.element.bits()),
        );
        self.read(Some(b.register), registers(size * depth, b.element.bits()));
        self.read(operation.sparsity.map(|it| it.indices), 1);
        operation.scales.into_iter().flatten().for_each(|scale| self.read_operand(Some(scale.exponents), 1));
        let results = registers(size * size, if a.element == MatrixElement::F64 { 64 } else { 32 });
        self.read_operand(Some(operation.addend).filter(|it| matches!(it, Operand::Vector(_))), results);
        self.write(Some(operation.destination), results);
    }

    fn add_scalar_memory(&mut self, operation: ScalarMemory) {
        self.counter = Some(Counter::ScalarMemory);
        let mut add_address = |ScalarAddress { base, offset_register, .. }| {
            self.read(Some(base), 2);
            self.read(offset_register, 1);
            self.addressing = self.reads.len();
        };
        match operation {
            ScalarMemory::Load { destination, words, address, .. } => {
                add_address(address);
                self.write(Some(destination), words.into());
            }
            ScalarMemory::Store { data, words, address } => {
                add_address(address);
                self.read(Some(data), words.into());
            }
            ScalarMemory::ShaderClock { destination } | ScalarMemory::RealTimeClock { destination } => {
                self.write(Some(destination), 2);
            }
        }
    }

    fn add_lds(&mut self, operation: Lds) {
        self.counter = Some(Counter::Lds);
        let mut add_accesses = |first: LdsAccess, transfers: &[Transfer]| {
            self.read(Some(first.address), 1);
            self.add_transfers(transfers, Counter::Lds);
        };
        match operation {
            Lds::Access(access) | Lds::Transposed { access, .. } => add_accesses(access, &[access.transfer]),
            Lds::TwoAccesses(both) => add_accesses(both[0], &both.map(|it| it.transfer)),
            Lds::Exchange { pattern, data, destination } => {
                self.read(Some(data), 1);
                if let LaneExchange::Permute { address, .. } | LaneExchange::BackwardPermute { address, .. } =
                    pattern
                {
                    self.read(Some(address), 1);
                }
                self.write(Some(destination), 1);
            }
            Lds::GridBarrier { others } => self.read(Some(others), 1),
            Lds::GridBarrierInit | Lds::Nop => {}
        }
    }

    /// What has been read so far is the address.
    #[inline(never)]
    fn add_transfers(&mut self, transfers: &[Transfer], counter: Counter) {
        (self.addressing, self.counter) = (self.reads.len(), Some(counter));
        for &transfer in transfers {
            let count = transfer.bytes().div_ceil(4);
            match transfer {
                Transfer::Load { destination, .. } => self.write(Some(destination), count),
                Transfer::Store { data, .. } => self.read(Some(data), count),
                Transfer::Atomic { operation, operands, destination, .. } => {
                    self.read(Some(operands[0]), count);
                    self.read(operation.has_two_operands().then_some(operands[1]), count);
                    self.write(destination, count);
                }
            }
        }
    }
}
