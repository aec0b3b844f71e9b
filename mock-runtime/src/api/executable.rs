//! Executables: creating them, and loading code and variables into them.

use std::ffi::{c_char, c_void};
use std::sync::Arc;

use hsalab_abi::sys::{
    hsa_default_float_rounding_mode_t as Rounding, hsa_executable_state_t as State,
    hsa_variable_segment_t as Segment, *,
};
use hsalab_isa::Error;
use hsalab_mock_model::platform::Platform;
use hsalab_mock_model::platform::loader::{LoadError, Scope, Source};

use super::arguments::{give, require, require_profile, text};
use super::attribute::{UNKNOWN, answer};
use super::{Call, Result, Status};
use crate::message;
use crate::process::calling_thread::act_as_runtime;
use crate::tools::table::tables;

/// The zero handle stands for the whole program.
pub(super) fn scope(agent: hsa_agent_t) -> Scope {
    (agent.handle != 0).then_some(agent)
}

pub(crate) unsafe fn create(
    call: &Call,
    profile: hsa_profile_t,
    rounding: Rounding,
    _options: *const c_char,
    out: *mut hsa_executable_t,
) -> Result {
    require_profile(profile)?;
    require(rounding.0 <= Rounding::HSA_DEFAULT_FLOAT_ROUNDING_MODE_NEAR.0)?;
    // SAFETY: the caller has room for the handle.
    unsafe {
        give(out, || {
            Ok(hsa_executable_t { handle: call.lock()?.platform.loader.create(call, profile, rounding) })
        })
    }
}

pub(crate) unsafe fn create_in_state(
    call: &Call,
    profile: hsa_profile_t,
    state: State,
    options: *const c_char,
    out: *mut hsa_executable_t,
) -> Result {
    require(matches!(state, State::HSA_EXECUTABLE_STATE_UNFROZEN | State::HSA_EXECUTABLE_STATE_FROZEN))?;
    // SAFETY: the contract is the same, and success means that `out` holds the handle.
    let executable = unsafe {
        create(call, profile, Rounding::HSA_DEFAULT_FLOAT_ROUNDING_MODE_DEFAULT, options, out)?;
        out.read_unaligned()
    };
    if state == State::HSA_EXECUTABLE_STATE_FROZEN { freeze(call, executable, options) } else { Ok(()) }
}

pub(crate) fn freeze(call: &Call, executable: hsa_executable_t, _options: *const c_char) -> Result {
    let mut runtime = call.lock()?;
    let platform = &mut runtime.platform;
    platform.loader.freeze(call, executable.handle)?;
    let loaded = platform.loader.loaded.iter().filter(|(_, code)| code.executable == executable.handle);
    let agents =
        Vec::from_iter(loaded.filter_map(|(_, code)| platform.agent(call, code.scope?).ok().copied()));
    // ROCr flushes the instruction caches for each code object, with a packet on its own queue.
    agents.iter().try_for_each(|&agent| runtime.use_own_queue(call, agent))?;
    drop(runtime);
    agents.iter().for_each(|_| act_as_runtime(tables().own.invalidate_code_caches));
    Ok(())
}

pub(crate) fn destroy(call: &Call, executable: hsa_executable_t) -> Result {
    let mut runtime = call.lock()?;
    runtime.host.runtime_mut().interpreter.forget_code();
    runtime.destroy_executable(call, executable.handle)
}

pub(crate) unsafe fn get_info(
    call: &Call,
    executable: hsa_executable_t,
    attribute: hsa_executable_info_t,
    value: *mut c_void,
) -> Result {
    use hsa_executable_info_t as A;
    let info = || {
        let loader = &call.lock()?.platform.loader;
        let executable = loader.executables.get(call, executable.handle)?;
        Ok(match attribute {
            A::HSA_EXECUTABLE_INFO_PROFILE => executable.profile.into(),
            A::HSA_EXECUTABLE_INFO_STATE if executable.is_frozen => State::HSA_EXECUTABLE_STATE_FROZEN.into(),
            A::HSA_EXECUTABLE_INFO_STATE => State::HSA_EXECUTABLE_STATE_UNFROZEN.into(),
            A::HSA_EXECUTABLE_INFO_DEFAULT_FLOAT_ROUNDING_MODE => executable.rounding.into(),
            _ => return Err(UNKNOWN),
        })
    };
    // SAFETY: the caller's buffer has room for the attribute.
    unsafe { answer(value, info) }
}

/// Every check is made while loading, so whatever loaded is valid.
pub(crate) unsafe fn validate(call: &Call, executable: hsa_executable_t, out: *mut u32) -> Result {
    // SAFETY: the caller has room for the result.
    unsafe { give(out, || call.lock()?.platform.loader.executables.get(call, executable.handle).map(|_| 0)) }
}

pub(crate) unsafe fn validate_with_options(
    call: &Call,
    executable: hsa_executable_t,
    _options: *const c_char,
    out: *mut u32,
) -> Result {
    // SAFETY: the contract is the same.
    unsafe { validate(call, executable, out) }
}

pub(crate) unsafe fn load_for_agent(
    call: &Call,
    executable: hsa_executable_t,
    agent: hsa_agent_t,
    reader: hsa_code_object_reader_t,
    _options: *const c_char,
    out: *mut hsa_loaded_code_object_t,
) -> Result {
    let handle = load(call, executable, agent, |platform| platform.loader.readers.get(call, reader.handle))?;
    if !out.is_null() {
        // SAFETY: the caller has room for the handle.
        unsafe { out.write_unaligned(hsa_loaded_code_object_t { handle }) };
    }
    Ok(())
}

pub(crate) unsafe fn load_for_program(
    call: &Call,
    executable: hsa_executable_t,
    reader: hsa_code_object_reader_t,
    options: *const c_char,
    out: *mut hsa_loaded_code_object_t,
) -> Result {
    // SAFETY: the contract is the same.
    unsafe { load_for_agent(call, executable, hsa_agent_t::default(), reader, options, out) }
}

pub(crate) fn load_deserialized(
    call: &Call,
    executable: hsa_executable_t,
    agent: hsa_agent_t,
    object: hsa_code_object_t,
    _options: *const c_char,
) -> Result {
    load(call, executable, agent, |platform| platform.loader.deserialized(call, object.handle)).map(drop)
}

fn load(
    call: &Call,
    executable: hsa_executable_t,
    agent: hsa_agent_t,
    source: impl FnOnce(&Platform) -> Result<&Arc<Source>>,
) -> Result<u64> {
    let platform = &mut call.lock()?.platform;
    platform.loader.executables.get(call, executable.handle)?;
    let source = Arc::clone(source(platform)?);
    platform
        .load(call, executable.handle, scope(agent), &source)
        .map_err(|error| status_of_load_error(&source.uri, error))
}

/// The status for a code object that cannot be used. No status tells what is wrong with it, so this says it.
pub(super) fn status_of_load_error(source: &str, error: LoadError) -> Status {
    match error {
        LoadError::Status(status) => status,
        LoadError::CodeObject(cause) => {
            message::say(format_args!("cannot load {source}: {cause}"));
            match cause {
                Error::Undefined(_) => Status::HSA_STATUS_ERROR_VARIABLE_UNDEFINED,
                _ => Status::HSA_STATUS_ERROR_INVALID_CODE_OBJECT,
            }
        }
    }
}

pub(crate) unsafe fn define_for_program(
    call: &Call,
    executable: hsa_executable_t,
    name: *const c_char,
    address: *mut c_void,
) -> Result {
    // SAFETY: the contract is the same.
    unsafe { define_for_agent(call, executable, hsa_agent_t::default(), name, address) }
}

pub(crate) unsafe fn define_for_agent(
    call: &Call,
    executable: hsa_executable_t,
    agent: hsa_agent_t,
    name: *const c_char,
    address: *mut c_void,
) -> Result {
    // SAFETY: the name is a C string.
    define(call, executable, agent, unsafe { text(name) }?, address, Segment::HSA_VARIABLE_SEGMENT_GLOBAL)
}

pub(crate) unsafe fn define_readonly(
    call: &Call,
    executable: hsa_executable_t,
    agent: hsa_agent_t,
    name: *const c_char,
    address: *mut c_void,
) -> Result {
    // SAFETY: the name is a C string.
    define(call, executable, agent, unsafe { text(name) }?, address, Segment::HSA_VARIABLE_SEGMENT_READONLY)
}

fn define(
    call: &Call,
    executable: hsa_executable_t,
    agent: hsa_agent_t,
    name: &[u8],
    address: *mut c_void,
    segment: Segment,
) -> Result {
    let address = address.expose_provenance() as u64;
    call.lock()?.platform.loader.define(call, executable.handle, scope(agent), name, address, segment)
}
