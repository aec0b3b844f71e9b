//! What a memory call means: how many bytes, from where and to where.

use std::ffi::c_void;

use super::Arguments;
use super::peek::peek;
use crate::abi::Operation;
use crate::abi::sys::{hsa_agent_t, hsa_amd_copy_direction_t, hsa_pitched_ptr_t};
use crate::{Agent, AgentKind, OperationSet};

/// What a call asks to allocate, register, lock, map, fill or copy. See [`CallInfo::memory`](crate::CallInfo::memory).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct MemoryRequest {
    /// How many bytes. `None` if that overflows 64 bits, lies behind a bad pointer, or is an output that has
    /// not been stored.
    pub bytes: Option<u64>,
    /// Where an asynchronous copy reads.
    pub source: Option<Endpoint>,
    /// Where an asynchronous copy writes.
    pub destination: Option<Endpoint>,
}

/// One end of a copy.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Endpoint {
    /// The agent that owns the memory. If the runtime does not know it, the one that the call names, valid or not.
    Agent(hsa_agent_t),
    /// The host: locked memory, or an end for which a rectangular copy names no agent.
    Host,
}

impl Endpoint {
    /// Finds it among [`Runtime::agents`](crate::Runtime::agents). The host is the first CPU.
    pub fn among(self, agents: &[Agent]) -> Option<&Agent> {
        agents.iter().find(|agent| match self {
            Self::Agent(handle) => agent.handle == handle,
            Self::Host => agent.kind == AgentKind::Cpu,
        })
    }
}

/// Tells whose memory an address is.
type Owner = fn(*const c_void) -> Option<Endpoint>;

macro_rules! memory_calls {
    ($succeeded:ident, $owner:ident; $([$($name:ident)|+] $fields:tt => $request:expr,)*) => {
        impl MemoryRequest {
            /// The functions that make one.
            pub fn operations() -> OperationSet {
                OperationSet::from_iter([$($(Operation::$name,)+)*])
            }

            pub(crate) fn of(arguments: &Arguments, $succeeded: bool, $owner: Owner) -> Option<Self> {
                match *arguments {
                    $($(Arguments::$name $fields)|+ => Some($request),)*
                    _ => None,
                }
            }
        }
    };
}

memory_calls! {
    succeeded, owner;
    [hsa_memory_allocate | hsa_memory_register | hsa_memory_deregister | hsa_memory_copy
    | hsa_amd_memory_pool_allocate | hsa_amd_memory_lock | hsa_amd_memory_lock_to_pool] { size, .. } =>
        sized(Some(size as u64)),
    [hsa_amd_memory_fill] { count, .. } => sized((count as u64).checked_mul(size_of::<u32>() as u64)),
    [hsa_amd_interop_map_buffer | hsa_amd_interop_map_buffer_with_size] { size, .. } =>
        sized(succeeded.then(|| peek(size)).flatten().map(|size| size as u64)),
    [hsa_amd_memory_async_copy | hsa_amd_memory_async_copy_on_engine] { size, src, src_agent, dst, dst_agent, .. } => {
        let end = |address, named| owner(address).unwrap_or(Endpoint::Agent(named));
        copy(Some(size as u64), Some((end(src, src_agent), end(dst, dst_agent))))
    },
    [hsa_amd_memory_async_copy_rect] { src, dst, range, copy_agent, dir, .. } => {
        let end = |area: *const hsa_pitched_ptr_t, named| peek(area).and_then(|it| owner(it.base)).unwrap_or(named);
        copy(
            peek(range).and_then(|range| (u64::from(range.x) * u64::from(range.y)).checked_mul(range.z.into())),
            ends(dir, Endpoint::Agent(copy_agent)).map(|(from, to)| (end(src, from), end(dst, to))),
        )
    },
}

fn sized(bytes: Option<u64>) -> MemoryRequest {
    copy(bytes, None)
}

fn copy(bytes: Option<u64>, ends: Option<(Endpoint, Endpoint)>) -> MemoryRequest {
    let (source, destination) = ends.unzip();
    MemoryRequest { bytes, source, destination }
}

fn ends(direction: hsa_amd_copy_direction_t, device: Endpoint) -> Option<(Endpoint, Endpoint)> {
    match direction {
        hsa_amd_copy_direction_t::hsaHostToHost => Some((Endpoint::Host, Endpoint::Host)),
        hsa_amd_copy_direction_t::hsaHostToDevice => Some((Endpoint::Host, device)),
        hsa_amd_copy_direction_t::hsaDeviceToHost => Some((device, Endpoint::Host)),
        hsa_amd_copy_direction_t::hsaDeviceToDevice => Some((device, device)),
        _ => None,
    }
}
