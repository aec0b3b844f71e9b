//! What the hook and the tables say of a call.

use super::layouts::Table;

/// The beginning of a call.
#[derive(Clone, Copy, Debug)]
#[repr(C, u32)]
pub(super) enum Entry {
    /// The hook has filled a `hip_api_data_t` for the function with the release's id `id`.
    InHook { id: u32, data: *const u8, default_stream: DefaultStream },
    /// The hook has given the release's id, and no more.
    Bare { id: u32 },
    /// A call through a known slot, with its six integer registers and then its arguments on the stack.
    InTable { table: Table, slot: u32, arguments: *const u8 },
}

/// What a function means by the null handle, or by naming no stream.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub(super) enum DefaultStream {
    Null,
    /// The thread's own, as in the functions that end in `_spt`.
    PerThread,
}

/// The end of a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C, u32)]
pub(super) enum Outcome {
    /// It returned this in the register that holds a `hipError_t`.
    Returned(u32),
    /// It is returning, and the result cannot be seen.
    Unseen,
    /// An exception or the thread's cancellation is passing through it.
    Unwound,
}
