//! Runs the programs of Debian's ROCm 7.2 packages on the mock.

use std::path::{Path, PathBuf};
use std::process::Command;

use crate::sandbox::{HSALAB, Ran, Sandbox};

const WITH_MOUNTS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/with-mounts");
const PROGRAMS: &str = "/usr/libexec/rocm";

/// Where a path of those packages lies on this machine.
pub(crate) fn unpacked(path: &str) -> PathBuf {
    let default = || std::env::home_dir().unwrap().join(".cache/hsalab-rocm");
    let cache = std::env::var_os("ROCM_TEST_CACHE").map_or_else(default, PathBuf::from);
    let unpacked = cache.join("debian-7.2/root").join(path.trim_start_matches('/'));
    assert!(unpacked.exists(), "there is no {}: run harness/tests/libraries/setup", unpacked.display());
    unpacked
}

/// A test program, with the environment that it runs in.
pub(crate) struct Packaged {
    pub(crate) sandbox: Sandbox,
    path: String,
    gpu: &'static str,
    /// The seconds of processor time after which a run is given up.
    pub(crate) seconds: u32,
    pub(crate) variables: Vec<(&'static str, String)>,
}

impl Packaged {
    pub(crate) fn new(package: &str, name: &str, gpu: &'static str) -> Self {
        let path = format!("{PROGRAMS}/{package}/{name}");
        unpacked(&path);
        Self { sandbox: Sandbox::new(), path, gpu, seconds: 1800, variables: Vec::new() }
    }

    /// The names of a package's programs that `is_wanted` takes, in order.
    pub(crate) fn names(package: &str, is_wanted: impl Fn(&str) -> bool) -> Vec<String> {
        let entries = unpacked(&format!("{PROGRAMS}/{package}")).read_dir().unwrap();
        let mut names =
            Vec::from_iter(entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()));
        names.retain(|name| is_wanted(name));
        names.sort();
        names
    }

    pub(crate) fn name(&self) -> String {
        Path::new(&self.path).file_name().unwrap().display().to_string()
    }

    pub(crate) fn run(&self, arguments: &[&str]) -> Ran {
        self.run_under(&["run"], arguments)
    }

    /// Runs it under a subcommand of hsalab's.
    pub(crate) fn run_under(&self, subcommand: &[&str], arguments: &[&str]) -> Ran {
        let mut command = self.command();
        command.arg(HSALAB).args(subcommand).args(["--gpu", self.gpu, "--", &self.path]).args(arguments);
        Ran::of(&mut command)
    }

    fn command(&self) -> Command {
        let mut command = self.sandbox.command(WITH_MOUNTS);
        // `timeout` is for a run that hangs asleep.
        let limited = format!("ulimit -c 0 && ulimit -S -t {} && exec timeout 3600 \"$@\"", self.seconds);
        command.arg(unpacked("/usr")).args(["/usr", "--", "/usr/bin/sh", "-c", &limited, "sh"]);
        // The reference BLAS, which Debian would have linked on installing it.
        command.env("LD_LIBRARY_PATH", "/usr/lib/x86_64-linux-gnu/blas");
        // Compilers' caches would make one run differ from the next.
        command.env("XDG_CACHE_HOME", self.sandbox.path("cache")).env("PATH", "/usr/bin");
        command.envs(self.variables.iter().cloned());
        command
    }
}
