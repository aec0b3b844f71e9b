//! Builds the shared libraries of `tests/programs`.

use std::path::{Path, PathBuf};
use std::process::Command;

/// Compiles `source` with `flags`, into a library called `name`.
pub fn build(name: &str, source: &str, flags: &[&str]) -> PathBuf {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR"));
    // Another run of the tests may be using the library, so it is replaced at once.
    let draft = tempfile::NamedTempFile::new_in(folder).unwrap().into_temp_path();
    let mut cc = Command::new("cc");
    cc.arg(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/programs").join(source));
    assert!(cc.args(flags).args(["-shared", "-fPIC", "-o"]).arg(&draft).status().unwrap().success());
    let library = folder.join(name).with_extension("so");
    draft.persist(&library).unwrap();
    library
}
