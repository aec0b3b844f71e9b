//! The kinds of HSA object, and their handles.
//!
//! The handle of an agent, pool, executable or the like is its kind and a serial number, so a handle of one kind is never
//! valid as another. Signals, queues and memory have their addresses as handles, as in ROCr.

use hsalab_abi::sys::hsa_status_t;

/// A handle and the kind of object that it is taken for. For memory, the handle is the address that agents see.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Object {
    pub kind: ObjectKind,
    pub handle: u64,
}

macro_rules! kinds {
    ($($kind:ident $noun:literal $invalid:ident,)*) => {
        /// A type of object.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum ObjectKind {
            $($kind,)*
        }

        impl ObjectKind {
            pub const ALL: &[Self] = &[$(Self::$kind),*];

            pub const fn noun(self) -> &'static str {
                match self {
                    $(Self::$kind => $noun,)*
                }
            }

            /// The status for a bad handle.
            pub const fn invalid(self) -> hsa_status_t {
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
    Reservation "address range" HSA_STATUS_ERROR_INVALID_ALLOCATION,
    Mapping "mapping" HSA_STATUS_ERROR_INVALID_ALLOCATION,
    MemoryHandle "memory handle" HSA_STATUS_ERROR_INVALID_ALLOCATION,
    Attachment "attachment" HSA_STATUS_ERROR_INVALID_ARGUMENT,
}

impl ObjectKind {
    const SHIFT: u32 = 40;

    pub const fn handle(self, serial: usize) -> u64 {
        (self as u64 + 1) << Self::SHIFT | serial as u64
    }

    /// The serial number in a handle of this kind.
    pub fn serial(self, handle: u64) -> Option<usize> {
        let serial = handle ^ self.handle(0);
        (self <= Self::CodeSymbol && serial >> Self::SHIFT == 0).then_some(serial as usize)
    }

    pub const fn object(self, handle: u64) -> Object {
        Object { kind: self, handle }
    }

    pub const fn is_memory(self) -> bool {
        matches!(self, Self::Allocation | Self::Lock | Self::Mapping | Self::Attachment)
    }

    /// How a report says that an object of this kind has been destroyed.
    pub const fn ended(self) -> &'static str {
        match self {
            Self::Allocation | Self::Reservation | Self::MemoryHandle => "freed",
            Self::Mapping => "unmapped",
            Self::Attachment => "detached",
            Self::Lock => "unlocked",
            _ => "destroyed",
        }
    }
}
