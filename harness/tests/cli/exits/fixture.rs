//! Runs `programs/endings.c` under the tracer, and reads what it leaves.

use std::collections::BTreeMap;
use std::fs;

use hsalab::Folder;
use hsalab_formats::trace::{EndReason, Reader, Record};

use crate::sandbox::{Ran, Sandbox};

const SOURCE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/programs/endings.c");

/// What one process's file holds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct File {
    pub(super) barriers: u32,
    pub(super) unfinished: u32,
    pub(super) shutdowns: u32,
    pub(super) has_loss: bool,
    pub(super) end: Option<EndReason>,
}

/// A sandbox that holds `./endings` and `./library`.
pub(super) struct Fixture(pub(super) Sandbox);

impl Fixture {
    pub(super) fn new() -> Self {
        let sandbox = Sandbox::new();
        sandbox.compile_program("endings", &[SOURCE, "-pthread", "-ldl"]);
        sandbox.compile_program("library", &[SOURCE, "-pthread", "-ldl", "-DLIBRARY", "-shared", "-fPIC"]);
        Self(sandbox)
    }

    /// Runs a command line, whose trace goes into a new `out`.
    pub(super) fn run(&self, tracer: &[&str], line: &str) -> Ran {
        fs::remove_dir_all(self.0.path("out")).ok();
        Ran::of(self.0.command(tracer[0]).args(&tracer[1..]).args(["-o", "out"]).args(line.split(' ')))
    }

    /// On every runtime the line exits and prints so, and leaves these files, which `check` passes if they are whole.
    #[track_caller]
    pub(super) fn expect(&self, line: &str, code: i32, output: &str, files: &[File]) {
        for tracer in super::tracers() {
            let ran = self.run(&tracer, line);
            assert_eq!((ran.code, ran.stdout.as_str()), (Some(code), output), "{ran}");
            self.assert_holds(&ran, files);
        }
    }

    #[track_caller]
    pub(super) fn assert_holds(&self, ran: &Ran, files: &[File]) {
        assert_eq!(self.files(), files, "{ran}");
        let check = self.0.hsalab(&["check", "out"]);
        let is_whole = files.iter().all(|file| file.end.is_some() && !file.has_loss);
        assert_eq!(check.code, Some(i32::from(!is_whole)), "{ran}\n{check}");
        let is_ended = files.iter().all(|file| file.end.is_some());
        assert!(is_ended || check.stdout.contains("the trace has no end"), "{check}");
        let mut left = fs::read_dir(self.0.path("out")).unwrap().map(|entry| entry.unwrap().path());
        assert!(
            !is_ended || !left.any(|path| path.extension().is_some_and(|it| it == "hsajournal")),
            "{ran}"
        );
    }

    /// How many calls of the step `calls` each thread has in the one file. They must be in the order of their ids.
    pub(super) fn queries_by_thread(&self) -> BTreeMap<u32, u64> {
        let folder = Folder::open(self.0.path("out")).unwrap();
        let mut reader = Reader::open(folder.trace_files().unwrap()[0]).unwrap();
        let (mut query, mut threads) = (None, BTreeMap::new());
        for record in &mut reader {
            match record.unwrap() {
                Record::Operation(it) if it.name == "hsa_system_get_info" => query = Some(it.id),
                Record::Call(call) if Some(call.operation) == query => {
                    let (count, last) = threads.entry(call.thread.0).or_insert((0, 0));
                    assert!(call.id.0 > *last, "{call:?} follows {last}");
                    (*count, *last) = (*count + 1, call.id.0);
                }
                _ => {}
            }
        }
        threads.into_iter().map(|(thread, (count, _))| (thread, count)).collect()
    }

    pub(super) fn files(&self) -> Vec<File> {
        let folder = Folder::open(self.0.path("out")).unwrap();
        folder.trace_files().unwrap().into_iter().map(|path| read(Reader::open(path).unwrap())).collect()
    }
}

fn read(mut reader: Reader) -> File {
    let mut file = File::default();
    while let Some(record) = reader.next() {
        match record.unwrap() {
            Record::Barrier(_) => file.barriers += 1,
            Record::Unfinished(_) => file.unfinished += 1,
            Record::Loss(loss) => file.has_loss |= loss.records > 0,
            Record::End(end) => assert_eq!(file.end.replace(end.reason), None, "the file ends twice"),
            Record::Call(call) => {
                let name = reader.catalogue().operation_name(call.operation);
                file.shutdowns += u32::from(name.as_bytes() == b"hsa_shut_down");
            }
            _ => {}
        }
    }
    file
}
