//! `[misuse]`: what to do when a program breaks one of HSA's rules, or sets off a defect of ROCr.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::RangeInclusive;

use hsalab_abi::Release;

use crate::table::{Problem, Table, choose};

macro_rules! misuses {
    ($($(#[$doc:meta])* $variant:ident = $name:literal, $default:ident $(, $first:ident..=$last:ident)?;)*) => {
        /// A mistake that the mock looks for, or a defect of ROCr that a correct program or tool can set off.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[non_exhaustive]
        pub enum Misuse {
            $($(#[$doc])* $variant,)*
        }

        impl Misuse {
            /// Every check.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// The check's stable name.
            pub const fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }

            /// The releases that have the defect, if the check is for a defect of ROCr.
            pub const fn defective_releases(self) -> Option<RangeInclusive<Release>> {
                match self {
                    $($(Self::$variant => Some(Release::$first..=Release::$last),)?)*
                    _ => None,
                }
            }

            const fn default_response(self) -> Response {
                match self {
                    $(Self::$variant => Response::$default,)*
                }
            }
        }
    };
}

misuses! {
    /// A handle of something that has been destroyed.
    StaleHandle = "stale-handle", Warn;
    /// A handle that the runtime never gave out, or one of another kind.
    ForeignHandle = "foreign-handle", Warn;
    /// Memory freed twice, or an object destroyed twice.
    DoubleFree = "double-free", Warn;
    /// Memory freed while pending work uses it.
    FreeInFlight = "free-in-flight", Warn;
    /// A signal, queue or executable destroyed while pending work uses it.
    DestroyInFlight = "destroy-in-flight", Warn;
    /// A copy that runs past the end of an allocation.
    CopyOutOfBounds = "copy-out-of-bounds", Warn;
    /// A copy by an agent that has no access to the memory.
    CopyWithoutAccess = "copy-without-access", Warn;
    /// A packet written over one that the device has not read.
    RingOverrun = "ring-overrun", Warn;
    /// A packet that no device could process.
    MalformedPacket = "malformed-packet", Warn;
    /// A dispatch of a kernel whose executable has been destroyed.
    DestroyedKernel = "destroyed-kernel", Warn;
    /// Objects that are still alive at the last `hsa_shut_down`.
    Leak = "leak", Allow;
    /// A wait for any of several signals is met by another than the first, and ROCr writes past a heap block.
    WaitAnyOverrun = "wait-any-overrun", Warn, V6_4..=V7_2;
    /// A wait for any of several signals times out, and ROCr reads far past a heap block.
    WaitAnyTimeout = "wait-any-timeout", Warn, V7_0..=V7_2;
    /// More than 256 packets cross the end of an intercept queue's ring, and overrun ROCr's staging buffer.
    StagingBufferOverrun = "staging-buffer-overrun", Warn, V7_2..=V7_2;
    /// A doorbell has more packets than the ring behind an intercept queue has room for, and ROCr aborts.
    FullRingAbort = "full-ring-abort", Warn, V5_2..=V5_7;
    /// A write does not fit in that ring before it has gone round once, and ROCr hangs.
    FullRingHang = "full-ring-hang", Warn, V5_2..=V5_7;
    /// An intercept handler writes again after a write that did not fit, and ROCr aborts or reorders them.
    FullRingSecondWrite = "full-ring-second-write", Warn, V6_0..=NEWEST;
    /// An intercept handler writes a whole ring's worth at once, and ROCr hangs.
    OversizedWrite = "oversized-write", Warn, V5_2..=V5_7;
    /// A late read index makes ROCr take a finished retry for pending, and leave packets waiting.
    StrandedOverflow = "stranded-overflow", Warn, V5_2..=V7_2;
    /// Kernels, copies or fills that nothing orders access one byte. This and the rest need [`Sanitize`](crate::Sanitize).
    WorkRace = "work-race", Fail;
    /// The host touches memory that unsynchronised work uses.
    HostRace = "host-race", Fail;
    /// Memory is used after `hipFreeAsync`, or freed while other work may use it.
    UseAfterFree = "use-after-free", Fail;
    /// A kernel uses device memory that nobody has written.
    UnwrittenMemory = "unwritten-memory", Fail;
    /// A kernel uses LDS that it has not written.
    UnwrittenLds = "unwritten-lds", Fail;
    /// Two wavefronts access one byte of LDS with no barrier between.
    LdsRace = "lds-race", Fail;
    /// Two wavefronts of one kernel access one byte of global memory, and nothing orders them.
    GlobalRace = "global-race", Fail;
    /// A kernel reads a register before it has waited for its load.
    MissingWaitcnt = "missing-waitcnt", Fail;
}

impl fmt::Display for Misuse {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// What the mock does about a [`Misuse`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Response {
    /// Goes on as ROCr would, and says nothing.
    Allow,
    /// Goes on as ROCr would, and says so on stderr and in the ground truth.
    Warn,
    /// Says so, and ends the program. After a finding of the sanitizer, the program runs on and then exits with 1.
    Fail,
}

impl Response {
    pub(crate) fn parse(text: &str) -> Result<Self, String> {
        choose("response", text, &[("allow", Self::Allow), ("warn", Self::Warn), ("fail", Self::Fail)])
    }
}

#[derive(Debug, Default, PartialEq)]
pub(crate) struct Responses {
    all: Option<Response>,
    each: BTreeMap<Misuse, Response>,
}

impl Responses {
    pub(crate) fn read(table: &mut Table) -> Result<Self, Problem> {
        let mut response = |key| table.optional(key, Response::parse);
        let mut responses = Self { all: response("all")?, each: BTreeMap::new() };
        for &misuse in Misuse::ALL {
            responses.each.extend(response(misuse.name())?.map(|response| (misuse, response)));
        }
        Ok(responses)
    }

    pub(crate) fn to(&self, misuse: Misuse) -> Response {
        self.each.get(&misuse).copied().or(self.all).unwrap_or(misuse.default_response())
    }
}
