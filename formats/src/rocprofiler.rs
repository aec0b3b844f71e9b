//! The words that rocprofv3's tables and its rocpd databases share.

use crate::trace::{AgentKind, Direction, Domain, Operation};

/// Each category of calls, with its API and group. The first of an API stands for its other groups.
const CATEGORIES: [(&str, Domain, &str); 13] = [
    ("HSA_CORE_API", Domain::Hsa, "core"),
    ("HSA_AMD_EXT_API", Domain::Hsa, "amd"),
    ("HSA_AMD_EXT_API", Domain::Hsa, "tools"),
    ("HSA_AMD_EXT_API", Domain::Hsa, "pcsampling"),
    ("HSA_IMAGE_EXT_API", Domain::Hsa, "image"),
    ("HSA_FINALIZE_EXT_API", Domain::Hsa, "finalizer"),
    ("HIP_RUNTIME_API", Domain::Hip, "runtime"),
    ("HIP_COMPILER_API", Domain::Hip, "compiler"),
    ("MARKER_CONTROL_API", Domain::Marker, "control"),
    ("MARKER_NAME_API", Domain::Marker, "name"),
    ("RCCL_API", Domain::Rccl, ""),
    ("ROCDECODE_API", Domain::RocDecode, ""),
    ("ROCJPEG_API", Domain::RocJpeg, ""),
];

const DIRECTIONS: [(&str, AgentKind, AgentKind); 4] = [
    ("MEMORY_COPY_HOST_TO_DEVICE", AgentKind::Cpu, AgentKind::Gpu),
    ("MEMORY_COPY_DEVICE_TO_HOST", AgentKind::Gpu, AgentKind::Cpu),
    ("MEMORY_COPY_DEVICE_TO_DEVICE", AgentKind::Gpu, AgentKind::Gpu),
    ("MEMORY_COPY_HOST_TO_HOST", AgentKind::Cpu, AgentKind::Cpu),
];

/// The category of a function's calls, such as `HIP_RUNTIME_API`.
pub(crate) fn category(operation: &Operation) -> &'static str {
    let own = || CATEGORIES.iter().filter(|known| known.1 == operation.domain);
    own()
        .find(|known| operation.group == known.2)
        .or_else(|| own().next())
        .map_or("UNKNOWN_API", |known| known.0)
}

/// Gives a function that has no group yet the API and group of `category`, which may end in `_EXT`.
pub(crate) fn categorise(operation: &mut Operation, category: &[u8]) {
    let begins = |known: &str| {
        category.get(..known.len()).is_some_and(|start| start.eq_ignore_ascii_case(known.as_bytes()))
    };
    if operation.group.is_empty()
        && let Some(&(_, domain, group)) = CATEGORIES.iter().find(|known| begins(known.0))
    {
        (operation.domain, operation.group) = (domain, group.into());
    }
}

/// What a copy in this direction is called.
pub(crate) fn copy_name(direction: Direction) -> &'static str {
    let known = DIRECTIONS.iter().find(|&&(_, from, to)| Direction::between(from, to) == direction);
    known.map_or("MEMORY_COPY_NONE", |known| known.0)
}

/// The kinds of agent between which a copy of this name goes.
pub(crate) fn copy_ends(name: &[u8]) -> Option<(AgentKind, AgentKind)> {
    DIRECTIONS.iter().find(|known| known.0.as_bytes() == name).map(|&(_, from, to)| (from, to))
}

/// A kernel's name without the suffix of its descriptor, which demanglers take for that of a clone.
pub(crate) fn kernel_name(name: &[u8]) -> &[u8] {
    [".kd", " [clone .kd]", " (.kd)"].iter().find_map(|end| name.strip_suffix(end.as_bytes())).unwrap_or(name)
}
