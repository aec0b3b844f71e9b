//! The program that runs the driver: `LAUNCHER DRIVER.so SCENARIO.json REPORT`.
//!
//! The driver has to be a library, because the runtime loads it as a tool. The launcher opens it first, and
//! calls its entry point.
//!
//! Nothing on the way catches an unwinding. So C++ ends the process for a tool's exception, and says what that was.

use std::ffi::{CStr, CString, OsStr, c_char, c_void};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::Path;
use std::ptr::NonNull;

use hsalab_os::loader::{Binding, Library};

use crate::failure::Failure;
use crate::report::{Actor, Fact, TRIAL_VARIABLE};
use crate::{play, report_writer, sdk_trial};

/// The name under which [`export_driver!`](crate::export_driver) exports [`entry`].
const ENTRY: &CStr = c"hsalab_driver_main";

type Entry = unsafe extern "C-unwind" fn(*const c_char, *const c_char) -> u8;

/// The whole of the launcher. It exits with 1 if the scenario fails, and with 2 on bad input.
pub fn main() -> u8 {
    launch().unwrap_or_else(|message| {
        eprintln!("hsalab: {message}");
        2
    })
}

fn launch() -> Result<u8, String> {
    let arguments = std::env::args_os().skip(1).filter_map(|text| CString::new(text.into_vec()).ok());
    let [driver, scenario, report] = &arguments.collect::<Vec<_>>()[..] else {
        return Err("the launcher takes three arguments: DRIVER.so SCENARIO.json REPORT".to_owned());
    };
    // SAFETY: the driver's constructors are meant to run here.
    let address = unsafe { Library::load_for_good(as_path(driver), Binding::Now) }?.symbol(ENTRY);
    // SAFETY: `export_driver!` gives the symbol this type, and null is `None`.
    let entry = unsafe { std::mem::transmute::<Option<NonNull<c_void>>, Option<Entry>>(address) }
        .ok_or_else(|| format!("{} is not the scenario driver", as_path(driver).display()))?;
    // SAFETY: both are C strings.
    Ok(unsafe { entry(scenario.as_ptr(), report.as_ptr()) })
}

/// The driver's entry point, which gives the exit code.
///
/// # Safety
/// Both paths must be C strings.
#[doc(hidden)]
pub unsafe fn entry(scenario: *const c_char, report: *const c_char) -> u8 {
    // SAFETY: the caller vouches for them.
    let [scenario, report] = [scenario, report].map(|path| as_path(unsafe { CStr::from_ptr(path) }));
    report_writer::acting_as(Actor::Main, || {
        let Err(failure) = play_file(scenario, report) else {
            report_writer::note(|| Fact::Finished);
            return 0;
        };
        eprintln!("hsalab: {failure}");
        report_writer::note(|| Fact::Failed(failure.to_string()));
        if matches!(failure, Failure::File { .. } | Failure::Syntax { .. } | Failure::Invalid(_)) {
            2
        } else {
            1
        }
    })
}

fn play_file(scenario: &Path, report: &Path) -> Result<(), Failure> {
    report_writer::open(report).map_err(|source| Failure::File { path: report.into(), source })?;
    if let Some(tool) = std::env::var_os(TRIAL_VARIABLE) {
        sdk_trial::run(tool.into());
    }
    let text = std::fs::read(scenario).map_err(|source| Failure::File { path: scenario.into(), source })?;
    let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&text);
    play::play(
        &serde_json::from_slice(text).map_err(|source| Failure::Syntax { path: scenario.into(), source })?,
    )
}

fn as_path(text: &CStr) -> &Path {
    Path::new(OsStr::from_bytes(text.to_bytes()))
}
