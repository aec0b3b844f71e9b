//! The kernels and variables of an executable.

use std::ffi::{c_char, c_void};

use hsalab_abi::Release;
use hsalab_abi::sys::{hsa_executable_symbol_info_t as A, *};
use hsalab_isa::{KernelDescriptor, SymbolKind, Variable};
use hsalab_mock_model::platform::loader::{Scope, Symbol};

use super::arguments::{INVALID_ARGUMENT, give, require, text};
use super::attribute::{UNKNOWN, Value, answer};
use super::{Call, Result, Status};
use crate::runtime::callback::ProgramFunction;

/// ROCr answers this attribute of code symbols for an executable's too, and HIP relies on it.
const KERNEL_WAVEFRONT_SIZE: A = A(hsa_code_symbol_info_t::HSA_CODE_SYMBOL_INFO_KERNEL_WAVEFRONT_SIZE.0);
/// Two attributes that ROCr answers but leaves out of its headers.
const KERNEL_OBJECT_SIZE: A = A(100);
const KERNEL_OBJECT_ALIGNMENT: A = A(101);

type Callback = unsafe extern "C" fn(hsa_executable_t, hsa_executable_symbol_t, *mut c_void) -> Status;
type AgentCallback =
    unsafe extern "C" fn(hsa_executable_t, hsa_agent_t, hsa_executable_symbol_t, *mut c_void) -> Status;

/// Finds a name in the first of these scopes that has it.
fn find(
    call: &Call,
    executable: hsa_executable_t,
    scopes: &[Scope],
    name: &[u8],
) -> Result<hsa_executable_symbol_t> {
    let loader = &call.lock()?.platform.loader;
    let executable = loader.executables.get(call, executable.handle)?;
    let handle = scopes.iter().find_map(|&scope| executable.symbol(scope, name));
    handle
        .map(|handle| hsa_executable_symbol_t { handle })
        .ok_or(Status::HSA_STATUS_ERROR_INVALID_SYMBOL_NAME)
}

pub(crate) unsafe fn by_name(
    call: &Call,
    executable: hsa_executable_t,
    name: *const c_char,
    agent: *const hsa_agent_t,
    out: *mut hsa_executable_symbol_t,
) -> Result {
    // SAFETY: the name is a C string, the agent is null or readable, and the caller has room for the handle.
    unsafe { give(out, || find(call, executable, &[agent.as_ref().copied()], text(name)?)) }
}

pub(super) fn qualified_name(module: &[u8], name: &[u8]) -> Vec<u8> {
    if module.is_empty() { name.to_vec() } else { [module, b"::", name].concat() }
}

pub(crate) unsafe fn by_module_and_name(
    call: &Call,
    executable: hsa_executable_t,
    module: *const c_char,
    name: *const c_char,
    agent: hsa_agent_t,
    _call_convention: i32,
    out: *mut hsa_executable_symbol_t,
) -> Result {
    // SAFETY: each is null or a C string.
    let name = unsafe { qualified_name(text(module).unwrap_or_default(), text(name)?) };
    // SAFETY: the caller has room for the handle.
    unsafe { give(out, || find(call, executable, &[None, Some(agent)], &name)) }
}

/// The symbols of the scopes that `is_wanted` picks: the program's first, and by name within a scope.
fn list(
    call: &Call,
    executable: hsa_executable_t,
    is_wanted: impl Fn(Scope) -> bool,
) -> Result<Vec<hsa_executable_symbol_t>> {
    let loader = &call.lock()?.platform.loader;
    let scopes = loader
        .executables
        .get(call, executable.handle)?
        .symbols
        .iter()
        .filter(|(scope, _)| is_wanted(**scope));
    Ok(scopes
        .flat_map(|(_, names)| names.values())
        .map(|&handle| hsa_executable_symbol_t { handle })
        .collect())
}

unsafe fn visit(
    call: &Call,
    executable: hsa_executable_t,
    is_wanted: impl Fn(Scope) -> bool,
    callback: Option<Callback>,
    data: *mut c_void,
) -> Result {
    let callback = callback.ok_or(INVALID_ARGUMENT)?;
    let mut symbols = list(call, executable, is_wanted)?.into_iter();
    // SAFETY: the caller gave us the callback for this.
    symbols.try_for_each(|symbol| unsafe { callback.call_back((executable, symbol, data)) }.result())
}

pub(crate) unsafe fn iterate(
    call: &Call,
    executable: hsa_executable_t,
    callback: Option<Callback>,
    data: *mut c_void,
) -> Result {
    // SAFETY: the contract is the same.
    unsafe { visit(call, executable, |_| true, callback, data) }
}

pub(crate) unsafe fn iterate_for_program(
    call: &Call,
    executable: hsa_executable_t,
    callback: Option<Callback>,
    data: *mut c_void,
) -> Result {
    // SAFETY: the contract is the same.
    unsafe { visit(call, executable, |scope| scope.is_none(), callback, data) }
}

pub(crate) unsafe fn iterate_for_agent(
    call: &Call,
    executable: hsa_executable_t,
    agent: hsa_agent_t,
    callback: Option<AgentCallback>,
    data: *mut c_void,
) -> Result {
    let callback = callback.ok_or(INVALID_ARGUMENT)?;
    call.lock()?.platform.agent(call, agent)?;
    let mut symbols = list(call, executable, |scope| scope == Some(agent))?.into_iter();
    // SAFETY: the caller gave us the callback for this.
    symbols.try_for_each(|symbol| unsafe { callback.call_back((executable, agent, symbol, data)) }.result())
}

pub(crate) unsafe fn get_info(
    call: &Call,
    symbol: hsa_executable_symbol_t,
    attribute: A,
    value: *mut c_void,
) -> Result {
    let find = || {
        let runtime = call.lock()?;
        let symbol = runtime.platform.loader.symbols.get(call, symbol.handle)?;
        require(attribute != KERNEL_WAVEFRONT_SIZE || runtime.platform.release > Release::V5_2)?;
        info(symbol, attribute)
    };
    // SAFETY: the caller's buffer has room for the attribute.
    unsafe { answer(value, find) }
}

fn info(symbol: &Symbol, attribute: A) -> Result<Value> {
    Ok(match attribute {
        A::HSA_EXECUTABLE_SYMBOL_INFO_NAME_LENGTH => Value::length(symbol.name.len()),
        A::HSA_EXECUTABLE_SYMBOL_INFO_NAME => (*symbol.name).into(),
        A::HSA_EXECUTABLE_SYMBOL_INFO_MODULE_NAME_LENGTH => Value::length(0),
        A::HSA_EXECUTABLE_SYMBOL_INFO_MODULE_NAME => Value::zeros(0),
        A::HSA_EXECUTABLE_SYMBOL_INFO_AGENT => symbol.scope.unwrap_or_default().handle.into(),
        A::HSA_EXECUTABLE_SYMBOL_INFO_LINKAGE => hsa_symbol_linkage_t::HSA_SYMBOL_LINKAGE_PROGRAM.into(),
        A::HSA_EXECUTABLE_SYMBOL_INFO_IS_DEFINITION => true.into(),
        A::HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_CALL_CONVENTION => 0_u32.into(),
        A::HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_OBJECT | A::HSA_EXECUTABLE_SYMBOL_INFO_VARIABLE_ADDRESS => {
            symbol.address.into()
        }
        _ => match &symbol.kind {
            SymbolKind::Kernel(descriptor) => kernel_info(descriptor, attribute)?,
            SymbolKind::Variable(variable) => variable_info(symbol, variable, attribute)?,
        },
    })
}

fn kernel_info(descriptor: &KernelDescriptor, attribute: A) -> Result<Value> {
    Ok(match attribute {
        A::HSA_EXECUTABLE_SYMBOL_INFO_TYPE => hsa_symbol_kind_t::HSA_SYMBOL_KIND_KERNEL.into(),
        A::HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_KERNARG_SEGMENT_SIZE => descriptor.kernarg_segment_size().into(),
        A::HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_KERNARG_SEGMENT_ALIGNMENT => 16_u32.into(),
        A::HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_GROUP_SEGMENT_SIZE => descriptor.group_segment_size().into(),
        A::HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_PRIVATE_SEGMENT_SIZE => descriptor.private_segment_size().into(),
        A::HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_DYNAMIC_CALLSTACK => descriptor.uses_dynamic_stack().into(),
        KERNEL_WAVEFRONT_SIZE => descriptor.wavefront_size().into(),
        KERNEL_OBJECT_SIZE | KERNEL_OBJECT_ALIGNMENT => Value::length(KernelDescriptor::SIZE),
        _ => return Err(UNKNOWN),
    })
}

fn variable_info(symbol: &Symbol, variable: &Variable, attribute: A) -> Result<Value> {
    use hsa_variable_allocation_t as Allocation;
    let is_agents = symbol.external.is_some() && symbol.scope.is_some();
    Ok(match attribute {
        A::HSA_EXECUTABLE_SYMBOL_INFO_TYPE => hsa_symbol_kind_t::HSA_SYMBOL_KIND_VARIABLE.into(),
        A::HSA_EXECUTABLE_SYMBOL_INFO_VARIABLE_ALLOCATION if is_agents => {
            Allocation::HSA_VARIABLE_ALLOCATION_AGENT.into()
        }
        A::HSA_EXECUTABLE_SYMBOL_INFO_VARIABLE_ALLOCATION => {
            Allocation::HSA_VARIABLE_ALLOCATION_PROGRAM.into()
        }
        A::HSA_EXECUTABLE_SYMBOL_INFO_VARIABLE_SEGMENT => {
            symbol.external.unwrap_or(hsa_variable_segment_t::HSA_VARIABLE_SEGMENT_GLOBAL).into()
        }
        A::HSA_EXECUTABLE_SYMBOL_INFO_VARIABLE_ALIGNMENT => (variable.alignment as u32).into(),
        A::HSA_EXECUTABLE_SYMBOL_INFO_VARIABLE_SIZE => (variable.size as u32).into(),
        // ROCr has this the wrong way round.
        A::HSA_EXECUTABLE_SYMBOL_INFO_VARIABLE_IS_CONST => variable.is_writable.into(),
        _ => return Err(UNKNOWN),
    })
}
