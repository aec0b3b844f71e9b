//! The state of a reader inside a packed frame.

/// What a reader keeps between the records of a run. Each run starts from the default.
#[derive(Debug, Default)]
pub struct Unpacker {
    pub(super) calls: super::packed_calls::Previous,
    pub(super) dispatches: super::packed_dispatches::Previous,
}
