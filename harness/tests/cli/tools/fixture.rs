//! Builds the C host and tools in this folder, and runs them on a runtime.

use std::path::Path;
use std::process::Command;

use hsalab_abi::Release;

use crate::sandbox::{HSALAB, Ran, Sandbox};

const SOURCES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cli/tools");

pub(super) const CODE_OBJECT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/driver/kernels/gfx90a.co");

pub(super) struct Runtime {
    pub(super) release: Release,
    /// The words that go before a program's, to run it on this runtime.
    pub(super) launcher: Vec<&'static str>,
}

impl Runtime {
    pub(super) fn mock(release: Release) -> Self {
        Self { release, launcher: vec![HSALAB, "run", "--rocm", release.name(), "--"] }
    }

    /// A command to which the program is still to be added. `tools` is the value of `HSA_TOOLS_LIB`.
    pub(super) fn command(&self, sandbox: &Sandbox, tools: &str) -> Command {
        let mut command = sandbox.command(self.launcher[0]);
        command.args(&self.launcher[1..]).env("HSA_TOOLS_LIB", tools);
        command
    }
}

/// A sandbox that holds `./host`.
pub(super) struct Fixture(pub(super) Sandbox);

impl Fixture {
    pub(super) fn new() -> Self {
        Self::with_host("host.c")
    }

    pub(super) fn with_host(source: &str) -> Self {
        let fixture = Self(Sandbox::new());
        fixture.0.compile_program("host", &[&format!("{SOURCES}/{source}"), "-pthread", "-ldl"]);
        fixture
    }

    /// Adds the tool `./NAME`.
    pub(super) fn tool(self, name: &str, source: &str, flags: &[&str]) -> Self {
        let (source, define) = (format!("{SOURCES}/{source}"), format!("-DNAME={name:?}"));
        self.0.compile(name, &[&[&source, "-pthread", "-shared", "-fPIC", &define], flags].concat());
        self
    }

    /// Adds tools that only say when they are loaded and unloaded.
    pub(super) fn plain_tools(self, names: &[&str]) -> Self {
        names.iter().fold(self, |fixture, name| fixture.tool(name, "announce.c", &[]))
    }

    /// Adds `./sdk`, which is a rocprofiler-sdk in AMD's manner, and tools for it.
    pub(super) fn sdk_and_tools(self, names: &[&str]) -> Self {
        let flags = ["-DNO_ON_LOAD", "-DCONFIGURE"];
        names
            .iter()
            .fold(self.tool("sdk", "sdk.c", &["-ldl"]), |it, name| it.tool(name, "announce.c", &flags))
    }

    /// Runs the command with variables of its own. Spaces divide both lists, and `=` each variable.
    pub(super) fn hsalab(&self, variables: &str, words: &str) -> Ran {
        let variables = variables.split_whitespace().filter_map(|variable| variable.split_once('='));
        Ran::of(self.0.command(HSALAB).envs(variables).args(words.split_whitespace()))
    }

    /// Runs the host's steps with these tools, and compares the lines printed with `expected`.
    #[track_caller]
    pub(super) fn expect(
        &self,
        runtime: &Runtime,
        tools: &str,
        steps: &[&str],
        expected: &[impl AsRef<str>],
    ) {
        let ran = Ran::of(runtime.command(&self.0, tools).arg("./host").args(steps));
        let context = format!("{:?} with {tools:?}\n{}", runtime.launcher, ran.stderr);
        let output = ran.success();
        let expected = Vec::from_iter(expected.iter().map(AsRef::as_ref));
        let lines = Vec::from_iter(output.lines());
        let unexpected = Vec::from_iter(lines.iter().filter(|line| !expected.contains(line)));
        assert_eq!(lines, expected, "{context}unexpected: {unexpected:#?}");
    }
}

/// The symbols that a library defines under the version `ROCR_1`, in order.
pub(super) fn exports(library: &Path) -> Vec<String> {
    let mut nm = Command::new("nm");
    let listing = Ran::of(nm.args(["-D", "--defined-only", "--with-symbol-versions"]).arg(library)).success();
    let names = listing.split_whitespace().filter_map(|word| word.strip_suffix("@@ROCR_1"));
    names.filter(|&name| name != "ROCR_1").map(String::from).collect()
}
