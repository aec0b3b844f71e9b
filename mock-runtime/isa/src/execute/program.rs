//! Decoded code, kept so that each instruction is decoded once.

use std::collections::HashMap;

use super::memory::Global;
use super::wave::Mode;
use super::workgroup::Workgroup;
use super::{Cause, Stop};
use crate::instruction::{Exit, Generation, Instruction, Operation};
use crate::simd::Handler;
use crate::{Simd, Target};

/// The most instructions that run between two looks at the limits.
const LONGEST_BLOCK: u64 = 256;
/// How many blocks are found without hashing.
const SHORTCUTS: usize = 4096;

/// The code of all kernels that have run on one kind of GPU.
///
/// ```
/// use hsalab_isa::{Program, Target};
///
/// let target = |name| Target::from_name(&format!("amdgcn-amd-amdhsa--{name}")).unwrap();
/// assert!(Program::new(target("gfx1100")).is_none());
/// let program = Program::new(target("gfx90a")).unwrap();
/// assert_eq!(program.identify([0xbf81_0000, 0]), Some(("s_endpgm", 4)));
/// ```
pub struct Program {
    pub(super) code: Code,
    /// The workgroup that ended last, whose memory serves the next.
    pub(super) spare: Option<Box<Workgroup>>,
}

pub(super) struct Code {
    generation: Generation,
    pub(super) simd: Simd,
    blocks: Vec<Block>,
    by_address: HashMap<(u64, Mode), u32>,
    /// By the low bits of an address, the block that was last entered at such an address.
    shortcuts: Box<[u32; SHORTCUTS]>,
}

/// A run of instructions with no jump before its last.
pub(super) struct Block {
    /// Its address, and the mode for which it was decoded.
    start: (u64, Mode),
    pub(super) end: u64,
    pub(super) instructions: u64,
    pub(super) steps: Box<[Step]>,
    pub(super) exit: Exit,
}

/// A part of an instruction. Most have one, and some none.
pub(super) struct Step {
    pub(super) handler: Handler,
    pub(super) operation: Operation,
    pub(super) name: &'static str,
    pub(super) address: u64,
}

impl Program {
    /// `None` if the target's instructions cannot be interpreted.
    pub fn new(target: Target) -> Option<Self> {
        let (blocks, by_address, simd, spare) = Default::default();
        let code = Code {
            generation: Generation::of(target)?,
            simd,
            blocks,
            by_address,
            shortcuts: Box::new([0; _]),
        };
        Some(Self { code, spare })
    }

    /// Runs it with these of the host's instructions, and not with the fastest.
    pub fn with_simd(mut self, simd: Simd) -> Self {
        self.code.simd = simd;
        self.forget();
        self
    }

    /// Forgets all code. Call it when some is unloaded.
    pub fn forget(&mut self) {
        self.code.blocks.clear();
        self.code.by_address.clear();
    }

    /// The name and the size in bytes of the instruction that starts with these words, if it can be run.
    pub fn identify(&self, words: [u32; 2]) -> Option<(&'static str, u32)> {
        Instruction::decode(words, self.code.generation, Mode::default())
            .ok()
            .map(|known| (known.name, known.size.into()))
    }
}

impl Code {
    #[inline(always)]
    pub(super) fn block(
        &mut self,
        address: u64,
        mode: Mode,
        global: &mut Global<'_>,
    ) -> Result<&Block, Box<Stop>> {
        let (start, shortcut) =
            ((address, Mode(mode.0 & Mode::DECODING)), (address / 4) as usize % SHORTCUTS);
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
        global: &mut Global<'_>,
    ) -> Result<&Block, Box<Stop>> {
        if !self.by_address.contains_key(&start) {
            self.blocks.push(self.decode_block(start, global)?);
            self.by_address.insert(start, self.blocks.len() as u32 - 1);
        }
        self.shortcuts[shortcut] = self.by_address[&start];
        Ok(&self.blocks[self.shortcuts[shortcut] as usize])
    }

    /// A block stops short of an instruction that cannot be decoded, which is a fault only once it is reached.
    fn decode_block(&self, start: (u64, Mode), global: &mut Global<'_>) -> Result<Block, Cause> {
        let ((mut address, mode), mut all, mut instructions) = (start, Vec::<Step>::new(), 0);
        let mut end = None;
        while instructions < LONGEST_BLOCK && end.is_none() {
            let Instruction { name, size, steps, exit } = match decode(address, self.generation, mode, global)
            {
                Ok(instruction) => instruction,
                Err(cause) if instructions == 0 => return Err(cause),
                Err(_) => break,
            };
            for mut step in steps {
                if let Some(joined) = all.last().and_then(|last| step.joined_to(&last.operation)) {
                    all.pop();
                    step = joined;
                }
                all.push(Step {
                    handler: step.routine.choose(self.simd),
                    operation: step.operation,
                    name,
                    address,
                });
            }
            (instructions, address) = (instructions + 1, address + u64::from(size));
            end = exit;
        }
        Ok(Block { start, end: address, instructions, steps: all.into(), exit: end.unwrap_or(Exit::ONWARD) })
    }
}

impl std::fmt::Debug for Program {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Program")
            .field("generation", &self.code.generation)
            .field("simd", &self.code.simd)
            .finish_non_exhaustive()
    }
}

fn decode(
    address: u64,
    generation: Generation,
    mode: Mode,
    global: &mut Global<'_>,
) -> Result<Instruction, Cause> {
    let mut words = [0; 2];
    global.read_words(address, &mut words[..1])?;
    let second = global.read_words(address + 4, &mut words[1..]);
    let instruction = Instruction::decode(words, generation, mode).map_err(|what| {
        Cause::Unsupported(format!("{what} ({:08x} {:08x} at {address:#x})", words[0], words[1]))
    })?;
    if instruction.size > 4 {
        second?;
    }
    Ok(instruction)
}
