//! Finds the agents and their memory pools.

use std::ffi::{CStr, c_void};

use hsalab_abi::sys::*;

use crate::failure::Failure;
use crate::runtime::{Runtime, checked};
use crate::scenario::Place;

/// An agent, and the pool that the driver allocates from on it.
#[derive(Clone, Copy)]
pub(super) struct Agent {
    pub(super) handle: hsa_agent_t,
    pub(super) pool: hsa_amd_memory_pool_t,
}

/// The first CPU, and as many GPUs as the scenario uses.
pub(super) struct Agents {
    pub(super) cpu: Agent,
    pub(super) gpus: Vec<Agent>,
}

impl Agents {
    pub(super) fn find(runtime: &Runtime, needed: usize) -> Result<Self, Failure> {
        let (mut cpus, mut gpus) = (Vec::new(), Vec::new());
        for (agent, device) in list(runtime)? {
            match device {
                hsa_device_type_t::HSA_DEVICE_TYPE_CPU => cpus.push(agent),
                hsa_device_type_t::HSA_DEVICE_TYPE_GPU => gpus.push(agent),
                _ => {}
            }
        }
        let gpus = gpus.get(..needed).ok_or(Failure::TooFewGpus { needed, found: gpus.len() })?;
        let cpu = *cpus.first().ok_or(Failure::Lacks("CPU agent"))?;
        let host = hsa_amd_memory_pool_global_flag_s::HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_KERNARG_INIT;
        let device = hsa_amd_memory_pool_global_flag_s::HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_COARSE_GRAINED;
        Ok(Self {
            cpu: Agent::with_pool(runtime, cpu, host)?,
            gpus: gpus.iter().map(|&gpu| Agent::with_pool(runtime, gpu, device)).collect::<Result<_, _>>()?,
        })
    }

    pub(super) fn at(&self, place: Place) -> Agent {
        place.gpu().map_or(self.cpu, |gpu| self.gpus[gpu.0])
    }
}

impl Agent {
    fn with_pool(
        runtime: &Runtime,
        handle: hsa_agent_t,
        flag: hsa_amd_memory_pool_global_flag_s,
    ) -> Result<Self, Failure> {
        let mut found = None;
        let mut visitor = Visitor::new(|pool| {
            if found.is_none() && global_flags(runtime, pool)? & flag.0 != 0 {
                found = Some(pool);
            }
            Ok(())
        });
        let (callback, data) = visitor.as_callback();
        // SAFETY: the callback and its data belong together, and outlive the call.
        let status =
            unsafe { checked!(runtime, hsa_amd_agent_iterate_memory_pools(handle, Some(callback), data)) };
        visitor.finish().and(status)?;
        Ok(Self { handle, pool: found.ok_or(Failure::Lacks("suitable global memory pool"))? })
    }

    /// The agent's name, which for a GPU is its target, such as `gfx90a`.
    pub(super) fn name(self, runtime: &Runtime) -> Result<String, Failure> {
        let mut name = [0u8; 65];
        let attribute = hsa_agent_info_t::HSA_AGENT_INFO_NAME;
        // SAFETY: a name takes 64 bytes.
        unsafe { checked!(runtime, hsa_agent_get_info(self.handle, attribute, name.as_mut_ptr().cast())) }?;
        Ok(CStr::from_bytes_until_nul(&name).unwrap_or_default().to_string_lossy().into_owned())
    }
}

/// Every agent, with its type.
pub(super) fn list(runtime: &Runtime) -> Result<Vec<(hsa_agent_t, hsa_device_type_t)>, Failure> {
    let mut agents = Vec::new();
    let mut visitor = Visitor::new(|agent| {
        let (attribute, mut device) = (hsa_agent_info_t::HSA_AGENT_INFO_DEVICE, hsa_device_type_t(0));
        // SAFETY: the attribute has this type.
        unsafe { checked!(runtime, hsa_agent_get_info(agent, attribute, (&raw mut device).cast())) }?;
        agents.push((agent, device));
        Ok(())
    });
    let (callback, data) = visitor.as_callback();
    // SAFETY: the callback and its data belong together, and outlive the call.
    let status = unsafe { checked!(runtime, hsa_iterate_agents(Some(callback), data)) };
    visitor.finish().and(status)?;
    Ok(agents)
}

/// A pool's global flags, or none if it is in another segment.
fn global_flags(runtime: &Runtime, pool: hsa_amd_memory_pool_t) -> Result<u32, Failure> {
    let read = |attribute| {
        let mut value = 0u32;
        // SAFETY: both attributes take 32 bits.
        unsafe { checked!(runtime, hsa_amd_memory_pool_get_info(pool, attribute, (&raw mut value).cast())) }
            .map(|()| value)
    };
    let segment = read(hsa_amd_memory_pool_info_t::HSA_AMD_MEMORY_POOL_INFO_SEGMENT)?;
    if segment != hsa_amd_segment_t::HSA_AMD_SEGMENT_GLOBAL.0 {
        return Ok(0);
    }
    read(hsa_amd_memory_pool_info_t::HSA_AMD_MEMORY_POOL_INFO_GLOBAL_FLAGS)
}

type Callback<T> = unsafe extern "C" fn(T, *mut c_void) -> hsa_status_t;

/// A closure in the form that the `iterate` functions take.
struct Visitor<F> {
    visit: F,
    outcome: Result<(), Failure>,
}

impl<F> Visitor<F> {
    fn new(visit: F) -> Self {
        Self { visit, outcome: Ok(()) }
    }

    fn as_callback<T>(&mut self) -> (Callback<T>, *mut c_void)
    where
        F: FnMut(T) -> Result<(), Failure>,
    {
        (Self::visit, std::ptr::from_mut(self).cast())
    }

    unsafe extern "C" fn visit<T>(item: T, data: *mut c_void) -> hsa_status_t
    where
        F: FnMut(T) -> Result<(), Failure>,
    {
        // SAFETY: the data comes from `as_callback`, and nothing else uses the visitor during the iteration.
        let this = unsafe { &mut *data.cast::<Self>() };
        this.outcome = Failure::catching(|| (this.visit)(item));
        if this.outcome.is_ok() { hsa_status_t::HSA_STATUS_SUCCESS } else { hsa_status_t::HSA_STATUS_ERROR }
    }

    fn finish(self) -> Result<(), Failure> {
        self.outcome
    }
}
