//! What a function does, told from its name in HIP, CUDA or HSA.

use std::collections::BTreeMap;

use hsalab_formats::OperationId;
use hsalab_formats::trace::{Catalogue, Domain};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    Launch,
    /// Copies or fills, and returns when that is done.
    Copy,
    AsyncCopy,
    /// Waits for all of a device's work.
    DeviceSync,
    /// Waits for a stream, an event or a signal.
    Sync,
    Allocate,
    /// Allocates host memory that is pinned, or pins some.
    Pin,
    Free,
    /// Asks whether something has happened. How often a program does so depends on timing.
    Poll,
    /// Reads a setting or an error, and submits nothing.
    Getter,
    Other,
}

/// How the names in each role begin, after `hip`, `cuda` or `cu`. The first that fits counts.
const RUNTIME: [(Role, &[&str]); 12] = [
    // These use a pool, and neither wait nor enter the driver.
    (
        Role::Other,
        &["MallocAsync", "MallocFromPool", "FreeAsync", "MemAllocAsync", "MemFreeAsync", "LaunchHostFunc"],
    ),
    (Role::DeviceSync, &["DeviceSynchronize", "CtxSynchronize", "ThreadSynchronize"]),
    (Role::Sync, &["StreamSynchronize", "EventSynchronize"]),
    (Role::Poll, &["StreamQuery", "EventQuery"]),
    (
        Role::Launch,
        &[
            "Launch",
            "ExtLaunch",
            "ModuleLaunch",
            "ExtModuleLaunch",
            "HccModuleLaunch",
            "GraphLaunch",
            "DrvLaunch",
        ],
    ),
    (Role::Copy, &["Memcpy", "Memset", "DrvMemcpy"]),
    (Role::Pin, &["HostMalloc", "HostAlloc", "MallocHost", "MemAllocHost", "MemHostAlloc", "HostRegister"]),
    (Role::Allocate, &["Malloc", "ExtMalloc", "MemAlloc"]),
    (Role::Free, &["Free", "HostFree", "MemFree", "HostUnregister"]),
    (Role::Getter, &["Get", "Peek", "DeviceGet", "MemGetInfo", "EventElapsedTime", "StreamIsCapturing"]),
    (Role::Getter, &["StreamGet", "PointerGet", "DriverGet", "RuntimeGet", "DevicePrimaryCtxGetState"]),
    (Role::Getter, &["PushCallConfiguration", "PopCallConfiguration"]),
];

/// The same after `hsa_`.
const HSA: [(Role, &[&str]); 6] = [
    (Role::Sync, &["signal_wait", "signal_group_wait", "amd_signal_wait"]),
    (Role::Poll, &["signal_load", "queue_load"]),
    (Role::Copy, &["memory_copy", "amd_memory_fill"]),
    (Role::AsyncCopy, &["amd_memory_async_copy"]),
    (Role::Allocate, &["memory_allocate", "amd_memory_pool_allocate"]),
    (Role::Free, &["memory_free", "amd_memory_pool_free"]),
];

impl Role {
    pub(crate) fn of(name: &str) -> Self {
        let name = name.trim_start_matches('_');
        let (rest, table) = match ["hip", "cuda", "cu"].iter().find_map(|prefix| name.strip_prefix(prefix)) {
            Some(rest) => (rest, &RUNTIME[..]),
            None if name.starts_with("hsa_amd_memory_lock") => return Self::Pin,
            None => (name.strip_prefix("hsa_").unwrap_or_default(), &HSA[..]),
        };
        match table.iter().find(|(_, starts)| starts.iter().any(|start| rest.starts_with(start))) {
            Some((Self::Copy, _)) if rest.contains("Async") => Self::AsyncCopy,
            Some(&(role, _)) => role,
            None => Self::Other,
        }
    }

    pub(crate) fn is_sync(self) -> bool {
        matches!(self, Self::Sync | Self::DeviceSync)
    }
}

/// Remembers the role and the API of each function of one file.
#[derive(Default)]
pub(crate) struct Roles(BTreeMap<OperationId, (Role, Domain)>);

impl Roles {
    pub(crate) fn of(&mut self, id: OperationId, catalogue: &Catalogue) -> (Role, Domain) {
        let describe =
            || catalogue.operation(id).map(|known| (Role::of(&known.name.to_text()), known.domain));
        *self.0.entry(id).or_insert_with(|| describe().unwrap_or((Role::Other, Domain::Unknown)))
    }
}
