//! Decoded code, kept so that each instruction is decoded once.

use std::collections::HashMap;
use std::hash::{BuildHasherDefault, Hasher};

use super::Cause;
use super::memory::Global;
use crate::Target;
use crate::instruction::{Generation, Instruction};

/// The most instructions that run between two looks at the limits.
const LONGEST_BLOCK: usize = 256;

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
    pub(super) generation: Generation,
    /// Runs of instructions with no jump before their last, by address.
    blocks: HashMap<u64, Box<[Instruction]>, BuildHasherDefault<AddressHasher>>,
}

impl Program {
    /// `None` if the target's instructions cannot be interpreted.
    pub fn new(target: Target) -> Option<Self> {
        Some(Self { generation: Generation::of(target)?, blocks: HashMap::default() })
    }

    /// Forgets all code. Call it when some is unloaded.
    pub fn forget(&mut self) {
        self.blocks.clear();
    }

    /// The name and the size in bytes of the instruction that starts with these words, if it can be run.
    pub fn identify(&self, words: [u32; 2]) -> Option<(&'static str, u32)> {
        Instruction::decode(words, self.generation).ok().map(|known| (known.name, known.size.into()))
    }

    #[inline]
    pub(super) fn block(&mut self, address: u64, global: &mut Global<'_>) -> Result<&[Instruction], Cause> {
        use std::collections::hash_map::Entry;
        match self.blocks.entry(address) {
            Entry::Occupied(known) => Ok(known.into_mut()),
            Entry::Vacant(room) => Ok(room.insert(decode_block(address, self.generation, global)?)),
        }
    }
}

impl std::fmt::Debug for Program {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Program").field("generation", &self.generation).finish_non_exhaustive()
    }
}

/// A block stops short of an instruction that cannot be decoded, which is a fault only once it is reached.
#[cold]
fn decode_block(
    start: u64,
    generation: Generation,
    global: &mut Global<'_>,
) -> Result<Box<[Instruction]>, Cause> {
    let (mut block, mut address) = (Vec::<Instruction>::new(), start);
    while block.len() < LONGEST_BLOCK && !block.last().is_some_and(Instruction::may_jump) {
        match decode(address, generation, global) {
            Ok(instruction) => {
                address += u64::from(instruction.size);
                block.push(instruction);
            }
            Err(cause) if block.is_empty() => return Err(cause),
            Err(_) => break,
        }
    }
    Ok(block.into())
}

fn decode(address: u64, generation: Generation, global: &mut Global<'_>) -> Result<Instruction, Cause> {
    let mut words = [0; 2];
    global.read_words(address, &mut words[..1])?;
    let second = global.read_words(address + 4, &mut words[1..]);
    let instruction = Instruction::decode(words, generation).map_err(|what| {
        Cause::Unsupported(format!("{what} ({:08x} {:08x} at {address:#x})", words[0], words[1]))
    })?;
    if instruction.size > 4 {
        second?;
    }
    Ok(instruction)
}

/// The standard hasher would take longer than many a block.
#[derive(Default)]
struct AddressHasher(u64);

impl Hasher for AddressHasher {
    fn write(&mut self, bytes: &[u8]) {
        bytes.iter().for_each(|&byte| self.write_u64(self.0 ^ u64::from(byte)));
    }

    fn write_u64(&mut self, address: u64) {
        self.0 = address.wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(26);
    }

    fn finish(&self) -> u64 {
        self.0
    }
}
