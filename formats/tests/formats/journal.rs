//! Calls that threads pack into a journal, as a reader finds them after a kill at any moment.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;

use hsalab_formats::trace::{Call, CallDetails, End, Journal, Packer, Reader, Record, Writer};
use hsalab_formats::{AgentId, CorrelationId, Error, Handle, KernelId, Span, ThreadId};
use hsalab_os::file::PrivateFile;
use proptest::prelude::*;

use crate::generate;
use crate::sample::{call, calls};

/// A traced process, whose threads take turns.
struct Process {
    writer: Writer<PrivateFile>,
    journal: Journal,
    packers: BTreeMap<ThreadId, Packer>,
    folder: tempfile::TempDir,
}

impl Process {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let mut writer = Writer::create_private(folder.path()).unwrap();
        Self { journal: Journal::new(&mut writer), writer, packers: BTreeMap::new(), folder }
    }

    fn pack(&mut self, thread: ThreadId, put: impl Fn(&mut Packer) -> bool) {
        if !self.packers.get_mut(&thread).is_some_and(&put) {
            let last = self.packers.remove(&thread).map(|packer| packer.size());
            let packer = self.journal.open(&mut self.writer, thread, last).unwrap();
            assert!(put(self.packers.entry(thread).or_insert(packer)));
        }
    }

    fn call(&mut self, call: Call) {
        self.pack(call.thread, |packer| {
            let next = packer.last().id(CorrelationId(packer.last().id.0.wrapping_add(1))).span(call.span);
            (next == call && packer.try_repeat(call.span)) || packer.try_call(&call)
        });
    }

    fn save(&mut self) {
        self.journal.save(&mut self.writer);
    }

    fn files(&self) -> [PathBuf; 2] {
        let trace = self.writer.path().unwrap();
        [trace.to_owned(), trace.with_extension("hsajournal")]
    }

    /// What a kill would leave now.
    fn image(&self) -> [Vec<u8>; 2] {
        self.files().map(|file| fs::read(file).unwrap_or_default())
    }

    fn read(&self, [trace, journal]: &[Vec<u8>; 2]) -> Result<Vec<Record>, Error> {
        fs::write(self.folder.path().join("copy.hsatrace"), trace).unwrap();
        fs::write(self.folder.path().join("copy.hsajournal"), journal).unwrap();
        Reader::open(self.folder.path().join("copy.hsatrace"))?.collect()
    }

    fn calls(&self, image: &[Vec<u8>; 2]) -> Vec<Call> {
        let as_call = |record| if let Record::Call(call) = record { Some(call) } else { None };
        self.read(image).unwrap().into_iter().filter_map(as_call).collect()
    }
}

fn by_thread(mut calls: Vec<Call>) -> Vec<Call> {
    calls.sort_by_key(|call| call.thread);
    calls
}

#[derive(Clone, Debug)]
enum Step {
    /// A call, and so many that repeat it.
    Poll(Call, u64),
    Save,
    EndThread(ThreadId),
}

fn step() -> impl Strategy<Value = Step> {
    let thread = || (0..3_u32).prop_map(ThreadId);
    let repeats = prop_oneof![0..3_u64, 0..3_u64, 0..1500_u64];
    prop_oneof![
        4 => (generate::call(), thread(), repeats).prop_map(|(call, thread, more)| Step::Poll(call.thread(thread), more)),
        1 => Just(Step::Save),
        1 => thread().prop_map(Step::EndThread),
    ]
}

proptest! {
    #![proptest_config(generate::seeded(24))]

    #[test]
    fn each_call_is_read_once_and_in_its_threads_order_after_any_step(steps in prop::collection::vec(step(), 1..14)) {
        let (mut process, mut made) = (Process::new(), Vec::new());
        for step in steps {
            match step {
                Step::Poll(mut call, repeats) => for repeat in 0..=repeats {
                    process.call(call);
                    made.push(call);
                    let start = call.span.end.0.wrapping_add(repeat % 131);
                    call = call.id(CorrelationId(call.id.0.wrapping_add(1))).span(Span::new(start, start.wrapping_add(repeat % 259)));
                },
                Step::Save => process.save(),
                Step::EndThread(thread) => drop(process.packers.remove(&thread)),
            }
            prop_assert_eq!(by_thread(process.calls(&process.image())), by_thread(made.clone()));
        }
    }
}

#[test]
fn a_kill_while_a_chunk_is_written_neither_loses_nor_repeats_a_call() {
    let mut process = Process::new();
    calls(5).for_each(|call| process.call(call));
    process.save();
    let before = process.image()[0].len();
    calls(10).skip(5).for_each(|call| process.call(call));
    process.save();
    // The journal changes only before the chunk is written.
    let [trace, journal] = process.image();
    for length in before..=trace.len() {
        assert_eq!(process.calls(&[trace[..length].to_vec(), journal.clone()]), Vec::from_iter(calls(10)));
    }
}

#[test]
fn details_precede_their_call_in_the_trace_and_in_the_journal() {
    let mut process = Process::new();
    let details_of = |id: u64| {
        let field = |bit: u64| (id >> bit & 1 == 1).then_some(u64::MAX >> (id % 64));
        let details =
            CallDetails::default().call(CorrelationId(id)).bytes(field(0)).stream(field(1).map(Handle));
        details.kernel(field(2).map(KernelId)).source(field(3).map(|_| AgentId(1)))
    };
    for call in calls(3000) {
        let details = details_of(call.id.0);
        process.pack(call.thread, |packer| packer.try_details(&details));
        process.call(call);
    }
    let (mut details, mut calls) = (0, 0);
    for record in process.read(&process.image()).unwrap() {
        match record {
            Record::CallDetails(found) => details += u64::from(found == details_of(details + 1)),
            Record::Call(call) => calls += u64::from(call.id.0 <= details),
            other => panic!("{other:?}"),
        }
    }
    assert_eq!((details, calls), (3000, 3000));
}

#[test]
fn thousands_of_short_threads_share_a_few_slots() {
    let mut process = Process::new();
    for call in calls(2000) {
        process.call(call.thread(ThreadId(call.id.0 as u32)));
        process.packers.clear();
    }
    let image = process.image();
    assert_eq!(process.calls(&image).len(), 2000);
    assert!(image[1].len() <= 17 * hsalab_os::pages::size().max(8 << 10), "{}", image[1].len());
}

#[test]
fn a_thread_moves_to_a_new_journal_if_the_process_outlives_the_removal_of_the_last() {
    let mut process = Process::new();
    calls(5).for_each(|call| process.call(call));
    process.save();
    process.journal.remove_file();
    assert!(!process.files()[1].exists());
    calls(10).skip(5).for_each(|call| process.call(call));
    assert_eq!(process.calls(&process.image()), Vec::from_iter(calls(10)));
}

#[test]
fn closing_names_the_calls_that_may_still_seem_to_be_in_progress() {
    let (mut process, mut seen) = (Process::new(), Vec::new());
    calls(3).for_each(|call| process.call(call));
    process.save();
    calls(5).skip(3).for_each(|call| process.call(call));
    process.packers.clear();
    process.journal.close(&mut process.writer, &mut |id| seen.push(id.0));
    assert_eq!((seen, process.journal.latest().0, process.files()[1].exists()), (vec![3, 4, 5], 540, false));
}

#[test]
fn a_journal_counts_only_beside_its_own_trace_and_only_if_that_has_no_end() {
    let (mut process, other) = (Process::new(), Process::new());
    process.call(call(1, Span::new(1, 2)));
    let [_, journal] = process.image();
    assert_eq!(process.calls(&[other.image()[0].clone(), journal]), []);
    process.writer.write(&End::default().into()).and_then(|()| process.writer.flush()).unwrap();
    assert_eq!(process.calls(&process.image()), []);
}

#[test]
fn a_damaged_journal_is_read_or_named_as_corrupt() {
    let mut process = Process::new();
    calls(20).for_each(|call| process.call(call));
    let (image, mut refused) = (process.image(), 0);
    for (at, flip) in (0..200).flat_map(|at| [(at, 0x80), (at, 0x1f)]) {
        let mut image = image.clone();
        image[1][at] ^= flip;
        if let Err(error) = process.read(&image) {
            assert!(error.to_string().contains("copy.hsajournal: corrupt at byte"), "{error}");
            refused += 1;
        }
    }
    assert!(refused > 0);
}
