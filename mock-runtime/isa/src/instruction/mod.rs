//! Decoding and running single instructions.
//!
//! An instruction is a row of a table: its opcode, its name and what it does. Each family has a file of rows.
//! Decoding turns it into steps, each a function and what that works on, so that running it decides as little as can be.

mod access;
mod bits;
mod scalar;
mod vector;

pub(crate) use access::SCRATCH_BUFFER;
pub(crate) use scalar::exit::Exit;

use crate::Target;
use crate::execute::Stop;
use crate::execute::wave::Mode;
use crate::simd::Routine;

/// An instruction set.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Generation {
    Gfx90a,
    Gfx942,
}

impl Generation {
    pub(crate) fn of(target: Target) -> Option<Self> {
        match target.processor() {
            "gfx90a" => Some(Self::Gfx90a),
            "gfx940" | "gfx941" | "gfx942" | "gfx9-4-generic" => Some(Self::Gfx942),
            _ => None,
        }
    }
}

/// What a wavefront does after an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Flow {
    Next,
    /// Lets others run.
    Sleep,
    Barrier,
    End,
}

pub(crate) type Executed = Result<(), Box<Stop>>;

/// What an instruction is or has that cannot be run.
type Undecodable = String;

/// One opcode of an encoding.
struct Row<T> {
    opcode: u16,
    name: &'static str,
    /// The generation that alone has it.
    only: Option<Generation>,
    does: T,
}

impl<T> Row<T> {
    const fn new(opcode: u16, name: &'static str, does: T) -> Self {
        Self { opcode, name, only: None, does }
    }

    const fn only(mut self, generation: Generation) -> Self {
        self.only = Some(generation);
        self
    }
}

/// An instruction's first two words, for taking fields from.
#[derive(Clone, Copy)]
struct Words {
    bits: u64,
    generation: Generation,
    mode: Mode,
}

impl Words {
    fn field(self, first: u32, width: u32) -> u32 {
        (self.bits >> first & ((1 << width) - 1)) as u32
    }

    fn signed(self, first: u32, width: u32) -> i32 {
        (self.field(first, width) << (32 - width)) as i32 >> (32 - width)
    }

    fn flag(self, bit: u32) -> bool {
        self.field(bit, 1) == 1
    }

    fn second(self) -> u32 {
        self.field(32, 32)
    }

    fn find<T>(
        self,
        encoding: &str,
        tables: &[&'static [Row<T>]],
        opcode: u32,
    ) -> Result<&'static Row<T>, Undecodable> {
        let fits = |row: &&Row<T>| {
            u32::from(row.opcode) == opcode && row.only.is_none_or(|only| only == self.generation)
        };
        let found = tables.iter().copied().flatten().find(fits);
        found.ok_or_else(|| format!("the {encoding} instruction with opcode {opcode}"))
    }
}

pub(crate) struct Instruction {
    /// As LLVM spells it, without a suffix for its encoding.
    pub(crate) name: &'static str,
    /// In bytes.
    pub(crate) size: u8,
    pub(crate) steps: Vec<Step>,
    /// It ends its block if it can do other than go on to the next instruction, changes the mode, or looks at its own
    /// address.
    pub(crate) exit: Option<Exit>,
}

pub(crate) struct Step {
    pub(crate) routine: Routine,
    pub(crate) operation: Operation,
}

impl Step {
    fn new(routine: Routine, operation: Operation) -> Self {
        Self { routine, operation }
    }
}

/// What a step's routine works on. Each routine knows which of these it has.
#[allow(private_interfaces, reason = "others only hand it to its routine")]
#[repr(u8)]
pub(crate) enum Operation {
    Scalar(scalar::Operation),
    ScalarMemory(scalar::memory::Operation),
    Row(vector::Registers),
    Sum(vector::Sum),
    Broadcast(vector::Broadcast),
    /// One operation, or the two halves of a packed one.
    Lanewise(Box<[vector::Lanewise]>),
    CrossLane(vector::CrossLane),
    Flat(access::flat::Operation),
    Buffer(access::buffer::Operation),
    Lds(access::lds::Operation),
    Exchange(access::lds::Exchange),
}

impl Instruction {
    fn new(name: &'static str, size: u8, steps: impl Into<Vec<Step>>) -> Self {
        Self { name, size, steps: steps.into(), exit: None }
    }

    pub(crate) fn decode(
        [first, second]: [u32; 2],
        generation: Generation,
        mode: Mode,
    ) -> Result<Self, Undecodable> {
        let words = Words { bits: crate::execute::wave::join(first, second), generation, mode };
        match first >> 26 {
            0x00..=0x1f => vector::decode_short(words),
            0x20..=0x2f => scalar::decode(words),
            0x30 => scalar::memory::decode(words),
            0x34 => vector::decode_long(words),
            0x36 => access::lds::decode(words),
            0x37 => access::flat::decode(words),
            0x38 => access::buffer::decode(words),
            0x3a => Err("a typed buffer instruction".into()),
            0x3c => Err("an image instruction".into()),
            _ => Err("an instruction of no known encoding".into()),
        }
    }
}
