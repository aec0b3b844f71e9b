//! ROCr follows a handle as a pointer. The mock must notice a wild one, in every function that takes any.

use std::ffi::*;
use std::os::unix::process::ExitStatusExt;

use crate::child;
use crate::program::*;

const WILD: usize = 0xdead_0000;

/// The types of arguments that name an object.
const HANDLES: &str = "hsa_agent_t hsa_signal_t hsa_signal_group_t hsa_region_t hsa_amd_memory_pool_t hsa_isa_t \
    hsa_cache_t hsa_wavefront_t hsa_executable_t hsa_executable_symbol_t hsa_code_object_t hsa_code_symbol_t \
    hsa_code_object_reader_t *consthsa_queue_t *muthsa_queue_t";

/// The functions that refuse another of the arguments given here before they look at the handle.
const REFUSED_EARLIER: [&str; 5] = [
    "hsa_amd_vmem_get_access",
    "hsa_amd_counted_queue_acquire",
    "hsa_isa_get_info",
    "hsa_amd_memory_migrate",
    "hsa_amd_memory_lock_to_pool",
];

fn is_handle(type_: &str) -> bool {
    HANDLES.split(' ').any(|handle| handle == type_.replace(' ', ""))
}

/// The wild handle, or a value that gives the call no other reason to fail.
fn argument<T>(type_: &str) -> T {
    extern "C" fn callback() -> hsa_status_t {
        hsa_status_t::HSA_STATUS_SUCCESS
    }
    let word = match type_ {
        _ if is_handle(type_) => WILD,
        _ if type_.starts_with('*') => vec![0_u64; 128].leak().as_mut_ptr().expose_provenance(),
        _ if type_.contains("fn") || type_.contains("handler") => (callback as *const ()).expose_provenance(),
        _ => 1,
    };
    unsafe { std::mem::transmute_copy(&[word; 32]) }
}

/// A function's name, its argument types, and a call that gives its result as text.
type Function = (&'static str, &'static [&'static str], fn() -> String);

macro_rules! function {
    (exported $name:ident $($type:ty),*) => {{
        let call = || format!("{:?}", unsafe { $name($(argument::<$type>(stringify!($type))),*) });
        Some::<Function>((stringify!($name), &[$(stringify!($type)),*], call))
    }};
    (table_only $($rest:tt)*) => { None };
}

macro_rules! functions {
    ($($id:literal $table:ident $since:ident $linkage:ident
        fn $name:ident($($arg:ident: $type:ty),*) -> $result:ty;)*) => { [$(function!($linkage $name $($type),*)),*] };
}

#[test]
fn a_wild_handle_gives_an_error_or_stops_the_program_naming_the_call_and_the_handle() {
    let functions = hsalab_abi::for_each_function!(functions).into_iter().flatten();
    let functions = Vec::from_iter(functions.filter(|(_, types, _)| types.iter().copied().any(is_handle)));
    if let Some(case) = child::case() {
        let _program = Program::start();
        unsafe { libc::setrlimit(libc::RLIMIT_CORE, &libc::rlimit { rlim_cur: 0, rlim_max: 0 }) };
        return eprintln!("{}", functions.iter().find(|(name, ..)| *name == case).unwrap().2());
    }
    assert!(functions.len() > 150);
    let success = format!("{:?}", hsa_status_t::HSA_STATUS_SUCCESS);
    let complaint = |(name, ..): Function| {
        let output = child::run(name, &[]);
        let said = String::from_utf8_lossy(&output.stderr);
        let is_noticed = match output.status.signal() {
            Some(libc::SIGABRT) => said.contains(&format!("hsalab: {name} was given {WILD:#x}")),
            _ => output.status.success() && said.contains("hsa_status_t(") && !said.contains(&success),
        };
        let is_reported = said
            .contains(&format!("warning[foreign-handle]: {name} (call 2 of thread 1) was given {WILD:#x}"));
        (!is_noticed
            || !(is_reported || said.contains("is not supported") || REFUSED_EARLIER.contains(&name)))
        .then(|| format!("{name}: {}: {said}", output.status))
    };
    assert_eq!(String::from_iter(functions.into_iter().filter_map(complaint)), "");
}
