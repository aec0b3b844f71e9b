//! What is kept from one dispatch to the next.

use std::fmt;

use super::block_cache::{BlockCache, Settings};
use super::simd::Simd;
use super::workgroup::Spares;
use crate::decode::{Instruction, InstructionSet};
use crate::target::Target;

/// A translation takes about as long as it saves in this many runs of its block.
const TRANSLATE_AFTER: u32 = 256;

/// The code of all kernels that have run on one kind of GPU.
///
/// ```
/// use hsalab_isa::{Program, Target};
///
/// let target = |name| Target::from_name(&format!("amdgcn-amd-amdhsa--{name}")).unwrap();
/// assert!(Program::new(target("gfx1100")).is_none());
/// let program = Program::new(target("gfx90a")).unwrap();
/// assert_eq!(program.identify(&[0xbf81_0000]), Some(("s_endpgm", 4)));
/// ```
pub struct Program {
    pub(super) plain: BlockCache,
    /// The same code with steps that report to an observer, once there has been one.
    pub(super) observed: Option<BlockCache>,
    /// The same code for each further thread that has run it.
    pub(super) for_threads: Vec<BlockCache>,
    pub(super) spares: Spares,
}

impl Program {
    /// `None` if the target's instructions cannot be interpreted.
    pub fn new(target: Target) -> Option<Self> {
        let (set, simd) = (InstructionSet::of(target)?, Simd::default());
        Some(Self::with(Settings { set, simd, is_observed: false, translate_after: TRANSLATE_AFTER }))
    }

    #[inline(never)]
    fn with(settings: Settings) -> Self {
        Self {
            plain: BlockCache::new(settings),
            observed: None,
            for_threads: Vec::new(),
            spares: Spares::new(),
        }
    }

    /// Runs it with these of the host's instructions, and not with the fastest.
    pub fn with_simd(self, simd: Simd) -> Self {
        Self::with(Settings { simd, ..self.plain.settings })
    }

    /// With AVX-512, a block of instructions is translated into the host's once it has run this often. That changes no result.
    pub fn translating_after(self, runs: u32) -> Self {
        Self::with(Settings { translate_after: runs, ..self.plain.settings })
    }

    /// Forgets all code. Call it when some is unloaded.
    pub fn forget(&mut self) {
        *self = Self::with(self.plain.settings);
    }

    /// The mnemonic and the size in bytes of the instruction that starts with these words, if it can be run.
    /// [`Instruction::decode`] tells more.
    pub fn identify(&self, words: &[u32]) -> Option<(&'static str, u32)> {
        Instruction::decode(words, self.plain.settings.set).ok().map(|known| (known.mnemonic, known.size))
    }
}

impl fmt::Debug for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Settings { set, simd, .. } = self.plain.settings;
        f.debug_struct("Program").field("set", &set).field("simd", &simd).finish_non_exhaustive()
    }
}
