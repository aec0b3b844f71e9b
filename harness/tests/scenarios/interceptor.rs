//! Another tool that makes every queue an intercept queue, which the tracer itself never does.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use hsalab::{Player, Selection};

/// Whether the tracer hears of the intercept queue, and so registers a handler, or takes it for a plain one.
#[derive(Clone, Copy, Debug)]
pub enum Interceptor {
    Announced,
    Unannounced,
}

impl Interceptor {
    pub const ALL: [Self; 2] = [Self::Announced, Self::Unannounced];

    /// Loads the tool, and after it the tracer.
    pub fn beneath_tracer(self, player: Player) -> Player {
        // What a tool calls through the table looks like the program's own call.
        let mut selection = Selection::default();
        selection.except = vec!["hsa_amd_queue_intercept_create".parse().unwrap()];
        player.tool(self.library()).trace(selection)
    }

    fn library(self) -> &'static Path {
        static BUILT: LazyLock<[PathBuf; 2]> = LazyLock::new(|| ["-DTHROUGH_TABLE", "-DSAVED"].map(build));
        &BUILT[self as usize]
    }
}

fn build(flag: &str) -> PathBuf {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR"));
    // Another run of the tests may be using the library, so it is replaced at once.
    let draft = tempfile::NamedTempFile::new_in(folder).unwrap().into_temp_path();
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/programs/interceptor.c");
    let mut cc = Command::new("cc");
    assert!(cc.args([source, flag, "-shared", "-fPIC", "-o"]).arg(&draft).status().unwrap().success());
    let library = folder.join(format!("interceptor{flag}.so"));
    draft.persist(&library).unwrap();
    library
}
