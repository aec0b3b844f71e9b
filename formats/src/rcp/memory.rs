//! Which arguments of a function say how much memory it concerns, and between which agents.

use crate::trace::Direction;

/// What a parameter tells.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    Bytes,
    /// A size that the function returns through a pointer.
    BytesOut,
    /// A count of 4-byte words.
    Words,
    /// A rectangle's width in bytes, height and depth.
    Extent,
    Source,
    Destination,
    /// The GPU of a rectangular copy, whose other end follows from the direction.
    Copier,
    Direction,
}

/// The enumerators of `hsa_amd_copy_direction_t`, by value.
pub(crate) const DIRECTIONS: [(&str, Direction); 4] = [
    ("hsaHostToHost", Direction::HostToHost),
    ("hsaHostToDevice", Direction::HostToDevice),
    ("hsaDeviceToHost", Direction::DeviceToHost),
    ("hsaDeviceToDevice", Direction::DeviceToDevice),
];

/// The parameters of a memory function in order, each with what it tells. Other functions give none.
pub(crate) fn parameters(function: &[u8]) -> impl Iterator<Item = (&'static str, Option<Role>)> + use<> {
    let names = match function {
        b"hsa_memory_allocate" => "region size ptr",
        b"hsa_memory_register" | b"hsa_memory_deregister" => "ptr size",
        b"hsa_memory_copy" => "dst src size",
        b"hsa_amd_memory_pool_allocate" => "memory_pool size flags ptr",
        b"hsa_amd_memory_lock" => "host_ptr size agents num_agent agent_ptr",
        b"hsa_amd_memory_lock_to_pool" => "host_ptr size agents num_agent pool flags agent_ptr",
        b"hsa_amd_memory_fill" => "ptr value count",
        b"hsa_amd_interop_map_buffer" => {
            "num_agents agents interop_handle flags *size ptr metadata_size metadata"
        }
        b"hsa_amd_memory_async_copy" => {
            "dst dst_agent src src_agent size num_dep_signals dep_signals completion_signal"
        }
        b"hsa_amd_memory_async_copy_on_engine" => {
            "dst dst_agent src src_agent size num_dep_signals dep_signals completion_signal engine_id force_copy_on_sdma"
        }
        b"hsa_amd_memory_async_copy_rect" => {
            "dst dst_offset src src_offset range copy_agent dir num_dep_signals dep_signals completion_signal"
        }
        _ => "",
    };
    names.split_ascii_whitespace().map(|name| (name.trim_start_matches('*'), role(name)))
}

/// Whether the times of a copy may follow those of a call of this function.
pub(crate) fn starts_copy(function: &[u8]) -> bool {
    parameters(function).any(|(_, role)| matches!(role, Some(Role::Source | Role::Copier)))
}

fn role(parameter: &str) -> Option<Role> {
    Some(match parameter {
        "size" => Role::Bytes,
        "*size" => Role::BytesOut,
        "count" => Role::Words,
        "range" => Role::Extent,
        "src_agent" => Role::Source,
        "dst_agent" => Role::Destination,
        "copy_agent" => Role::Copier,
        "dir" => Role::Direction,
        _ => return None,
    })
}
