//! What each ROCTx call, and each step of the tool's life, does to the [`OpenRanges`].

use std::cell::Cell;
use std::ffi::c_int;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, MutexGuard};
use std::time::Duration;

use hsalab_formats::Name;

use super::backlog::OpenRange;
use super::loader::{self, Function};
use super::open_ranges::{Held, MAX_HELD, OpenRanges, RangeKey, Warning};
use super::pending::{self, PendingMarker};
use crate::core::failure::report;
use crate::core::raw::Stamp;
use crate::core::recorder::{self, Recorder};
use crate::core::thread::{self, ScopeKind};
use crate::sources::calls;
use crate::sources::handlers::Handlers;
use crate::{Marker, MarkerKind, Named, OperationSet, Request, ThreadId, Threads, Times};

thread_local! {
    /// The thread's [`RangeKey::Pushed`] stack, or 0 until one of its pushes is traced.
    static STACK: Cell<u64> = const { Cell::new(0) };
    /// How many ranges it has pushed, traced or not.
    static LEVEL: Cell<u32> = const { Cell::new(0) };
}

pub(super) fn mark(ranges: &OpenRanges, text: &[u8]) {
    if is_followed(ranges, MarkerKind::Mark) {
        let _closed = thread::gate().close();
        let (held, mark) = begin(ranges, ranges.lock(), MarkerKind::Mark, text);
        finish(ranges, held, mark);
    }
}

/// Gives the new range's level.
pub(super) fn push(ranges: &OpenRanges, text: &[u8]) -> c_int {
    static LAST_STACK: AtomicU64 = AtomicU64::new(0);
    let level = LEVEL.replace(LEVEL.get().wrapping_add(1));
    if is_followed(ranges, MarkerKind::ThreadRange) {
        if STACK.get() == 0 {
            STACK.set(LAST_STACK.fetch_add(1, Ordering::Relaxed) + 1);
        }
        open(ranges, RangeKey::Pushed { stack: STACK.get(), level }, MarkerKind::ThreadRange, text);
    }
    level as c_int
}

/// Gives the ended range's level, or -1.
pub(super) fn pop(ranges: &OpenRanges) -> c_int {
    let Some(level) = LEVEL.get().checked_sub(1) else {
        if is_traced(ranges, MarkerKind::ThreadRange) {
            ranges.note(Warning::UnbalancedPop);
        }
        return -1;
    };
    LEVEL.set(level);
    if STACK.get() != 0 {
        close(ranges, RangeKey::Pushed { stack: STACK.get(), level });
    }
    level as c_int
}

pub(super) fn start(ranges: &OpenRanges, key: RangeKey, text: &[u8]) {
    if is_followed(ranges, MarkerKind::ProcessRange) {
        open(ranges, key, MarkerKind::ProcessRange, text);
    } else {
        ranges.miss_start();
    }
}

pub(super) fn stop(ranges: &OpenRanges, key: RangeKey) {
    if !close(ranges, key) && ranges.has_seen_every_start() && is_traced(ranges, MarkerKind::ProcessRange) {
        ranges.note(Warning::UnknownStop);
    }
}

/// Pauses or resumes the thread with this id, or all for 0.
pub(super) fn steer(ranges: &OpenRanges, request: fn(Threads) -> Request, thread: u64) {
    match u32::try_from(thread) {
        Ok(0) => ask(ranges, request(Threads::All)),
        Ok(id) => ask(ranges, request(Threads::One(ThreadId(id)))),
        Err(_) => ranges.note(Warning::BadThread),
    }
}

pub(super) fn name(ranges: &OpenRanges, named: Named, text: &[u8]) {
    if text.len() > Marker::MAX_TEXT {
        ranges.note(Warning::LongText);
    }
    ask(ranges, Request::Name(named, kept_text(text)));
}

fn ask(ranges: &OpenRanges, request: Request) {
    if is_in_tool() {
        return;
    }
    let _closed = thread::gate().close();
    let mut held = ranges.lock();
    if !ranges.is_attached() {
        return held.backlog.request(request);
    }
    drop(held);
    calls::CURRENT.get().into_iter().for_each(|calls| calls.handlers.tell_request(&request));
}

fn is_in_tool() -> bool {
    thread::with(|local| local.in_tool.get())
}

fn is_followed(ranges: &OpenRanges, kind: MarkerKind) -> bool {
    ranges.follows(kind) && !is_in_tool()
}

fn is_traced(ranges: &OpenRanges, kind: MarkerKind) -> bool {
    ranges.wants(kind) && !is_in_tool()
}

fn kept_text(text: &[u8]) -> Arc<[u8]> {
    text[..text.len().min(Marker::MAX_TEXT)].into()
}

/// Lets go of the lock while the tool's code runs.
fn begin<'a>(
    ranges: &'a OpenRanges,
    mut held: MutexGuard<'a, Held>,
    kind: MarkerKind,
    text: &[u8],
) -> (MutexGuard<'a, Held>, OpenRange) {
    let (parent, id, thread) = thread::with(|local| (local.parent(), local.new_id(), local.thread()));
    if text.len() > Marker::MAX_TEXT && ranges.wants(kind) {
        ranges.note(Warning::LongText);
    }
    let (text, times) = (kept_text(text), Times::default());
    let marker = Marker { id, parent, external: 0, thread, kind, text, times, left_open: false };
    let mut range =
        OpenRange { pending: PendingMarker::new(marker, Stamp::Reading(0)), scope: None, step: 0 };
    let is_traced = if ranges.is_attached() {
        drop(held);
        range.pending.enter(range.pending.announce());
        held = ranges.lock();
        range.pending.is_traced()
    } else {
        range.step = held.backlog.begin(id);
        ranges.keeps_early(kind).then(|| held.backlog.want_latest()).is_some()
    };
    if is_traced && kind == MarkerKind::ThreadRange {
        range.scope = Some(thread::with(|local| local.scopes.open(ScopeKind::Range, id, parent)));
    }
    let start = ranges.stamp(&mut held);
    (range.pending.start, range.pending.end) = (start, start);
    (held, range)
}

fn open(ranges: &OpenRanges, key: RangeKey, kind: MarkerKind, text: &[u8]) {
    let _closed = thread::gate().close();
    let mut held = ranges.lock();
    if held.open.len() >= MAX_HELD {
        if kind == MarkerKind::ProcessRange {
            ranges.miss_start();
        }
        return lose(ranges, &mut held, kind);
    }
    let (mut held, range) = begin(ranges, held, kind, text);
    // A library that is only a stub may give every range the same id.
    if let Some(mut former) = held.open.insert(key, range) {
        (former.pending.end, former.pending.marker.left_open) = (ranges.stamp(&mut held), true);
        finish(ranges, held, former);
    }
}

/// Ends a range, and says whether it was open.
fn close(ranges: &OpenRanges, key: RangeKey) -> bool {
    // The tool's own ranges are not followed, and the replay of the backlog runs its code under the lock.
    if is_in_tool() {
        return false;
    }
    let _closed = thread::gate().close();
    let mut held = ranges.lock();
    let Some(mut range) = held.open.remove(&key) else { return false };
    range.pending.end = ranges.stamp(&mut held);
    if let Some(scope) = range.scope.take() {
        thread::with(|local| local.close_scope(scope));
    }
    finish(ranges, held, range);
    true
}

fn finish(ranges: &OpenRanges, mut held: MutexGuard<'_, Held>, range: OpenRange) {
    if ranges.is_attached() {
        drop(held);
        range.pending.exit();
        range.pending.deliver();
    } else if held.backlog.matters(&range) && held.backlog.ended().len() < MAX_HELD {
        held.backlog.end(range);
    } else {
        held.backlog.forget(&range);
        lose(ranges, &mut held, range.pending.marker.kind);
    }
}

/// Counts a marker as lost, if the tool wants its kind.
fn lose(ranges: &OpenRanges, held: &mut Held, kind: MarkerKind) {
    if !ranges.wants(kind) {
        return;
    }
    ranges.note(Warning::TooMany);
    match recorder::CURRENT.get().filter(|_| ranges.is_attached()) {
        Some(recorder) => recorder.lose_on_host(pending::recorders(kind), 1),
        None => held.dropped[kind as usize] += 1,
    }
}

/// Hands the markers and requests made so far to the tool, which has just started its contexts.
pub(crate) fn attached(recorder: &Recorder) {
    let ranges = OpenRanges::open(OperationSet::new);
    if ranges.is_attached() {
        return;
    }
    let mut held = ranges.lock();
    let (backlog, dropped) = (std::mem::take(&mut held.backlog), held.dropped);
    let ended = backlog.replay(held.open.values_mut().collect(), &|kind| ranges.keeps_early(kind));
    ranges.attach(&mut held);
    drop(held);
    for &kind in MarkerKind::ALL {
        recorder.lose_on_host(pending::recorders(kind), dropped[kind as usize]);
    }
    ended.into_iter().for_each(PendingMarker::deliver);
}

/// Reads the clock while that is possible, for ranges that end after the runtime has.
pub(crate) fn note_time() {
    if let Some((ranges, mut held)) = lock_unless_stuck() {
        ranges.stamp(&mut held);
    }
}

/// Records every open range as left open. Each stays its thread's scope, in case the process lives on.
pub(crate) fn close_open_ranges() {
    let Some((_, mut held)) = lock_unless_stuck() else { return };
    let end = Stamp::Reading(held.latest.max(if crate::core::clock::reads_counter() {
        crate::core::clock::counter()
    } else {
        0
    }));
    let markers = Vec::from_iter(held.open.values_mut().map(|range| range.pending.cut(end)));
    drop(held);
    markers.into_iter().for_each(PendingMarker::deliver);
}

/// A fatal signal may have stopped a thread that holds the lock, which must not cost all other records.
fn lock_unless_stuck() -> Option<(&'static OpenRanges, MutexGuard<'static, Held>)> {
    const ATTEMPTS: usize = 2000;
    let ranges = OpenRanges::current()?;
    for _ in 0..ATTEMPTS {
        if let Ok(held) = ranges.held.try_lock() {
            return Some((ranges, held));
        }
        hsalab_os::time::pause(Duration::from_micros(200));
    }
    report("the program was stopped inside a ROCTx call, so its open ranges may be missing");
    None
}

/// Says what no record can.
pub(crate) fn report_at_exit() {
    let Some((ranges, held)) = lock_unless_stuck() else { return };
    let markers = held.open.values().map(|range| &range.pending).chain(held.backlog.ended());
    let count = markers.filter(|pending| ranges.keeps_early(pending.marker.kind)).count();
    drop(held);
    ranges.report_repeats();
    if !ranges.is_attached() && count > 0 {
        report(format!(
            "{count} marker(s) are in no trace, since no HSA runtime loaded the tool in this process"
        ));
    }
    let Some(calls) = calls::CURRENT.get().filter(|_| ranges.is_unused()) else { return };
    let (function, what, missed) = match &calls.handlers {
        _ if !calls.recorder.configured_for(MarkerKind::ALL).is_empty() => {
            (Function::Mark, "markers", "traced")
        }
        Handlers { range: Some(_), .. } => (Function::Push, "ranges", "seen"),
        Handlers { request: Some(_), .. } => (Function::Pause, "any pauses and names", "seen"),
        _ => return,
    };
    if let Some(library) = loader::unwatched_library(function) {
        let library = Name::from(library.as_path());
        report(format!(
            "{what} made through {library} were not {missed}: that takes the tool in LD_PRELOAD too"
        ));
    }
}
