//! Builds the program and libraries in this folder, and traces the program's steps.

use std::collections::HashMap;
use std::ffi::OsStr;

use hsalab::Folder;
use hsalab_formats::trace::{MarkerKind, Reader, Record};

use crate::sandbox::{HSALAB, Ran, Sandbox};

const SOURCES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cli/markers");

pub(super) const OLD: &str = "./libroctx64.so";
pub(super) const SDK: &str = "./librocprofiler-sdk-roctx.so";

/// A sandbox that holds `./steps` and the two libraries. The old one counts from 100, and the SDK's from 200.
pub(super) struct Fixture(pub(super) Sandbox);

impl Fixture {
    /// `./steps` is linked against `library`, if there is one.
    pub(super) fn new(library: Option<&str>) -> Self {
        let fixture = Self(Sandbox::new());
        std::fs::write(fixture.0.path("versions"), "ROCTX_4.1 { global: roctx*; };").unwrap();
        fixture.compile("roctx.c", OLD, &["-shared", "-DFIRST=100", "-Wl,--version-script=versions"]);
        fixture.compile("roctx.c", SDK, &["-shared", "-DFIRST=200"]);
        fixture.compile_steps("steps", &[library.unwrap_or("-DUNLINKED")]);
        fixture
    }

    pub(super) fn compile_steps(&self, output: &str, flags: &[&str]) {
        let source = format!("{SOURCES}/steps.c");
        self.0.compile_program(output, &[&[&source, "-fPIC"], flags, &["-pthread", "-ldl"]].concat());
    }

    fn compile(&self, source: &str, output: &str, flags: &[&str]) {
        self.0.compile(output, &[&[&format!("{SOURCES}/{source}"), "-fPIC"], flags].concat());
    }

    pub(super) fn trace(&self, options: &[&str], steps: &str) -> Traced {
        self.trace_words(options, steps.split_whitespace().map(OsStr::new))
    }

    pub(super) fn trace_words<'a>(
        &self,
        options: &[&str],
        steps: impl IntoIterator<Item = &'a OsStr>,
    ) -> Traced {
        let output = tempfile::tempdir().unwrap();
        let mut command = self.0.command(HSALAB);
        command.args(["trace", "--mock", "-o"]).arg(output.path()).args(options);
        Traced { ran: Ran::of(command.args(["--", "./steps"]).args(steps)), output }
    }
}

pub(super) struct Traced {
    pub(super) ran: Ran,
    pub(super) output: tempfile::TempDir,
}

impl Traced {
    pub(super) fn folder(&self) -> Folder {
        Folder::open(self.output.path()).unwrap_or_else(|error| panic!("{error}\n{}", self.ran))
    }

    pub(super) fn reader(&self) -> Reader {
        Reader::open(self.folder().trace_files().unwrap()[0]).unwrap()
    }

    /// The calls and markers of a trace that passes the check, by id. Each is named, followed by its parent.
    #[track_caller]
    pub(super) fn outline(&self) -> Vec<String> {
        let verdict = hsalab::check(&self.folder()).unwrap();
        assert!(verdict.is_clean() && verdict.used_truth(), "{verdict}\n{}", self.ran);
        let mut reader = self.reader();
        let records = reader.by_ref().collect::<Result<Vec<_>, _>>().unwrap();
        let name = |record: &Record| match record {
            Record::Call(call) => {
                Some((call.id, call.parent, reader.catalogue().operation_name(call.operation).to_string()))
            }
            Record::Marker(marker) => {
                let (text, open) = (&marker.text, if marker.left_open { "..." } else { "" });
                let name = match marker.kind {
                    MarkerKind::ThreadRange => format!("[{text}{open}]"),
                    MarkerKind::ProcessRange => format!("<{text}{open}>"),
                    _ => format!("'{text}'"),
                };
                Some((marker.id, marker.parent, name))
            }
            _ => None,
        };
        let mut named = Vec::from_iter(records.iter().filter_map(name));
        named.sort();
        let names: HashMap<_, _> = named.iter().map(|(id, _, name)| (*id, name)).collect();
        let parent = |id| format!(" in {}", names.get(&id).map_or("?", |name| name));
        named.iter().map(|(_, id, name)| format!("{name}{}", id.map(parent).unwrap_or_default())).collect()
    }

    /// What the tracer said of markers.
    pub(super) fn warnings(&self) -> Vec<&str> {
        let is_of_markers = |line: &&str| line.contains("roctx") || line.contains("marker");
        self.ran
            .stderr
            .lines()
            .filter_map(|line| line.strip_prefix("hsalab: "))
            .filter(is_of_markers)
            .collect()
    }
}
