//! Instruction sets, and the one wavefront that each has.

use std::ffi::{c_char, c_void};

use hsalab_abi::Release;
use hsalab_abi::sys::*;
use hsalab_isa::Target;
use hsalab_mock_model::ObjectKind;
use hsalab_mock_model::platform::profile::limits;

use super::arguments::{Visitor, give, require, require_profile, required, text, visit};
use super::attribute::{UNKNOWN, Value, answer};
use super::{Call, Result, Status, releases};

fn serial(target: Target) -> usize {
    Target::all().take_while(|&other| other != target).count()
}

pub(super) fn handle(target: Target) -> hsa_isa_t {
    hsa_isa_t { handle: ObjectKind::Isa.handle(serial(target)) }
}

fn target(call: &Call, isa: hsa_isa_t) -> Result<Target> {
    call.find(ObjectKind::Isa, isa.handle, |serial| Target::all().nth(serial))
}

pub(crate) unsafe fn from_name(call: &Call, name: *const c_char, out: *mut hsa_isa_t) -> Result {
    // SAFETY: the name is a C string.
    let target = str::from_utf8(unsafe { text(name) }?).ok().and_then(Target::from_name);
    let platform = &call.lock()?.platform;
    // A machine may have a GPU that is newer than its release.
    let is_present =
        |target: Target| platform.agents().iter().any(|agent| agent.name() == target.processor());
    let target = target.filter(|&target| platform.release >= releases::isa(target) || is_present(target));
    // SAFETY: the caller has room for the handle.
    unsafe { give(out, || target.map(handle).ok_or(Status::HSA_STATUS_ERROR_INVALID_ISA_NAME)) }
}

/// Lists only a GPU's own ISA. Newer ROCr adds the generic one, but older HIP refuses an agent with two.
pub(crate) unsafe fn iterate(
    call: &Call,
    agent: hsa_agent_t,
    callback: Visitor<hsa_isa_t>,
    data: *mut c_void,
) -> Result {
    let list =
        || Ok(Vec::from_iter(call.lock()?.platform.agent(call, agent)?.gpu().map(|gpu| handle(gpu.target))));
    // SAFETY: the caller gave us the callback for this.
    unsafe { visit(callback, data, list) }
}

pub(crate) unsafe fn get_info(
    call: &Call,
    isa: hsa_isa_t,
    attribute: hsa_isa_info_t,
    value: *mut c_void,
) -> Result {
    let release = call.lock()?.platform.release;
    // SAFETY: the caller's buffer has room for the attribute.
    unsafe { answer(value, || info(release, target(call, isa)?, attribute)) }
}

pub(crate) unsafe fn get_indexed_info(
    call: &Call,
    isa: hsa_isa_t,
    attribute: hsa_isa_info_t,
    call_convention: u32,
    value: *mut c_void,
) -> Result {
    required(value)?;
    if call_convention != 0 {
        return Err(Status::HSA_STATUS_ERROR_INVALID_INDEX);
    }
    // SAFETY: the contract is the same.
    unsafe { get_info(call, isa, attribute, value) }
}

fn info(release: Release, target: Target, attribute: hsa_isa_info_t) -> Result<Value> {
    use hsa_isa_info_t as A;
    Ok(match attribute {
        A::HSA_ISA_INFO_NAME_LENGTH => Value::length(target.to_string().len() + 1),
        A::HSA_ISA_INFO_NAME => Value::c_string(&target.to_string()),
        A::HSA_ISA_INFO_CALL_CONVENTION_COUNT => 1_u32.into(),
        A::HSA_ISA_INFO_CALL_CONVENTION_INFO_WAVEFRONT_SIZE => 64_u32.into(),
        A::HSA_ISA_INFO_CALL_CONVENTION_INFO_WAVEFRONTS_PER_COMPUTE_UNIT => 40_u32.into(),
        // These are indexed by the enum: only the large model, the base profile and rounding to nearest.
        A::HSA_ISA_INFO_MACHINE_MODELS => [false, true].into(),
        A::HSA_ISA_INFO_PROFILES => [true, false].into(),
        A::HSA_ISA_INFO_DEFAULT_FLOAT_ROUNDING_MODES
        | A::HSA_ISA_INFO_BASE_PROFILE_DEFAULT_FLOAT_ROUNDING_MODES => [false, false, true].into(),
        A::HSA_ISA_INFO_FAST_F16_OPERATION => (!target.processor().starts_with("gfx7")).into(),
        A::HSA_ISA_INFO_WORKGROUP_MAX_DIM => [limits::WORKGROUP_SIZE; 3].into(),
        A::HSA_ISA_INFO_WORKGROUP_MAX_SIZE => u32::from(limits::WORKGROUP_SIZE).into(),
        A::HSA_ISA_INFO_GRID_MAX_DIM => releases::largest_grid(release).into(),
        A::HSA_ISA_INFO_GRID_MAX_SIZE => u64::MAX.into(),
        A::HSA_ISA_INFO_FBARRIER_MAX_SIZE => limits::FBARRIERS.into(),
        _ => return Err(UNKNOWN),
    })
}

pub(crate) unsafe fn get_exception_policies(
    call: &Call,
    isa: hsa_isa_t,
    profile: hsa_profile_t,
    mask: *mut u16,
) -> Result {
    require_profile(profile)?;
    // SAFETY: the caller has room for the mask.
    unsafe { give(mask, || target(call, isa).map(|_| 0)) }
}

pub(crate) unsafe fn get_round_method(
    call: &Call,
    isa: hsa_isa_t,
    width: hsa_fp_type_t,
    flush: hsa_flush_mode_t,
    out: *mut hsa_round_method_t,
) -> Result {
    use {hsa_flush_mode_t as Flush, hsa_fp_type_t as Width};
    require(matches!(width, Width::HSA_FP_TYPE_16 | Width::HSA_FP_TYPE_32 | Width::HSA_FP_TYPE_64))?;
    require(matches!(flush, Flush::HSA_FLUSH_MODE_FTZ | Flush::HSA_FLUSH_MODE_NON_FTZ))?;
    // SAFETY: the caller has room for the method.
    unsafe { give(out, || target(call, isa).map(|_| hsa_round_method_t::HSA_ROUND_METHOD_SINGLE)) }
}

pub(crate) unsafe fn compatible(call: &Call, code: hsa_isa_t, agent: hsa_isa_t, out: *mut bool) -> Result {
    // ROCr wants a generic ISA to come with its code object's version, which this function cannot give.
    let is_compatible = |code: Target, agent| !code.processor().ends_with("-generic") && code.runs_on(agent);
    // SAFETY: the caller has room for a flag.
    unsafe { give(out, || Ok(is_compatible(target(call, code)?, target(call, agent)?))) }
}

pub(crate) unsafe fn iterate_wavefronts(
    call: &Call,
    isa: hsa_isa_t,
    callback: Visitor<hsa_wavefront_t>,
    data: *mut c_void,
) -> Result {
    let list =
        || Ok(vec![hsa_wavefront_t { handle: ObjectKind::Wavefront.handle(serial(target(call, isa)?)) }]);
    // SAFETY: the caller gave us the callback for this.
    unsafe { visit(callback, data, list) }
}

pub(crate) unsafe fn get_wavefront_info(
    call: &Call,
    wavefront: hsa_wavefront_t,
    attribute: hsa_wavefront_info_t,
    value: *mut c_void,
) -> Result {
    let info = || {
        let target =
            call.find(ObjectKind::Wavefront, wavefront.handle, |serial| Target::all().nth(serial))?;
        require(attribute == hsa_wavefront_info_t::HSA_WAVEFRONT_INFO_SIZE)?;
        Ok(target.wavefront_size().into())
    };
    // SAFETY: the caller's buffer has room for the attribute.
    unsafe { answer(value, info) }
}
