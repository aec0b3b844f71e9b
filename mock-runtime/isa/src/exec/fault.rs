//! Why a dispatch cannot go on.

use std::fmt;

use super::access::Access;

/// What a kernel did wrong, or needs and cannot have.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the fields are named for what they hold")]
pub enum Cause {
    /// It touched an address that the [`Device`](crate::Device) does not let it reach.
    Memory { address: u64, bytes: u32, access: Access },
    /// It went past its workgroup's `size` bytes of LDS.
    Lds { offset: u32, bytes: u32, access: Access, size: u32 },
    /// It went past a work-item's `size` bytes of scratch memory.
    Scratch { offset: u32, bytes: u32, access: Access, size: u32 },
    /// An atomic operation's address is no multiple of its size.
    Misaligned { address: u64, bytes: u32 },
    /// It ran into a trap, as `abort` and a failed `assert` do.
    Trap,
    /// It needs this, which the interpreter lacks.
    Unsupported(String),
    /// A workgroup ran this many instructions without ending.
    Limit(u64),
}

/// A [`Cause`], and where in the dispatch it arose. It displays as a phrase that has both.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Fault {
    /// What happened.
    pub cause: Cause,
    /// The workgroup's id, unless none had started.
    pub workgroup: Option<[u32; 3]>,
    /// The work-item's id in its workgroup, and its lane in its wavefront, if one lane is to blame.
    pub work_item: Option<([u32; 3], u32)>,
    /// The instruction's mnemonic, and its address.
    pub instruction: Option<(&'static str, u64)>,
}

/// A fault is boxed so that the result fits in a register.
pub(crate) type StepResult = Result<(), Box<StepFault>>;

/// What a step knows of a fault. Its workgroup adds the rest.
#[derive(Debug)]
pub(crate) struct StepFault {
    pub(crate) cause: Cause,
    pub(crate) lane: Option<usize>,
}

impl StepFault {
    #[cold]
    pub(crate) fn in_lane(lane: usize, cause: Cause) -> Box<Self> {
        Box::new(Self { cause, lane: Some(lane) })
    }

    #[cold]
    pub(crate) fn unsupported(what: impl fmt::Display) -> Box<Self> {
        Cause::Unsupported(what.to_string()).into()
    }
}

impl From<Cause> for Box<StepFault> {
    #[cold]
    fn from(cause: Cause) -> Self {
        Box::new(StepFault { cause, lane: None })
    }
}

impl From<Cause> for Fault {
    fn from(cause: Cause) -> Self {
        Self { cause, workgroup: None, work_item: None, instruction: None }
    }
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Memory { address, bytes, access } => write!(f, "a {bytes}-byte {access} at {address:#x}"),
            Self::Lds { offset, bytes, access, size } => {
                write!(f, "a {bytes}-byte {access} at offset {offset} of {size} bytes of LDS")
            }
            Self::Scratch { offset, bytes, access, size } => {
                write!(f, "a {bytes}-byte {access} at offset {offset} of {size} bytes of stack")
            }
            Self::Misaligned { address, bytes } => {
                write!(f, "a {bytes}-byte atomic operation at the misaligned address {address:#x}")
            }
            Self::Trap => f.write_str("a trap"),
            Self::Unsupported(what) => write!(f, "{what}, which the interpreter lacks"),
            Self::Limit(limit) => write!(f, "no end after {limit} instructions"),
        }
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.cause)?;
        if let Some([x, y, z]) = self.workgroup {
            write!(f, ", in workgroup ({x}, {y}, {z})")?;
        }
        if let Some(([x, y, z], lane)) = self.work_item {
            write!(f, ", work-item ({x}, {y}, {z}), lane {lane}")?;
        }
        self.instruction.map_or(Ok(()), |(name, address)| write!(f, ", at {name} ({address:#x})"))
    }
}

impl std::error::Error for Fault {}
