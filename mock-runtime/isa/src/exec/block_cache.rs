//! Blocks of steps, kept so that each instruction is decoded and lowered once.

use std::collections::HashMap;

use super::exit::Exit;
use super::fault::Cause;
use super::lower::lower;
use super::memory::GlobalMemory;
use super::mode::Mode;
use super::native::{Entry, Source, Translations};
use super::simd::Simd;
use super::step::Step;
use super::step_list::{Options, StepList};
use super::wave::Wave;
use crate::decode::{Instruction, InstructionSet, Lds, Operation, ScalarMemory, Transfer};

/// The most instructions that run between two checks of the limits.
const LONGEST_BLOCK: u64 = 256;
/// How many blocks are found without hashing.
const SHORTCUTS: usize = 4096;

/// How blocks are made.
#[derive(Clone, Copy)]
pub(super) struct Settings {
    pub(super) set: InstructionSet,
    pub(super) simd: Simd,
    pub(super) is_observed: bool,
    /// How often a block runs as steps before it is translated, where the host allows that.
    pub(super) translate_after: u32,
}

pub(super) struct BlockCache {
    pub(super) settings: Settings,
    blocks: Vec<Block>,
    by_start: HashMap<(u64, Mode), u32>,
    /// By the low bits of an address, the block that was last entered at such an address.
    shortcuts: Box<[u32; SHORTCUTS]>,
    /// `None` if no block is to be translated.
    translations: Option<Translations>,
}

/// A run of instructions with no jump before its last.
pub(super) struct Block {
    /// Its address, and the mode for which it was lowered.
    start: (u64, Mode),
    pub(super) end: u64,
    pub(super) instructions: u64,
    pub(super) steps: Vec<Step>,
    pub(super) exit: Exit,
    /// Whether it matters, even to a kernel without races, what other workgroups have done before it.
    pub(super) is_ordered: bool,
    pub(super) translation: Option<Entry>,
    /// If it is still to be translated, how often it runs before that.
    countdown: Option<u32>,
    /// Until then, the words that its steps were made from. Those in memory may have changed.
    words: Vec<u32>,
}

impl BlockCache {
    #[inline(never)]
    pub(super) fn new(settings: Settings) -> Self {
        let translations =
            (settings.simd.has_translator() && !settings.is_observed).then(Translations::default);
        Self {
            settings,
            blocks: Vec::new(),
            by_start: HashMap::new(),
            shortcuts: Box::new([0; _]),
            translations,
        }
    }

    /// The block that a wavefront runs next.
    #[inline(always)]
    pub(super) fn block(&mut self, wave: &Wave, global: &mut GlobalMemory<'_>) -> Result<&Block, Box<Cause>> {
        let (start, shortcut) = key(wave.pc, wave.mode);
        let index = self.shortcuts[shortcut] as usize;
        if self.blocks.get(index).is_some_and(|block| block.start == start && block.countdown.is_none()) {
            return Ok(&self.blocks[index]);
        }
        self.look_up(start, shortcut, wave, global)
    }

    /// The code of a block that other code may jump to, if it is found at once.
    #[inline(always)]
    pub(super) fn linked(&self, address: u64, mode: Mode) -> Option<Entry> {
        let (start, shortcut) = key(address, mode);
        let block = self.blocks.get(self.shortcuts[shortcut] as usize)?;
        block.translation.filter(|_| block.start == start && !block.is_ordered)
    }

    #[cold]
    #[inline(never)]
    fn look_up(
        &mut self,
        start: (u64, Mode),
        shortcut: usize,
        wave: &Wave,
        global: &mut GlobalMemory<'_>,
    ) -> Result<&Block, Box<Cause>> {
        let mut index = self.shortcuts[shortcut];
        if self.blocks.get(index as usize).is_none_or(|block| block.start != start) {
            index = match self.by_start.get(&start) {
                Some(&index) => index,
                None => {
                    self.blocks.push(self.build(start, global)?);
                    self.by_start.insert(start, self.blocks.len() as u32 - 1);
                    self.blocks.len() as u32 - 1
                }
            };
            self.shortcuts[shortcut] = index;
        }
        match &mut self.blocks[index as usize].countdown {
            Some(0) => self.translate(index as usize, wave),
            Some(runs) => *runs -= 1,
            None => {}
        }
        Ok(&self.blocks[index as usize])
    }

    fn options(&self, mode: Mode) -> Options {
        let Settings { set, simd, is_observed, .. } = self.settings;
        Options { set, simd, mode, is_observed }
    }

    /// A block stops short of an instruction that cannot be decoded, which is a fault only once it is reached.
    fn build(&self, start: (u64, Mode), global: &mut GlobalMemory<'_>) -> Result<Block, Cause> {
        let (options, mut is_ordered) = (self.options(start.1), false);
        let (mut pc, mut steps, mut instructions, mut exit) = (start.0, Vec::new(), 0, None);
        let mut words = Vec::new();
        while instructions < LONGEST_BLOCK && exit.is_none() {
            let instruction = match fetch(pc, options.set, global, &mut words) {
                Ok(instruction) => instruction,
                Err(cause) if instructions == 0 => return Err(cause),
                Err(_) => break,
            };
            exit = lower(&mut StepList { steps: &mut steps, options, instruction: &instruction, pc });
            is_ordered |= depends_on_order(&instruction);
            (instructions, pc) = (instructions + 1, pc + u64::from(instruction.size));
        }
        steps.shrink_to_fit();
        let (exit, countdown) = (
            exit.unwrap_or(Exit::Continue),
            self.translations.as_ref().map(|_| self.settings.translate_after),
        );
        let words = if countdown.is_some() { words } else { Vec::new() };
        Ok(Block {
            start,
            end: pc,
            instructions,
            steps,
            exit,
            is_ordered,
            translation: None,
            countdown,
            words,
        })
    }

    /// An ordered block is not linked. So a workgroup can be held before it, and the clock has counted all before it.
    #[inline(never)]
    fn translate(&mut self, index: usize, wave: &Wave) {
        let options = self.options(self.blocks[index].start.1);
        let block = &mut self.blocks[index];
        block.countdown = None;
        let words = std::mem::take(&mut block.words);
        let Some(translations) = self.translations.as_mut().filter(|it| !it.is_full()) else { return };
        let (mut left, mut instructions) = (&words[..], Vec::new());
        while !left.is_empty() {
            let Ok(instruction) = Instruction::decode(left, options.set) else { return };
            left = &left[instruction.size as usize / 4..];
            instructions.push(instruction);
        }
        let (start, is_linked) = (block.start.0, !block.is_ordered);
        let source = Source { start, instructions: &instructions, steps: &block.steps, wave, is_linked };
        block.translation = translations.add(&source, options);
        if block.translation.is_none() {
            self.blocks.iter_mut().for_each(|block| block.translation = None);
            self.translations = None;
        }
    }
}

/// The start of the block for an address and a mode, and the place of its shortcut.
#[inline(always)]
fn key(address: u64, mode: Mode) -> ((u64, Mode), usize) {
    ((address, Mode(mode.0 & Mode::AFFECTS_STEPS)), (address / 4) as usize % SHORTCUTS)
}

/// Whether it is one of the ways in which workgroups communicate, or reads a clock.
fn depends_on_order(instruction: &Instruction) -> bool {
    let communicates =
        |transfer| matches!(transfer, Transfer::Atomic { .. } | Transfer::Load { is_uncached: true, .. });
    match instruction.operation {
        Operation::Flat(access) => communicates(access.transfer),
        Operation::Buffer(access) => communicates(access.transfer),
        Operation::ScalarMemory(access) => {
            !matches!(access, ScalarMemory::Load { is_uncached: false, .. } | ScalarMemory::Store { .. })
        }
        Operation::Lds(operation) => matches!(operation, Lds::GridBarrier { .. }),
        _ => false,
    }
}

/// Decodes the instruction at `pc`, and adds its words to `code`.
#[inline(never)]
fn fetch(
    pc: u64,
    set: InstructionSet,
    global: &mut GlobalMemory<'_>,
    code: &mut Vec<u32>,
) -> Result<Instruction, Cause> {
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
    code.extend_from_slice(&words[..instruction.size as usize / 4]);
    Ok(instruction)
}
