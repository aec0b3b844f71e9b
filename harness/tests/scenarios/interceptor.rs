//! Another tool that makes every queue an intercept queue, which the tracer itself never does.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use hsalab::{Player, Selection};

use crate::c_library;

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
        static BUILT: LazyLock<[PathBuf; 2]> = LazyLock::new(|| {
            ["-DTHROUGH_TABLE", "-DSAVED"]
                .map(|flag| c_library::build(&format!("interceptor{flag}"), "interceptor.c", &[flag]))
        });
        &BUILT[self as usize]
    }
}
