//! An agent's caches, one for each level.

use std::collections::BTreeSet;
use std::ffi::{CStr, CString, c_void};
use std::sync::{Mutex, PoisonError};

use hsalab_abi::sys::*;
use hsalab_mock_model::ObjectKind;

use super::arguments::{Visitor, visit};
use super::attribute::{UNKNOWN, Value, answer};
use super::{Call, Result};

/// The levels that an agent can have.
const LEVELS: usize = 4;

pub(crate) unsafe fn iterate(
    call: &Call,
    agent: hsa_agent_t,
    callback: Visitor<hsa_cache_t>,
    data: *mut c_void,
) -> Result {
    let agent = *call.lock()?.platform.agent(call, agent)?;
    let cache =
        |level| hsa_cache_t { handle: ObjectKind::Cache.handle(agent.node as usize * LEVELS + level) };
    // SAFETY: the caller gave us the callback for this.
    unsafe { visit(callback, data, || Ok((0..agent.cache_kib().len()).map(cache).collect())) }
}

pub(crate) unsafe fn get_info(
    call: &Call,
    cache: hsa_cache_t,
    attribute: hsa_cache_info_t,
    value: *mut c_void,
) -> Result {
    let platform = &call.lock()?.platform;
    let (agent, level, kib) = call.find(ObjectKind::Cache, cache.handle, |serial| {
        let (agent, index) = (platform.topology.node(serial / LEVELS)?, serial % LEVELS);
        Some((agent, index as u8 + 1, *agent.cache_kib().get(index)?))
    })?;
    let name = format!("{} L{level}", agent.name());
    // ROCr gives the name as a pointer and the size in KiB, though the specification says otherwise.
    let info = || match attribute {
        hsa_cache_info_t::HSA_CACHE_INFO_NAME_LENGTH => Ok(Value::length(name.len())),
        hsa_cache_info_t::HSA_CACHE_INFO_NAME => Ok(intern(name).into()),
        hsa_cache_info_t::HSA_CACHE_INFO_LEVEL => Ok(level.into()),
        hsa_cache_info_t::HSA_CACHE_INFO_SIZE => Ok(kib.into()),
        _ => Err(UNKNOWN),
    };
    // SAFETY: the caller's buffer has room for the attribute.
    unsafe { answer(value, info) }
}

/// Keeps one copy of each name for good, since callers keep the pointer.
fn intern(name: String) -> &'static CStr {
    static NAMES: Mutex<BTreeSet<&CStr>> = Mutex::new(BTreeSet::new());
    let mut names = NAMES.lock().unwrap_or_else(PoisonError::into_inner);
    let name = CString::new(name).unwrap_or_default();
    let kept = names.get(name.as_c_str()).copied().unwrap_or_else(|| Box::leak(name.into_boxed_c_str()));
    names.insert(kept);
    kept
}
