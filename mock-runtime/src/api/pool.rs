//! Memory pools, and regions: the core API's view of the same objects, with the same handles.

use std::ffi::c_void;

use hsalab_abi::sys::*;
use hsalab_mock_model::platform::GRANULE;
use hsalab_mock_model::platform::topology::{Link, Pool, PoolKind};
use hsalab_mock_model::platform::{Agent, Platform};
use hsalab_os::loader::Library;

use super::arguments::{Visitor, give, require, visit};
use super::attribute::{UNKNOWN, Value, answer};
use super::{Call, Result, Status, releases};

pub(crate) unsafe fn iterate(
    call: &Call,
    agent: hsa_agent_t,
    callback: Visitor<hsa_amd_memory_pool_t>,
    data: *mut c_void,
) -> Result {
    let list = || {
        // HIP 5 aborts on a system pool that is neither fine- nor coarse-grained, since it came with no ROCr that
        // has one. It may have been opened after `hsa_init`. The dynamic loader's lock must not be taken inside ours.
        let serves_hip_5 = Library::loaded(c"libamdhip64.so.5").is_some();
        let topology = &call.lock()?.platform.topology;
        Ok(topology
            .pools_of(topology.agent(call, agent)?)
            .filter(|pool| !(serves_hip_5 && pool.is_system() && pool.kind == PoolKind::ExtendedFine))
            .map(|pool| hsa_amd_memory_pool_t { handle: pool.handle })
            .collect())
    };
    // SAFETY: the caller gave us the callback for this.
    unsafe { visit(callback, data, list) }
}

pub(crate) unsafe fn iterate_regions(
    call: &Call,
    agent: hsa_agent_t,
    callback: Visitor<hsa_region_t>,
    data: *mut c_void,
) -> Result {
    let list = || {
        let Platform { topology, release, .. } = &call.lock()?.platform;
        Ok(topology
            .regions_of(topology.agent(call, agent)?, *release)
            .map(|pool| hsa_region_t { handle: pool.handle })
            .collect())
    };
    // SAFETY: the caller gave us the callback for this.
    unsafe { visit(callback, data, list) }
}

pub(super) fn region(call: &Call, platform: &Platform, region: hsa_region_t) -> Result<Pool> {
    platform.topology.pool(call, region.handle).copied().map_err(|_| Status::HSA_STATUS_ERROR_INVALID_REGION)
}

pub(crate) unsafe fn get_region_info(
    call: &Call,
    handle: hsa_region_t,
    attribute: hsa_region_info_t,
    value: *mut c_void,
) -> Result {
    // SAFETY: the caller's buffer has room for the attribute.
    unsafe { answer(value, || region_info(&region(call, &call.lock()?.platform, handle)?, attribute)) }
}

fn region_info(pool: &Pool, attribute: hsa_region_info_t) -> Result<Value> {
    use {hsa_amd_region_info_t as Amd, hsa_region_info_t as A};
    let is_global = pool.kind != PoolKind::Group;
    let gpu = pool.owner.gpu().filter(|_| is_global);
    Ok(match attribute {
        A::HSA_REGION_INFO_SEGMENT if is_global => hsa_region_segment_t::HSA_REGION_SEGMENT_GLOBAL.into(),
        A::HSA_REGION_INFO_SEGMENT => hsa_region_segment_t::HSA_REGION_SEGMENT_GROUP.into(),
        A::HSA_REGION_INFO_GLOBAL_FLAGS => global_flags(pool.kind).into(),
        A::HSA_REGION_INFO_SIZE => pool.size().into(),
        A::HSA_REGION_INFO_ALLOC_MAX_SIZE => pool.max_allocation.into(),
        A::HSA_REGION_INFO_RUNTIME_ALLOC_ALLOWED => is_global.into(),
        A::HSA_REGION_INFO_RUNTIME_ALLOC_GRANULE | A::HSA_REGION_INFO_RUNTIME_ALLOC_ALIGNMENT => {
            if is_global { GRANULE } else { 0 }.into()
        }
        _ => match Amd(attribute.0) {
            Amd::HSA_AMD_REGION_INFO_HOST_ACCESSIBLE => pool.is_system().into(),
            Amd::HSA_AMD_REGION_INFO_BASE => pool.base().into(),
            Amd::HSA_AMD_REGION_INFO_BUS_WIDTH => gpu.map_or(0, |gpu| gpu.profile.memory_bus_bits).into(),
            Amd::HSA_AMD_REGION_INFO_MAX_CLOCK_FREQUENCY => {
                gpu.map_or(0, |gpu| gpu.profile.memory_clock_mhz).into()
            }
            _ => return Err(UNKNOWN),
        },
    })
}

pub(super) fn global_flags(kind: PoolKind) -> u32 {
    use hsa_region_global_flag_t as Flag;
    match kind {
        PoolKind::Fine => Flag::HSA_REGION_GLOBAL_FLAG_FINE_GRAINED.0,
        PoolKind::ExtendedFine => Flag::HSA_REGION_GLOBAL_FLAG_EXTENDED_SCOPE_FINE_GRAINED.0,
        PoolKind::Kernarg => {
            Flag::HSA_REGION_GLOBAL_FLAG_KERNARG.0 | Flag::HSA_REGION_GLOBAL_FLAG_FINE_GRAINED.0
        }
        PoolKind::Coarse => Flag::HSA_REGION_GLOBAL_FLAG_COARSE_GRAINED.0,
        PoolKind::Group => 0,
    }
}

pub(crate) unsafe fn get_info(
    call: &Call,
    pool: hsa_amd_memory_pool_t,
    attribute: hsa_amd_memory_pool_info_t,
    value: *mut c_void,
) -> Result {
    let compute = || {
        let platform = &call.lock()?.platform;
        let pool = platform.topology.pool(call, pool.handle)?;
        require(platform.release >= releases::pool_attribute(attribute))?;
        info(pool, attribute)
    };
    // SAFETY: the caller's buffer has room for the attribute.
    unsafe { answer(value, compute) }
}

fn info(pool: &Pool, attribute: hsa_amd_memory_pool_info_t) -> Result<Value> {
    use {hsa_amd_memory_pool_info_t as A, hsa_amd_memory_pool_location_t as Location};
    let location = match pool.kind {
        PoolKind::Group => None,
        _ if pool.is_system() => Some(Location::HSA_AMD_MEMORY_POOL_LOCATION_CPU),
        _ => Some(Location::HSA_AMD_MEMORY_POOL_LOCATION_GPU),
    };
    match attribute {
        A::HSA_AMD_MEMORY_POOL_INFO_SEGMENT
        | A::HSA_AMD_MEMORY_POOL_INFO_GLOBAL_FLAGS
        | A::HSA_AMD_MEMORY_POOL_INFO_SIZE
        | A::HSA_AMD_MEMORY_POOL_INFO_RUNTIME_ALLOC_ALLOWED
        | A::HSA_AMD_MEMORY_POOL_INFO_RUNTIME_ALLOC_GRANULE
        | A::HSA_AMD_MEMORY_POOL_INFO_RUNTIME_ALLOC_ALIGNMENT => {
            region_info(pool, hsa_region_info_t(attribute.0.cast_signed()))
        }
        A::HSA_AMD_MEMORY_POOL_INFO_ACCESSIBLE_BY_ALL => Ok(pool.is_system().into()),
        A::HSA_AMD_MEMORY_POOL_INFO_ALLOC_MAX_SIZE => Ok(pool.max_allocation.into()),
        A::HSA_AMD_MEMORY_POOL_INFO_LOCATION => location.map(Value::from).ok_or(UNKNOWN),
        A::HSA_AMD_MEMORY_POOL_INFO_RUNTIME_ALLOC_REC_GRANULE => Ok(pool.driver_granule().into()),
        _ => Err(UNKNOWN),
    }
}

pub(crate) unsafe fn get_agent_info(
    call: &Call,
    agent: hsa_agent_t,
    pool: hsa_amd_memory_pool_t,
    attribute: hsa_amd_agent_memory_pool_info_t,
    value: *mut c_void,
) -> Result {
    let info = || {
        let topology = &call.lock()?.platform.topology;
        agent_info(topology.agent(call, agent)?, topology.pool(call, pool.handle)?, attribute)
    };
    // SAFETY: the caller's buffer has room for the attribute.
    unsafe { answer(value, info) }
}

fn agent_info(agent: &Agent, pool: &Pool, attribute: hsa_amd_agent_memory_pool_info_t) -> Result<Value> {
    use hsa_amd_agent_memory_pool_info_t as A;
    let access = pool.access(agent);
    let is_reachable = access != hsa_amd_memory_pool_access_t::HSA_AMD_MEMORY_POOL_ACCESS_NEVER_ALLOWED;
    let link = agent.link_to(&pool.owner).filter(|_| is_reachable);
    Ok(match attribute {
        A::HSA_AMD_AGENT_MEMORY_POOL_INFO_ACCESS => access.into(),
        A::HSA_AMD_AGENT_MEMORY_POOL_INFO_NUM_LINK_HOPS => u32::from(link.is_some()).into(),
        A::HSA_AMD_AGENT_MEMORY_POOL_INFO_LINK_INFO => {
            link.map_or_else(|| Value::zeros(size_of::<hsa_amd_memory_pool_link_info_t>()), link_info)
        }
        _ => return Err(UNKNOWN),
    })
}

/// An `hsa_amd_memory_pool_link_info_t`. The driver publishes no latencies.
fn link_info(link: Link) -> Value {
    use hsa_amd_link_info_type_t as Type;
    let kind = match link {
        Link::Socket => Type::HSA_AMD_LINK_INFO_TYPE_HYPERTRANSPORT,
        Link::Pcie | Link::PciePeer => Type::HSA_AMD_LINK_INFO_TYPE_PCIE,
        Link::Xgmi => Type::HSA_AMD_LINK_INFO_TYPE_XGMI,
    };
    let (megabytes_per_second, distance) = (link.megabytes_per_second(), link.distance());
    // Atomics of both widths and coherence, and then padding.
    let flags = [true, true, true, false];
    Value::join([[0_u32; 2].into(), megabytes_per_second.into(), flags.into(), kind.into(), distance.into()])
}

/// ROCr never migrates memory, and says so with this status.
const NO_MIGRATION: Status = Status::HSA_STATUS_ERROR_OUT_OF_RESOURCES;

pub(crate) unsafe fn can_migrate(
    call: &Call,
    from: hsa_amd_memory_pool_t,
    to: hsa_amd_memory_pool_t,
    out: *mut bool,
) -> Result {
    let topology = &call.lock()?.platform.topology;
    // SAFETY: the caller has room for a flag.
    unsafe {
        give(out, || topology.pool(call, from.handle).and(topology.pool(call, to.handle)).map(|_| false))
    }?;
    Err(NO_MIGRATION)
}

pub(crate) fn migrate(call: &Call, memory: *const c_void, to: hsa_amd_memory_pool_t, flags: u32) -> Result {
    require(!memory.is_null() && flags == 0)?;
    call.lock()?.platform.topology.pool(call, to.handle)?;
    Err(NO_MIGRATION)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn link_info_fills_its_c_struct() {
        assert_eq!(link_info(Link::Xgmi).size(), size_of::<hsa_amd_memory_pool_link_info_t>());
    }
}
