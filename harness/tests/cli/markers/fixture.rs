//! Builds the program and libraries in this folder, and traces the program's steps.

use std::collections::HashMap;
use std::ffi::OsStr;

use hsalab::Folder;
use hsalab_formats::trace::{MarkerKind, Reader, Record};

use crate::sandbox::{HSALAB, Ran, Sandbox};

const SOURCES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cli/markers");
const CODE_OBJECT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/driver/kernels/gfx90a.co");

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
        self.launch(&[&[HSALAB, "trace", "--mock", "--kernels", "skip"], options].concat(), steps)
    }

    /// `launcher` is `hsalab trace` with its options, and whatever goes before it.
    pub(super) fn launch<'a>(&self, launcher: &[&str], steps: impl IntoIterator<Item = &'a OsStr>) -> Traced {
        let output = tempfile::tempdir().unwrap();
        let mut command = self.0.command(launcher[0]);
        command.args(&launcher[1..]).arg("-o").arg(output.path()).env("CODE_OBJECT", CODE_OBJECT);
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

    pub(super) fn records(&self) -> Vec<Record> {
        self.reader().collect::<Result<_, _>>().unwrap()
    }

    /// On the mock, that is against the ground truth.
    #[track_caller]
    fn assert_passes(&self) {
        let (folder, is_on_mock) = (self.folder(), self.ran.to_string().contains("\"--mock\""));
        let verdict = hsalab::check(&folder).unwrap();
        assert!(verdict.is_clean() && verdict.used_truth() == is_on_mock, "{verdict}\n{}", self.ran);
    }

    /// The kernels and copies of a trace that passes the check, by the names of their steps. Copies come last.
    #[track_caller]
    pub(super) fn work(&self) -> String {
        assert_eq!(self.ran.code, Some(0), "{}", self.ran);
        self.assert_passes();
        let (mut reader, mut steps) = (self.reader(), Vec::new());
        while let Some(record) = reader.next() {
            match record.unwrap() {
                Record::Dispatch(dispatch) => {
                    let symbol = reader.catalogue().kernel_name(dispatch.kernel).to_string();
                    let step = ["add", "relu", "scale"].into_iter().find(|step| symbol.contains(step));
                    steps.push((dispatch.work.span.start, step.unwrap()));
                }
                Record::Copy(copy) => steps.push((copy.work.span.start, "copy")),
                _ => {}
            }
        }
        steps.sort_by_key(|&(start, step)| (step == "copy", start));
        Vec::from_iter(steps.into_iter().map(|(_, step)| step)).join(" ")
    }

    /// The calls and markers of a trace that passes the check, by id. Each is named, followed by its parent.
    #[track_caller]
    pub(super) fn outline(&self) -> Vec<String> {
        self.assert_passes();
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
