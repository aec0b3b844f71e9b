//! Where this process finds the simulated machine's part of `/sys`.
//!
//! The files are written when the process first asks for one. That can be in a library's constructor, long before
//! `hsa_init`, and in a program that never calls HSA.

use std::cell::Cell;
use std::ffi::CString;
use std::os::unix::ffi::OsStringExt;
use std::path::Path;
use std::sync::OnceLock;

use hsalab_mock_config::Machine;
use hsalab_mock_config::settings::CACHE_VARIABLE;
use hsalab_mock_model::platform::sysfs::{Sysfs, may_be_simulated};
use hsalab_os::errno;

use super::state;
use crate::host::sysfs_folder;
use crate::message;

const SYS: &[u8] = b"/sys/";

struct View {
    sysfs: Sysfs,
    /// What takes the place of `/sys`.
    folder: Vec<u8>,
}

/// It holds `None` if the process sees the host's files.
static VIEW: OnceLock<Option<View>> = OnceLock::new();

/// The file that stands for a path, if the path is one of the simulated machine's.
#[inline]
pub(crate) fn redirect(path: &[u8]) -> Option<CString> {
    path.strip_prefix(SYS).filter(|rest| may_be_simulated(rest)).and_then(redirect_below_sys)
}

#[cold]
fn redirect_below_sys(path: &[u8]) -> Option<CString> {
    let view = errno::preserve(view).filter(|view| view.sysfs.covers(path))?;
    CString::new([&view.folder, &b"/"[..], path].concat()).ok()
}

/// The path under which the program knows a file that [`redirect`] has led to.
pub(crate) fn shown_path(real: &[u8]) -> Option<Vec<u8>> {
    let rest = real.strip_prefix(&VIEW.get()?.as_ref()?.folder[..])?.strip_prefix(b"/")?;
    Some([SYS, rest].concat())
}

/// No thread waits for another here, since that one may be waiting for the baton, or be lost in a fork.
fn view() -> Option<&'static View> {
    thread_local!(static IS_MAKING: Cell<bool> = const { Cell::new(false) });
    // Making it opens files, among them one that the user names.
    if VIEW.get().is_none() && !IS_MAKING.replace(true) {
        let _ = VIEW.set(make_view());
        IS_MAKING.set(false);
    }
    VIEW.get()?.as_ref()
}

fn make_view() -> Option<View> {
    let cache = std::env::var_os(CACHE_VARIABLE).filter(|cache| !cache.is_empty())?;
    let machine = state::process_if_used()
        .map_or_else(Machine::from_env, |_| state::machine().cloned().map_err(Clone::clone));
    let view = machine.map_err(|invalid| invalid.to_string()).and_then(|machine| {
        let mut sysfs = Sysfs::of(&machine);
        sysfs_folder::add_hosts_devices(&mut sysfs);
        let folder = sysfs_folder::provide(Path::new(&cache), &sysfs);
        let folder = folder.map_err(|error| format!("cannot write to {cache:?}: {error}"))?;
        Ok(View { sysfs, folder: folder.into_os_string().into_vec() })
    });
    view.inspect_err(|cause| message::say(format_args!("/sys does not show the simulated machine: {cause}")))
        .ok()
}
