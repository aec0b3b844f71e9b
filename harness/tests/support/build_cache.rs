//! Keeps what the C compiler has built, until the suite ends.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock, Mutex, OnceLock};

/// It lies beside the sandboxes, because a hard link cannot cross file systems.
static FOLDER: LazyLock<PathBuf> = LazyLock::new(|| {
    extern "C" fn remove() {
        fs::remove_dir_all(&*FOLDER).ok();
    }
    hsalab_os::process::at_exit(remove);
    tempfile::tempdir().unwrap().keep()
});

/// Makes sure that `output` is what the command `line` gives. `build` must run that, and is called only the first time.
///
/// A copy would not do: it cannot be run while a child that another test is just forking has it open for writing.
pub(super) fn provide(line: &[&str], output: &Path, build: impl FnOnce()) {
    static BUILT: Mutex<BTreeMap<String, Arc<OnceLock<PathBuf>>>> = Mutex::new(BTreeMap::new());
    let built = BUILT.lock().unwrap().entry(line.join("\0")).or_default().clone();
    fs::remove_file(output).ok();
    let kept = built.get_or_init(|| {
        build();
        let kept = tempfile::tempdir_in(&*FOLDER).unwrap().keep().join("output");
        fs::rename(output, &kept).unwrap();
        kept
    });
    fs::hard_link(kept, output).unwrap();
}
