//! Finds the process's HIP library, and works out what it offers a tracer.
//!
//! HIP cannot be asked for its version while it initialises, and nothing here needs one. The library names its own
//! functions and errors.

use std::ffi::{CStr, CString, c_char, c_void};
use std::fmt;
use std::path::Path;
use std::sync::OnceLock;

use hsalab_os::file::real_path;
use hsalab_os::loader::LoadedLibrary;

use super::layouts::{HookLayout, Slot, Table};
use super::table_search::{self, Slots};
use crate::HipFunction;
use crate::types::hip_call::Signature;

/// Far more than any release's highest function id.
const ID_LIMIT: u32 = 2048;

/// Far more than any release's highest error code.
const ERROR_LIMIT: u32 = 2048;

/// `hipErrorUnknown`, whose name HIP also gives to codes that have none.
const ERROR_UNKNOWN: u32 = 999;

/// The functions to which HIP 5.2 gives an id, but which never call its hook.
const UNREPORTED_BY_5_2: [&str; 3] = ["hipDriverGetVersion", "hipGetDeviceCount", "hipRuntimeGetVersion"];

static LIBRARY: OnceLock<LoadedLibrary> = OnceLock::new();
static HIP: OnceLock<Option<Hip>> = OnceLock::new();

/// Looks for HIP among the loaded libraries, and keeps it loaded.
pub(crate) fn find() -> Option<&'static LoadedLibrary> {
    if LIBRARY.get().is_none() {
        let library = LoadedLibrary::all().into_iter().find(is_hip)?;
        library.keep_loaded();
        let _ = LIBRARY.set(library);
    }
    LIBRARY.get()
}

fn is_hip(library: &LoadedLibrary) -> bool {
    library.path().file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"libamdhip64"))
}

/// Examines the library that [`find`] gave. `None` if it has neither a hook nor a table.
pub(super) fn examine(library: &'static LoadedLibrary) -> Option<&'static Hip> {
    HIP.get_or_init(|| Hip::new(library)).as_ref()
}

/// What [`examine`] gave.
pub(super) fn examined() -> Option<&'static Hip> {
    HIP.get()?.as_ref()
}

/// The HIP library of a process.
pub struct Hip {
    pub(super) library: &'static LoadedLibrary,
    version: Option<&'static str>,
    pub(super) registration: Option<Registration>,
    /// The size of the hook's structure, if that is certain. Otherwise the hook must not be asked to fill it.
    pub(super) hook_size: Option<usize>,
    /// The release's own id of `hipGraphLaunch`.
    pub(super) graph_launch: Option<u32>,
    /// By the release's own id.
    by_id: Vec<Option<Reported>>,
    pub(super) runtime_table: Option<Slots>,
    pub(super) compiler_table: Option<Slots>,
    /// By table, and then by slot.
    by_slot: [Vec<Slot>; 2],
    device_of_stream: Option<unsafe extern "C" fn(*mut c_void) -> i32>,
    pub(super) errors: Vec<(u32, &'static str)>,
}

/// A function that the hook reports.
struct Reported {
    /// For a call whose arguments cannot be read.
    bare: Signature,
    full: Option<Signature>,
}

type NameOf = unsafe extern "C" fn(u32) -> *const c_char;

impl Hip {
    fn new(library: &'static LoadedLibrary) -> Option<Self> {
        // SAFETY: every HIP has these signatures, and none of the three initialises it.
        let (function_name, error_name, device_of_stream) = unsafe {
            (
                export::<NameOf>(library, c"hipApiName")?,
                export::<NameOf>(library, c"hipGetErrorName")?,
                export(library, c"hipGetStreamDeviceId"),
            )
        };
        let functions = Vec::from_iter(names(function_name, ID_LIMIT).filter(|&(_, name)| name != "unknown"));
        let (registration, runtime_table) = (Registration::of(library), table_search::runtime_table(library));
        if registration.is_none() && runtime_table.is_none() {
            return None;
        }
        let version = real_path(&library.path()).ok().as_deref().and_then(version_in).map(|it| &*it.leak());
        let described = registration.and_then(|form| described_layout(form, version, &functions));
        let mut described = described.map(HookLayout::signatures).unwrap_or_default();
        let hook_size = described.first().map(|signature| signature.size);

        let mut by_id = Vec::new();
        for &(id, name) in &functions {
            by_id.resize_with(id as usize, || None);
            by_id.push(HipFunction::adopt(name).map(|function| Reported {
                bare: Signature::bare(function),
                full: described.extract_if(.., |each| each.function == function).next(),
            }));
        }
        let is_named = |&(code, name): &(u32, &str)| name != "hipErrorUnknown" || code == ERROR_UNKNOWN;
        let errors = names(error_name, ERROR_LIMIT).filter(is_named).collect();
        let mut by_slot = [Table::Compiler, Table::Runtime]
            .map(|table| if runtime_table.is_some() { table.slots() } else { Vec::new() });
        if hook_size.is_none() {
            mark_changed(&mut by_slot[Table::Runtime as usize], library, &functions);
        }
        Some(Self {
            library,
            version,
            registration,
            hook_size,
            graph_launch: functions.iter().find(|&&(_, name)| name == "hipGraphLaunch").map(|&(id, _)| id),
            by_id,
            runtime_table,
            compiler_table: runtime_table.and_then(|_| table_search::compiler_table(library)),
            by_slot,
            device_of_stream,
            errors,
        })
    }

    /// The release, such as `6.3`, or `unknown` if the library's file name does not say.
    pub fn version(&self) -> &'static str {
        self.version.unwrap_or("unknown")
    }

    /// The functions that this release reports, with any that are [new](HipFunction::is_new) to hsalab.
    pub fn functions(&self) -> impl Iterator<Item = HipFunction> {
        let in_table =
            self.by_slot[Table::Runtime as usize].iter().take(self.runtime_table.map_or(0, <[_]>::len));
        let in_hook = self.by_id.iter().flatten().map(|reported| &reported.bare);
        let mut functions =
            Vec::from_iter(in_table.filter_map(Slot::signature).chain(in_hook).map(|each| each.function));
        functions
            .retain(|function| !(self.lends_structure() && UNREPORTED_BY_5_2.contains(&function.name())));
        functions.sort_unstable();
        functions.dedup();
        functions.into_iter()
    }

    /// Each `hipError_t`, with its name.
    pub fn errors(&self) -> impl Iterator<Item = (u32, &'static str)> {
        self.errors.iter().copied()
    }

    /// Whether its hook has the form of HIP 5.2.
    pub(super) fn lends_structure(&self) -> bool {
        matches!(self.registration, Some(Registration::PerFunction { .. }))
    }

    /// The release's own ids.
    pub(super) fn ids(&self) -> impl Iterator<Item = (u32, HipFunction)> {
        (0..).zip(&self.by_id).filter_map(|(id, reported)| Some((id, reported.as_ref()?.bare.function)))
    }

    /// The function with this id, with its arguments' places in the hook's structure if they are known.
    pub(super) fn signature_in_hook(&self, id: u32) -> Option<&Signature> {
        self.by_id.get(id as usize)?.as_ref().map(|reported| reported.full.as_ref().unwrap_or(&reported.bare))
    }

    /// The function with this id, without arguments.
    pub(super) fn bare_signature(&self, id: u32) -> Option<&Signature> {
        self.by_id.get(id as usize)?.as_ref().map(|reported| &reported.bare)
    }

    /// The slots that hsalab knows.
    pub(super) fn slots_of(&self, table: Table) -> &[Slot] {
        &self.by_slot[table as usize]
    }

    /// The calling thread's current device. Asking neither initialises HIP nor touches its last error.
    pub(super) fn current_device(&self) -> u32 {
        // SAFETY: it takes the null stream. It gives -1 on a thread that has yet to use HIP, and so device 0.
        let device = self.device_of_stream.map(|device_of| unsafe { device_of(std::ptr::null_mut()) });
        device.and_then(|device| device.try_into().ok()).unwrap_or(0)
    }
}

impl fmt::Debug for Hip {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Hip").field(&self.version()).finish()
    }
}

/// Marks the slots whose functions a new release neither exports nor reports.
fn mark_changed(slots: &mut [Slot], library: &LoadedLibrary, reported: &[(u32, &str)]) {
    let has = |name: &str| {
        reported.iter().any(|&(_, other)| other == name)
            || CString::new(name).is_ok_and(|name| !library.symbol(&name).is_null())
    };
    let is_gone = |slot: &&mut Slot| slot.signature().is_some_and(|known| !has(known.function.name()));
    slots.iter_mut().filter(is_gone).for_each(|slot| *slot = Slot::Changed);
}

/// `6.3` for `libamdhip64.so.6.3.42134`.
fn version_in(path: &Path) -> Option<String> {
    let mut numbers = path.file_name()?.to_str()?.split_once(".so.")?.1.split('.').map(str::parse::<u32>);
    Some(format!("{}.{}", numbers.next()?.ok()?, numbers.next()?.ok()?))
}

/// The layout of a library's `hip_api_data_t`, if that is certain.
///
/// The structure is a union of all functions' arguments, and has no size field. From HIP 5.3 it lies on HIP's stack,
/// and the tracer must write just past its end. A function that hsalab has never seen may have made it larger.
fn described_layout(
    form: Registration,
    version: Option<&str>,
    functions: &[(u32, &str)],
) -> Option<HookLayout> {
    if let Registration::PerFunction { .. } = form {
        return Some(HookLayout::Hip5);
    }
    let is_known = |&(_, name): &(u32, &str)| HipFunction::from_name(name).is_some_and(|it| !it.is_new());
    // It has the largest arguments.
    let has_properties = functions.iter().any(|&(_, name)| name == "hipGetDevicePropertiesR0600");
    match version {
        _ if !functions.iter().all(is_known) => None,
        Some("5.6" | "5.7") => Some(HookLayout::Hip5),
        None | Some("6.0" | "6.1" | "6.2" | "6.3" | "6.4" | "7.0" | "7.1" | "7.2") if has_properties => {
            Some(HookLayout::Hip6)
        }
        _ => None,
    }
}

/// # Safety
/// `F` must be the type of the function, if the library has it.
pub(super) unsafe fn export<F: Copy>(library: &LoadedLibrary, name: &CStr) -> Option<F> {
    let address = library.symbol(name);
    // SAFETY: the caller's promise.
    (!address.is_null()).then(|| unsafe { std::mem::transmute_copy::<*mut c_void, F>(&address) })
}

fn names(name_of: NameOf, limit: u32) -> impl Iterator<Item = (u32, &'static str)> {
    (0..limit).filter_map(move |number| {
        // SAFETY: the function takes any number, and gives a literal of a library that stays loaded.
        let name = unsafe { CStr::from_ptr(name_of(number).as_ref()?) };
        Some((number, name.to_str().ok()?))
    })
}

type RegisterForOne = unsafe extern "C" fn(u32, *const c_void, *const c_void) -> u32;

/// How a release takes a hook.
#[derive(Clone, Copy)]
pub(super) enum Registration {
    /// Two callbacks for each function, up to HIP 5.2.
    PerFunction { callback: RegisterForOne, activity: RegisterForOne },
    /// One callback for everything.
    Tracer(unsafe extern "C" fn(*const c_void)),
}

impl Registration {
    fn of(library: &LoadedLibrary) -> Option<Self> {
        // SAFETY: these are the functions' signatures.
        unsafe {
            export(library, c"hipRegisterTracerCallback").map(Self::Tracer).or_else(|| {
                Some(Self::PerFunction {
                    callback: export(library, c"hipRegisterApiCallback")?,
                    activity: export(library, c"hipRegisterActivityCallback")?,
                })
            })
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_hooks_structure_is_trusted_only_where_its_size_is_certain() {
        extern "C" fn register(_: *const c_void) {}
        let layout = |file: &str, names: &[&str]| {
            let functions = Vec::from_iter((1..).zip(names.iter().copied()));
            described_layout(
                Registration::Tracer(register),
                version_in(Path::new(file)).as_deref(),
                &functions,
            )
        };
        let (old, current) = (["hipGetDeviceProperties"], ["hipMalloc", "hipGetDevicePropertiesR0600"]);
        assert_eq!(layout("/opt/libamdhip64.so.7.0.51831-a3e329ad8", &current), Some(HookLayout::Hip6));
        assert_eq!(layout("torch/lib/libamdhip64.so", &current), Some(HookLayout::Hip6));
        assert_eq!(layout("libamdhip64.so.5.7.31921", &old), Some(HookLayout::Hip5));
        assert_eq!(layout("libamdhip64.so.5.4.50400", &old), None);
        assert_eq!(layout("libamdhip64.so", &old), None);
        assert_eq!(layout("libamdhip64.so.7.15.0", &current), None);
        assert_eq!(
            layout("libamdhip64.so.7.2.0", &["hipGetDevicePropertiesR0600", "hipNotYetThoughtOf"]),
            None
        );
    }
}
