//! Reports of a program's mistakes, and of correct calls that would set off a defect of ROCr.
//!
//! A check only reports. The call or the work then goes on in the same way whether the check is allowed or warns. The
//! checks themselves lie with the parts that they concern, such as packets and copies.

mod caller;
mod history;
pub(crate) mod in_flight;

use std::collections::BTreeSet;
use std::fmt::Display;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

pub use caller::Caller;
use history::History;
pub(crate) use history::REMEMBERED;
use hsalab_abi::Release;
use hsalab_formats::truth as record;
use hsalab_mock_config::settings::KernelCheck;
use hsalab_mock_config::{Config, Machine, Misuse, Response};
use rustc_hash::FxHashMap;

use crate::call_site::CallSite;
use crate::inspector::{Announcement, Inspector};
use crate::object::{Object, ObjectKind};
use crate::truth::Truth;

/// How many warnings of one check are printed.
const SHOWN: u64 = 10;

/// The address of a kernel's descriptor, and that of an instruction if one is to blame.
pub(crate) type KernelPlace = (u64, Option<u64>);

#[derive(Default)]
struct Counts {
    found: AtomicU64,
    /// Those that were no repeats.
    new: AtomicU64,
}

impl Counts {
    /// How many were found and how many shown. Both start again from 0.
    fn take(&self) -> (u64, u64) {
        (self.found.swap(0, Ordering::Relaxed), self.new.swap(0, Ordering::Relaxed).min(SHOWN))
    }
}

/// A process's reports, and the history of its objects. It outlasts a shutdown, as stale handles do.
pub struct Reports {
    config: Config,
    release: Release,
    truth: Truth,
    /// For each misuse, and then for each kernel check.
    counts: [Counts; Misuse::ALL.len() + KernelCheck::ALL.len()],
    /// Where each kernel check has warned. No other lock is taken while this one is held.
    kernel_places: Mutex<BTreeSet<(&'static str, KernelPlace)>>,
    /// No other lock is taken while this one is held.
    history: Mutex<History>,
    /// It is there only for the sanitizer, as are the rest.
    pub(crate) inspector: Option<Arc<dyn Inspector>>,
    /// The calls that made each live piece of memory. No other lock is taken while this one is held.
    stacks: Mutex<FxHashMap<Object, Vec<usize>>>,
    suppressed: AtomicU64,
    has_failed: AtomicBool,
}

impl Reports {
    pub(crate) fn new(machine: &Machine, truth: &Truth) -> Self {
        let (config, release, truth) = (machine.config.clone(), machine.rocm, truth.clone());
        let (counts, kernel_places) = (std::array::from_fn(|_| Counts::default()), Mutex::default());
        let (history, inspector, stacks, suppressed, has_failed) = Default::default();
        Self {
            config,
            release,
            truth,
            counts,
            kernel_places,
            history,
            inspector,
            stacks,
            suppressed,
            has_failed,
        }
    }

    fn history(&self) -> MutexGuard<'_, History> {
        self.history.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Responds to mistakes that were found together, so that a failure names more than the first.
    #[cold]
    fn report(&self, check: Misuse, site: CallSite, mistakes: &mut dyn Iterator<Item = &dyn Display>) {
        // A call that has failed a check is only on its way out.
        let response =
            if self.truth.log.has_call_failed() { Response::Allow } else { self.config.response(check) };
        let level = match response {
            Response::Allow => return,
            Response::Fail => "error",
            _ => "warning",
        };
        let (counts, mut has_found) = (&self.counts[check as usize], false);
        for what in mistakes {
            self.count(counts, check.name(), site.reference(), what);
            self.show(level, counts, check.name(), what);
            has_found = true;
        }
        if has_found && response == Response::Fail {
            self.truth.log.fail_call();
        }
    }

    /// Warns of something that a kernel did, unless it has done so at that place before.
    pub(crate) fn warn_of_kernel(&self, check: KernelCheck, place: KernelPlace, what: &dyn Display) {
        let counts = &self.counts[Misuse::ALL.len() + check as usize];
        let mut places = self.kernel_places.lock().unwrap_or_else(PoisonError::into_inner);
        let is_new = counts.new.load(Ordering::Relaxed) <= SHOWN && places.insert((check.name(), place));
        drop(places);
        self.count(counts, check.name(), None, what);
        if is_new {
            self.show("warning", counts, check.name(), what);
        }
    }

    /// Reports a finding of the sanitizer. The program goes on, whatever the response.
    pub(crate) fn report_finding(
        &self,
        check: Misuse,
        message: &str,
        line: Option<(&str, u32)>,
        is_suppressed: bool,
    ) {
        let (response, counts) = (self.config.response(check), &self.counts[check as usize]);
        if is_suppressed || response == Response::Allow {
            self.suppressed.fetch_add(u64::from(response != Response::Allow), Ordering::Relaxed);
            return;
        }
        let fails = response == Response::Fail;
        self.has_failed.fetch_or(fails, Ordering::Relaxed);
        self.count(counts, check.name(), None, &message);
        self.show(if fails { "error" } else { "warning" }, counts, check.name(), &message);
        self.inspector
            .iter()
            .for_each(|it| it.announce(Announcement { check: check.name(), fails, line, message }));
    }

    /// Whether the sanitizer has found something for which the program is to fail as it ends.
    pub fn has_failed(&self) -> bool {
        self.has_failed.load(Ordering::Relaxed)
    }

    fn stacks(&self) -> MutexGuard<'_, FxHashMap<Object, Vec<usize>>> {
        self.stacks.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The program's calls that made some memory, if the sanitizer runs.
    pub(crate) fn stack_of(&self, memory: Object) -> Vec<usize> {
        self.stacks().get(&memory).cloned().unwrap_or_default()
    }

    fn count(&self, counts: &Counts, check: &str, call: Option<record::CallRef>, what: &dyn Display) {
        self.truth.record(|| {
            record::Misuse::default()
                .time(self.truth.now())
                .check(check.into())
                .message(what.to_string().into())
                .call(call)
        });
        counts.found.fetch_add(1, Ordering::Relaxed);
    }

    fn show(&self, level: &str, counts: &Counts, check: &str, what: &dyn Display) {
        let earlier = counts.new.fetch_add(1, Ordering::Relaxed);
        if earlier < SHOWN {
            self.truth.say(format_args!("{level}[{check}]: {what}"));
            // A crash often follows.
            self.truth.log.flush();
        } else if earlier == SHOWN {
            self.truth.say(format_args!("{level}[{check}]: further ones are counted, not shown"));
        }
    }

    /// Says how many reports were not shown, as the process ends.
    pub fn summarise(&self) {
        if let count @ 1.. = self.suppressed.swap(0, Ordering::Relaxed) {
            self.truth.say(format_args!("findings that were suppressed: {count}"));
        }
        let names =
            Misuse::ALL.iter().map(|check| check.name()).chain(KernelCheck::ALL.map(KernelCheck::name));
        for (check, counts) in names.zip(&self.counts) {
            let (found, shown) = counts.take();
            if found > shown {
                let verb = if shown == 1 { "was" } else { "were" };
                self.truth
                    .say(format_args!("{check} was found {found} times, of which {shown} {verb} shown"));
            }
        }
    }

    /// Leaves the parent's reports to the parent, in a forked child.
    pub(crate) fn forget_counts(&self) {
        self.counts.iter().for_each(|counts| _ = counts.take());
        self.suppressed.store(0, Ordering::Relaxed);
        self.has_failed.store(false, Ordering::Relaxed);
        // Another thread of the parent may have held the lock.
        if let Ok(mut places) = self.kernel_places.try_lock() {
            places.clear();
        }
    }

    /// An object as reports name it, such as "signal 3, created by hsa_signal_create (call 5 of thread 1)".
    pub(crate) fn name(&self, object: Object) -> String {
        let unknown = || format!("{} {:#x}", object.kind.noun(), object.handle);
        self.history().get(object).map_or_else(unknown, |record| record.to_string())
    }

    /// The call that destroyed an object, if one has.
    pub(crate) fn destroyer(&self, object: Object) -> Option<CallSite> {
        self.history().get(object)?.destroyed
    }

    /// The memory that held an address, if it has been freed, and who freed it.
    pub(crate) fn describe_freed(&self, address: usize) -> Option<String> {
        let memory = self.history().freed_memory_at(address as u64)?;
        Some(format!("{} and {} by {}", self.name(memory), memory.kind.ended(), self.destroyer(memory)?))
    }

    /// How many live objects of a kind tools have created.
    pub(crate) fn held_by_tools(&self, kind: ObjectKind) -> u64 {
        self.history().held_by_tools(kind)
    }
}
