//! Builds the traces of small programs, for tests.

use hsalab_formats::trace::*;
use hsalab_formats::{
    Address, AgentId, CorrelationId, Folder, Header, KernelId, OperationId, Span, ThreadId,
};
use tempfile::TempDir;

/// One thread that uses one GPU. Each call takes 10 ns, and its work starts 20 ns after it or when the GPU is free.
pub(crate) struct Program {
    pub(crate) records: Vec<Record>,
    now: u64,
    busy_until: u64,
    last_id: u64,
    open: Vec<CorrelationId>,
}

impl Program {
    pub(crate) fn new() -> Self {
        let gpu = Agent::default().kind(AgentKind::Gpu);
        Self { records: vec![gpu.into()], now: 1000, busy_until: 0, last_id: 0, open: Vec::new() }
    }

    pub(crate) fn repeat(&mut self, times: usize, body: impl Fn(&mut Self) -> &mut Self) -> &mut Self {
        (0..times).fold(self, |program, _| body(program))
    }

    pub(crate) fn compute(&mut self, nanos: u64) -> &mut Self {
        self.now += nanos;
        self
    }

    pub(crate) fn call(&mut self, name: &str) -> &mut Self {
        self.call_for(name, 10, 0)
    }

    pub(crate) fn call_for(&mut self, name: &str, nanos: u64, result: u64) -> &mut Self {
        self.last_id += 1;
        let (operation, span) = (OperationId(number(name)), Span::new(self.now, self.now + nanos));
        let domain = if name.starts_with("hsa") { Domain::Hsa } else { Domain::Hip };
        let call = Call::default()
            .id(CorrelationId(self.last_id))
            .parent(self.open.last().copied())
            .thread(ThreadId(7));
        self.records.push(Operation::default().id(operation).name(name.into()).domain(domain).into());
        self.records.push(call.operation(operation).span(span).result(result).into());
        self.compute(nanos)
    }

    /// Makes the latest call last `nanos` longer, for a call within it.
    pub(crate) fn inside(&mut self, name: &str, nanos: u64) -> &mut Self {
        let outer = self
            .records
            .iter_mut()
            .rev()
            .find_map(|record| if let Record::Call(call) = record { Some(call) } else { None });
        outer.unwrap().span.end.0 += nanos;
        self.call_for(name, nanos, 0)
    }

    /// Returns 10 ns after the GPU has finished.
    pub(crate) fn synchronise(&mut self) -> &mut Self {
        self.call_for("hipDeviceSynchronize", self.busy_until.saturating_sub(self.now) + 10, 0)
    }

    fn submit(&mut self, function: &str, nanos: u64) -> Work {
        let start = self.busy_until.max(self.now + 20);
        self.busy_until = start + nanos;
        let parent = Some(CorrelationId(self.call(function).last_id));
        Work::default().parent(parent).thread(ThreadId(7)).span(Span::new(start, start + nanos))
    }

    pub(crate) fn launch(&mut self, name: &str, nanos: u64) -> &mut Self {
        let (work, kernel) = (self.submit("hipLaunchKernel", nanos), KernelId(number(name).into()));
        self.records.push(Kernel::default().id(kernel).name(name.into()).into());
        self.records.push(Dispatch::default().work(work).kernel(kernel).grid([64, 2, 1]).into());
        self
    }

    pub(crate) fn upload(&mut self, bytes: u64) -> &mut Self {
        let work = self.submit("hipMemcpyAsync", 100);
        self.records.push(Copy::default().work(work).direction(Direction::HostToDevice).bytes(bytes).into());
        self
    }

    /// Allocates a block and frees it.
    pub(crate) fn borrow(&mut self, bytes: u64) -> &mut Self {
        for (function, kind) in [("hipMalloc", AllocationKind::Allocate), ("hipFree", AllocationKind::Free)] {
            let block = Allocation::default()
                .kind(kind)
                .span(Span::new(self.now, self.now + 10))
                .agent(Some(AgentId(0)));
            let parent = Some(CorrelationId(self.call(function).last_id));
            self.records.push(block.parent(parent).address(Address(16)).bytes(bytes).into());
        }
        self
    }

    pub(crate) fn range(&mut self, text: &str, body: impl Fn(&mut Self) -> &mut Self) -> &mut Self {
        self.last_id += 1;
        let (id, parent, start) = (CorrelationId(self.last_id), self.open.last().copied(), self.now);
        self.open.push(id);
        body(self).open.pop();
        let range = Marker::default().id(id).parent(parent).thread(ThreadId(7)).kind(MarkerKind::ThreadRange);
        self.records.push(range.text(text.into()).span(Span::new(start, self.now)).into());
        self
    }
}

fn number(name: &str) -> u32 {
    name.bytes().fold(0, |sum: u32, byte| sum.wrapping_mul(31).wrapping_add(byte.into()))
}

/// A trace with a rank for each program, and the folder that holds it.
pub(crate) fn trace(header: Header, ranks: &[&Program]) -> (Folder, TempDir) {
    let place = tempfile::tempdir().unwrap();
    for (rank, program) in (0..).zip(ranks) {
        let mut writer =
            Writer::create_for(place.path(), &header.clone().pid(7 + rank).rank(Some(rank))).unwrap();
        program
            .records
            .iter()
            .chain([&End::default().into()])
            .for_each(|record| writer.write(record).unwrap());
        writer.finish().unwrap();
    }
    (Folder::open(place.path()).unwrap(), place)
}
