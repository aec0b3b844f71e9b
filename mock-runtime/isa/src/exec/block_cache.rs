//! Blocks of steps, kept so that each instruction is decoded and lowered once.

use std::collections::HashMap;

use super::exit::Exit;
use super::fault::{Cause, StepFault};
use super::lower::lower;
use super::memory::GlobalMemory;
use super::mode::Mode;
use super::simd::Simd;
use super::step::Step;
use super::step_list::{Options, StepList};
use crate::decode::{Instruction, InstructionSet};

/// The most instructions that run between two checks of the limits.
const LONGEST_BLOCK: u64 = 256;
/// How many blocks are found without hashing.
const SHORTCUTS: usize = 4096;

pub(super) struct BlockCache {
    set: InstructionSet,
    simd: Simd,
    pub(super) is_observed: bool,
    blocks: Vec<Block>,
    by_start: HashMap<(u64, Mode), u32>,
    /// By the low bits of an address, the block that was last entered at such an address.
    shortcuts: Box<[u32; SHORTCUTS]>,
}

/// A run of instructions with no jump before its last.
pub(super) struct Block {
    /// Its address, and the mode for which it was lowered.
    start: (u64, Mode),
    pub(super) end: u64,
    pub(super) instructions: u64,
    pub(super) steps: Vec<Step>,
    pub(super) exit: Exit,
}

impl BlockCache {
    pub(super) fn new(set: InstructionSet, simd: Simd, is_observed: bool) -> Self {
        Self {
            set,
            simd,
            is_observed,
            blocks: Vec::new(),
            by_start: HashMap::new(),
            shortcuts: Box::new([0; _]),
        }
    }

    pub(super) fn clear(&mut self) {
        self.blocks.clear();
        self.by_start.clear();
    }

    #[inline(always)]
    pub(super) fn block(
        &mut self,
        address: u64,
        mode: Mode,
        global: &mut GlobalMemory<'_>,
    ) -> Result<&Block, Box<StepFault>> {
        let (start, shortcut) =
            ((address, Mode(mode.0 & Mode::AFFECTS_STEPS)), (address / 4) as usize % SHORTCUTS);
        let index = self.shortcuts[shortcut] as usize;
        if self.blocks.get(index).is_some_and(|block| block.start == start) {
            return Ok(&self.blocks[index]);
        }
        self.look_up(start, shortcut, global)
    }

    #[cold]
    #[inline(never)]
    fn look_up(
        &mut self,
        start: (u64, Mode),
        shortcut: usize,
        global: &mut GlobalMemory<'_>,
    ) -> Result<&Block, Box<StepFault>> {
        let index = match self.by_start.get(&start) {
            Some(&index) => index,
            None => {
                let index = self.blocks.len() as u32;
                self.blocks.push(self.build(start, global)?);
                self.by_start.insert(start, index);
                index
            }
        };
        self.shortcuts[shortcut] = index;
        Ok(&self.blocks[index as usize])
    }

    /// A block stops short of an instruction that cannot be decoded, which is a fault only once it is reached.
    fn build(&self, start: (u64, Mode), global: &mut GlobalMemory<'_>) -> Result<Block, Cause> {
        let options =
            Options { set: self.set, simd: self.simd, mode: start.1, is_observed: self.is_observed };
        let (mut pc, mut steps, mut instructions, mut exit) = (start.0, Vec::new(), 0, None);
        while instructions < LONGEST_BLOCK && exit.is_none() {
            let instruction = match fetch(pc, self.set, global) {
                Ok(instruction) => instruction,
                Err(cause) if instructions == 0 => return Err(cause),
                Err(_) => break,
            };
            exit = lower(&mut StepList { steps: &mut steps, options, instruction: &instruction, pc });
            (instructions, pc) = (instructions + 1, pc + u64::from(instruction.size));
        }
        steps.shrink_to_fit();
        Ok(Block { start, end: pc, instructions, steps, exit: exit.unwrap_or(Exit::Continue) })
    }
}

fn fetch(pc: u64, set: InstructionSet, global: &mut GlobalMemory<'_>) -> Result<Instruction, Cause> {
    let mut words = [0; Instruction::MAX_WORDS];
    // The code may end sooner than the longest instruction would.
    let (mut length, mut end) = (words.len(), Ok(()));
    while let Err(cause) = global.read_words(pc, &mut words[..length]) {
        if length == 1 {
            return Err(cause);
        }
        (length, end) = (length - 1, Err(cause));
    }
    let instruction = Instruction::decode(&words[..length], set).map_err(|what| {
        Cause::Unsupported(format!("{what} ({:08x} {:08x} at {pc:#x})", words[0], words[1]))
    })?;
    if instruction.size as usize > 4 * length {
        end?;
    }
    Ok(instruction)
}
