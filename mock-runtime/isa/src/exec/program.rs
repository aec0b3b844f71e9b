//! What is kept from one dispatch to the next.

use std::fmt;

use super::block_cache::BlockCache;
use super::simd::Simd;
use super::workgroup::Workgroup;
use crate::decode::{Instruction, InstructionSet};
use crate::target::Target;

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
    set: InstructionSet,
    simd: Simd,
    plain: BlockCache,
    /// The same code with steps that report to an observer, once there has been one.
    observed: Option<BlockCache>,
    /// The workgroup that ended last, whose memory serves the next.
    spare: Option<Box<Workgroup>>,
}

impl Program {
    /// `None` if the target's instructions cannot be interpreted.
    pub fn new(target: Target) -> Option<Self> {
        let (set, simd) = (InstructionSet::of(target)?, Simd::default());
        Some(Self { set, simd, plain: BlockCache::new(set, simd, false), observed: None, spare: None })
    }

    /// Runs it with these of the host's instructions, and not with the fastest.
    pub fn with_simd(self, simd: Simd) -> Self {
        Self { simd, plain: BlockCache::new(self.set, simd, false), observed: None, ..self }
    }

    /// Forgets all code. Call it when some is unloaded.
    pub fn forget(&mut self) {
        self.plain.clear();
        self.observed = None;
    }

    /// The mnemonic and the size in bytes of the instruction that starts with these words, if it can be run.
    /// [`Instruction::decode`] tells more.
    pub fn identify(&self, words: &[u32]) -> Option<(&'static str, u32)> {
        Instruction::decode(words, self.set).ok().map(|known| (known.mnemonic, known.size))
    }

    /// The code for a run with no observer, and the spare workgroup.
    pub(super) fn plain(&mut self) -> (&mut BlockCache, &mut Option<Box<Workgroup>>) {
        (&mut self.plain, &mut self.spare)
    }

    /// The code for a run with an observer, and the spare workgroup.
    pub(super) fn observed(&mut self) -> (&mut BlockCache, &mut Option<Box<Workgroup>>) {
        (self.observed.get_or_insert_with(|| BlockCache::new(self.set, self.simd, true)), &mut self.spare)
    }
}

impl fmt::Debug for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Program").field("set", &self.set).field("simd", &self.simd).finish_non_exhaustive()
    }
}
