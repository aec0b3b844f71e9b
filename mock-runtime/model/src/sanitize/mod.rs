//! Connects the checks of `hsalab-sanitizer` to the model: it tells them of all work, and reports what they find.

mod memory;
mod message;
mod stream_marks;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::Arc;

use hsalab_abi::aql::Body;
use hsalab_abi::sys::hsa_kernel_dispatch_packet_t;
use hsalab_formats::ThreadId;
use hsalab_isa::Observer;
use hsalab_mock_config::Misuse;
use hsalab_sanitizer::{
    Activity, Direction, Finding, Kernel, KernelObserver, KernelRun, Origin, Sanitizer, Ticket, Work,
    WorkKey, Workspace,
};
use memory::{Inspected, watchable};
use message::Wording;
use rustc_hash::{FxHashMap, FxHashSet};
pub use stream_marks::StreamEvent;

use crate::call_site::CallSite;
use crate::copies::{CopyMode, Transfer};
use crate::events::SignalId;
use crate::inspector::Inspector;
use crate::packet::PacketJob;
use crate::packet::fields::{decode, grid, workgroup};
use crate::platform::Platform;
use crate::platform::memory::Block;
use crate::process::Process;
use crate::source::HostSources;

/// How much memory behind a pointer in a kernel's arguments is watched until the kernel has run. Each page costs time.
const WATCHED_FOR_ARGUMENT: usize = 16 << 20;

pub struct Sanitizing {
    checker: Sanitizer,
    workspace: Workspace,
    process: Arc<Process>,
    inspector: Arc<dyn Inspector>,
    watches_host: bool,
    /// The kernels that have begun.
    runs: FxHashMap<WorkKey, KernelRun>,
    /// What the next dispatch of each thread stands for. With no activity, it only carries an order.
    marks: FxHashMap<ThreadId, Option<Activity>>,
    /// For each thread that acts for a stream, the signals that it has read meanwhile.
    read_for_stream: FxHashMap<ThreadId, Vec<SignalId>>,
    /// The threads that are launching a graph with no function of the host's in it.
    launching_graphs: FxHashSet<ThreadId>,
    /// The signals whose handlers such threads have asked for.
    bookkeeping: FxHashSet<SignalId>,
    /// The memory that pools have handed out, by its start: its end, and the calls that took it.
    pooled: BTreeMap<u64, (u64, Vec<usize>)>,
    sources: HostSources,
    /// Instructions of one line, and HIP's several ways to submit, make one finding look like many.
    reported: BTreeSet<(Misuse, [Vec<String>; 2])>,
}

impl Sanitizing {
    /// Gives `None` unless the process has asked for some check.
    pub(crate) fn new(process: &Arc<Process>) -> Option<Box<Self>> {
        let (checks, inspector) = (process.machine.sanitize, process.misuse.inspector.clone()?);
        Some(Box::new(Self {
            checker: Sanitizer::new(checks),
            workspace: Workspace::default(),
            process: process.clone(),
            inspector,
            watches_host: checks.contains(Misuse::HostRace),
            runs: FxHashMap::default(),
            marks: FxHashMap::default(),
            read_for_stream: FxHashMap::default(),
            launching_graphs: FxHashSet::default(),
            bookkeeping: FxHashSet::default(),
            pooled: BTreeMap::new(),
            sources: HostSources::default(),
            reported: BTreeSet::new(),
        }))
    }

    /// A tool's own work orders other work only by holding it back, and is not checked.
    #[cold]
    pub(crate) fn submit_packet(
        &mut self,
        job: &PacketJob,
        by: CallSite,
        mut ticket: Ticket,
        platform: &Platform,
    ) {
        if !job.is_applications {
            ticket.completes.clear();
        } else if let Body::Dispatch(dispatch) = decode(&job.packet, platform.release) {
            let thread = by.reference().map(|call| call.thread);
            let read = thread.and_then(|thread| self.read_for_stream.get(&thread));
            ticket.follows.extend(read.into_iter().flatten().map(|signal| signal.0));
            let mark = thread.and_then(|thread| self.marks.remove(&thread));
            let activity = mark.unwrap_or_else(|| Some(self.describe_kernel(job, &dispatch, platform)));
            ticket.origin = activity.map(|activity| Origin { activity, stack: self.inspector.stack() });
        }
        self.checker.order.submit(WorkKey::Packet { queue: job.queue, arrival: job.arrival }, ticket);
    }

    fn describe_kernel(
        &self,
        job: &PacketJob,
        dispatch: &hsa_kernel_dispatch_packet_t,
        platform: &Platform,
    ) -> Activity {
        let arguments = arguments(dispatch, platform);
        if self.watches_host {
            self.watch_arguments(arguments, platform);
        }
        let dimensions = usize::from(job.packet.setup() & 0b11);
        let used =
            |sizes: [u32; 3]| std::array::from_fn(|axis| if axis < dimensions { sizes[axis] } else { 1 });
        let (descriptor, name) = (dispatch.kernel_object, platform.loader.kernel(dispatch.kernel_object));
        Activity::Kernel(Kernel {
            queue: job.queue,
            index: job.index,
            name: name.map(|kernel| kernel.name.clone()).unwrap_or_default(),
            descriptor,
            grid: used(grid(dispatch)),
            workgroup: used(workgroup(dispatch)),
        })
    }

    /// Nobody knows what a kernel will touch, but it is mostly what its arguments point to.
    fn watch_arguments(&self, arguments: Range<u64>, platform: &Platform) {
        let (start, mut words) =
            (arguments.start as usize, vec![0; (arguments.end - arguments.start) as usize]);
        let Some(holder) = platform.memory.block(start) else { return };
        let Some(host) = holder.host_range(start, words.len()) else { return };
        self.inspector.read(host, &mut words);
        for pointer in words.as_chunks().0.iter().map(|&word| usize::from_le_bytes(word)) {
            if let Some(block) = platform.memory.block(pointer).filter(|it| it.address != holder.address) {
                self.watch(block, pointer, WATCHED_FOR_ARGUMENT);
            }
        }
    }

    fn watch(&self, block: &Block, address: usize, bytes: usize) {
        watchable(block, address, bytes).into_iter().for_each(|pages| self.inspector.watch(pages));
    }

    /// `transfers` are the application's.
    #[cold]
    pub(crate) fn submit_copy(
        &mut self,
        id: u64,
        transfers: &[Transfer],
        mut ticket: Ticket,
        platform: &Platform,
    ) {
        if transfers.is_empty() {
            ticket.completes.clear();
        } else {
            ticket.origin = Some(Origin { activity: Activity::Copy(id), stack: self.inspector.stack() });
        }
        self.watch_transfers(transfers, platform);
        self.checker.order.submit(WorkKey::Copy(id), ticket);
    }

    fn watch_transfers(&self, transfers: &[Transfer], platform: &Platform) {
        for Transfer { source, destination, shape } in transfers.iter().filter(|_| self.watches_host) {
            for side in [source, destination] {
                let block = platform.memory.block(side.address);
                block.into_iter().for_each(|block| self.watch(block, side.address, side.extent(shape)));
            }
        }
    }

    /// A copy is about to move its bytes and end.
    #[cold]
    pub(crate) fn end_copy(&mut self, id: u64, transfers: &[Transfer], mode: CopyMode, platform: &Platform) {
        if let Some(work) = self.checker.order.begin(WorkKey::Copy(id)) {
            let memory = &Inspected { platform, inspector: &*self.inspector };
            for Transfer { source, destination, shape: [width, rows, slices] } in transfers {
                for (slice, row) in (0..*slices).flat_map(|slice| (0..*rows).map(move |row| (slice, row))) {
                    let [from, to] =
                        [source, destination].map(|side| (side.address + side.offset(row, slice)) as u64);
                    self.checker.copy(&work, from, to, *width as u64, memory);
                    if mode == CopyMode::Swap {
                        self.checker.copy(&work, to, from, *width as u64, memory);
                    }
                }
            }
            // The host may have opened some pages meanwhile.
            self.watch_transfers(transfers, platform);
        }
        self.end(WorkKey::Copy(id), platform);
    }

    #[cold]
    pub(crate) fn submit(&mut self, key: WorkKey, ticket: Ticket) {
        self.checker.order.submit(key, ticket);
    }

    #[cold]
    pub(crate) fn end(&mut self, key: WorkKey, platform: &Platform) {
        self.runs.remove(&key);
        self.checker.order.end(key);
        self.report(platform);
    }

    #[cold]
    pub(crate) fn abandon_queue(&mut self, id: u64) {
        self.runs.retain(|key, _| !matches!(key, WorkKey::Packet { queue, .. } if *queue == id));
        self.checker.order.abandon_queue(id);
    }

    /// Has `run` execute a slice of a kernel, under an observer if the kernel is to be checked. `run` gives the signals that
    /// the slice has changed.
    pub fn observe(
        &mut self,
        key: WorkKey,
        dispatch: &hsa_kernel_dispatch_packet_t,
        platform: &Platform,
        run: &mut dyn FnMut(Option<&mut dyn Observer>) -> Vec<SignalId>,
    ) -> Vec<SignalId> {
        let memory = &Inspected { platform, inspector: &*self.inspector };
        let arguments = arguments(dispatch, platform);
        let begin = |work: Arc<Work>, checker: &mut Sanitizer| {
            checker.pass(&work, memory);
            KernelRun::new(work, arguments.clone())
        };
        let kernel =
            self.runs.remove(&key).or_else(|| begin(self.checker.order.begin(key)?, &mut self.checker));
        let Some(mut kernel) = kernel else {
            self.report(platform);
            return run(None);
        };
        let mut observer = KernelObserver::new(&mut self.checker, &mut self.workspace, &mut kernel, memory);
        let (signals, touched) = (run(Some(&mut observer)), observer.finish());
        signals.iter().for_each(|signal| self.checker.order.kernel_signals(kernel.work(), signal.0));
        self.runs.insert(key, kernel);
        let holder = platform.memory.block(arguments.start as usize).map(|block| block.address);
        for pages in touched.into_iter().filter(|_| self.watches_host) {
            let (mut address, end) = (pages.start as usize, pages.end as usize);
            while address < end {
                let block = platform.memory.block(address).filter(|block| Some(block.address) != holder);
                block.into_iter().for_each(|block| self.watch(block, address, end - address));
                address = block
                    .map_or(address + 1, |it| it.host_address + it.size)
                    .max(address + 1)
                    .next_multiple_of(crate::platform::GRANULE);
            }
        }
        self.report(platform);
        signals
    }

    /// The application has changed a signal.
    pub fn host_signals(&mut self, signal: SignalId) {
        self.checker.order.host_signals(signal.0);
    }

    /// The application has read a signal, or a wait or a handler of its has seen it meet a condition.
    pub fn host_sees(&mut self, signal: SignalId) {
        self.checker.order.host_sees(signal.0);
        if self.watches_host && self.checker.order.is_quiet() {
            self.inspector.unwatch(0..usize::MAX);
        }
    }

    pub(crate) fn forget_signal(&mut self, signal: SignalId) {
        self.checker.order.forget_signal(signal.0);
    }

    pub(crate) fn host_touches(
        &mut self,
        bytes: Range<u64>,
        direction: Direction,
        stack: Vec<usize>,
        platform: &Platform,
    ) {
        let memory = &Inspected { platform, inspector: &*self.inspector };
        self.checker.touch(&self.checker.host(stack), bytes, direction, memory);
        self.report(platform);
    }

    pub(crate) fn host_copies(&mut self, from: usize, to: usize, bytes: usize, platform: &Platform) {
        let memory = &Inspected { platform, inspector: &*self.inspector };
        self.checker.copy(
            &self.checker.host(self.inspector.stack()),
            from as u64,
            to as u64,
            bytes as u64,
            memory,
        );
        self.report(platform);
    }

    /// Call it while the block is still there.
    #[cold]
    pub(crate) fn free(&mut self, block: &Block, platform: &Platform) {
        let (start, end) = (block.host_address, block.host_address + block.size);
        watchable(block, start, block.size).into_iter().for_each(|pages| self.inspector.unwatch(pages));
        let end = if block.is_locked() { end } else { end.next_multiple_of(crate::platform::GRANULE) };
        let bytes = start as u64..end as u64;
        // Memory that is unlocked stays the program's, and another lock may hold it too.
        if !block.is_locked() {
            self.give_readings_to_host();
            self.checker.free(&self.checker.host(self.inspector.stack()), bytes.clone());
            self.report(platform);
        }
        self.pooled.extract_if(bytes.clone(), |_, _| true).for_each(drop);
        self.checker.forget(bytes);
    }

    fn report(&mut self, platform: &Platform) {
        for finding in self.checker.take_findings().into_iter().filter(|it| !is_within_hips_heap_setup(it)) {
            let (reports, inspector) = (&self.process.misuse, &*self.inspector);
            let wording =
                Wording { platform, reports, inspector, sources: &mut self.sources, pooled: &self.pooled };
            let message = wording.of(&finding);
            if self.reported.insert((finding.check, message.places)) {
                let is_suppressed = self.process.machine.suppressions.covers(finding.check, &message.names);
                let line = message.line.as_ref().map(|(file, number)| (file.as_str(), *number));
                reports.report_finding(finding.check, &message.text, line, is_suppressed);
            }
        }
    }
}

impl Drop for Sanitizing {
    fn drop(&mut self) {
        self.inspector.unwatch(0..usize::MAX);
    }
}

/// The kernel with which HIP clears the heap of `malloc` writes some bytes twice. No program can change that.
fn is_within_hips_heap_setup(finding: &Finding) -> bool {
    finding.check == Misuse::GlobalRace
        && finding.later.work.kernel().is_some_and(|kernel| *kernel.name == *b"__amd_rocclr_initHeap")
}

/// Where a kernel's arguments lie.
fn arguments(dispatch: &hsa_kernel_dispatch_packet_t, platform: &Platform) -> Range<u64> {
    let start = dispatch.kernarg_address.addr() as u64;
    let bytes = platform.loader.kernel(dispatch.kernel_object).map_or(0, |kernel| kernel.argument_bytes);
    start..start.saturating_add(bytes.into())
}
