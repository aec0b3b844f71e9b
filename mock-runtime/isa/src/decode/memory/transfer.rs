//! What a vector memory instruction moves between each lane's registers and its address.

use crate::decode::encoding::Words;
use crate::decode::error::DecodeError;
use crate::decode::instruction_set::InstructionSet;
use crate::decode::operand::Vgpr;

/// A load, a store or an atomic operation, with the registers for its data.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "the fields are named for what they hold")]
pub enum Transfer {
    /// It is uncached if its cache bits ask for what other compute units have written.
    Load { destination: Vgpr, width: Width, is_uncached: bool },
    /// A plain write.
    Store { data: Vgpr, width: Width },
    /// On one word or two. Most operations use only the first operand. `destination` gets the old value.
    Atomic { operation: AtomicOperation, words: u32, operands: [Vgpr; 2], destination: Option<Vgpr> },
}

impl Transfer {
    /// How many bytes each lane accesses.
    pub fn bytes(self) -> u32 {
        match self {
            Self::Load { width, .. } | Self::Store { width, .. } => width.bytes(),
            Self::Atomic { words, .. } => 4 * words,
        }
    }
}

/// How much a lane loads or stores.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Width {
    /// This many whole registers.
    Words(u32),
    /// Less than a word, to or from a part of one register.
    Narrow(Narrow, RegisterPart),
}

impl Width {
    /// Its size in memory.
    pub fn bytes(self) -> u32 {
        match self {
            Self::Words(words) => 4 * words,
            Self::Narrow(Narrow::U8 | Narrow::I8, _) => 1,
            Self::Narrow(Narrow::U16 | Narrow::I16, _) => 2,
        }
    }
}

/// An integer in memory that is smaller than a register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "the names say it all")]
pub enum Narrow {
    U8,
    I8,
    U16,
    I16,
}

/// A whole register, or one of its 16-bit halves.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "the names say it all")]
pub enum RegisterPart {
    Whole,
    Low,
    High,
}

/// What an atomic instruction makes of the old value and its operands, `a` and `b`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the other names say it all")]
pub enum AtomicOperation {
    Swap,
    /// Stores `a` if the old value is `b`.
    CompareSwap,
    /// Stores `b` if the old value is `a`.
    CompareStore,
    Add,
    Subtract,
    /// `a - old`.
    SubtractFrom,
    SignedMin,
    SignedMax,
    Min,
    Max,
    And,
    Or,
    Xor,
    /// `old & !a | b`.
    MaskOr,
    /// Counts up, and goes from `a` to 0.
    Increment,
    /// Counts down, and goes from 0 to `a`.
    Decrement,
    /// Subtracts `a` if the old value is at least that, and otherwise adds `b`.
    Wrap,
    FloatAdd,
    FloatMin,
    FloatMax,
    /// As [`CompareStore`](Self::CompareStore), with a floating-point comparison.
    FloatCompareStore,
    PackedAddF16,
    PackedAddBf16,
}

impl AtomicOperation {
    /// Whether it uses `b`.
    pub fn has_two_operands(self) -> bool {
        matches!(
            self,
            Self::CompareSwap | Self::CompareStore | Self::FloatCompareStore | Self::MaskOr | Self::Wrap
        )
    }
}

/// What an opcode says of a [`Transfer`].
#[derive(Clone, Copy)]
pub(super) enum TransferKind {
    Load(Width),
    Store(Width),
    /// On this many words.
    Atomic(AtomicOperation, u32),
}

impl TransferKind {
    /// Refuses a kind of transfer that cannot go straight into LDS. Plain loads of up to a word can, and on gfx950 those
    /// of three or four.
    pub(super) fn check_into_lds(self, set: InstructionSet) -> Result<(), DecodeError> {
        match self {
            Self::Load(Width::Words(1) | Width::Narrow(_, RegisterPart::Whole)) => Ok(()),
            Self::Load(Width::Words(3 | 4)) if set == InstructionSet::Gfx950 => Ok(()),
            _ => Err(DecodeError::Unsupported(
                "a transfer straight into LDS of a kind that the GPU does not have",
            )),
        }
    }

    /// `glc` makes a load uncached, and an atomic operation return the old value.
    pub(super) fn with(self, operands: [Vgpr; 2], destination: Vgpr, glc: bool) -> Transfer {
        match self {
            Self::Load(width) => Transfer::Load { destination, width, is_uncached: glc },
            Self::Store(width) => Transfer::Store { data: operands[0], width },
            Self::Atomic(operation, words) => {
                Transfer::Atomic { operation, words, operands, destination: glc.then_some(destination) }
            }
        }
    }

    /// For the flat and buffer encodings, where an atomic operation's second operand follows its first.
    pub(super) fn with_adjacent(self, data: Vgpr, destination: Vgpr, glc: bool) -> Transfer {
        let words = if let Self::Atomic(_, words) = self { words } else { 0 };
        self.with([data, data.after(words)], destination, glc)
    }
}

/// The register in the field at `first`, which is an accumulation register if the instruction's `acc` bit is set.
pub(super) fn data_register(words: Words, first: u32, acc_bit: u32) -> Vgpr {
    let register = Vgpr::new(words.field(first, 8));
    if words.flag(acc_bit) { register.accumulator() } else { register }
}
