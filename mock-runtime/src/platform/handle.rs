//! Handles of the platform's objects: a kind and a serial number, never an address.

use std::collections::BTreeMap;

use hsalab_abi::sys::hsa_status_t;

use super::Result;

/// A type of object. A handle of one kind is never valid as another.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Kind {
    Agent = 1,
    Pool,
    Cache,
    Isa,
    Wavefront,
    Reader,
    Executable,
    LoadedCode,
    Symbol,
    CodeSymbol,
}

impl Kind {
    const SHIFT: u32 = 40;

    pub(crate) const fn handle(self, serial: usize) -> u64 {
        (self as u64) << Self::SHIFT | serial as u64
    }

    /// Finds a handle's object by its serial number, or gives the status for a bad handle.
    pub(crate) fn find<T>(self, handle: u64, by_serial: impl FnOnce(usize) -> Option<T>) -> Result<T> {
        let serial = handle ^ self.handle(0);
        (serial >> Self::SHIFT == 0).then(|| by_serial(serial as usize)).flatten().ok_or(self.invalid())
    }

    const fn invalid(self) -> hsa_status_t {
        match self {
            Self::Agent => hsa_status_t::HSA_STATUS_ERROR_INVALID_AGENT,
            Self::Pool => hsa_status_t::HSA_STATUS_ERROR_INVALID_MEMORY_POOL,
            Self::Cache => hsa_status_t::HSA_STATUS_ERROR_INVALID_CACHE,
            Self::Isa => hsa_status_t::HSA_STATUS_ERROR_INVALID_ISA,
            Self::Wavefront => hsa_status_t::HSA_STATUS_ERROR_INVALID_WAVEFRONT,
            Self::Reader => hsa_status_t::HSA_STATUS_ERROR_INVALID_CODE_OBJECT_READER,
            Self::Executable => hsa_status_t::HSA_STATUS_ERROR_INVALID_EXECUTABLE,
            Self::LoadedCode => hsa_status_t::HSA_STATUS_ERROR_INVALID_CODE_OBJECT,
            Self::Symbol => hsa_status_t::HSA_STATUS_ERROR_INVALID_EXECUTABLE_SYMBOL,
            Self::CodeSymbol => hsa_status_t::HSA_STATUS_ERROR_INVALID_CODE_SYMBOL,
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
        handle
    }

    pub(crate) fn get(&self, handle: u64) -> Result<&T> {
        self.live.get(&handle).ok_or(self.kind.invalid())
    }

    pub(super) fn get_mut(&mut self, handle: u64) -> Result<&mut T> {
        self.live.get_mut(&handle).ok_or(self.kind.invalid())
    }

    pub(crate) fn remove(&mut self, handle: u64) -> Result<T> {
        self.live.remove(&handle).ok_or(self.kind.invalid())
    }

    /// The live objects, oldest first.
    pub(crate) fn iter(&self) -> impl Iterator<Item = (u64, &T)> {
        self.live.iter().map(|(&handle, object)| (handle, object))
    }
}
