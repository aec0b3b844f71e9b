//! A made-up run, as ground truth and as the rows that a faultless tool would print.

use std::path::Path;

use hsalab::Folder;
use hsalab::check::{self, Kind, Verdict};
use hsalab_formats::truth::{
    Agent, AgentKind, Call, End, Operation, PacketExecuted, PacketKind, PacketSubmitted, Queue, Record,
    Writer,
};
use hsalab_formats::{Header, Nanos, NodeId, OperationId, QueueId, Span};
use tempfile::TempDir;

pub(super) const SYMBOLS: [&str; 4] = ["_ZN2nn4gemmIfEEvPT_i", "relu", "relu_grad", "_Z5scalePfi"];
const SECOND: u64 = 1_000_000_000;

#[derive(Clone)]
pub(super) struct Row {
    pub(super) kind: Kind,
    pub(super) name: String,
    pub(super) start: i128,
    pub(super) end: i128,
    pub(super) gpu: String,
    pub(super) queue: String,
}

pub(super) fn csv(rows: &[Row]) -> String {
    let line = |Row { kind, name, start, end, gpu, queue }: &Row| {
        format!("{kind},\"{name}\",{start},{end},{gpu},{queue}\n")
    };
    rows.iter().map(line).collect()
}

pub(super) struct Run {
    folder: TempDir,
    processes: u32,
    pub(super) rows: Vec<Row>,
}

impl Run {
    /// Twelve kernels in turn on three queues, of which the last is on a second GPU.
    pub(super) fn new() -> Self {
        Self::of(12)
    }

    pub(super) fn of(kernels: u64) -> Self {
        Self { folder: tempfile::tempdir().unwrap(), processes: 0, rows: Vec::new() }.and(kernels, [])
    }

    /// Adds a process with the same times, as one with the same seed has. Its kernels end within 0.5 s.
    pub(super) fn and(mut self, kernels: u64, more: impl IntoIterator<Item = Record>) -> Self {
        self.processes += 1;
        let mut header = Header::of_this_process();
        header.pid = self.processes;
        let mut writer = Writer::create_for(self.path(), &header).unwrap();
        let mut write = |record: Record| writer.write(&record).unwrap();
        let node = |queue: u64| NodeId(1 + queue as u32 / 2);
        for queue in 0..3 {
            write(Agent::default().node(node(queue)).kind(AgentKind::Gpu).into());
            write(Queue::default().id(QueueId(queue)).node(node(queue)).into());
        }
        for (id, name) in (0..).zip(["hsa_signal_wait_scacquire", "hsa_shut_down"]) {
            write(Operation::default().id(OperationId(id)).name(name.into()).into());
        }
        for number in 0..kernels {
            let (queue, name, start) = (number % 3, SYMBOLS[number as usize % 4], SECOND + number * 5000);
            let span = Span::new(start, start + 2000 + number * 37 % 1000);
            kernel(queue, number, name, Some(span)).for_each(&mut write);
            let (start, end) = (span.start.0.into(), span.end.0.into());
            let (gpu, queue) = (format!("{}", 7 - node(queue).0), format!("0x{}000", queue + 5));
            self.rows.push(Row { kind: Kind::Kernel, name: name.into(), start, end, gpu, queue });
        }
        write(Call::default().outer(Span::new(SECOND, SECOND * 3 / 2)).into());
        more.into_iter().for_each(&mut write);
        write(End::default().into());
        writer.finish().unwrap();
        self
    }

    pub(super) fn path(&self) -> &Path {
        self.folder.path()
    }

    pub(super) fn judge(&self, rows: &[Row]) -> Verdict {
        check::records(csv(rows).as_bytes(), &Folder::open(self.path()).unwrap(), &[Kind::Kernel]).unwrap()
    }

    pub(super) fn changed(&self, change: impl FnMut(&mut Row)) -> Vec<Row> {
        let mut rows = self.rows.clone();
        rows.iter_mut().for_each(change);
        rows
    }
}

pub(super) fn kernel(queue: u64, index: u64, name: &str, ran: Option<Span>) -> impl Iterator<Item = Record> {
    let submitted = PacketSubmitted::default().queue(QueueId(queue)).index(index).kind(PacketKind::Dispatch);
    let executed =
        ran.map(|span| PacketExecuted::default().queue(QueueId(queue)).index(Some(index)).span(span));
    [submitted.kernel(name.into()).time(Nanos(SECOND)).into()].into_iter().chain(executed.map(Record::from))
}
