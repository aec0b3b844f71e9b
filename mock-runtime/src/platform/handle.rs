//! Handles of the platform's objects: a kind and a serial number, never an address.
//!
//! A lookup that fails reports the handle as a misuse.

use std::collections::BTreeMap;

use hsalab_abi::sys::hsa_status_t;

use super::Result;
use crate::misuse::Object;

macro_rules! kinds {
    ($($kind:ident $noun:literal $invalid:ident,)*) => {
        /// A type of object. A handle of one kind is never valid as another.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub(crate) enum Kind {
            $($kind,)*
        }

        impl Kind {
            pub(crate) const ALL: &[Self] = &[$(Self::$kind),*];

            pub(crate) const fn noun(self) -> &'static str {
                match self {
                    $(Self::$kind => $noun,)*
                }
            }

            /// The status for a bad handle.
            pub(crate) const fn invalid(self) -> hsa_status_t {
                match self {
                    $(Self::$kind => hsa_status_t::$invalid,)*
                }
            }
        }
    };
}

kinds! {
    Agent "agent" HSA_STATUS_ERROR_INVALID_AGENT,
    Pool "memory pool" HSA_STATUS_ERROR_INVALID_MEMORY_POOL,
    Cache "cache" HSA_STATUS_ERROR_INVALID_CACHE,
    Isa "ISA" HSA_STATUS_ERROR_INVALID_ISA,
    Wavefront "wavefront" HSA_STATUS_ERROR_INVALID_WAVEFRONT,
    Reader "code object reader" HSA_STATUS_ERROR_INVALID_CODE_OBJECT_READER,
    Executable "executable" HSA_STATUS_ERROR_INVALID_EXECUTABLE,
    LoadedCode "loaded code object" HSA_STATUS_ERROR_INVALID_CODE_OBJECT,
    Symbol "symbol" HSA_STATUS_ERROR_INVALID_EXECUTABLE_SYMBOL,
    CodeSymbol "code symbol" HSA_STATUS_ERROR_INVALID_CODE_SYMBOL,
    // The rest have handles of other forms, mostly addresses.
    CodeObject "code object" HSA_STATUS_ERROR_INVALID_CODE_OBJECT,
    Signal "signal" HSA_STATUS_ERROR_INVALID_SIGNAL,
    SignalGroup "signal group" HSA_STATUS_ERROR_INVALID_SIGNAL_GROUP,
    Queue "queue" HSA_STATUS_ERROR_INVALID_QUEUE,
    Allocation "allocation" HSA_STATUS_ERROR_INVALID_ALLOCATION,
    Lock "locked range" HSA_STATUS_ERROR_INVALID_ALLOCATION,
}

impl Kind {
    const SHIFT: u32 = 40;

    pub(crate) const fn handle(self, serial: usize) -> u64 {
        (self as u64 + 1) << Self::SHIFT | serial as u64
    }

    /// The serial number in a handle of this kind.
    pub(crate) fn serial(self, handle: u64) -> Option<usize> {
        let serial = handle ^ self.handle(0);
        (self <= Self::CodeSymbol && serial >> Self::SHIFT == 0).then_some(serial as usize)
    }

    /// Finds a handle's object by its serial number, or reports the handle and gives the status for it.
    pub(crate) fn find<T>(self, handle: u64, by_serial: impl FnOnce(usize) -> Option<T>) -> Result<T> {
        self.serial(handle).and_then(by_serial).ok_or_else(|| self.object(handle).refuse())
    }

    pub(crate) const fn object(self, handle: u64) -> Object {
        Object { kind: self, handle }
    }

    pub(crate) const fn is_memory(self) -> bool {
        matches!(self, Self::Allocation | Self::Lock)
    }

    /// The word for one that is no more.
    pub(crate) const fn ended(self) -> &'static str {
        match self {
            Self::Allocation => "freed",
            Self::Lock => "unlocked",
            _ => "destroyed",
        }
    }
}

/// Objects that come and go. No handle is given out twice, so a stale one stays invalid.
#[derive(Debug)]
pub(crate) struct Registry<T> {
    kind: Kind,
    created: usize,
    live: BTreeMap<u64, T>,
}

impl<T> Registry<T> {
    pub(super) const fn new(kind: Kind) -> Self {
        Self { kind, created: 0, live: BTreeMap::new() }
    }

    pub(crate) fn insert(&mut self, object: T) -> u64 {
        let handle = self.kind.handle(self.created);
        self.created += 1;
        self.live.insert(handle, object);
        self.kind.object(handle).created();
        handle
    }

    pub(crate) fn get(&self, handle: u64) -> Result<&T> {
        self.live.get(&handle).ok_or_else(|| self.kind.object(handle).refuse())
    }

    pub(super) fn get_mut(&mut self, handle: u64) -> Result<&mut T> {
        self.live.get_mut(&handle).ok_or_else(|| self.kind.object(handle).refuse())
    }

    pub(crate) fn remove(&mut self, handle: u64) -> Result<T> {
        let object = self.kind.object(handle);
        self.live.remove(&handle).inspect(|_| object.destroyed()).ok_or_else(|| object.refuse_to_destroy())
    }

    /// The live objects, oldest first.
    pub(crate) fn iter(&self) -> impl Iterator<Item = (u64, &T)> {
        self.live.iter().map(|(&handle, object)| (handle, object))
    }
}
