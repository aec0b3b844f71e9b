//! The words of a finding.

use std::collections::BTreeMap;

use hsalab_mock_config::Misuse;
use hsalab_sanitizer::{Activity, Finding, Kind, Party, Problem, Use, Worker};

use crate::inspector::Inspector;
use crate::misuse::Reports;
use crate::platform::Platform;
use crate::platform::loader::readable;
use crate::source::{HostSources, Source};

const NAME_COLUMNS: usize = 100;

pub(super) struct Message {
    pub(super) text: String,
    /// Where in the source each party is, in an order that does not depend on which came first.
    pub(super) places: [Vec<String>; 2],
    /// The kernels, functions and files of both.
    pub(super) names: Vec<String>,
    pub(super) line: Option<(String, u32)>,
}

pub(super) struct Wording<'a> {
    pub(super) platform: &'a Platform,
    pub(super) reports: &'a Reports,
    pub(super) inspector: &'a dyn Inspector,
    pub(super) sources: &'a mut HostSources,
    pub(super) pooled: &'a BTreeMap<u64, (u64, Vec<usize>)>,
}

impl Wording<'_> {
    pub(super) fn of(mut self, finding: &Finding) -> Message {
        let Finding { check, problem, earlier, later } = finding;
        let verbs = match *problem {
            Problem::Conflict { .. } => [earlier, later].map(|party| verb(party.kind)),
            Problem::Unwritten { .. } => ["read", "use"],
            Problem::Unawaited { .. } => ["load", "read"],
        };
        let (mut lines, mut names, mut places, mut line) =
            (vec![headline(finding)], Vec::new(), [vec![], vec![]], None);
        let is_one_kernel = std::sync::Arc::ptr_eq(&earlier.work, &later.work);
        for (index, party) in [earlier, later].into_iter().enumerate() {
            let code = party.pc.map(|pc| Source::in_kernel(&self.platform.loader, pc)).unwrap_or_default();
            let mut host = self.sources.of_stack(self.inspector, &party.work.origin.stack);
            let (who, started) = who(party);
            let code =
                if is_hips_own(party) { Source { names: code.names, ..Source::default() } } else { code };
            match &party.work.origin.activity {
                Activity::Kernel(_) => {
                    lines.push(format!("{} by {who}{}", verbs[index], code.after(" at")));
                    lines.extend(
                        party.worker.filter(|_| !is_hips_own(party)).map(|it| format!("  in {}", worker(it))),
                    );
                    if !(is_one_kernel && index == 0 || host.steps.is_empty()) {
                        lines.push(host.after(&format!("  {started} at")));
                    }
                }
                _ => lines.push(format!("{} by {who}{}", verbs[index], host.after(&format!("{started} at")))),
            }
            line = code.line.or(host.line).or(line);
            host.steps.truncate(usize::from(!is_one_kernel));
            places[index] = [code.steps, host.steps].concat();
            names.extend(code.names.into_iter().chain(host.names));
        }
        let is_lds = matches!(check, Misuse::LdsRace | Misuse::UnwrittenLds);
        if let Problem::Conflict { address } | Problem::Unwritten { address, .. } = *problem {
            let place = if is_lds { format!("at offset {address} of LDS") } else { self.memory(address) };
            lines.push(format!("the byte is {place}"));
        }
        lines.push(advice(finding).to_owned());
        places.sort();
        Message { text: lines.join("\n  "), places, names, line }
    }

    fn memory(&mut self, address: u64) -> String {
        if let Some((start, (end, stack))) =
            self.pooled.range(..=address).next_back().filter(|(_, (end, _))| address < *end)
        {
            let source = self.sources.of_stack(self.inspector, stack);
            return format!(
                "at offset {} of {} bytes from hipMallocAsync{}",
                address - start,
                end - start,
                source.after(" at")
            );
        }
        let Some(block) = self.platform.memory.block(address as usize) else {
            return format!("at {address:#x}, in managed memory");
        };
        let offset =
            block.host_range(address as usize, 1).unwrap_or_default().saturating_sub(block.host_address);
        let stack = block.object().map(|object| self.reports.stack_of(object)).unwrap_or_default();
        let source = self.sources.of_stack(self.inspector, &stack);
        format!(
            "at offset {offset} of {}{}",
            self.platform.describe(block, self.reports),
            source.after(" at")
        )
    }
}

fn verb(kind: Kind) -> &'static str {
    match kind {
        Kind::Read | Kind::Poll | Kind::VolatileRead => "read",
        Kind::Write | Kind::Set | Kind::FlagWrite => "write",
        Kind::Sum | Kind::FlagAtomic => "atomic operation",
        Kind::Free => "free",
    }
}

fn is_hips_own(party: &Party) -> bool {
    party.work.kernel().is_some_and(|kernel| kernel.name.starts_with(b"__amd_rocclr_"))
}

/// Its name, and the word for how the host set it going.
fn who(party: &Party) -> (String, &'static str) {
    match &party.work.origin.activity {
        Activity::Kernel(kernel) => {
            let name = readable(&kernel.name, NAME_COLUMNS);
            let what = match name.strip_prefix("__amd_rocclr_") {
                Some(job) if job.starts_with("fill") => "a fill".to_owned(),
                Some(job) if job.starts_with("copy") => "a copy".to_owned(),
                _ => format!("kernel {name}"),
            };
            let started = if is_hips_own(party) { "submitted" } else { "launched" };
            (format!("{what} (packet {} of queue {})", kernel.index, kernel.queue), started)
        }
        Activity::Copy(id) => (format!("copy {id}"), ", submitted"),
        Activity::Host => ("the host".to_owned(), ""),
        Activity::Allocate(_) => ("hipMallocAsync".to_owned(), ""),
        Activity::Free(_) => ("hipFreeAsync".to_owned(), ""),
    }
}

fn worker(Worker { workgroup: [x, y, z], wave, work_item }: Worker) -> String {
    let within = match work_item {
        Some([x, y, z]) => format!("work-item ({x}, {y}, {z})"),
        None => format!("wavefront {wave}"),
    };
    format!("{within} of workgroup ({x}, {y}, {z})")
}

fn headline(finding: &Finding) -> String {
    match (finding.problem, finding.check) {
        (Problem::Unawaited { register }, _) => {
            format!("a kernel reads {register} before it has waited for the load")
        }
        (Problem::Unwritten { usage, .. }, check) => {
            let memory = if check == Misuse::UnwrittenLds { "LDS" } else { "memory" };
            let sequel = match usage {
                Use::Address => "makes an address of it",
                Use::Branch => "branches on it",
                Use::Result => "stores a result of it",
                Use::Atomic => "uses it in an atomic operation",
            };
            format!("a kernel reads {memory} that nobody has written, and {sequel}")
        }
        _ if finding.earlier.kind == Kind::Free => "memory is used after it was freed".to_owned(),
        (_, Misuse::UseAfterFree) => "memory is freed while other work may still use it".to_owned(),
        (_, Misuse::HostRace) => "the host touches memory that unfinished work uses".to_owned(),
        (_, Misuse::LdsRace) => "two wavefronts access a byte of LDS with no barrier between".to_owned(),
        (_, Misuse::GlobalRace) => {
            "two wavefronts of one kernel access a byte, and nothing orders them".to_owned()
        }
        _ => "two pieces of work access a byte, and nothing orders them".to_owned(),
    }
}

fn advice(finding: &Finding) -> &'static str {
    let workgroups = [&finding.earlier, &finding.later].map(|party| party.worker.map(|it| it.workgroup));
    match finding.check {
        Misuse::WorkRace => {
            "use one stream for both, or hipEventRecord after one and hipStreamWaitEvent before the other"
        }
        Misuse::HostRace => "wait for that work first, as with hipStreamSynchronize or hipEventSynchronize",
        Misuse::UseAfterFree => {
            "free it after its last use, in a stream that has waited for every other that uses it"
        }
        Misuse::UnwrittenMemory => "fresh memory is not zero on a GPU; write it first, as with hipMemset",
        Misuse::UnwrittenLds => {
            "__shared__ memory starts with what another kernel left; write it, then call __syncthreads"
        }
        Misuse::MissingWaitcnt => "put an s_waitcnt between them",
        _ if workgroups[0] == workgroups[1] => "put __syncthreads between them, or use atomic operations",
        _ => "use atomic operations, or do the two steps in two kernels",
    }
}
